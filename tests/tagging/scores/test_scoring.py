"""The span scorer and the `score` command."""

import json
import random

import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

import bingli
from corpus.document import Span
from tagging.scores.spans import score_spans
from tests.support.files import write_jsonl


def random_tags(rng, length, similar_to=None):
    """Return a valid IOB2 sequence. About 80% of its tags are copied from `similar_to`, if that is given."""
    tags = []
    for position in range(length):
        options = ["O", "O", "B-A", "B-B", "B-C"]
        if tags and tags[-1] != "O":
            options += [f"I-{tags[-1][2:]}"] * 4
        if similar_to and similar_to[position] in options and rng.random() < 0.8:
            tags.append(similar_to[position])
        else:
            tags.append(rng.choice(options))
    return tags


def tags_to_spans(tags):
    spans = []
    for index, tag in enumerate(tags):
        if tag.startswith("B"):
            spans.append(Span(index, index + 1, tag[2:]))
        elif tag.startswith("I"):
            spans[-1] = spans[-1]._replace(end=index + 1)
    return spans


def note(note_id, text="患者王芳", *offsets):
    entities = [{"start": start, "end": end, "type": "PERSON"} for start, end in offsets]
    return {"id": note_id, "text": text, "entities": entities}


def write_notes(path, *spans_by_note):
    """Write one note for each list of (start, end, type). All have the same text."""
    notes = []
    for spans in spans_by_note:
        entities = [Span(*span)._asdict() for span in spans]
        notes.append({"text": "Ann Lee in Rome", "entities": entities})
    return write_jsonl(path, notes)


@pytest.mark.parametrize("seed", range(25))
def test_the_scorer_agrees_with_strict_seqeval(seed):
    rng = random.Random(seed)
    gold = [random_tags(rng, rng.randint(1, 30)) for _ in range(rng.randint(2, 15))]
    predicted = [random_tags(rng, len(tags), similar_to=tags) for tags in gold]
    scores = score_spans(zip(map(tags_to_spans, gold), map(tags_to_spans, predicted), strict=True))
    expected = classification_report(gold, predicted, mode="strict", scheme=IOB2, output_dict=True, zero_division=0)
    for name, row in {"micro avg": scores, **scores["by_type"]}.items():
        actual = [row[key] for key in ("precision", "recall", "f1", "gold")]
        assert actual == pytest.approx(list(expected[name].values()))


def test_characters_count_as_covered_whatever_the_type():
    gold = [Span(0, 4, "A"), Span(6, 10, "B")]
    predicted = [Span(0, 3, "B"), Span(2, 5, "B")]
    scores = score_spans([(gold, predicted)])
    assert (scores["f1"], scores["char_recall"], scores["char_precision"]) == (0, 0.5, 0.8)
    assert scores["by_type"]["A"]["char_recall"] == 1


def test_files_are_matched_by_id(cli, tmp_path):
    notes = [note("a", "患者王芳", (2, 4)), note("b", "张三来诊", (0, 2))]
    gold = write_jsonl(tmp_path / "gold.jsonl", notes)
    predicted = write_jsonl(tmp_path / "p.jsonl", notes[::-1])
    assert json.loads(cli("score", gold, predicted, "--json").out)["f1"] == 1
    assert "100.0" in cli("score", gold, predicted).out


def test_files_with_repeated_ids_are_matched_by_position(tmp_path):
    path = write_jsonl(tmp_path / "notes.jsonl", [note("a", "患者王芳", (2, 4)), note("a", "张三来诊", (0, 2))])
    assert bingli.score(path, path)["f1"] == 1


