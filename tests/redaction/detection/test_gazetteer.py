import pytest

from corpus.document import Document
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.detectors.lists import read_list
from redaction.detection.findings import hidden_spans


def positive_mentions(gazetteer, text):
    return [text[finding.start : finding.end] for finding in gazetteer.find_in(text) if finding.is_positive]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("日照充足", []),
        ("日照市人", ["日照市"]),
        ("曾在日照工作", ["日照"]),
        ("江西上饶人", ["江西上饶"]),
        ("moved to Texas", ["Texas"]),
    ],
)
def test_a_built_in_place_needs_context(text, expected):
    assert positive_mentions(Gazetteer.shipped(), text) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("李强", "李 强、李  强", ["李 强", "李  强"]),
        ("Smith, John", "JOHN SMITH came", ["JOHN SMITH"]),
        ("Ann", "Ann and Annabel", ["Ann"]),
        ("Will", "Will will come", ["Will"]),
        ("不详", "病史不详", []),
        ("王", "王不留行", []),
    ],
)
def test_the_spellings_of_a_listed_name(name, text, expected):
    assert positive_mentions(Gazetteer({}).with_mentions([(name, "PERSON")]), text) == expected


def test_a_list_with_counts_and_bare_carriage_returns(tmp_path):
    (tmp_path / "places.txt").write_bytes("\ufeff甲乙村\t3?\r丙丁镇\t12\r".encode())
    assert read_list(tmp_path / "places.txt", "LOCATION") == ["甲乙村", "丙丁镇"]


def test_a_records_identity_fields_are_found_in_its_text(masker):
    note = Document("", "小雨说她住青石巷，小雨点头。", record={"患者姓名": "小雨", "住址": "青石巷", "科室": "她住"})
    (decisions,) = masker.decide([note])
    assert [note.text[span.start : span.end] for span in hidden_spans(decisions)] == ["小雨", "青石巷", "小雨"]


def test_every_occurrence_of_an_identity_field_is_found():
    note = Document("", "Ann, Annabel and ANN", record={"患者姓名": "Ann"})
    assert Gazetteer({}).find([note]) == [[(0, 3, "PERSON", 1), (17, 20, "PERSON", 1)]]
