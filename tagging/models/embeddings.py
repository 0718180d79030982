"""The vocabulary of a network that is trained from scratch, and its first embeddings."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.source import Source
from runkit.errors import UserError
from runkit.files import require_file

UNKNOWN = 0
Vectors = dict[str, np.ndarray]

_SPREAD = 0.3
_MOST_VECTORS = 100_000
# An entry seen n times stands in for an unknown one with the chance _FORGETTING / (_FORGETTING + n).
_FORGETTING = 0.5


def vectors_file(path: Path) -> Path:
    return require_file(path / "vectors.txt" if path.is_dir() else path)


def read_vectors(path: Path, normalise: Callable[[str], str] = str) -> Vectors:
    """Word2Vec's or GloVe's text format, which list the commonest entries first."""
    source, vectors, width = Source(vectors_file(path)), Vectors(), 0
    if source.suffix in (".kv", ".model", ".bin"):
        raise UserError(f"{path} is a pickle or a binary file, which bingli never opens. Name vectors.txt.")
    with open_text(source, None) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            entry, *values = line.rstrip().replace("\t", " ").split(" ")
            if not values or (number == 1 and len(values) == 1 and entry.isdigit()):
                continue
            width = width or len(values)
            try:
                vector = np.array(values, dtype=np.float32).reshape(width)
            except ValueError:
                vector = np.array(np.nan)
            if not np.isfinite(vector).all():
                raise UserError(f"{source}:{number} is not an entry and {width} numbers. Name a word2vec text file.")
            vectors.setdefault(normalise(entry), vector)
            if len(vectors) == _MOST_VECTORS:
                break
    if not vectors:
        raise UserError(f"{source} holds no vectors. Name a word2vec text file.")
    return vectors


class Lookup(nn.Embedding):
    forgetting: Tensor

    def __init__(self, entries: Sequence[str], width: int) -> None:
        super().__init__(len(entries) + 1, width)
        self.entries = list(entries)
        self._index = {entry: index for index, entry in enumerate(entries, 1)}
        self.register_buffer("forgetting", torch.zeros(len(entries) + 1), persistent=False)
        nn.init.normal_(self.weight, std=_SPREAD)

    @torch.no_grad()
    def start_from(self, counts: Counter[str], vectors: Vectors) -> None:
        self.forgetting[1:] = _FORGETTING / (_FORGETTING + torch.tensor([counts[entry] for entry in self.entries]))
        if known := [entry for entry in self.entries if entry in vectors]:
            rows = torch.from_numpy(np.stack([vectors[entry] for entry in known]))
            # A vector's length follows its entry's frequency, and only its direction says what it is like.
            rows = nn.functional.normalize(rows - rows.mean(0), dim=1) * _SPREAD * rows.shape[1] ** 0.5
            self.weight[self.ids(known)] = rows

    def ids(self, entries: Iterable[str]) -> NDArray[np.int64]:
        return np.array([self._index.get(entry, UNKNOWN) for entry in entries], dtype=np.int64)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            ids = ids.masked_fill(torch.rand(ids.shape, device=ids.device) < self.forgetting[ids], UNKNOWN)
        return super().forward(ids)
