"""Train the encoder tagger: on synthetic notes, then on labelled notes, then on pseudo-labelled notes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import torch

from corpus.document import Document
from pretrain.distributed.precision import resolve_precision
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.findings import TYPES
from redaction.settings import FitSettings
from redaction.training.data import SYNTHETIC_EPOCHS, TrainingData
from runkit.files import read_json
from tagging.preprocessing import Preprocessing
from tagging.settings import FinetuneSettings
from tagging.tagger import DESCRIPTION
from tagging.training.plan import TrainingPlan
from tokenization.hub import find_model

# The lowest layers model characters, not PHI. Freezing them saves a third of the time.
_FROZEN_LAYER_SHARE = 0.25
_PREPROCESSING = Preprocessing(marks_whitespace=True, repairs=True)
_BATCH_SIZE = 5
_FIRST_LEARNING_RATE = 1.5e-4
_HEAD_LEARNING_RATE_FACTOR = 20
_LATER_LEARNING_RATE = 6e-5
_SELF_TRAINING_LEARNING_RATE = 3e-5
_SELF_TRAINING_EPOCHS = 2


def training_precision(settings: FitSettings) -> str:
    """Return the requested precision, with "auto" resolved if it means bf16 on a CPU.

    A checkpoint that records no precision would otherwise resume in fp32, although `fit` has always chosen bf16 there.
    """
    if not torch.cuda.is_available() and resolve_precision(settings.precision) == "bf16":
        return "bf16"
    return settings.precision


def train_on_synthetic(model: str | Path, data: TrainingData, dev: Sequence[Document], scratch: Path) -> TaggerDetector:
    plan = _make_plan(model, data, SYNTHETIC_EPOCHS, _FIRST_LEARNING_RATE)
    return _train(plan, data, data.synthetic_epoch, dev, scratch)


def train_on_labelled(
    model: str | Path, data: TrainingData, dev: Sequence[Document], scratch: Path, *, is_first_step: bool
) -> TaggerDetector:
    learning_rate = _FIRST_LEARNING_RATE if is_first_step else _LATER_LEARNING_RATE
    plan = _make_plan(model, data, data.num_labelled_epochs, learning_rate)
    return _train(plan, data, data.labelled_epoch, dev, scratch)


def train_on_pseudo_labels(model: Path, data: TrainingData, dev: Sequence[Document], scratch: Path) -> TaggerDetector:
    plan = _make_plan(model, data, _SELF_TRAINING_EPOCHS, _SELF_TRAINING_LEARNING_RATE)
    return _train(plan, data, data.labelled_epoch, dev, scratch)


def _make_plan(model: str | Path, data: TrainingData, epochs: int, learning_rate: float) -> TrainingPlan:
    settings = data.settings
    num_layers = find_model(model).config().num_hidden_layers
    if settings.layers:
        num_layers = min(settings.layers, num_layers)
    finetune_settings = FinetuneSettings.model_validate(
        {
            "seed": settings.seed,
            "allow_pickle": settings.allow_pickle,
            "epochs": epochs,
            "learning_rate": learning_rate,
            "head_learning_rate": _HEAD_LEARNING_RATE_FACTOR * learning_rate,
            # Every epoch has new or restyled notes, so dropout would only slow learning down.
            "dropout": 0.0,
            "batch_size": _BATCH_SIZE,
            "layers": num_layers,
            "freeze": int(num_layers * _FROZEN_LAYER_SHARE) or None,
            "precision": training_precision(settings),
            # Keep the last epoch and not the best on dev, so that the fusion can still train on the dev notes.
            "average_last": 1 / epochs,
        }
    )
    # A tagger that continues training keeps its classification head only if it keeps its types.
    description = Path(model) / DESCRIPTION
    earlier_types = read_json(description)["types"] if description.is_file() else ()
    synthetic_types = TYPES if data.uses_generator else ()
    plan = TrainingPlan.from_settings(model, finetune_settings)
    return replace(plan, more_types=(*earlier_types, *synthetic_types), sparse_backward=True)


def _train(
    plan: TrainingPlan,
    data: TrainingData,
    notes_of_epoch: Callable[[int], list[Document]],
    dev: Sequence[Document],
    scratch: Path,
) -> TaggerDetector:
    def preprocessed_notes_of_epoch(epoch: int) -> list[Document]:
        return _PREPROCESSING.apply(notes_of_epoch(epoch))

    tagger, _ = plan.train(preprocessed_notes_of_epoch, _PREPROCESSING.apply(dev), scratch)
    tagger.preprocessing = _PREPROCESSING
    tagger.languages = data.fitted_languages
    return TaggerDetector(tagger)
