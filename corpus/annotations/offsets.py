"""Check the spans that an annotation file states against the note, and convert their offsets to code points.

Tools and editors disagree on what an offset counts: a byte-order mark or not, CRLF as one character or two, code
points or UTF-16 units. If a file quotes the text of its spans, the convention that matches the most quotes is used.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from corpus.characters import code_points
from corpus.document import Span
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.progress import warn_once

BOM = "\ufeff"


class RawSpan(NamedTuple):
    """A span as a file states it, before it is checked against the note."""

    # The file and line, for messages.
    place: str
    start: int
    end: int
    type: str
    # The span's text, if the file gives it.
    quote: str | None = None


class _OffsetConvention(NamedTuple):
    """How many units a file's offsets count for the characters on which tools disagree."""

    # A byte-order mark at the start of the note: 0 or 1.
    bom_width: int
    # A character above U+FFFF, such as 𠮷 or an emoji: 1 code point, or 2 UTF-16 units.
    astral_width: int
    # A line end: 1 or 2 if it was LF or CRLF before an editor changed it, and None to count it as it is.
    line_end_width: int | None


def parse_raw_span(place: str, start: Any, end: Any, span_type: Any, quote: Any = None) -> RawSpan:
    """Build a `RawSpan` from values read from a file, checking their data types."""
    start, end = parse_integer(start), parse_integer(end)
    has_type = isinstance(span_type, str) and span_type.strip()
    if start is None or end is None or not has_type:
        raise UserError(f"{place} needs whole numbers for 'start' and 'end', and a name for 'type'.")
    return RawSpan(place, start, end, span_type.strip(), None if quote is None else str(quote))


def parse_integer(value: Any) -> int | None:
    """Return 3 for 3, 3.0 or "3", and None for anything that is not a whole number."""
    if isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() else None


@dataclass
class SpanValidator:
    """Turns raw spans into checked `Span`s. A span that does not fit its note is an error, or is skipped on request."""

    settings: AnnotationSettings
    # The places of the spans that `--skip-bad-spans` left out.
    skipped: list[str] = field(default_factory=list)

    def validate(self, text: str, raw_spans: Sequence[RawSpan], may_be_utf16: bool = False) -> tuple[Span, ...]:
        """Check one note's spans. Return them in code points, sorted, without repeats or surrounding whitespace.

        `may_be_utf16` says that the spans may come from a browser, and turns on a warning if that could matter.
        """
        declared = _OffsetConvention(
            bom_width=int(text.startswith(BOM)),
            astral_width=2 if self.settings.utf16_offsets else 1,
            line_end_width=None,
        )
        if any(raw.quote is not None for raw in raw_spans):
            spans = _resolve_by_quotes(text, raw_spans, declared)
        else:
            spans = _resolve(text, raw_spans, declared)
            if may_be_utf16 and not self.settings.utf16_offsets:
                _warn_if_utf16_matters(text, raw_spans)

        for raw, span in zip(raw_spans, spans, strict=True):
            if span is None:
                self._reject(raw, text)
        return tuple(sorted({_strip_whitespace(text, span) for span in spans if span is not None}))

    def lenient(self) -> "SpanValidator":
        """Return a new validator that skips bad spans instead of raising."""
        return SpanValidator(self.settings.model_copy(update={"skip_bad_spans": True}))

    def _reject(self, raw: RawSpan, text: str) -> None:
        if self.settings.skip_bad_spans:
            self.skipped.append(raw.place)
            return
        if 0 <= raw.start < raw.end <= len(text) and raw.quote is not None:
            cause = f"quotes other text than the note has at {raw.start}-{raw.end}."
        else:
            cause = (
                f"has the span {raw.start}-{raw.end}, which is empty or outside its text of {len(text)} characters. "
                "Offsets count code points from 0, and the end is exclusive."
            )
        raise UserError(f"{raw.place} {cause} Correct it, or pass --skip-bad-spans to leave out such spans.")


