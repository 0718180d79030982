"""The report's tables and charts of learning curves and snapshots, built from `results.json`."""

from typing import Any

from runkit.charts import LineChart, Point
from runkit.tables import Table
from tagging.benchmark.curves import learning_curves
from tagging.benchmark.formatting import NO_VALUE, Results, format_count, format_f1, format_percent, ungrouped_columns


def build_curve_tables(results: Results) -> list[Table]:
    """Return the tables in the order of `report.md`. A table that does not apply has no rows."""
    return [_learning_curve_table(results), _labels_saved_table(results), _snapshots_table(results)]


def learning_curve_charts(results: Results) -> dict[str, LineChart]:
    """Return a chart of F1 against the number of labelled notes for each test set. Methods are left out."""
    curves = {series: rows for series, rows in learning_curves(results["rows"]).items() if not rows[0]["method"]}
    charts = {}
    for test in results["tests"] if curves else ():
        lines = {
            series: [(row["training_notes"], 100 * row["tests"][test]["mean"]["f1"]) for row in rows]
            for series, rows in curves.items()
        }
        charts[test] = LineChart.from_lines(lines, log_x=True)
    return charts


def snapshot_charts(results: Results) -> dict[str, LineChart]:
    """Return a chart of F1 against tokens seen for each model with snapshots: a line for dev, and one per test set."""
    rows = {row["label"]: row for row in results["rows"]}
    charts = {}
    for curve in results["snapshots"]:
        lines: dict[str, list[Point]] = {name: [] for name in ("dev", *results["tests"])}
        for point in curve["points"]:
            lines["dev"].append((point["tokens_seen"], 100 * point["dev_f1"]))
            for name, test in rows[point["row"]]["tests"].items():
                lines[name].append((point["tokens_seen"], 100 * test["mean"]["f1"]))
        charts[curve["model"]] = LineChart.from_lines(lines)
    return charts


def _learning_curve_table(results: Results) -> Table:
    note = (
        "Strict F1 after training on whole patients with at most the budget's number of notes. Each seed draws other "
        "patients. For one seed, all models get the same patients, and a larger budget only adds to them."
    )
    lines = []
    for series, rows in learning_curves(results["rows"]).items():
        for row in rows:
            test_scores = [format_f1(row["tests"][name]) for name in results["tests"]]
            sizes = [str(row["label_budget"] or "all"), f"{row['training_notes']:,.0f}"]
            lines.append([series, *sizes, format_percent(row["dev_f1"]), *test_scores])
    columns = ungrouped_columns("Model", "Budget", "Notes", "Dev", *results["tests"])
    return Table("learning-curve", "Learning curve", note, columns, lines)


def _labels_saved_table(results: Results) -> Table:
    note = (
        "How many more labelled notes the reference needs to reach the model's F1, read from the reference's curve. "
        f"The interval is that of the difference in F1, read in the same way. {NO_VALUE} means that the F1 lies "
        "outside the curve, so another budget is needed to tell. Trust a saving only if the verdict is better."
    )
    lines = [
        [saving["row"], saving["against"], saving["test"], *_format_saving(saving), saving["verdict"]]
        for saving in results["labels_saved"]
    ]
    columns = ungrouped_columns("Model", "Against", "Test set", "Notes saved", "95% interval", "Verdict")
    return Table("labels-saved", "How many labels does it save?", note, columns, lines, labels=3)


def _format_saving(saving: dict[str, Any]) -> list[str]:
    def format_notes(notes: float | None) -> str:
        return NO_VALUE if notes is None else format_count(round(notes))

    interval = saving["interval"] or []
    has_interval = any(bound is not None for bound in interval)
    return [format_notes(saving["notes_saved"]), " to ".join(map(format_notes, interval)) if has_interval else NO_VALUE]


def _snapshots_table(results: Results) -> Table:
    note = (
        "Strict F1 after fine-tuning each snapshot. The best is chosen by its mean F1 on the dev set alone. Under a "
        "learning rate that decays, an early snapshot is worse than a whole run of the same length would be."
    )
    rows = {row["label"]: row for row in results["rows"]}
    lines = []
    for curve in results["snapshots"]:
        for point in curve["points"]:
            test_scores = [format_f1(test) for test in rows[point["row"]]["tests"].values()]
            figures = [format_count(point["tokens_seen"]), format_percent(point["dev_f1"]), *test_scores]
            lines.append([point["row"], *figures, "best on dev" if point["row"] == curve["best"] else ""])
    columns = ungrouped_columns("Model", "Tokens seen", "Dev", *results["tests"], "Choice")
    return Table("snapshots", "Which snapshot is best?", note, columns, lines)
