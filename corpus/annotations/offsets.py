"""From what a file claims about a span to a checked span in code points.

Tools and editors disagree on what an offset counts. Where a file quotes its mentions, the quotes decide.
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


class Claim(NamedTuple):
    place: str
    start: int
    end: int
    type: str
    quote: str | None = None


class Counting(NamedTuple):
    """How many units a file's offsets give to some characters."""

    leading_bom: int
    astral: int
    # None counts a line end as it stands; 1 or 2 is its length before an editor changed it.
    line_end: int | None


def claim(place: str, start: Any, end: Any, kind: Any, quote: Any = None) -> Claim:
    start, end = whole_number(start), whole_number(end)
    if start is None or end is None or not isinstance(kind, str) or not kind.strip():
        raise UserError(f"{place} needs whole numbers for 'start' and 'end', and a name for 'type'.")
    return Claim(place, start, end, kind.strip(), None if quote is None else str(quote))


def whole_number(value: Any) -> int | None:
    try:
        return int(float(value)) if not isinstance(value, bool) and float(value).is_integer() else None
    except (TypeError, ValueError, OverflowError):
        return None


@dataclass
class SpanChecker:
    settings: AnnotationSettings
    # The places of the spans that were left out on request.
    skipped: list[str] = field(default_factory=list)

    def settle(self, text: str, claims: Sequence[Claim], may_be_utf16: bool = False) -> tuple[Span, ...]:
        as_told = Counting(int(text.startswith(BOM)), 2 if self.settings.utf16_offsets else 1, None)
        spans = _resolve(text, claims, as_told)
        if any(each.quote is not None for each in claims):
            for counting in _other_countings(text, as_told) if None in spans else ():
                other = _resolve(text, claims, counting)
                spans = other if other.count(None) < spans.count(None) else spans
        elif (
            may_be_utf16 and as_told.astral == 1 and claims and max(text[: max(c.end for c in claims)] + " ") > "\uffff"
        ):
            warn_once(
                "a note has a rare character or emoji before a span, and quotes no mention to check it by. "
                "If the labelling tool counts UTF-16 units, as browsers do, pass --utf16-offsets."
            )
        for each, span in zip(claims, spans, strict=True):
            if span is None:
                self.reject(each.place, _fault(each, text))
        return tuple(sorted({_trimmed(text, span) for span in spans if span}))

    def lenient(self) -> "SpanChecker":
        return SpanChecker(self.settings.model_copy(update={"skip_bad_spans": True}))

    def reject(self, place: str, fault: str) -> None:
        if not self.settings.skip_bad_spans:
            raise UserError(f"{place} {fault} Mend it, or pass --skip-bad-spans to leave out such spans.")
        self.skipped.append(place)


def _trimmed(text: str, span: Span) -> Span:
    """A drag of the mouse often takes a space along, which no tagger could match."""
    mention = text[span.start : span.end]
    start = span.end - len(mention.lstrip())
    return Span(start, start + len(mention.strip()), span.type) if mention.strip() else span


def _other_countings(text: str, as_told: Counting) -> Iterator[Counting]:
    astrals = (1, 2) if max(text + " ") > "\uffff" else (1,)
    line_ends = (None, 1, 2) if "\n" in text else (None,)
    for values in product((1, 0) if text.startswith(BOM) else (0,), astrals, line_ends):
        if values != as_told:
            yield Counting(*values)


def _resolve(text: str, claims: Sequence[Claim], counting: Counting) -> list[Span | None]:
    edges: list[Any] = [(each.start, each.end) for each in claims]
    if claims and counting != (text.startswith(BOM), 1, None):
        units = _units_before(text, counting)
        starts = np.searchsorted(units, [each.start for each in claims], side="right") - 1
        ends = np.minimum(np.searchsorted(units, [each.end for each in claims]), len(text))
        edges = [
            (int(start), int(end)) if (units[start], units[end]) == (each.start, each.end) else (0, 0)
            for each, start, end in zip(claims, starts, ends, strict=True)
        ]
    return [
        Span(start, end, each.type) if 0 <= start < end <= len(text) and _agrees(text[start:end], each.quote) else None
        for each, (start, end) in zip(claims, edges, strict=True)
    ]


def _units_before(text: str, counting: Counting) -> np.ndarray:
    points = code_points(text)
    widths = np.where(points > 0xFFFF, counting.astral, 1)
    if counting.line_end:
        widths[:-1][(points[:-1] == ord("\r")) & (points[1:] == ord("\n"))] = 0
        widths[points == ord("\n")] = counting.line_end
    if text.startswith(BOM):
        widths[0] = counting.leading_bom
    return np.concatenate(([0], np.cumsum(widths)))


def _agrees(mention: str, quote: str | None) -> bool:
    # BRAT and XML attributes turn line ends into spaces, and Label Studio escapes them. Some sets change case.
    return quote is None or any(
        mention.lower().split() == each.lower().split() for each in (quote, quote.replace("\\n", " "))
    )


def _fault(each: Claim, text: str) -> str:
    if 0 <= each.start < each.end <= len(text) and each.quote is not None:
        return f"quotes other text than the note has at {each.start}-{each.end}."
    return (
        f"has the span {each.start}-{each.end}, which is empty or outside its text of {len(text)} characters. "
        "Offsets count code points from 0, end exclusive."
    )
