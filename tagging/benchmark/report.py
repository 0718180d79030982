"""Write a benchmark's results as an HTML page, and as JSON, CSV and Markdown."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from runkit.files import atomic_text, write_json
from runkit.page import write_page
from runkit.tables import Table, as_markdown, write_csv
from tagging.analysis.errors import PAIR_HEADINGS, SpanPair, find_errors
from tagging.benchmark.analysis_tables import build_analysis_tables
from tagging.benchmark.curve_tables import build_curve_tables, learning_curve_charts, snapshot_charts
from tagging.benchmark.experiment import Experiment
from tagging.benchmark.formatting import Results
from tagging.benchmark.score_tables import build_score_tables

RESULTS = "results.json"
OUTPUTS = (RESULTS, "results.csv", "report.html", "report.md", "tables", "errors.csv")

_TEMPLATE = Path(__file__).parents[1] / "templates" / "benchmark.html"
_CSV_METRICS = ("precision", "recall", "f1", "f_beta", "char_recall", "leak_free_notes", "token_accuracy")
_MAX_ERRORS_SHOWN = 200
# Missed PHI matters most, so it is listed first.
_ERROR_ORDER = {"missed": 0, "wrong edges": 1, "wrong type": 1, "spurious": 2}


def write_report(experiment: Experiment, results: Results, folder: Path) -> None:
    """Write all the `OUTPUTS`. They quote the notes only if the recipe asks for `errors`."""
    all_tables = [*build_score_tables(results), *build_curve_tables(results), *build_analysis_tables(results)]
    tables = {table.name: table for table in all_tables if table.rows}

    write_json(folder / RESULTS, results)
    headings = ("system", "method", "seed", "test", "status", *_CSV_METRICS, "label_budget")
    write_csv(folder / "results.csv", headings, _csv_rows(results))
    for name, table in tables.items():
        table.write_csv(folder / "tables" / f"{name}.csv")
    _write_markdown(folder / "report.md", results, tables.values())

    errors = {}
    if experiment.recipe.errors:
        errors = _collect_errors(experiment)
        rows = ([label, test, *pair.csv_row()] for (label, test), pairs in errors.items() for pair in pairs)
        write_csv(folder / "errors.csv", ("system", "test", *PAIR_HEADINGS), rows)
    write_page(
        _TEMPLATE,
        folder / "report.html",
        **results,
        tables=tables,
        learning_curve_charts=learning_curve_charts(results),
        snapshot_charts=snapshot_charts(results),
        errors=errors,
        max_errors=_MAX_ERRORS_SHOWN,
        failed_seeds=_group_failed_seeds(results),
    )


def _csv_rows(results: Results) -> Iterator[list[Any]]:
    """Yield a line for each complete cell and test set, and a line for each failed cell."""
    for row in results["rows"]:
        budget = row["label_budget"] or ""
        for test_name, test in row["tests"].items():
            for scores in test["seeds"]:
                metrics = [scores[metric] for metric in _CSV_METRICS]
                yield [row["system"], row["method"], scores["seed"], test_name, "done", *metrics, budget]
        for failure in results["failures"]:
            if failure["row"] == row["label"]:
                no_metrics = [""] * len(_CSV_METRICS)
                yield [row["system"], row["method"], failure["seed"], "", "failed", *no_metrics, budget]


def _write_markdown(path: Path, results: Results, tables: Iterable[Table]) -> None:
    parts = []
    if results["title"]:
        parts.append(f"# {as_markdown(results['title'])}\n")
    if results["remark"]:
        parts.append(f"{as_markdown(results['remark'])}\n")
    parts += [f"{as_markdown(warning)}\n" for warning in results["warnings"]]
    parts += [table.markdown() for table in tables]
    with atomic_text(path) as stream:
        stream.write("\n".join(parts))


def _collect_errors(experiment: Experiment) -> dict[tuple[str, str], list[SpanPair]]:
    """Return the errors of each system's first complete seed, by the row's label and the name of the test set."""
    errors = {}
    for row in experiment.rows:
        if row.method or row.snapshot_step is not None:
            continue
        cell = next(iter(experiment.complete_cells(row).values()), None)
        if cell is None:
            continue
        for name, notes in experiment.tests.items():
            pairs = find_errors(notes, cell.read_predictions(experiment.test_fingerprints[name]))
            errors[row.label, name] = sorted(pairs, key=lambda pair: _ERROR_ORDER[pair.kind])
    return errors


def _group_failed_seeds(results: Results) -> dict[tuple[str, str], list[int]]:
    """Group the failed seeds by row and cause, so that the page shows each cause once."""
    seeds: dict[tuple[str, str], list[int]] = {}
    for failure in results["failures"]:
        seeds.setdefault((failure["row"], failure["cause"]), []).append(failure["seed"])
    return seeds
