"""A character BiLSTM-CRF that also sees, at each character, what the gazetteer says."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from pretrain.modeling.dropout import drop
from redaction.detection.detectors.gazetteer import Gazetteer
from redaction.detection.detectors.tagger import TaggerDetector
from redaction.detection.findings import SURE, TYPES
from runkit.files import read_json
from tagging.models.characters import BiLstmTokenClassifier
from tagging.models.token_classifier import Window
from tagging.tagger import DESCRIPTION, Tagger
from tagging.tags import TagSet


class GazetteerTokenClassifier(BiLstmTokenClassifier):
    kind = "gazetteer-bilstm"

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.gazetteer = Gazetteer({})
        # None; then, for each type, sure or faint, and first character or later one.
        self.listed = nn.Embedding(1 + 4 * len(TYPES), options["embedding_size"])
        nn.init.normal_(self.listed.weight, std=0.1)

    def cut(self, texts: Sequence[str]) -> list[list[Window]]:
        by_text = []
        for text, windows in zip(texts, super().cut(texts), strict=True):
            features = np.zeros(len(text), np.int64)
            for each in self.gazetteer.find_in(text):
                features[each.start : each.end] = 1 + 4 * TYPES.index(each.type) + 2 * (each.confidence >= SURE)
                features[each.start] += 1
            starts = [window.units.starts[0] - window.output_positions[0] for window in windows]
            by_text.append(
                [
                    replace(window, ids=np.column_stack([window.ids, features[start : start + len(window.ids)]]))
                    for window, start in zip(windows, starts, strict=True)
                ]
            )
        return by_text

    def outputs(self, windows: Sequence[Window], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        ids = self.tensor([window.ids for window in windows])  # (characters, 2)
        hidden = self.encode(drop(self.lookup(ids[:, 0]) + self.listed(ids[:, 1]), self.dropout), windows)
        return self.classifier(drop(hidden, self.dropout)), hidden


class BiLstmDetector(TaggerDetector):
    kind = "bilstm"

    def __init__(self, network: GazetteerTokenClassifier) -> None:
        super().__init__(Tagger(network), reads_marked=True)
        self._network = network

    def reading(self, gazetteer: Gazetteer) -> "BiLstmDetector":
        """The same weights. The gazetteer comes from the panel, so that the hospital's lists are stored once."""
        network = copy(self._network)
        network.gazetteer = gazetteer
        return BiLstmDetector(network)

    @classmethod
    def load(cls, folder: Path) -> Self:
        options = read_json(folder / DESCRIPTION)
        return cls(GazetteerTokenClassifier.load(folder, TagSet(tuple(options.pop("types"))), options))
