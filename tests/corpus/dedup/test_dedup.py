import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus.dedup import documents
from corpus.dedup.passages import sentences_of
from tests.support.files import write_jsonl
from tests.support.prose import edited, prose, similarity


@pytest.fixture
def chance():
    return random.Random(0)


def test_exact_duplicates(build):
    built = build(["头痛", "发热", "<p>头痛</p>"], min_chars=0)
    assert built.texts == ["头痛", "发热"] and built.report["dropped"] == {"exact_duplicate": 1}
    assert build(["头痛", "头痛"], min_chars=0, without=["exact_duplicate", "near_duplicate"]).texts == ["头痛"] * 2


def test_long_notes_one_character_apart_point_to_the_one_kept(build, cli, chance):
    first = prose(chance, 12)
    second = edited(chance, first, 1)
    built = build([{"id": name, "text": text} for name, text in (("a", first), ("b", second), ("c", second))])
    assert built.texts == [first] and built.report["largest_clusters"][0]["copies"] == 2
    assert [(row["id"], row["duplicate_of"]) for row in built.dropped] == [("b", "a"), ("c", "a")]
    assert json.loads(cli("dropped", built.folder, "b").out)["reason"] == "near_duplicate"
    assert len(cli("dropped", built.folder, "a", "--reason", "exact_duplicate").out.splitlines()) == 1


@pytest.mark.parametrize(
    "pair", [("血钾3.1mmol/L", "血钾5.9mmol/L"), ("左肺结节", "右肺结节"), ("有咯血", "无咯血"), ("阴性", "阳性")]
)
def test_short_notes_that_differ_in_a_fact_are_both_kept(build, chance, pair):
    shared = prose(chance, 4)
    notes = [shared + fact for fact in pair]
    assert similarity(*notes) > 0.8 and build(notes).texts == notes


def test_planted_duplicates_are_merged_and_nothing_else_is(build, chance):
    originals = [prose(chance, 12) for _ in range(300)]
    copies = [edited(chance, text, chance.randint(1, 12)) for text in originals]
    kept = set(build(originals + copies, without=["template"]).texts)
    scores = [(similarity(original, copy), copy in kept) for original, copy in zip(originals, copies, strict=True)]
    assert kept >= set(originals) and sum(score < 0.8 for score, _ in scores) > 50
    assert all(is_kept for score, is_kept in scores if score < 0.8)
    assert not any(is_kept for score, is_kept in scores if score >= 0.9)


@pytest.mark.parametrize(("edits", "kept"), [(1, 1), (9, 2000)])
def test_a_large_cluster_takes_a_few_comparisons_each(build, chance, monkeypatch, edits, kept):
    calls, jaccard, base = [], documents.jaccard, prose(chance, 12)
    monkeypatch.setattr(documents, "jaccard", lambda *pair: calls.append(1) or jaccard(*pair))
    built = build([base, *(edited(chance, base, edits) for _ in range(1999))][edits > 1 :], without=["template"])
    assert len(built.texts) == pytest.approx(kept, rel=0.05) and 0 < len(calls) <= 8 * 2000


def test_a_paragraph_copied_forward_stays_once_for_each_patient(build, chance):
    history, new = prose(chance, 2), [prose(chance, 3) for _ in range(3)]
    notes = [{"patient_id": who, "text": f"{history}\n{text}"} for who, text in zip("aab", new, strict=True)]
    built = build([*notes, {"patient_id": "a", "text": history}])
    assert built.texts == [notes[0]["text"], new[1], notes[2]["text"]] and built.report["dropped"] == {
        "copied_forward": 1
    }
    assert build(notes, without=["copied_forward"]).texts == [note["text"] for note in notes]


def test_a_template_sentence_is_capped(build, chance):
    template, own = prose(chance, 1), [prose(chance, 2) + "无发热。" for _ in range(9)]
    built = build([text + template for text in own], template_copies=3)
    assert built.texts == [text + template for text in own[:3]] + own[3:] and built.report["trimmed"]["sentences"] == 6


@given(st.text("患a1.。！\n ”"))
def test_sentences_join_up_to_the_text(text):
    assert "".join(sentences_of(text)[0]) == text


class TestExclusion:
    @pytest.fixture
    def run(self, build, tmp_path):
        return lambda notes, tests: build(
            notes, exclude=[write_jsonl(tmp_path / "test.jsonl", tests)], without=["template"]
        )

    def test_a_shared_patient_or_passage_is_dropped(self, run, chance):
        secret, innocent = prose(chance, 6), prose(chance, 3)
        respaced = " ".join(secret[20:80]).replace("。", ",")
        notes = [{"patient_id": "p1", "text": prose(chance, 2)}, prose(chance, 9) + respaced, innocent + secret[:25]]
        built = run(notes, [{"id": "t1", "patient_id": "p1", "text": secret}])
        assert built.texts == [notes[2]] and built.report["excluded"] == 2
        assert [(row["reason"], row["duplicate_of"]) for row in built.dropped] == [
            ("benchmark_patient", "t1"),
            ("benchmark_passage", "t1"),
        ]

    def test_template_text_alone_is_no_overlap(self, run, chance):
        stock = [prose(chance, 1) for _ in range(5)]
        notes = [prose(chance, 6) + "".join(chance.sample(stock, 5)) for _ in range(40)]
        assert run(notes, [prose(chance, 3) + notes[0][-125:]]).report["excluded"] == 0

    def test_many_copies_of_a_test_note_are_not_a_template(self, run, chance):
        secret, innocent = prose(chance, 12), prose(chance, 3)
        assert run([innocent, *(edited(chance, secret, 1) for _ in range(20))], [secret]).texts == [innocent]

    def test_the_copy_of_an_excluded_note_takes_its_place(self, run, chance):
        text = prose(chance, 3)
        built = run([{"patient_id": who, "text": text} for who in ("p1", "p2")], [{"patient_id": "p1", "text": "头痛"}])
        assert [row["patient_id"] for row in built.rows] == ["p2"]
