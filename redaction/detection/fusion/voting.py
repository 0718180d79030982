"""Fuse the detectors' votes into one score for each segment: by union, by majority, or by the RBF SVM of Ye (2025)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np

from redaction.detection.findings import TYPES
from redaction.detection.fusion.segments import Segment

_SVM_GAMMA = 0.5
_SVM_C = 3.0
# Missing PHI costs more than hiding text that is not PHI.
_PHI_CLASS_WEIGHT = 2.0
_MIN_PLATT_SCALE = 0.1
_TYPE_FEATURE_VALUE = 0.5
_BATCH_SIZE = 2_000


@dataclass(frozen=True)
class Fusion:
    """Scores each segment from 0 to 1. A segment that scores at least 0.5 is hidden."""

    # "union", "majority" or "svm".
    method: str
    detectors: list[str]
    # The SVM as plain numbers, so that it is stored without a pickle.
    svm: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def train(cls, detectors: list[str], segments: Sequence[Sequence[Segment]], is_phi: Sequence[bool]) -> Self:
        """Train the SVM on each note's segments, with one flat list of labels. With only one class, use the union."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.svm import SVC

        if len(set(is_phi)) < 2:
            return cls("union", detectors)
        # Rounding makes many rows equal. Each distinct row is then used once, weighted by its count.
        rows = np.column_stack([_features(detectors, segments).round(1), is_phi])
        rows, counts = np.unique(rows, axis=0, return_counts=True)
        features, labels = rows[:, :-1], rows[:, -1]
        weights = counts * np.where(labels, _PHI_CLASS_WEIGHT, 1)
        svm = SVC(C=_SVM_C, gamma=_SVM_GAMMA).fit(features, labels, sample_weight=weights)

        # Platt scaling without an intercept, so that the SVM's decision boundary stays at 0.5.
        margins = svm.decision_function(features)[:, None]
        platt = LogisticRegression(fit_intercept=False).fit(margins, labels, sample_weight=counts)
        parameters = {
            "vectors": svm.support_vectors_.tolist(),
            "weights": svm.dual_coef_[0].tolist(),
            "gamma": _SVM_GAMMA,
            "bias": svm.intercept_[0],
            "scale": max(platt.coef_[0, 0], _MIN_PLATT_SCALE),
        }
        return cls("svm", detectors, parameters)

    def score(self, segments: Sequence[Sequence[Segment]]) -> list[list[float]]:
        """Return the scores of each note's segments."""
        if self.method == "svm" and segments:
            scores = iter(self._svm_probabilities(_features(self.detectors, segments)))
            return [list(islice(scores, len(note_segments))) for note_segments in segments]
        return [[self._deciding_vote(segment) for segment in note_segments] for note_segments in segments]

    def _deciding_vote(self, segment: Segment) -> float:
        """Return the k-th highest vote: k is 1 for the union, and half of the detectors for the majority."""
        votes = sorted((finding.confidence for finding in segment.votes.values()), reverse=True)
        num_needed = 1 if self.method == "union" else (len(self.detectors) + 1) // 2
        return votes[num_needed - 1] if len(votes) >= num_needed else 0.0

    def _svm_probabilities(self, features: np.ndarray) -> list[float]:
        vectors = np.array(self.svm["vectors"])  # (support vectors, features)
        weights = np.array(self.svm["weights"])  # (support vectors,)
        probabilities = []
        for start in range(0, len(features), _BATCH_SIZE):
            batch = features[start : start + _BATCH_SIZE]  # (segments, features)
            squared_distances = (batch**2).sum(1)[:, None] - 2 * batch @ vectors.T + (vectors**2).sum(1)
            kernel = np.exp(-self.svm["gamma"] * squared_distances)  # (segments, support vectors)
            margins = kernel @ weights + self.svm["bias"]
            probabilities += (1 / (1 + np.exp(-self.svm["scale"] * margins))).tolist()
        return probabilities


def _features(detectors: Sequence[str], segments: Sequence[Sequence[Segment]]) -> np.ndarray:
    return np.concatenate([_note_features(detectors, note_segments) for note_segments in segments])


def _note_features(detectors: Sequence[str], segments: Sequence[Segment]) -> np.ndarray:
    """Return the SVM's features for one note, of shape (segments, 2 * detectors + types).

    Each detector has two columns. The first is its confidence, plus 1 if its finding is positive. The second is 1 if
    more detectors agree with that finding elsewhere than here, so that this segment is only its overhanging end.
    The last columns mark the segment's type.
    """
    positive_votes = [
        {name: finding for name, finding in segment.votes.items() if finding.is_positive} for segment in segments
    ]
    # For each positive finding, by (detector, start): the detectors that are positive on some part of it.
    supporters: dict[tuple[str, int], set[str]] = defaultdict(set)
    for positives in positive_votes:
        for name, finding in positives.items():
            supporters[name, finding.start].update(positives)

    first_type_column = 2 * len(detectors)
    rows = np.zeros((len(segments), first_type_column + len(TYPES)))
    for row, segment, positives in zip(rows, segments, positive_votes, strict=True):
        for index, name in enumerate(detectors):
            if name in positives:
                finding = positives[name]
                row[2 * index] = finding.confidence + 1
                row[2 * index + 1] = len(supporters[name, finding.start]) > len(positives)
            elif name in segment.votes:
                row[2 * index] = segment.votes[name].confidence
        if (phi_type := segment.type) in TYPES:
            row[first_type_column + TYPES.index(phi_type)] = _TYPE_FEATURE_VALUE
    return rows
