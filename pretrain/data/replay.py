"""Read a run's own pieces and those of the older or general text that it replays, as if from one store."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenization.shards import TokenStore


@dataclass(frozen=True)
class OtherTokens:
    """A token folder besides the run's own. Its tokenizer may have other added tokens."""

    store: TokenStore
    tokenizer: Any
    # The run's id for each id of `tokenizer`.
    run_ids: NDArray[np.int64]


class CombinedStore:
    """The pieces of a run's tokens, followed by those of each replayed folder. All have the run's token ids."""

    def __init__(self, own: TokenStore, replay: Sequence[OtherTokens]) -> None:
        self._replay = replay
        self._stores = [own, *(other.store for other in replay)]
        self._first_pieces = list(accumulate(map(len, self._stores), initial=0))
        self.max_length = own.max_length
        self.lengths = np.concatenate([store.lengths for store in self._stores])

    def piece(self, index: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Return a piece's token ids, and for each token whether it starts a word."""
        number = bisect_right(self._first_pieces, index) - 1
        ids, word_starts = self._stores[number].piece(index - self._first_pieces[number])
        if number > 0:
            ids = self._replay[number - 1].run_ids[ids]
        return ids, word_starts

    def check_unchanged(self) -> None:
        for store in self._stores:
            store.check_unchanged()
