"""Find the convention of an annotation file's offsets.

One convention holds for a whole file. If the file quotes its mentions, it is the one that matches the most quotes.
Otherwise it is the format's own. Where a format has several, the spans or a flag must show which.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from corpus.annotations.conventions import OffsetConvention, RawSpan, possible_conventions, resolve
from corpus.document import Span
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.progress import warn_once

# A mention rarely starts or ends with one of these.
_SEPARATORS = frozenset("，。：；、,:; \t\r\n")
# Without quotes, a convention is chosen only if the other one gives more than this many times as many odd spans.
_ODD_SPAN_RATIO = 4


class OffsetRules(NamedTuple):
    """What a format says about its offsets."""

    ends: Literal["exclusive", "inclusive", "either"] = "exclusive"
    # Whether some of the format's files count CRLF as one character.
    crlf_varies: bool = False
    # Whether its offsets count UTF-16 units, as Java and JavaScript do.
    utf16: Literal["never", "sometimes", "always"] = "never"


class RawNote(NamedTuple):
    """A note's text, with its spans as the file states them."""

    text: str
    spans: Sequence[RawSpan]
    rules: OffsetRules = OffsetRules()


class UnsettledOffsets(UserError):
    """The offsets can be read in two ways, and the file does not show which is right."""


def choose_convention(
    notes: Sequence[RawNote], settings: AnnotationSettings, may_weigh_edges: bool = False
) -> OffsetConvention:
    """Return the convention of notes that have spans and the same rules, or raise `UnsettledOffsets`.

    With `may_weigh_edges`, spans that cut through words or start with a separator count against a convention.
    """
    rules = notes[0].rules
    declared = declared_convention(rules, settings)
    convention = fit_quotes(notes, declared)
    if settings.span_ends and convention.is_inclusive != declared.is_inclusive:
        warn_once("--span-ends is not used for a file whose quoted mentions show the other convention")

    if rules.ends == "either" and not settings.span_ends:
        other = convention._replace(is_inclusive=not convention.is_inclusive)
        doubt = "whether an end is the mention's last character. Pass --span-ends inclusive or --span-ends exclusive"
        convention = _settle(notes, convention, other, doubt, may_weigh_edges)
    if rules.crlf_varies and not settings.crlf_width and any("\r\n" in note.text for note in notes):
        other = convention._replace(line_end_width=None if convention.line_end_width == 1 else 1)
        doubt = "whether CRLF counts as one character, as in Doccano, or as two. Pass --crlf-width 1 or --crlf-width 2"
        convention = _settle(notes, convention, other, doubt, may_weigh_edges)
    return convention


def declared_convention(rules: OffsetRules, settings: AnnotationSettings) -> OffsetConvention:
    """Return the convention that the flags give, or else the format."""
    if rules.utf16 == "always":
        return OffsetConvention(astral_width=2)
    return OffsetConvention(
        astral_width=2 if settings.utf16_offsets else 1,
        line_end_width=1 if settings.crlf_width == 1 else None,
        is_inclusive=(settings.span_ends or rules.ends) == "inclusive",
    )


def fit_quotes(notes: Sequence[RawNote], declared: OffsetConvention, may_move_ends: bool = True) -> OffsetConvention:
    """Return the convention under which the most quotes match. `declared` wins a tie."""
    best, fewest = declared, _count_wrong_quotes(notes, declared)
    if not fewest:
        return best
    for convention in possible_conventions([note.text for note in notes], declared):
        moves_ends = convention.to_exclusive(0, 0) != declared.to_exclusive(0, 0)
        if fewest and (may_move_ends or not moves_ends):
            count = _count_wrong_quotes(notes, convention, enough=fewest)
            if count < fewest:
                best, fewest = convention, count
    return best


def _count_wrong_quotes(notes: Sequence[RawNote], convention: OffsetConvention, enough: float = float("inf")) -> int:
    count = 0
    for note in notes:
        quoted = [raw for raw in note.spans if raw.quote is not None]
        count += resolve(note.text, quoted, convention).count(None)
        if count >= enough:
            break
    return count


def _settle(
    notes: Sequence[RawNote], first: OffsetConvention, second: OffsetConvention, doubt: str, may_weigh_edges: bool
) -> OffsetConvention:
    """Choose between two conventions that a format allows. `first` matches at least as many quotes."""
    if _count_wrong_quotes(notes, second) > _count_wrong_quotes(notes, first):
        return first

    place = None  # Of the first span that the two read differently.
    num_odd = {first: 0, second: 0}
    for note in notes:
        readings = (resolve(note.text, note.spans, convention) for convention in (first, second))
        for raw, first_span, second_span in zip(note.spans, *readings, strict=True):
            if first_span != second_span:
                place = place or raw.place
                for convention, span in ((first, first_span), (second, second_span)):
                    num_odd[convention] += span is None or (may_weigh_edges and _has_odd_edge(note.text, span))
    if place is None:
        return first

    likely, unlikely = sorted(num_odd, key=num_odd.__getitem__)
    if num_odd[unlikely] <= _ODD_SPAN_RATIO * num_odd[likely]:
        raise UnsettledOffsets(f"{place}: the file quotes no mention that shows {doubt}.")
    warn_once(f"{place}: only the edges of the spans show {doubt} to be sure. Using {_as_flag(likely, unlikely)}.")
    return likely


def _as_flag(chosen: OffsetConvention, other: OffsetConvention) -> str:
    """Return the flag that selects `chosen` over `other`."""
    if chosen.is_inclusive != other.is_inclusive:
        return "--span-ends inclusive" if chosen.is_inclusive else "--span-ends exclusive"
    return f"--crlf-width {chosen.line_end_width or 2}"


def _has_odd_edge(text: str, span: Span) -> bool:
    """Return whether a span starts or ends with a separator, or inside a number or a Latin word."""
    if text[span.start] in _SEPARATORS or text[span.end - 1] in _SEPARATORS:
        return True
    pairs = (text[offset - 1 : offset + 1] for offset in (span.start, span.end) if 0 < offset < len(text))
    return any(pair.isascii() and (pair.isalpha() or pair.isdigit()) for pair in pairs)
