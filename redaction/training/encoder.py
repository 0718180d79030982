"""Train the encoder tagger: first on made-up notes, then on labelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from corpus.document import Document
from redaction.detection.detectors.tagger import TaggerDetector, marked_notes
from redaction.detection.findings import TYPES
from redaction.settings import FitSettings
from redaction.training.data import GENERATED_ROUNDS, TrainingData
from runkit.files import read_json
from runkit.processor import multiplies_bf16
from tagging.settings import FinetuneSettings
from tagging.tagger import DESCRIPTION
from tagging.training.plan import TrainingPlan
from tokenization.hub import find_model

# The lowest layers know characters, not PHI. Leaving them be saves a third of the time.
_FROZEN_SHARE = 0.25
_BATCH_SIZE = 6
_FIRST_RATE, _LATER_RATE, _ADAPTING_RATE = 1e-4, 6e-5, 3e-5
_ADAPTING_PASSES = 2


def training_precision(settings: FitSettings) -> str:
    is_faster = settings.precision == "auto" and not torch.cuda.is_available() and multiplies_bf16()
    return "bf16" if is_faster else settings.precision


def learn_generated(
    model: str | Path, material: TrainingData, dev: Sequence[Document], scratch: Path
) -> TaggerDetector:
    return _train(model, material.generated_round, GENERATED_ROUNDS, _FIRST_RATE, material.settings, dev, scratch)


def learn_labelled(
    model: str | Path, is_new: bool, material: TrainingData, dev: Sequence[Document], scratch: Path
) -> TaggerDetector:
    rate = _FIRST_RATE if is_new else _LATER_RATE
    return _train(model, material.labelled_pass, material.passes, rate, material.settings, dev, scratch)


def learn_agreed(model: Path, material: TrainingData, dev: Sequence[Document], scratch: Path) -> TaggerDetector:
    return _train(model, material.labelled_pass, _ADAPTING_PASSES, _ADAPTING_RATE, material.settings, dev, scratch)


def _train(
    model: str | Path,
    notes: Callable[[int], list[Document]],
    epochs: int,
    rate: float,
    settings: FitSettings,
    dev: Sequence[Document],
    scratch: Path,
) -> TaggerDetector:
    layers = min(settings.layers or 1 << 30, find_model(model).config().num_hidden_layers)
    finetuning = FinetuneSettings.model_validate(
        {
            **settings.model_dump(include={"seed", "allow_pickle"}),
            **{"epochs": epochs, "learning_rate": rate, "batch_size": _BATCH_SIZE, "layers": layers},
            "freeze": int(layers * _FROZEN_SHARE) or None,
            "precision": training_precision(settings),
            # The last epoch is kept and not the best on dev, so that the fusion can learn from the dev notes.
            "average_last": 1 / epochs,
        }
    )
    # A tagger that goes on learning keeps its head only if it keeps its types.
    earlier = read_json(Path(model) / DESCRIPTION)["types"] if (Path(model) / DESCRIPTION).is_file() else ()
    made_up = TYPES if "generator" not in settings.without else ()
    plan = replace(TrainingPlan.from_settings(model, finetuning), more_types=(*earlier, *made_up))
    tagger, _ = plan.train(lambda epoch: marked_notes(notes(epoch)), marked_notes(dev), scratch)
    return TaggerDetector(tagger, reads_marked=True)
