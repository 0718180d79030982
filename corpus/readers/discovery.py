"""Find the files that paths, folders, globs and archives name."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

from corpus.readers.file_formats import readable_suffixes
from corpus.readers.formats.arrow import is_saved_dataset, saved_files
from corpus.readers.source import Source, is_hidden, zip_members
from corpus.store import document_files, is_corpus_folder
from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import warn_once


def all_sources(path: Path) -> list[Source]:
    """Return every file that `path` names, whatever its format. Folders and zip files are expanded.

    A corpus folder stands for its documents.
    """
    is_glob = not path.exists() and any(character in str(path) for character in "*?[")
    if is_glob:
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
        return [source for match in matches for source in _walk(Path(match), set())]
    if not path.is_dir():
        require_file(path)
    return list(_walk(path, set()))


def find_readable_sources(path: Path) -> list[Source]:
    """Return the readable files that `path` names, and raise if there is none."""
    suffixes = readable_suffixes()
    supported = f"bingli reads {', '.join(suffixes)}, also inside .zip and .gz"
    sources = all_sources(path)
    if sources == [Source(path)] and sources[0].suffix not in suffixes:
        raise UserError(f"{path} is of an unknown kind. {supported}. A reader plug-in can add a format.")
    if not any(source.suffix in suffixes and source.size for source in sources):
        raise UserError(f"{path} holds no file with notes. {supported}.")
    return readable_sources(sources)


def readable_sources(sources: Iterable[Source]) -> list[Source]:
    """Return the sources that are not empty and have a known format, and warn about the rest."""
    sources, suffixes = list(sources), readable_suffixes()
    readable = [source for source in sources if source.suffix in suffixes and source.size]
    if skipped := sorted(map(str, set(sources) - set(readable))):
        warn_once(f"skipping {len(skipped)} empty or unknown file(s), such as {skipped[0]}")
    return readable


def _walk(path: Path, visited_folders: set[Path]) -> Iterator[Source]:
    if not path.is_dir():
        yield from zip_members(path) if path.suffix.lower() == ".zip" else [Source(path)]
    elif is_corpus_folder(path):
        yield from map(Source, document_files(path))
    elif is_saved_dataset(path):
        yield from map(Source, saved_files(path))
    elif path.resolve() not in visited_folders:
        visited_folders.add(path.resolve())
        for child in sorted(path.iterdir()):
            # An output folder inside the input folder must not be read back as notes.
            if not is_hidden(child.name) and not any(child.glob(".bingli-*")):
                yield from _walk(child, visited_folders)
