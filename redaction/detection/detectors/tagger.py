"""Use a trained tagger as a detector."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span
from redaction.detection.findings import MAX_MODEL_CONFIDENCE, SURE, Finding
from runkit.parallel import in_chunks
from tagging.models.crf import tag_probabilities
from tagging.models.token_classifier import TokenClassifier
from tagging.tagger import Tagger
from tagging.tags import OUTSIDE, Units

_MIN_HINT_CONFIDENCE = 1e-3
_MAX_HINT_CONFIDENCE = SURE - 0.01
_CHUNK_CHARACTERS = 100_000


class TaggerDetector:
    """Reports a tagger's predicted spans, and hints wherever else it gives PHI some probability."""

    kind = "tagger"

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a tagger that `fit`, `distill` or `finetune` trained."""
        return cls(Tagger.load(folder))

    def save(self, folder: Path) -> None:
        self.tagger.save(folder)

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        views = [self.tagger.preprocessing.view(note.text) for note in notes]
        found_in_views = []
        for chunk in in_chunks([view.text for view in views], len, _CHUNK_CHARACTERS):
            found_in_views += self._find_in_texts(chunk)
        by_note = [view.to_original_offsets(found) for view, found in zip(views, found_in_views, strict=True)]
        label_map = LabelMap.load("liu")
        return [
            [finding._replace(type=label_map.get(finding.type) or finding.type) for finding in findings]
            for findings in by_note
        ]

    def _find_in_texts(self, texts: Sequence[str]) -> list[list[Finding]]:
        model = self.tagger.model
        if not isinstance(model, TokenClassifier):  # A dictionary tagger has no probabilities.
            return [[Finding(*span, MAX_MODEL_CONFIDENCE) for span in spans] for spans in model.find(texts)]
        outputs = model.read(texts)
        probabilities_by_text = tag_probabilities(model.tags, model.crf, [output.logits for output in outputs])
        return [
            sorted(_to_findings(spans, output.units, probabilities, model.tags.types))
            for output, spans, probabilities in zip(outputs, model.decode(outputs), probabilities_by_text, strict=True)
        ]


def _to_findings(spans: list[Span], units: Units, probabilities: np.ndarray, types: Sequence[str]) -> Iterator[Finding]:
    """Yield the predicted spans, then hints for the rest of the text. `probabilities` has the shape (units, tags)."""
    phi_probabilities = 1 - probabilities[:, OUTSIDE]  # (units,)
    for span in spans:
        span_units = units.within(span)
        confidence = float(phi_probabilities[span_units].mean())
        yield Finding(*span, min(max(confidence, SURE), MAX_MODEL_CONFIDENCE))
        phi_probabilities[span_units] = 0

    for first, stop in _hint_ranges(phi_probabilities):
        # After the outside tag, each type has two tags: B and I.
        likeliest_tag = int(probabilities[first:stop, 1:].sum(axis=0).argmax())
        confidence = min(float(phi_probabilities[first:stop].mean()), _MAX_HINT_CONFIDENCE)
        yield Finding(int(units.starts[first]), int(units.ends[stop - 1]), types[likeliest_tag // 2], confidence)


def _hint_ranges(phi_probabilities: np.ndarray) -> list[tuple[int, int]]:
    """Return the runs of units whose probabilities have the same order of magnitude.

    A lower recall threshold can then hide more of the text, step by step.
    """
    no_hint = 1  # No probability has this order of magnitude.
    magnitudes = np.floor(np.log10(np.maximum(phi_probabilities, _MIN_HINT_CONFIDENCE)))
    magnitudes = np.where(phi_probabilities >= _MIN_HINT_CONFIDENCE, magnitudes, no_hint)
    edges = np.flatnonzero(np.diff(magnitudes, prepend=no_hint, append=no_hint)).tolist()
    return [(first, stop) for first, stop in pairwise(edges) if magnitudes[first] < no_hint]
