"""Word boundaries for whole-word masking: jieba's (through its Rust port), overlaid with the user's terms."""

import re
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind
from numpy.typing import NDArray

from tokenization.aligner import Tokens

_ALL_HAN = re.compile("[\u4e00-\u9fd5]+")
# jieba cuts at every letter outside ASCII.
_ACCENTED_WORD = re.compile("(?<![A-Za-z])[A-Za-z]*+[À-ÖØ-öø-ɏЀ-ӿ][A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ]*")
_ACCENT = re.compile("[À-ÖØ-öø-ɏЀ-ӿ]")
_ASCII_WORD_CHARACTERS = frozenset(string.ascii_letters + string.digits)
# A shorter Han term often occurs by chance across two words, as 人参 does in 病人参加.
_TRUSTED_LENGTH = 4


class WordFinder:
    def __init__(self, tokenizer: Any, terms: Sequence[str]) -> None:
        import rjieba

        self._jieba = rjieba.Jieba()
        for term in terms:
            if _ALL_HAN.fullmatch(term) and not self._jieba.has_word(term):
                self._jieba.add_word(term, None, None)
        # jieba ignores terms with spaces, hyphens or Greek and Roman signs, so all terms are also matched directly.
        patterns = sorted({_fold(term) for term in terms if len(term) > 1})
        self._terms = AhoCorasick(patterns, matchkind=MatchKind.LeftmostLongest) if patterns else None
        vocabulary = tokenizer.get_vocab()
        self._continues = np.zeros(max(vocabulary.values()) + 1, dtype=bool)
        self._continues[[index for token, index in vocabulary.items() if token.startswith("##")]] = True

    def word_starts(self, text: str, tokens: Tokens) -> NDArray[np.bool_]:
        """For each token, whether a word begins with it."""
        starts = np.ones(len(tokens), dtype=bool)
        # A boundary counts if it lies anywhere in the gap between two tokens: spaces have no token.
        boundaries_before = np.concatenate(([0], np.cumsum(self.boundaries(text))))
        starts[1:] = boundaries_before[tokens.starts[1:] + 1] > boundaries_before[tokens.ends[:-1]]
        starts[1:] &= ~self._continues[tokens.ids[1:]]
        return starts

    def boundaries(self, text: str) -> NDArray[np.bool_]:
        """For each offset from 0 to the text's length, whether a word begins or ends there."""
        words = self._jieba.cut(text)
        boundary = np.zeros(len(text) + 1, dtype=bool)
        boundary[0] = True
        boundary[np.fromiter(map(len, words), np.int64, len(words)).cumsum()] = True
        for word in _ACCENTED_WORD.finditer(text) if _ACCENT.search(text) else ():
            boundary[word.start() + 1 : word.end()] = False
        for _, start, end in self._terms.find_matches_as_indexes(_fold(text)) if self._terms else ():
            fits = boundary[start] and boundary[end]
            if fits or (boundary[start + 1 : end].any() and _overrules_jieba(text, start, end)):
                boundary[start + 1 : end] = False
                boundary[start] = boundary[end] = True
        return boundary


def _fold(text: str) -> str:
    # İ is the one character that lower-casing lengthens.
    return text.replace("İ", "i").lower()


def _overrules_jieba(text: str, start: int, end: int) -> bool:
    if any(
        0 < edge < len(text) and _ASCII_WORD_CHARACTERS.issuperset(text[edge - 1 : edge + 1]) for edge in (start, end)
    ):
        return False
    return end - start >= _TRUSTED_LENGTH or not _ALL_HAN.fullmatch(text, start, end)
