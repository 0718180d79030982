"""A benchmark's figures and tables, from cells whose predictions are written by hand."""

import pytest

from tagging.benchmark.report import write_report
from tagging.benchmark.results import gather_results
from tests.support.cells import fill_cell, read_table


@pytest.fixture
def three_rows(make_experiment):
    """A CNN that finds nothing, a method that finds everything, and a method that changes nothing."""
    experiment = make_experiment(["cnn"], methods=["l2-0.1", "substitution"], seeds=1)
    for row, recall in zip(experiment.rows, (0, 1, 0), strict=True):
        fill_cell(experiment, row, seed=0, recall=recall)
    return experiment


def test_the_verdict_uses_the_adjusted_p_value(three_rows):
    results = gather_results(three_rows, failures={})
    east, south = (comparison for comparison in results["comparisons"] if comparison["row"] == "CNN, l2-0.1")
    assert (east["against"], east["difference"], east["verdict"]) == ("CNN", 1, "better")
    # A win on all six patients is significant alone, but not as one of two comparisons.
    assert (south["p_bootstrap"], south["p_adjusted"], south["verdict"]) == (1 / 32, 1 / 16, "no clear difference")


def test_test_sets_are_described_relative_to_the_training_notes(three_rows):
    results = gather_results(three_rows, failures={})
    assert results["tests"] == {"east": "within-hospital", "south": "cross-hospital"}
    unseen_shares = {name: dataset["unseen_mentions"] for name, dataset in results["data"].items()}
    assert unseen_shares == {"train": None, "dev": 1, "east": 0, "south": 1}
    south_scores = results["rows"][1]["tests"]["south"]["mean"]
    assert (south_scores["seen"]["gold"], south_scores["unseen"]["gold"]) == (0, 6)


def test_seen_and_unseen_mentions_are_scored_by_type(three_rows, tmp_path):
    fill_cell(three_rows, three_rows.rows[0], seed=0, recall=0.5)
    write_report(three_rows, gather_results(three_rows, failures={}), tmp_path)
    columns = ("Test set", "Type", "Unseen (%)", "Seen R", "Unseen R")
    lines = [[line[column] for column in columns] for line in read_table(tmp_path, "seen-types")]
    assert lines == [["east", "PERSON", "0.0", "50.0", "–"], ["south", "PERSON", "100.0", "–", "50.0"]]


def test_the_tables_show_the_comparisons(three_rows, tmp_path):
    write_report(three_rows, gather_results(three_rows, failures={}), tmp_path)
    south = read_table(tmp_path, "comparisons")[1]
    assert (south["Test set"], south["Bootstrap p"], south["McNemar p"]) == ("south", "0.062", "0.031")
    assert [line["east Change"] for line in read_table(tmp_path, "methods")] == ["", "100.0", "0.0"]
    assert "Another seed may reverse it" in (tmp_path / "report.html").read_text()


def test_a_row_is_averaged_over_the_seeds_that_finished(make_experiment, tmp_path):
    experiment = make_experiment(["cnn"], seeds=3)
    (row,) = experiment.rows
    fill_cell(experiment, row, seed=0, recall=1)
    fill_cell(experiment, row, seed=2, recall=0.25)
    results = gather_results(experiment, failures={experiment.cell(row, 1).folder.name: "out of memory"})
    assert results["failures"] == [{"row": "CNN", "seed": 1, "cause": "out of memory"}]

    write_report(experiment, results, tmp_path)
    (line,) = read_table(tmp_path, "models")
    assert line["Model"] == "CNN (2 seed(s); the rest failed)"
    # The two seeds have an F1 of 100 and 40.
    assert (line["east P"], line["east R"], line["east F1"]) == ("100.0", "62.5", "70.0 ±42.4")
    assert (line["Params"], line["FLOPs"], line["Notes/s"]) == ("1.5M", "100", "13")
