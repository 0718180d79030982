"""Compare an adapted checkpoint with its base, and with a control that saw as many tokens of general text.

python -m perf.adaptation DATA --out DIR
"""

import shutil
from pathlib import Path
from typing import Literal

import cyclopts

import bingli
from perf.adaptation.data import (
    cmedqaner_labels,
    general_tokens,
    hospital_labels,
    medical_tokens,
    scored_sets,
    task_tokens,
)
from runkit.files import read_json
from tagging.benchmark.report import RESULTS
from tagging.benchmark.run import run_benchmark
from tagging.benchmark.settings import BenchmarkRecipe, Labels, ModelEntry
from tokenization.settings import DEFAULT_MODEL

# The settings were chosen on cMedQANER's dev set, with other seeds.
_FIRST_PHASE = bingli.PretrainSettings(
    layers=2,
    batch_size=16,
    max_steps=60,
    learning_rate=4e-4,
    schedule="wsd",
    warmup_share=0.05,
    mask_rate=0.3,
    dropout=0,
    heldout_tokens=10_000,
)
_SECOND_PHASE = _FIRST_PHASE.model_copy(update={"max_steps": 100, "learning_rate": 2e-4})
_FINETUNE = bingli.FinetuneSettings(
    layers=2, epochs=2, min_steps=80, learning_rate=2e-4, head_learning_rate=3e-3, dropout=0.1
)
# The hospitals' notes are longer, so fewer of them make a step.
_FINETUNE_BY_TASK = {
    "cmedqaner": _FINETUNE,
    "hospitals": _FINETUNE.model_copy(update={"batch_size": 4, "min_steps": 70}),
}

_FEW_NOTES = 25
_FEW_NOTES_SEEDS = {"cmedqaner": 8, "hospitals": 3}
_CURVE_BUDGETS: dict[str, list[int | Literal["all"]]] = {
    "cmedqaner": [_FEW_NOTES, 100, "all"],
    "hospitals": [_FEW_NOTES, "all"],
}
_CURVE_SEEDS = 3


def main(data: Path, /, *, out: Path, only: Literal["cmedqaner", "hospitals"] | None = None) -> None:
    """Pretrain the checkpoints, benchmark them and print the results. Finished work is reused.

    Args:
        data: The folder with public/ and hospitals/.
        out: The folder for the corpora, the checkpoints and the benchmarks.
        only: Run the comparison on only one labelled set.
    """
    tasks = {"cmedqaner": cmedqaner_labels(data, out / "cmedqaner" / "labels"), "hospitals": hospital_labels(data)}
    scored = [path for labels in tasks.values() for path in scored_sets(labels)]
    medical = _pretrain(medical_tokens(data, out / "medical", scored), DEFAULT_MODEL, _FIRST_PHASE, out / "medical")
    general_text = general_tokens(data, out / "general")
    general = _pretrain(general_text, DEFAULT_MODEL, _FIRST_PHASE, out / "general")
    control = _pretrain(general_text, general, _SECOND_PHASE, out / "control")

    for name, labels in tasks.items():
        if only in (None, name):
            adapted = _pretrain(task_tokens(labels, data, out / name), medical, _SECOND_PHASE, out / name)
            _benchmark(_few_notes(name, labels, adapted, control), out / name, "few-notes")
            _benchmark(_learning_curve(name, labels, adapted), out / name, "curve")


def _pretrain(tokens: Path, model: str, settings: bingli.PretrainSettings, out: Path) -> str:
    return str(bingli.pretrain_mlm(tokens, out / "pretrain", model, settings) / "model")


def _few_notes(task: str, labels: Labels, adapted: str, control: str) -> BenchmarkRecipe:
    """Return the main comparison: with few labels, where published gains are largest."""
    models = [
        ModelEntry(name="base", model=DEFAULT_MODEL),
        ModelEntry(name="control", model=control),
        ModelEntry(name="adapted", model=adapted),
        # A row has one reference, so the checkpoint is listed twice. Both rows use the same taggers.
        ModelEntry(name="adapted, again", model=adapted, against="control"),
    ]
    return BenchmarkRecipe(
        labels=labels,
        models=models,
        finetune=_FINETUNE_BY_TASK[task],
        label_budget=[_FEW_NOTES],
        seeds=_FEW_NOTES_SEEDS[task],
    )


def _learning_curve(task: str, labels: Labels, adapted: str) -> BenchmarkRecipe:
    models = [ModelEntry(name="base", model=DEFAULT_MODEL), ModelEntry(name="adapted", model=adapted)]
    return BenchmarkRecipe(
        labels=labels,
        models=models,
        finetune=_FINETUNE_BY_TASK[task],
        label_budget=_CURVE_BUDGETS[task],
        seeds=_CURVE_SEEDS,
    )


def _benchmark(recipe: BenchmarkRecipe, out: Path, name: str) -> None:
    """Run a benchmark, keep its report as `name` in `out`, and print its results."""
    # The benchmarks share a folder, so that a cell that is in both is trained once.
    benchmark = run_benchmark(recipe, out / "benchmark", overwrite=True)
    report = shutil.copy(benchmark / "report.html", out / f"{name}.html")
    shutil.copy(benchmark / RESULTS, out / f"{name}.json")
    results = read_json(benchmark / RESULTS)
    if results["failures"]:
        raise SystemExit(f"Some cells failed: see {report}")
    print(f"\n{report}")
    _print_results(results)


def _print_results(results: dict) -> None:
    for row in results["rows"]:
        for test, scores in row["tests"].items():
            print(f"{test}: {row['label']}: F1 {100 * scores['mean']['f1']:.1f} ±{100 * scores['std']['f1']:.1f}")
    for comparison in results["comparisons"]:
        low, high = (100 * bound for bound in comparison["interval"])
        print(
            f"{comparison['test']}: {comparison['row']} against {comparison['against']}: "
            f"{100 * comparison['difference']:+.1f} ({low:+.1f} to {high:+.1f}), {comparison['verdict']}",
            flush=True,
        )


if __name__ == "__main__":
    cyclopts.run(main)
