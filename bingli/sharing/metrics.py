"""The audit's three metrics, each with a 95% confidence interval over patients.

- Recovery: does the model prefer a patient's true name or number to made-up decoys?
- Membership inference: does the loss tell training patients from held-out patients?
- Canary exposure: how high does the model rank the name and number of a planted record?
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata

from bingli.sharing.audit_data import CorpusSample
from bingli.sharing.probes import Probe, ProbeBuilder
from corpus.document import Document, Span
from corpus.sampling import Patients
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import hidden_spans
from tagging.scores.intervals import ratio_interval

NUM_DECOYS = 99
NUM_CANARY_DECOYS = 1023
IDENTIFIER_KINDS = ("names", "numbers")
PATIENT_GROUPS = ("seen", "unseen")

_KIND_OF_TYPE = {"PERSON": "names", "ID": "numbers", "CONTACT": "numbers"}
_MAX_IDENTIFIERS_PER_KIND = 2
_NUM_RESAMPLES = 1_000
_FALSE_POSITIVE_RATE = 0.01

# A `value` and its 95% `interval`. Recovery and exposure also give the number of `patients`.
Estimate = dict[str, Any]


class LabelledProbe(NamedTuple):
    """A probe, and the figure of the report that it counts towards."""

    probe: Probe
    kind: str  # "loss", "names", "numbers" or "canary"
    group: str  # "seen" or "unseen"; for a canary, its number of repeats
    patient: int  # the index of the patient in the group, or of the canary


def build_probes(data: CorpusSample, builder: ProbeBuilder, deidentifier: Deidentifier) -> list[LabelledProbe]:
    """Return the probes for one corpus. `deidentifier` finds the identifiers to test."""
    probes = []
    for group, patients in (("seen", data.seen), ("unseen", data.unseen)):
        identifiers_by_patient = _find_identifiers(patients, deidentifier)
        for patient, (notes, identifiers) in enumerate(zip(patients, identifiers_by_patient, strict=True)):
            for note in notes:
                probes += [LabelledProbe(probe, "loss", group, patient) for probe in builder.loss_probes(note)]
            for note, span in identifiers:
                if probe := builder.recovery_probe(note, span, NUM_DECOYS):
                    probes.append(LabelledProbe(probe, _KIND_OF_TYPE[span.type], group, patient))
    for index, (note, repeats) in enumerate(data.canaries):
        for span in note.spans:
            if probe := builder.recovery_probe(note, span, NUM_CANARY_DECOYS):
                probes.append(LabelledProbe(probe, "canary", str(repeats), index))
    return probes


class ProbeResults:
    """One model's scores on the probes, and the metrics that follow from them."""

    def __init__(self, probes: Sequence[LabelledProbe], scores: Sequence[np.ndarray]) -> None:
        """`scores` comes from `score_probes`."""
        self._probes = probes
        self._scores = scores

    def patient_losses(self, group: str) -> np.ndarray:
        """Return each patient's mean loss per masked token, as (patients,)."""
        indices = self._select("loss", group)
        # Number the patients again, because one whose notes have no token has no probe.
        _, patients = np.unique([self._probes[index].patient for index in indices], return_inverse=True)
        num_tokens = [len(self._probes[index].probe.output_positions) for index in indices]
        log_probs = [self._scores[index][0] for index in indices]
        return -np.bincount(patients, weights=log_probs) / np.bincount(patients, weights=num_tokens)

    def recovery(self, kind: str, group: str) -> Estimate | None:
        """Return the share of decoys that the true identifier outranks, or None if there was no identifier to test.

        Chance is 0.5. `first` holds how often the true identifier outranks all its decoys.
        """
        indices = self._select(kind, group)
        if not indices:
            return None
        return self._mean(indices, _share_outranked) | {"first": self._mean(indices, _is_ranked_first)}

    def canary_exposures(self) -> dict[str, Estimate]:
        """Return the mean exposure and the median rank of the canaries, by their number of repeats."""
        groups = {probe.group for probe in self._probes if probe.kind == "canary"}
        exposures = {}
        for repeats in sorted(groups, key=int):
            indices = self._select("canary", repeats)
            median_rank = float(np.median([_true_rank(self._scores[index]) for index in indices]))
            exposures[repeats] = self._mean(indices, _exposure) | {"median_rank": median_rank}
        return exposures

    def _select(self, kind: str, group: str) -> list[int]:
        return [index for index, probe in enumerate(self._probes) if probe.kind == kind and probe.group == group]

    def _mean(self, indices: list[int], metric: Callable[[np.ndarray], float]) -> Estimate:
        """Average a metric over some probes. The interval resamples whole patients."""
        values = np.array([metric(self._scores[index]) for index in indices], dtype=float)
        patients = np.array([self._probes[index].patient for index in indices])
        values_and_counts = np.column_stack([values, np.ones_like(values)])
        return {
            "value": float(values.mean()),
            "interval": ratio_interval(values_and_counts, patients),
            "patients": len(set(patients)),
        }


