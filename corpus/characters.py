"""Text as NumPy arrays."""

import sys
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from runkit.parallel import in_chunks

# For character classes.
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_ODD = np.uint64(0x9E3779B97F4A7C15)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def count_characters(texts: Iterable[str]) -> NDArray[np.int64]:
    """By code point."""
    counts = np.zeros(sys.maxunicode + 1, dtype=np.int64)
    for chunk in in_chunks(texts, len, 1 << 22):
        counts += np.bincount(code_points("".join(chunk)), minlength=len(counts))
    return counts


def is_han(points: NDArray[np.uint32]) -> NDArray[np.bool_]:
    basic = (points >= 0x3400) & (points <= 0x9FFF)
    return basic | ((points >= 0xF900) & (points <= 0xFAFF)) | ((points >= 0x20000) & (points <= 0x3FFFF))


def gram_hashes(points: NDArray[np.uint32], size: int) -> NDArray[np.uint64]:
    """One hash for each run of `size` characters, in order."""
    hashes = np.zeros(max(len(points) - size + 1, 0), dtype=np.uint64)
    for offset in range(size):
        hashes += points[offset : offset + len(hashes)]
        hashes *= _ODD
    hashes ^= hashes >> np.uint64(32)
    hashes *= _ODD
    return hashes


def rank_among_equals(values: np.ndarray) -> NDArray[np.int64]:
    """For sorted `values`: how many equal ones come before each."""
    index = np.arange(len(values))
    is_first = np.concatenate(([True], values[1:] != values[:-1]))[: len(values)]
    return index - np.maximum.accumulate(np.where(is_first, index, 0))
