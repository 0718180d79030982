"""Expand a recipe into the rows of its grid: every model, with each of its heads and training methods."""

from dataclasses import replace
from pathlib import Path

from corpus.settings import AnnotationSettings
from pretrain.training.outputs import CHECKPOINTS, SNAPSHOTS
from runkit.errors import UserError, did_you_mean
from runkit.progress import warn_once
from tagging.benchmark.row import Row, label_at_budget
from tagging.benchmark.settings import BenchmarkRecipe, ModelEntry
from tagging.settings import model_family
from tagging.training.plan import TrainingPlan

_BUILT_IN_NAMES = {"cnn": "CNN", "bilstm": "BiLSTM", "word-bilstm": "Word BiLSTM", "dictionary": "Dictionary"}
# The share of mentions or windows that an augmentation method changes in each epoch.
_AUGMENTED_SHARE = 0.5


def plan_rows(recipe: BenchmarkRecipe, num_train_notes: int) -> list[Row]:
    """Return all the rows of a recipe, in the order of the report: the largest label budget comes first."""
    budgets = _label_budgets(recipe, num_train_notes)
    rows = plan_models(recipe)
    planned = [_at_budget(row, budget) for budget in budgets for row in rows]
    if recipe.snapshots:
        # Checkpoints differ most where the labels are fewest, and that also costs least.
        planned += [_at_budget(row, budgets[-1]) for row in _snapshot_rows(rows)]
    return planned


def _label_budgets(recipe: BenchmarkRecipe, num_train_notes: int) -> list[int | None]:
    """Return the distinct budgets, largest first. None stands for all the notes."""
    sizes = {num_train_notes if budget == "all" else budget for budget in recipe.label_budget or ["all"]}
    if max(sizes) > num_train_notes:
        warn_once(f"there are only {num_train_notes:,} training notes, so a larger label budget means all of them")
    largest_first = sorted({min(size, num_train_notes) for size in sizes}, reverse=True)
    return [size if size < num_train_notes else None for size in largest_first]


def _at_budget(row: Row, budget: int | None) -> Row:
    """Return the row with a label budget. It is compared with its reference at the same budget."""
    return replace(row, label_budget=budget, reference=row.reference and label_at_budget(row.reference, budget))


def _snapshot_rows(rows: list[Row]) -> list[Row]:
    """Return a copy of each model's first row for every snapshot before the end of that model's pretraining."""
    snapshot_rows = []
    for row in first_rows(rows).values():
        run = row.pretraining_run()
        for step, folder in run.earlier_snapshots().items() if run else ():
            snapshot_rows.append(_with_plan(replace(row, model=str(folder), snapshot_step=step, plan=None)))
    if not snapshot_rows:
        raise UserError("No model has snapshots. Pretrain with --snapshot-every, and give that run's --out as --model.")
    return snapshot_rows


def first_rows(rows: list[Row]) -> dict[str, Row]:
    """Return the first of each model's rows, by the model's name."""
    rows_by_name: dict[str, Row] = {}
    for row in rows:
        rows_by_name.setdefault(row.name, row)
    return rows_by_name


def plan_models(recipe: BenchmarkRecipe) -> list[Row]:
    """Return the rows of every model, head and method, without label budgets or snapshots."""
    names = _unique_names(recipe.models)
    for name in (recipe.analyse, *(entry.against for entry in recipe.models)):
        if name and name not in names:
            raise UserError(
                f"No model is named '{name}'. The names are: {', '.join(names)}.{did_you_mean(name, names)}"
            )
    rows_by_name = {name: _rows_of_model(name, entry, recipe) for name, entry in zip(names, recipe.models, strict=True)}

    # Models are compared with each other through their first rows.
    earlier_models: list[Row] = []
    for entry, rows in zip(recipe.models, rows_by_name.values(), strict=True):
        reference = rows_by_name[entry.against][0] if entry.against else _default_reference(entry, earlier_models)
        if reference:
            rows[0] = replace(rows[0], reference=reference.label)
        if rows[0].plan:
            earlier_models.append(rows[0])
    return [row for rows in rows_by_name.values() for row in rows]


def _default_reference(entry: ModelEntry, earlier_models: list[Row]) -> Row | None:
    """Return the first earlier model of the same family, or else the first of all."""
    same_family = [row for row in earlier_models if model_family(row.model) == model_family(entry.model)]
    return next(iter(same_family or earlier_models), None)


