"""The `benchmark` entry point: combine a recipe with arguments, and run a grid or a de-identifier's ablation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bingli.pipeline.recipe_files import BENCHMARK_RECIPES, read_recipe
from corpus.hf_datasets import accepts_datasets
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths
from tagging.benchmark.settings import BenchmarkRecipe, BenchmarkSettings, Labels, ModelEntry
from tagging.settings import FinetuneSettings

# The fields of `BenchmarkSettings` that a recipe can also set for a single model.
_PER_MODEL_FIELDS = {"heads", "methods", "seeds"}


@accepts_datasets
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
    """Fine-tune and score a grid of models, heads, methods and seeds.

    Arguments override the recipe. Calling it again trains only what is missing.

    Args:
        out: The output folder.
        recipe: A benchmark recipe's YAML file, or a shipped recipe such as "hwamei". Without one, give `train`,
            `dev` and `models`.
        data: The folder that the recipe's paths are relative to.
        train: Labelled notes to train on.
        dev: Labelled notes for choosing the best epoch.
        within: Test sets from the training hospital, as `--test` on the command line.
        cross: Test sets from other hospitals.
        models: The models to compare, each as in `bingli.finetune`.
        deidentifier: A folder that `fit` wrote. Its ablation is run on the test sets, instead of a grid.
        settings: The heads, methods and seeds of the grid, and the options of the report.
        finetune: The training settings of every model.
        overwrite: Replace results that were made with other inputs or settings.

    Returns:
        `out`, which holds `report.html` and `results.json`.

    Raises:
        UserError: An input, a setting or a combination of arguments is invalid.

    Example:
        >>> bingli.benchmark("bench", train="train.jsonl", dev="dev.jsonl", within=["test.jsonl"], models=["cnn"])
    """
    within, cross = as_paths(within), as_paths(cross)
    if isinstance(models, str | Path):
        models = [models]
    if deidentifier:
        if recipe or data or train or models:
            raise UserError(
                "--deidentifier scores what `fit` has trained. Leave out the recipe, --data, --train and --model."
            )
        from redaction.analysis.ablation import run_ablation

        return run_ablation(deidentifier, [*within, *cross], dev, Path(out), overwrite)
    from tagging.benchmark.run import run_benchmark

    label_arguments = {"train": train, "dev": dev, "within": list(within), "cross": list(cross)}
    labels: dict[str, Any] = {name: value for name, value in label_arguments.items() if value}
    # A Path always means a folder, even one that is named like a built-in model such as cnn.
    entries = [ModelEntry(model=model if isinstance(model, str) else str(Path(model).absolute())) for model in models]

    if recipe:
        grid = read_recipe(recipe, BenchmarkRecipe, BENCHMARK_RECIPES, Path(data) if data else None)
    elif data:
        raise UserError(
            "--data says where a recipe's files are. Name the recipe too: bingli benchmark hwamei --data DIR"
        )
    elif train and dev and entries:
        grid = BenchmarkRecipe(labels=Labels(**labels), models=entries)
    else:
        raise UserError("Name a recipe, or give --train, --dev, --test and a --model for each model to compare.")
    return run_benchmark(_override_recipe(grid, labels, entries, settings, finetune), Path(out), overwrite)


def _override_recipe(
    recipe: BenchmarkRecipe,
    labels: dict[str, Any],
    entries: list[ModelEntry],
    settings: BenchmarkSettings | None,
    finetune: FinetuneSettings | None,
) -> BenchmarkRecipe:
    """Return the recipe with every value that the caller set in place of its own."""
    grid_overrides = settings.model_dump(exclude_unset=True) if settings else {}
    finetune_overrides = finetune.model_dump(exclude_unset=True) if finetune else {}
    changes = {
        "labels": Labels(**recipe.labels.model_dump() | labels),
        "models": [_clear_overridden(entry, grid_overrides, finetune_overrides) for entry in entries or recipe.models],
        "finetune": recipe.finetune.model_copy(update=finetune_overrides),
        # `analyse` names one of the recipe's own models.
        "analyse": None if entries else recipe.analyse,
    }
    return recipe.model_copy(update=changes | grid_overrides)


def _clear_overridden(
    entry: ModelEntry, grid_overrides: dict[str, Any], finetune_overrides: dict[str, Any]
) -> ModelEntry:
    """Remove the values that the recipe sets for this one model and that the caller has overridden."""
    kept_finetune = entry.finetune.model_dump(exclude_unset=True, exclude=set(finetune_overrides))
    # A model inherits the top-level value of any field that is None.
    cleared = {name: None for name in _PER_MODEL_FIELDS if name in grid_overrides}
    return entry.model_copy(update=cleared | {"finetune": FinetuneSettings(**kept_finetune)})
