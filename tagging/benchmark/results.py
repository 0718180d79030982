"""Compute every figure of a benchmark from its cells' predictions. The result is `results.json`, without note text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus.annotations.labels import LabelMap
from tagging.analysis.errors import collect_mentions, confusion_matrix, pair_spans, score_seen_and_unseen
from tagging.analysis.statistics import describe_dataset, measure_unknown_tokens
from tagging.benchmark.cells import TRAINING, Cell
from tagging.benchmark.curves import describe_snapshot_curves, estimate_labels_saved
from tagging.benchmark.experiment import Experiment
from tagging.benchmark.jobs import ANALYSIS_JOB
from tagging.benchmark.row import Row
from tagging.scores.intervals import BootstrapScores, compare_systems, comparison_verdict, holm_adjust
from tagging.scores.spans import score_notes


def gather_results(experiment: Experiment, failures: dict[str, str]) -> dict[str, Any]:
    """Return the content of `results.json`. `failures` holds the causes of the jobs that failed in this run."""
    rows = []
    failed_cells = []
    checkpoints = {}
    # By the name of the test set, then by the row's label.
    bootstraps: dict[str, dict[str, BootstrapScores]] = {name: {} for name in experiment.tests}
    for row in experiment.rows:
        cells = experiment.complete_cells(row)
        failed_cells += [_describe_failure(experiment, row, seed, failures) for seed in row.seeds if seed not in cells]
        test_results = {}
        if cells:
            for name in experiment.tests:
                test_results[name], bootstraps[name][row.label] = _score_row(experiment, row, cells, name)
            if row.plan and row.plan.base and row.snapshot_step is None:
                checkpoints[row.name] = row.plan.base
        rows.append(_describe_row(experiment, row, cells) | {"tests": test_results})
    if ANALYSIS_JOB in failures:
        failed_cells.append({"row": ANALYSIS_JOB, "seed": None, "cause": failures[ANALYSIS_JOB]})

    snapshot_curves = describe_snapshot_curves(experiment, rows)
    # Only the snapshot that the dev set chose is compared. Comparing all would invite a choice on the test set.
    chosen = {curve["best"] for curve in snapshot_curves}
    compared_rows = [row for row in experiment.rows if row.snapshot_step is None or row.label in chosen]
    comparisons = [
        comparison for name in experiment.tests for comparison in _compare_rows(compared_rows, name, bootstraps[name])
    ]

    recipe, datasets = experiment.recipe, experiment.datasets
    return {
        "format_version": 1,
        "title": recipe.title,
        "remark": recipe.remark,
        "beta": recipe.beta,
        "tests": {
            name: "within-hospital" if path in recipe.labels.within else "cross-hospital"
            for name, path in recipe.labels.tests().items()
        },
        "data": {name: describe_dataset(notes, experiment.train) for name, notes in datasets.items()},
        "rows": rows,
        "comparisons": comparisons,
        "snapshots": snapshot_curves,
        "labels_saved": estimate_labels_saved(rows, comparisons),
        "warnings": experiment.warnings(),
        "analysis": _analyse_errors(experiment),
        "unknown_tokens": {name: measure_unknown_tokens(model, datasets) for name, model in checkpoints.items()},
        "failures": failed_cells,
    }


def _describe_failure(experiment: Experiment, row: Row, seed: int, failures: dict[str, str]) -> dict[str, Any]:
    cause = row.failure or failures.get(experiment.cell(row, seed).folder.name, "Its results are missing.")
    return {"row": row.label, "seed": seed, "cause": cause}


def _describe_row(experiment: Experiment, row: Row, cells: dict[int, Cell]) -> dict[str, Any]:
    if len(cells) == len(row.seeds):
        status = "done"
    elif cells:
        status = "partly failed"
    else:
        status = "failed"
    description: dict[str, Any] = {
        "label": row.label,
        "model": row.name,
        "system": row.system,
        "method": row.method,
        "series": row.series,
        "label_budget": row.label_budget,
        "training_notes": float(np.mean([len(experiment.training_notes(row, seed)) for seed in row.seeds])),
        "snapshot_step": row.snapshot_step,
        "settings": row.settings.result_fields(),
        "status": status,
        "cells": [_describe_cell(seed, cell) for seed, cell in cells.items()],
    }
    if cells:
        description["dev_f1"] = float(np.mean([cell["dev_f1"] for cell in description["cells"]]))
        description["cost"] = _inference_cost(experiment, list(cells.values()))
    return description


def _describe_cell(seed: int, cell: Cell) -> dict[str, Any]:
    training = cell.read(TRAINING) or {}
    return {
        "seed": seed,
        "folder": f"cells/{cell.folder.name}",
        "dev_f1": training["dev"]["f1"],
        "seconds": training["seconds"],
    }


def _inference_cost(experiment: Experiment, cells: list[Cell]) -> dict[str, Any]:
    """Return the size and the speed of a row's tagger, averaged over its cells and all the test notes."""
    training = cells[0].read(TRAINING) or {}
    fingerprints = experiment.test_fingerprints.values()
    test_runs = [cell.read_test(fingerprint) or {} for cell in cells for fingerprint in fingerprints]
    num_notes = len(cells) * sum(len(notes) for notes in experiment.tests.values())
    return {
        "parameters": training["parameters"],
        "flops_per_note": sum(run["flops"] for run in test_runs) / num_notes,
        "notes_per_second": num_notes / sum(run["seconds"] for run in test_runs),
        "devices": sorted({run["device"] for run in test_runs}),
    }


