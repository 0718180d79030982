"""Read two curves from a benchmark's scores: F1 against tokens of pretraining, and F1 against labelled notes."""

from typing import Any

import numpy as np

from tagging.benchmark.experiment import Experiment
from tagging.benchmark.formatting import RowResults
from tagging.benchmark.grid import first_rows
from tagging.benchmark.row import label_at_budget


def describe_snapshot_curves(experiment: Experiment, rows: list[RowResults]) -> list[dict[str, Any]]:
    """Return each model's snapshots and final checkpoint with their tokens seen, and the best on the dev set."""
    dev_f1 = {row["label"]: row["dev_f1"] for row in rows if row["cells"]}
    curves = []
    for name, final_row in first_rows(experiment.rows).items():
        snapshot_rows = [row for row in experiment.rows if row.name == name and row.snapshot_step is not None]
        run = final_row.pretraining_run()
        if not snapshot_rows or run is None:
            continue
        tokens_seen = run.tokens_seen()
        steps = {row.label: row.snapshot_step or 0 for row in snapshot_rows}
        steps[label_at_budget(final_row.series, snapshot_rows[0].label_budget)] = max(tokens_seen)
        points = [
            {"row": label, "step": step, "tokens_seen": tokens_seen[step], "dev_f1": dev_f1[label]}
            for label, step in steps.items()
            if label in dev_f1
        ]
        if points:
            # The later of equal points wins: it has trained longer.
            best = max(reversed(points), key=lambda point: point["dev_f1"])
            curves.append({"model": name, "against": snapshot_rows[0].reference, "points": points, "best": best["row"]})
    return curves


def learning_curves(rows: list[RowResults]) -> dict[str, list[RowResults]]:
    """Return the scored rows of each series that has several label budgets, fewest notes first."""
    rows_by_series: dict[str, list[RowResults]] = {}
    for row in rows:
        if row["cells"]:
            rows_by_series.setdefault(row["series"], []).append(row)
    return {
        series: sorted(series_rows, key=lambda row: row["training_notes"])
        for series, series_rows in rows_by_series.items()
        if len(series_rows) > 1
    }


def estimate_labels_saved(rows: list[RowResults], comparisons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each comparison on a learning curve, estimate how many more notes the reference needs for the same F1.

    A figure is None if the reference's curve does not reach that F1, or starts above it.
    """
    rows_by_label = {row["label"]: row for row in rows}
    curves = learning_curves(rows)
    estimates = []
    for comparison in comparisons:
        row, reference = rows_by_label[comparison["row"]], rows_by_label[comparison["against"]]
        if row["series"] not in curves or reference["series"] not in curves:
            continue
        test = comparison["test"]
        curve = [(point["training_notes"], point["tests"][test]["mean"]["f1"]) for point in curves[reference["series"]]]
        notes, reference_f1 = row["training_notes"], reference["tests"][test]["mean"]["f1"]
        gains = [comparison["difference"], *(comparison["interval"] or ())]
        saved, *interval = [notes_saved(curve, notes, reference_f1 + gain) for gain in gains]
        names = {key: comparison[key] for key in ("row", "against", "test", "verdict")}
        estimates.append(names | {"notes": notes, "notes_saved": saved, "interval": interval or None})
    return estimates


def notes_saved(curve: list[tuple[float, float]], notes: float, f1: float) -> float | None:
    """Return how many more than `notes` the (notes, F1) `curve` needs to reach `f1`, or None if that is off the curve.

    Between two points, F1 is taken to be linear in the logarithm of the number of notes.
    """
    sizes, scores = np.array(curve).T
    # More labels do not make a model worse, so a dip is noise.
    scores = np.maximum.accumulate(scores)
    if not scores[0] <= f1 <= scores[-1]:
        return None
    if f1 == np.interp(notes, sizes, scores):
        return 0.0
    return float(np.exp(np.interp(f1, scores, np.log(sizes))) - notes)
