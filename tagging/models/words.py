"""A BiLSTM over words, each also spelled out by a character LSTM, for languages that have spaces."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pretrain.modeling.dropout import drop
from tagging.models.embeddings import Lookup
from tagging.models.recurrent import BiLstm
from tagging.models.scratch import ScratchTokenClassifier
from tagging.models.token_classifier import Window, matrix_weights, sliding_windows
from tagging.tags import TagSet, Units, find_words

_DIGIT = re.compile(r"\d")
_LONGEST_SPELLING, _LONGEST_NUMBER = 16, 11
_SHAPES, _GAPS, _FEATURE_WIDTH = 6 + _LONGEST_NUMBER, 4, 16


@dataclass(frozen=True)
class WordWindow(Window):
    words: list[str]
    shapes: NDArray[np.int64]
    # What lies before each word: nothing, one space, more, or a line end.
    gaps: NDArray[np.int64]


class WordTokenClassifier(ScratchTokenClassifier):
    kind = "word-bilstm"
    pads = True

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.letters = Lookup(characters, options["char_embedding_size"])
        self.speller = BiLstm(options["char_embedding_size"], options["char_hidden_size"])
        self.shapes, self.gaps = nn.Embedding(_SHAPES, _FEATURE_WIDTH), nn.Embedding(_GAPS, _FEATURE_WIDTH)
        width = options["embedding_size"] + 2 * options["char_hidden_size"] + 2 * _FEATURE_WIDTH
        self.lstm = BiLstm(width, options["hidden_size"] // 2)
        self.dropout = nn.Dropout(options["dropout"])
        self.classifier = nn.Linear(options["hidden_size"] // 2 * 2, len(tags.names))

    @staticmethod
    def entries_of(text: str) -> list[str]:
        return _spelled(text, find_words(text))

    @staticmethod
    @lru_cache(maxsize=1 << 17)
    def normalise(entry: str) -> str:
        return _DIGIT.sub("0", entry.lower())

    def cut(self, texts: Sequence[str]) -> list[list[WordWindow]]:
        by_text = []
        for text in texts:
            units = find_words(text)
            words = _spelled(text, units)
            ids, shapes = self.lookup.ids(map(self.normalise, words)), np.array(list(map(_shape, words)))
            between = _spelled(text, Units(units.ends[:-1], units.starts[1:]))
            gaps = np.array([3, *(3 if "\n" in gap or "\r" in gap else min(len(gap), 2) for gap in between)])
            windows = []
            for seen, own in sliding_windows(len(words), self.options["max_length"]):
                output_positions, decided = (
                    np.arange(own.start, own.stop) - seen.start,
                    Units(units.starts[own], units.ends[own]),
                )
                windows.append(WordWindow(ids[seen], output_positions, decided, words[seen], shapes[seen], gaps[seen]))
            by_text.append(windows)
        return by_text

    def outputs(self, windows: Sequence[WordWindow], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        parts = [
            self.lookup(self.tensor([window.ids for window in windows])),
            self._spell([word for window in windows for word in window.words]),
            self.shapes(self.tensor([window.shapes for window in windows])),
            self.gaps(self.tensor([window.gaps for window in windows])),
        ]
        hidden = self.lstm(drop(torch.cat(parts, dim=1), self.dropout), [len(window.ids) for window in windows])
        hidden = hidden.index_select(0, self.output_positions(windows))
        return self.classifier(drop(hidden, self.dropout)), hidden

    def window_flops(self, window: WordWindow) -> int:
        letters, speller = sum(len(_clipped(word)) for word in window.words), matrix_weights(self.speller)
        return 2 * (len(window.ids) * (matrix_weights(self) - speller) + letters * speller)

    def _spell(self, words: list[str]) -> Tensor:
        """The last state of each direction. A word that recurs is spelled once."""
        numbers: dict[str, int] = {}
        which = np.array([numbers.setdefault(word, len(numbers)) for word in words])
        spellings = list(map(_clipped, numbers))
        lengths = list(map(len, spellings))
        states = self.speller(self.letters(self.tensor([self.letters.ids("".join(spellings))])), lengths)
        rightward, leftward = states.chunk(2, dim=1)
        ends = np.cumsum(lengths)
        finals = [
            rightward.index_select(0, self.tensor([ends - 1])),
            leftward.index_select(0, self.tensor([ends - lengths])),
        ]
        return torch.cat(finals, dim=1).index_select(0, self.tensor([which]))


def _spelled(text: str, units: Units) -> list[str]:
    return [text[start:end] for start, end in zip(units.starts.tolist(), units.ends.tolist(), strict=True)]


def _clipped(word: str) -> str:
    half = _LONGEST_SPELLING // 2
    return word if len(word) <= _LONGEST_SPELLING else word[:half] + word[-half:]


def _shape(word: str) -> int:
    if word.isdecimal():
        return 5 + min(len(word), _LONGEST_NUMBER)
    if word.isupper():
        return 0 if len(word) == 1 else 1
    return 2 if word.istitle() else 3 if word.islower() else 4 if word.isalpha() else 5
