"""A benchmark's notes and rows, read and checked, and the jobs that its cells still need."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from corpus.annotations import read_annotated
from corpus.annotations.inputs import notes_fingerprint
from corpus.annotations.json_shapes import annotated_line
from corpus.annotations.labels import LabelMap
from corpus.document import Document
from runkit.errors import UserError
from runkit.files import atomic_text
from tagging.benchmark.cells import Cell
from tagging.benchmark.grid import Row, digest, plan_rows
from tagging.benchmark.pool import Job
from tagging.benchmark.settings import BenchmarkRecipe
from tagging.finetune import label_inputs, read_labelled, warn_about_labels

COARSE_MAP = "coarse label map"


@dataclass(frozen=True)
class Study:
    recipe: BenchmarkRecipe
    train: list[Document]
    dev: list[Document]
    tests: dict[str, list[Document]]
    rows: list[Row]
    cells_folder: Path

    @classmethod
    def from_recipe(cls, recipe: BenchmarkRecipe, out: Path) -> Self:
        labels, reading = recipe.labels, recipe.finetune
        if not labels.tests():
            raise UserError("There is no test set. Name one with --test or --cross (within or cross in a recipe).")
        train, dev = read_labelled(labels.train, reading), read_labelled(labels.dev, reading)
        tests = {name: read_annotated(path, reading) for name, path in labels.tests().items()}
        for name, notes in ({"dev": dev} | tests).items():
            warn_about_labels(train, notes, name)
        LabelMap.load(recipe.coarse)
        rows = plan_rows(recipe)
        if not any(row.plan for row in rows):
            raise UserError(rows[0].failure)
        return cls(recipe, train, dev, tests, rows, out.resolve() / "cells")

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {name: notes_fingerprint(notes) for name, notes in self.tests.items()}

    @cached_property
    def _data(self) -> dict[str, str]:
        return label_inputs(self.train, self.dev)

    @property
    def sets(self) -> dict[str, list[Document]]:
        return {"train": self.train, "dev": self.dev} | self.tests

    @property
    def analysis_name(self) -> str:
        return f"analysis-{digest(list(self.fingerprints.items()))}"

    def inputs(self) -> dict[str, str]:
        tests = {f"test set {name}": fingerprint for name, fingerprint in self.fingerprints.items()}
        coarse = {COARSE_MAP: digest(LabelMap.load(self.recipe.coarse).targets)}
        return self._data | tests | coarse | {f"row {row.label}": row.identity() for row in self.rows if row.plan}

    def cell(self, row: Row, seed: int) -> Cell:
        return Cell(self.cells_folder / row.cell(seed, digest(self._data)))

    def finished(self, row: Row) -> dict[int, Cell]:
        cells = {seed: self.cell(row, seed) for seed in row.seeds if row.plan}
        return {seed: cell for seed, cell in cells.items() if not cell.lacks(list(self.fingerprints.values()))}

    def analysed(self) -> tuple[Row, Cell] | None:
        """The first row of the model that the recipe names, or else of the last network that trained."""
        firsts = {row.name: row for row in reversed(self.rows)}.values()
        for row in sorted(firsts, key=lambda row: (row.name != self.recipe.analyse, row.model == "dictionary")):
            if cell := self.finished(row).get(row.seeds[0]):
                return row, cell
        return None

    def write_notes(self, folder: Path) -> dict[str, str]:
        """As they were read, for the workers: the files by the sets' names."""
        files = {name: folder.resolve() / f"{number}.jsonl" for number, name in enumerate(self.sets)}
        for name, notes in self.sets.items():
            with atomic_text(files[name]) as stream:
                for note in notes:
                    stream.write(annotated_line(Document(note.id, note.text, spans=note.spans, record=note.metadata)))
        return {name: str(path) for name, path in files.items()}

    def training_jobs(self, files: dict[str, str]) -> list[Job]:
        """Seed by seed, so that a benchmark that is stopped early has something of every row."""
        jobs: dict[str, Job] = {}
        tests = {fingerprint: files[name] for name, fingerprint in self.fingerprints.items()}
        pending = [(seed, row) for row in self.rows if row.plan for seed in set(row.seeds) - self.finished(row).keys()]
        for seed, row in sorted(pending, key=lambda each: each[0]):
            folder = self.cell(row, seed).folder
            settings = row.settings.model_copy(update={"seed": seed}).model_dump(mode="json")
            # The very folder that was checked and fingerprinted, without asking the hub again.
            model = str(row.plan.base.path.absolute()) if row.plan and row.plan.base else row.model
            arguments = {"model": model, "settings": settings, "cells": [], "tests": tests}
            arguments |= {"train": files["train"], "dev": files["dev"]}
            new = Job(f"{row.label}, seed {seed}", "train_and_test", arguments, folder / "log.txt")
            cells = jobs.setdefault(row.identity(seed=seed, average_last=0), new).arguments["cells"]
            is_kept = self.recipe.keep_taggers or (seed == row.seeds[0] and not row.method)
            if all(str(folder) != other for _, other, _ in cells):
                cells.append((row.settings.average_last, str(folder), is_kept))
        return list(jobs.values())

    def analysis_jobs(self, files: dict[str, str]) -> list[Job]:
        row, cell = self.analysed() or (None, None)
        if not row or not cell or not row.plan or row.plan.family == "dictionary" or cell.read(self.analysis_name):
            return []
        arguments = {
            "folder": str(cell.folder),
            "name": self.analysis_name,
            "train": files["train"],
            "dev": files["dev"],
        }
        tests = {name: files[name] for name in self.tests}
        return [Job("analysis", "analyse", arguments | {"tests": tests}, cell.folder / "log.txt")]
