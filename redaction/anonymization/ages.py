"""Surrogate ages. Ages over 89 are rare enough to identify someone, and form one group."""

import re

from corpus.folding import fold
from corpus.surrogates.numerals import CHINESE_NUMERALS, read_number, write_like

_OLDEST, _ADULT = 89, 18
_NUMBER = rf"\d{{1,3}}|[{CHINESE_NUMERALS}]{{1,5}}"
_AGE = re.compile(
    rf"({_NUMBER})( ?[多余]? ?(?:周?岁半?|(个?月|天|周)|[- ]?(?:years?|yrs?)(?:[- ]old)?|y/?o?|s)?)"
    rf"(?:(?:{_NUMBER})(?:个?月|天))?",
    re.IGNORECASE,
)


def may_stay(mention: str) -> bool:
    age = _AGE.fullmatch(fold(mention))
    return age is not None and (bool(age[3]) or read_number(age[1]) <= _OLDEST)


def surrogate_age(mention: str, years: int) -> str | None:
    """`years` is not 0. A child's age moves by one of its own unit, and no adult becomes a child."""
    if not (age := _AGE.fullmatch(fold(mention))):
        return None
    if not may_stay(mention):
        return f"{_OLDEST + 1}+{mention[age.end(1) :].lstrip('多余餘')}"
    value = read_number(age[1])
    step = years if value >= _ADULT and not age[3] else 1 if years > 0 else -1
    step = 10 * (1 if years > 0 else -1) if re.match(" ?[多余s]", age[2]) else step
    lowest = _ADULT if value >= _ADULT and not age[3] else 1
    new = value + step if lowest <= value + step <= _OLDEST or value == 0 < step else value - step
    return write_like(new, mention[: age.end(1)]) + mention[age.end(1) :]