def _score_row(
    experiment: Experiment, row: Row, cells: dict[int, Cell], test_name: str
) -> tuple[dict[str, Any], BootstrapScores]:
    """Return a row's scores on one test set, and its bootstrap for the comparisons."""
    notes = experiment.tests[test_name]
    coarse_map = LabelMap.load(experiment.recipe.coarse)
    predictions_by_seed = [cell.read_predictions(experiment.test_fingerprints[test_name]) for cell in cells.values()]
    scores_by_seed = []
    for seed, predictions in zip(cells, predictions_by_seed, strict=True):
        train_mentions = collect_mentions(experiment.training_notes(row, seed))
        scores = score_notes(notes, predictions, experiment.recipe.beta, coarse_map)
        scores_by_seed.append(scores | score_seen_and_unseen(notes, predictions, train_mentions))
    bootstrap = BootstrapScores.from_predictions(notes, predictions_by_seed)
    summary = {
        "mean": _nested_mean(scores_by_seed),
        "std": {metric: _standard_deviation(values) for metric, values in bootstrap.values.items()},
        "intervals": bootstrap.intervals(),
        "seeds": [{"seed": seed} | scores for seed, scores in zip(cells, scores_by_seed, strict=True)],
    }
    return summary, bootstrap


def _standard_deviation(values: np.ndarray) -> float | None:
    return float(values.std(ddof=1)) if len(values) > 1 else None


def _nested_mean(values: Sequence[Any]) -> Any:
    """Average numbers, or nested dicts key by key. A type that only some seeds predicted is averaged over those."""
    if not isinstance(values[0], dict):
        return float(np.mean(values))
    keys = dict.fromkeys(key for scores in values for key in scores)
    return {key: _nested_mean([scores[key] for scores in values if key in scores]) for key in keys}


def _compare_rows(rows: list[Row], test_name: str, bootstraps: dict[str, BootstrapScores]) -> list[dict[str, Any]]:
    """Compare each row with its reference on one test set, and adjust the p-values for the number of comparisons."""
    comparisons: list[dict[str, Any]] = []
    for row in rows:
        if row.label in bootstraps and row.reference in bootstraps:
            names = {"row": row.label, "against": row.reference, "test": test_name}
            comparisons.append(names | compare_systems(bootstraps[row.reference], bootstraps[row.label]))
    adjusted = holm_adjust([comparison["p_bootstrap"] for comparison in comparisons])
    for comparison, p_value in zip(comparisons, adjusted, strict=True):
        comparison["p_adjusted"] = p_value
        comparison["verdict"] = comparison_verdict(comparison["difference"], p_value)
    return comparisons


def _analyse_errors(experiment: Experiment) -> dict[str, Any]:
    """Break down the errors of the analysed cell, and add its domain shift results if it has any."""
    analysed = experiment.find_analysed_cell()
    assert analysed
    row, cell = analysed
    confusions, counts_by_kind = {}, {}
    for name, notes in experiment.tests.items():
        pairs = list(pair_spans(notes, cell.read_predictions(experiment.test_fingerprints[name])))
        confusions[name] = confusion_matrix(pairs)
        counts_by_kind[name] = dict(Counter(pair.kind for pair in pairs))
    shift = cell.read(experiment.analysis_name) or {"sets": {}, "plots": {}}
    return {
        "row": row.label,
        "seed": row.seeds[0],
        "shift": shift["sets"],
        "plots": shift["plots"],
        "confusion": confusions,
        "kinds": counts_by_kind,
    }
