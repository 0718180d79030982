"""Surrogate ages. An age over 89 is rare enough to identify someone, so all such ages become `90+`."""

import re

from corpus.folding import fold
from corpus.surrogates.numerals import CHINESE_NUMERALS, read_number, write_like

MAX_SAFE_AGE = 89
_ADULT_AGE = 18

_NUMBER = rf"\d{{1,3}}|[{CHINESE_NUMERALS}]{{1,5}}"
_UNIT = r"周?岁半?|(?P<infant_unit>个?月|天|周)|[- ]?(?:years?|yrs?)(?:[- ]old)?|y/?o?|s"
# The 3个月 of 2岁3个月.
_REMAINDER = rf"(?:{_NUMBER})(?:个?月|天)"
_AGE = re.compile(rf"(?P<number>{_NUMBER})(?P<suffix> ?[多余]? ?(?:{_UNIT})?)(?:{_REMAINDER})?", re.IGNORECASE)
# 60多岁 and "60s" name a decade.
_DECADE_SUFFIX = re.compile(" ?[多余s]")


def is_safe_age(mention: str) -> bool:
    """Return whether `mention` is a readable age of at most 89 years."""
    match = _AGE.fullmatch(fold(mention))
    if not match:
        return False
    return bool(match["infant_unit"]) or read_number(match["number"]) <= MAX_SAFE_AGE


def shift_age(mention: str, years: int) -> str | None:
    """Move an age by `years`, which must not be 0, and keep its spelling. Return None if it cannot be read.

    A child's age moves by one of its unit (day, week, month or year), and a decade moves by ten years. The age moves
    the other way where an adult would become a child, or the result would be under 1 or over 89.
    """
    match = _AGE.fullmatch(fold(mention))
    if not match:
        return None
    number_text, rest = mention[: match.end("number")], mention[match.end("number") :]
    if not is_safe_age(mention):
        return f"{MAX_SAFE_AGE + 1}+{rest.lstrip('多余餘')}"

    age = read_number(match["number"])
    is_adult = age >= _ADULT_AGE and not match["infant_unit"]
    direction = 1 if years > 0 else -1
    if _DECADE_SUFFIX.match(match["suffix"]):
        step = 10 * direction
    elif is_adult:
        step = years
    else:
        step = direction

    min_age = _ADULT_AGE if is_adult else 1
    stays_in_range = min_age <= age + step <= MAX_SAFE_AGE
    rises_from_zero = age == 0 and step > 0
    new_age = age + step if stays_in_range or rises_from_zero else age - step
    return write_like(new_age, number_text) + rest
