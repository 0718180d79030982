import json
import random

import pytest
from seqeval.metrics import classification_report
from seqeval.scheme import IOB2

from corpus.document import Span
from tagging.scores.spans import score_spans
from tests.support.files import write_jsonl


def legal_tags(chance, length, like=None):
    tags = []
    while len(tags) < length:
        options = ["O", "O", "B-A", "B-B", "B-C"] + ([f"I{tags[-1][1:]}"] * 4 if tags and tags[-1] != "O" else [])
        copies = like and like[len(tags)] in options and chance.random() < 0.8
        tags.append(like[len(tags)] if copies else chance.choice(options))
    return tags


def spans_of(tags):
    spans = []
    for index, tag in enumerate(tags):
        if tag.startswith("B"):
            spans.append(Span(index, index + 1, tag[2:]))
        elif tag.startswith("I"):
            spans[-1] = spans[-1]._replace(end=index + 1)
    return spans


@pytest.mark.parametrize("seed", range(25))
def test_the_scorer_agrees_with_strict_seqeval(seed):
    chance = random.Random(seed)
    gold = [legal_tags(chance, chance.randint(1, 30)) for _ in range(chance.randint(2, 15))]
    predicted = [legal_tags(chance, len(tags), like=tags) for tags in gold]
    ours = score_spans(zip(map(spans_of, gold), map(spans_of, predicted), strict=True))
    theirs = classification_report(gold, predicted, mode="strict", scheme=IOB2, output_dict=True, zero_division=0)
    for name, row in {"micro avg": ours, **ours["by_type"]}.items():
        assert [row[key] for key in ("precision", "recall", "f1", "gold")] == pytest.approx(list(theirs[name].values()))


def test_characters_count_as_covered_whatever_the_type():
    scores = score_spans([([Span(0, 4, "A"), Span(6, 10, "B")], [Span(0, 3, "B"), Span(2, 5, "B")])])
    assert (scores["f1"], scores["char_recall"], scores["char_precision"]) == (0, 0.5, 0.8)
    assert scores["by_type"]["A"]["char_recall"] == 1


def note(name, text="患者王芳", *spans):
    return {"id": name, "text": text, "entities": [{"start": a, "end": b, "type": "PERSON"} for a, b in spans]}


def test_files_are_matched_by_id(cli, tmp_path):
    notes = [note("a", "患者王芳", (2, 4)), note("b", "张三来诊", (0, 2))]
    gold, predicted = write_jsonl(tmp_path / "gold.jsonl", notes), write_jsonl(tmp_path / "p.jsonl", notes[::-1])
    assert json.loads(cli("score", gold, predicted, "--json").out)["f1"] == 1
    assert "100.0" in cli("score", gold, predicted).out


@pytest.mark.parametrize(
    ("predicted", "phrase"),
    [
        ([note("a")], "has 1 notes"),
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
    assert result.refused(phrase) and "王芳" not in result.err


def test_the_other_scores(cli, tmp_path):
    def labelled(name, *by_note):
        entities = ([dict(zip(("start", "end", "type"), span, strict=True)) for span in spans] for spans in by_note)
        return write_jsonl(tmp_path / name, [{"text": "Ann Lee in Rome", "entities": each} for each in entities])

    gold = labelled("gold.jsonl", [(0, 7, "DOCTOR"), (11, 15, "CITY")], [(0, 7, "DOCTOR")], [(11, 15, "CITY")])
    predicted = labelled(
        "p.jsonl", [(0, 7, "PATIENT"), (11, 15, "CITY")], [(0, 3, "CITY"), (4, 7, "CITY")], [(8, 10, "CITY")]
    )
    scores = json.loads(cli("score", gold, predicted, "--against", gold, "--json").out)
    assert (scores["f1"], scores["f_beta"], scores["macro"]["f1"]) == pytest.approx((2 / 9, 5 / 21, 1 / 9))
    assert scores["type_blind"]["f1"] == scores["coarse"]["f1"] == pytest.approx(4 / 9)
    assert (scores["token_accuracy"], scores["leak_free_notes"]) == pytest.approx((6 / 12, 2 / 3))
    assert scores["comparison"]["difference"] == pytest.approx(-7 / 9)
    assert "no clear difference" in cli("score", gold, predicted, "--against", gold).out
