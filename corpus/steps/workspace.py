"""The scratch files that the steps pass to each other. They are deleted when the corpus is complete.

A file is `KIND/SHARD`, or `KIND/all` if it covers the whole corpus.

    Written by  Kind                        Content
    read        groups, read                The files of each reading task, and what the task read
                raw                         The records as they were read
    clean       texts, bounds               The cleaned texts joined together, and the byte range of each
                metadata, filtered          The ids and metadata of the cleaned documents; the records dropped so far
                digests, signatures, facts  For each document, the hashes that find exact and near duplicates
                copied_forward, template    The hashes of each document's paragraphs and sentences
    earlier     keys, sentences             The new documents' hashes, sorted for looking up earlier documents
                containers                  The new documents that have every sentence of an earlier one
                (as `clean`)                The earlier documents and passages that match a new one
    exclude     benchmark                   The hashed dev and test notes
                sightings, templates        Which patients have each benchmark n-gram; which n-grams are template text
                excluded                    A verdict for each document: does it overlap the benchmark?
    decide      duplicates, verdicts        The verdicts before and after the benchmark is taken into account
                surplus-RULE                The paragraphs or sentences to remove from each document
    write       documents, dropped, index   The output
                counts                      The numbers for the report
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa

from corpus.settings import CorpusSettings
from runkit.files import atomic_path

# A verdict is the decision on one document. Its field names are stored in the scratch files of unfinished runs.
#   fate      Its status, as an index into STATUSES: kept, or the reason to drop it.
#   original  The index of the kept document that it duplicates, or of the benchmark note that it overlaps.
#   copies    For a kept document, the number of its duplicates that were dropped.
VERDICT = np.dtype([("fate", np.uint8), ("original", np.int64), ("copies", np.int64)])
STATUSES = ("kept", "exact_duplicate", "near_duplicate", "benchmark_patient", "benchmark_passage")
KEPT, EXACT_DUPLICATE, NEAR_DUPLICATE, BENCHMARK_PATIENT, BENCHMARK_PASSAGE = range(len(STATUSES))


@dataclass(frozen=True)
class Workspace:
    """Saves and loads the scratch files of one corpus job.

    A document's `row` is its position in its shard, and its `index` is its position in the whole corpus.
    """

    folder: Path
    settings: CorpusSettings
    # The files of documents in the corpora of --after.
    earlier_parts: tuple[Path, ...] = ()
    has_benchmark: bool = False
    # Known after reading: the names of the shards, in input order.
    shards: tuple[str, ...] = ()
    # Known after cleaning: the index of each shard's first document, followed by the number of documents.
    shard_starts: tuple[int, ...] = ()
    # How many of the first shards come from `earlier_parts`. Nothing is written for these.
    num_earlier_shards: int = 0

    @property
    def new_shards(self) -> tuple[str, ...]:
        return self.shards[self.num_earlier_shards :]

    def with_earlier_shards(self) -> Self:
        """Return this workspace with the imported shards before its own."""
        earlier_shards = tuple(map(earlier_shard_name, range(len(self.earlier_parts))))
        workspace = replace(self, shards=earlier_shards + self.shards, num_earlier_shards=len(earlier_shards))
        return replace(workspace, shard_starts=workspace.compute_shard_starts())

    @property
    def num_documents(self) -> int:
        return self.shard_starts[-1]

    def compute_shard_starts(self) -> tuple[int, ...]:
        """Count the cleaned documents of each shard, and return the value for `shard_starts`."""
        sizes = (len(self.map_array("bounds", shard)) for shard in self.shards)
        return tuple(accumulate(sizes, initial=0))

    def shard_slice(self, rank: int) -> slice:
        """Return the range of document indices that a shard holds."""
        return slice(self.shard_starts[rank], self.shard_starts[rank + 1])

    def find_shard(self, index: int) -> int:
        """Return the rank of the shard that holds a document."""
        return bisect_right(self.shard_starts, index) - 1

    def path(self, kind: str, shard: str = "all") -> Path:
        """Return the path of a scratch file, creating its folder."""
        (self.folder / kind).mkdir(exist_ok=True)
        return self.folder / kind / shard

    def save_array(self, kind: str, shard: str, values: np.ndarray) -> None:
        with atomic_path(self.path(kind, shard)) as path, path.open("wb") as stream:
            np.save(stream, values)

    def load_array(self, kind: str, shard: str = "all") -> np.ndarray:
        return np.load(self.folder / kind / shard)

    def map_array(self, kind: str, shard: str = "all") -> np.ndarray:
        """Memory-map an array, for a caller that needs only its length or a part of it."""
        return np.load(self.folder / kind / shard, mmap_mode="r")

    def load_all_shards(self, kind: str) -> np.ndarray:
        """Join the shards' arrays into one that has an entry for each document of the corpus."""
        first = self.load_array(kind, self.shards[0])
        # Filled one shard at a time: `np.concatenate` would need twice the memory.
        joined = np.empty((self.num_documents, *first.shape[1:]), first.dtype)
        for rank, shard in enumerate(self.shards):
            joined[self.shard_slice(rank)] = self.load_array(kind, shard)
        return joined

    def save_table(self, kind: str, shard: str, table: pa.Table) -> None:
        with atomic_path(self.path(kind, shard)) as path, pa.ipc.new_file(str(path), table.schema) as writer:
            writer.write_table(table)

    def load_table(self, kind: str, shard: str = "all") -> pa.Table:
        return read_arrow_file(self.folder / kind / shard)

    def load_patient_ids(self, kind: str, shard: str = "all") -> list[str | None]:
        """Return the `patient_id` column of a table."""
        return self.load_table(kind, shard)["patient_id"].to_pylist()

    def save_texts(self, shard: str, texts: Sequence[str]) -> None:
        """Save the texts as one UTF-8 file, with the byte range of each, so that one can be read alone."""
        encoded = [text.encode() for text in texts]
        with atomic_path(self.path("texts", shard)) as path:
            path.write_bytes(b"".join(encoded))
        offsets = np.cumsum([0, *map(len, encoded)])
        bounds = np.stack([offsets[:-1], offsets[1:]], axis=1)  # (documents, 2)
        self.save_array("bounds", shard, bounds)

    def load_texts(self, shard: str) -> list[str]:
        encoded = (self.folder / "texts" / shard).read_bytes()
        bounds = self.load_array("bounds", shard).tolist()
        return [encoded[start:end].decode() for start, end in bounds]


def earlier_shard_name(rank: int) -> str:
    return f"earlier-{rank:05}"


def read_arrow_file(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as stream:
        return pa.ipc.open_file(stream).read_all()


class TextLookup:
    """Returns the text of any document, given its index.

    The files are read and not memory-mapped, so that memory use does not grow with the corpus.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._bounds = workspace.load_all_shards("bounds")  # (documents, 2)

        @lru_cache(maxsize=256)
        def open_shard(rank: int) -> BinaryIO:
            return (workspace.folder / "texts" / workspace.shards[rank]).open("rb", buffering=0)

        self._open_shard = open_shard

    def __call__(self, index: int) -> str:
        start, end = self._bounds[index].tolist()
        stream = self._open_shard(self._workspace.find_shard(index))
        stream.seek(start)
        return stream.read(end - start).decode()
