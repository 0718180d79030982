"""From a recipe to rows, cells and jobs."""

import pytest

from corpus.annotations import read_annotated
from tagging.benchmark import tasks
from tagging.benchmark.jobs import training_jobs, write_datasets
from tagging.benchmark.settings import Labels
from tagging.training.plan import TrainingPlan


def texts(notes):
    return [note.text for note in notes]


def test_test_sets_with_the_same_file_name_get_different_names():
    labels = Labels(
        train="a", dev="b", within=["east/test.jsonl"], cross=["south/test.jsonl", "south/test.xml", "x.json"]
    )
    assert list(labels.tests()) == ["east-test", "south-test", "south-test-2", "x"]


def test_each_row_is_compared_with_the_right_reference(make_experiment):
    models = [
        "./gone",
        "dictionary",
        {"model": "cnn", "heads": ["plain", "crf"], "methods": ["substitution"]},
        "cnn",
        {"model": "bilstm", "against": "CNN"},
    ]
    assert {row.label: row.reference for row in make_experiment(models).rows} == {
        "gone": None,
        "Dictionary": None,
        "CNN": "Dictionary",
        "CNN, substitution": "CNN",
        "CNN + CRF": "CNN",
        "CNN + CRF, substitution": "CNN + CRF",
        "CNN (4)": "CNN",
        "BiLSTM": "CNN",
    }


@pytest.mark.parametrize(
    ("is_encoder", "method", "expected"),
    [
        (False, "substitution", {"substitution": 0.5}),
        (False, "average-25", {"average_last": 0.25}),
        (False, "l2-0.05", {"weight_decay": 0.05}),
        (False, "dropout-0.25", {"dropout": 0.25}),
        (True, "dropout-0.25", {"head_dropout": 0.25}),
        (True, "smoothing", {"smoothing": 0.5}),
    ],
)
def test_a_method_changes_one_setting(make_experiment, bert, is_encoder, method, expected):
    plain, with_method = make_experiment([str(bert) if is_encoder else "cnn"], methods=[method]).rows
    assert {name: value for name, value in with_method.settings if value != getattr(plain.settings, name)} == expected


def test_a_cell_is_not_reused_with_other_training_or_dev_notes(make_experiment, tmp_path):
    def cell_folder(**labels):
        experiment = make_experiment(["cnn"], labels)
        return experiment.cell(experiment.rows[0], seed=0).folder

    other = tmp_path / "south.jsonl"
    assert cell_folder(train=other) != cell_folder()
    assert cell_folder(dev=other) != cell_folder()
    assert cell_folder(within=[]) == cell_folder()


def test_jobs_go_seed_by_seed_and_weight_averaging_shares_a_training(make_experiment, tmp_path):
    experiment = make_experiment(["cnn"], methods=["average-50", "l2-0.1"], seeds=2, finetune={"seed": 7})
    jobs = training_jobs(experiment, write_datasets(experiment, tmp_path))
    assert [job.label for job in jobs] == ["CNN, seed 7", "CNN, l2-0.1, seed 7", "CNN, seed 8", "CNN, l2-0.1, seed 8"]
    assert [job.arguments["settings"]["seed"] for job in jobs] == [7, 7, 8, 8]
    assert [request["average_last"] for request in jobs[0].arguments["cells"]] == [0, 0.5]


def test_a_job_trains_on_train_selects_on_dev_and_predicts_on_the_tests(make_experiment, tmp_path, monkeypatch):
    experiment = make_experiment(["dictionary"])
    (job,) = training_jobs(experiment, write_datasets(experiment, tmp_path))
    received = {}
    train_averages = TrainingPlan.train_averages

    def record_and_train(plan, train, dev, *arguments):
        received.update(train=texts(train), dev=texts(dev))
        return train_averages(plan, train, dev, *arguments)

    monkeypatch.setattr(TrainingPlan, "train_averages", record_and_train)
    tasks.train_and_test(**job.arguments)

    assert received == {name: texts(read_annotated(tmp_path / f"{name}.jsonl")) for name in ("train", "dev")}
    (cell,) = experiment.complete_cells(experiment.rows[0]).values()
    # The dictionary knows the name in the east notes, but not the one that only the dev and south notes hold.
    assert cell.read_predictions(experiment.test_fingerprints["east"]) == [[(0, 2, "PERSON")]] * 20
    assert cell.read_predictions(experiment.test_fingerprints["south"]) == [[]] * 6
