"""The files that paths, folders, globs and archives name."""

import glob
from collections.abc import Collection, Iterator
from pathlib import Path

from corpus.readers.source import Source, is_hidden, members
from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import warn_once


def all_sources(given: Path) -> list[Source]:
    if not given.exists() and _is_pattern(given):
        matches = sorted(glob.glob(str(given), recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
        return [source for match in matches for source in _walk(Path(match), set())]
    return list(_walk(given if given.is_dir() else require_file(given), set()))


def _is_pattern(given: Path) -> bool:
    return any(mark in str(given) for mark in "*?[")


def find_sources(given: Path, suffixes: Collection[str]) -> list[Source]:
    kinds = f"bingli reads {', '.join(suffixes)}, also inside .zip and .gz"
    sources = all_sources(given)
    if sources == [Source(given)] and sources[0].suffix not in suffixes:
        raise UserError(f"{given} is of an unknown kind. {kinds}.")
    if not any(source.suffix in suffixes and source.size for source in sources):
        raise UserError(f"{given} holds no file with notes. {kinds}.")
    return only_readable(sources, suffixes)


def only_readable(sources: list[Source], suffixes: Collection[str]) -> list[Source]:
    readable = [source for source in sources if source.suffix in suffixes and source.size]
    if skipped := sorted(map(str, set(sources) - set(readable))):
        warn_once(f"skipping {len(skipped)} empty or unknown file(s), such as {skipped[0]}")
    return readable


def _walk(path: Path, visited: set[Path]) -> Iterator[Source]:
    if not path.is_dir():
        yield from members(path) if path.suffix.lower() == ".zip" else [Source(path)]
    elif path.resolve() not in visited:
        visited.add(path.resolve())
        for child in sorted(path.iterdir()):
            # An output folder inside the input folder must not be read back as notes.
            if not is_hidden(child.name) and not any(child.glob(".bingli-*")):
                yield from _walk(child, visited)
