"""Shift a date and keep its spelling. What cannot be read with certainty gives None, and is masked."""

import datetime as dt
import re
from calendar import monthrange
from collections.abc import Sequence
from dataclasses import dataclass

from corpus.folding import fold, locale_of
from corpus.surrogates.numerals import CHINESE_NUMERALS, read_number, write_like

_ROC_EPOCH = 1911
_OLDEST_YEARS = 89
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_NUMBER = rf"(?:\d{{1,4}}|[{CHINESE_NUMERALS}O]{{1,5}})"
_WORD = rf"(?P<m>(?:{'|'.join(name[:3] for name in _MONTHS)})[a-z]{{0,6}})\.?"
_DAY = r"(?P<d>\d\d?)(?P<th>st|nd|rd|th)?"
_YEAR = r"(?:,? ?|-| of )'?(?P<y>\d{4}|(?<=['-])\d\d)"
_CLOCK = rf"\d\d?(?::\d\d){{1,2}}|{_NUMBER}[时点](?:{_NUMBER}分(?:{_NUMBER}秒)?|半|整)?|\d\d?(?= ?[ap]\.?m)"
# 次年 and the like would be wrong after a shift, so such a date is masked.
_BEFORE = r"(?:(?:中华)?民国|early|late|mid|(?:spring|summer|fall|winter)(?: of)?)?[ -]?"
_AFTER = (
    r"(?:份|初|底|末|中|间|[上中下]旬|[上下]半年|[春夏秋冬][天季]?)?(?:[ ,T]| at )*"
    r"(?:[上中下]午|凌晨|晚上?|早上|清?晨|夜间?)?"
    rf"(?:(?:{_CLOCK})(?: ?[ap]\.?m\.?|许|左右|(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d))?)?"
)
_SPELLINGS = (
    r"(?P<y>\d{3,4}) ?[-/.] ?(?P<m>\d\d?)(?: ?[-/.] ?(?P<d>\d\d?))?",
    r"(?P<a>\d\d?)[-/.](?P<b>\d\d?)(?:[-/.](?P<c>\d{4}|\d\d))?",
    r"(?P<m>\d\d?)[-/.](?P<y>\d{4})",
    r"(?P<y>\d{3,4})(?P<m>\d\d)(?P<d>\d\d)(?:\d{4}(?:\d\d)?)?",
    rf"(?:(?P<y>{_NUMBER}) ?年 ?)?(?:(?P<m>{_NUMBER}) ?月 ?)?(?:(?P<d>{_NUMBER}) ?[日号])?",
    rf"(?:(?P<y>{_NUMBER})年)?(?P<m>{_NUMBER})月(?P<d>{_NUMBER})",
    r"(?P<y>(?:19|20)\d\d)",
    rf"(?P<y>\d{{4}})-{_WORD}-(?P<d>\d\d?)",
    rf"{_WORD}(?: ?{_DAY}(?!\d))?(?:{_YEAR})?",
    rf"{_DAY}(?: of |[ -])?{_WORD}(?:{_YEAR})?",
)
_PATTERNS = [re.compile(f"{_BEFORE}(?:{each}){_AFTER}", re.IGNORECASE) for each in _SPELLINGS]


@dataclass(frozen=True)
class _Written:
    # By y, m, d and th: where the part lies in the mention.
    places: dict[str, tuple[int, int]]
    year: int | None
    month: int | None
    day: int | None
    epoch: int = 0


def shift_dates(mentions: Sequence[str], note: str, days: int, order: str = "auto") -> list[str | None]:
    """A note's dates, in order. One without a year takes that of the full date before it, or else after it."""
    folded, locale = [fold(mention) for mention in mentions], locale_of(note[:2_000])
    is_day_first = _puts_day_first(folded, locale) if order == "auto" else order == "dmy"
    written = [_read(each, locale, is_day_first) for each in folded]
    full = [date for each in written if each and each.year and each.day and (date := _date(each, None))]
    near, latest, shifted = full[0] if full else None, max([*full, dt.date.today()]), list[str | None]()
    for mention, each in zip(mentions, written, strict=True):
        date = _date(each, near) if each else None
        # Such a birth date would give away an age over 89.
        if not each or not date or latest.year - date.year > _OLDEST_YEARS:
            shifted.append(None)
            continue
        near = date if each.day else near
        shifted.append(_write(mention, each, date + dt.timedelta(days)))
    return shifted


