"""Replace the PHI spans of a note with masks or surrogates."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from corpus.document import Document, Span, replace_spans
from corpus.folding import fold
from redaction.anonymization.ages import is_safe_age
from redaction.anonymization.dates import is_recent_year
from redaction.anonymization.keys import SecretKey
from redaction.anonymization.surrogates import NoteSurrogates, Origin
from redaction.detection.findings import TYPES
from redaction.detection.visible import VisibleText
from redaction.settings import RewriteSettings
from runkit.errors import did_you_mean
from runkit.progress import warn_once

# Not a PHI type, but a value of --keep: a date that is only a year, which HIPAA allows.
_YEAR = "YEAR"
_PSEUDONYM_DIGITS = 20


@dataclass(frozen=True)
class AnonymizedText:
    """A text, its PHI spans, and the replacement of each span."""

    original: str
    # Offsets in `original`, in order and without overlaps.
    spans: Sequence[Span] = ()
    replacements: Sequence[str] = ()
    # For each span: "mask", "surrogate" or "kept".
    actions: Sequence[str] = ()

    @cached_property
    def _rewritten(self) -> tuple[str, tuple[Span, ...]]:
        return replace_spans(self.original, self.spans, self.replacements)

    @property
    def text(self) -> str:
        """The text after the replacements."""
        return self._rewritten[0] if self.spans else self.original

    @property
    def new_spans(self) -> tuple[Span, ...]:
        """The offsets of the replacements in `text`."""
        return self._rewritten[1]

    def map_span(self, span: Span) -> Span:
        """Map any span of the original to its offsets in `text`.

        A span that starts or ends inside a replaced mention grows to cover the whole replacement.
        """
        # The PHI spans from `first` to `last` overlap `span`. If none does, `last` is the one before it.
        first = bisect_right(self.spans, span.start, key=lambda phi_span: phi_span.end)
        last = bisect_left(self.spans, span.end, key=lambda phi_span: phi_span.start) - 1

        if first <= last and self.spans[first].start < span.start:
            start = self.new_spans[first].start
        else:
            start = span.start + self._growth_through(first - 1)

        if last >= 0 and span.end < self.spans[last].end:
            end = self.new_spans[last].end
        else:
            end = span.end + self._growth_through(last)
        return Span(start, end, span.type)

    def _growth_through(self, index: int) -> int:
        """Return how many characters the replacements up to and including `index` add to the text."""
        return self.new_spans[index].end - self.spans[index].end if index >= 0 else 0


class Anonymizer:
    """Decides what replaces each PHI span: a mask such as `[PERSON]`, a surrogate, or (with `--keep`) nothing."""

    def __init__(self, settings: RewriteSettings) -> None:
        self._key = SecretKey(settings.key_file)
        self._uses_surrogates = settings.mode == "surrogate"
        self._date_order = settings.date_order
        self._kept_types = {phi_type.upper() for phi_type in settings.keep}
        for unknown in self._kept_types - {*TYPES, _YEAR}:
            warn_once(f"--keep {unknown} is not one of the types {', '.join(TYPES)}.{did_you_mean(unknown, TYPES)}")
        if self._uses_surrogates and not settings.shift_ages:
            # All of a patient's dates move together, so the birth date and any other date still give the true age.
            self._kept_types.add("AGE")

    def anonymize(self, note: Document, spans: Sequence[Span], origin: Origin | None = None) -> AnonymizedText:
        """Replace `spans` of the note, which must be in order and must not overlap.

        A span is masked if no surrogate can be made for it, or if its surrogate equals the original.
        """
        mentions = [note.text[span.start : span.end] for span in spans]
        surrogates = self._make_surrogates(note, spans, mentions, origin or Origin(note.text))
        replacements, actions = [], []
        for span, mention, surrogate in zip(spans, mentions, surrogates, strict=True):
            if self._should_keep(span.type, mention):
                action, replacement = "kept", mention
            elif surrogate:
                action, replacement = "surrogate", surrogate
            else:
                action, replacement = "mask", f"[{span.type}]"
            replacements.append(replacement)
            actions.append(action)
        return AnonymizedText(note.text, spans, replacements, actions)

    def pseudonym(self, identifier: str) -> str:
        """Return a keyed hash to use in place of a patient, visit or note ID.

        It is long enough that two patients never share one. A number of the original's shape could not ensure that.
        """
        self._warn_if_one_time_key()
        return "P" + self._key.digest("identifier", identifier).hex()[:_PSEUDONYM_DIGITS]

    def _make_surrogates(
        self, note: Document, spans: Sequence[Span], mentions: Sequence[str], origin: Origin
    ) -> list[str | None]:
        if not self._uses_surrogates or not spans:
            return [None] * len(spans)
        self._warn_if_one_time_key()
        # Without the HTML tags and escapes that a mention may contain.
        plain_mentions = [VisibleText.from_text(mention).text for mention in mentions]
        surrogates = NoteSurrogates(self._key, note, origin, self._date_order).make(spans, plain_mentions)
        return [
            surrogate if surrogate and fold(surrogate).lower() != fold(mention).lower() else None
            for mention, surrogate in zip(plain_mentions, surrogates, strict=True)
        ]

    def _should_keep(self, phi_type: str, mention: str) -> bool:
        if phi_type == "DATE" and _YEAR in self._kept_types and is_recent_year(mention):
            return True
        if phi_type.upper() not in self._kept_types:
            return False
        return phi_type != "AGE" or is_safe_age(mention)

    def _warn_if_one_time_key(self) -> None:
        if not self._key.is_stored:
            warn_once("no --key-file was given, so surrogates and new ids use a one-time key and differ in every run")
