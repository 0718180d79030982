import pytest

from corpus.document import Document, Span
from redaction.detection.findings import Finding, hidden_spans, merge_overlaps
from redaction.detection.fusion.resolver import SpanResolver
from redaction.detection.fusion.voting import Fusion
from redaction.training.fusing import learn_fusion


def resolve(text, fusion, **findings):
    """Return one note's decisions. `fusion` is a `Fusion` or a method's name; each keyword is a detector."""
    findings = {name: [Finding(*finding) for finding in found] for name, found in findings.items()}
    if isinstance(fusion, str):
        fusion = Fusion(fusion, list(findings))
    (decisions,) = SpanResolver(fusion).decide([Document("", text)], [findings])
    return decisions


def hidden_mentions(text, fusion, **findings):
    return [text[span.start : span.end] for span in hidden_spans(resolve(text, fusion, **findings))]


def test_one_detectors_overlapping_findings_are_merged():
    short, long, hint = Finding(0, 2, "AGE", 0.9), Finding(1, 6, "DATE", 0.6), Finding(5, 8, "ID", 0.2)
    assert merge_overlaps([hint, long, short]) == [(0, 6, "DATE", 0.9)]
    assert merge_overlaps([hint, Finding(6, 7, "AGE", 0.9)]) == [(6, 7, "AGE", 0.9)]


def test_union_and_majority():
    findings = {"a": [(0, 3, "LOCATION", 0.9)], "b": [(2, 5, "LOCATION", 0.9)], "c": [(6, 7, "AGE", 0.3)]}
    assert hidden_mentions("甲乙丙丁戊己庚", "union", **findings) == ["甲乙丙丁戊"]
    assert hidden_mentions("甲乙丙丁戊己庚", "majority", **findings) == ["丙"]


def test_half_of_the_detectors_are_a_majority():
    assert hidden_mentions("甲乙丙", "majority", a=[(0, 2, "PERSON", 0.5)], b=[]) == ["甲乙"]


def train_svm(**findings):
    """Train on notes whose first two characters are PHI."""
    notes = [Document("", "甲乙丙丁戊己", spans=(Span(0, 2, "PERSON"),))] * 30
    return learn_fusion(notes, [{name: [Finding(*finding)] for name, finding in findings.items()}] * 30)


def test_the_svm_learns_which_detector_to_trust_but_never_overrules_a_list():
    svm = train_svm(good=(0, 2, "PERSON", 0.9), bad=(3, 5, "PERSON", 0.9))
    assert hidden_mentions("子丑寅卯辰巳", svm, good=[(4, 6, "PERSON", 0.9)], bad=[(0, 2, "PERSON", 0.9)]) == ["辰巳"]
    assert hidden_mentions("子丑寅卯辰巳", svm, good=[], bad=[(0, 2, "PERSON", 1.0)]) == ["子丑"]


def test_the_svm_hides_what_only_one_of_two_reliable_detectors_finds():
    svm = train_svm(tagger=(0, 2, "PERSON", 0.9), rules=(0, 2, "PERSON", 0.9), bad=(3, 5, "PERSON", 0.9))
    assert svm.method == "svm"
    (rules_alone,) = resolve("子丑寅", svm, tagger=[], rules=[(0, 2, "PERSON", 0.9)], bad=[])
    assert rules_alone.confidence > 0.9


def test_weak_hints_are_not_hidden_even_if_the_svm_trusts_them():
    svm = train_svm(good=(0, 2, "PERSON", 0.3), bad=(3, 5, "PERSON", 0.9))
    assert hidden_mentions("子丑寅卯辰巳", svm, good=[(0, 2, "PERSON", 0.3), (4, 6, "PERSON", 0.4)], bad=[]) == ["辰巳"]


@pytest.mark.parametrize(("rule_confidence", "expected_type"), [(0.97, "CONTACT"), (0.7, "ID")])
def test_the_first_detector_gives_the_type_unless_a_precise_rule_does(rule_confidence, expected_type):
    (decision,) = resolve("1234567", "union", tagger=[(0, 7, "ID", 0.6)], rules=[(0, 7, "CONTACT", rule_confidence)])
    assert decision.type == expected_type


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("号ZY0012345。", [(3, 7, "ID")], ["ZY0012345"]),
        ("2020-01-15 08:30", [(0, 10, "DATE"), (11, 16, "DATE")], ["2020-01-15 08:30"]),
        ("3月1日至3月5日", [(0, 9, "DATE")], ["3月1日", "3月5日"]),
        ("，王芳主任", [(0, 5, "PERSON")], ["王芳"]),
        ("王先生来", [(0, 2, "PERSON")], ["王"]),
        ("Dr. Smith, John", [(0, 9, "PERSON"), (11, 15, "PERSON")], ["Smith, John"]),
        ("68岁，重68kg", [(0, 2, "AGE"), (5, 7, "AGE")], ["68岁"]),
        ("号1234567%", [(1, 8, "ID")], ["1234567"]),
        ("某镇卫生院内", [(0, 4, "HOSPITAL")], ["某镇卫生院"]),
        ("某市人民医院东院区", [(0, 2, "LOCATION"), (2, 6, "HOSPITAL")], ["某市人民医院东院区"]),
        (
            "9月开学，座机(0571)1234567转80",
            [(0, 3, "DATE"), (8, 21, "CONTACT"), (21, 23, "CONTACT")],
            ["9月", "(0571)1234567转80"],
        ),
        ("王芳李强", [(0, 2, "PERSON"), (2, 4, "PERSON")], ["王芳", "李强"]),
    ],
)
def test_boundaries(text, spans, expected):
    assert hidden_mentions(text, "union", tagger=[(*span, 0.9) for span in spans]) == expected


