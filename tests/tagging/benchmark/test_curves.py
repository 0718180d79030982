"""Learning curves, the choice of a snapshot, and the warning about depth."""

import json
from collections import Counter

import pytest

import bingli
from corpus.annotations.splitting import sample_patients
from corpus.document import Document
from tagging.benchmark.curves import notes_saved
from tagging.benchmark.report import write_report
from tagging.benchmark.results import gather_results
from tests.support.cells import fill_cell, read_table
from tests.support.files import write_jsonl


def test_samples_are_nested_sets_of_whole_patients():
    notes = [Document(str(index), "text", metadata={"patient_id": str(index // 3)}) for index in range(60)]
    one, small, large = (sample_patients(notes, size, seed=0) for size in (1, 11, 30))
    assert [len(one), len(small), len(large)] == [3, 9, 30]
    assert {note.id for note in one} < {note.id for note in small} < {note.id for note in large}
    assert set(Counter(note.patient_id for note in large).values()) == {3}
    assert sample_patients(notes, 30, seed=1) != large


@pytest.mark.parametrize(
    ("notes", "f1", "saved"),
    [(25, 0.5, 25), (25, 0.4, 0), (100, 0.5, -50), (100, 0.6, 0), (25, 0.39, None), (25, 0.81, None)],
)
def test_the_saving_is_read_from_the_references_curve(notes, f1, saved):
    assert notes_saved([(25, 0.4), (100, 0.6), (200, 0.58), (400, 0.8)], notes, f1) == pytest.approx(saved)


def test_rows_are_compared_at_the_same_budget(make_experiment, tmp_path):
    experiment = make_experiment(["cnn", "bilstm"], label_budget=[1, 2, "all", 99], seeds=1)
    recalls = {
        "CNN": 1,
        "BiLSTM": 1,
        "CNN, 2 notes": 0.7,
        "BiLSTM, 2 notes": 0.7,
        "CNN, 1 note": 0,
        "BiLSTM, 1 note": 0.7,
    }
    assert [row.label for row in experiment.rows] == list(recalls)
    for row in experiment.rows:
        fill_cell(experiment, row, seed=0, recall=recalls[row.label])
    write_report(experiment, gather_results(experiment, failures={}), tmp_path)

    east = [line for line in read_table(tmp_path, "labels-saved") if line["Test set"] == "east"]
    assert [(line["Against"], line["Notes saved"], line["Verdict"]) for line in east] == [
        ("CNN", "0", "no clear difference"),
        ("CNN, 2 notes", "0", "no clear difference"),
        ("CNN, 1 note", "1", "better"),
    ]
    assert [line["Budget"] for line in read_table(tmp_path, "learning-curve")] == ["1", "2", "all"] * 2
    page = (tmp_path / "report.html").read_text()
    assert page.count("<polyline") == 4
    assert "--min-steps" in page


def test_a_budget_trains_on_its_own_notes_only(cli, tmp_path):
    """Every note has another name, so a dictionary's recall on the training notes is the share that it was given."""
    entities = [{"start": 0, "end": 2, "type": "PERSON"}]
    notes = write_jsonl(
        tmp_path / "notes.jsonl", [{"text": f"张{name}来诊", "entities": entities} for name in "甲乙丙丁戊"]
    )
    labels = ("--train", notes, "--dev", notes, "--test", notes)
    budgets = ("--label-budget", 2, "--label-budget", "all")
    assert (
        cli("benchmark", *labels, "--model", "dictionary", *budgets, "--workers", 1, "--out", tmp_path / "out").code
        == 0
    )
    rows = json.loads((tmp_path / "out/results.json").read_text())["rows"]
    scores = [next(iter(row["tests"].values()))["mean"] for row in rows]
    assert [(score["recall"], score["seen"]["gold"], score["seen"]["recall"]) for score in scores] == [
        (1, 5, 1),
        (0.4, 2, 1),
    ]


@pytest.fixture(scope="module")
def run(tmp_path_factory, tokens, bert):
    settings = bingli.PretrainSettings(batch_size=2, max_steps=6, snapshot_every=2, layers=1)
    return bingli.pretrain_mlm(tokens, tmp_path_factory.mktemp("run"), bert, settings)


def test_the_best_snapshot_is_chosen_on_the_dev_set_alone(make_experiment, run, bert, tmp_path):
    models = [{"model": str(bert), "name": "base"}, {"model": str(run), "name": "ours"}]
    experiment = make_experiment(models, snapshots=True, seeds=1)
    scores = {"base": (0, 0.9), "ours": (0.8, 0.6), "ours at step 2": (1, 0.5), "ours at step 4": (0.1, 0.7)}
    assert [row.label for row in experiment.rows] == list(scores)
    for row in experiment.rows:
        fill_cell(experiment, row, 0, *scores[row.label])
    results = gather_results(experiment, failures={})

    (curve,) = results["snapshots"]
    assert curve["best"] == "ours at step 4"
    assert curve["points"][-1]["tokens_seen"] == json.loads((run / "report.json").read_text())["tokens"]
    compared = {(comparison["row"], comparison["against"]) for comparison in results["comparisons"]}
    assert compared == {("ours", "base"), ("ours at step 4", "base")}
    write_report(experiment, results, tmp_path)
    assert [line["Choice"] for line in read_table(tmp_path, "snapshots")] == ["", "best on dev", ""]
    assert "tokens seen" in (tmp_path / "report.html").read_text()


def test_snapshots_that_do_not_exist_are_refused(make_experiment, bert):
    with pytest.raises(bingli.UserError, match="--snapshot-every"):
        make_experiment([str(bert)], snapshots=True)


def test_checkpoints_of_different_depth_are_pointed_out(make_experiment, run, bert, capsys):
    make_experiment([str(bert), str(run), "cnn"], finetune={"layers": 1})
    assert "depth" not in capsys.readouterr().err
    (warning,) = make_experiment([str(bert), str(run)]).warnings()
    assert "--layers 1" in warning
    assert warning in capsys.readouterr().err
