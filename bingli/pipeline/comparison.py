"""Turn a run's recipe into the benchmark that compares its adapted checkpoint with the base."""

from pathlib import Path
from typing import Any

from bingli.pipeline.recipe import Recipe
from bingli.pipeline.recipe_files import ADAPTED, BASE, WORD2VEC_VECTORS
from corpus.settings import AnnotationSettings
from pretrain.runs import PretrainRun
from tagging.benchmark.settings import BenchmarkRecipe, ModelEntry
from tagging.settings import FinetuneSettings, model_family

BENCHMARK_FOLDER = "benchmark"

_LABEL_FIELDS = set(AnnotationSettings.model_fields)
# The fields of the recipe's `finetune` that suit every model. The others are meant for the checkpoints.
_FIELDS_FOR_ALL_MODELS = _LABEL_FIELDS | {"seed", "precision", "allow_pickle", "save_minutes"}


def checkpoint_names(recipe: Recipe) -> tuple[str, str]:
    """Return the names of the base and the adapted checkpoint in the benchmark."""
    base, adapted, *_ = listed_models(recipe)
    return base.name or "", adapted.name or ""


def share_name(share: float) -> str:
    """Return the name of the checkpoint that was pretrained on a share of the corpus."""
    return f"adapted on {100 * share:g}% of the corpus"


def listed_models(recipe: Recipe) -> list[ModelEntry]:
    """Return the base checkpoint, the adapted one and the recipe's other models, with placeholders unresolved."""
    others = list(recipe.benchmark.models)
    base = _take_entry(others, BASE, {"name": "previous" if recipe.after else "base"})
    adapted = _take_entry(others, ADAPTED, {"name": "adapted", "against": base.name})
    return [base, adapted, *others]


def comparison_recipe(recipe: Recipe, out: Path, is_trained: bool = True) -> BenchmarkRecipe:
    """Return the benchmark of the run in `out`.

    If the run is not trained yet, the base model stands in for its checkpoints, so that the rest can be checked.
    """
    assert recipe.labels
    settings = recipe.with_top_level(recipe.benchmark)
    base, adapted, *others = listed_models(recipe)
    folders = {ADAPTED: out / "pretrain"}
    for share, folder in recipe.share_folders(out).items():
        name = share_name(share)
        folders[name] = folder
        others.append(adapted.model_copy(update={"model": name, "name": name, "against": adapted.name, "methods": []}))
    models = {name: str(folder.absolute()) if is_trained else recipe.start_model for name, folder in folders.items()}
    models[BASE] = recipe.start_model
    vectors = out / "word2vec" if is_trained else None

    finetune = recipe.with_top_level(recipe.finetune)
    run = PretrainRun.open(out / "pretrain") if is_trained else None
    wants_snapshots = settings.snapshots or "snapshots" not in recipe.benchmark.model_fields_set
    values: dict[str, Any] = settings.model_dump() | {
        "labels": recipe.labels,
        "models": [_resolve(entry, models, vectors, finetune) for entry in (base, adapted, *others)],
        "finetune": finetune.model_dump(include=_FIELDS_FOR_ALL_MODELS),
        "label_budget": [*settings.label_budget, "all"] if settings.label_budget else [],
        "snapshots": bool(wants_snapshots and run and run.earlier_snapshots()),
        "analyse": settings.analyse or adapted.name,
    }
    return BenchmarkRecipe(**values)


def _take_entry(entries: list[ModelEntry], model: str, defaults: dict[str, Any]) -> ModelEntry:
    """Remove and return the first entry for `model`, or return a new one. `defaults` fill in what it leaves out."""
    entry = next((entry for entry in entries if entry.model == model), None)
    if entry:
        entries.remove(entry)
    entry = entry or ModelEntry(model=model)
    return entry.model_copy(update={name: getattr(entry, name) or value for name, value in defaults.items()})


def _resolve(entry: ModelEntry, models: dict[str, str], vectors: Path | None, finetune: FinetuneSettings) -> ModelEntry:
    """Replace an entry's placeholders with folders. An encoder also inherits the recipe's `finetune`."""
    model = models.get(entry.model, entry.model)
    values = entry.finetune.model_dump(exclude_unset=True)
    if model_family(model) == "transformer":
        values = finetune.model_dump(exclude_unset=True, exclude=_LABEL_FIELDS) | values
    if entry.finetune.vectors == Path(WORD2VEC_VECTORS):
        values["vectors"] = vectors
    return entry.model_copy(update={"model": model, "finetune": FinetuneSettings(**values)})