def is_recent_year(mention: str) -> bool:
    year = re.fullmatch(r"(\d{4})年?", fold(mention))
    return year is not None and dt.date.today().year - int(year[1]) <= _OLDEST_YEARS


def _puts_day_first(mentions: Sequence[str], locale: str) -> bool:
    pairs = [(int(m[1]), int(m[2])) for each in mentions if (m := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}", each))]
    return any(first > 12 for first, _ in pairs) or (
        locale != "en_US" and bool(pairs) and all(b <= 12 for _, b in pairs)
    )


def _read(folded: str, locale: str, is_day_first: bool) -> _Written | None:
    match = next(filter(None, (pattern.fullmatch(folded) for pattern in _PATTERNS)), None)
    places = {name: match.span(name) for name, part in match.groupdict().items() if part} if match else {}
    if not match or not places:
        return None
    if "a" in places:
        first, second, third = int(match["a"]), int(match["b"]), match["c"]
        order = "dmy" if first > 12 or (is_day_first and second <= 12) else "mdy"
        if third and len(third) == 2 and second <= 12 and (first > 31 or locale == "zh_CN"):
            order = "ymd"
        places = dict(zip(order, (places[name] for name in "abc" if name in places), strict=False))
    parts = {name: folded[slice(*place)] for name, place in places.items()}
    try:
        year, month, day = (_value(parts[name]) if name in parts else None for name in "ymd")
    except ValueError:
        return None
    epoch = 0
    if year is not None and year < 1000:
        is_roc = "民国" in folded or year > 99 or len(parts["y"]) == 3 or (locale == "zh_TW" and year > 31)
        epoch = _ROC_EPOCH if is_roc else 2000 if year <= dt.date.today().year % 100 + 1 else 1900
    return _Written(places, None if year is None else year + epoch, month, day, epoch)


def _value(part: str) -> int:
    if part.isascii() and part.isalpha():
        return [name.lower().startswith(part.lower()) for name in _MONTHS].index(True) + 1
    return read_number(part)


def _date(written: _Written, near: dt.date | None) -> dt.date | None:
    """A year or a month stands for its middle."""
    month = written.month if written.month is not None else 7 if written.year else near and near.month
    day = 15 if written.day is None else written.day
    years = [written.year] if written.year else [near.year - 1, near.year, near.year + 1] if near else [2001, 2000]
    dates = []
    for year in years:
        if month and 1800 < year < 2200 and month <= 12 and 1 <= day <= monthrange(year, month)[1]:
            dates.append(dt.date(year, month, day))
    return min(dates, key=lambda date: abs(date - (near or dates[0])), default=None)


def _write(mention: str, written: _Written, date: dt.date) -> str | None:
    old = {name: mention[slice(*place)] for name, place in written.places.items()}
    numbers = [fold(old[name]) for name in "md" if old.get(name, "").isdecimal()]
    is_spoken = "月" in mention or "日" in mention or len(numbers) < len(old.keys() & {"m", "d"})
    is_padded = any(each[0] == "0" for each in numbers) or (not is_spoken and all(len(each) == 2 for each in numbers))
    year = date.year - _ROC_EPOCH if written.epoch == _ROC_EPOCH else date.year % 100 if written.epoch else date.year
    if year < 1 and written.epoch == _ROC_EPOCH:
        return None
    for name, (start, end) in sorted(written.places.items(), key=lambda item: item[1], reverse=True):
        if name == "th":
            new = _cased(
                {1: "st", 2: "nd", 3: "rd"}.get(date.day % 20 if date.day < 30 else date.day - 30, "th"), old[name]
            )
        elif name == "y":
            new = write_like(
                year, old[name], len(old[name]) if "年" not in mention or written.epoch != _ROC_EPOCH else 0
            )
        elif fold(old[name]).isascii() and not old[name].isdecimal():
            is_whole = fold(old[name]).title() in _MONTHS and mention[end : end + 1] not in (".", "-")
            new = _cased(_MONTHS[date.month - 1][: None if is_whole else 3], old[name])
        else:
            new = write_like(date.month if name == "m" else date.day, old[name], 2 * is_padded)
        mention = mention[:start] + new + mention[end:]
    return mention


def _cased(word: str, like: str) -> str:
    return word.upper() if like.isupper() else word.lower() if like.islower() else word
