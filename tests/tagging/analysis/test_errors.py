"""Pairing gold spans with predicted spans."""

from corpus.document import Document, Span
from tagging.analysis.errors import confusion_matrix, pair_spans, score_seen_and_unseen

GOLD = (Span(0, 2, "A"), Span(2, 4, "A"), Span(4, 6, "A"), Span(6, 7, "B"))
NOTES = [Document("n1", "abcdefghij", source="notes.jsonl:1", spans=GOLD)]
PREDICTIONS = [[Span(0, 2, "A"), Span(2, 4, "B"), Span(5, 6, "A"), Span(8, 9, "B")]]


def test_errors_by_kind_and_type():
    pairs = list(pair_spans(NOTES, PREDICTIONS))
    assert [pair.kind for pair in pairs] == ["correct", "wrong type", "wrong edges", "missed", "spurious"]
    assert confusion_matrix(pairs) == {"A": {"A": 2, "B": 1}, "B": {"(none)": 1}, "(none)": {"B": 1}}


def test_an_error_in_its_context():
    _, _, wrong_edges, _, spurious = pair_spans(NOTES, PREDICTIONS)
    assert wrong_edges.context_segments() == [("abcd", "plain"), ("e", "missed"), ("f", "found"), ("ghij", "plain")]
    assert spurious.context_segments() == [("abcdefgh", "plain"), ("i", "extra"), ("j", "plain")]
    assert wrong_edges.csv_row() == ["n1", "notes.jsonl:1", 4, 6, "wrong edges", "A", "ef", "A", "f", "abcdefghij"]


def test_a_gold_span_is_paired_with_the_prediction_that_overlaps_it_most():
    note = Document("", "abcdef", spans=(Span(0, 6, "A"),))
    short, long = Span(0, 2, "A"), Span(2, 6, "A")
    assert {pair.predicted: pair.kind for pair in pair_spans([note], [[short, long]])} == {
        short: "spurious",
        long: "wrong edges",
    }


def test_seen_and_unseen_mentions_are_scored_separately():
    scores = score_seen_and_unseen(NOTES, PREDICTIONS, train_mentions={"ab", "g"})
    assert (scores["seen"]["recall"], scores["seen"]["precision"], scores["unseen"]["f1"]) == (0.5, 1, 0)
