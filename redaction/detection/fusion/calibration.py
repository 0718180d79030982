"""Choose the recall threshold by conformal risk control (Angelopoulos et al., 2024), with the patient as the unit.

A threshold hides every span that has a vote at least that high, in addition to what the fusion hides. A lower
threshold therefore never hides less.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from corpus.annotations.splitting import patient_numbers
from corpus.document import Document
from redaction.detection.findings import Decision
from redaction.detection.fusion.segments import merge_decisions

# A threshold above every vote, which leaves the fusion's decisions unchanged.
OFF = 2.0
_THRESHOLDS = np.array([OFF, 0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])
_TOLERANCE = 1e-12


class Calibration(NamedTuple):
    """The threshold that was chosen for a target recall, and what the calibration notes certify for it."""

    threshold: float
    target: float
    # A lower bound on a new patient's expected recall at this threshold.
    bound: float
    # The number of calibration patients that have PHI.
    patients: int

    @property
    def is_met(self) -> bool:
        return self.bound >= self.target - _TOLERANCE


def patients_needed(target: float) -> int:
    """Return the fewest calibration patients that can certify `target` recall.

    With no PHI missed, n patients give a bound of n / (n + 1).
    """
    return math.ceil(target / (1 - target) - 1e-9)


def calibrate(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]], target: float) -> Calibration:
    """Choose the highest threshold that meets `target`. If none does, choose the highest that comes closest."""
    miss_rates = _patient_miss_rates(notes, decisions)  # (patients, thresholds)
    num_patients = len(miss_rates)
    # The conformal correction counts one more patient, all of whose PHI is missed.
    bounds = 1 - (miss_rates.sum(axis=0) + 1) / (num_patients + 1)  # (thresholds,)
    reachable_target = min(target, bounds.max())
    first_met = int(np.argmax(bounds >= reachable_target - _TOLERANCE))
    return Calibration(float(_THRESHOLDS[first_met]), target, float(bounds[first_met]), num_patients)


def apply_threshold(decisions: Sequence[Decision], threshold: float) -> list[Decision]:
    """Also hide the spans with a vote of at least `threshold`, and merge them with hidden neighbours of their type."""
    result: list[Decision] = []
    previous_is_newly_hidden = False
    for decision in decisions:
        is_newly_hidden = not decision.is_hidden and decision.max_vote >= threshold
        if is_newly_hidden:
            decision = decision._replace(is_hidden=True)
        if result and (is_newly_hidden or previous_is_newly_hidden) and _can_merge(result[-1], decision):
            decision = merge_decisions(result.pop(), decision)
        result.append(decision)
        previous_is_newly_hidden = is_newly_hidden
    return result


def _can_merge(left: Decision, right: Decision) -> bool:
    return left.is_hidden and right.is_hidden and left.end == right.start and left.type == right.type


def _patient_miss_rates(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]]) -> np.ndarray:
    """Return the share of each patient's PHI characters that is missed, of shape (patients with PHI, thresholds)."""
    patients = patient_numbers(notes)
    num_patients = patients.max() + 1
    num_missed = np.zeros((num_patients, len(_THRESHOLDS)))
    num_phi = np.zeros(num_patients)
    for patient, note, note_decisions in zip(patients, notes, decisions, strict=True):
        # For each character: the highest threshold that hides it.
        hidden_up_to = np.zeros(len(note.text))
        for decision in note_decisions:
            hidden_up_to[decision.start : decision.end] = OFF if decision.is_hidden else decision.max_vote
        is_phi = np.zeros(len(note.text), bool)
        for span in note.spans:
            is_phi[span.start : span.end] = True
        num_missed[patient] += (hidden_up_to[is_phi, None] < _THRESHOLDS).sum(axis=0)
        num_phi[patient] += is_phi.sum()
    has_phi = num_phi > 0
    return num_missed[has_phi] / num_phi[has_phi, None]
