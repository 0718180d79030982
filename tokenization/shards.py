"""The token folder: memory-mapped NumPy files, four to a shard, and the tokenizer that made them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from runkit.errors import UserError
from runkit.files import atomic_path, read_json
from runkit.manifest import StageKind, content_fingerprint, open_finished, own_files

TOKENS = StageKind("tokenize", format_version=1, outputs=("shards", "tokenizer", "report.json"))


@dataclass(frozen=True)
class Shard:
    """Pieces of documents, end to end and without special tokens."""

    ids: NDArray[np.unsignedinteger]  # (tokens,)
    word_starts: NDArray[np.bool_]  # (tokens,)
    lengths: NDArray[np.int32]  # (pieces,)
    # A hash of the patient, or of the document where the patient is unknown. No group is split to hold some out.
    groups: NDArray[np.uint64]  # (pieces,)

    @classmethod
    def joined(cls, shards: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(shard, field.name) for shard in shards]) for field in fields(cls)))

    def save(self, folder: Path, name: str) -> None:
        for field in fields(self):
            with atomic_path(folder / f"{name}.{field.name}.npy") as path, path.open("wb") as stream:
                np.save(stream, getattr(self, field.name))


class TokenStore:
    def __init__(self, folder: Path) -> None:
        manifest = open_finished(folder, TOKENS)
        self.folder, self.tokenizer_folder = folder, folder / "tokenizer"
        self.max_length: int = manifest["resolved"]["max_length"]
        self.corpus_fingerprint: str = manifest["inputs"]["corpus"]
        self.fingerprint = content_fingerprint(folder, manifest)
        self.report = read_json(folder / "report.json")
        self._stamps = {path: _stamp(path) for path in own_files(folder, manifest, "shards/")}
        files = [str(path) for path in self._stamps]
        self._names = [name.removesuffix(".ids.npy") for name in files if name.endswith(".ids.npy")]
        lengths = [np.load(f"{name}.lengths.npy") for name in self._names]
        self.lengths: NDArray[np.int32] = np.concatenate(lengths)
        self.groups: NDArray[np.uint64] = np.concatenate([np.load(f"{name}.groups.npy") for name in self._names])
        self._shard_of = np.repeat(np.arange(len(lengths), dtype=np.int32), [len(part) for part in lengths])
        self._start_of = np.concatenate([np.cumsum(part, dtype=np.int64) - part for part in lengths])
        # Each mapping holds a file open, and the usual limit is 1,024.
        self._mapped = lru_cache(maxsize=300)(self._map)

    def __len__(self) -> int:
        return len(self.lengths)

    def piece(self, index: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        ids, word_starts = self._mapped(int(self._shard_of[index]))
        place = slice(self._start_of[index], self._start_of[index] + self.lengths[index])
        return ids[place].astype(np.int64), word_starts[place]

    def check_unchanged(self, prefix: str = "") -> None:
        for path, stamp in self._stamps.items():
            if str(path).startswith(prefix) and _stamp(path) != stamp:
                raise UserError(
                    f"{path} changed while it was being trained on. Put the tokens back as they were and run the "
                    "same command to continue, or start again with --overwrite."
                )

    def _map(self, shard: int) -> list[np.ndarray]:
        self.check_unchanged(self._names[shard])
        return [
            np.asarray(np.load(f"{self._names[shard]}.{part}.npy", mmap_mode="r")) for part in ("ids", "word_starts")
        ]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
