"""Confidence intervals for scores, and significance tests between two systems.

A score varies for two reasons: which patients are in the test set, and the training seed. Patients are resampled
(the bootstrap). There are too few seeds to resample, so their effect is drawn from Student's t distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import binomtest

from corpus.annotations.splitting import patient_numbers
from corpus.document import Document
from tagging.scores.spans import Predictions, count_matches, covered_offsets

SIGNIFICANCE_LEVEL = 0.05

_NUM_RESAMPLES = 10_000
_RESAMPLES_PER_BATCH = 100
_NUM_RATIO_RESAMPLES = 2_000
_COUNT_NAMES = ("correct", "gold", "predicted", "covered", "phi")


@dataclass(frozen=True)
class BootstrapScores:
    """The bootstrapped scores of one system on one test set, over one or more training seeds.

    Systems that are scored on the same notes get the same resamples of patients, so they can be compared in pairs.
    """

    # Both dicts have the keys "f1" and "char_recall".
    values: dict[str, np.ndarray]  # (seeds,) the score on the whole test set
    resampled: dict[str, np.ndarray]  # (resamples,) the mean score over the seeds
    is_found: np.ndarray  # (gold spans,) whether more than half of the seeds found the span
    num_patients: int

    @classmethod
    def from_predictions(cls, notes: Sequence[Document], predictions_by_seed: Sequence[Predictions]) -> Self:
        """Score each seed's predictions on `notes` and on every resample of their patients."""
        counts = _count_by_patient(notes, predictions_by_seed)  # (patients, seeds, counts)
        resampled_scores = _scores_from_counts(_resample_patients(counts))  # each (resamples, seeds)
        found_by_seed = [_is_gold_span_found(notes, predictions) for predictions in predictions_by_seed]
        return cls(
            values=_scores_from_counts(counts.sum(axis=0)),
            resampled={metric: scores.mean(axis=1) for metric, scores in resampled_scores.items()},
            is_found=np.mean(found_by_seed, axis=0) > 0.5,
            num_patients=len(counts),
        )

    def interval(self, metric: str) -> list[float] | None:
        """Return the 95% confidence interval of a metric, or None if there is only one patient."""
        if self.num_patients == 1:
            return None
        samples = self.resampled[metric] + _seed_noise(self.values[metric])
        return _percentile_interval(np.clip(samples, 0, 1))

    def intervals(self) -> dict[str, list[float] | None]:
        """Return the 95% confidence interval of every metric."""
        return {metric: self.interval(metric) for metric in self.values}


def compare_systems(reference: BootstrapScores, candidate: BootstrapScores) -> dict[str, Any]:
    """Test whether two systems differ: a paired bootstrap on F1, and McNemar's test on the gold spans.

    `difference` is the candidate's F1 minus the reference's. `gained` counts the gold spans that only the candidate
    finds, and `lost` those that only the reference finds.
    """
    candidate_f1, reference_f1 = candidate.values["f1"], reference.values["f1"]
    if len(candidate_f1) == len(reference_f1):
        # Pair the seeds: with the same seed, two systems may share their initial weights, or their whole training.
        noise = _seed_noise(candidate_f1 - reference_f1)
    else:
        noise = _seed_noise(candidate_f1) - _seed_noise(reference_f1, random_seed=2)
    differences = candidate.resampled["f1"] - reference.resampled["f1"] + noise  # (resamples,)

    gained = int(np.sum(candidate.is_found & ~reference.is_found))
    lost = int(np.sum(reference.is_found & ~candidate.is_found))
    return {
        "difference": float(candidate_f1.mean() - reference_f1.mean()),
        "interval": _percentile_interval(np.clip(differences, -1, 1)) if reference.num_patients > 1 else None,
        "p_bootstrap": _bootstrap_p_value(differences, reference.num_patients),
        "gained": gained,
        "lost": lost,
        "p_mcnemar": float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0,
    }


def comparison_verdict(difference: float, p_value: float) -> str:
    """Return "better", "worse" or "no clear difference"."""
    if p_value >= SIGNIFICANCE_LEVEL:
        return "no clear difference"
    return "better" if difference > 0 else "worse"


