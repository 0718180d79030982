"""A benchmark's results as one page, and as JSON, CSV and Markdown."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runkit.files import atomic_text, write_json
from runkit.page import write_page
from runkit.tables import as_markdown, write_csv
from tagging.analysis.errors import PAIR_HEADINGS, Pair, pair_up
from tagging.benchmark.study import Study
from tagging.benchmark.tables import build_tables

RESULTS = "results.json"
OUTPUTS = (RESULTS, "results.csv", "report.html", "report.md", "tables", "errors.csv")

_TEMPLATE = Path(__file__).parents[1] / "templates" / "benchmark.html"
_MEASURES = ("precision", "recall", "f1", "f_beta", "char_recall", "leak_free_notes", "token_accuracy")
_MOST_ERRORS_SHOWN = 200


def write_report(study: Study, results: dict[str, Any], folder: Path) -> None:
    tables = build_tables(results)
    write_json(folder / RESULTS, results)
    write_csv(folder / "results.csv", ("system", "method", "seed", "test", "status", *_MEASURES), _long_rows(results))
    for name, table in tables.items():
        table.write_csv(folder / "tables" / f"{name}.csv")
    with atomic_text(folder / "report.md") as stream:
        opening = [
            f"{mark}{as_markdown(results[key])}\n" for mark, key in (("# ", "title"), ("", "remark")) if results[key]
        ]
        stream.write("\n".join([*opening, *(table.markdown() for table in tables.values())]))
    errors = _errors(study) if study.recipe.errors else {}
    if study.recipe.errors:
        rows = ([*place, *pair.row()] for place, pairs in errors.items() for pair in pairs)
        write_csv(folder / "errors.csv", ("system", "test", *PAIR_HEADINGS), rows)
    causes: dict[tuple[str, str], list[int]] = {}
    for failure in results["failures"]:
        causes.setdefault((failure["row"], failure["cause"]), []).append(failure["seed"])
    page = {"tables": tables, "errors": errors, "most_errors": _MOST_ERRORS_SHOWN, "causes": causes}
    write_page(_TEMPLATE, folder / "report.html", **results, **page)


def _long_rows(results: dict[str, Any]) -> Iterator[list[Any]]:
    for row in results["rows"]:
        for name, test in row["tests"].items():
            for scores in test["seeds"]:
                yield [row["system"], row["method"], scores["seed"], name, "done", *(scores[key] for key in _MEASURES)]
        for failure in results["failures"]:
            if failure["row"] == row["label"]:
                yield [row["system"], row["method"], failure["seed"], "", "failed", *[""] * len(_MEASURES)]


def _errors(study: Study) -> dict[tuple[str, str], list[Pair]]:
    """Of each system's first seed, with the misses first."""
    errors = {}
    for row in study.rows:
        cell = None if row.method else next(iter(study.finished(row).values()), None)
        for name, notes in study.tests.items() if cell else ():
            assert cell
            pairs = [
                pair for pair in pair_up(notes, cell.predictions(study.fingerprints[name])) if pair.kind != "correct"
            ]
            errors[row.label, name] = sorted(pairs, key=lambda pair: (pair.kind != "missed", pair.kind == "spurious"))
    return errors
