"""Decide which pieces make up each step, and each step's learning rate.

The schedule depends only on the tokens and the settings, not on the number of processes. The step number is
therefore all that a checkpoint needs to store about the data.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pretrain.data.learning_rate import LearningRateSchedule
from pretrain.data.split import NO_PATIENTS, PatientRoles, Pieces, split_pieces
from pretrain.settings import PretrainSettings
from tokenization.shards import TokenStore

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


class Schedule:
    """The pieces and the learning rate of every step of a run.

    The pieces of the `replay` stores are numbered after those of `store`, as in `CombinedStore`.
    """

    def __init__(
        self,
        store: TokenStore,
        settings: PretrainSettings,
        known: PatientRoles = NO_PATIENTS,
        replay: Sequence[TokenStore] = (),
    ) -> None:
        self._settings = settings
        self.split = split_pieces(store, settings, known, replay)
        self.train_pieces, self.heldout_pieces = self.split.train, self.split.heldout
        self._replay_pieces = np.zeros(0, np.int64)
        first_piece = len(store)
        for older, pieces in zip(replay, self.split.replay_train, strict=True):
            self._replay_pieces = np.append(self._replay_pieces, first_piece + pieces)
            first_piece += len(older)
        stored_lengths = np.concatenate([store.lengths, *(older.lengths for older in replay)])
        self.piece_lengths = stored_lengths.astype(np.int64) + NUM_SPECIAL_TOKENS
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
        """Return an epoch's pieces: every training piece once, with replayed pieces spread evenly among them."""
        rng = np.random.default_rng([_RNG_STREAM, self._settings.seed, epoch])
        own = rng.permutation(self.train_pieces)
        if not len(self._replay_pieces) or not self._settings.replay_share:
            return own
        replayed = self._sample_replay(rng)
        # Merging by the share of its tokens that each list has reached gives every step about the same mix.
        progress = np.append(self._token_progress(own), self._token_progress(replayed))
        return np.append(own, replayed)[np.argsort(progress, kind="stable")]

    def _sample_replay(self, rng: np.random.Generator) -> Pieces:
        """Draw the replayed pieces of one epoch. None is drawn again until all have been drawn."""
        share = self._settings.replay_share
        num_tokens = self.count_tokens(self.train_pieces) * share / (1 - share)
        num_passes = math.ceil(num_tokens / self.count_tokens(self._replay_pieces))
        pieces = np.concatenate([rng.permutation(self._replay_pieces) for _ in range(num_passes)])
        last = np.searchsorted(np.cumsum(self.piece_lengths[pieces]), num_tokens)
        return pieces[: last + 1]

    def _token_progress(self, pieces: Pieces) -> np.ndarray:
        """Return the share of the tokens of `pieces` that lie before the middle of each."""
        lengths = self.piece_lengths[pieces]
        return (np.cumsum(lengths) - lengths / 2) / lengths.sum()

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
