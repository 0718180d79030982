"""Write a date in the format of the mention that it replaces."""

import datetime as dt

from corpus.folding import fold
from corpus.surrogates.numerals import write_like
from redaction.anonymization.casing import match_case
from redaction.anonymization.date_parsing import MONTH_NAMES, ROC_EPOCH, ParsedDate

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


def format_like(date: dt.date, mention: str, parsed: ParsedDate) -> str | None:
    """Return `mention` with its year, month and day replaced by those of `date`.

    Return None if the mention counts in ROC years and `date` is before the first of them.
    """
    if parsed.epoch == ROC_EPOCH and date.year <= ROC_EPOCH:
        return None
    parts = {name: mention[start:end] for name, (start, end) in parsed.offsets.items()}
    width = 2 if _is_zero_padded(mention, parts) else 0

    # From right to left, so that the offsets of the remaining parts stay valid.
    for name in sorted(parts, key=lambda name: parsed.offsets[name], reverse=True):
        start, end = parsed.offsets[name]
        old_part = parts[name]
        if name == "ordinal":
            new_part = match_case(_ORDINAL_SUFFIXES.get(date.day, "th"), old_part)
        elif name == "year":
            new_part = _format_year(date.year, old_part, parsed.epoch, mention)
        elif fold(old_part).isascii() and not old_part.isdecimal():
            new_part = _format_month_name(date.month, old_part, next_character=mention[end : end + 1])
        else:
            new_part = write_like(date.month if name == "month" else date.day, old_part, width)
        mention = mention[:start] + new_part + mention[end:]
    return mention


def _is_zero_padded(mention: str, parts: dict[str, str]) -> bool:
    """Guess whether the writer pads months and days to two digits: yes for 2020-12-15, no for 12月15日."""
    month_and_day = [parts[name] for name in ("month", "day") if name in parts]
    numbers = [fold(part) for part in month_and_day if part.isdecimal()]
    if any(number.startswith("0") for number in numbers):
        return True
    has_words = "月" in mention or "日" in mention or len(numbers) < len(month_and_day)
    return not has_words and all(len(number) == 2 for number in numbers)


def _format_year(year: int, old_part: str, epoch: int, mention: str) -> str:
    if epoch == ROC_EPOCH:
        # 099/01/15 is padded, and 民国99年 is not.
        width = 0 if "年" in mention else len(old_part)
        return write_like(year - ROC_EPOCH, old_part, width)
    return write_like(year % 100 if epoch else year, old_part, len(old_part))


def _format_month_name(month: int, old_part: str, next_character: str) -> str:
    # "May" is a full name, but "May." and "15-May-2020" use it as an abbreviation.
    is_full_name = fold(old_part).title() in MONTH_NAMES and next_character not in (".", "-")
    name = MONTH_NAMES[month - 1]
    return match_case(name if is_full_name else name[:3], old_part)
