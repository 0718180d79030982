"""The functions that a worker process runs: train cells, predict on the test sets, and analyse domain shift.

Their arguments arrive as JSON, so they are strings, lists and dicts. `jobs.py` builds them.
"""

import shutil
import time
from functools import cache
from pathlib import Path
from typing import Any

import torch

from corpus.annotations import read_annotated
from corpus.annotations.splitting import sample_patients
from runkit.errors import UserError
from tagging.benchmark.cells import TRAINING, Cell
from tagging.models.token_classifier import TokenClassifier
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.plan import TrainingPlan

# A worker runs many jobs on the same files.
_read_notes = cache(read_annotated)


def train_and_test(
    model: str,
    settings: dict[str, Any],
    cells: list[dict[str, Any]],
    label_budget: int | None,
    train: str,
    dev: str,
    tests: dict[str, str],
) -> None:
    """Train once, and write the results of all the `cells` that share this training.

    The cells differ only in how many epochs' weights they average. Each has the keys `folder`, `average_last` and
    `keep_tagger`. `tests` maps the fingerprint of each test set to its file.
    """
    untrained = []
    for request in cells:
        cell = Cell(Path(request["folder"]))
        if tagger := _load_trained_tagger(cell):
            _predict_missing_tests(tagger, cell, tests)
        else:
            untrained.append(request)
    if not untrained:
        return

    plan = TrainingPlan.from_settings(model, FinetuneSettings(**settings))
    scratch = Path(untrained[0]["folder"])
    average_shares = [request["average_last"] for request in untrained]
    train_notes = _read_notes(train)
    if label_budget:
        train_notes = sample_patients(train_notes, label_budget, plan.settings.seed)
    started = time.monotonic()
    trained = plan.train_averages(train_notes, _read_notes(dev), scratch, average_shares)
    for request, (tagger, report) in zip(untrained, trained, strict=True):
        cell = Cell(Path(request["folder"]))
        # Results of an earlier training of this cell must not be mixed with the new ones.
        cell.clear_results()
        if request["keep_tagger"]:
            tagger.save(cell.tagger_folder)
        cell.write(TRAINING, report | {"parameters": tagger.model.size(), "seconds": time.monotonic() - started})
        _predict_missing_tests(tagger, cell, tests)
    # The training checkpoints are only needed to resume.
    shutil.rmtree(scratch / "saved", ignore_errors=True)


def analyse_shift(folder: str, result_name: str, train: str, dev: str, tests: dict[str, str]) -> None:
    """Measure domain shift with a cell's tagger. `tests` maps the name of each test set to its file."""
    # Imported here because scikit-learn is slow to load, and most workers never need it.
    from tagging.analysis.shift import measure_shift

    cell = Cell(Path(folder))
    model = Tagger.load(cell.tagger_folder).model
    assert isinstance(model, TokenClassifier)
    test_notes = {name: _read_notes(path) for name, path in tests.items()}
    cell.write(result_name, measure_shift(model, _read_notes(train), _read_notes(dev), test_notes))


def _load_trained_tagger(cell: Cell) -> Tagger | None:
    """Return None if the cell is untrained, or if its tagger was not kept or is damaged."""
    try:
        return Tagger.load(cell.tagger_folder) if cell.read(TRAINING) else None
    except UserError:
        return None


def _predict_missing_tests(tagger: Tagger, cell: Cell, tests: dict[str, str]) -> None:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} CPU thread(s)"
    for fingerprint, path in tests.items():
        if cell.read_test(fingerprint) is not None:
            continue
        texts = [note.text for note in _read_notes(path)]
        started = time.perf_counter()
        spans = tagger.tag_many(texts)
        seconds = time.perf_counter() - started
        flops = tagger.model.flops(texts)
        cell.write_test(fingerprint, {"seconds": seconds, "flops": flops, "device": device, "spans": spans})
