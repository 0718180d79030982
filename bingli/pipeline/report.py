"""The results of a run, as JSON and as a page. Neither holds note text."""

from pathlib import Path
from typing import Any

from bingli.pipeline.recipe import Recipe
from pretrain.training.metrics import read_metrics
from runkit.files import read_json, write_json
from runkit.manifest import MANIFEST
from runkit.page import Curve, write_page

REPORT, RESULTS = "report.html", "results.json"
_TEMPLATE = Path(__file__).parent / "templates" / "run.html"


def write_report(recipe: Recipe, out: Path, scores: dict[str, dict[str, Any]]) -> None:
    """`scores` is by checkpoint, then by test set."""
    tuned = {name: read_json(out / "taggers" / name / "report.json") for name in scores}
    tests = {}
    if labels := recipe.labels:
        tests = {
            name: "within-hospital" if path in labels.within else "cross-hospital"
            for name, path in labels.tests().items()
        }
    results: dict[str, Any] = {
        "format_version": 1,
        "title": recipe.title,
        "remark": recipe.remark,
        "corpus": read_json(out / "corpus" / "report.json"),
        "tokenize": read_json(out / "tokens" / "report.json"),
        "word2vec": read_json(out / "word2vec" / MANIFEST)["resolved"],
        "pretrain": read_json(out / "pretrain" / "report.json"),
        "finetune": {
            name: {"best_epoch": each.get("best_epoch"), "dev_f1": each["dev"]["f1"]} for name, each in tuned.items()
        },
        "tests": tests,
        "scores": scores,
    }
    write_json(out / RESULTS, results)
    heldout, steps = results["pretrain"]["heldout"], results["pretrain"]["steps"]
    loss = Curve.of(
        [(row["step"], row["loss"]) for row in read_metrics(out / "pretrain")],
        [(0, heldout["before"]["loss"]), (steps, heldout["after"]["loss"])],
    )
    types = sorted({kind for by_test in scores.values() for row in by_test.values() for kind in row["by_type"]})
    layers = recipe.with_shared(recipe.pretrain).layers
    write_page(_TEMPLATE, out / REPORT, loss=loss, types=types, layers=layers, **results)
