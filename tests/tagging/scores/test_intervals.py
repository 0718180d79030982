import numpy as np
import pytest

from corpus.document import Document, Span
from tagging.analysis.errors import confusion_matrix, pair_up, score_seen_and_unseen
from tagging.analysis.shift import average_cosine_similarity, far95
from tagging.scores.intervals import Runs, compare_systems, holm_adjust

SPANS = tuple(Span(start, start + 1, "A") for start in range(5))


def patients(count, notes_each=1):
    return [
        Document("", "abcde", metadata={"patient_id": str(each)}, spans=SPANS)
        for each in range(count)
        for _ in range(notes_each)
    ]


def simulated(random, notes, recall, seeds=3, seed_spread=0.05):
    recalls = recall + seed_spread * random.normal(size=seeds)
    return Runs.of(notes, [[[span for span in SPANS if random.random() < own] for _ in notes] for own in recalls])


def test_equal_systems_are_rarely_called_different_and_unequal_ones_are():
    random, notes = np.random.default_rng(0), patients(40)

    def findings(other, trials):
        tests = (compare_systems(simulated(random, notes, 0.8), simulated(random, notes, other)) for _ in range(trials))
        return sum(test["p_bootstrap"] < 0.05 for test in tests)

    assert findings(0.8, 40) <= 2 and findings(0.3, 10) >= 9


def test_more_notes_of_the_same_patients_do_not_narrow_the_interval():
    def interval(notes):
        return Runs.of(notes, [[SPANS if int(note.patient_id) % 2 else () for note in notes]]).interval("f1")

    few, repeated, many = interval(patients(10)), interval(patients(10, 10)), interval(patients(100))
    assert few == repeated and few[0] < many[0] < 2 / 3 < many[1] < few[1]


def test_a_handful_of_patients_proves_nothing():
    notes = patients(3)
    test = compare_systems(Runs.of(notes, [[SPANS[:2]] * 3]), Runs.of(notes, [[SPANS] * 3]))
    assert test["p_bootstrap"] == 0.25 and (test["gained"], test["lost"]) == (9, 0)
    assert test["p_mcnemar"] == pytest.approx(2 * 0.5**9)


def test_holm():
    assert holm_adjust([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_distances():
    assert average_cosine_similarity(np.eye(2), np.array([[3, 0], [1, 1]])) == pytest.approx((1 + 0.5**0.5) / 2)
    home = np.arange(100.0)
    assert far95(home, home) == pytest.approx(0.96) and far95(home, home + 60) == 0.36 and far95(home, home + 100) == 0


def test_errors_by_kind_type_and_novelty():
    gold = (Span(0, 2, "A"), Span(2, 4, "A"), Span(4, 6, "A"), Span(6, 7, "B"))
    notes = [Document("", "abcdefghij", spans=gold)]
    predicted = [[Span(0, 2, "A"), Span(2, 4, "B"), Span(5, 6, "A"), Span(8, 9, "B")]]
    pairs = list(pair_up(notes, predicted))
    assert [pair.kind for pair in pairs] == ["correct", "wrong type", "wrong edges", "missed", "spurious"]
    assert pairs[2].context_segments() == [("abcd", "plain"), ("e", "missed"), ("f", "found"), ("ghij", "plain")]
    assert confusion_matrix(pairs) == {"A": {"A": 2, "B": 1}, "B": {"(none)": 1}, "(none)": {"B": 1}}
    apart = score_seen_and_unseen(notes, predicted, {"ab", "g"})
    assert (apart["seen"]["recall"], apart["seen"]["precision"], apart["unseen"]["f1"]) == (0.5, 1, 0)
