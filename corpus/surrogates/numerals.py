"""Read and write the numbers of dates and ages, in half-width digits, full-width digits or Chinese numerals."""

from corpus.folding import to_full_width

_DIGITS = "〇一二三四五六七八九"
# 元 and 正 mean "first", as in 元月 and 正月. The letter O is often typed for 〇.
_DIGIT_VALUES = {digit: value for value, digit in enumerate(_DIGITS)} | {"零": 0, "O": 0, "两": 2, "元": 1, "正": 1}
_UNIT_VALUES = {"十": 10, "百": 100}
_EXPAND_TENS = str.maketrans({"廿": "二十", "卅": "三十"})

# For use inside a regular expression's brackets, on folded text.
CHINESE_NUMERALS = f"{_DIGITS}零两十廿卅百"


def to_chinese(number: int) -> str:
    """Write a number in Chinese numerals: 52 is 五十二. From 200 up it is written digit by digit, as years are."""
    if number < 10 or number >= 200:
        return _spell_digits(number)
    tens, ones = divmod(number % 100, 10)
    ones_text = _DIGITS[ones] if ones else ""
    if number < 20:
        return f"十{ones_text}"
    if number < 100:
        return f"{_DIGITS[tens]}十{ones_text}"
    if tens:
        return f"一百{_DIGITS[tens]}十{ones_text}"
    return f"一百零{ones_text}" if ones else "一百"


def read_number(folded: str) -> int:
    """Read a number in digits or Chinese numerals from folded text. Raise `ValueError` if it is not a number."""
    if folded.isdecimal():
        return int(folded)
    total = 0
    pending = 0  # The digits since the last unit.
    for char in folded.translate(_EXPAND_TENS):
        if char in _UNIT_VALUES:
            total += (pending or 1) * _UNIT_VALUES[char]
            pending = 0
        else:
            digit = _DIGIT_VALUES[char] if char in _DIGIT_VALUES else int(char)
            pending = 10 * pending + digit
    return total + pending


def write_like(number: int, original: str, width: int = 0) -> str:
    """Write `number` in the same notation as `original`. Digits are padded with zeros to `width`."""
    if original.isdecimal():
        digits = str(number).zfill(width)
        return digits if original.isascii() else to_full_width(digits)
    # The year 112 can be written digit by digit (一一二年) or with units (一百一十二年).
    is_digit_by_digit = len(original) > 1 and set(original).isdisjoint("十百廿卅")
    written = _spell_digits(number) if is_digit_by_digit else to_chinese(number)
    original_zero = next((zero for zero in "零○O" if zero in original), "〇")
    return written.replace("〇", original_zero)


def _spell_digits(number: int) -> str:
    return "".join(_DIGITS[int(digit)] for digit in str(number))
