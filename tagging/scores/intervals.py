"""How far a score can be trusted, and whether two systems really differ.

Two things vary: which patients are in the test set, and the training seed. Patients are resampled. There are too few
seeds to resample, so their part is drawn from Student's t around the mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import binomtest

from corpus.annotations.splitting import patient_numbers
from corpus.document import Document
from tagging.scores.spans import Predictions, characters_of, count_matches

LEVEL = 0.05

_DRAWS = 10_000
_DRAWS_AT_ONCE = 100
_COUNTS = ("correct", "gold", "predicted", "covered", "phi")


@dataclass(frozen=True)
class Runs:
    """One system on one test set, over its seeds. Two of these for the same notes resample the same patients."""

    # For each measure: its value for each seed, and its mean over the seeds in each resampling of the patients.
    values: dict[str, np.ndarray]
    resampled: dict[str, np.ndarray]
    # For each gold span, whether most seeds found it.
    is_found: np.ndarray
    patients: int

    @classmethod
    def of(cls, notes: Sequence[Document], by_seed: Sequence[Predictions]) -> Self:
        numbers = patient_numbers(notes)
        patients = int(numbers.max()) + 1
        counts = np.zeros((patients, len(by_seed), len(_COUNTS)))
        found = []
        for seed, predicted in enumerate(by_seed):
            guesses = [set(spans) for spans in predicted]
            for patient, note, guess in zip(numbers, notes, guesses, strict=True):
                matches = count_matches(set(note.spans), guess, characters_of(guess))
                counts[patient, seed] += [matches[name] for name in _COUNTS]
            found.append([span in guess for note, guess in zip(notes, guesses, strict=True) for span in note.spans])
        random, totals = np.random.default_rng(0), []
        for _ in range(_DRAWS // _DRAWS_AT_ONCE):
            drawn = random.integers(patients, size=(_DRAWS_AT_ONCE, patients)) + patients * np.c_[:_DRAWS_AT_ONCE]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
            totals.append(np.tensordot(weights.astype(float), counts, 1))
        resampled = {name: values.mean(axis=1) for name, values in _measures(np.concatenate(totals)).items()}
        return cls(_measures(counts.sum(axis=0)), resampled, np.mean(found, axis=0) > 0.5, patients)

    def interval(self, measure: str) -> list[float] | None:
        return (
            _middle(np.clip(self.resampled[measure] + _seed_noise(self.values[measure]), 0, 1))
            if self.patients > 1
            else None
        )


def compare(reference: Runs, candidate: Runs) -> dict[str, Any]:
    """The candidate's F1 less the reference's, with a paired bootstrap test, and McNemar's on the gold spans."""
    ours, theirs = candidate.values["f1"], reference.values["f1"]
    # Seed by seed where that is possible, as two rows may share a seed's start, or its whole training.
    noise = _seed_noise(ours - theirs) if len(ours) == len(theirs) else _seed_noise(ours) - _seed_noise(theirs, 2)
    differences = candidate.resampled["f1"] - reference.resampled["f1"] + noise
    tail = min(np.sum(differences <= 0), np.sum(differences >= 0))
    gained = int(np.sum(candidate.is_found & ~reference.is_found))
    lost = int(np.sum(reference.is_found & ~candidate.is_found))
    can_tell = reference.patients > 1
    return {
        "difference": float(ours.mean() - theirs.mean()),
        "interval": _middle(np.clip(differences, -1, 1)) if can_tell else None,
        # With few patients, even a win on every one of them may be chance.
        "p_bootstrap": min(max(float(2 * (tail + 1) / (_DRAWS + 1)), 2.0 ** (1 - reference.patients)), 1.0),
        "gained": gained,
        "lost": lost,
        "p_mcnemar": float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0,
    }


def ratio_interval(counts: np.ndarray, groups: np.ndarray) -> list[float]:
    """Of the first column's sum over the second's, when whole groups are resampled."""
    _, groups = np.unique(groups, return_inverse=True)
    sums = np.column_stack([np.bincount(groups, column) for column in counts.T])
    random = np.random.default_rng(0)
    totals = np.array([sums[random.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(_DRAWS // 5)])
    return _middle(totals[:, 0] / np.maximum(totals[:, 1], 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays at the level."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)].tolist()


def verdict(difference: float, p_value: float) -> str:
    return "no clear difference" if p_value >= LEVEL else "better" if difference > 0 else "worse"


def _seed_noise(values: np.ndarray, stream: int = 1) -> np.ndarray:
    if len(values) == 1:
        return np.zeros(_DRAWS)
    return np.random.default_rng(stream).standard_t(len(values) - 1, _DRAWS) * values.std(ddof=1) / len(values) ** 0.5


def _measures(counts: np.ndarray) -> dict[str, np.ndarray]:
    correct, gold, predicted, covered, phi = np.moveaxis(counts, -1, 0)
    return {"f1": 2 * correct / np.maximum(gold + predicted, 1), "char_recall": covered / np.maximum(phi, 1)}


def _middle(draws: np.ndarray) -> list[float]:
    return np.quantile(draws, (LEVEL / 2, 1 - LEVEL / 2)).tolist()
