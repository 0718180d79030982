"""Train the BiLSTM-CRF."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import torch

from corpus.document import Document
from redaction.detection.detectors.bilstm import BiLstmDetector, GazetteerTokenClassifier
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.detectors.tagger import marked_notes
from redaction.detection.findings import TYPES
from redaction.training.data import TrainingData
from tagging.settings import FinetuneSettings
from tagging.tags import TagSet
from tagging.training.loop import Finetuning

_EPOCHS = 16
_LISTED_SHARE, _LISTED_TYPES = 0.2, ("PERSON", "HOSPITAL")


def learn_bilstm(material: TrainingData, dev: Sequence[Document], scratch: Path) -> BiLstmDetector:
    chosen = {"crf": True, "dropout": 0.25, "epochs": _EPOCHS, "average_last": 0.1, "seed": material.settings.seed}
    settings = FinetuneSettings.model_validate(chosen).resolved("bilstm")
    sample = marked_notes([note for epoch in (1, 2, 3) for note in material.mixed(epoch)])
    torch.manual_seed(settings.seed)
    tags = TagSet(tuple(sorted({span.type for note in sample for span in note.spans}.union(TYPES))))
    network = GazetteerTokenClassifier.new(tags, [note.text for note in sample], settings)

    def notes(epoch: int) -> list[Document]:
        """Some of the names are listed, as a hospital's own would be, so that it learns what a listing is worth."""
        own, random = material.mixed(epoch), Random(epoch)
        mentions = [(note.text[a:b], kind) for note in own for a, b, kind in note.spans if kind in _LISTED_TYPES]
        network.gazetteer = Gazetteer.shipped().extended(each for each in mentions if random.random() < _LISTED_SHARE)
        return marked_notes(own)

    next(Finetuning(settings, network, None, notes, marked_notes(dev)).run(scratch, [settings.average_last]))
    return BiLstmDetector(network)
