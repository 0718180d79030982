"""Atomic, owner-only writes and content fingerprints."""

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


def require_file(path: Path) -> Path:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if not path.is_file():
        raise UserError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty. Export it again, or leave it out.")
    return path


@contextmanager
def atomic_text(path: Path) -> Iterator[TextIO]:
    """A file that takes the place of `path` only once it is whole, readable by its owner alone."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file to write.")
    if path.exists() and not path.is_file():
        # Renaming over /dev/stdout or a named pipe would replace the device itself.
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            yield stream
        return
    with atomic_path(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as stream:
        yield stream


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, which replaces it once it is written and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        yield Path(name)
        os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    with atomic_text(path) as stream:
        json.dump(value, stream, ensure_ascii=False, indent=indent)
        stream.write("\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is damaged: it is not valid JSON. Restore it, or make it again.") from error
    if not isinstance(value, dict):
        raise UserError(f"{path} is damaged: it does not hold a JSON object. Restore it, or make it again.")
    return value


def check_format(path: Path, stored: dict[str, Any], newest: int) -> None:
    version = stored.get("format_version")
    if not isinstance(version, int):
        raise UserError(f"{path} has no format version, so bingli did not write it. Choose another folder.")
    if version > newest:
        raise UserError(f"{path} has format version {version}; this bingli reads up to {newest}. Upgrade bingli.")


def fingerprint(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, in order. Moving or touching them does not change it."""
    digest = xxhash.xxh3_128()
    for path in paths:
        digest.update(path.stat().st_size.to_bytes(8, "little"))
        with path.open("rb") as stream:
            while block := stream.read(1 << 22):
                digest.update(block)
    return digest.hexdigest()


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path.resolve(), *path.resolve().parents) if folder.exists())


def free_disk_bytes(path: Path) -> int:
    return shutil.disk_usage(nearest_existing(path)).free