@pytest.mark.parametrize(
    ("predicted", "phrase"),
    [
        ([note("a")], "has 1 notes"),
        ([note("a")], "gold.jsonl:2 has no prediction"),
        ([note("a"), note("b", "别的内容")], "differs"),
        ([note("a"), note("b", "患者王芳", (2, 5))], "p.jsonl:2: entity 1 has the span 2-5"),
        (
            [note("a"), note("b") | {"entities": [{"start": 0, "end": 2, "type": "X", "text": "王芳"}]}],
            "quotes other text",
        ),
        ([note("a"), note("b") | {"entities": [{"start": "x", "end": 2, "type": "X"}]}], "whole numbers"),
        (["患者王芳", "患者王芳"], "no 'entities'"),
    ],
)
def test_files_that_cannot_be_compared_are_refused(cli, tmp_path, predicted, phrase):
    gold = write_jsonl(tmp_path / "gold.jsonl", [note("a"), note("b")])
    result = cli("score", gold, write_jsonl(tmp_path / "p.jsonl", predicted))
    assert result.refused(phrase)
    assert "王芳" not in result.err


def test_the_secondary_scores(cli, tmp_path):
    gold = write_notes(
        tmp_path / "gold.jsonl", [(0, 7, "DOCTOR"), (11, 15, "CITY")], [(0, 7, "DOCTOR")], [(11, 15, "CITY")]
    )
    predicted = write_notes(
        tmp_path / "p.jsonl", [(0, 7, "PATIENT"), (11, 15, "CITY")], [(0, 3, "CITY"), (4, 7, "CITY")], [(8, 10, "CITY")]
    )
    scores = json.loads(cli("score", gold, predicted, "--against", gold, "--json").out)
    assert (scores["f1"], scores["f_beta"], scores["macro"]["f1"]) == pytest.approx((2 / 9, 5 / 21, 1 / 9))
    assert scores["type_blind"]["f1"] == scores["coarse"]["f1"] == pytest.approx(4 / 9)
    assert (scores["token_accuracy"], scores["leak_free_notes"]) == pytest.approx((6 / 12, 2 / 3))
    assert scores["comparison"]["difference"] == pytest.approx(-7 / 9)
    assert "no clear difference" in cli("score", gold, predicted, "--against", gold).out


def test_coarse_scores_forgive_a_fine_type_but_not_a_coarse_one(tmp_path):
    gold = write_notes(tmp_path / "gold.jsonl", [(0, 7, "DOCTOR"), (11, 15, "CITY")])
    predicted = write_notes(tmp_path / "p.jsonl", [(0, 7, "PATIENT"), (11, 15, "PATIENT")])
    scores = bingli.score(gold, predicted)
    assert (scores["f1"], scores["coarse"]["f1"], scores["type_blind"]["f1"]) == (0, 0.5, 1)


def test_notes_without_phi_do_not_count_as_leak_free(tmp_path):
    gold = write_notes(tmp_path / "gold.jsonl", [(0, 7, "DOCTOR")], [])
    predicted = write_notes(tmp_path / "p.jsonl", [(0, 6, "DOCTOR")], [])
    assert bingli.score(gold, predicted)["leak_free_notes"] == 0


@pytest.mark.parametrize(
    ("gold_tags", "predicted_tags", "f1", "warning"),
    [
        ("B I O B", "I I O B", 2 / 3, "1 span(s) that start with an I tag"),
        ("B I O B", "I I O I", 0, "2 span(s) that start with an I tag"),
        ("I I O I", "I I O I", 1, "read as IOB1"),
        ("B I O I", "B I O I", 1, ""),
    ],
)
def test_a_predicted_span_needs_its_begin_tag(tmp_path, capsys, gold_tags, predicted_tags, f1, warning):
    for name, tags in (("gold", gold_tags), ("predicted", predicted_tags)):
        rows = (f"{token} {tag}{'-PER' * (tag != 'O')}\n" for token, tag in zip("王芳和李", tags.split(), strict=True))
        (tmp_path / f"{name}.conll").write_text("".join(rows))
    assert bingli.score(tmp_path / "gold.conll", tmp_path / "predicted.conll")["f1"] == pytest.approx(f1)
    messages = capsys.readouterr().err
    assert warning in messages and bool(warning) == ("I tag" in messages)
