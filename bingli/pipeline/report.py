"""Write the results of `bingli run` as JSON, and as a page in English and in Chinese.

None holds note text, except for the neighbour lists that a recipe asks for.
"""

from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from bingli.pipeline.comparison import BENCHMARK_FOLDER, checkpoint_names
from bingli.pipeline.conclusion import Conclusion, Sentence, draw_conclusion, loss_trend, main_comparisons
from bingli.pipeline.embeddings import describe_embedder, list_neighbours
from bingli.pipeline.recipe import Recipe
from pretrain.training.metrics import HELDOUT_FILE, read_metrics
from runkit.charts import LineChart
from runkit.files import read_json, write_json
from runkit.manifest import MANIFEST
from runkit.page import write_page
from runkit.progress import say
from tagging.benchmark.curve_tables import learning_curve_charts, snapshot_charts
from tagging.benchmark.formatting import Results, format_f1

REPORT_FILE = "report.html"
RESULTS_FILE = "results.json"
# The report's page for each language in `messages/`.
PAGES = {"en": REPORT_FILE, "zh-CN": "report.zh-CN.html"}

_TEMPLATE = Path(__file__).parent / "templates" / "run.html"


class Messages:
    """The report's text in one language. The report of an update calls the base model "the previous checkpoint"."""

    def __init__(self, language: str, is_update: bool = False) -> None:
        path = Path(__file__).parent / "messages" / f"{language}.yaml"
        self.by_key: dict[str, Any] = yaml.safe_load(path.read_text(encoding="utf-8"))
        update_messages = self.by_key.pop("in_an_update")
        if is_update:
            self.by_key |= update_messages

    def text(self, key: str, **values: Any) -> str:
        return self.by_key[key].format(**values)

    def render(self, sentence: Sentence) -> str:
        values = sentence.values.items()
        texts = {name: self.render(value) if isinstance(value, Sentence) else value for name, value in values}
        return self.text(sentence.key, **texts)


def write_report(recipe: Recipe, out: Path, scores: dict[str, dict[str, Any]], benchmark: Results | None) -> None:
    """Collect the stages' reports from `out`. `scores` are those of `taggers/`, by checkpoint and then by test set."""
    results = _collect_results(recipe, out, scores, benchmark)
    conclusion = draw_conclusion(recipe, results, benchmark)
    english = Messages("en", is_update=recipe.after is not None)
    results["conclusion"] = [english.render(sentence) for sentence in (*conclusion.verdicts, *conclusion.findings)]
    results["advice"] = [english.render(sentence) for sentence in conclusion.advice]
    write_json(out / RESULTS_FILE, results)
    for language in PAGES:
        _write_page(recipe, out, results, benchmark, conclusion, language)
    for sentence in conclusion.verdicts:
        say(english.render(sentence))


def _collect_results(
    recipe: Recipe, out: Path, scores: dict[str, dict[str, Any]], benchmark: Results | None
) -> dict[str, Any]:
    pretraining = read_json(out / "pretrain" / "report.json")
    curve = read_metrics(out / "pretrain", HELDOUT_FILE) or _curve_from_report(pretraining)
    return {
        "format_version": 1,
        "title": recipe.title,
        "remark": recipe.remark,
        "corpus": read_json(out / "corpus" / "report.json"),
        "tokenize": read_json(out / "tokens" / "report.json"),
        "word2vec": read_json(out / "word2vec" / MANIFEST)["resolved"],
        "pretrain": pretraining,
        "heldout_curve": curve,
        "heldout_trend": loss_trend(curve),
        "update": _compare_with_previous(pretraining["heldout"]) if recipe.after else None,
        "corpus_shares": _describe_corpus_shares(recipe, out),
        "embedder": describe_embedder(recipe, out) if recipe.embedder else None,
        "neighbours": list_neighbours(recipe, out),
        "finetune": {checkpoint: _finetune_summary(out / "taggers" / checkpoint) for checkpoint in scores},
        "tests": benchmark["tests"] if benchmark else {},
        "scores": scores,
        "comparisons": main_comparisons(recipe, benchmark) if benchmark else [],
    }


