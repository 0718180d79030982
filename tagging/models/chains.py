"""Dynamic programming over many tag sequences at once, without padding.

It runs in NumPy whatever the device: a step is a few microseconds of arithmetic, less than a kernel launch.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Keeps some path above zero, however sure the scores are.
_FAINTEST = -500.0


class _ByTime:
    """Sequences laid end to end, regrouped so that each time step is one slice, longest sequence first."""

    def __init__(self, lengths: Sequence[int]) -> None:
        sizes = np.asarray(lengths)
        ranks = np.argsort(np.argsort(-sizes, kind="stable"))
        self.times = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        bounds = np.concatenate(([0], np.cumsum(np.bincount(self.times))))
        self.places = bounds[self.times] + np.repeat(ranks, sizes)
        self.steps = [slice(start, end) for start, end in pairwise(bounds.tolist())]
        # Each step after the first, with the part of the step before it that goes on.
        self.links = [(slice(a.start, a.start + b.stop - b.start), b) for a, b in pairwise(self.steps)]

    def regroup(self, values: np.ndarray) -> np.ndarray:
        regrouped = np.empty_like(values)
        regrouped[self.places] = values
        return regrouped


def best_paths(scores: np.ndarray, transitions: np.ndarray, lengths: Sequence[int]) -> NDArray[np.int64]:
    """Viterbi. `scores` is (units, tags), and `transitions` is (previous, next) with -inf where illegal."""
    layout = _ByTime(lengths)
    # Relative to each unit's best, so that sums stay small along a long note.
    best = layout.regroup(scores - scores.max(axis=1, keepdims=True))
    outgoing, incoming = transitions[:, None, :], np.ascontiguousarray(transitions.T)
    for before, now in layout.links:
        best[now] += (best[before].T[:, :, None] + outgoing).max(axis=0)
    tags = best.argmax(axis=1)
    for before, now in reversed(layout.links):
        tags[before] = (best[before] + incoming[tags[now]]).argmax(axis=1)
    return tags[layout.places]


class Posterior(NamedTuple):
    log_partition: float  # summed over the sequences
    marginals: NDArray[np.float64]  # (units, tags)
    transition_counts: NDArray[np.float64]  # (previous, next)


def posterior(scores: np.ndarray, transitions: np.ndarray, lengths: Sequence[int]) -> Posterior:
    """Forward-backward, with probabilities that are scaled at each step instead of logarithms."""
    layout = _ByTime(lengths)
    peaks = scores.max(axis=1, keepdims=True).astype(np.float64)
    evidence = layout.regroup(np.exp(np.maximum(scores - peaks, _FAINTEST)))
    moves = np.exp(transitions.astype(np.float64))
    forward, scales, first = evidence.copy(), np.empty_like(peaks), layout.steps[0]
    forward[first] /= forward[first].sum(axis=1, keepdims=True, out=scales[first])
    for before, now in layout.links:
        step = forward[now]
        step *= forward[before] @ moves
        step /= step.sum(axis=1, keepdims=True, out=scales[now])
    backward, arriving = np.ones_like(forward), evidence / scales
    for before, now in reversed(layout.links):
        step = arriving[now]
        step *= backward[now]
        np.matmul(step, moves.T, out=backward[before])
    later = np.flatnonzero(layout.times)
    # einsum, because a BLAS call of this size would wake threads that then compete with torch's.
    counts = moves * np.einsum("np,nq->pq", forward[layout.places[later - 1]], arriving[layout.places[later]])
    return Posterior(float(np.log(scales).sum() + peaks.sum()), (forward * backward)[layout.places], counts)
