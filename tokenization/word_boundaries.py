"""Find word boundaries for whole-word masking and word vectors, with jieba and the user's lexicon."""

import re
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind
from numpy.typing import NDArray

from tokenization.aligner import Tokens
from tokenization.segmenters import load_segmenter

_ALL_CHINESE = re.compile("[\u4e00-\u9fd5]+")
# Accented Latin letters and Cyrillic letters, for use in a character class.
_NON_ASCII_LETTERS = "À-ÖØ-öø-ɏЀ-ӿ"
_NON_ASCII_LETTER = re.compile(f"[{_NON_ASCII_LETTERS}]")
_NON_ASCII_WORD = re.compile(f"(?<![A-Za-z])[A-Za-z]*+[{_NON_ASCII_LETTERS}][A-Za-z{_NON_ASCII_LETTERS}]*")
_ASCII_LETTERS_AND_DIGITS = frozenset(string.ascii_letters + string.digits)
# A shorter Chinese term often occurs by chance across two words, as 人参 (ginseng) does in 病人|参加 (patient attends).
_MIN_LENGTH_TO_OVERRIDE_JIEBA = 4


class WordSplitter:
    """Finds the boundaries of words in a text. Each lexicon term in `terms` counts as one word."""

    def __init__(self, terms: Sequence[str], segmenter: str = "rjieba", user_dictionary: str = "") -> None:
        self._cut = load_segmenter(segmenter, filter(_ALL_CHINESE.fullmatch, terms), user_dictionary)
        # jieba ignores terms with spaces, hyphens, Greek letters or Roman numerals, so all terms are also searched for.
        patterns = sorted({_lower_case(term) for term in terms if len(term) > 1})
        self._term_matcher = AhoCorasick(patterns, matchkind=MatchKind.LeftmostLongest) if patterns else None

    def boundaries(self, text: str) -> NDArray[np.bool_]:
        """Return for every offset from 0 to `len(text)` whether a word starts or ends there."""
        words = self._cut(text)
        word_ends = np.fromiter(map(len, words), np.int64, count=len(words)).cumsum()
        is_boundary = np.zeros(len(text) + 1, dtype=bool)
        is_boundary[0] = True
        is_boundary[word_ends] = True
        _join_non_ascii_words(text, is_boundary)
        self._join_terms(text, is_boundary)
        return is_boundary

    def _join_terms(self, text: str, is_boundary: NDArray[np.bool_]) -> None:
        """Edit `is_boundary` so that a lexicon term is one word, unless it probably matched by chance."""
        if self._term_matcher is None:
            return
        for _, start, end in self._term_matcher.find_matches_as_indexes(_lower_case(text)):
            agrees_with_jieba = is_boundary[start] and is_boundary[end]
            if not agrees_with_jieba:
                is_inside_one_word = not is_boundary[start + 1 : end].any()
                if is_inside_one_word or not _can_override_jieba(text, start, end):
                    continue
            is_boundary[start + 1 : end] = False
            is_boundary[start] = is_boundary[end] = True


class WordSegmenter:
    """Marks the tokens that start a word."""

    def __init__(self, tokenizer: Any, splitter: WordSplitter) -> None:
        self._splitter = splitter
        vocabulary = tokenizer.get_vocab()
        continuation_ids = [token_id for token, token_id in vocabulary.items() if token.startswith("##")]
        self._is_continuation = np.zeros(max(vocabulary.values()) + 1, dtype=bool)  # (vocabulary,)
        self._is_continuation[continuation_ids] = True

    def word_starts(self, text: str, tokens: Tokens) -> NDArray[np.bool_]:
        """Return for every token of `text` whether it starts a word. A ## token never does."""
        # boundaries_before[i] is the number of boundaries at offsets below i.
        boundaries_before = np.concatenate(([0], np.cumsum(self._splitter.boundaries(text))))
        # Spaces have no token, so a boundary counts anywhere from the end of one token to the start of the next.
        gap_starts, gap_ends = tokens.ends[:-1], tokens.starts[1:]  # (tokens - 1,)
        follows_boundary = boundaries_before[gap_ends + 1] > boundaries_before[gap_starts]

        is_word_start = np.ones(len(tokens), dtype=bool)
        is_word_start[1:] = follows_boundary & ~self._is_continuation[tokens.ids[1:]]
        return is_word_start


def _join_non_ascii_words(text: str, is_boundary: NDArray[np.bool_]) -> None:
    """Remove the boundaries inside words such as "Sjögren", which jieba splits at every non-ASCII letter."""
    # Most notes have no such letter, and this search is much faster than the one for words.
    if _NON_ASCII_LETTER.search(text):
        for word in _NON_ASCII_WORD.finditer(text):
            is_boundary[word.start() + 1 : word.end()] = False


def _can_override_jieba(text: str, start: int, end: int) -> bool:
    """Return whether to trust a match at `text[start:end]` whose edges are not both boundaries for jieba."""
    if _is_inside_ascii_word(text, start) or _is_inside_ascii_word(text, end):
        return False
    return end - start >= _MIN_LENGTH_TO_OVERRIDE_JIEBA or not _ALL_CHINESE.fullmatch(text, start, end)


def _is_inside_ascii_word(text: str, offset: int) -> bool:
    return 0 < offset < len(text) and _ASCII_LETTERS_AND_DIGITS.issuperset(text[offset - 1 : offset + 1])


def _lower_case(text: str) -> str:
    """Lower-case a text without changing its offsets. İ is the only character that `str.lower` makes longer."""
    return text.replace("İ", "i").lower()