def _compare_with_previous(heldout: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Return the held-out losses of the previous and the new checkpoint, on the new notes and on the old ones."""
    before, after = heldout["before"], heldout["after"]
    keys = {"new_notes": "loss", "old_notes": "replay_loss"}
    return {notes: {"previous": before[key], "adapted": after[key]} for notes, key in keys.items() if key in after}


def _curve_from_report(report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the two ends of the held-out curve, for a run that was finished without a `heldout.jsonl`."""
    return [
        {"step": 0, "tokens_seen": 0} | report["heldout"]["before"],
        {"step": report["steps"], "tokens_seen": report["tokens"]} | report["heldout"]["after"],
    ]


def _describe_corpus_shares(recipe: Recipe, out: Path) -> list[dict[str, Any]]:
    """Return the size and the final held-out loss of each share of the corpus, and last those of the whole."""
    if not recipe.corpus_shares:
        return []
    shares = []
    for share, folder in (recipe.share_folders(out) | {1: out / "pretrain"}).items():
        report = read_json(folder / "report.json")
        shares.append({"share": share, "pieces": report["training_pieces"]} | report["heldout"]["after"])
    return shares


def _finetune_summary(tagger: Path) -> dict[str, Any]:
    report = read_json(tagger / "report.json")
    return {"best_epoch": report.get("best_epoch"), "dev_f1": report["dev"]["f1"]}


def _write_page(
    recipe: Recipe,
    out: Path,
    results: dict[str, Any],
    benchmark: Results | None,
    conclusion: Conclusion,
    language: str,
) -> None:
    messages = Messages(language, is_update=recipe.after is not None)
    write_page(
        _TEMPLATE,
        out / PAGES[language],
        **results | {"conclusion": conclusion},
        language=language,
        other_page=next(page for other, page in PAGES.items() if other != language),
        messages=messages.by_key,
        text=messages.text,
        render=messages.render,
        layers=recipe.with_top_level(recipe.pretrain).layers,
        loss_chart=_loss_chart(out / "pretrain", results["heldout_curve"], messages),
        benchmark=_benchmark_section(recipe, benchmark, messages) if benchmark else None,
    )


def _benchmark_section(recipe: Recipe, benchmark: Results, messages: Messages) -> dict[str, Any]:
    """Return what the page shows of the benchmark. Its table has each model's first row, with all the labels."""
    rows_by_model: dict[str, dict[str, Any]] = {}
    for row in benchmark["rows"]:
        rows_by_model.setdefault(row["model"], row)
    translations = {name: messages.text(name) for name in ("base", "previous", "adapted", "dev")}
    return {
        "rows": {translations.get(row["label"], row["label"]): row for row in rows_by_model.values()},
        "checkpoints": [rows_by_model[name] for name in checkpoint_names(recipe)],
        "types": sorted({name for test in benchmark["tests"] for name in benchmark["data"][test]["mentions"]}),
        "warnings": benchmark["warnings"],
        "learning_curves": {
            test: chart.renamed(translations) for test, chart in learning_curve_charts(benchmark).items()
        },
        "snapshots": [chart.renamed(translations) for chart in snapshot_charts(benchmark).values()],
        "page": f"{BENCHMARK_FOLDER}/report.html",
        "format_f1": format_f1,
    }


def _loss_chart(folder: Path, curve: list[dict[str, Any]], messages: Messages) -> LineChart:
    steps = read_metrics(folder)
    tokens_seen = accumulate(row["tokens"] for row in steps)
    lines = {
        "training_loss": [(tokens, row["loss"]) for tokens, row in zip(tokens_seen, steps, strict=True)],
        "heldout_loss": [(row["tokens_seen"], row["loss"]) for row in curve],
        "replay_loss": [(row["tokens_seen"], row["replay_loss"]) for row in curve if "replay_loss" in row],
        "general_loss": [(row["tokens_seen"], row["general_loss"]) for row in curve if "general_loss" in row],
    }
    return LineChart.from_lines({messages.text(name): line for name, line in lines.items()})
