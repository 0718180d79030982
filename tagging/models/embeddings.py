"""The vocabulary and embedding table of a model that is trained from scratch."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tagging.models.vectors import Vectors

_UNKNOWN_ID = 0
_INIT_STD = 0.3
# In training, an entry that occurs n times is replaced by the unknown entry with probability alpha / (alpha + n).
_WORD_DROPOUT_ALPHA = 0.5


class VocabularyEmbedding(nn.Embedding):
    """An embedding table that knows its entries, which are characters or words. Row 0 is for unknown entries.

    Word dropout trains that row: rare entries are sometimes replaced by it.
    """

    dropout_rates: Tensor  # (rows,)

    def __init__(self, entries: Sequence[str], embedding_size: int) -> None:
        num_rows = len(entries) + 1
        super().__init__(num_rows, embedding_size)
        self.entries = list(entries)
        self._id_by_entry = {entry: entry_id for entry_id, entry in enumerate(entries, 1)}
        self.register_buffer("dropout_rates", torch.zeros(num_rows), persistent=False)
        nn.init.normal_(self.weight, std=_INIT_STD)

    @torch.no_grad()
    def set_word_dropout(self, counts: Counter[str]) -> None:
        """Set each entry's dropout rate from the number of times it occurs in the training notes."""
        entry_counts = torch.tensor([counts[entry] for entry in self.entries])
        self.dropout_rates[1:] = _WORD_DROPOUT_ALPHA / (_WORD_DROPOUT_ALPHA + entry_counts)

    @torch.no_grad()
    def copy_pretrained(self, vectors: Vectors) -> None:
        """Initialise the entries that have a pretrained vector. They are centred, and scaled like the random rows."""
        entries = [entry for entry in self.entries if entry in vectors]
        if not entries:
            return
        pretrained = torch.from_numpy(np.stack([vectors[entry] for entry in entries]))
        # Only the direction carries meaning. A vector's length mostly reflects how frequent its entry is.
        directions = nn.functional.normalize(pretrained - pretrained.mean(0), dim=1)
        self.weight[self.to_ids(entries)] = directions * _INIT_STD * self.embedding_dim**0.5

    def to_ids(self, entries: Iterable[str]) -> NDArray[np.int64]:
        return np.array([self._id_by_entry.get(entry, _UNKNOWN_ID) for entry in entries], dtype=np.int64)

    def forward(self, ids: Tensor) -> Tensor:
        if self.training:
            is_dropped = torch.rand(ids.shape, device=ids.device) < self.dropout_rates[ids]
            ids = ids.masked_fill(is_dropped, _UNKNOWN_ID)
        return super().forward(ids)
