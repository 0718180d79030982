"""`--exclude`: keeping dev and test sets out of the corpus."""

import random

import pytest

from corpus.folding import to_full_width
from tests.support.files import write_jsonl
from tests.support.prose import prose, replace_characters


@pytest.fixture
def rng():
    return random.Random(0)


@pytest.fixture
def build_excluding(build, tmp_path):
    def build_corpus(notes, test_notes):
        return build(notes, exclude=[write_jsonl(tmp_path / "test.jsonl", test_notes)], without=["template"])

    return build_corpus


def test_a_note_that_shares_a_patient_or_a_passage_is_dropped(build_excluding, rng):
    test_text, unrelated = prose(rng, 6), prose(rng, 3)
    respaced_passage = " ".join(test_text[20:80]).replace("。", ",")
    same_patient = {"patient_id": "p1", "text": prose(rng, 2)}
    long_overlap = prose(rng, 9) + respaced_passage
    short_overlap = unrelated + test_text[:25]

    test_note = {"id": "t1", "patient_id": "p1", "text": test_text}
    corpus = build_excluding([same_patient, long_overlap, short_overlap], [test_note])
    assert corpus.texts == [short_overlap]
    assert corpus.report["excluded"] == 2
    reasons = [(row["reason"], row["duplicate_of"]) for row in corpus.dropped]
    assert reasons == [("benchmark_patient", "t1"), ("benchmark_passage", "t1")]


def test_shared_template_text_is_not_an_overlap(build_excluding, rng):
    template_sentences = [prose(rng, 1) for _ in range(5)]
    notes = [prose(rng, 6) + "".join(rng.sample(template_sentences, 5)) for _ in range(40)]
    test_text = prose(rng, 3) + notes[0][-125:]  # All five sentences, in the first note's order.
    assert build_excluding(notes, [test_text]).report["excluded"] == 0


def test_many_copies_of_a_test_note_are_not_a_template(build_excluding, rng):
    test_text, unrelated = prose(rng, 12), prose(rng, 3)
    copies = [replace_characters(rng, test_text, 1) for _ in range(20)]
    assert build_excluding([unrelated, *copies], [test_text]).texts == [unrelated]


def test_the_duplicate_of_an_excluded_note_takes_its_place(build_excluding, rng):
    text = prose(rng, 3)
    notes = [{"patient_id": "p1", "text": text}, {"patient_id": "p2", "text": text}]
    corpus = build_excluding(notes, [{"patient_id": "p1", "text": "头痛"}])
    assert [row["patient_id"] for row in corpus.rows] == ["p2"]


@pytest.mark.parametrize(("length", "num_excluded"), [(39, 0), (40, 1)])
def test_an_overlap_is_at_least_forty_characters(build_excluding, rng, length, num_excluded):
    test_text = prose(rng, 1, length=100)
    note = prose(rng, 2) + test_text[10 : 10 + length] + prose(rng, 2)
    assert build_excluding([prose(rng, 2), note], [test_text]).report["excluded"] == num_excluded


def test_a_short_note_that_lies_wholly_inside_a_test_note_is_dropped(build_excluding, rng):
    test_text, unrelated = prose(rng, 1, length=100), prose(rng, 2)
    assert build_excluding([unrelated, test_text[10:35]], [test_text]).texts == [unrelated]


def test_case_and_width_do_not_hide_an_overlap(build_excluding, rng):
    test_text, unrelated = "Admitted on 12 March with chest pain and a raised troponin.", prose(rng, 2)
    assert build_excluding([unrelated, to_full_width(test_text.upper())], [test_text]).texts == [unrelated]


@pytest.mark.parametrize(("patient_ids", "num_excluded"), [("abcc", 4), ("abcd", 0)])
def test_text_is_a_template_if_more_than_three_patients_have_it(build_excluding, rng, patient_ids, num_excluded):
    passage = prose(rng, 2)
    notes = [{"patient_id": patient_id, "text": prose(rng, 4) + passage} for patient_id in patient_ids]
    assert build_excluding([prose(rng, 2), *notes], [passage]).report["excluded"] == num_excluded


def test_text_that_many_test_patients_have_is_a_template(build_excluding, rng):
    passage = prose(rng, 2)
    test_texts = [prose(rng, 4) + passage for _ in range(4)]
    assert build_excluding([prose(rng, 2), prose(rng, 4) + passage], test_texts).report["excluded"] == 0
