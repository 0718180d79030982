import numpy as np
import pytest

from corpus.document import Document, Span
from redaction.detection.findings import Decision, Finding, hidden_spans
from redaction.detection.fusion.calibration import OFF, apply_threshold, calibrate, patients_needed
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion


def make_notes(votes_by_note, patient_ids=None):
    """Return notes that have one name for each vote, and the decisions that a tagger's votes lead to."""
    notes, decisions = [], []
    for patient_id, votes in zip(patient_ids or range(len(votes_by_note)), votes_by_note, strict=True):
        spans = tuple(Span(3 * index, 3 * index + 2, "PERSON") for index in range(len(votes)))
        notes.append(Document("", "某" * 15, metadata={"patient_id": str(patient_id)}, spans=spans))
        decisions.append(
            [Decision(*span, vote, {"tagger": vote}, vote >= 0.5) for span, vote in zip(spans, votes, strict=True)]
        )
    return notes, decisions


def random_patients(random, count):
    """Some patients are much harder than others, so their mentions are not independent."""
    votes_by_note = []
    for _ in range(count):
        easiness = random.choice([0.4, 6])
        num_mentions = random.integers(1, 6)
        votes_by_note.append(np.clip(random.beta(easiness, 1, num_mentions), 0.001, 1))
    return make_notes(votes_by_note)


def recall(decisions):
    return np.mean([decision.is_hidden for decision in decisions])


@pytest.mark.parametrize("target", [0.8, 0.9, 0.95])
def test_the_threshold_reaches_its_target_on_new_patients(target):
    random = np.random.default_rng(0)
    with_threshold, without_threshold = [], []
    for _ in range(200):
        calibration = calibrate(*random_patients(random, 40), target)
        assert calibration.is_met
        _, new_patients = random_patients(random, 20)
        for decisions in new_patients:
            with_threshold.append(recall(apply_threshold(decisions, calibration.threshold)))
            without_threshold.append(recall(decisions))
    assert np.mean(without_threshold) < target <= np.mean(with_threshold) < target + 0.06


def test_too_few_patients_or_undetected_phi_do_not_meet_the_target():
    notes, decisions = random_patients(np.random.default_rng(0), 98)
    assert patients_needed(0.99) == 99
    assert not calibrate(notes, decisions, 0.99).is_met
    without_first_mention = [note_decisions[1:] for note_decisions in decisions]
    assert not calibrate(notes, without_first_mention, 0.9).is_met


@pytest.mark.parametrize(("target", "threshold", "bound"), [(0.5, OFF, 0.625), (0.7, 0.2, 0.75), (0.9, 0.2, 0.75)])
def test_the_bound_counts_patients_with_phi_and_not_notes(target, threshold, bound):
    # Patient a has two notes, and half of their PHI is missed above 0.2. Patient d has no PHI.
    notes, decisions = make_notes([[0.9], [0.2], [0.9], [0.9], []], patient_ids="aabcd")
    assert calibrate(notes, decisions, target) == (threshold, target, bound, 3)


@pytest.mark.parametrize(("threshold", "end"), [(OFF, 2), (0.3, 2), (0.2, 3)])
def test_the_resolver_hides_hints_from_its_threshold_on(threshold, end):
    resolver = SpanResolver(Fusion("union", ["tagger"]), threshold=threshold)
    findings = {"tagger": [Finding(0, 2, "PERSON", 0.9), Finding(2, 3, "PERSON", 0.2)]}
    (decisions,) = resolver.decide([Document("", "林小禾来")], [findings])
    assert hidden_spans(decisions) == [(0, end, "PERSON")]
