import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch

import bingli
from corpus.document import Document, Span
from corpus.synthetic.notes import Hospital
from tagging.models.transformer import TransformerTokenClassifier
from tagging.tags import TagSet
from tagging.training.smoothing import Smoother
from tagging.training.substitution import substitute_mentions
from tests.support.files import read_jsonl, write_jsonl
from tests.support.labelled import FILLER
from tests.support.models import write_other
from tokenization.hub import find_model


def outside(note):
    edges = [0, *(edge for span in note.spans for edge in span[:2]), len(note.text)]
    return [note.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def mentions(note):
    return [note.text[span.start : span.end] for span in note.spans]


@pytest.mark.parametrize("hospital", ["lakeside", "harbour"])
def test_substitution_changes_the_mentions_alone(hospital):
    notes = list(Hospital(hospital, 0).notes(5))
    assert substitute_mentions(notes, 1, 0) == substitute_mentions(notes, 1, 0) != substitute_mentions(notes, 1, 1)
    changed = []
    for before, after in zip(notes, substitute_mentions(notes, 1, 0), strict=True):
        assert outside(before) == outside(after)
        for span, old, new in zip(after.spans, mentions(before), mentions(after), strict=True):
            changed.append(old != new)
            assert span.type not in ("DATE", "AGE") or re.sub(r"\d+", "0", old) == re.sub(r"\d+", "0", new)
    assert np.mean(changed) > 0.9


def test_a_type_that_is_not_phi_is_swapped_within_the_notes():
    notes = [Document(name, f"has {name}", spans=(Span(4, 4 + len(name), "disease"),)) for name in ("flu", "gout")] * 9
    swapped = [mentions(note)[0] for note in substitute_mentions(notes, 1, 0)]
    assert set(swapped) == {"flu", "gout"} and swapped != ["flu", "gout"] * 9


@pytest.mark.parametrize("architecture", ["bert", "xlm-roberta"])
def test_smoothing_blends_the_inputs_of_the_chosen_windows_alone(tmp_path, bert, architecture):
    base = find_model(bert if architecture == "bert" else write_other(tmp_path, architecture, " ".join(FILLER)))
    settings = bingli.FinetuneSettings(layers=1)
    network = TransformerTokenClassifier.new(TagSet(("A",)), base, settings).eval()
    plain = [windows[0] for windows in network.cut(FILLER[:2])]
    smoothed = [
        window for window, _ in Smoother(base, network, settings).smooth([(each, None) for each in plain], [1, 0])
    ]
    ids, shares = smoothed[0].blend
    assert (ids[:, 0] == plain[0].ids).all() and np.allclose(shares.sum(1), 1) and np.allclose(shares[1:-1, 0], 0.1)
    unblended = replace(plain[0], blend=(ids, np.eye(1, ids.shape[1], dtype=np.float32).repeat(len(ids), 0)))
    before, after, same = (network.outputs(each)[0] for each in (plain, smoothed, [unblended, plain[1]]))
    first = len(plain[0].units.starts)
    torch.testing.assert_close(same, before)
    torch.testing.assert_close(after[first:], before[first:])
    assert not torch.allclose(after[:first], before[:first], atol=1e-3)


def test_search_draws_the_i2b2_space_and_keeps_the_best(cli, tmp_path, labelled):
    command = ("search", "--train", labelled[0], "--dev", labelled[1], "--model", "word-bilstm", "--epochs", 1)
    assert cli(*command, "--space", "i2b2", "--trials", 4, "--batch-size", 2, "--out", tmp_path / "out").code == 0
    trials = list(csv.DictReader((tmp_path / "out/trials.csv").read_text("utf-8-sig").splitlines()))
    assert len(trials) == 4 and len(trials[0]) == 8 and len({trial["dev_f1"] for trial in trials}) > 1
    assert all(20 <= int(each["char_hidden_size"]) <= 30 and 0 < float(each["learning_rate"]) < 0.01 for each in trials)
    predicted = bingli.predict(tmp_path / "out", [labelled[1]], tmp_path / "dev.jsonl")
    assert bingli.score(labelled[1], predicted)["f1"] == max(float(trial["dev_f1"]) for trial in trials)
    for space, phrase in (("dropuot: [0.1]", "Did you mean 'dropout'"), ("dropout: {low: 1}", "`low` and `high`")):
        (tmp_path / "space.yaml").write_text(space)
        assert cli(*command, "--space", tmp_path / "space.yaml", "--out", tmp_path / "other").refused(phrase)


def test_cross_validation_puts_planted_label_errors_first(cli, tmp_path, labelled):
    notes = [note | {"id": f"=n{number}"} for number, note in enumerate(read_jsonl(labelled[0]))]
    for number in (5, 50, 100):
        notes[number]["entities"].pop(0)
    flags = ("--model", "cnn", "--folds", 2, "--epochs", 6, "--hidden-size", 32, "--dropout", 0.1)
    assert (
        cli("check-labels", write_jsonl(tmp_path / "notes.jsonl", notes), *flags, "--out", tmp_path / "out").code == 0
    )
    rows = list(csv.DictReader((tmp_path / "out/suspects.csv").read_text("utf-8-sig").splitlines()))
    assert {(row["note"], row["kind"]) for row in rows[:3]} == {(f"'=n{each}", "spurious") for each in (5, 50, 100)}
    assert 0.9 < json.loads((tmp_path / "out/report.json").read_text())["scores"]["f1"] < 1
