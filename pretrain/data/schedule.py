"""Which pieces are held out, which make up each step, and each step's learning rate.

All of it follows from the tokens and the settings alone, not from the number of processes, so a step number is
the whole state of the data.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pretrain.settings import PretrainSettings
from runkit.errors import UserError
from runkit.progress import warn
from tokenization.shards import TokenStore

Pieces = NDArray[np.int64]

SPECIAL_TOKENS = 2
_STREAM = 2


@dataclass(frozen=True)
class Step:
    number: int  # from 1
    epoch: int  # from 1
    pieces: Pieces


def split_heldout(store: TokenStore, settings: PretrainSettings) -> tuple[Pieces, Pieces]:
    """Training and held-out pieces. No seed enters, so that runs on the same tokens can be compared."""
    if len(store) < 2:
        raise UserError("The corpus has one short note, too little to train on and to hold out from. Add more notes.")
    _, group_of = np.unique(store.groups, return_inverse=True)
    if group_of.max() == 0:
        warn("all the text is one patient's or one note's, so held-out loss is measured on other pieces of it")
        group_of = np.arange(len(store))
    sizes = np.bincount(group_of, store.lengths)
    budget = min(settings.heldout_share * sizes.sum(), settings.heldout_tokens)
    # Groups come in the order of their hashes. One that would take much of the corpus with it stays in training.
    candidates = np.flatnonzero(sizes <= max(2 * budget, sizes.min()))
    count = min(int(np.searchsorted(np.cumsum(sizes[candidates]), budget)) + 1, len(sizes) - 1)
    is_heldout = np.isin(group_of, candidates[:count])
    return np.flatnonzero(~is_heldout), np.flatnonzero(is_heldout)


def linear_schedule(step: int, total: int, warmup_share: float) -> float:
    """The share of the peak rate at `step`, counted from 1. It is never 0, so no step is wasted."""
    warmup = round(warmup_share * total)
    return step / warmup if step <= warmup else (total - step + 1) / (total - warmup + 1)


class Schedule:
    def __init__(self, store: TokenStore, settings: PretrainSettings) -> None:
        self._settings = settings
        self.training, self.heldout = split_heldout(store, settings)
        self.sizes = store.lengths.astype(np.int64) + SPECIAL_TOKENS
        self.batch_tokens = settings.batch_size * store.max_length
        self._order = lru_cache(maxsize=1)(self._shuffle)
        self._cuts: list[list[int]] = []
        self._steps_before = [0]
        self.total_tokens = 0
        while self._steps_before[-1] < settings.max_steps if settings.max_steps else len(self._cuts) < settings.epochs:
            self._add_epoch()
        self.total_steps = self._steps_before[-1]

    def step(self, number: int) -> Step:
        epoch = bisect_right(self._steps_before, number - 1)
        cuts, index = self._cuts[epoch - 1], number - 1 - self._steps_before[epoch - 1]
        return Step(number, epoch, self._order(epoch)[cuts[index] : cuts[index + 1]])

    def learning_rate(self, number: int) -> float:
        return self._settings.learning_rate * linear_schedule(number, self.total_steps, self._settings.warmup_share)

    def _shuffle(self, epoch: int) -> Pieces:
        return np.random.default_rng([_STREAM, self._settings.seed, epoch]).permutation(self.training)

    def _add_epoch(self) -> None:
        """A step takes the next pieces that fit its token budget: rows are a measure, and nothing is padded."""
        filled = np.concatenate(([0], np.cumsum(self.sizes[self._order(len(self._cuts) + 1)])))
        steps_left = (self._settings.max_steps or np.inf) - self._steps_before[-1]
        cuts = [0]
        while cuts[-1] < len(self.training) and len(cuts) <= steps_left:
            cuts.append(int(np.searchsorted(filled, filled[cuts[-1]] + self.batch_tokens, side="right")) - 1)
        self._cuts.append(cuts)
        self._steps_before.append(self._steps_before[-1] + len(cuts) - 1)
        self.total_tokens += int(filled[cuts[-1]])
