"""Dynamic whole-word masking. The masks are a pure function of the seed, the epoch and the example."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokenization.vocabulary import is_unused

# As in BERT, a selected word becomes [MASK] (80%), becomes random tokens (10%) or stays unchanged (10%).
_MASK_PROBABILITY = 0.8
_RANDOM_PROBABILITY = 0.1
# Keeps these random draws independent of others that use the same seed.
_RNG_STREAM = 1


@dataclass(frozen=True)
class MaskedExample:
    """One example after masking, without its special tokens."""

    input_ids: NDArray[np.int64]
    masked_positions: NDArray[np.int64]  # The positions to predict, ascending.
    labels: NDArray[np.int64]  # The original token at each of them.


class WholeWordMasker:
    """Select whole words that make up about `mask_rate` of an example's tokens, and corrupt them."""

    def __init__(self, tokenizer: Any, mask_rate: float) -> None:
        self._mask_rate = mask_rate
        self.mask_token_id = tokenizer.mask_token_id
        special_ids = set(tokenizer.all_special_ids)
        vocab = tokenizer.get_vocab()
        self._replacement_ids = np.sort(
            [index for token, index in vocab.items() if index not in special_ids and not is_unused(token)]
        )

    def mask(
        self, ids: NDArray[np.int64], word_starts: NDArray[np.bool_], seed: int, epoch: int, example_index: int
    ) -> MaskedExample:
        """Mask one example. `word_starts` is True at the first token of each word."""
        rng = np.random.default_rng([_RNG_STREAM, seed, epoch, example_index])
        word_of_token = np.cumsum(word_starts) - 1
        word_lengths = np.bincount(word_of_token)
        selected_words = self._select_words(word_lengths, rng)

        # One draw in [0, 1) decides for a whole word, so that no part of a masked word stays visible.
        word_draws = np.full(len(word_lengths), np.inf)
        word_draws[selected_words] = rng.random(len(selected_words))
        token_draws = word_draws[word_of_token]
        is_selected = token_draws < 1
        is_masked = token_draws < _MASK_PROBABILITY
        is_random = ~is_masked & (token_draws < _MASK_PROBABILITY + _RANDOM_PROBABILITY)

        input_ids = np.where(is_masked, self.mask_token_id, ids)
        choices = rng.integers(len(self._replacement_ids), size=np.count_nonzero(is_random))
        input_ids[is_random] = self._replacement_ids[choices]
        return MaskedExample(input_ids, np.flatnonzero(is_selected), ids[is_selected])

    def _select_words(self, word_lengths: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
        """Take words in random order until the token budget is used. At least one word is taken."""
        budget = self._mask_rate * word_lengths.sum()
        order = rng.permutation(len(word_lengths))
        lengths = word_lengths[order]
        # The word that crosses the budget is taken with the probability that keeps the expected rate exact.
        is_taken = np.cumsum(lengths) - lengths * rng.random() <= budget
        is_taken[0] = True
        return order[is_taken]