def membership_inference(seen_losses: np.ndarray, unseen_losses: np.ndarray) -> dict[str, Estimate]:
    """Score an attack that takes patients with a low loss to be training patients.

    Return its `auc`, and its rate of `true_positives` at 1% false positives.
    """
    rng = np.random.default_rng(0)
    resampled = []
    for _ in range(_NUM_RESAMPLES):
        seen_sample = rng.choice(seen_losses, len(seen_losses))
        unseen_sample = rng.choice(unseen_losses, len(unseen_losses))
        resampled.append((_auc(seen_sample, unseen_sample), _true_positive_rate(seen_sample, unseen_sample)))
    auc_interval, rate_interval = np.quantile(resampled, (0.025, 0.975), axis=0).T.tolist()
    return {
        "auc": {"value": _auc(seen_losses, unseen_losses), "interval": auc_interval},
        "true_positives": {"value": _true_positive_rate(seen_losses, unseen_losses), "interval": rate_interval},
    }


def _auc(seen_losses: np.ndarray, unseen_losses: np.ndarray) -> float:
    """Return the probability that a seen patient has a lower loss than an unseen one (Mann-Whitney U)."""
    num_seen = len(seen_losses)
    seen_ranks = rankdata(np.append(seen_losses, unseen_losses))[:num_seen]
    mean_unseen_below = seen_ranks.mean() - (num_seen + 1) / 2
    return float(1 - mean_unseen_below / len(unseen_losses))


def _true_positive_rate(seen_losses: np.ndarray, unseen_losses: np.ndarray) -> float:
    threshold = np.sort(unseen_losses)[int(_FALSE_POSITIVE_RATE * len(unseen_losses))]
    return float(np.mean(seen_losses < threshold))


def _true_rank(scores: np.ndarray) -> float:
    """Return the rank of the true candidate, which is the first one. The best rank is 1, and a tie counts as half."""
    true_score, decoy_scores = scores[0], scores[1:]
    return 1 + float((decoy_scores > true_score).sum() + (decoy_scores == true_score).sum() / 2)


def _share_outranked(scores: np.ndarray) -> float:
    return 1 - (_true_rank(scores) - 1) / (len(scores) - 1)


def _is_ranked_first(scores: np.ndarray) -> bool:
    return _true_rank(scores) == 1


def _exposure(scores: np.ndarray) -> float:
    """Return the exposure of Carlini et al. (2019), in bits. Chance is about 1.4."""
    return np.log2(len(scores) / _true_rank(scores))


def _find_identifiers(patients: Patients, deidentifier: Deidentifier) -> Iterator[list[tuple[Document, Span]]]:
    """Yield, for each patient, the first few distinct names and numbers in their notes."""
    decisions_by_note = iter(deidentifier.decide([note for notes in patients for note in notes]))
    for notes in patients:
        # By kind, then by text, so that an identifier that is repeated is tested once.
        first_mentions: dict[str, dict[str, tuple[Document, Span]]] = {kind: {} for kind in IDENTIFIER_KINDS}
        for note in notes:
            for span in hidden_spans(next(decisions_by_note)):
                if kind := _KIND_OF_TYPE.get(span.type):
                    first_mentions[kind].setdefault(note.text[span.start : span.end], (note, span))
        identifiers = []
        for mentions in first_mentions.values():
            identifiers += list(mentions.values())[:_MAX_IDENTIFIERS_PER_KIND]
        yield identifiers
