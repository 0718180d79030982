"""Decide which pieces are held out, which make up each step, and each step's learning rate.

A piece is one training example: a note, or a part of a note that is longer than the maximum length.

The schedule depends only on the tokens and the settings, not on the number of processes. The step number is
therefore all that a checkpoint needs to store about the data.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pretrain.data.learning_rate import LearningRateSchedule
from pretrain.settings import PretrainSettings
from runkit.errors import UserError
from runkit.progress import warn
from tokenization.shards import TokenStore

# Indices of pieces in a `TokenStore`.
Pieces = NDArray[np.int64]

# [CLS] and [SEP], which the store does not hold.
NUM_SPECIAL_TOKENS = 2
# Keeps the shuffle independent of other random draws that use the same seed.
_RNG_STREAM = 2


@dataclass(frozen=True)
class Step:
    """The data of one optimizer step, over all processes."""

    number: int  # from 1
    epoch: int  # from 1
    pieces: Pieces


def split_heldout(store: TokenStore, settings: PretrainSettings) -> tuple[Pieces, Pieces]:
    """Split the pieces into training and held-out sets, keeping each patient (or else each note) on one side.

    The split uses no seed, so that all runs on the same tokens can be compared.
    """
    if len(store) < 2:
        raise UserError("The corpus has one short note, too little for training and a held-out set. Add more notes.")
    _, group_of_piece = np.unique(store.groups, return_inverse=True)
    if group_of_piece.max() == 0:
        warn("all the text comes from one patient or one note, so the held-out loss is measured on other parts of it")
        group_of_piece = np.arange(len(store))

    group_tokens = np.bincount(group_of_piece, store.lengths)
    budget = min(settings.heldout_share * group_tokens.sum(), settings.heldout_tokens)
    # A group far above the budget would take much of the corpus with it, so it stays in training.
    candidates = np.flatnonzero(group_tokens <= max(2 * budget, group_tokens.min()))
    # Groups are ordered by their hashes, so the first few are a random sample.
    num_to_fill_budget = int(np.searchsorted(np.cumsum(group_tokens[candidates]), budget)) + 1
    num_heldout = min(num_to_fill_budget, len(group_tokens) - 1)
    is_heldout = np.isin(group_of_piece, candidates[:num_heldout])
    return np.flatnonzero(~is_heldout), np.flatnonzero(is_heldout)


def take_corpus_share(store: TokenStore, pieces: Pieces, share: float) -> Pieces:
    """Return the `pieces` of whole patients (or else notes) that hold about `share` of their tokens.

    It uses no seed, so a smaller share is always part of a larger one.
    """
    if share == 1:
        return pieces
    # Groups are ordered by their hashes, so the first few are a random sample.
    _, group_of_piece = np.unique(store.groups[pieces], return_inverse=True)
    tokens_up_to_group = np.cumsum(np.bincount(group_of_piece, store.lengths[pieces]))
    last_group = np.searchsorted(tokens_up_to_group, share * tokens_up_to_group[-1])
    return pieces[group_of_piece <= last_group]


class Schedule:
    """The pieces and the learning rate of every step of a run."""

    def __init__(self, store: TokenStore, settings: PretrainSettings) -> None:
        self._settings = settings
        other_pieces, self.heldout_pieces = split_heldout(store, settings)
        self.train_pieces = take_corpus_share(store, other_pieces, settings.corpus_share)
        self.piece_lengths = store.lengths.astype(np.int64) + NUM_SPECIAL_TOKENS
        self.batch_tokens = settings.batch_size * store.max_length
        # The number of tokens seen after each step, starting with step 0.
        self.tokens_seen = [0]

        self._epoch_order = lru_cache(maxsize=1)(self._shuffle)
        # For each epoch: the number of earlier steps, and where in the shuffled order each of its steps begins.
        self._steps_before_epoch: list[int] = []
        self._step_boundaries: list[list[int]] = []
        while not self._is_complete():
            self._add_epoch()

        warmup_steps = settings.warmup_steps
        if warmup_steps is None:
            warmup_steps = round(settings.warmup_share * self.total_steps)
        self.rates = LearningRateSchedule(settings.schedule, self.total_steps, warmup_steps)

    @property
    def total_steps(self) -> int:
        return len(self.tokens_seen) - 1

    @property
    def total_tokens(self) -> int:
        return self.tokens_seen[-1]

    def step(self, number: int) -> Step:
        """Return step `number`, counted from 1."""
        epoch = bisect_right(self._steps_before_epoch, number - 1)
        index = number - 1 - self._steps_before_epoch[epoch - 1]
        start, end = self._step_boundaries[epoch - 1][index : index + 2]
        return Step(number, epoch, self._epoch_order(epoch)[start:end])

    def learning_rate(self, number: int) -> float:
        return self._settings.learning_rate * self.rates.factor(number)

    def count_tokens(self, pieces: Pieces) -> int:
        """Return the number of tokens in `pieces`, including special tokens."""
        return int(self.piece_lengths[pieces].sum())

    def _shuffle(self, epoch: int) -> Pieces:
        return np.random.default_rng([_RNG_STREAM, self._settings.seed, epoch]).permutation(self.train_pieces)

    def _is_complete(self) -> bool:
        if self._settings.max_steps:
            return self.total_steps >= self._settings.max_steps
        return len(self._step_boundaries) >= self._settings.epochs

    def _add_epoch(self) -> None:
        """Cut the next epoch into steps. Each step takes as many of the next pieces as fit in `batch_tokens`."""
        order = self._epoch_order(len(self._step_boundaries) + 1)
        tokens_before = np.concatenate(([0], np.cumsum(self.piece_lengths[order])))
        steps_left = (self._settings.max_steps or np.inf) - self.total_steps
        boundaries = [0]
        while boundaries[-1] < len(order) and len(boundaries) <= steps_left:
            limit = tokens_before[boundaries[-1]] + self.batch_tokens
            boundaries.append(int(np.searchsorted(tokens_before, limit, side="right")) - 1)

        self._steps_before_epoch.append(self.total_steps)
        self._step_boundaries.append(boundaries)
        self.tokens_seen += (self.total_tokens + tokens_before[boundaries[1:]]).tolist()
