"""Check the spans that an annotation file states against its notes, and convert their offsets to code points."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from corpus.annotations.convention_choice import RawNote, choose_convention, declared_convention, fit_quotes
from corpus.annotations.conventions import OffsetConvention, RawSpan, has_astral_character, resolve
from corpus.document import Span
from corpus.settings import AnnotationSettings
from runkit.errors import UserError
from runkit.progress import warn_once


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
    # Set for commands that need only the text. Unlabelled notes are then read too, and no doubt about labels stops it.
    is_text_only: bool = False
    # The places of the spans that `--skip-bad-spans` left out.
    skipped: list[str] = field(default_factory=list)

    def validate(self, text: str, raw_spans: Sequence[RawSpan]) -> tuple[Span, ...]:
        """Check the spans of a file with one note, as `validate_file` does."""
        return self.validate_file([RawNote(text, raw_spans)])[0]

    def validate_file(self, notes: Sequence[RawNote]) -> list[tuple[Span, ...]]:
        """Check each note's spans. Return them in code points, sorted, without repeats or surrounding whitespace."""
        notes_by_rules = defaultdict(list)
        for note in notes:
            if note.spans:
                notes_by_rules[note.rules].append(note)
        conventions = {rules: self._choose_convention(group) for rules, group in notes_by_rules.items()}
        return [self._validate_note(note, conventions[note.rules]) if note.spans else () for note in notes]

    def lenient(self) -> "SpanValidator":
        """Return a new validator that skips bad spans instead of raising."""
        return SpanValidator(self.settings.model_copy(update={"skip_bad_spans": True}), self.is_text_only)

    def _choose_convention(self, notes: Sequence[RawNote]) -> OffsetConvention:
        if self.is_text_only:
            return fit_quotes(notes, declared_convention(notes[0].rules, self.settings))
        return choose_convention(notes, self.settings, may_weigh_edges=True)

    def _validate_note(self, note: RawNote, convention: OffsetConvention) -> tuple[Span, ...]:
        spans = resolve(note.text, note.spans, convention)
        if None in spans:
            # An editor can have changed the line ends of this note alone.
            spans = resolve(note.text, note.spans, fit_quotes([note], convention, may_move_ends=False))
        has_quotes = any(raw.quote is not None for raw in note.spans)
        if note.rules.utf16 == "sometimes" and convention.astral_width == 1 and not has_quotes:
            _warn_if_utf16_matters(note.text, note.spans)

        for raw, span in zip(note.spans, spans, strict=True):
            if span is None:
                self._reject(raw, note.text, convention)
        return tuple(sorted({strip_whitespace(note.text, span) for span in spans if span is not None}))

    def _reject(self, raw: RawSpan, text: str, convention: OffsetConvention) -> None:
        if self.settings.skip_bad_spans:
            self.skipped.append(raw.place)
            return
        start, end = convention.to_exclusive(raw.start, raw.end)
        if 0 <= start < end <= len(text) and raw.quote is not None:
            cause = f"quotes other text than the note has at {raw.start}-{raw.end}."
        else:
            cause = f"has the span {raw.start}-{raw.end}, which is empty or outside its text of {len(text)} characters."
            if start == end and not convention.is_inclusive:
                cause += " If each end in this file is the mention's last character, pass --span-ends inclusive."
        raise UserError(f"{raw.place} {cause} Correct it, or pass --skip-bad-spans to leave out such spans.")


def strip_whitespace(text: str, span: Span) -> Span:
    """Remove whitespace from a span's edges. A mouse selection often includes a space, which no tagger could match."""
    mention = text[span.start : span.end]
    if not mention.strip():
        return span
    start = span.end - len(mention.lstrip())
    return span._replace(start=start, end=start + len(mention.strip()))


def _warn_if_utf16_matters(text: str, raw_spans: Sequence[RawSpan]) -> None:
    last_end = max((raw.end for raw in raw_spans), default=0)
    if has_astral_character(text[:last_end]):
        warn_once(
            "a note has a rare character or emoji before a span, and the file does not quote the span's text, so its "
            "offsets cannot be checked. If the labelling tool counts UTF-16 units, as browsers do, "
            "pass --utf16-offsets."
        )
