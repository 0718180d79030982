"""A recipe's rows. A cell is a row and a seed, kept under a hash of all that decides its result."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from corpus.settings import AnnotationSettings
from runkit.errors import UserError, did_you_mean
from runkit.progress import warn_once
from tagging.benchmark.settings import METHOD, BenchmarkRecipe, Entry
from tagging.settings import FinetuneSettings, family_of
from tagging.training.plan import TrainingPlan

_BUILT_IN = {"cnn": "CNN", "bilstm": "BiLSTM", "word-bilstm": "Word BiLSTM", "dictionary": "Dictionary"}
# The share of mentions or windows that an augmentation changes in each epoch.
_AUGMENTED = 0.5


@dataclass(frozen=True)
class Row:
    name: str
    model: str
    method: str
    settings: FinetuneSettings
    seeds: range
    # The label of the row that it is tested against.
    reference: str | None
    # Either what its training follows from, or why it cannot train.
    plan: TrainingPlan | None
    failure: str = ""

    @property
    def system(self) -> str:
        return " + ".join([self.name, *["BiLSTM"] * self.settings.bilstm, *["CRF"] * bool(self.settings.crf)])

    @property
    def label(self) -> str:
        return f"{self.system}, {self.method}" if self.method else self.system

    def identity(self, **changes: Any) -> str:
        """Defaults are left out, so a setting that a later release adds does not orphan the cells."""
        settings, defaults = self.settings.model_copy(update=changes).decisive(), self.settings.defaults()
        chosen = {name: value for name, value in settings.items() if value != defaults[name]}
        return digest([self.plan and self.plan.inputs(), chosen])

    def cell(self, seed: int, data: str) -> str:
        kind = family_of(self.model)
        return f"{'encoder' if kind == 'transformer' else kind}-{digest([self.identity(seed=seed), data])}"


def digest(value: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def plan_rows(recipe: BenchmarkRecipe) -> list[Row]:
    names = _names(recipe.models)
    for wanted in (recipe.analyse, *(entry.against for entry in recipe.models)):
        if wanted and wanted not in names:
            raise UserError(
                f"No model is named '{wanted}'. The names are: {', '.join(names)}.{did_you_mean(wanted, names)}"
            )
    by_name = {name: _rows_of(name, entry, recipe) for name, entry in zip(names, recipe.models, strict=True)}
    earlier: list[Row] = []
    for entry, rows in zip(recipe.models, by_name.values(), strict=True):
        alike = [row for row in earlier if family_of(row.model) == family_of(entry.model)]
        for reference in (by_name[entry.against] if entry.against else alike or earlier)[:1]:
            rows[0] = replace(rows[0], reference=reference.label)
        earlier += [rows[0]] if rows[0].plan else []
    return [row for rows in by_name.values() for row in rows]


def _names(entries: list[Entry]) -> list[str]:
    def short(model: str) -> str:
        parts = Path(model).resolve().parts
        return _BUILT_IN.get(family_of(model)) or (parts[-2] if parts[-1] == "model" else parts[-1])

    names = [entry.name or short(entry.model) for entry in entries]
    for index, entry in enumerate(entries):
        if entry.name and names.count(entry.name) > 1:
            raise UserError(f"Two models are named '{entry.name}'. Give each its own name.")
        if names[index] in names[:index]:
            names[index] += f" ({index + 1})"
    return names


def _rows_of(name: str, entry: Entry, recipe: BenchmarkRecipe) -> list[Row]:
    family = family_of(entry.model)
    for idle in entry.finetune.without_effect(family):
        warn_once(f"{name}: {idle} has no effect on this model")
    if reading := sorted(entry.finetune.model_fields_set & AnnotationSettings.model_fields.keys()):
        raise UserError(f"{name}: all models read the same labels, so set {reading[0]} in the recipe's own 'finetune'.")
    shared = recipe.finetune.model_copy(update=entry.finetune.model_dump(exclude_unset=True))
    seeds = range(shared.seed, shared.seed + (1 if family == "dictionary" else entry.seeds or recipe.seeds))
    rows: dict[str, Row] = {}
    for head in (recipe.heads if entry.heads is None else entry.heads) or ("",):
        plain = shared.model_copy(update={"crf": "crf" in head, "bilstm": "bilstm" in head} if head else {})
        methods = recipe.methods if entry.methods is None else entry.methods
        takes_methods = not recipe.method_heads or (head or "plain") in recipe.method_heads
        reference = next(iter(rows), None)
        for method in ["", *methods * takes_methods]:
            changes = _changes(method, family)
            if changes.keys() & set(plain.model_copy(update=changes).without_effect(family)):
                warn_once(f"{name} is not run with {method}, which does not apply to it")
                continue
            row = _checked(Row(name, entry.model, method, plain.model_copy(update=changes), seeds, reference, None))
            rows.setdefault(row.label, row)
            reference = row.system
    return list(rows.values())


def _changes(method: str, family: str) -> dict[str, float]:
    if not (match := METHOD.fullmatch(method)):
        return {}
    kind, *value = filter(None, match.groups())
    if not value:
        return {kind: _AUGMENTED}
    if kind == "average":
        return {"average_last": int(value[0]) / 100}
    dropout = "head_dropout" if family == "transformer" else "dropout"
    return {dropout if kind == "dropout" else "weight_decay": float(value[0])}


def _checked(row: Row) -> Row:
    try:
        plan = TrainingPlan.from_settings(row.model, row.settings)
    except UserError as error:
        warn_once(f"{row.name} will be shown as failed: {error}")
        return replace(row, settings=row.settings.resolved(family_of(row.model)), failure=str(error))
    return replace(row, settings=plan.settings, plan=plan)
