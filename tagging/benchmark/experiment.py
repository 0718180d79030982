"""A benchmark's data sets and rows, loaded and checked, and the cells that belong to them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.labels import LabelMap
from corpus.annotations.splitting import sample_patients
from corpus.document import Document
from runkit.errors import UserError
from runkit.progress import warn
from tagging.benchmark.cells import Cell
from tagging.benchmark.grid import first_rows, plan_rows
from tagging.benchmark.row import Row, digest
from tagging.benchmark.settings import BenchmarkRecipe
from tagging.finetune import label_fingerprints, read_labelled, warn_about_labels

# The key of the coarse label map among the inputs in the manifest.
COARSE_MAP = "coarse label map"

_FEW_STEPS = 50
_SMALLEST_DEFAULT_BATCH_SIZE = 4


@dataclass(frozen=True)
class Experiment:
    """Everything that one benchmark trains and tests."""

    recipe: BenchmarkRecipe
    train: list[Document]
    dev: list[Document]
    tests: dict[str, list[Document]]
    rows: list[Row]
    cells_folder: Path

    @classmethod
    def from_recipe(cls, recipe: BenchmarkRecipe, out: Path) -> Self:
        """Read the notes and plan the rows, so that a user error is reported before any training starts."""
        test_paths = recipe.labels.tests()
        if not test_paths:
            raise UserError("There is no test set. Give one with --test or --cross ('within' or 'cross' in a recipe).")
        train = read_labelled(recipe.labels.train, recipe.finetune)
        dev = read_labelled(recipe.labels.dev, recipe.finetune)
        tests = {name: read_annotated(path, recipe.finetune) for name, path in test_paths.items()}
        for name, notes in ({"dev": dev} | tests).items():
            warn_about_labels(train, notes, name)
        LabelMap.load(recipe.coarse)  # Raises if the label map is invalid.
        rows = plan_rows(recipe, len(train))
        if not any(row.plan for row in rows):
            raise UserError(rows[0].failure)
        experiment = cls(recipe, train, dev, tests, rows, out.resolve() / "cells")
        for warning in experiment.warnings():
            warn(warning)
        return experiment

    def warnings(self) -> list[str]:
        """Return a sentence for each way in which the grid's comparisons could mislead."""
        warnings = []
        depths = {name: row.num_layers for name, row in first_rows(self.rows).items() if row.num_layers}
        if len(set(depths.values())) > 1:
            listed = ", ".join(f"{name} has {layers}" for name, layers in depths.items())
            warnings.append(
                f"The checkpoints differ in depth ({listed} layers), so a difference between them may come from their "
                f"size and not from their pretraining. Pass --layers {min(depths.values())} to compare like with like."
            )
        if any(_has_too_few_steps(row) for row in self.rows):
            warnings.append(
                f"A small label budget gives fewer than {_FEW_STEPS} training steps, which may be too few for any "
                f"model to learn. Pass --min-steps {2 * _FEW_STEPS}."
            )
        return warnings

    def training_notes(self, row: Row, seed: int) -> list[Document]:
        """Return the notes that a cell is trained on. All rows with the same budget and seed get the same ones."""
        return sample_patients(self.train, row.label_budget, seed) if row.label_budget else self.train

    @property
    def datasets(self) -> dict[str, list[Document]]:
        return {"train": self.train, "dev": self.dev} | self.tests

    @cached_property
    def test_fingerprints(self) -> dict[str, str]:
        """The fingerprint of each test set, by its name."""
        return {name: notes_fingerprint(notes) for name, notes in self.tests.items()}

    @cached_property
    def _training_fingerprints(self) -> dict[str, str]:
        return label_fingerprints(self.train, self.dev)

    @property
    def analysis_name(self) -> str:
        """The name of the domain shift result in the analysed cell. It changes with the test sets."""
        return f"analysis-{digest(list(self.test_fingerprints.items()))}"

    def input_fingerprints(self) -> dict[str, str]:
        """Return a fingerprint of each input that the report depends on, for the manifest."""
        tests = {f"test set {name}": fingerprint for name, fingerprint in self.test_fingerprints.items()}
        coarse_map = {COARSE_MAP: digest(LabelMap.load(self.recipe.coarse).targets)}
        rows = {f"row {row.label}": row.fingerprint() for row in self.rows if row.plan}
        return self._training_fingerprints | tests | coarse_map | rows

    def cell(self, row: Row, seed: int) -> Cell:
        return Cell(self.cells_folder / row.cell_name(seed, digest(self._training_fingerprints)))

    def complete_cells(self, row: Row) -> dict[int, Cell]:
        """Return the row's cells that have all their results, by seed."""
        if not row.plan:
            return {}
        cells = {seed: self.cell(row, seed) for seed in row.seeds}
        return {seed: cell for seed, cell in cells.items() if cell.is_complete(self.test_fingerprints.values())}

    def find_analysed_cell(self) -> tuple[Row, Cell] | None:
        """Choose the cell for the error and domain shift analyses: a model's first row, with its first seed.

        The model is the one that the recipe names in `analyse`, or else the last neural model that was trained,
        or else a dictionary.
        """
        candidates = list(reversed(first_rows(self.rows).values()))
        candidates.sort(key=lambda row: (row.name != self.recipe.analyse, row.model == "dictionary"))
        for row in candidates:
            if cell := self.complete_cells(row).get(row.seeds[0]):
                return row, cell
        return None


def _has_too_few_steps(row: Row) -> bool:
    """Estimate the steps of a row with a label budget, counting one window for each note."""
    if not row.label_budget or row.model == "dictionary":
        return False
    steps_per_epoch = row.label_budget / (row.settings.batch_size or _SMALLEST_DEFAULT_BATCH_SIZE)
    return max(steps_per_epoch * (row.settings.epochs or 1), row.settings.min_steps) < _FEW_STEPS
