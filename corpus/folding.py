"""One spelling for matching: half-width, Simplified, and the same length, so that offsets carry over."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus.characters import HAN, code_points

HAS_HAN = re.compile(f"[{HAN}]")

_LOOK_ALIKES = {"—": "-", "–": "-", "‐": "-", "‑": "-", "−": "-", "﹣": "-", "○": "〇", "’": "'", "‘": "'", "∶": ":"}
_LOOK_ALIKES |= dict.fromkeys("•‧・∙", "·") | dict.fromkeys("\u3000\xa0\t\u2002\u2003\u2009\u202f", " ")


def fold(text: str) -> str:
    if text.isascii():
        return text.replace("\t", " ")
    points = code_points(text)
    folded = np.where(points < 0x10000, _table()[points & 0xFFFF], points)
    return folded.tobytes().decode("utf-32-le")


def to_simplified(text: str) -> str:
    return _converter("t2s").convert(text)


def to_traditional(text: str) -> str:
    converted = _converter("s2tw").convert(text)
    return converted if len(converted) == len(text) else text


def to_full_width(text: str) -> str:
    return "".join(chr(ord(each) + 0xFEE0) if "!" <= each <= "~" else each for each in text)


def locale_of(text: str) -> str:
    han = "".join(HAS_HAN.findall(text))
    if not han:
        return "en_US"
    simplified, traditional = (len(han.encode(name, "ignore")) for name in ("gb2312", "big5"))
    return "zh_TW" if traditional > simplified else "zh_CN"


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)


@cache
def _table() -> NDArray[np.uint32]:
    table = np.arange(0x10000, dtype=np.uint32)
    table[0xFF01:0xFF5F] -= 0xFEE0
    han = [chr(point) for point in (*range(0x3400, 0xA000), *range(0xF900, 0xFA6E))]
    simplified = to_simplified(unicodedata.normalize("NFC", "\n".join(han))).split("\n")
    for old, new in (*zip(han, simplified, strict=True), *_LOOK_ALIKES.items()):
        # A few simplified forms lie outside the basic plane, where no model has a token for them.
        if len(new) == 1 and ord(new) < 0xA000:
            table[ord(old)] = ord(new)
    return table
