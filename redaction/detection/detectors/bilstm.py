"""The BiLSTM detector: a character BiLSTM-CRF with the gazetteer's findings as an input feature."""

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
from redaction.detection.findings import TYPES
from runkit.files import read_json
from tagging.models.characters import BiLstmTokenClassifier
from tagging.models.token_classifier import Window
from tagging.preprocessing import Preprocessing
from tagging.tagger import DESCRIPTION, Tagger
from tagging.tags import TagSet

# Feature 0 means "no finding". Each type then has four: a hint or positive, and a later or the first character.
_FEATURES_PER_TYPE = 4

PREPROCESSING = Preprocessing(marks_whitespace=True)


class GazetteerTokenClassifier(BiLstmTokenClassifier):
    """Adds an embedding of the gazetteer's finding at each character to that character's embedding."""

    kind = "gazetteer-bilstm"

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.gazetteer = Gazetteer({})
        # The embedding of the gazetteer feature.
        self.listed = nn.Embedding(1 + _FEATURES_PER_TYPE * len(TYPES), options["embedding_size"])
        nn.init.normal_(self.listed.weight, std=0.1)

    def make_windows(self, texts: Sequence[str]) -> list[list[Window]]:
        """Split texts into windows whose ids have two columns: the character and the gazetteer feature."""
        windows_by_text = []
        for text, windows in zip(texts, super().make_windows(texts), strict=True):
            features = self._gazetteer_features(text)
            windows_by_text.append([_add_feature_column(window, features) for window in windows])
        return windows_by_text

    def forward_windows(self, windows: Sequence[Window], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        ids = self.to_tensor([window.ids for window in windows])  # (characters, 2)
        embeddings = self.lookup(ids[:, 0]) + self.listed(ids[:, 1])  # (characters, embedding size)
        hidden = self.encode(drop(embeddings, self.dropout), windows)
        logits = self.classifier(drop(hidden, self.dropout))
        return logits, hidden

    def _gazetteer_features(self, text: str) -> np.ndarray:
        features = np.zeros(len(text), np.int64)
        for finding in self.gazetteer.find_in(text):
            first_of_type = 1 + _FEATURES_PER_TYPE * TYPES.index(finding.type)
            features[finding.start : finding.end] = first_of_type + 2 * finding.is_positive
            features[finding.start] += 1
        return features


def _add_feature_column(window: Window, features: np.ndarray) -> Window:
    start = window.units.starts[0] - window.output_positions[0]  # The window's offset in the text.
    window_features = features[start : start + len(window.ids)]
    return replace(window, ids=np.column_stack([window.ids, window_features]))


class BiLstmDetector(TaggerDetector):
    """A `GazetteerTokenClassifier` as a detector."""

    kind = "bilstm"

    def __init__(self, model: GazetteerTokenClassifier) -> None:
        super().__init__(Tagger(model, preprocessing=PREPROCESSING))
        self._model = model

    @classmethod
    def load(cls, folder: Path) -> Self:
        options = read_json(folder / DESCRIPTION)
        tags = TagSet(tuple(options.pop("types")))
        return cls(GazetteerTokenClassifier.load(folder, tags, options))

    def with_gazetteer(self, gazetteer: Gazetteer) -> "BiLstmDetector":
        """Return a detector with the same weights that takes its features from `gazetteer`.

        The ensemble supplies its gazetteer, so that the hospital's lists are stored only once.
        """
        model = copy(self._model)
        model.gazetteer = gazetteer
        return BiLstmDetector(model)
