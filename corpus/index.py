"""The `index/` folder of a corpus: what a later corpus needs in order to leave out all that this one has.

`index/N.parquet` has a row for each row of `documents/N.parquet`. Its hashes are those of the note before repeated
passages were removed, because a later copy of the note will still have them. A corpus of the first release has no
index, so its hashes are computed from its documents.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.dedup.hashing import HASH_KINDS, PASSAGE_KINDS, compute_hashes
from corpus.dedup.passages import PASSAGE

INDEX_FOLDER = "index"
# The column with the whole text of a note that was shortened. It is null for the others.
_UNTRIMMED = "untrimmed"


def write_index(path: Path, hashes: dict[str, np.ndarray], rows: np.ndarray, untrimmed: Sequence[str | None]) -> None:
    """Write the index of the `rows` that a shard kept. `hashes` are the whole shard's, from `compute_hashes`."""
    columns = {_UNTRIMMED: pa.array(untrimmed, pa.string())}
    for kind, values in hashes.items():
        columns[kind] = _passage_column(values, rows) if kind in PASSAGE_KINDS else _bytes_column(values[rows])
    compression = dict.fromkeys(columns, "none") | {_UNTRIMMED: "zstd"}
    pq.write_table(pa.table(columns), path, compression=compression, use_dictionary=False, write_statistics=False)


class IndexedPart:
    """One Parquet file of a corpus's documents, with its index if it has one."""

    def __init__(self, part: Path) -> None:
        self._part = part
        self._index = part.parent.parent / INDEX_FOLDER / part.name
        self.has_index = self._index.is_file()

    @cached_property
    def metadata(self) -> pa.Table:
        """Every column of the documents but the text."""
        return _read(self._part, [name for name in pq.read_schema(self._part).names if name != "text"])

    def texts(self, rows: np.ndarray | None = None) -> list[str]:
        """Return the texts of `rows`, or of all. With an index, they are as before repeated passages were removed."""

        def take(path: Path, name: str) -> pa.ChunkedArray:
            column = _read(path, [name])[name]
            return column if rows is None else column.take(rows)

        if not self.has_index:
            return take(self._part, "text").to_pylist()
        texts = take(self._index, _UNTRIMMED)
        if texts.null_count:
            texts = pc.coalesce(texts, take(self._part, "text"))
        return texts.to_pylist()

    def hashes(self, kinds: Sequence[str]) -> dict[str, np.ndarray]:
        """Return these kinds of hash, as `compute_hashes` does. Those that the index lacks are computed."""
        stored_kinds = [kind for kind in kinds if self.has_index and kind in pq.read_schema(self._index).names]
        hashes = {kind: _decode(kind, _read(self._index, [kind])[kind].combine_chunks()) for kind in stored_kinds}
        if missing := [kind for kind in kinds if kind not in hashes]:
            hashes |= compute_hashes(missing, self.texts(), self.metadata["patient_id"].to_pylist())
        return hashes


def _read(path: Path, columns: list[str]) -> pa.Table:
    # Forked workers must not start threads.
    with pq.ParquetFile(path) as file:
        return file.read(columns, use_threads=False)


def _bytes_column(values: np.ndarray) -> pa.Array:
    """Store each document's entry as its raw bytes."""
    width = values.nbytes // len(values)
    return pa.FixedSizeBinaryArray.from_buffers(pa.binary(width), len(values), [None, pa.py_buffer(values.tobytes())])


def _passage_column(passages: np.ndarray, rows: np.ndarray) -> pa.Array:
    """Store the hashes of each document's passages as a list."""
    kept = passages[np.isin(passages["document"], rows)]
    offsets = np.append(np.searchsorted(kept["document"], rows), len(kept))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), np.ascontiguousarray(kept["hash"]))


def _decode(kind: str, column: pa.Array) -> np.ndarray:
    if kind not in PASSAGE_KINDS:
        _, data = column.buffers()
        return np.frombuffer(data, HASH_KINDS[kind], count=len(column))
    hashes = column.flatten().to_numpy()
    passages = np.empty(len(hashes), PASSAGE)
    passages["hash"] = hashes
    passages["document"] = pc.list_parent_indices(column).to_numpy()
    return passages
