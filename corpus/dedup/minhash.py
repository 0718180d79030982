"""MinHash over character shingles, in NumPy. Chinese needs no word segmenter for it, and digits stay as they are.

A signature keeps 8 bits of each of its 120 minima, so ten million documents' fit in 1.2 GB.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes
from runkit.parallel import in_chunks

SHINGLE = 5
HASHES = 120
# Fixed, so that every worker and every run agrees.
_MULTIPLIERS = np.random.PCG64(5).random_raw(HASHES).astype(np.uint32) | np.uint32(1)
# Small enough for the hashes to stay in cache through all the permutations.
_CHUNK_CHARACTERS = 40_000


def shingle_set(text: str) -> NDArray[np.uint64]:
    """A text shorter than a shingle is one."""
    hashes = np.sort(gram_hashes(code_points(text.ljust(SHINGLE, "\0")), SHINGLE))
    return hashes[np.concatenate(([True], hashes[1:] != hashes[:-1]))]


def jaccard(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> float:
    merged = np.sort(np.concatenate((first, second)), kind="stable")
    shared = int(np.count_nonzero(merged[1:] == merged[:-1]))
    return shared / (len(merged) - shared)


def signatures(texts: Sequence[str]) -> NDArray[np.uint8]:
    """(texts, HASHES)"""
    chunks = in_chunks((text.ljust(SHINGLE, "\0") for text in texts), len, _CHUNK_CHARACTERS)
    return np.concatenate([np.zeros((0, HASHES), np.uint8), *map(_signatures, chunks)])


def _signatures(texts: list[str]) -> NDArray[np.uint8]:
    lengths = np.array([len(text) for text in texts])
    ends = np.cumsum(lengths)
    starts = ends - lengths
    hashes = (gram_hashes(code_points("".join(texts)), SHINGLE) >> np.uint64(32)).astype(np.uint32)
    # A shingle that crosses into the next text is replaced by a copy of its own text's first.
    for back in range(1, SHINGLE):
        hashes[ends[:-1] - back] = hashes[starts[:-1]]
    minima, permuted = np.empty((HASHES, len(texts)), dtype=np.uint32), np.empty_like(hashes)
    for row, multiplier in zip(minima, _MULTIPLIERS, strict=True):
        np.minimum.reduceat(np.multiply(hashes, multiplier, out=permuted), starts, out=row)
    return ((minima.T * np.uint32(0x9E3779B1)) >> np.uint32(24)).astype(np.uint8)


def bands(similarity: float) -> list[slice]:
    """The longest bands in which 99% of the pairs at `similarity` still agree somewhere."""
    rows = next(rows for rows in (8, 6, 5, 4, 3) if (1 - similarity**rows) ** (HASHES // rows) <= 0.01)
    return [slice(start, start + rows) for start in range(0, HASHES, rows)]


def fewest_agreements(similarity: float) -> int:
    """A pair at `similarity` falls below this about once in ten thousand."""
    return int(HASHES * similarity - 4 * np.sqrt(HASHES * similarity * (1 - similarity)))
