"""A file on disk or inside an archive, and the limits on what one may hold."""

import gzip
import io
import os
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

from runkit.errors import UserError

LONGEST_RECORD = 20_000_000  # characters
# A JSON value is parsed whole, and may be a bundle of many records.
LONGEST_LINE = 100_000_000
DEEPEST_NESTING = 200
# Notes shrink about fivefold, and the most repetitive exports a hundredfold.
MOST_EXPANSION = 400
_HARMLESS_BYTES = 50_000_000

# What a damaged or cut-off archive raises.
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    path: Path
    member: str | None = None

    def __str__(self) -> str:
        name = f"{self.path}/{_readable_name(self.member)}" if self.member else str(self.path)
        # A name that was saved in another encoding must still fit in a UTF-8 table.
        return os.fsencode(name).decode("utf-8", "backslashreplace")

    @property
    def is_gzipped(self) -> bool:
        return (self.member or self.path.name).lower().endswith(".gz")

    @property
    def suffix(self) -> str:
        return PurePosixPath((self.member or self.path.name).lower().removesuffix(".gz")).suffix

    @property
    def size(self) -> int:
        return _archive(self.path).getinfo(self.member).file_size if self.member else self.path.stat().st_size

    def open(self) -> IO[bytes]:
        stream = _archive(self.path).open(self.member) if self.member else self.path.open("rb")
        return io.BufferedReader(_BoundedGzip(stream, self), 1 << 16) if self.is_gzipped else stream


def members(path: Path) -> list[Source]:
    try:
        entries = [entry for entry in _archive(path).infolist() if not entry.is_dir()]
    except DAMAGE as error:
        raise UserError(f"{path} is not a whole zip file. Copy it again.") from error
    check_expansion(str(path), sum(entry.file_size for entry in entries), path.stat().st_size)
    if any(entry.flag_bits & 1 for entry in entries):
        raise UserError(f"{path} is locked with a password. Unpack it, and name the folder.")
    names = sorted({entry.filename for entry in entries}, key=lambda name: name.split("/"))
    return [Source(path, name) for name in names if not any(is_hidden(part) for part in PurePosixPath(name).parts)]


def is_hidden(name: str) -> bool:
    return name != ".." and name.startswith((".", "~$", "__MACOSX"))


def open_office_file(stream: IO[bytes], source: Source) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(stream)
    check_expansion(str(source), sum(entry.file_size for entry in archive.infolist()), source.size)
    return archive


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(MOST_EXPANSION * packed, _HARMLESS_BYTES):
        raise UserError(
            f"{name} unpacks to more than {MOST_EXPANSION} times its size, which no export of notes does. "
            "If you trust it, unpack it yourself."
        )


class _BoundedGzip(io.RawIOBase):
    def __init__(self, packed: IO[bytes], source: Source) -> None:
        self._packed, self._name = packed, str(source)
        self._unpacked = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == os.SEEK_END:
            while self.read(1 << 20):
                pass
        return self._unpacked.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        check_expansion(self._name, self._unpacked.tell(), self._packed.tell())
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def _archive(path: Path) -> zipfile.ZipFile:
    # A forked process must not share its parent's place in the file.
    status = path.stat()
    return _open_archive(path.resolve(), status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=4)
def _open_archive(path: Path, *_identity: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _readable_name(member: str) -> str:
    """Chinese Windows writes GBK names into zip files without saying so."""
    try:
        return member.encode("cp437").decode("gb18030")
    except UnicodeError:
        return member
