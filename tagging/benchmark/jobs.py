"""Build the jobs that an experiment still needs. Each job is a call of a function in `tasks.py`."""

from pathlib import Path
from typing import Any

from corpus.annotations.json_shapes import annotated_line
from corpus.document import Document
from runkit.files import atomic_text
from tagging.benchmark.experiment import Experiment
from tagging.benchmark.pool import Job
from tagging.benchmark.row import Row

ANALYSIS_JOB = "analysis"


def write_datasets(experiment: Experiment, folder: Path) -> dict[str, str]:
    """Write the loaded notes as JSON Lines for the workers to read. Return each data set's file, by its name."""
    files = {}
    for index, (name, notes) in enumerate(experiment.datasets.items()):
        path = folder.resolve() / f"{index}.jsonl"
        with atomic_text(path) as stream:
            for note in notes:
                stream.write(annotated_line(Document(note.id, note.text, spans=note.spans, record=note.metadata)))
        files[name] = str(path)
    return files


def training_jobs(experiment: Experiment, files: dict[str, str]) -> list[Job]:
    """Return the jobs for all incomplete cells. Cells that differ only in weight averaging share one job."""
    jobs: dict[str, Job] = {}
    for row, seed in _incomplete_cells(experiment):
        training_key = row.fingerprint(seed=seed, average_last=0)
        if training_key not in jobs:
            jobs[training_key] = _training_job(experiment, row, seed, files)
        requests = jobs[training_key].arguments["cells"]
        folder = str(experiment.cell(row, seed).folder)
        # Two rows with the same model and settings have the same cell.
        if any(request["folder"] == folder for request in requests):
            continue
        # The analysis may need the first tagger of any system.
        is_first_of_system = seed == row.seeds[0] and not row.method and row.snapshot_step is None
        keep_tagger = experiment.recipe.keep_taggers or is_first_of_system
        requests.append({"folder": folder, "average_last": row.settings.average_last, "keep_tagger": keep_tagger})
    return list(jobs.values())


def analysis_jobs(experiment: Experiment, files: dict[str, str]) -> list[Job]:
    """Return the domain shift job, or nothing if it is done or there is no neural model to run it with."""
    analysed = experiment.find_analysed_cell()
    if analysed is None:
        return []
    row, cell = analysed
    if row.plan is None or row.plan.family == "dictionary" or cell.read(experiment.analysis_name):
        return []
    arguments = {
        "folder": str(cell.folder),
        "result_name": experiment.analysis_name,
        "train": files["train"],
        "dev": files["dev"],
        "tests": {name: files[name] for name in experiment.tests},
    }
    return [Job(ANALYSIS_JOB, "analyse_shift", arguments, cell.log)]


def _incomplete_cells(experiment: Experiment) -> list[tuple[Row, int]]:
    """Return (row, seed) pairs ordered by seed, so that a benchmark that is stopped early has results for every row."""
    incomplete = []
    for row in experiment.rows:
        if row.plan:
            complete = experiment.complete_cells(row)
            incomplete += [(row, seed) for seed in row.seeds if seed not in complete]
    return sorted(incomplete, key=lambda row_and_seed: row_and_seed[1])


def _training_job(experiment: Experiment, row: Row, seed: int, files: dict[str, str]) -> Job:
    """Return a job that has no cells yet."""
    model = row.model
    if row.plan and row.plan.base:
        # The worker loads the folder that was checked and fingerprinted, and does not ask the Hub again.
        model = str(row.plan.base.path.absolute())
    arguments: dict[str, Any] = {
        "model": model,
        "settings": row.settings.model_copy(update={"seed": seed}).model_dump(mode="json"),
        "cells": [],
        "label_budget": row.label_budget,
        "train": files["train"],
        "dev": files["dev"],
        "tests": {fingerprint: files[name] for name, fingerprint in experiment.test_fingerprints.items()},
    }
    return Job(f"{row.label}, seed {seed}", "train_and_test", arguments, experiment.cell(row, seed).log)
