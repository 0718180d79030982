"""The files that the steps pass on. They are scratch, and have no stored format."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus.settings import CorpusSettings
from runkit.files import atomic_path

# A document's fate is its index here.
FATES = ("kept", "exact_duplicate", "near_duplicate", "benchmark_patient", "benchmark_passage")
KEPT, EXACT, NEAR, PATIENT, PASSAGE = range(len(FATES))
# `original` is the kept document that it repeats, or the benchmark note that it overlaps.
VERDICT = np.dtype([("fate", np.uint8), ("original", np.int64), ("copies", np.int64)])


@dataclass(frozen=True)
class Workspace:
    folder: Path
    settings: CorpusSettings
    shards: tuple[str, ...] = ()
    # Once they are cleaned: the index in the whole corpus of each shard's first document, and the total.
    starts: tuple[int, ...] = ()

    def path(self, kind: str, name: str = "all") -> Path:
        (self.folder / kind).mkdir(exist_ok=True)
        return self.folder / kind / name

    def save(self, kind: str, name: str, values: np.ndarray) -> None:
        with atomic_path(self.path(kind, name)) as path, path.open("wb") as stream:
            np.save(stream, values)

    def load(self, kind: str, name: str = "all") -> np.ndarray:
        return np.load(self.folder / kind / name)

    def load_all(self, kind: str) -> np.ndarray:
        """One row for each document of the whole corpus."""
        sample = self.load(kind, self.shards[0])
        rows = np.empty((self.starts[-1], *sample.shape[1:]), sample.dtype)
        for rank, name in enumerate(self.shards):
            rows[self.place(rank)] = self.load(kind, name)
        return rows

    def save_table(self, kind: str, name: str, table: pa.Table) -> None:
        with atomic_path(self.path(kind, name)) as path, pa.ipc.new_file(str(path), table.schema) as writer:
            writer.write_table(table)

    def load_table(self, kind: str, name: str = "all") -> pa.Table:
        with pa.OSFile(str(self.folder / kind / name)) as stream:
            return pa.ipc.open_file(stream).read_all()

    def save_texts(self, name: str, texts: Sequence[str]) -> None:
        encoded = [text.encode() for text in texts]
        with atomic_path(self.path("texts", name)) as path:
            path.write_bytes(b"".join(encoded))
        bounds = np.cumsum([0, *map(len, encoded)])
        self.save("bounds", name, np.stack([bounds[:-1], bounds[1:]], axis=1))

    def load_texts(self, name: str) -> list[str]:
        encoded = (self.folder / "texts" / name).read_bytes()
        return [encoded[start:end].decode() for start, end in self.load("bounds", name).tolist()]

    def count_documents(self) -> tuple[int, ...]:
        sizes = (len(np.load(self.folder / "bounds" / name, mmap_mode="r")) for name in self.shards)
        return tuple(accumulate(sizes, initial=0))

    def place(self, rank: int) -> slice:
        return slice(self.starts[rank], self.starts[rank + 1])

    def rank_of(self, index: int) -> int:
        return bisect_right(self.starts, index) - 1


class TextLookup:
    """Any document's text. It is read, not mapped, so memory does not grow with the corpus."""

    def __init__(self, work: Workspace) -> None:
        self._work, self._bounds = work, work.load_all("bounds")
        self._file = lru_cache(maxsize=256)(lambda rank: (work.folder / "texts" / work.shards[rank]).open("rb", 0))

    def __call__(self, index: int) -> str:
        start, end = self._bounds[index].tolist()
        stream = self._file(self._work.rank_of(index))
        stream.seek(start, os.SEEK_SET)
        return stream.read(end - start).decode()
