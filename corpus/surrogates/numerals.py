"""Numbers below 200 and years, in digits of either width or in Chinese numerals."""

from corpus.folding import to_full_width

_DIGITS = "〇一二三四五六七八九"
_VALUES = {digit: value for value, digit in enumerate(_DIGITS)} | {"零": 0, "O": 0, "两": 2, "元": 1, "正": 1}
_TENS = {"廿": "二十", "卅": "三十"}

# For character classes, on folded text.
CHINESE_NUMERALS = f"{_DIGITS}零两十廿卅百"


def to_chinese(number: int) -> str:
    if number < 10 or number >= 200:
        return "".join(_DIGITS[int(digit)] for digit in str(number))
    tens, ones = divmod(number % 100, 10)
    last = _DIGITS[ones] if ones else ""
    if number < 100:
        return f"{_DIGITS[tens] if tens > 1 else ''}十{last}"
    return "一百" + (f"{_DIGITS[tens]}十{last}" if tens else last and f"零{last}")


def read_number(folded: str) -> int:
    """Raises ValueError for what is not a number."""
    if folded.isdecimal():
        return int(folded)
    total = digits = 0
    for character in "".join(_TENS.get(each, each) for each in folded):
        if character in "十百":
            total, digits = total + (digits or 1) * (10 if character == "十" else 100), 0
        elif character in _VALUES:
            digits = 10 * digits + _VALUES[character]
        else:
            digits = 10 * digits + int(character)
    return total + digits


def write_like(number: int, original: str, width: int = 0) -> str:
    if original.isdecimal():
        digits = str(number).zfill(width)
        return digits if original.isascii() else to_full_width(digits)
    # 一一二年 spells its digits out, and 一百一十二年 counts.
    is_spelt = len(original) > 1 and set(original).isdisjoint("十百廿卅")
    written = "".join(_DIGITS[int(digit)] for digit in str(number)) if is_spelt else to_chinese(number)
    return written.replace("〇", next((zero for zero in "零○O" if zero in original), "〇"))
