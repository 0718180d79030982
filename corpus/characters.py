"""NumPy helpers that treat text as an array of Unicode code points."""

import sys
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from runkit.parallel import in_chunks

# The ranges of Chinese characters, for use inside a regular expression's brackets: f"[{HAN}]".
HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"

# A large odd number (2**64 divided by the golden ratio), which spreads bits well when multiplied.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_COUNT_CHUNK_CHARACTERS = 1 << 22


def code_points(text: str) -> NDArray[np.uint32]:
    """Return the code point of each character, as a read-only array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def count_characters(texts: Iterable[str]) -> NDArray[np.int64]:
    """Return how often each character occurs, as an array indexed by code point."""
    counts = np.zeros(sys.maxunicode + 1, dtype=np.int64)
    for chunk in in_chunks(texts, len, _COUNT_CHUNK_CHARACTERS):
        counts += np.bincount(code_points("".join(chunk)), minlength=len(counts))
    return counts


def is_han(points: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Return a mask of the code points that are Chinese characters. The ranges are those of `HAN`."""
    is_basic = (points >= 0x3400) & (points <= 0x9FFF)
    is_compatibility = (points >= 0xF900) & (points <= 0xFAFF)
    is_supplementary = (points >= 0x20000) & (points <= 0x3FFFF)
    return is_basic | is_compatibility | is_supplementary


def gram_hashes(points: NDArray[np.uint32], size: int) -> NDArray[np.uint64]:
    """Return one hash for each n-gram of `size` characters. Entry i covers `points[i : i + size]`."""
    num_grams = max(len(points) - size + 1, 0)
    hashes = np.zeros(num_grams, dtype=np.uint64)
    for offset in range(size):
        hashes += points[offset : offset + num_grams]
        hashes *= _HASH_MULTIPLIER
    hashes ^= hashes >> np.uint64(32)
    hashes *= _HASH_MULTIPLIER
    return hashes


def is_first_among_equals(values: np.ndarray) -> NDArray[np.bool_]:
    """Mark the first of each run of equal values in a sorted array: [5, 5, 7] gives [True, False, True]."""
    is_first = np.ones(len(values), dtype=bool)
    is_first[1:] = values[1:] != values[:-1]
    return is_first


def rank_among_equals(values: np.ndarray) -> NDArray[np.int64]:
    """Count the equal values before each entry of a sorted array: [5, 5, 5, 7] gives [0, 1, 2, 0]."""
    positions = np.arange(len(values))
    run_starts = np.maximum.accumulate(np.where(is_first_among_equals(values), positions, 0))
    return positions - run_starts
