"""How much to believe each segment: the union, the majority, or the RBF SVM of Ye (2025)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from redaction.detection.findings import SURE, TYPES
from redaction.detection.fusion.segments import Segment

_GAMMA, _PENALTY = 0.5, 3.0
# A missed character costs more than one hidden in vain.
_MISS_WEIGHT = 2.0
_ROWS_AT_ONCE = 2_000


@dataclass(frozen=True)
class Fusion:
    method: str
    detectors: list[str]
    # The SVM as plain numbers, so that it is stored without a pickle.
    svm: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def learn(cls, detectors: list[str], notes: Sequence[Sequence[Segment]], is_phi: Sequence[bool]) -> Self:
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import SVC

        if len(set(is_phi)) < 2:
            return cls("union", detectors)
        rows = np.column_stack([np.concatenate([_features(detectors, own) for own in notes]).round(1), is_phi])
        rows, counts = np.unique(rows, axis=0, return_counts=True)
        features, labels = rows[:, :-1], rows[:, -1]
        weights = counts * np.where(labels, _MISS_WEIGHT, 1)
        svm = SVC(C=_PENALTY, gamma=_GAMMA).fit(features, labels, sample_weight=weights)
        # Platt scaling without an intercept: the SVM's own boundary stays at one half.
        scale = LogisticRegression(fit_intercept=False).fit(svm.decision_function(features)[:, None], labels, counts)
        stored = {"vectors": svm.support_vectors_.tolist(), "weights": svm.dual_coef_[0].tolist(), "gamma": _GAMMA}
        return cls("svm", detectors, stored | {"bias": svm.intercept_[0], "scale": max(scale.coef_[0, 0], 0.1)})

    def beliefs(self, notes: Sequence[Sequence[Segment]]) -> list[list[float]]:
        if self.method == "svm" and notes:
            beliefs = iter(self._classify(np.concatenate([_features(self.detectors, own) for own in notes])))
            return [[next(beliefs) for _ in own] for own in notes]
        return [[self._count(segment) for segment in own] for own in notes]

    def _count(self, segment: Segment) -> float:
        """Under a majority, the vote that tips it. Half of the detectors are enough."""
        votes = sorted((each.confidence for each in segment.votes.values()), reverse=True)
        needed = 1 if self.method == "union" else (len(self.detectors) + 1) // 2
        return votes[needed - 1] if len(votes) >= needed else 0.0

    def _classify(self, features: np.ndarray) -> list[float]:
        vectors, weights, beliefs = np.array(self.svm["vectors"]), np.array(self.svm["weights"]), []
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = features[start : start + _ROWS_AT_ONCE]
            distances = (rows**2).sum(1)[:, None] - 2 * rows @ vectors.T + (vectors**2).sum(1)
            margins = np.exp(-self.svm["gamma"] * distances) @ weights + self.svm["bias"]
            beliefs += (1 / (1 + np.exp(-self.svm["scale"] * margins))).tolist()
        return beliefs


def _features(detectors: Sequence[str], segments: Sequence[Segment]) -> np.ndarray:
    """For each detector its confidence, and whether its finding here only overhangs another's. Then the type."""
    sure = [{name: each for name, each in own.votes.items() if each.confidence >= SURE} for own in segments]
    backers: dict[tuple[str, int], set[str]] = {}
    for votes in sure:
        for name, each in votes.items():
            backers.setdefault((name, each.start), set()).update(votes)
    rows = np.zeros((len(segments), 2 * len(detectors) + len(TYPES)))
    for row, segment, votes in zip(rows, segments, sure, strict=True):
        for column, name in enumerate(detectors):
            if vote := segment.votes.get(name):
                row[2 * column] = vote.confidence + (name in votes)
                row[2 * column + 1] = name in votes and len(backers[name, vote.start]) > len(votes)
        if (kind := segment.leader.type) in TYPES:
            row[2 * len(detectors) + TYPES.index(kind)] = 0.5
    return rows
