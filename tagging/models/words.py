"""`word-bilstm`: a BiLSTM over words, for languages that are written with spaces."""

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
from tagging.models.embeddings import VocabularyEmbedding
from tagging.models.recurrent import BiLstm
from tagging.models.scratch import ScratchTokenClassifier
from tagging.models.token_classifier import Window, count_matrix_weights, sliding_windows
from tagging.tags import TagSet, Units, find_words

_DIGIT = re.compile(r"\d")
_MAX_SPELLING_LENGTH = 16
_FEATURE_EMBEDDING_SIZE = 16

# A word's shape. The ids after `_SYMBOL` are for numbers of 1 to `_MAX_DIGITS` digits.
_SINGLE_CAPITAL, _UPPER_CASE, _TITLE_CASE, _LOWER_CASE, _OTHER_LETTERS, _SYMBOL = range(6)
_MAX_DIGITS = 11
_NUM_SHAPES = _SYMBOL + 1 + _MAX_DIGITS

# The gap before a word.
_NUM_GAPS = 4
_NO_GAP, _ONE_SPACE, _SEVERAL_SPACES, _LINE_BREAK = range(_NUM_GAPS)


@dataclass(frozen=True)
class WordWindow(Window):
    """A window whose inputs and units are words. Each of these fields has one element for each input."""

    words: list[str]
    shape_ids: NDArray[np.int64]
    gap_ids: NDArray[np.int64]


class WordTokenClassifier(ScratchTokenClassifier):
    """A BiLSTM whose input for each word joins four vectors.

    They are the word's embedding (`lookup`), its spelling (`letters`, read by the character LSTM `speller`), its shape
    (`shapes`) and the gap before it (`gaps`).
    """

    kind = "word-bilstm"
    uses_padding = True

    def __init__(
        self, tags: TagSet, options: dict[str, Any], entries: Sequence[str], characters: Sequence[str]
    ) -> None:
        super().__init__(tags, options, entries, characters)
        self.letters = VocabularyEmbedding(characters, options["char_embedding_size"])
        self.speller = BiLstm(options["char_embedding_size"], options["char_hidden_size"])
        self.shapes = nn.Embedding(_NUM_SHAPES, _FEATURE_EMBEDDING_SIZE)
        self.gaps = nn.Embedding(_NUM_GAPS, _FEATURE_EMBEDDING_SIZE)
        input_size = options["embedding_size"] + 2 * options["char_hidden_size"] + 2 * _FEATURE_EMBEDDING_SIZE
        size_per_direction = options["hidden_size"] // 2
        self.lstm = BiLstm(input_size, size_per_direction)
        self.dropout = nn.Dropout(options["dropout"])
        self.classifier = nn.Linear(2 * size_per_direction, len(tags.names))

    @staticmethod
    def tokenize(text: str) -> list[str]:
        words = find_words(text)
        return _substrings(text, words.starts, words.ends)

    @staticmethod
    @lru_cache(maxsize=1 << 17)
    def normalise(token: str) -> str:
        return _DIGIT.sub("0", token.lower())

    def make_windows(self, texts: Sequence[str]) -> list[list[WordWindow]]:
        return [self._make_windows(text) for text in texts]

    def _make_windows(self, text: str) -> list[WordWindow]:
        starts, ends = find_words(text)
        words = _substrings(text, starts, ends)
        ids = self.lookup.to_ids(map(self.normalise, words))
        shape_ids = np.array([_shape_id(word) for word in words])
        gaps_between_words = _substrings(text, ends[:-1], starts[1:])
        gap_ids = np.array([_LINE_BREAK, *map(_gap_id, gaps_between_words)])  # The first word starts a line.
        return [
            WordWindow(
                ids=ids[inputs],
                output_positions=np.arange(outputs.start, outputs.stop) - inputs.start,
                units=Units(starts[outputs], ends[outputs]),
                words=words[inputs],
                shape_ids=shape_ids[inputs],
                gap_ids=gap_ids[inputs],
            )
            for inputs, outputs in sliding_windows(len(words), self.options["max_length"])
        ]

    def forward_windows(self, windows: Sequence[WordWindow], with_hidden: bool = False) -> tuple[Tensor, Tensor]:
        features = [
            self.lookup(self.to_tensor([window.ids for window in windows])),
            self._encode_spellings([word for window in windows for word in window.words]),
            self.shapes(self.to_tensor([window.shape_ids for window in windows])),
            self.gaps(self.to_tensor([window.gap_ids for window in windows])),
        ]
        inputs = drop(torch.cat(features, dim=1), self.dropout)  # (words, input_size)
        states = self.lstm(inputs, [len(window.ids) for window in windows])
        hidden = states.index_select(0, self.packed_output_positions(windows))
        return self.classifier(drop(hidden, self.dropout)), hidden

    def window_flops(self, window: WordWindow) -> int:
        weights_per_character = count_matrix_weights(self.speller)
        weights_per_word = count_matrix_weights(self) - weights_per_character
        num_characters = sum(len(_shorten(word)) for word in window.words)
        return 2 * (len(window.ids) * weights_per_word + num_characters * weights_per_character)

    def _encode_spellings(self, words: list[str]) -> Tensor:
        """Return the character LSTM's last state in each direction, as (words, 2 * char_hidden_size)."""
        # A word that occurs several times is encoded once.
        index_by_word = {word: index for index, word in enumerate(dict.fromkeys(words))}
        spellings = [_shorten(word) for word in index_by_word]
        lengths = [len(spelling) for spelling in spellings]
        char_ids = self.to_tensor([self.letters.to_ids("".join(spellings))])
        rightward, leftward = self.speller(self.letters(char_ids), lengths).chunk(2, dim=1)

        ends = np.cumsum(lengths)
        at_last_character = rightward.index_select(0, self.to_tensor([ends - 1]))
        at_first_character = leftward.index_select(0, self.to_tensor([ends - lengths]))
        encoded = torch.cat([at_last_character, at_first_character], dim=1)
        word_indices = np.array([index_by_word[word] for word in words])
        return encoded.index_select(0, self.to_tensor([word_indices]))


def _substrings(text: str, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> list[str]:
    return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _shorten(word: str) -> str:
    """Remove the middle of a long word."""
    if len(word) <= _MAX_SPELLING_LENGTH:
        return word
    half = _MAX_SPELLING_LENGTH // 2
    return word[:half] + word[-half:]


def _shape_id(word: str) -> int:
    if word.isdecimal():
        return _SYMBOL + min(len(word), _MAX_DIGITS)
    if word.isupper():
        return _SINGLE_CAPITAL if len(word) == 1 else _UPPER_CASE
    if word.istitle():
        return _TITLE_CASE
    if word.islower():
        return _LOWER_CASE
    return _OTHER_LETTERS if word.isalpha() else _SYMBOL


def _gap_id(gap: str) -> int:
    if "\n" in gap or "\r" in gap:
        return _LINE_BREAK
    if not gap:
        return _NO_GAP
    return _ONE_SPACE if len(gap) == 1 else _SEVERAL_SPACES
