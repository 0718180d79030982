"""How a tagger's input is normalised. It is saved with the tagger, so that prediction repeats what training did."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from corpus.document import Document
from corpus.folding import HAS_HAN, fold
from corpus.text_view import TextView, repaired_view
from runkit.files import read_json, write_json

PREPROCESSING_FILE = "reading.json"

# Shorter words in capitals are mostly abbreviations, and are left as they are.
_WORD_IN_CAPITALS = re.compile(r"(?<![A-Za-z\d])[A-Z]{5,}(?![A-Za-z\d])")


@dataclass(frozen=True)
class Preprocessing:
    """The steps to apply. A tagger from `finetune` has none, and one from `fit` has both."""

    marks_whitespace: bool = False
    # Apply `repaired_view`, and write SMITH as Smith, which a cased encoder knows as one token.
    repairs: bool = False

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / PREPROCESSING_FILE
        if not path.is_file():
            return cls()
        stored = read_json(path)
        return cls(stored["marked"], stored.get("repaired", False))

    def save(self, folder: Path) -> None:
        if self != Preprocessing():
            write_json(folder / PREPROCESSING_FILE, {"marked": self.marks_whitespace, "repaired": self.repairs})

    def view(self, text: str) -> TextView:
        """Return what the model reads."""
        offsets = None
        if self.repairs:
            text, offsets = repaired_view(fold(text))
            text = _WORD_IN_CAPITALS.sub(lambda word: word[0].capitalize(), text)
        if self.marks_whitespace:
            text = mark_whitespace(text)
        return TextView(text, offsets)

    def apply(self, notes: Sequence[Document]) -> list[Document]:
        """Return labelled notes as the model reads them, for training."""
        views = [self.view(note.text) for note in notes]
        return [
            replace(note, text=view.text, spans=view.to_view_offsets(note.spans))
            for note, view in zip(notes, views, strict=True)
        ]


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
