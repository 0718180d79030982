"""Whole-word masking, as a pure function of seed, epoch and example."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenization.vocabulary import is_unused

_HIDDEN_SHARE, _REPLACED_SHARE = 0.8, 0.1
# Keeps these draws apart from the others that start from the same seed.
_STREAM = 1


@dataclass(frozen=True)
class Masked:
    ids: NDArray[np.int64]
    places: NDArray[np.int64]  # ascending; the positions to predict
    targets: NDArray[np.int64]


class Masker:
    def __init__(self, tokenizer: Any, rate: float) -> None:
        self._rate, self.mask_id = rate, tokenizer.mask_token_id
        special = set(tokenizer.all_special_ids)
        vocabulary = tokenizer.get_vocab().items()
        self._ordinary = np.sort(
            [index for token, index in vocabulary if index not in special and not is_unused(token)]
        )

    def mask(
        self, ids: NDArray[np.int64], word_starts: NDArray[np.bool_], seed: int, epoch: int, example: int
    ) -> Masked:
        random = np.random.default_rng([_STREAM, seed, epoch, example])
        word_of_token = np.cumsum(word_starts) - 1
        sizes = np.bincount(word_of_token)
        order = random.permutation(len(sizes))
        # The word that crosses the budget is taken with the chance that keeps the expected rate exact.
        shuffled = sizes[order]
        is_taken = np.cumsum(shuffled) - shuffled * random.random() <= self._rate * len(ids)
        is_taken[0] = True
        # One draw for the whole word, so that no part of a hidden word stays in view.
        fate_of_word = np.full(len(sizes), np.inf)
        fate_of_word[order[is_taken]] = random.random(np.count_nonzero(is_taken))
        fate = fate_of_word[word_of_token]
        places = np.flatnonzero(fate < 1)
        masked = np.where(fate < _HIDDEN_SHARE, self.mask_id, ids)
        replaced = (fate >= _HIDDEN_SHARE) & (fate < _HIDDEN_SHARE + _REPLACED_SHARE)
        masked[replaced] = self._ordinary[random.integers(len(self._ordinary), size=np.count_nonzero(replaced))]
        return Masked(masked, places, ids[places])
