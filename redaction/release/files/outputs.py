"""Open the output file for each input, packed as the input was: plain, gzipped, or inside a zip file."""

import gzip
import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from corpus.readers.source import Source


class OutputFiles(ExitStack):
    """Opens output files that only their owner can read. Zip files stay open for more members until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._archives: dict[Path, zipfile.ZipFile] = {}

    @contextmanager
    def open(self, source: Source, target: Path | None, member: str) -> Iterator[Any]:
        """Yield a binary stream for the new content of `source`. Without a `target`, what is written is discarded."""
        if target is None:
            yield _NullStream()
            return
        stream = (
            self._open_archive(target).open(member, "w", force_zip64=True) if member else _create_private_file(target)
        )
        with stream:
            if source.is_gzipped:
                # The gzip header gets no file name and no time.
                with gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=stream, mtime=0) as compressed:
                    yield compressed
            else:
                yield stream

    def _open_archive(self, target: Path) -> zipfile.ZipFile:
        if target not in self._archives:
            file = self.enter_context(_create_private_file(target))
            self._archives[target] = self.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
        return self._archives[target]


def _create_private_file(path: Path) -> IO[bytes]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


class _NullStream(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        return len(content)
