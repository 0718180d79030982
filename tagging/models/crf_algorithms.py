"""The Viterbi and forward-backward algorithms, over many concatenated sequences at once.

They run in NumPy on every device, because one time step takes a few microseconds, which is less than a kernel launch.
A unit is a character or word that gets a tag. Both algorithms take:

- `emissions`: (units, tags), the score of each tag at each unit, with the sequences concatenated;
- `transitions`: (previous tag, next tag), with -inf where a transition is not allowed;
- `lengths`: the number of units in each sequence.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagging.models.packing import positions_in_sequence

# The lowest emission score, relative to a unit's best. It keeps some path's probability above zero for any scores.
_MIN_RELATIVE_SCORE = -500.0


class _TimeMajorLayout:
    """Reorders packed sequences so that each time step is one slice, as in torch's `PackedSequence`.

    Within a time step the longest sequence comes first. So the sequences that continue into the next step are always
    the first rows of this one.
    """

    def __init__(self, lengths: Sequence[int]) -> None:
        longest_first = np.argsort(-np.asarray(lengths), kind="stable")
        rank_by_sequence = np.argsort(longest_first)
        self.time_by_unit = positions_in_sequence(lengths)
        sequences_per_step = np.bincount(self.time_by_unit)
        step_bounds = np.concatenate(([0], np.cumsum(sequences_per_step)))
        # Indexing a time-major array with this restores the packed order.
        self.row_by_unit = step_bounds[self.time_by_unit] + np.repeat(rank_by_sequence, lengths)

        steps = [slice(start, stop) for start, stop in pairwise(step_bounds.tolist())]
        self.first_step = steps[0]
        # For each later step: the rows of the step before it whose sequences continue, and its own rows.
        self.step_pairs = [
            (slice(previous.start, previous.start + current.stop - current.start), current)
            for previous, current in pairwise(steps)
        ]

    def to_time_major(self, packed: np.ndarray) -> np.ndarray:
        reordered = np.empty_like(packed)
        reordered[self.row_by_unit] = packed
        return reordered


def viterbi(emissions: np.ndarray, transitions: np.ndarray, lengths: Sequence[int]) -> NDArray[np.int64]:
    """Return the tag ids (units,) of each sequence's highest-scoring path."""
    layout = _TimeMajorLayout(lengths)
    # Scores are relative to each unit's best, so that their sums stay small along a long note.
    path_scores = layout.to_time_major(emissions - emissions.max(axis=1, keepdims=True))

    # Forward: the score of the best path that ends in each tag at each unit.
    from_previous = transitions[:, None, :]  # (previous tag, 1, next tag)
    for previous, current in layout.step_pairs:
        candidates = path_scores[previous].T[:, :, None] + from_previous  # (previous tag, sequences, next tag)
        path_scores[current] += candidates.max(axis=0)

    # Backward: the argmax is right for the last unit of each sequence, and the loop replaces all the others.
    tag_ids = path_scores.argmax(axis=1)
    into_next = np.ascontiguousarray(transitions.T)  # (next tag, previous tag)
    for previous, current in reversed(layout.step_pairs):
        candidates = path_scores[previous] + into_next[tag_ids[current]]  # (sequences, previous tag)
        tag_ids[previous] = candidates.argmax(axis=1)
    return tag_ids[layout.row_by_unit]


class Posterior(NamedTuple):
    """The result of the forward-backward algorithm."""

    log_partition: float  # summed over the sequences
    marginals: NDArray[np.float64]  # (units, tags): the probability of each tag
    transition_counts: NDArray[np.float64]  # (previous tag, next tag): the expected number of each transition


def forward_backward(emissions: np.ndarray, transitions: np.ndarray, lengths: Sequence[int]) -> Posterior:
    """Sum over all paths. It uses probabilities that are rescaled at each step, instead of logarithms."""
    layout = _TimeMajorLayout(lengths)
    max_scores = emissions.max(axis=1, keepdims=True).astype(np.float64)  # (units, 1)
    relative_scores = np.maximum(emissions - max_scores, _MIN_RELATIVE_SCORE)
    emission_weights = layout.to_time_major(np.exp(relative_scores))
    transition_weights = np.exp(transitions.astype(np.float64))

    alpha, scales = _forward_pass(layout, emission_weights, transition_weights)
    beta, beta_times_emission = _backward_pass(layout, emission_weights / scales, transition_weights)

    units_with_predecessor = np.flatnonzero(layout.time_by_unit)
    previous_rows = layout.row_by_unit[units_with_predecessor - 1]
    current_rows = layout.row_by_unit[units_with_predecessor]
    # einsum, because a BLAS call of this size would start threads that then compete with torch's.
    pair_weights = np.einsum("np,nq->pq", alpha[previous_rows], beta_times_emission[current_rows])
    return Posterior(
        log_partition=float(np.log(scales).sum() + max_scores.sum()),
        marginals=(alpha * beta)[layout.row_by_unit],
        transition_counts=transition_weights * pair_weights,
    )


def _forward_pass(
    layout: _TimeMajorLayout, emission_weights: np.ndarray, transition_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return alpha (units, tags), whose rows are scaled to sum to 1, and the scales (units, 1)."""
    alpha = emission_weights.copy()
    scales = np.empty((len(alpha), 1))
    first = layout.first_step
    scales[first] = alpha[first].sum(axis=1, keepdims=True)
    alpha[first] /= scales[first]
    for previous, current in layout.step_pairs:
        rows = alpha[current]  # A view, so the next lines update `alpha` in place.
        rows *= alpha[previous] @ transition_weights
        scales[current] = rows.sum(axis=1, keepdims=True)
        rows /= scales[current]
    return alpha, scales


def _backward_pass(
    layout: _TimeMajorLayout, scaled_emissions: np.ndarray, transition_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return beta and `beta * scaled_emissions`, both (units, tags).

    The product overwrites `scaled_emissions`. It is not computed for the first unit of a sequence.
    """
    beta = np.ones_like(scaled_emissions)
    for previous, current in reversed(layout.step_pairs):
        rows = scaled_emissions[current]
        rows *= beta[current]
        np.matmul(rows, transition_weights.T, out=beta[previous])
    return beta, scaled_emissions
