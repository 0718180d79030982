"""Shift the dates of a note by a fixed number of days, and keep the format of each."""

import datetime as dt
import re
from calendar import monthrange
from collections.abc import Sequence

from corpus.folding import detect_locale, fold
from redaction.anonymization.ages import MAX_SAFE_AGE
from redaction.anonymization.date_formatting import format_like
from redaction.anonymization.date_parsing import REFERENCE_YEAR, ParsedDate, parse_date

# The locale of a note is guessed from this many characters at its start.
LOCALE_SAMPLE_LENGTH = 2_000

_YEAR_LAST_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")
# A date without a day stands for the middle of its month, and one without a month for the middle of its year.
_MIDDLE_DAY = 15
_MIDDLE_MONTH = 7
# For a note without any full date. The leap year is used only for 29 February.
_FALLBACK_YEARS = (2001, 2000)


def shift_dates(mentions: Sequence[str], note_text: str, days: int, order: str = "auto") -> list[str | None]:
    """Shift the date mentions of one note, given in reading order, by `days`.

    `order` is "mdy", "dmy" or "auto", and says how to read 05/03/2023. A date without a year takes its year from the
    full date before it, or from the first one after it. The result is None for a date that must be masked: one that
    cannot be read with certainty, or one so old that, as a birth date, it would reveal an age over 89.
    """
    locale = detect_locale(note_text[:LOCALE_SAMPLE_LENGTH])
    folded_mentions = [fold(mention) for mention in mentions]
    is_day_first = _guess_day_first(folded_mentions, locale) if order == "auto" else order == "dmy"
    parsed_dates = [parse_date(folded, locale, is_day_first) for folded in folded_mentions]

    full_dates = _full_dates(parsed_dates)
    latest_year = max([REFERENCE_YEAR, *(date.year for date in full_dates)])
    reference = full_dates[0] if full_dates else None

    shifted: list[str | None] = []
    for mention, parsed in zip(mentions, parsed_dates, strict=True):
        date = _complete_date(parsed, reference) if parsed else None
        if not parsed or not date or latest_year - date.year > MAX_SAFE_AGE:
            shifted.append(None)
            continue
        if parsed.day:
            reference = date
        shifted.append(format_like(date + dt.timedelta(days), mention, parsed))
    return shifted


def is_recent_year(mention: str) -> bool:
    """Return whether `mention` is only a year, and too recent to reveal an age over 89."""
    match = re.fullmatch(r"(\d{4})年?", fold(mention))
    return match is not None and REFERENCE_YEAR - int(match[1]) <= MAX_SAFE_AGE


def _guess_day_first(mentions: Sequence[str], locale: str) -> bool:
    """Guess from all dates of a note whether 05/03/2023 has its day first. Without evidence, only English does not."""
    matches = [match for mention in mentions if (match := _YEAR_LAST_DATE.match(mention))]
    if any(int(match[1]) > 12 for match in matches):
        return True
    if any(int(match[2]) > 12 for match in matches):
        return False
    return bool(matches) and locale != "en_US"


def _full_dates(parsed_dates: Sequence[ParsedDate | None]) -> list[dt.date]:
    """Return the valid dates that have both a year and a day."""
    dates = (_complete_date(parsed, None) for parsed in parsed_dates if parsed and parsed.year and parsed.day)
    return [date for date in dates if date]


def _complete_date(parsed: ParsedDate, reference: dt.date | None) -> dt.date | None:
    """Fill in the missing parts of a date, to lie as near to `reference` as it can. Return None if it is invalid."""
    day = _MIDDLE_DAY if parsed.day is None else parsed.day
    if parsed.month is not None:
        month = parsed.month
    elif parsed.year:
        month = _MIDDLE_MONTH
    elif reference:
        month = reference.month
    else:
        return None

    years: Sequence[int]
    if parsed.year:
        years = [parsed.year]
    elif reference:
        years = [reference.year - 1, reference.year, reference.year + 1]
    else:
        years = _FALLBACK_YEARS

    candidates = [dt.date(year, month, day) for year in years if _is_plausible(year, month, day)]
    if not candidates:
        return None
    if not reference:
        return candidates[0]
    return min(candidates, key=lambda date: abs(date - reference))


def _is_plausible(year: int, month: int, day: int) -> bool:
    if not (1800 < year < 2200 and 1 <= month <= 12):
        return False
    _, days_in_month = monthrange(year, month)
    return 1 <= day <= days_in_month