def holm_adjust(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, so that the significance level holds for all the tests together."""
    order = np.argsort(p_values)
    multipliers = np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * multipliers)
    original_order = np.argsort(order)
    return np.minimum(adjusted, 1)[original_order].tolist()


def ratio_interval(counts: np.ndarray, groups: np.ndarray) -> list[float]:
    """Return the 95% bootstrap interval of sum(numerators) / sum(denominators).

    `counts` is (items, 2): a numerator and a denominator for each item. `groups` is (items,). Items of one group,
    such as one patient, are resampled together.
    """
    _, group_indices = np.unique(groups, return_inverse=True)
    group_sums = np.column_stack([np.bincount(group_indices, weights=column) for column in counts.T])  # (groups, 2)
    num_groups = len(group_sums)
    rng = np.random.default_rng(0)
    resamples = (rng.integers(num_groups, size=num_groups) for _ in range(_NUM_RATIO_RESAMPLES))
    totals = np.array([group_sums[resample].sum(axis=0) for resample in resamples])  # (resamples, 2)
    return _percentile_interval(totals[:, 0] / np.maximum(totals[:, 1], 1))


def _count_by_patient(notes: Sequence[Document], predictions_by_seed: Sequence[Predictions]) -> np.ndarray:
    """Return the match counts as (patients, seeds, counts), in the order of `_COUNT_NAMES`."""
    patient_indices = patient_numbers(notes)
    num_patients = int(patient_indices.max()) + 1
    counts = np.zeros((num_patients, len(predictions_by_seed), len(_COUNT_NAMES)))
    for seed_index, predictions in enumerate(predictions_by_seed):
        for patient, note, spans in zip(patient_indices, notes, predictions, strict=True):
            matches = count_matches(set(note.spans), set(spans), covered_offsets(spans))
            counts[patient, seed_index] += [matches[name] for name in _COUNT_NAMES]
    return counts


def _is_gold_span_found(notes: Sequence[Document], predictions: Predictions) -> list[bool]:
    is_found = []
    for note, spans in zip(notes, predictions, strict=True):
        predicted = set(spans)
        is_found += [span in predicted for span in note.spans]
    return is_found


def _resample_patients(counts: np.ndarray) -> np.ndarray:
    """Sum the counts of patients drawn with replacement: (patients, seeds, counts) -> (resamples, seeds, counts)."""
    num_patients = len(counts)
    rng = np.random.default_rng(0)
    # Gives each resample its own range of bins, so that one `bincount` serves a whole batch.
    offsets = num_patients * np.arange(_RESAMPLES_PER_BATCH)[:, None]
    totals = []
    for _ in range(_NUM_RESAMPLES // _RESAMPLES_PER_BATCH):
        drawn = rng.integers(num_patients, size=(_RESAMPLES_PER_BATCH, num_patients))
        times_drawn = np.bincount((drawn + offsets).ravel(), minlength=drawn.size).reshape(drawn.shape)
        totals.append(np.tensordot(times_drawn.astype(float), counts, axes=1))
    return np.concatenate(totals)


def _scores_from_counts(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Compute the metrics from an array whose last axis is `_COUNT_NAMES`."""
    correct, gold, predicted, covered, phi = np.moveaxis(counts, -1, 0)
    return {
        "f1": 2 * correct / np.maximum(gold + predicted, 1),
        "char_recall": covered / np.maximum(phi, 1),
    }


def _seed_noise(scores_by_seed: np.ndarray, random_seed: int = 1) -> np.ndarray:
    """Draw an error of the mean over seeds for each resample. With one seed it cannot be estimated, and is 0."""
    num_seeds = len(scores_by_seed)
    if num_seeds == 1:
        return np.zeros(_NUM_RESAMPLES)
    t_samples = np.random.default_rng(random_seed).standard_t(num_seeds - 1, _NUM_RESAMPLES)
    return t_samples * scores_by_seed.std(ddof=1) / num_seeds**0.5


def _bootstrap_p_value(differences: np.ndarray, num_patients: int) -> float:
    """Return the two-sided p-value for a true difference of 0."""
    smaller_tail = min(np.sum(differences <= 0), np.sum(differences >= 0))
    p_value = float(2 * (smaller_tail + 1) / (_NUM_RESAMPLES + 1))
    # With few patients, even a win on every one of them may be chance. This is the probability of that.
    lowest_p_value = 2.0 ** (1 - num_patients)
    return min(max(p_value, lowest_p_value), 1.0)


def _percentile_interval(samples: np.ndarray) -> list[float]:
    return np.quantile(samples, (SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2)).tolist()
