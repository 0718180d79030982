"""The report's tables of scores, built from `results.json`.

A table's name is also the name of its CSV file, and its column headings are that file's header.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from runkit.tables import Table
from tagging.benchmark.formatting import (
    NO_VALUE,
    Results,
    RowResults,
    format_f1,
    format_interval,
    format_p_value,
    format_percent,
    format_with_unit,
    ungrouped_columns,
)

# A row's results on one test set.
_TestResults = dict[str, Any]
# For each column heading, the function that formats the column's value.
_Formatters = dict[str, Callable[[_TestResults], str]]


def build_score_tables(results: Results) -> list[Table]:
    """Return the tables in the order of `report.md`. A table that does not apply has no rows."""
    return [
        _comparisons_table(results),
        _models_table(results),
        _coverage_table(results),
        _methods_table(results),
        _types_table(results),
        _other_scores_table(results),
        _seen_table(results),
        _seen_by_type_table(results),
    ]


def _comparisons_table(results: Results) -> Table:
    note = (
        "The difference in strict F1, with a 95% confidence interval over patients and seeds. The bootstrap test is "
        "paired by patient, and its p-value is adjusted by Holm's method for all the comparisons on that test set. "
        'The verdict is "better" or "worse" only if this p-value is below 0.05. McNemar\'s test counts the labelled '
        "spans that only one of the two models finds. It ignores precision, patients and seeds."
    )
    # A dictionary has no parameters, and does not depend on the seed.
    if any(len(row["cells"]) == 1 and row["cost"]["parameters"] for row in results["rows"]):
        note += " For a model with one seed, the verdict holds only for that training run. Another seed may reverse it."
    columns = ungrouped_columns(
        "Model", "Against", "Test set", "Difference", "95% interval", "Bootstrap p", "McNemar p", "Verdict"
    )
    row_order = [row["label"] for row in results["rows"]]
    comparisons = sorted(results["comparisons"], key=lambda comparison: row_order.index(comparison["row"]))
    lines = [
        [
            comparison["row"],
            comparison["against"],
            comparison["test"],
            format_percent(comparison["difference"], signed=True),
            format_interval(comparison["interval"], signed=True),
            format_p_value(comparison["p_adjusted"]),
            format_p_value(comparison["p_mcnemar"]),
            comparison["verdict"],
        ]
        for comparison in comparisons
    ]
    return Table("comparisons", "Is it really better?", note, columns, lines, labels=3)


def _models_table(results: Results) -> Table:
    devices = sorted({device for row in results["rows"] if "cost" in row for device in row["cost"]["devices"]})
    note = (
        "Strict precision (P), recall (R) and F1: the mean over seeds, with the standard deviation of F1. FLOPs counts "
        f"the matrix multiplications for one test note. Speed was measured on {' and '.join(devices)}, "
        "possibly while other models were training."
    )
    rows = _rows_without_method(results)
    formatters = {"P": _mean_of("precision"), "R": _mean_of("recall"), "F1": format_f1}
    columns, lines = _lay_out_by_test(results, rows, formatters)
    columns += ungrouped_columns("Seeds", "Params", "FLOPs", "Notes/s")
    for line, row in zip(lines, rows, strict=True):
        cost = row.get("cost", {})
        line.append(str(len(row["cells"])))
        line += [format_with_unit(cost.get(key)) for key in ("parameters", "flops_per_note", "notes_per_second")]
    return Table("models", "Within and across hospitals", note, columns, lines)


def _coverage_table(results: Results) -> Table:
    note = (
        'The 95% confidence interval of strict F1 is over patients and seeds. "Covered" is the share of PHI characters '
        'inside any predicted span. "No leak" is the share of the notes with PHI in which all the PHI is covered.'
    )
    formatters: _Formatters = {
        "F1 interval": lambda test: format_interval(test["intervals"]["f1"]),
        "Covered": _mean_of("char_recall"),
        "No leak": _mean_of("leak_free_notes"),
    }
    columns, lines = _lay_out_by_test(results, results["rows"], formatters)
    return Table("hiding", "Confidence intervals and PHI coverage", note, columns, lines)


def _methods_table(results: Results) -> Table:
    differences = {
        (comparison["row"], comparison["test"]): comparison["difference"] for comparison in results["comparisons"]
    }
    systems_with_methods = {row["system"] for row in results["rows"] if row["method"]}
    lines = []
    for row in results["rows"]:
        if row["system"] not in systems_with_methods:
            continue
        line = [_format_label(row)]
        for name in results["tests"]:
            f1 = format_f1(row["tests"][name]) if name in row["tests"] else "failed"
            change = format_percent(differences.get((row["label"], name)), signed=True) if row["method"] else ""
            line += [f1, change]
        lines.append(line)
    note = "Strict F1, and its change from the same model trained without the method."
    return Table("methods", "Generalisation methods", note, _columns_by_test(results, ("F1", "Change")), lines)


def _types_table(results: Results) -> Table:
    types = dict.fromkeys(span_type for dataset in results["data"].values() for span_type in dataset["mentions"])
    lines = []
    for row in _rows_without_method(results):
        for name, test in row["tests"].items():
            by_type = test["mean"]["by_type"]
            type_f1s = [_format_score(by_type.get(span_type), "f1") for span_type in types]
            lines.append([_format_label(row), name, *type_f1s, _format_score(test["mean"], "f1")])
    columns = ungrouped_columns("Model", "Test set", *types, "Overall")
    return Table("types", "F1 by type", "Strict F1: the mean over seeds.", columns, lines, labels=2)


def _other_scores_table(results: Results) -> Table:
    note = (
        '"Macro" is the mean F1 of the types. "Blind" is F1 when only the boundaries must match, not the type. '
        '"Coarse" is F1 after fine types are mapped to coarse types. "Tokens" is the tag accuracy over words and '
        "Chinese characters."
    )
    formatters = {
        f"F{results['beta']:g}": _mean_of("f_beta"),
        "Macro": _mean_of("f1", group="macro"),
        "Blind": _mean_of("f1", group="type_blind"),
        "Coarse": _mean_of("f1", group="coarse"),
        "Tokens": _mean_of("token_accuracy"),
    }
    columns, lines = _lay_out_by_test(results, results["rows"], formatters)
    return Table("scores", "Other scores", note, columns, lines)


def _seen_table(results: Results) -> Table:
    note = "Strict F1 and recall (R) for spans whose text is labelled in the training notes (seen), and for the rest."
    formatters = {
        "Seen F1": _mean_of("f1", group="seen"),
        "Seen R": _mean_of("recall", group="seen"),
        "Unseen F1": _mean_of("f1", group="unseen"),
        "Unseen R": _mean_of("recall", group="unseen"),
    }
    columns, lines = _lay_out_by_test(results, _rows_without_method(results), formatters)
    return Table("seen", "Seen and unseen mentions", note, columns, lines)


def _seen_by_type_table(results: Results) -> Table:
    types = dict.fromkeys(span_type for dataset in results["data"].values() for span_type in dataset["mentions"])
    metrics = {"P": "precision", "R": "recall", "F1": "f1"}
    lines = []
    for row in _rows_without_method(results):
        for (name, test), span_type in product(row["tests"].items(), types):
            seen, unseen = (test["mean"][group]["by_type"].get(span_type) for group in ("seen", "unseen"))
            num_seen, num_unseen = (scores["gold"] if scores else 0 for scores in (seen, unseen))
            if num_seen + num_unseen:
                figures = [_format_score(scores, metric) for scores in (seen, unseen) for metric in metrics.values()]
                unseen_share = format_percent(num_unseen / (num_seen + num_unseen))
                lines.append([_format_label(row), name, span_type, unseen_share, *figures])
    columns = ungrouped_columns("Model", "Test set", "Type", "Unseen (%)")
    columns += [(group, heading) for group in ("Seen", "Unseen") for heading in metrics]
    note = "Strict precision (P), recall (R) and F1 of each type, with the share of its test mentions that are unseen."
    return Table("seen-types", "Seen and unseen mentions by type", note, columns, lines, labels=3)


def _rows_without_method(results: Results) -> list[RowResults]:
    """Return the rows that the main tables show. Methods and snapshots have tables of their own."""
    return [row for row in results["rows"] if not row["method"] and row["snapshot_step"] is None]


def _lay_out_by_test(
    results: Results, rows: list[RowResults], formatters: _Formatters
) -> tuple[list[tuple[str, str]], list[list[str]]]:
    """Return the columns and the lines of a table with a line for each row and a group of columns for each test set."""
    lines = []
    for row in rows:
        line = [_format_label(row)]
        for name in results["tests"]:
            test = row["tests"].get(name)
            line += [formatter(test) if test else "failed" for formatter in formatters.values()]
        lines.append(line)
    return _columns_by_test(results, formatters), lines


def _columns_by_test(results: Results, headings: Iterable[str]) -> list[tuple[str, str]]:
    return ungrouped_columns("Model") + [(name, heading) for name in results["tests"] for heading in headings]


def _mean_of(metric: str, group: str | None = None) -> Callable[[_TestResults], str]:
    """Return a formatter for the mean of a metric over the seeds. `group` selects nested scores, such as "macro"."""

    def formatter(test: _TestResults) -> str:
        scores = test["mean"][group] if group else test["mean"]
        return _format_score(scores, metric)

    return formatter


def _format_score(scores: dict[str, Any] | None, metric: str) -> str:
    """Format one metric. Without gold spans it means nothing, so no value is shown."""
    if scores is None or scores.get("gold") == 0:
        return NO_VALUE
    return format_percent(scores[metric])


def _format_label(row: RowResults) -> str:
    if row["status"] == "partly failed":
        return f"{row['label']} ({len(row['cells'])} seed(s); the rest failed)"
    return row["label"]
