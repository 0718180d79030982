"""Train the BiLSTM detector."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch

from corpus.document import Document
from redaction.detection.detectors.bilstm import PREPROCESSING, BiLstmDetector, GazetteerTokenClassifier
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.findings import TYPES
from redaction.training.data import TrainingData
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet
from tagging.training.loop import FinetuningTrainer

_EPOCHS = 16
# The vocabulary and the tag set come from the notes of these epochs.
_VOCABULARY_EPOCHS = (1, 2, 3)
_LISTED_MENTION_SHARE = 0.2
_LISTED_TYPES = ("PERSON", "HOSPITAL")


def train_bilstm(data: TrainingData, dev: Sequence[Document], scratch: Path) -> BiLstmDetector:
    settings = FinetuneSettings(crf=True, dropout=0.25, epochs=_EPOCHS, average_last=0.1, seed=data.settings.seed)
    settings = settings.resolved("bilstm")
    sample = PREPROCESSING.apply([note for epoch in _VOCABULARY_EPOCHS for note in data.mixed_epoch(epoch)])
    types = {span.type for note in sample for span in note.spans}.union(TYPES)
    torch.manual_seed(settings.seed)
    model = GazetteerTokenClassifier.create(TagSet(tuple(sorted(types))), [note.text for note in sample], settings)

    def prepare_epoch(epoch: int) -> list[Document]:
        notes = data.mixed_epoch(epoch)
        model.gazetteer = _simulate_hospital_lists(notes, Random(epoch))
        return PREPROCESSING.apply(notes)

    trainer = FinetuningTrainer(settings, model, None, prepare_epoch, PREPROCESSING.apply(dev), scratch)
    # `run` is a generator. It trains `model` in place before it yields.
    next(trainer.run([settings.average_last]))
    return BiLstmDetector(model)


def _simulate_hospital_lists(notes: Sequence[Document], random: Random) -> Gazetteer:
    """Return a gazetteer that lists some of the notes' names, so that the model learns how far to trust a list."""
    listed = []
    for note in notes:
        for span in note.spans:
            if span.type in _LISTED_TYPES and random.random() < _LISTED_MENTION_SHARE:
                listed.append((note.text[span.start : span.end], span.type))
    return Gazetteer.shipped().with_mentions(listed)
