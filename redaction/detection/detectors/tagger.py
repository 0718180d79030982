"""Any trained tagger as a detector."""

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
from redaction.detection.findings import SURE, SUREST_GUESS, Finding
from runkit.files import read_json, write_json
from runkit.parallel import in_chunks
from tagging.models.crf import tag_probabilities
from tagging.models.token_classifier import TokenClassifier
from tagging.tagger import Tagger
from tagging.tags import OUTSIDE, Units

_READING = "reading.json"

_FAINTEST = 1e-3
_CHUNK_CHARACTERS = 100_000


def marked(text: str) -> str:
    """Folded, with a mark for each line break and for each gap beside Chinese. The length stays.

    An encoder gets no token for white space, yet only a space may tell 张三 男 from a name of three characters.
    """

    def mark(gap: re.Match[str]) -> str:
        start, end = gap.span()
        if start == 0 or end == len(text):
            return gap[0]
        is_beside_han = HAS_HAN.match(gap.string, start - 1) or HAS_HAN.match(gap.string, end)
        return ("§" if "\n" in gap[0] or "\r" in gap[0] else "•" if is_beside_han else " ").ljust(end - start)

    return re.sub(r"\s+", mark, fold(text))


def marked_notes(notes: Sequence[Document]) -> list[Document]:
    return [replace(note, text=marked(note.text)) for note in notes]


class TaggerDetector:
    kind = "tagger"

    def __init__(self, tagger: Tagger, reads_marked: bool) -> None:
        self.tagger, self._reads_marked = tagger, reads_marked

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Tagger.load(folder), (folder / _READING).is_file() and read_json(folder / _READING)["marked"])

    def save(self, folder: Path) -> None:
        self.tagger.save(folder)
        write_json(folder / _READING, {"marked": self._reads_marked})

    def texts(self, notes: Sequence[Document]) -> list[str]:
        return [marked(note.text) if self._reads_marked else note.text for note in notes]

    def find(self, notes: Sequence[Document]) -> list[list[Finding]]:
        model, found = self.tagger.model, []
        for texts in in_chunks(self.texts(notes), len, _CHUNK_CHARACTERS):
            if not isinstance(model, TokenClassifier):
                found += [[Finding(*span, SUREST_GUESS) for span in spans] for spans in model.find(texts)]
                continue
            readings = model.read(texts)
            shares = tag_probabilities(model.tags, model.crf, [reading.logits for reading in readings])
            for reading, spans, own in zip(readings, model.decode(readings), shares, strict=True):
                found.append(sorted(_findings(spans, reading.units, own, model.tags.types)))
        kinds = LabelMap.load("liu")
        return [[each._replace(type=kinds.get(each.type) or each.type) for each in own] for own in found]


def _findings(spans: list[Span], units: Units, shares: np.ndarray, types: Sequence[str]) -> Iterator[Finding]:
    """The best path's spans, then each stretch outside them that might still be PHI."""
    chance = 1 - shares[:, OUTSIDE]
    for span in spans:
        own = units.within(span)
        yield Finding(*span, min(max(float(chance[own].mean()), SURE), SUREST_GUESS))
        chance[own] = 0
    # A stretch ends where the chance changes tenfold, so that a lower threshold takes in more.
    level = np.where(chance >= _FAINTEST, np.floor(np.log10(np.maximum(chance, _FAINTEST))), 1)
    edges = np.flatnonzero(np.diff(level, prepend=1, append=1)).tolist()
    for first, stop in pairwise(edges):
        if level[first] < 1:
            kind = types[int(shares[first:stop, 1:].sum(axis=0).argmax()) // 2]
            confidence = min(float(chance[first:stop].mean()), SURE - 0.01)
            yield Finding(int(units.starts[first]), int(units.ends[stop - 1]), kind, confidence)
