"""Choose a realistic surrogate for each PHI mention of a note.

A surrogate depends on the key, the patient and the mention, so it is the same in every note of that patient.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from corpus.document import Document, Span
from corpus.folding import HAS_HAN, detect_locale, fits_big5, fold, to_full_width, to_traditional
from corpus.surrogates import Surrogates, value_lists
from redaction.anonymization.ages import shift_age
from redaction.anonymization.dates import LOCALE_SAMPLE_LENGTH, shift_dates
from redaction.anonymization.identity_numbers import replace_valid_number
from redaction.anonymization.keys import SecretKey
from redaction.anonymization.names import replace_name

# Whole weeks keep the weekday. An offset is over a year and far from a whole number of years, so that a partial date
# (only a year, or a month and a day) changes too.
_DATE_OFFSETS = [-days for days in range(7, 4 * 365, 7) if days > 365 and 45 <= days % 365 <= 320]
_AGE_OFFSETS = (-3, -2, -1, 1, 2, 3)
_MAX_DRAWS = 20
# The start of a web address or of a phone number is kept, so that the surrogate still looks like one.
_KEPT_PREFIX = re.compile(r"(?:https?://)?(?:www\.)?(?:[01](?=[\d -]{9}))?")


class Origin(NamedTuple):
    """Where a text comes from, as far as that decides its surrogates."""

    # The note that the text belongs to, as the file has it. Without a patient id, the note stands for the patient.
    note_text: str
    is_big5: bool = False


class NoteSurrogates:
    """Makes the surrogates of one note. `date_order` is "mdy", "dmy" or "auto"."""

    def __init__(self, key: SecretKey, note: Document, origin: Origin, date_order: str) -> None:
        self._key = key
        self._date_order = date_order
        sample = origin.note_text[:LOCALE_SAMPLE_LENGTH]
        self._is_traditional = origin.is_big5 or detect_locale(sample) == "zh_TW"
        # A date field is read in the language of its note.
        self._language_sample = sample if HAS_HAN.search(sample) else note.text
        if note.patient_id:
            self._patient = f"patient {note.patient_id}"
        else:
            # If all such notes shared one date offset, a single known date would reveal it.
            self._patient = f"note {key.digest(origin.note_text).hex()}"
        self._days = key.choose(_DATE_OFFSETS, self._patient, "days")

    def make(self, spans: Sequence[Span], mentions: Sequence[str]) -> list[str | None]:
        """Return a surrogate for each span, whose text is in `mentions`. It is None or empty where there is none."""
        typed_mentions = [(span.type, mention) for span, mention in zip(spans, mentions, strict=True)]
        # Dates are shifted together, because a partial date is completed from its neighbours.
        dates = [mention for phi_type, mention in typed_mentions if phi_type == "DATE"]
        shifted_dates = iter(shift_dates(dates, self._language_sample, self._days, self._date_order))
        return [
            next(shifted_dates) if phi_type == "DATE" else self._replace(phi_type, mention)
            for phi_type, mention in typed_mentions
        ]

    def _replace(self, phi_type: str, mention: str) -> str | None:
        if phi_type == "AGE":
            return shift_age(mention, self._key.choose(_AGE_OFFSETS, self._patient, "years"))
        if phi_type == "PERSON":
            return self._match_script(replace_name(mention, self._make_generator), mention)

        label = fold(mention).lower()
        if phi_type in ("ID", "CONTACT") or label.isdigit():
            generator = self._make_generator("en_US", label)
            return _draw_without(mention, lambda: _replace_identifier(mention, generator, self._days))
        generator = self._make_generator(_mention_locale(mention), label)
        return self._match_script(_draw_without(mention, lambda: generator.like(phi_type, mention)), mention)

    def _make_generator(self, locale: str, label: str) -> Surrogates:
        return Surrogates(locale, self._key.digest(self._patient, label))

    def _match_script(self, surrogate: str, mention: str) -> str:
        """Write the surrogate in Traditional characters if the note or the mention uses them, else in Simplified."""
        if self._is_traditional or detect_locale(mention) == "zh_TW":
            return to_traditional(surrogate)
        return fold(surrogate)


def _draw_without(mention: str, draw: Callable[[], str | None]) -> str:
    """Call `draw` until its result does not contain `mention`. Return an empty string if it never succeeds."""
    original = fold(mention).lower()
    for _ in range(_MAX_DRAWS):
        candidate = draw()
        if candidate and original not in fold(candidate).lower() and fits_big5(candidate):
            return candidate
    return ""


def _mention_locale(mention: str) -> str:
    """Guess a locale from the mention alone, so that it gets the same surrogate in every note."""
    taiwanese_places = tuple(value_lists("zh_TW")["tw_short"])
    return "zh_TW" if fold(mention).startswith(taiwanese_places) else detect_locale(mention)


def _replace_identifier(mention: str, generator: Surrogates, days: int) -> str | None:
    """Replace the digits and Latin letters of an ID, a phone number, or an e-mail or web address.

    Return None if it has other letters, which would stay and could identify someone. One Chinese character is allowed.
    """
    folded = fold(mention)
    without_han, num_han = HAS_HAN.subn("", folded)
    has_other_letters = any(character.isalnum() and not character.isascii() for character in without_han)
    if num_han > 1 or has_other_letters:
        return None
    if number := replace_valid_number(folded, generator.random, days):
        return to_full_width(number) if not mention[-1].isascii() else number
    if "@" in folded:
        user_name = mention[: folded.index("@")]
        return generator.same_shape(user_name) + "@example.com"
    prefix = _KEPT_PREFIX.match(folded)
    prefix_length = prefix.end() if prefix else 0
    return mention[:prefix_length] + generator.same_shape(mention[prefix_length:])