def _unique_names(entries: list[ModelEntry]) -> list[str]:
    """Name each model. An automatic name that is already taken gets the model's position: "CNN (2)"."""
    names = [entry.name or _default_name(entry.model) for entry in entries]
    for index, entry in enumerate(entries):
        if entry.name and names.count(entry.name) > 1:
            raise UserError(f"Two models are named '{entry.name}'. Give each model a different name.")
        if names[index] in names[:index]:
            names[index] += f" ({index + 1})"
    return names


def _default_name(model: str) -> str:
    if name := _BUILT_IN_NAMES.get(model_family(model)):
        return name
    folder = Path(model).resolve()
    if folder.parent.name in (SNAPSHOTS, CHECKPOINTS):
        return f"{folder.parents[1].name} {folder.name}"
    # `pretrain` writes every checkpoint to OUT/model, so the name of OUT says more.
    return folder.parent.name if folder.name == "model" else folder.name


def _rows_of_model(name: str, entry: ModelEntry, recipe: BenchmarkRecipe) -> list[Row]:
    """Return a row for each head, followed by a row for each method that is tried on that head.

    A head is compared with the model's first head, and a method with the same head without the method.
    """
    family = model_family(entry.model)
    _check_model_settings(name, entry)
    model_settings = recipe.finetune.model_copy(update=entry.finetune.model_dump(exclude_unset=True))
    num_seeds = 1 if family == "dictionary" else (entry.seeds or recipe.seeds)
    seeds = range(model_settings.seed, model_settings.seed + num_seeds)
    heads = recipe.heads if entry.heads is None else entry.heads
    methods = recipe.methods if entry.methods is None else entry.methods

    # A head that this model does not have gives the same label as another row, and is dropped.
    rows_by_label: dict[str, Row] = {}
    for head in heads or (None,):
        head_settings = model_settings.model_copy(update=_head_overrides(head))
        first_label = next(iter(rows_by_label), None)
        head_row = _with_plan(Row(name, entry.model, "", head_settings, seeds, reference=first_label))
        rows_by_label.setdefault(head_row.label, head_row)
        if recipe.method_heads and (head or "plain") not in recipe.method_heads:
            continue
        for method in methods:
            overrides = _method_overrides(method, family)
            settings = head_settings.model_copy(update=overrides)
            if overrides.keys() & set(settings.ineffective_fields(family)):
                warn_once(f"{name} is not trained with {method}, because the method does not apply to this model")
                continue
            row = _with_plan(Row(name, entry.model, method, settings, seeds, reference=head_row.label))
            rows_by_label.setdefault(row.label, row)
    return list(rows_by_label.values())


def _check_model_settings(name: str, entry: ModelEntry) -> None:
    for setting in entry.finetune.ineffective_fields(model_family(entry.model)):
        warn_once(f"{name}: {setting} has no effect on this model")
    if label_settings := sorted(entry.finetune.model_fields_set & AnnotationSettings.model_fields.keys()):
        raise UserError(
            f"{name}: all models read the same labels, so set {label_settings[0]} in the recipe's top-level 'finetune'."
        )


def _head_overrides(head: str | None) -> dict[str, bool]:
    """Return the settings that a head changes. Without a head, the model keeps its own."""
    return {"crf": "crf" in head, "bilstm": "bilstm" in head} if head else {}


def _method_overrides(method: str, family: str) -> dict[str, float]:
    """Return the settings that a method changes. The recipe has already checked the method's spelling."""
    kind, _, value = method.partition("-")
    if kind == "average":
        return {"average_last": int(value) / 100}
    if kind == "dropout":
        return {"head_dropout" if family == "transformer" else "dropout": float(value)}
    if kind == "l2":
        return {"weight_decay": float(value)}
    return {kind: _AUGMENTED_SHARE}  # substitution or smoothing


def _with_plan(row: Row) -> Row:
    """Check that the row can be trained, and fill in its automatic settings. A row that cannot is kept as failed."""
    try:
        plan = TrainingPlan.from_settings(row.model, row.settings)
    except UserError as error:
        warn_once(f"{row.name} will be shown as failed: {error}")
        return replace(row, settings=row.settings.resolved(model_family(row.model)), failure=str(error))
    return replace(row, settings=plan.settings, plan=plan)
