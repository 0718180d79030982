"""Convert text between Simplified and Traditional script and between widths, and normalise ("fold") it for matching."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus.characters import HAN, code_points

HAS_HAN = re.compile(f"[{HAN}]")

# The distance from an ASCII character to its full-width form.
_FULL_WIDTH_OFFSET = 0xFEE0
_NUM_CODE_POINTS = 0x110000
_LOOK_ALIKES = {
    **dict.fromkeys("—–‐‑−﹣", "-"),
    **dict.fromkeys("’‘", "'"),
    **dict.fromkeys("•‧・∙", "·"),
    **dict.fromkeys("\u3000\xa0\t\u2002\u2003\u2009\u202f", " "),
    "○": "〇",
    "∶": ":",
}


def fold(text: str) -> str:
    """Normalise `text` for matching: half-width, Simplified, and one form of each dash, dot and space.

    The result has the same length, so an offset in it is also an offset in `text`.
    """
    if text.isascii():
        return text.replace("\t", " ")
    return _fold_non_ascii(text)


# Each detector and each step after them folds the same text.
@lru_cache(maxsize=2)
def _fold_non_ascii(text: str) -> str:
    return _folding_table().take(code_points(text)).tobytes().decode("utf-32-le", "surrogatepass")


def to_simplified(text: str) -> str:
    return _opencc_converter("t2s").convert(text)


def to_traditional(text: str) -> str:
    """Convert to Taiwan's Traditional script. If that would change the length, return `text` so that offsets hold."""
    converted = _opencc_converter("s2tw").convert(text)
    return converted if len(converted) == len(text) else text


def fits_big5(text: str) -> bool:
    """Return whether a Big5 file can hold the Chinese characters of `text`, in their Traditional forms."""
    han = to_traditional("".join(HAS_HAN.findall(text))) if not text.isascii() else ""
    return b"?" not in han.encode("cp950", "replace")


def to_full_width(text: str) -> str:
    """Convert the visible ASCII characters to their full-width forms."""
    return "".join(chr(ord(char) + _FULL_WIDTH_OFFSET) if "!" <= char <= "~" else char for char in text)


def detect_locale(text: str) -> str:
    """Return `en_US` for a text without Chinese characters, and otherwise `zh_CN` or `zh_TW` by its script."""
    han = "".join(HAS_HAN.findall(text))
    if not han:
        return "en_US"
    # GB2312 holds Simplified characters and Big5 holds Traditional ones. See which can encode more.
    simplified_bytes = len(han.encode("gb2312", "ignore"))
    traditional_bytes = len(han.encode("big5", "ignore"))
    return "zh_TW" if traditional_bytes > simplified_bytes else "zh_CN"


@cache
def _opencc_converter(config: str) -> Any:
    from opencc import OpenCC

    return OpenCC(config)


@cache
def _folding_table() -> NDArray[np.uint32]:
    """Build the array that maps each code point to its folded code point."""
    table = np.arange(_NUM_CODE_POINTS, dtype=np.uint32)
    table[0xFF01:0xFF5F] -= _FULL_WIDTH_OFFSET

    han = [chr(point) for point in (*range(0x3400, 0xA000), *range(0xF900, 0xFA6E))]
    # One character to a line, so that OpenCC converts each without context.
    lines = unicodedata.normalize("NFC", "\n".join(han))
    simplified = to_simplified(lines).split("\n")
    replacements = dict(zip(han, simplified, strict=True)) | _LOOK_ALIKES
    for old, new in replacements.items():
        # A few simplified forms lie outside the Basic Multilingual Plane, where no model has a token for them.
        if len(new) == 1 and ord(new) < 0xA000:
            table[ord(old)] = ord(new)
    return table
