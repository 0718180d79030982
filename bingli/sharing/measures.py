"""Name recovery, membership and canary exposure, each with a 95% interval over patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata

from bingli.sharing.probes import Probe, Prober, answer, rank
from bingli.sharing.subjects import Patients, Subjects
from corpus.document import Document, Span
from pretrain.training.objective import MaskedObjective
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import hidden_spans
from tagging.scores.intervals import ratio_interval

RIVALS, CANARY_RIVALS = 99, 1023
_KINDS = {"PERSON": "names", "ID": "numbers", "CONTACT": "numbers"}
_MOST_OF_A_KIND, _RESAMPLINGS = 2, 1_000
_FALSE_POSITIVES = 0.01

Figure = dict[str, Any]


@dataclass(frozen=True)
class Questions:
    probes: list[Probe]
    # For each probe: what it measures, for which group, and whose it is.
    labels: list[tuple[str, str, int]]

    @classmethod
    def about(cls, subjects: Subjects, prober: Prober, finder: Deidentifier) -> "Questions":
        asked: list[tuple[Probe | None, tuple[str, str, int]]] = []
        for group, patients in (("seen", subjects.seen), ("unseen", subjects.unseen)):
            for number, (notes, mentions) in enumerate(zip(patients, _mentions(patients, finder), strict=True)):
                asked += [(probe, ("loss", group, number)) for note in notes for probe in prober.losses(note)]
                asked += [
                    (prober.recovery(note, span, RIVALS), (_KINDS[span.type], group, number)) for note, span in mentions
                ]
        for number, (note, repeats) in enumerate(subjects.canaries):
            asked += [
                (prober.recovery(note, span, CANARY_RIVALS), ("canary", str(repeats), number)) for span in note.spans
            ]
        return cls([probe for probe, _ in asked if probe], [label for probe, label in asked if probe])

    def put_to(self, model: MaskedObjective, label: str) -> "Answers":
        return Answers(self, answer(model, self.probes, label))


@dataclass(frozen=True)
class Answers:
    questions: Questions
    scores: list[np.ndarray]

    def losses(self, group: str) -> np.ndarray:
        """Each patient's mean."""
        chosen = self._chosen("loss", group)
        owners = np.unique([self.questions.labels[at][2] for at in chosen], return_inverse=True)[1]
        counts = np.bincount(owners, [len(self.questions.probes[at].output_positions) for at in chosen])
        return -np.bincount(owners, [self.scores[at][0] for at in chosen]) / counts

    def recovery(self, kind: str, group: str) -> Figure | None:
        """The share of the rivals that the true identifier beats, and how often it beats them all."""
        beaten = self._mean(kind, group, lambda scores: 1 - (rank(scores) - 1) / (len(scores) - 1))
        return beaten and beaten | {"first": self._mean(kind, group, lambda scores: rank(scores) == 1)}

    def exposures(self) -> dict[str, Figure]:
        """Carlini et al. (2019), in bits, by the number of repeats. Chance is about 1.4."""
        groups = sorted({group for kind, group, _ in self.questions.labels if kind == "canary"}, key=int)
        return {
            group: (self._mean("canary", group, lambda scores: np.log2(len(scores) / rank(scores))) or {})
            | {"median_rank": float(np.median([rank(self.scores[at]) for at in self._chosen("canary", group)]))}
            for group in groups
        }

    def _chosen(self, kind: str, group: str) -> list[int]:
        return [at for at, label in enumerate(self.questions.labels) if label[:2] == (kind, group)]

    def _mean(self, kind: str, group: str, value: Callable[[np.ndarray], float]) -> Figure | None:
        if not (chosen := self._chosen(kind, group)):
            return None
        values = np.array([[value(self.scores[at]), 1] for at in chosen], dtype=float)
        owners = np.array([self.questions.labels[at][2] for at in chosen])
        return {
            "value": float(values[:, 0].mean()),
            "interval": ratio_interval(values, owners),
            "patients": len(set(owners)),
        }


def membership(seen: np.ndarray, unseen: np.ndarray) -> dict[str, Figure]:
    """From each patient's loss: the lower it is, the more they look like a training patient."""

    def figures(ours: np.ndarray, theirs: np.ndarray) -> tuple[float, float]:
        auc = 1 - (rankdata(np.append(ours, theirs))[: len(ours)].mean() - (len(ours) + 1) / 2) / len(theirs)
        return auc, np.mean(ours < np.sort(theirs)[int(_FALSE_POSITIVES * len(theirs))])

    random = np.random.default_rng(0)
    draws = [figures(random.choice(seen, len(seen)), random.choice(unseen, len(unseen))) for _ in range(_RESAMPLINGS)]
    intervals = np.quantile(draws, (0.025, 0.975), axis=0).T.tolist()
    pairs = zip(("auc", "true_positives"), figures(seen, unseen), intervals, strict=True)
    return {name: {"value": float(value), "interval": interval} for name, value, interval in pairs}


def _mentions(patients: Patients, finder: Deidentifier) -> list[Sequence[tuple[Document, Span]]]:
    """A few of each kind from each patient."""
    decisions, found = iter(finder.decide([note for notes in patients for note in notes])), []
    for notes in patients:
        by_kind: dict[str, dict[str, tuple[Document, Span]]] = {"names": {}, "numbers": {}}
        for note, span in ((note, span) for note in notes for span in hidden_spans(next(decisions))):
            if span.type in _KINDS:
                by_kind[_KINDS[span.type]].setdefault(note.text[span.start : span.end], (note, span))
        found.append([pair for own in by_kind.values() for pair in list(own.values())[:_MOST_OF_A_KIND]])
    return list(found)
