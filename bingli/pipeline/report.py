"""Write the results of `bingli run` as JSON and as an HTML page. Neither holds note text."""

from pathlib import Path
from typing import Any

from bingli.pipeline.recipe import Recipe
from pretrain.training.metrics import read_metrics
from runkit.files import read_json, write_json
from runkit.manifest import MANIFEST
from runkit.page import Curve, write_page

REPORT_FILE = "report.html"
RESULTS_FILE = "results.json"
_TEMPLATE = Path(__file__).parent / "templates" / "run.html"


def write_report(recipe: Recipe, out: Path, scores: dict[str, dict[str, Any]]) -> None:
    """Collect the stages' reports from `out`. `scores` is keyed by checkpoint, then by test set."""
    results: dict[str, Any] = {
        "format_version": 1,
        "title": recipe.title,
        "remark": recipe.remark,
        "corpus": read_json(out / "corpus" / "report.json"),
        "tokenize": read_json(out / "tokens" / "report.json"),
        "word2vec": read_json(out / "word2vec" / MANIFEST)["resolved"],
        "pretrain": read_json(out / "pretrain" / "report.json"),
        "finetune": {checkpoint: _finetune_summary(out / "taggers" / checkpoint) for checkpoint in scores},
        "tests": _describe_test_sets(recipe),
        "scores": scores,
    }
    write_json(out / RESULTS_FILE, results)

    test_scores = [score for by_test in scores.values() for score in by_test.values()]
    write_page(
        _TEMPLATE,
        out / REPORT_FILE,
        loss=_loss_curve(out / "pretrain", results["pretrain"]),
        types=sorted({entity_type for score in test_scores for entity_type in score["by_type"]}),
        layers=recipe.with_top_level(recipe.pretrain).layers,
        **results,
    )


def _finetune_summary(tagger: Path) -> dict[str, Any]:
    report = read_json(tagger / "report.json")
    return {"best_epoch": report.get("best_epoch"), "dev_f1": report["dev"]["f1"]}


def _describe_test_sets(recipe: Recipe) -> dict[str, str]:
    if not recipe.labels:
        return {}
    within = recipe.labels.within
    tests = recipe.labels.tests()
    return {name: "within-hospital" if path in within else "cross-hospital" for name, path in tests.items()}


def _loss_curve(folder: Path, report: dict[str, Any]) -> Curve:
    training = [(row["step"], row["loss"]) for row in read_metrics(folder)]
    heldout = [(0, report["heldout"]["before"]["loss"]), (report["steps"], report["heldout"]["after"]["loss"])]
    return Curve.from_points(training, heldout)
