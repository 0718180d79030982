"""Divide a step's pieces among processes and micro-batches."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from pretrain.data.schedule import NUM_SPECIAL_TOKENS
from pretrain.data.split import Pieces

# Pieces are never cut, so a micro-batch may exceed its token budget by this many rows of the maximum length.
SLACK_ROWS = 2


@dataclass(frozen=True)
class MicroBatchSampler:
    """Select one process's share of each step, and split it into micro-batches."""

    rank: int
    world_size: int
    micro_batch_tokens: int
    # Whether the model or its attention kernel pads each document to the longest of its micro-batch.
    is_padded: bool = False

    @classmethod
    def balanced(cls, rank: int, world_size: int, batch_tokens: int, max_tokens: int, is_padded: bool) -> Self:
        """Return a sampler that splits a full step into the fewest equal micro-batches of at most `max_tokens`."""
        if is_padded:
            return cls(rank, world_size, max_tokens, is_padded)
        tokens_per_process = batch_tokens / world_size
        num_micro_batches = math.ceil(tokens_per_process / max_tokens)
        return cls(rank, world_size, math.ceil(tokens_per_process / num_micro_batches))

    def split(self, pieces: Pieces, stored_lengths: np.ndarray) -> list[Pieces]:
        """Return this process's micro-batches. `stored_lengths` has the length of every piece in the store.

        All processes get the same number of micro-batches, so that their collective calls match. Some may be empty.
        """
        # Sorting evens out the work, and puts similar lengths together for models that pad.
        longest_first = pieces[np.argsort(-stored_lengths[pieces], kind="stable")]
        lengths = stored_lengths[longest_first] + NUM_SPECIAL_TOKENS
        boundaries = self._padded_boundaries(lengths) if self.is_padded else self._packed_boundaries(lengths)
        return np.split(longest_first[self.rank :: self.world_size], boundaries)

    def _packed_boundaries(self, lengths: np.ndarray) -> np.ndarray:
        """Cut this process's share into parts with equal numbers of tokens."""
        num_micro_batches = math.ceil(lengths.sum() / self.world_size / self.micro_batch_tokens)
        local_lengths = lengths[self.rank :: self.world_size]
        token_targets = local_lengths.sum() * np.arange(1, num_micro_batches) / num_micro_batches
        return np.searchsorted(np.cumsum(local_lengths), token_targets, side="right")

    def _padded_boundaries(self, lengths: np.ndarray) -> np.ndarray:
        """Cut wherever the padded micro-batch would exceed the budget."""
        # Rank 0 always has the longest piece, so boundaries that suit it suit every process.
        rank0_lengths = lengths[:: self.world_size]
        boundaries = [0]
        while boundaries[-1] < len(rank0_lengths):
            longest = int(rank0_lengths[boundaries[-1]])
            boundaries.append(boundaries[-1] + max(self.micro_batch_tokens // longest, 1))
        return np.array(boundaries[1:-1], np.int64)
