"""Parse a Chinese or English date, and record where each of its parts is written."""

import re
from dataclasses import dataclass

from corpus.surrogates.numerals import CHINESE_NUMERALS, read_number

# Taiwan counts years from the founding of the Republic of China (ROC, 民国): year 109 is 2020.
ROC_EPOCH = 1911
# Ages and centuries are counted from this year, or from a later one in the note. With today's date in its place, one
# key would give different results in different years.
REFERENCE_YEAR = 2026
# Not `calendar.month_name`, which follows the locale of the process.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_NUMBER = rf"(?:\d{{1,4}}|[{CHINESE_NUMERALS}O]{{1,5}})"
_MONTH_ABBREVIATIONS = "|".join(name[:3] for name in MONTH_NAMES)
_ENGLISH_MONTH = rf"(?P<month>(?:{_MONTH_ABBREVIATIONS})[a-z]{{0,6}})\.?"
_ENGLISH_DAY = r"(?P<day>\d\d?)(?P<ordinal>st|nd|rd|th)?"
_ENGLISH_YEAR = r"(?:,? ?|-| of )'?(?P<year>\d{4}|(?<=['-])\d\d)"
_CLOCK_TIME = rf"\d\d?(?::\d\d){{1,2}}|{_NUMBER}[时点](?:{_NUMBER}分(?:{_NUMBER}秒)?|半|整)?|\d\d?(?= ?[ap]\.?m)"

# The words that may stay around a shifted date. Relative ones such as 次年 (the next year) would be wrong after a
# shift. They are not listed, so a date that has one is masked.
_PREFIX = r"(?:(?:中华)?民国|early|late|mid|(?:spring|summer|fall|winter)(?: of)?)?[ -]?"
_SUFFIX = (
    # Part of the month or year.
    r"(?:份|初|底|末|中|间|[上中下]旬|[上下]半年|[春夏秋冬][天季]?)?(?:[ ,T]| at )*"
    # Part of the day.
    r"(?:[上中下]午|凌晨|晚上?|早上|清?晨|夜间?)?"
    # Time, with a.m., p.m., "about" or a time zone.
    rf"(?:(?:{_CLOCK_TIME})(?: ?[ap]\.?m\.?|许|左右|(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d))?)?"
)

# The first format that matches is used.
_FORMATS = (
    # 2020-01-15, 2020.1, 109/01/15
    r"(?P<year>\d{3,4}) ?[-/.] ?(?P<month>\d\d?)(?: ?[-/.] ?(?P<day>\d\d?))?",
    # 01/15/2020, 15.01.20, 01-15: `_numeric_order` decides which number is which.
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)(?:[-/.](?P<third>\d{4}|\d\d))?",
    # 01/2020
    r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
    # 20200115, 202001150830, 1090115
    r"(?P<year>\d{3,4})(?P<month>\d\d)(?P<day>\d\d)(?:\d{4}(?:\d\d)?)?",
    # 2020年1月15日, or any of its parts
    rf"(?:(?P<year>{_NUMBER}) ?年 ?)?(?:(?P<month>{_NUMBER}) ?月 ?)?(?:(?P<day>{_NUMBER}) ?[日号])?",
    # 2020年1月15
    rf"(?:(?P<year>{_NUMBER})年)?(?P<month>{_NUMBER})月(?P<day>{_NUMBER})",
    # 2020
    r"(?P<year>(?:19|20)\d\d)",
    # 2020-Jan-15
    rf"(?P<year>\d{{4}})-{_ENGLISH_MONTH}-(?P<day>\d\d?)",
    # Jan. 15th, 2020
    rf"{_ENGLISH_MONTH}(?: ?{_ENGLISH_DAY}(?!\d))?(?:{_ENGLISH_YEAR})?",
    # 15th of January 2020
    rf"{_ENGLISH_DAY}(?: of |[ -])?{_ENGLISH_MONTH}(?:{_ENGLISH_YEAR})?",
)
_PATTERNS = [re.compile(f"{_PREFIX}(?:{date_format}){_SUFFIX}", re.IGNORECASE) for date_format in _FORMATS]


@dataclass(frozen=True)
class ParsedDate:
    """The parts of a written date. Any of them may be missing, and they may not form a valid date."""

    # (start, end) in the mention, for "year", "month", "day" and "ordinal" (the "th" of "15th").
    offsets: dict[str, tuple[int, int]]
    # The full Gregorian year.
    year: int | None
    month: int | None
    day: int | None
    # What was added to the written year: 0, 1900, 2000 or ROC_EPOCH.
    epoch: int = 0


def parse_date(folded: str, locale: str, is_day_first: bool) -> ParsedDate | None:
    """Parse a mention that went through `fold`. Return None if it is in no known format.

    `is_day_first` says whether 05/03 is the fifth of March.
    """
    offsets = _locate_parts(folded, locale, is_day_first)
    if not offsets:
        return None
    parts = {name: folded[start:end] for name, (start, end) in offsets.items()}
    try:
        year, month, day = (_parse_part(parts[name]) if name in parts else None for name in ("year", "month", "day"))
    except ValueError:
        return None
    if year is None:
        return ParsedDate(offsets, None, month, day)
    epoch = _infer_epoch(year, parts["year"], folded, locale)
    return ParsedDate(offsets, year + epoch, month, day, epoch)


def _locate_parts(folded: str, locale: str, is_day_first: bool) -> dict[str, tuple[int, int]]:
    matches = (pattern.fullmatch(folded) for pattern in _PATTERNS)
    match = next(filter(None, matches), None)
    if not match:
        return {}
    offsets = {name: match.span(name) for name, part in match.groupdict().items() if part}
    if "first" not in offsets:
        return offsets
    # Not strict, because the third number is optional.
    return dict(zip(_numeric_order(match, locale, is_day_first), offsets.values(), strict=False))


def _numeric_order(match: re.Match[str], locale: str, is_day_first: bool) -> tuple[str, str, str]:
    """Decide what the numbers of a date such as 05/03/20 stand for."""
    first, second = int(match["first"]), int(match["second"])
    ends_in_two_digits = len(match["third"] or "") == 2
    if ends_in_two_digits and second <= 12 and (first > 31 or locale == "zh_CN"):
        return "year", "month", "day"
    if first > 12 or (is_day_first and second <= 12):
        return "day", "month", "year"
    return "month", "day", "year"


def _parse_part(part: str) -> int:
    """Return the value of a number or an English month name. Raise ValueError if it is neither."""
    if not (part.isascii() and part.isalpha()):
        return read_number(part)
    for month, name in enumerate(MONTH_NAMES, 1):
        if name.lower().startswith(part.lower()):
            return month
    raise ValueError("not a month name")


def _infer_epoch(year: int, year_text: str, folded: str, locale: str) -> int:
    """Return what must be added to a written year to get the Gregorian year."""
    if year >= 1000:
        return 0
    is_roc_year = "民国" in folded or year > 99 or len(year_text) == 3 or (locale == "zh_TW" and year > 31)
    if is_roc_year:
        return ROC_EPOCH
    next_year = REFERENCE_YEAR % 100 + 1
    return 2000 if year <= next_year else 1900
