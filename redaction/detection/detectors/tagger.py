"""Use a trained tagger as a detector."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from corpus.annotations.labels import LabelMap
from corpus.document import Document, Span
from corpus.folding import HAS_HAN, fold
from redaction.detection.findings import MAX_MODEL_CONFIDENCE, SURE, Finding
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from tagging.models.crf import tag_probabilities
from tagging.models.token_classifier import TokenClassifier
from tagging.tagger import Tagger
from tagging.tags import OUTSIDE, Units

# Records whether the tagger was trained on text from `mark_whitespace`.
_PREPROCESSING_FILE = "reading.json"

_MIN_HINT_CONFIDENCE = 1e-3
_MAX_HINT_CONFIDENCE = SURE - 0.01
_CHUNK_CHARACTERS = 100_000


def mark_whitespace(text: str) -> str:
    """Fold `text`, and write § for each line break and • for each space next to Chinese. The length stays the same.

    An encoder gets no token for whitespace, yet only a space tells 张三 男 (a name, "male") from a longer name.
    """

    def mark(whitespace: re.Match[str]) -> str:
        start, end = whitespace.span()
        if start == 0 or end == len(text):
            return whitespace[0]
        if "\n" in whitespace[0] or "\r" in whitespace[0]:
            symbol = "§"
        elif HAS_HAN.match(folded_text, start - 1) or HAS_HAN.match(folded_text, end):
            symbol = "•"
        else:
            symbol = " "
        return symbol.ljust(end - start)

    folded_text = fold(text)
    return re.sub(r"\s+", mark, folded_text)


def mark_whitespace_in_notes(notes: Sequence[Document]) -> list[Document]:
    return [replace(note, text=mark_whitespace(note.text)) for note in notes]


class TaggerDetector:
    """Reports a tagger's predicted spans, and hints wherever else it gives PHI some probability."""

    kind = "tagger"

    def __init__(self, tagger: Tagger, marks_whitespace: bool) -> None:
        self.tagger = tagger
        self._marks_whitespace = marks_whitespace

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Load a tagger that `fit` or `finetune` trained."""
        tagger = Tagger.load(folder)
        path = folder / _PREPROCESSING_FILE
        return cls(tagger, marks_whitespace=path.is_file() and read_json(path)["marked"])

    def save(self, folder: Path) -> None:
        self.tagger.save(folder)
        write_json(folder / _PREPROCESSING_FILE, {"marked": self._marks_whitespace})

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        texts = [mark_whitespace(note.text) if self._marks_whitespace else note.text for note in notes]
        by_note = []
        for chunk in in_chunks(texts, len, _CHUNK_CHARACTERS):
            by_note += self._find_in_texts(chunk)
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
