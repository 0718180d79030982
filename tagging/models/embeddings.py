"""The vocabulary of a network that is trained from scratch, and its first embeddings."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tagging.models.vectors import Vectors

UNKNOWN = 0

_SPREAD = 0.3
# An entry seen n times stands in for an unknown one with the chance _FORGETTING / (_FORGETTING + n).
_FORGETTING = 0.5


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
