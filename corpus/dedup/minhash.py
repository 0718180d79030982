"""MinHash over shingles (character 5-grams), in NumPy.

Character shingles need no word segmenter for Chinese, and digits stay as they are. A signature keeps only 8 bits of
each of its 120 minimum hashes, so the signatures of ten million documents fit in 1.2 GB.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from corpus.characters import code_points, gram_hashes, is_first_among_equals
from runkit.parallel import in_chunks

SHINGLE_SIZE = 5
NUM_HASHES = 120

# Multiplying by an odd number permutes the 32-bit hashes. The seed is fixed, so that all workers and runs agree.
_PERMUTATION_MULTIPLIERS = np.random.PCG64(5).random_raw(NUM_HASHES).astype(np.uint32) | np.uint32(1)
_MIXING_MULTIPLIER = np.uint32(0x9E3779B1)
# Small enough for a chunk's hashes to stay in the CPU cache through all the permutations.
_CHUNK_CHARACTERS = 40_000
_MAX_MISS_PROBABILITY = 0.01


def hash_shingles(text: str) -> NDArray[np.uint64]:
    """Return the distinct hashes of a text's shingles, sorted."""
    hashes = np.sort(gram_hashes(code_points(_pad(text)), SHINGLE_SIZE))
    return hashes[is_first_among_equals(hashes)]


def jaccard(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> float:
    """Return the exact Jaccard similarity of two results of `hash_shingles`."""
    merged = np.sort(np.concatenate((first, second)), kind="stable")
    intersection = int(np.count_nonzero(merged[1:] == merged[:-1]))
    union = len(merged) - intersection
    return intersection / union


def compute_signatures(texts: Sequence[str]) -> NDArray[np.uint8]:
    """Return the MinHash signature of each text, as (texts, NUM_HASHES)."""
    if not texts:
        return np.zeros((0, NUM_HASHES), np.uint8)
    chunks = in_chunks(map(_pad, texts), len, _CHUNK_CHARACTERS)
    return np.concatenate([_compute_chunk_signatures(chunk) for chunk in chunks])


def choose_bands(similarity: float) -> list[slice]:
    """Cut a signature into the longest LSH bands with which 99% of the pairs at `similarity` agree on some band."""

    def miss_probability(band_size: int) -> float:
        num_bands = NUM_HASHES // band_size
        return (1 - similarity**band_size) ** num_bands

    band_size = next(size for size in (8, 6, 5, 4, 3) if miss_probability(size) <= _MAX_MISS_PROBABILITY)
    return [slice(start, start + band_size) for start in range(0, NUM_HASHES, band_size)]


def band_keys(signatures: NDArray[np.uint8], similarity: float) -> Iterator[NDArray[np.uint64]]:
    """Yield each LSH band of the signatures as (documents,). A band has at most 8 bytes, so it fits one number."""
    for columns in choose_bands(similarity):
        band_bytes = np.zeros((len(signatures), 8), dtype=np.uint8)
        band_bytes[:, : columns.stop - columns.start] = signatures[:, columns]
        yield band_bytes.view(np.uint64).ravel()


def min_matching_hashes(similarity: float) -> int:
    """Return how many hashes of two signatures must match for the pair to be worth an exact comparison.

    A pair at `similarity` has fewer matches about once in ten thousand.
    """
    mean = NUM_HASHES * similarity
    standard_deviation = np.sqrt(mean * (1 - similarity))
    return int(mean - 4 * standard_deviation)


def _pad(text: str) -> str:
    """Pad a text that is shorter than a shingle, so that it has one."""
    return text.ljust(SHINGLE_SIZE, "\0")


def _compute_chunk_signatures(texts: list[str]) -> NDArray[np.uint8]:
    """Compute several signatures at once, by hashing the texts joined together."""
    lengths = np.array([len(text) for text in texts])
    ends = np.cumsum(lengths)
    starts = ends - lengths
    hashes = gram_hashes(code_points("".join(texts)), SHINGLE_SIZE)
    top_bits = (hashes >> np.uint64(32)).astype(np.uint32)  # (shingles,)
    # A shingle that crosses into the next text is replaced with its own text's first shingle, which changes no minimum.
    for distance_from_end in range(1, SHINGLE_SIZE):
        top_bits[ends[:-1] - distance_from_end] = top_bits[starts[:-1]]

    minima = np.empty((NUM_HASHES, len(texts)), dtype=np.uint32)
    permuted = np.empty_like(top_bits)
    for row, multiplier in zip(minima, _PERMUTATION_MULTIPLIERS, strict=True):
        np.multiply(top_bits, multiplier, out=permuted)
        np.minimum.reduceat(permuted, starts, out=row)

    # A minimum's high bits are mostly zero, so mix its bits before keeping the top 8.
    mixed = minima.T * _MIXING_MULTIPLIER  # (texts, NUM_HASHES)
    return (mixed >> np.uint32(24)).astype(np.uint8)
