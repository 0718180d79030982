"""Write and read the token shards in the output folder of `tokenize`.

A shard is four NumPy files, `shards/NAME.FIELD.npy`, one per field of `TokenShard`. It stores pieces. A piece is one
training example: a whole document, or a part of a document that is too long for the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from corpus.store import find_corpus
from runkit.errors import UserError
from runkit.files import atomic_path, read_json
from runkit.manifest import StageKind, content_fingerprint, find_link, manifest_files, open_finished

TOKENS = StageKind("tokenize", format_version=1, outputs=("shards", "tokenizer", "report.json"))

# An open shard holds two files open, and a process may usually have 1,024.
_MAX_OPEN_SHARDS = 300


@dataclass(frozen=True)
class TokenShard:
    """The pieces of many documents, concatenated, without special tokens. The field names are part of the format."""

    ids: NDArray[np.unsignedinteger]  # (tokens,)
    word_starts: NDArray[np.bool_]  # (tokens,)
    lengths: NDArray[np.int32]  # (pieces,)
    # A hash of the patient, or of the document if the patient is unknown. The held-out split takes whole groups.
    groups: NDArray[np.uint64]  # (pieces,)

    @classmethod
    def concatenate(cls, shards: Sequence[Self]) -> Self:
        return cls(
            ids=np.concatenate([shard.ids for shard in shards]),
            word_starts=np.concatenate([shard.word_starts for shard in shards]),
            lengths=np.concatenate([shard.lengths for shard in shards]),
            groups=np.concatenate([shard.groups for shard in shards]),
        )

    def save(self, folder: Path, name: str) -> None:
        for field in fields(self):
            with atomic_path(folder / f"{name}.{field.name}.npy") as path, path.open("wb") as stream:
                np.save(stream, getattr(self, field.name))


class TokenStore:
    """Random access to the pieces of a finished `tokenize` folder. The tokens are memory-mapped.

    Attributes:
        max_length: The longest model input, which is a piece plus two special tokens.
        lengths: The number of tokens of every piece.
        groups: The patient hash of every piece.
        fingerprint: A hash of the folder's contents.
        corpus_fingerprint: A hash of the corpus that was tokenized.
        corpus_folder: Where that corpus was, or None if the folder is gone.
        report: The contents of `report.json`.
    """

    def __init__(self, folder: Path) -> None:
        manifest = open_finished(folder, TOKENS)
        self.folder = folder
        self.tokenizer_folder = folder / "tokenizer"
        self.max_length: int = manifest["resolved"]["max_length"]
        self.corpus_fingerprint: str = manifest["inputs"]["corpus"]
        self.corpus_folder = find_link(folder, manifest, "corpus")
        self._stored_surrogate_key: str | None = manifest["resolved"].get("surrogate_key")
        self.fingerprint = content_fingerprint(folder, manifest)
        self.report = read_json(folder / "report.json")

        shard_files = manifest_files(folder, manifest, "shards/")
        self._original_stats = {path: _size_and_mtime(path) for path in shard_files}
        # The path of every shard, without ".FIELD.npy".
        self._shard_prefixes = [
            str(path).removesuffix(".ids.npy") for path in shard_files if path.name.endswith(".ids.npy")
        ]
        shard_lengths = [np.load(f"{prefix}.lengths.npy") for prefix in self._shard_prefixes]
        shard_groups = [np.load(f"{prefix}.groups.npy") for prefix in self._shard_prefixes]
        self.lengths: NDArray[np.int32] = np.concatenate(shard_lengths)  # (pieces,)
        self.groups: NDArray[np.uint64] = np.concatenate(shard_groups)  # (pieces,)

        # For every piece: its shard, and the index of its first token in that shard.
        pieces_per_shard = [len(lengths) for lengths in shard_lengths]
        self._piece_shards = np.repeat(np.arange(len(shard_lengths), dtype=np.int32), pieces_per_shard)
        self._piece_starts = np.concatenate([np.cumsum(lengths, dtype=np.int64) - lengths for lengths in shard_lengths])
        self._open_shard_cached = lru_cache(maxsize=_MAX_OPEN_SHARDS)(self._open_shard)

    def __len__(self) -> int:
        """Return the number of pieces."""
        return len(self.lengths)

    @cached_property
    def surrogate_key(self) -> str | None:
        """The corpus's `surrogate_key`. None if an earlier release wrote the tokens and the corpus is gone."""
        if self._stored_surrogate_key is not None:
            return self._stored_surrogate_key
        corpus = find_corpus(self.corpus_fingerprint, [self.corpus_folder])
        return corpus.surrogate_key if corpus else None

    @property
    def has_surrogates(self) -> bool | None:
        """Whether `redact` wrote the corpus, or None if that is not known."""
        return None if self.surrogate_key is None else bool(self.surrogate_key)

    def piece(self, index: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Return a piece's token ids, and for each token whether it starts a word."""
        ids, word_starts = self._open_shard_cached(int(self._piece_shards[index]))
        start = self._piece_starts[index]
        end = start + self.lengths[index]
        return ids[start:end].astype(np.int64), word_starts[start:end]

    def shards(self) -> Iterator[TokenShard]:
        """Yield each shard, memory-mapped."""
        for prefix in self._shard_prefixes:
            yield TokenShard(*(_memory_map(f"{prefix}.{field.name}.npy") for field in fields(TokenShard)))

    def check_unchanged(self, prefix: str = "") -> None:
        """Raise a `UserError` if a shard file whose path starts with `prefix` has changed since the store opened."""
        for path, original_stat in self._original_stats.items():
            if str(path).startswith(prefix) and _size_and_mtime(path) != original_stat:
                raise UserError(
                    f"{path} changed while it was being trained on. Restore the original tokens and run the "
                    "same command to continue, or start again with --overwrite."
                )

    def _open_shard(self, shard_index: int) -> tuple[np.ndarray, np.ndarray]:
        prefix = self._shard_prefixes[shard_index]
        self.check_unchanged(prefix)
        return _memory_map(f"{prefix}.ids.npy"), _memory_map(f"{prefix}.word_starts.npy")


def _memory_map(path: str) -> np.ndarray:
    # A plain array view is faster to slice than an `np.memmap`.
    return np.asarray(np.load(path, mmap_mode="r"))


def _size_and_mtime(path: Path) -> tuple[int, int] | None:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return stat.st_size, stat.st_mtime_ns
