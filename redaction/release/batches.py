"""Keep the first pass's batches of texts on disk until they are needed, and their decisions until the job is done."""

import json
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, Self

import xxhash

from redaction.release.editing import Text

_MAX_BYTES_IN_MEMORY = 1 << 22
_JOURNAL_FORMAT_VERSION = 1


class BatchItem(NamedTuple):
    """One text of a batch."""

    text_hash: int
    text: Text
    # Whether this is the first text with that hash. The detectors read no other.
    is_new: bool
    # Whether it was decoded from inside another text.
    is_payload: bool


class Batch(NamedTuple):
    """Some texts, ready to be sent to a worker."""

    pickled_items: bytes
    num_characters: int
    # Equal for two batches if the detectors say the same of both.
    fingerprint: str

    @classmethod
    def from_items(cls, items: Sequence[BatchItem]) -> Self:
        detector_inputs = [(item.text_hash, item.text.record, item.text.metadata) for item in items if item.is_new]
        fingerprint = xxhash.xxh3_128_hexdigest(ascii(detector_inputs).encode())
        return cls(pickle.dumps(items), sum(len(item.text.text) for item in items), fingerprint)

    def items(self) -> list[BatchItem]:
        return pickle.loads(self.pickled_items)


class BatchQueue:
    """The batches of one job, in order. They hold the notes, so their file in `folder` has no name."""

    def __init__(self, folder: Path | None) -> None:
        self._file = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY, dir=str(folder) if folder else None)  # noqa: SIM115
        self.num_batches = 0
        self.num_characters = 0

    def append(self, batch: Batch) -> None:
        self._file.seek(0, os.SEEK_END)
        pickle.dump(batch, self._file)
        self.num_batches += 1
        self.num_characters += batch.num_characters

    def __iter__(self) -> Iterator[Batch]:
        """Yield the batches from the first, including those that are appended meanwhile."""
        position = num_read = 0
        while num_read < self.num_batches:
            self._file.seek(position)
            batch = pickle.load(self._file)
            position = self._file.tell()
            num_read += 1
            yield batch

    def close(self) -> None:
        self._file.close()


class Journal:
    """The decisions of each finished batch, from which an interrupted job resumes. It holds offsets, and no text.

    It is JSON Lines, with one line for each batch. `detectors` is a fingerprint of the de-identifier.
    """

    def __init__(self, path: Path, detectors: str) -> None:
        self._path = path
        self._detectors = detectors
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b")
        self.num_resumed = 0
        self._num_written = 0
        self._is_resuming = True

    def read_next(self, batch: Batch) -> list[str] | None:
        """Return the decisions that an earlier run made for the next batch, or None if it made none."""
        if not self._is_resuming:
            return None
        start = self._file.tell()
        line = self._file.readline()
        try:
            entry = json.loads(line) if line.endswith(b"\n") else {}
        except ValueError:
            entry = {}
        if self._header(batch).items() <= entry.items():
            self.num_resumed += 1
            return entry["decisions"]
        # From here on, the input or the de-identifier differs, or the earlier run was stopped.
        self._is_resuming = False
        self._file.truncate(self._file.seek(start))
        return None

    def append(self, batch: Batch, decisions: list[str]) -> None:
        self._file.write(json.dumps(self._header(batch) | {"decisions": decisions}).encode() + b"\n")
        self._file.flush()
        self._num_written += 1

    def close(self, is_job_done: bool) -> None:
        """Close the file, and delete it unless it would save a later run some work."""
        self._file.close()
        was_read_to_the_end = not self._is_resuming or not self._path.stat().st_size
        if is_job_done or (was_read_to_the_end and self.num_resumed + self._num_written <= 1):
            self._path.unlink()

    def _header(self, batch: Batch) -> dict[str, object]:
        return {"format_version": _JOURNAL_FORMAT_VERSION, "detectors": self._detectors, "batch": batch.fingerprint}


@contextmanager
def open_journal(path: Path, detectors: str) -> Iterator[Journal]:
    """Yield the journal at `path`, and delete it if the block succeeds."""
    journal = Journal(path, detectors)
    is_job_done = False
    try:
        yield journal
        is_job_done = True
    finally:
        journal.close(is_job_done)
