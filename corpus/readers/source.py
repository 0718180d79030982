"""Open a file on disk or inside an archive, and limit how much one may hold."""

import gzip
import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

from runkit.errors import UserError

MAX_RECORD_CHARS = 20_000_000
# Larger than a record, because a JSON value is parsed whole and may be a bundle of many records.
MAX_LINE_CHARS = 100_000_000
MAX_NESTING_DEPTH = 200
# The suffix of a folder of temporary copies of data sets. Messages and ids name such a copy by its stem alone.
COPIES_SUFFIX = ".bingli-datasets"
# Notes compress about 5 times, and the most repetitive exports about 100 times.
_MAX_COMPRESSION_RATIO = 400
# An archive may always unpack to this size, whatever its ratio.
_ALWAYS_ALLOWED_BYTES = 50_000_000
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_FLAG = 0x800

# What a damaged or truncated archive raises.
ARCHIVE_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class Source:
    """The file at `path`, or the file `member` inside the zip file at `path`. Either may be gzipped."""

    path: Path
    member: str | None = None
    # How many earlier members of the zip file have the same name.
    repeat: int = 0

    def __str__(self) -> str:
        if self.path.parent.suffix == COPIES_SUFFIX:
            return self.path.stem
        name = f"{self.path}/{self.member_name}" if self.member else str(self.path)
        # A name that was saved in another encoding must still fit in a UTF-8 table.
        return os.fsencode(name).decode("utf-8", "backslashreplace")

    @property
    def member_name(self) -> str:
        """The member's path as people read it. A repeated one gets a number, as in "note (2).txt"."""
        name = self.member or ""
        if not self._entry.flag_bits & _ZIP_UTF8_FLAG:
            name = _decode_member_name(name)
        return numbered_name(name, self.repeat + 1) if self.repeat else name

    @property
    def is_gzipped(self) -> bool:
        return self._lower_name.endswith(".gz")

    @property
    def suffix(self) -> str:
        """The suffix in lower case, ignoring `.gz`: ".csv" for "notes.CSV.gz"."""
        return PurePosixPath(self._lower_name.removesuffix(".gz")).suffix

    @property
    def size(self) -> int:
        """The size in bytes. For a gzipped file this is the compressed size."""
        if self.member:
            return self._entry.file_size
        return self.path.stat().st_size

    def open(self) -> IO[bytes]:
        """Open the uncompressed content for reading."""
        stream = _open_zip(self.path).open(self._entry) if self.member else self.path.open("rb")
        if self.is_gzipped:
            return io.BufferedReader(_BoundedGzip(stream, self), buffer_size=1 << 16)
        return stream

    @property
    def _entry(self) -> zipfile.ZipInfo:
        return _entries_by_name(_open_zip(self.path))[self.member or ""][self.repeat]

    @property
    def _lower_name(self) -> str:
        return (self.member or self.path.name).lower()


def numbered_name(path: str, number: int) -> str:
    """Put a number before a file name's suffixes: "a/note (2).txt.gz"."""
    folder, slash, name = path.rpartition("/")
    stem, dot, suffixes = name.partition(".")
    return f"{folder}{slash}{stem} ({number}){dot}{suffixes}"


@contextmanager
def translate_archive_errors(source: Source) -> Iterator[None]:
    """Turn the exceptions of a damaged archive into a `UserError` that names the file."""
    try:
        yield
    except ARCHIVE_ERRORS as error:
        raise UserError(
            f"{source} is damaged, cut short, or not what its name says. Copy or export it again."
        ) from error


def zip_members(path: Path) -> list[Source]:
    """Return the files in a zip file, in the order of their paths and without hidden files."""
    try:
        entries = [entry for entry in _open_zip(path).infolist() if not entry.is_dir()]
    except ARCHIVE_ERRORS as error:
        raise UserError(f"{path} is not a whole zip file. Copy it again.") from error
    check_compression_ratio(str(path), sum(entry.file_size for entry in entries), path.stat().st_size)
    if any(entry.flag_bits & _ZIP_ENCRYPTED_FLAG for entry in entries):
        raise UserError(f"{path} is protected by a password. Unpack it, and name the folder.")
    names = sorted({entry.filename for entry in entries}, key=lambda name: name.split("/"))
    visible = [name for name in names if not any(map(is_hidden, PurePosixPath(name).parts))]
    entries_by_name = _entries_by_name(_open_zip(path))
    return [Source(path, name, repeat) for name in visible for repeat in range(len(entries_by_name[name]))]


def is_hidden(name: str) -> bool:
    """Return whether `name` is a dot file, an Office lock file or macOS's metadata folder."""
    return name != ".." and name.startswith((".", "~$", "__MACOSX"))


def open_office_file(stream: IO[bytes], source: Source) -> zipfile.ZipFile:
    """Open a .docx or .xlsx file as the zip file that it is, and refuse a decompression bomb."""
    archive = zipfile.ZipFile(stream)
    check_compression_ratio(str(source), sum(entry.file_size for entry in archive.infolist()), source.size)
    return archive


def check_compression_ratio(name: str, unpacked_bytes: int, packed_bytes: int) -> None:
    """Raise if a file unpacks to far more than real notes do, as a decompression bomb does."""
    if unpacked_bytes > max(_MAX_COMPRESSION_RATIO * packed_bytes, _ALWAYS_ALLOWED_BYTES):
        raise UserError(
            f"{name} unpacks to more than {_MAX_COMPRESSION_RATIO} times its size, which no export of notes does. "
            "If you trust it, unpack it yourself."
        )


class _BoundedGzip(io.RawIOBase):
    """A gzip stream that checks the compression ratio as it is read."""

    def __init__(self, packed: IO[bytes], source: Source) -> None:
        self._name = str(source)
        self._packed = packed
        self._unpacked = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == os.SEEK_END:
            # GzipFile would unpack everything to find the end, without the check.
            while self.read(1 << 20):
                pass
        return self._unpacked.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        check_compression_ratio(self._name, self._unpacked.tell(), self._packed.tell())
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def _open_zip(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    # The process id is in the key because a forked process must not share its parent's position in the file.
    return _open_zip_cached(path.resolve(), status.st_mtime_ns, status.st_size, os.getpid())


@lru_cache(maxsize=4)
def _open_zip_cached(path: Path, *_cache_key: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


@lru_cache(maxsize=4)
def _entries_by_name(archive: zipfile.ZipFile) -> dict[str, list[zipfile.ZipInfo]]:
    entries = defaultdict(list)
    for entry in archive.infolist():
        entries[entry.filename].append(entry)
    return entries


def _decode_member_name(member: str) -> str:
    """Restore a name whose encoding the zip file does not declare: UTF-8 from macOS, or GBK from Chinese Windows."""
    for encoding in ("utf-8", "gb18030"):
        with suppress(UnicodeError):
            return member.encode("cp437").decode(encoding)
    return member
