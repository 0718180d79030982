"""`benchmark`: a recipe, flags, or flags on top of a recipe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bingli.pipeline.recipe_files import BENCHMARK_RECIPES, read_recipe
from runkit.errors import UserError
from runkit.files import AnyPath
from tagging.benchmark.settings import BenchmarkRecipe, BenchmarkSettings, Entry, Labels
from tagging.settings import FinetuneSettings


def benchmark(
    out: AnyPath,
    recipe: AnyPath | None = None,
    *,
    data: AnyPath | None = None,
    train: AnyPath | None = None,
    dev: AnyPath | None = None,
    within: Sequence[AnyPath] = (),
    cross: Sequence[AnyPath] = (),
    models: Sequence[AnyPath] = (),
    deidentifier: AnyPath | None = None,
    settings: BenchmarkSettings | None = None,
    finetune: FinetuneSettings | None = None,
    overwrite: bool = False,
) -> Path:
    """Train and score a grid of taggers, into `out/report.html`. What is given here wins over the recipe."""
    if deidentifier:
        if recipe or data or train or models:
            raise UserError("--deidentifier scores what `fit` has trained. Leave out the recipe, --train and --model.")
        from redaction.analysis.ablation import run_ablation

        return run_ablation(deidentifier, [*within, *cross], dev, Path(out), overwrite)
    from tagging.benchmark.run import run_benchmark

    labels: dict[str, Any] = {name: path for name, path in (("train", train), ("dev", dev)) if path}
    labels |= {name: list(paths) for name, paths in (("within", within), ("cross", cross)) if paths}
    # A Path is a folder, even one that is called cnn.
    entries = [Entry(model=each if isinstance(each, str) else str(Path(each).absolute())) for each in models]
    if recipe:
        grid = read_recipe(recipe, BenchmarkRecipe, BENCHMARK_RECIPES, Path(data) if data else None)
    elif data:
        raise UserError(
            "--data says where a recipe's files are. Name the recipe too: bingli benchmark hwamei --data DIR"
        )
    elif not (train and dev and entries):
        raise UserError("Name a recipe, or give --train, --dev, --test and a --model for each model to compare.")
    else:
        grid = BenchmarkRecipe(labels=Labels(**labels), models=entries)
    chosen = settings.model_dump(exclude_unset=True) if settings else {}
    tuning = finetune.model_dump(exclude_unset=True) if finetune else {}
    changes = {
        "labels": Labels(**grid.labels.model_dump() | labels),
        "models": [_without(entry, chosen, tuning) for entry in entries or grid.models],
        "finetune": grid.finetune.model_copy(update=tuning),
        "analyse": None if entries else grid.analyse,
    }
    return run_benchmark(grid.model_copy(update=changes | chosen), Path(out), overwrite)


def _without(entry: Entry, chosen: dict[str, Any], tuning: dict[str, Any]) -> Entry:
    """A model's own values give way to flags too."""
    own = FinetuneSettings(**entry.finetune.model_dump(exclude_unset=True, exclude=set(tuning)))
    return entry.model_copy(update=dict.fromkeys(chosen.keys() & {"heads", "methods", "seeds"}) | {"finetune": own})
