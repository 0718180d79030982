"""Convert the offsets that an annotation file states to code points, under one convention.

Tools and editors disagree on what an offset counts: a byte-order mark or not, CRLF as one character or two, code
points or UTF-16 units. They also disagree on whether an end is the mention's last character or the one after it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from corpus.characters import code_points
from corpus.document import Span
from corpus.readers.encoding import BOM


class RawSpan(NamedTuple):
    """A span as a file states it, before it is checked against the note."""

    # The file and line, for messages.
    place: str
    start: int
    end: int
    type: str
    # The span's text, if the file gives it.
    quote: str | None = None


class OffsetConvention(NamedTuple):
    """What a file's offsets mean. The defaults are those of Python's `text[start:end]`."""

    # A byte-order mark at the start of the note: 0 or 1.
    bom_width: int = 1
    # A character above U+FFFF, such as 𠮷 or an emoji: 1 code point, or 2 UTF-16 units.
    astral_width: int = 1
    # A line end: 1 or 2 if it was LF or CRLF before an editor changed it, and None to count it as it is.
    line_end_width: int | None = None
    # Whether an end is the offset of the mention's last character.
    is_inclusive: bool = False
    # The offset of the note's first character. R and SQL count from 1.
    first_offset: int = 0

    def to_exclusive(self, start: int, end: int) -> tuple[int, int]:
        """Return a stated start and end as offsets from 0, with an exclusive end."""
        return start - self.first_offset, end - self.first_offset + self.is_inclusive

    def from_exclusive(self, start: int, end: int) -> tuple[int, int]:
        """Do the opposite of `to_exclusive`."""
        return start + self.first_offset, end + self.first_offset - self.is_inclusive


def possible_conventions(texts: Sequence[str], declared: OffsetConvention) -> Iterator[OffsetConvention]:
    """Yield the conventions that can give different offsets in these texts. Those nearest `declared` come first."""

    def options(declared_value: object, others: Iterable[object], can_matter: bool) -> list:
        return list(dict.fromkeys([declared_value, *(others if can_matter else ())]))

    bom_widths = options(declared.bom_width, (1, 0), any(text.startswith(BOM) for text in texts))
    astral_widths = options(declared.astral_width, (1, 2), any(map(has_astral_character, texts)))
    line_end_widths = options(declared.line_end_width, (None, 1, 2), any("\n" in text for text in texts))
    ends = options((declared.is_inclusive, declared.first_offset), [(False, 0), (True, 0), (True, 1)], True)
    for (is_inclusive, first_offset), *widths in product(ends, bom_widths, astral_widths, line_end_widths):
        bom_width, astral_width, line_end_width = widths
        yield OffsetConvention(bom_width, astral_width, line_end_width, is_inclusive, first_offset)


def resolve(text: str, raw_spans: Sequence[RawSpan], convention: OffsetConvention) -> list[Span | None]:
    """Convert each raw span under one convention. The result is None for a span that does not fit the note."""
    spans: list[Span | None] = []
    for raw, (start, end) in zip(raw_spans, _to_code_points(text, raw_spans, convention), strict=True):
        fits = 0 <= start < end <= len(text) and matches_quote(text[start:end], raw.quote)
        spans.append(Span(start, end, raw.type) if fits else None)
    return spans


def _to_code_points(text: str, raw_spans: Sequence[RawSpan], convention: OffsetConvention) -> list[tuple[int, int]]:
    """Return each span's start and end in code points, or (0, 0) if one of them is not between two characters."""
    stated = [convention.to_exclusive(raw.start, raw.end) for raw in raw_spans]
    counts_code_points = convention.bom_width == convention.astral_width == 1 and not convention.line_end_width
    if not stated or counts_code_points:
        return stated

    file_offsets = _compute_file_offsets(text, convention)
    # Next to a character of width 0, several positions have one offset. Leave that character outside the span.
    starts = np.searchsorted(file_offsets, [start for start, _ in stated], side="right") - 1
    ends = np.searchsorted(file_offsets, [end for _, end in stated], side="left")
    ends = np.minimum(ends, len(text))

    ranges = []
    for (stated_start, stated_end), start, end in zip(stated, starts.tolist(), ends.tolist(), strict=True):
        is_exact = file_offsets[start] == stated_start and file_offsets[end] == stated_end
        ranges.append((start, end) if is_exact else (0, 0))
    return ranges


def _compute_file_offsets(text: str, convention: OffsetConvention) -> np.ndarray:
    """Return the offset that a file with this convention gives to each position from 0 to `len(text)`."""
    points = code_points(text)
    widths = np.where(points > 0xFFFF, convention.astral_width, 1)
    if convention.line_end_width:
        is_line_feed = points == ord("\n")
        starts_crlf = (points[:-1] == ord("\r")) & is_line_feed[1:]
        widths[:-1][starts_crlf] = 0
        widths[is_line_feed] = convention.line_end_width
    if text.startswith(BOM):
        widths[0] = convention.bom_width
    return np.concatenate(([0], np.cumsum(widths)))


def matches_quote(mention: str, quote: str | None) -> bool:
    """Compare a span's text with its quote, ignoring case and kinds of whitespace.

    BRAT and XML attributes turn line ends into spaces, Label Studio escapes them, and some data sets change case.
    """
    if quote is None:
        return True
    words = mention.lower().split()
    unescaped = quote.replace("\\n", " ")
    return words == quote.lower().split() or words == unescaped.lower().split()


def has_astral_character(text: str) -> bool:
    return max(text, default="") > "\uffff"
