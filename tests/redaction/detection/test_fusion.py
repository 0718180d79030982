import numpy as np
import pytest

from corpus.document import Document, Span
from redaction.detection.findings import Decision, Finding, hidden_spans
from redaction.detection.fusion.calibration import apply_threshold, calibrate, patients_needed
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.training.agreement import agreed_passages
from redaction.training.fusing import learn_fusion


def hidden(text, fusion, **findings):
    findings = {name: [Finding(*each) for each in own] for name, own in findings.items()}
    resolver = SpanResolver(fusion if isinstance(fusion, Fusion) else Fusion(fusion, list(findings)))
    return [text[span.start : span.end] for span in hidden_spans(resolver.decide([Document("", text)], [findings])[0])]


def test_union_and_majority():
    votes = {"a": [(0, 3, "LOCATION", 0.9)], "b": [(2, 5, "LOCATION", 0.9)], "c": [(6, 7, "AGE", 0.3)]}
    assert hidden("甲乙丙丁戊己庚", "union", **votes) == ["甲乙丙丁戊"]
    assert hidden("甲乙丙丁戊己庚", "majority", **votes) == ["丙"]


def test_the_svm_learns_whom_to_believe_but_never_overrules_a_list():
    notes = [Document("", "甲乙丙丁戊己", spans=(Span(0, 2, "PERSON"),))] * 30
    findings = [{"good": [Finding(0, 2, "PERSON", 0.9)], "bad": [Finding(3, 5, "PERSON", 0.9)]}] * 30
    svm = learn_fusion(notes, findings)
    assert hidden("子丑寅卯辰巳", svm, good=[(4, 6, "PERSON", 0.9)], bad=[(0, 2, "PERSON", 0.9)]) == ["辰巳"]
    assert hidden("子丑寅卯辰巳", svm, good=[], bad=[(0, 2, "PERSON", 1.0)]) == ["子丑"]


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("号ZY0012345。", [(3, 7, "ID")], ["ZY0012345"]),
        ("2020-01-15 08:30", [(0, 10, "DATE"), (11, 16, "DATE")], ["2020-01-15 08:30"]),
        ("3月1日至3月5日", [(0, 9, "DATE")], ["3月1日", "3月5日"]),
        ("，王芳主任", [(0, 5, "PERSON")], ["王芳"]),
        ("68岁，重68kg", [(0, 2, "AGE"), (5, 7, "AGE")], ["68岁"]),
        ("某镇卫生院内", [(0, 4, "HOSPITAL")], ["某镇卫生院"]),
        (
            "9月开学，座机(0571)1234567转80",
            [(0, 3, "DATE"), (8, 21, "CONTACT"), (21, 23, "CONTACT")],
            ["9月", "(0571)1234567转80"],
        ),
        ("王芳李强", [(0, 2, "PERSON"), (2, 4, "PERSON")], ["王芳", "李强"]),
    ],
)
def test_boundaries(text, spans, expected):
    assert hidden(text, "union", tagger=[(*span, 0.9) for span in spans]) == expected


def test_self_training_leaves_out_a_doubtful_sentence():
    note = Document("", "王芳来诊。高峰已过。李强陪同。")
    votes = [(0, 0.99, True), (5, 0.3, False), (10, 0.99, True)]
    decisions = [Decision(at, at + 2, "PERSON", vote, {"tagger": vote}, hides) for at, vote, hides in votes]
    passages = [(each.text, each.spans) for each in agreed_passages(note, decisions)]
    assert passages == [(text, (Span(0, 2, "PERSON"),)) for text in ("王芳来诊。", "李强陪同。")]


def patients(random, count):
    """Some patients are much harder than others, so their mentions are not independent."""
    notes, decisions = [], []
    for number in range(count):
        votes = np.clip(random.beta(random.choice([0.4, 6]), 1, random.integers(1, 6)), 0.001, 1)
        spans = tuple(Span(3 * at, 3 * at + 2, "PERSON") for at in range(len(votes)))
        notes.append(Document("", "某" * 15, metadata={"patient_id": str(number)}, spans=spans))
        decisions.append(
            [Decision(*span, vote, {"tagger": vote}, vote >= 0.5) for span, vote in zip(spans, votes, strict=True)]
        )
    return notes, decisions


@pytest.mark.parametrize("target", [0.8, 0.9, 0.95])
def test_the_dial_keeps_its_promise_on_new_patients(target):
    random, recalls, untouched = np.random.default_rng(0), [], []
    for _ in range(200):
        found = calibrate(*patients(random, 40), target)
        assert found.is_met
        for own in patients(random, 20)[1]:
            recalls.append(np.mean([each.is_hidden for each in apply_threshold(own, found.threshold)]))
            untouched.append(np.mean([each.is_hidden for each in own]))
    assert np.mean(untouched) < target <= np.mean(recalls) < target + 0.06


def test_the_dial_knows_when_it_cannot_promise():
    notes, decisions = patients(np.random.default_rng(0), 98)
    assert patients_needed(0.99) == 99 and not calibrate(notes, decisions, 0.99).is_met
    assert not calibrate(notes, [own[1:] for own in decisions], 0.9).is_met
