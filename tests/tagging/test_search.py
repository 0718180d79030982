"""The commands that train many taggers: `search` and `check-labels`."""

import csv
import json

import pytest

import bingli
from tests.support.files import read_jsonl, write_jsonl


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def search_command(labelled):
    train, dev = labelled
    return "search", "--train", train, "--dev", dev, "--model", "word-bilstm", "--epochs", 1


def test_search_samples_the_i2b2_space_and_keeps_the_best_trial(cli, tmp_path, labelled, search_command):
    _, dev = labelled
    out = tmp_path / "out"
    assert cli(*search_command, "--space", "i2b2", "--trials", 4, "--batch-size", 2, "--out", out).code == 0

    trials = read_csv(out / "trials.csv")
    assert len(trials) == 4
    assert len(trials[0]) == 8  # The trial's number, six settings, and the dev F1.
    for trial in trials:
        assert 20 <= int(trial["char_hidden_size"]) <= 30
        assert 0 < float(trial["learning_rate"]) < 0.01
    dev_f1s = {float(trial["dev_f1"]) for trial in trials}
    assert len(dev_f1s) > 1
    predicted = bingli.predict(out, [dev], tmp_path / "dev.jsonl")
    assert bingli.score(dev, predicted)["f1"] == max(dev_f1s)


@pytest.mark.parametrize(
    ("space", "phrase"), [("dropuot: [0.1]", "Did you mean 'dropout'"), ("dropout: {low: 1}", "`low` and `high`")]
)
def test_search_refuses_an_invalid_space(cli, tmp_path, search_command, space, phrase):
    space_file = tmp_path / "space.yaml"
    space_file.write_text(space)
    assert cli(*search_command, "--space", space_file, "--out", tmp_path / "out").refused(phrase)


def test_cross_validation_ranks_planted_label_errors_first(cli, tmp_path, labelled):
    train, _ = labelled
    # A spreadsheet would read these ids as formulas, so the CSV file must escape them.
    notes = [note | {"id": f"=n{number}"} for number, note in enumerate(read_jsonl(train))]
    planted = (5, 50, 100)
    for number in planted:
        notes[number]["entities"].pop(0)
    notes_file = write_jsonl(tmp_path / "notes.jsonl", notes)
    out = tmp_path / "out"

    flags = ("--model", "cnn", "--folds", 2, "--epochs", 6, "--hidden-size", 32, "--dropout", 0.1)
    assert cli("check-labels", notes_file, *flags, "--out", out).code == 0

    top_suspects = {(row["note"], row["kind"]) for row in read_csv(out / "suspects.csv")[:3]}
    assert top_suspects == {(f"'=n{number}", "spurious") for number in planted}
    report = json.loads((out / "report.json").read_text())
    assert 0.9 < report["scores"]["f1"] < 1
