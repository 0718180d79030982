"""A cell's folder, and the work that fills it. Every file in it appears whole or not at all."""

import shutil
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from corpus.annotations import read_annotated
from corpus.document import Span
from runkit.errors import UserError
from runkit.files import check_format, read_json, write_json
from tagging.models.token_classifier import TokenClassifier
from tagging.settings import FinetuneSettings
from tagging.tagger import Tagger
from tagging.training.plan import TrainingPlan

_FORMAT_VERSION = 1

_notes = lru_cache(maxsize=None)(read_annotated)


@dataclass(frozen=True)
class Cell:
    folder: Path

    @property
    def tagger(self) -> Path:
        return self.folder / "tagger"

    def read(self, name: str) -> dict[str, Any] | None:
        """None if it is missing or damaged, so that it is made again."""
        try:
            stored = read_json(self.folder / f"{name}.json")
        except (FileNotFoundError, UserError):
            return None
        check_format(self.folder / f"{name}.json", stored, _FORMAT_VERSION)
        return stored

    def write(self, name: str, value: dict[str, Any]) -> None:
        write_json(self.folder / f"{name}.json", {"format_version": _FORMAT_VERSION} | value, indent=None)

    def predictions(self, test: str) -> list[list[Span]]:
        return [[Span(*span) for span in spans] for spans in (self.read(f"test-{test}") or {})["spans"]]

    def lacks(self, tests: list[str]) -> bool:
        return any(self.read(name) is None for name in ("training", *(f"test-{test}" for test in tests)))


def train_and_test(
    model: str,
    settings: dict[str, Any],
    cells: list[tuple[float, str, bool]],
    train: str,
    dev: str,
    tests: dict[str, str],
) -> None:
    """`cells` differ only in the share of epochs that they average, so one training serves them all.

    Each comes with its folder and whether its tagger is kept. `tests` are files by their fingerprints.
    """
    untrained = []
    for share, folder, is_kept in cells:
        cell = Cell(Path(folder))
        try:
            tagger = Tagger.load(cell.tagger) if cell.read("training") else None
        except UserError:
            tagger = None
        if tagger:
            _test(tagger, cell, tests)
        else:
            untrained.append((share, cell, is_kept))
    if not untrained:
        return
    plan, scratch = TrainingPlan.from_settings(model, FinetuneSettings(**settings)), untrained[0][1].folder
    started = time.monotonic()
    trained = plan.train_averages(_notes(train), _notes(dev), scratch, [share for share, *_ in untrained])
    for (_, cell, is_kept), (tagger, report) in zip(untrained, trained, strict=True):
        # What an earlier training of this cell left must not be mixed with this one's.
        for stale in cell.folder.glob("*.json"):
            stale.unlink()
        shutil.rmtree(cell.tagger, ignore_errors=True)
        if is_kept:
            tagger.save(cell.tagger)
        cell.write("training", report | {"parameters": tagger.model.size(), "seconds": time.monotonic() - started})
        _test(tagger, cell, tests)
    shutil.rmtree(scratch / "saved", ignore_errors=True)


def _test(tagger: Tagger, cell: Cell, tests: dict[str, str]) -> None:
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{torch.get_num_threads()} CPU thread(s)"
    for fingerprint, path in tests.items():
        if cell.read(f"test-{fingerprint}") is None:
            texts = [note.text for note in _notes(path)]
            started = time.perf_counter()
            spans = tagger.tag_many(texts)
            cost = {"seconds": time.perf_counter() - started, "flops": tagger.model.flops(texts), "device": device}
            cell.write(f"test-{fingerprint}", cost | {"spans": spans})


def analyse(folder: str, name: str, train: str, dev: str, tests: dict[str, str]) -> None:
    """`tests` are files by their names."""
    from tagging.analysis.shift import measure_shift

    cell = Cell(Path(folder))
    network = Tagger.load(cell.tagger).model
    assert isinstance(network, TokenClassifier)
    cell.write(
        name, measure_shift(network, _notes(train), _notes(dev), {key: _notes(path) for key, path in tests.items()})
    )
