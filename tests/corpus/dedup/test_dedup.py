"""Duplicate documents and repeated passages."""

import json
import random
from unittest.mock import Mock

import pytest

from corpus.dedup import documents
from corpus.dedup.minhash import compute_signatures
from corpus.steps import read
from tests.support.prose import prose, reference_jaccard, replace_characters


@pytest.fixture
def rng():
    return random.Random(0)


def test_exact_duplicates_are_found_after_cleaning(build):
    corpus = build(["头痛", "发热", "<p>头痛</p>"], min_chars=0)
    assert corpus.texts == ["头痛", "发热"]
    assert corpus.report["dropped"] == {"exact_duplicate": 1}
    assert build(["头痛", "头痛"], min_chars=0, without=["exact_duplicate", "near_duplicate"]).texts == ["头痛"] * 2


def test_long_notes_one_character_apart_point_to_the_one_kept(build, cli, rng):
    original = prose(rng, 12)
    edited = replace_characters(rng, original, 1)
    corpus = build([{"id": "a", "text": original}, {"id": "b", "text": edited}, {"id": "c", "text": edited}])
    assert corpus.texts == [original]
    assert corpus.report["largest_clusters"][0]["copies"] == 2
    assert [(row["id"], row["duplicate_of"]) for row in corpus.dropped] == [("b", "a"), ("c", "a")]
    assert json.loads(cli("dropped", corpus.folder, "b").out)["reason"] == "near_duplicate"
    assert len(cli("dropped", corpus.folder, "a", "--reason", "exact_duplicate").out.splitlines()) == 1


@pytest.mark.parametrize(
    "facts", [("血钾3.1mmol/L", "血钾5.9mmol/L"), ("左肺结节", "右肺结节"), ("有咯血", "无咯血"), ("阴性", "阳性")]
)
def test_short_notes_that_differ_in_a_fact_are_both_kept(build, rng, facts):
    shared = prose(rng, 4)
    notes = [shared + fact for fact in facts]
    assert reference_jaccard(*notes) > 0.8
    assert build(notes).texts == notes


def test_planted_duplicates_are_merged_and_nothing_else_is(build, rng):
    originals = [prose(rng, 12) for _ in range(300)]
    copies = [replace_characters(rng, text, rng.randint(1, 12)) for text in originals]
    similarities = {copy: reference_jaccard(original, copy) for original, copy in zip(originals, copies, strict=True)}
    distant_copies = {copy for copy in copies if similarities[copy] < 0.8}
    close_copies = {copy for copy in copies if similarities[copy] >= 0.9}
    assert len(distant_copies) > 50

    kept = set(build(originals + copies, without=["template"]).texts)
    assert kept >= set(originals) | distant_copies
    assert not kept & close_copies


@pytest.mark.parametrize(("num_edits", "includes_original", "expected_kept"), [(1, True, 1), (9, False, 2000)])
def test_each_note_of_a_large_cluster_needs_few_comparisons(
    build, rng, monkeypatch, num_edits, includes_original, expected_kept
):
    jaccard = Mock(wraps=documents.jaccard)
    monkeypatch.setattr(documents, "jaccard", jaccard)
    original = prose(rng, 12)
    copies = [replace_characters(rng, original, num_edits) for _ in range(1999)]
    corpus = build([original, *copies] if includes_original else copies, without=["template"])
    assert len(corpus.texts) == pytest.approx(expected_kept, rel=0.05)
    assert 0 < jaccard.call_count <= 8 * 2000


def test_a_paragraph_copied_forward_stays_once_for_each_patient(build, rng):
    history = prose(rng, 2)
    updates = [prose(rng, 3) for _ in range(3)]
    notes = [
        {"patient_id": patient_id, "text": f"{history}\n{update}"}
        for patient_id, update in zip("aab", updates, strict=True)
    ]
    corpus = build([*notes, {"patient_id": "a", "text": history}])
    assert corpus.texts == [notes[0]["text"], updates[1], notes[2]["text"]]
    assert corpus.report["dropped"] == {"copied_forward": 1}
    assert build(notes, without=["copied_forward"]).texts == [note["text"] for note in notes]


def test_a_template_sentence_stays_only_in_the_first_notes(build, rng):
    template = prose(rng, 1)
    bodies = [prose(rng, 2) + "无发热。" for _ in range(9)]
    corpus = build([body + template for body in bodies], template_copies=3)
    assert corpus.texts == [body + template for body in bodies[:3]] + bodies[3:]
    assert corpus.report["trimmed"]["sentences"] == 6


def test_a_signature_does_not_depend_on_the_neighbouring_texts(rng):
    texts = [prose(rng, 1), "痛", prose(rng, 2), prose(rng, 1)]
    alone = [compute_signatures([text])[0].tolist() for text in texts]
    assert compute_signatures(texts).tolist() == alone


def test_a_paragraph_is_not_copied_forward_if_the_patient_is_unknown(build, rng):
    history = prose(rng, 2)
    notes = [f"{history}\n{prose(rng, 3)}" for _ in range(2)]
    assert build(notes).texts == notes


def test_removing_a_template_sentence_does_not_join_two_lines(build, rng):
    template = prose(rng, 1).removesuffix("。")  # The line break ends this sentence.
    lines = [(prose(rng, 2), prose(rng, 2)) for _ in range(2)]
    corpus = build([f"{first}{template}\n{second}" for first, second in lines], template_copies=1)
    assert corpus.texts[1] == "\n".join(lines[1])


def test_dropped_duplicates_do_not_use_up_the_copies_of_a_template(build, rng):
    template = prose(rng, 1)
    first, second = prose(rng, 3) + template, prose(rng, 3) + template
    assert build([first, first, second], template_copies=2).texts == [first, second]


def test_a_note_whose_duplicates_were_dropped_is_never_emptied(build, rng):
    template = prose(rng, 1)
    first = prose(rng, 3) + template
    assert build([first, template], template_copies=1).texts == [first]
    assert build([first, template, template], template_copies=1).texts == [first, template]


def test_a_duplicate_names_its_original_in_another_shard(build, rng, monkeypatch):
    monkeypatch.setattr(read, "_MAX_SHARD_CHARACTERS", 300)
    texts = [prose(rng, 2) for _ in range(9)]
    corpus = build([{"id": f"n{number}", "text": text} for number, text in enumerate([*texts, texts[4]])], workers=1)
    assert len(list(corpus.folder.glob("documents/*"))) == 3
    assert [(row["id"], row["duplicate_of"]) for row in corpus.dropped] == [("n9", "n4")]
