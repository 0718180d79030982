"""Views of a text for detection, whose offsets map back to the original. `repaired_view` undoes OCR and dictation."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np

from corpus.characters import HAN
from corpus.document import Span

# Three or more Chinese characters, or four or more digits, that each stand alone: 王 小 芳, or 1 3 8 0.
_SPACED_OUT = re.compile(
    rf"[{HAN}](?<![{HAN}].)(?:[ \u3000][{HAN}](?![{HAN}])){{2,}}|\d(?<![\w./:-].)(?: \d(?![\d./:])){{3,}}", re.ASCII
)
# A quick test that most texts fail: a character with a space on each side.
_MAY_BE_SPACED_OUT = re.compile(r"[ \u3000]\S[ \u3000]")

# A number or a date, in which OCR may have read 0 as O and 1 as l or I.
_LOOKS_LIKE_NUMBER = re.compile(r"(?<![A-Za-z\d])[\dOoIl]++(?:[-./:年月][\dOoIl]++)*+(?![A-Za-z])")
_LETTER_BESIDE_DIGIT = re.compile(r"[OoIl](?:\d|(?<=\d.))")
# With fewer digits than this, the letters are probably letters, as in O2 and 10l.
_MIN_REAL_DIGITS = 3
_LETTERS_TO_DIGITS = str.maketrans("OoIl", "0011")

# A number that was read out digit by digit. Shorter runs are ordinary numerals, as in 二〇二三年.
_SPOKEN_DIGITS = re.compile("[零〇洞幺一二两兩三四五六七拐八九]{5,}")
_SPOKEN_TO_DIGITS = str.maketrans("零〇洞幺一二两兩三四五六七拐八九", "0001122234567789")


class _HasOffsets(Protocol):
    """A `Span`, or another named tuple with the same two fields."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    def _replace(self, *, start: int, end: int) -> Self: ...


_SpanLike = TypeVar("_SpanLike", bound=_HasOffsets)


class TextView(NamedTuple):
    """A changed copy of a text, and where each of its characters came from."""

    text: str
    # (characters, 2): each character's start and end in the original text. None if no character has moved.
    offsets: np.ndarray | None = None

    def to_original_offsets(self, spans: list[_SpanLike]) -> list[_SpanLike]:
        if self.offsets is None:
            return spans
        starts, ends = self.offsets.T
        return [span._replace(start=int(starts[span.start]), end=int(ends[span.end - 1])) for span in spans]

    def to_view_offsets(self, spans: Iterable[Span]) -> tuple[Span, ...]:
        """Move spans of the original text into the view."""
        if self.offsets is None:
            return tuple(spans)
        starts = self.offsets[:, 0]
        return tuple(
            Span(int(starts.searchsorted(span.start)), int(starts.searchsorted(span.end)), span.type) for span in spans
        )


def repaired_view(text: str) -> TextView:
    """Close up spaced-out names and numbers, and write misread and spoken digits as digits.

    For example, `王 小 芳 2O2l.O3.O5 幺三八零零` becomes `王小芳 2021.03.05 13800`.
    """
    text, offsets = _close_up_spaces(text)
    if _LETTER_BESIDE_DIGIT.search(text):
        text = _LOOKS_LIKE_NUMBER.sub(_repair_number, text)
    if not text.isascii():
        text = _SPOKEN_DIGITS.sub(lambda run: run[0].translate(_SPOKEN_TO_DIGITS), text)
    return TextView(text, offsets)


def _close_up_spaces(text: str) -> TextView:
    runs = list(_SPACED_OUT.finditer(text)) if _MAY_BE_SPACED_OUT.search(text) else []
    if not runs:
        return TextView(text)
    is_kept = np.ones(len(text), bool)
    for run in runs:
        is_kept[run.start() + 1 : run.end() : 2] = False
    starts = np.flatnonzero(is_kept)
    return TextView(_SPACED_OUT.sub(lambda run: run[0][::2], text), np.column_stack([starts, starts + 1]))


def _repair_number(number: re.Match[str]) -> str:
    if sum(map(str.isdigit, number[0])) < _MIN_REAL_DIGITS:
        return number[0]
    return number[0].translate(_LETTERS_TO_DIGITS)