def _resolve_by_quotes(text: str, raw_spans: Sequence[RawSpan], declared: _OffsetConvention) -> list[Span | None]:
    """Resolve the spans with the convention under which the most of them fit. `declared` wins a tie."""
    best = _resolve(text, raw_spans, declared)
    if None not in best:
        return best
    for convention in _possible_conventions(text):
        if convention == declared:
            continue
        spans = _resolve(text, raw_spans, convention)
        if spans.count(None) < best.count(None):
            best = spans
    return best


def _possible_conventions(text: str) -> Iterator[_OffsetConvention]:
    """Yield the conventions that can give different offsets in this text."""
    bom_widths = (1, 0) if text.startswith(BOM) else (0,)
    astral_widths = (1, 2) if _has_astral_character(text) else (1,)
    line_end_widths = (None, 1, 2) if "\n" in text else (None,)
    for widths in product(bom_widths, astral_widths, line_end_widths):
        yield _OffsetConvention(*widths)


def _resolve(text: str, raw_spans: Sequence[RawSpan], convention: _OffsetConvention) -> list[Span | None]:
    """Convert each raw span under one convention. The result is None for a span that does not fit the note."""
    spans: list[Span | None] = []
    for raw, (start, end) in zip(raw_spans, _to_code_points(text, raw_spans, convention), strict=True):
        fits = 0 <= start < end <= len(text) and _matches_quote(text[start:end], raw.quote)
        spans.append(Span(start, end, raw.type) if fits else None)
    return spans


def _to_code_points(text: str, raw_spans: Sequence[RawSpan], convention: _OffsetConvention) -> list[tuple[int, int]]:
    """Return each span's start and end in code points, or (0, 0) if one of them is not between two characters."""
    code_point_convention = _OffsetConvention(int(text.startswith(BOM)), astral_width=1, line_end_width=None)
    if not raw_spans or convention == code_point_convention:
        return [(raw.start, raw.end) for raw in raw_spans]

    file_offsets = _compute_file_offsets(text, convention)
    # Next to a character of width 0, several positions have one offset. Leave that character outside the span.
    starts = np.searchsorted(file_offsets, [raw.start for raw in raw_spans], side="right") - 1
    ends = np.searchsorted(file_offsets, [raw.end for raw in raw_spans], side="left")
    ends = np.minimum(ends, len(text))

    ranges = []
    for raw, start, end in zip(raw_spans, starts.tolist(), ends.tolist(), strict=True):
        is_exact = file_offsets[start] == raw.start and file_offsets[end] == raw.end
        ranges.append((start, end) if is_exact else (0, 0))
    return ranges


def _compute_file_offsets(text: str, convention: _OffsetConvention) -> np.ndarray:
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


def _matches_quote(mention: str, quote: str | None) -> bool:
    """Compare a span's text with its quote, ignoring case and kinds of whitespace.

    BRAT and XML attributes turn line ends into spaces, Label Studio escapes them, and some data sets change case.
    """
    if quote is None:
        return True
    words = mention.lower().split()
    unescaped = quote.replace("\\n", " ")
    return words == quote.lower().split() or words == unescaped.lower().split()


def _strip_whitespace(text: str, span: Span) -> Span:
    """Remove whitespace from a span's edges. A mouse selection often includes a space, which no tagger could match."""
    mention = text[span.start : span.end]
    if not mention.strip():
        return span
    start = span.end - len(mention.lstrip())
    return Span(start, start + len(mention.strip()), span.type)


def _warn_if_utf16_matters(text: str, raw_spans: Sequence[RawSpan]) -> None:
    last_end = max((raw.end for raw in raw_spans), default=0)
    if _has_astral_character(text[:last_end]):
        warn_once(
            "a note has a rare character or emoji before a span, and the file does not quote the span's text, so its "
            "offsets cannot be checked. If the labelling tool counts UTF-16 units, as browsers do, "
            "pass --utf16-offsets."
        )


def _has_astral_character(text: str) -> bool:
    return max(text, default="") > "\uffff"
