"""File helpers: input checks, atomic writes, JSON files and content hashes."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import xxhash

from runkit.errors import UserError

AnyPath = str | os.PathLike[str]

_READ_BLOCK_BYTES = 4 * 1024 * 1024


def as_paths(inputs: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """Return a list of paths, from several paths or from a single one."""
    if isinstance(inputs, str | os.PathLike):
        return [Path(inputs)]
    return [Path(path) for path in inputs]


def require_file(path: Path) -> Path:
    """Return `path` if it is a regular file that is not empty. Raise a `UserError` otherwise."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the path of a file.")
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Export it again, or leave it out.")
    return path


@contextmanager
def atomic_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 text file for writing. It replaces `path` only if the `with` block succeeds.

    Only the file's owner can read it.
    """
    if path.is_dir():
        raise UserError(f"{path} is a folder. Give the path of a file to write.")
    if path.exists() and not path.is_file():
        # Write directly: renaming over /dev/stdout or a named pipe would replace the device itself.
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    with atomic_path(path) as temporary_path, temporary_path.open("w", encoding="utf-8", newline="\n") as stream:
        yield stream


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary file in the folder of `path`.

    If the `with` block succeeds, the file is flushed to disk and renamed to `path`. Otherwise it is deleted.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    temporary_path = Path(name)
    try:
        yield temporary_path
        os.fsync(descriptor)
        temporary_path.replace(path)
    finally:
        os.close(descriptor)
        temporary_path.unlink(missing_ok=True)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    """Write `value` to `path` atomically, as UTF-8 JSON."""
    with atomic_text(path) as stream:
        json.dump(value, stream, ensure_ascii=False, indent=indent)
        stream.write("\n")


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object. Raise a `UserError` if it holds anything else."""
    try:
        value = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is damaged: it is not valid JSON. Restore it, or create it again.") from error
    if not isinstance(value, dict):
        raise UserError(f"{path} is damaged: it does not hold a JSON object. Restore it, or create it again.")
    return value


def check_format(path: Path, stored: dict[str, Any], newest: int) -> None:
    """Raise a `UserError` if `stored`, the contents of `path`, has no `format_version` or one above `newest`."""
    version = stored.get("format_version")
    if not isinstance(version, int):
        raise UserError(f"{path} has no format version, so bingli did not write it. Choose another folder.")
    if version > newest:
        raise UserError(f"{path} has format version {version}; this bingli reads up to {newest}. Upgrade bingli.")


def fingerprint(paths: Iterable[Path]) -> str:
    """Return a hash of the files' contents, in the given order. Names and modification times do not affect it."""
    digest = xxhash.xxh3_128()
    for path in paths:
        digest.update(path.stat().st_size.to_bytes(8, "little"))
        with path.open("rb") as stream:
            while block := stream.read(_READ_BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()


def files_under(folder: Path) -> list[Path]:
    """Return every file in `folder` and its subfolders, sorted by path."""
    return sorted(path for path in folder.rglob("*") if path.is_file())


def nearest_existing(path: Path) -> Path:
    """Return the absolute `path` if it exists, or else its closest parent folder that does."""
    absolute_path = path.resolve()
    return next(candidate for candidate in (absolute_path, *absolute_path.parents) if candidate.exists())


def free_disk_bytes(path: Path) -> int:
    """Return the free space on the disk that holds `path`, which need not exist yet."""
    return shutil.disk_usage(nearest_existing(path)).free
