"""The recall dial: conformal risk control (Angelopoulos et al., 2024), with the patient as the unit.

A threshold also hides whatever some detector voted for at least that strongly, so a lower one never hides less.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from corpus.annotations.splitting import patient_numbers
from corpus.document import Document
from redaction.detection.findings import Decision
from redaction.detection.fusion.segments import joined

# Above every vote: the fusion's decisions stand as they are.
OFF = 2.0
_THRESHOLDS = np.array([OFF, 0.9, 0.7, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001])


class Calibration(NamedTuple):
    threshold: float
    target: float
    # The mean recall for a new patient that the notes support at this threshold.
    bound: float
    patients: int

    @property
    def is_met(self) -> bool:
        return self.bound >= self.target - 1e-12


def patients_needed(target: float) -> int:
    """Even if nothing of theirs is missed."""
    return math.ceil(target / (1 - target) - 1e-9)


def calibrate(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]], target: float) -> Calibration:
    """The highest threshold that meets the target or, failing that, the highest that comes nearest."""
    losses = patient_losses(notes, decisions)
    bounds = 1 - (losses.sum(axis=0) + 1) / (len(losses) + 1)
    chosen = int(np.argmax(bounds >= min(target, bounds.max()) - 1e-12))
    return Calibration(float(_THRESHOLDS[chosen]), target, float(bounds[chosen]), len(losses))


def patient_losses(notes: Sequence[Document], decisions: Sequence[Sequence[Decision]]) -> np.ndarray:
    """(patients with PHI, thresholds): the share of their PHI characters that would stay."""
    patients = patient_numbers(notes)
    missed, phi = np.zeros((patients.max() + 1, len(_THRESHOLDS))), np.zeros(patients.max() + 1)
    for patient, note, own in zip(patients, notes, decisions, strict=True):
        strength, is_phi = np.zeros(len(note.text)), np.zeros(len(note.text), bool)
        for each in own:
            strength[each.start : each.end] = OFF if each.is_hidden else max(each.votes.values())
        for span in note.spans:
            is_phi[span.start : span.end] = True
        missed[patient] += (strength[is_phi, None] < _THRESHOLDS).sum(axis=0)
        phi[patient] += is_phi.sum()
    return missed[phi > 0] / phi[phi > 0, None]


def apply_threshold(decisions: Sequence[Decision], threshold: float) -> list[Decision]:
    result: list[Decision] = []
    was_turned = False
    for each in decisions:
        is_turned = not each.is_hidden and max(each.votes.values()) >= threshold
        each = each._replace(is_hidden=True) if is_turned else each
        touches = result and result[-1].end == each.start and result[-1].is_hidden and each.is_hidden
        if touches and (is_turned or was_turned) and result[-1].type == each.type:
            each = joined(result.pop(), each)
        result.append(each)
        was_turned = is_turned
    return result
