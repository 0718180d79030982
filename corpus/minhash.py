"""MinHash over character shingles, in NumPy. Chinese needs no word segmenter for it, and digits stay as they are."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SHINGLE = 5
_HASHES = 120
_ODD = np.uint64(0x9E3779B97F4A7C15)
# Fixed, so that every worker and every run agrees.
_MULTIPLIERS = np.random.PCG64(5).random_raw(_HASHES).astype(np.uint32) | np.uint32(1)


def code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


def shingle_hashes(text: str, size: int = SHINGLE) -> NDArray[np.uint64]:
    """One hash for each run of `size` characters, in order. A shorter text is one shingle."""
    points = code_points(text.ljust(size, "\0"))
    count = len(points) - size + 1
    hashes = np.zeros(count, dtype=np.uint64)
    for offset in range(size):
        hashes += points[offset : offset + count]
        hashes *= _ODD
    hashes ^= hashes >> np.uint64(32)
    hashes *= _ODD
    return hashes


def shingle_set(text: str) -> NDArray[np.uint64]:
    hashes = np.sort(shingle_hashes(text))
    return hashes[np.concatenate(([True], hashes[1:] != hashes[:-1]))]


def jaccard(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> float:
    merged = np.sort(np.concatenate((first, second)), kind="stable")
    shared = int(np.count_nonzero(merged[1:] == merged[:-1]))
    return shared / (len(merged) - shared)


def rows_per_band(similarity: float) -> int:
    """The longest bands that still make 99% of the pairs at `similarity` candidates."""
    return next(rows for rows in (10, 8, 6, 5, 4, 3) if (1 - similarity**rows) ** (_HASHES // rows) <= 0.01)


def band_keys(texts: Sequence[str], similarity: float) -> NDArray[np.uint64]:
    """(texts, bands). Texts that share a key in a band are candidates."""
    padded = [text.ljust(SHINGLE, "\0") for text in texts]
    lengths = np.array([len(text) for text in padded], dtype=np.int64)
    ends = np.cumsum(lengths)
    hashes = (shingle_hashes("".join(padded)) >> np.uint64(32)).astype(np.uint32)
    starts = ends - lengths
    # A shingle that crosses into the next text is replaced by a copy of its own text's first.
    for back in range(1, SHINGLE):
        hashes[ends[:-1] - back] = hashes[starts[:-1]]
    signatures = np.empty((_HASHES, len(texts)), dtype=np.uint32)
    permuted = np.empty_like(hashes)
    for signature, multiplier in zip(signatures, _MULTIPLIERS, strict=True):
        if len(texts):
            np.minimum.reduceat(np.multiply(hashes, multiplier, out=permuted), starts, out=signature)
    rows = rows_per_band(similarity)
    keys = np.zeros((_HASHES // rows, len(texts)), dtype=np.uint64)
    for row in range(rows):
        keys = (keys + signatures[row::rows]) * _ODD
    return keys.T
