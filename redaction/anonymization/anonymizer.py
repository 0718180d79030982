"""What takes the place of each span of a note."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from corpus.document import Document, Span, rewrite
from corpus.folding import HAS_HAN, fold, locale_of, to_traditional
from corpus.surrogates import Surrogates, value_lists
from redaction.anonymization.ages import may_stay, surrogate_age
from redaction.anonymization.dates import is_recent_year, shift_dates
from redaction.anonymization.keys import Key
from redaction.anonymization.names import surrogate_name
from redaction.detection.findings import TYPES
from redaction.detection.visible import Visible
from redaction.settings import RewriteSettings
from runkit.errors import did_you_mean
from runkit.progress import warn, warn_once

# Whole weeks keep the weekday. Over a year, and far from a whole number of years, so that no partial date stays.
_DAYS_BACK = [days for days in range(7, 4 * 365, 7) if days > 365 and 45 <= days % 365 <= 320]
_YEARS = (-3, -2, -1, 1, 2, 3)
_TRIES = 20
# For --keep: a year that stands alone, which HIPAA allows.
_YEAR = "YEAR"


@dataclass(frozen=True)
class Change:
    """One note's spans, and what stands in their places."""

    original: str
    spans: Sequence[Span] = ()
    mentions: Sequence[str] = ()
    # For each span: mask, surrogate or kept.
    actions: Sequence[str] = ()

    @cached_property
    def _rewritten(self) -> tuple[str, tuple[Span, ...]]:
        return rewrite(self.original, self.spans, self.mentions)

    @property
    def text(self) -> str:
        return self._rewritten[0]

    @property
    def new_spans(self) -> tuple[Span, ...]:
        return self._rewritten[1]

    def moved(self, span: Span) -> Span:
        """Where any stretch of the original now lies. An edge inside a replacement takes in all of it."""
        before = bisect_right(self.spans, span.start, key=lambda each: each.end)
        last = bisect_left(self.spans, span.end, key=lambda each: each.start) - 1
        start = span.start + (self.new_spans[before - 1].end - self.spans[before - 1].end if before else 0)
        if before <= last and self.spans[before].start < span.start:
            start = self.new_spans[before].start
        end = max(span.end - self.spans[last].end, 0) + self.new_spans[last].end if last >= 0 else span.end
        return Span(start, end, span.type)


class Anonymizer:
    def __init__(self, settings: RewriteSettings) -> None:
        self._key, self._makes_surrogates = Key(settings.key_file), settings.mode == "surrogate"
        self._date_order = settings.date_order
        self._kept = {kind.upper() for kind in settings.keep}
        for kind in self._kept - {*TYPES, _YEAR}:
            warn(f"--keep {kind} is none of {', '.join(TYPES)}.{did_you_mean(kind, TYPES)}")

    def change(self, note: Document, spans: Sequence[Span]) -> Change:
        """`spans` are in order and do not overlap."""
        old = [note.text[span.start : span.end] for span in spans]
        seen = [Visible.of(mention).text for mention in old]
        surrogates = self._surrogates(note, spans, seen) if self._makes_surrogates and spans else [None] * len(spans)
        mentions, actions = [], []
        for span, mention, plain, surrogate in zip(spans, old, seen, surrogates, strict=True):
            if self._keeps(span.type, mention):
                action, new = "kept", mention
            elif surrogate and fold(surrogate).lower() != fold(plain).lower():
                action, new = "surrogate", surrogate
            else:
                action, new = "mask", f"[{span.type}]"
            mentions.append(new)
            actions.append(action)
        return Change(note.text, spans, mentions, actions)

    def pseudonym(self, identifier: str) -> str:
        """Long enough that two patients never share one, which a number of the same shape could not promise."""
        self._mind_the_key()
        return "P" + self._key.digest("identifier", identifier).hex()[:20]

    def _keeps(self, kind: str, mention: str) -> bool:
        if kind == "DATE" and _YEAR in self._kept and is_recent_year(mention):
            return True
        return kind.upper() in self._kept and (kind != "AGE" or may_stay(mention))

    def _mind_the_key(self) -> None:
        if not self._key.is_stored:
            warn_once("no --key-file was given, so surrogates and new ids come from a one-time key and will not repeat")

    def _surrogates(self, note: Document, spans: Sequence[Span], mentions: Sequence[str]) -> list[str | None]:
        self._mind_the_key()
        # One offset for all notes without a patient would fall to a single known date.
        patient = f"patient {note.patient_id}" if note.patient_id else f"note {self._key.digest(note.text).hex()}"
        days = -_DAYS_BACK[self._key.number(patient, "days") % len(_DAYS_BACK)]
        dates = [mention for span, mention in zip(spans, mentions, strict=True) if span.type == "DATE"]
        shifted, is_traditional = (
            iter(shift_dates(dates, note.text, days, self._date_order)),
            locale_of(note.text[:2_000]) == "zh_TW",
        )
        return [
            next(shifted) if span.type == "DATE" else self._surrogate(patient, span.type, mention, is_traditional)
            for span, mention in zip(spans, mentions, strict=True)
        ]

    def _surrogate(self, patient: str, kind: str, mention: str, is_traditional: bool) -> str | None:
        folded, source = fold(mention), partial(self._values, patient)
        if kind == "AGE":
            return surrogate_age(mention, _YEARS[self._key.number(patient, "years") % len(_YEARS)])
        if kind == "PERSON":
            new = surrogate_name(mention, source)
        else:
            is_number = kind in ("ID", "CONTACT") or folded.isdigit()
            values = source("en_US" if is_number else _locale(mention), folded.lower())
            draws = (_number(values, mention) if is_number else values.like(kind, mention) for _ in range(_TRIES))
            new = next((each for each in draws if each and folded.lower() not in fold(each).lower()), "")
            if is_number:
                return new
        return to_traditional(new) if is_traditional or locale_of(mention) == "zh_TW" else fold(new)

    def _values(self, patient: str, locale: str, label: str) -> Surrogates:
        return Surrogates(locale, self._key.digest(patient, label))


def _locale(mention: str) -> str:
    """From the mention alone, so that it gets the same surrogate in every note."""
    is_taiwanese = fold(mention).startswith(tuple(value_lists("zh_TW")["tw_short"]))
    return "zh_TW" if is_taiwanese else locale_of(mention)


def _number(values: Surrogates, mention: str) -> str | None:
    folded = fold(mention)
    # Only digits and Latin letters are drawn again, so anything else that could identify would stay.
    if len(HAS_HAN.findall(folded)) > 1 or any(
        each.isalnum() and not each.isascii() for each in HAS_HAN.sub("", folded)
    ):
        return None
    if "@" in folded:
        return values.same_shape(mention[: folded.index("@")]) + "@example.com"
    # A mobile number stays one, and a web address too.
    kept = re.match(r"(?:https?://)?(?:www\.)?(?:[01](?=[\d -]{9}))?", folded)
    size = kept.end() if kept else 0
    return mention[:size] + values.same_shape(mention[size:])