def test_a_certain_number_is_hidden_even_before_a_unit():
    assert hidden_mentions("68kg", "union", rules=[(0, 2, "AGE", 1.0)]) == ["68"]


def test_a_hint_is_cut_back_where_a_hidden_span_grows_into_it():
    decisions = resolve("123456号房", "union", tagger=[(0, 3, "ID", 0.9), (3, 8, "ID", 0.2)])
    assert [(decision.start, decision.end, decision.is_hidden) for decision in decisions] == [
        (0, 6, True),
        (6, 8, False),
    ]


@pytest.mark.parametrize(
    ("text", "findings", "expected"),
    [
        pytest.param("林小禾来，林小禾走", [(0, 3, "PERSON", 0.6)], ["林小禾"], id="not confident"),
        pytest.param("林来，林走", [(0, 1, "PERSON", 0.9)], ["林"], id="too short"),
        pytest.param("Anna Lee; Anna; Annabel", [(0, 8, "PERSON", 0.9)], ["Anna Lee", "Anna"], id="a word of a name"),
        pytest.param(
            "林小禾来，林小禾走", [(0, 3, "PERSON", 0.9), (5, 7, "PERSON", 0.6)], ["林小禾"] * 2, id="a partial span"
        ),
        pytest.param(
            "林小禾来，林小禾村",
            [(0, 3, "PERSON", 0.9), (6, 9, "LOCATION", 0.6)],
            ["林小禾", "小禾村"],
            id="a longer span",
        ),
    ],
)
def test_which_mentions_are_also_hidden_elsewhere(text, findings, expected):
    assert hidden_mentions(text, "union", tagger=findings) == expected


def test_a_name_found_once_is_hidden_in_all_of_that_patients_notes(masker):
    texts = ["姓名：林小禾，女", "林小禾今日好转", "林小禾今日好转"]
    assert masker.redact_many(texts, ["a", "a", "b"])[1:] == ["[PERSON]今日好转", "林小禾今日好转"]


def test_notes_without_a_patient_id_share_no_names(masker):
    assert masker.redact_many(["姓名：林小禾，女", "林小禾今日好转"])[1] == "林小禾今日好转"


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("民生路8号3楼", [(0, 6, "LOCATION")], ["民生路8号3楼"]),
        ("given 21/3.", [(6, 8, "DATE")], ["21/3"]),
        ("No 55120", [(0, 8, "ID")], ["55120"]),
        ("47F", [(0, 3, "AGE")], ["47"]),
        ("5550123(母)", [(0, 9, "CONTACT")], ["5550123"]),
        ("患儿12kg", [(2, 6, "AGE")], []),
        ("卡号 120g", [(3, 7, "ID")], ["120g"]),
        ("Tue 4/12", [(0, 3, "DATE"), (4, 8, "DATE")], ["Tue 4/12"]),
        ("Tue, Thu", [(0, 3, "DATE"), (5, 8, "DATE")], ["Tue", "Thu"]),
        ("sixty two", [(0, 5, "AGE"), (6, 9, "AGE")], ["sixty two"]),
        ("中学体育教师", [(0, 1, "PROFESSION"), (2, 6, "PROFESSION")], ["中学体育教师"]),
        ("木工和电工", [(0, 2, "PROFESSION"), (3, 5, "PROFESSION")], ["木工", "电工"]),
    ],
)
def test_boundaries_in_untidy_text(text, spans, expected):
    assert hidden_mentions(text, "union", tagger=[(*span, 0.9) for span in spans]) == expected


@pytest.mark.parametrize(
    ("rule_confidence", "tagger_confidence", "expected"),
    [(0.7, 0.99, "青山医院"), (0.7, 0.8, "电话问青山医院"), (0.9, 0.99, "电话问青山医院")],
)
def test_a_confident_tagger_says_where_a_name_starts_that_a_rule_only_guesses(
    rule_confidence, tagger_confidence, expected
):
    tagger = [(1, 2, "HOSPITAL", 0.01), (3, 7, "HOSPITAL", tagger_confidence)]
    assert hidden_mentions("电话问青山医院", "union", tagger=tagger, rules=[(0, 7, "HOSPITAL", rule_confidence)]) == [
        expected
    ]


def test_a_number_that_the_rules_take_for_an_id_is_no_date():
    (decision,) = resolve("2018-000512", "union", tagger=[(0, 11, "DATE", 0.99)], rules=[(0, 11, "ID", 0.7)])
    assert decision.type == "ID"
