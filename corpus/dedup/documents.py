"""Find the documents that duplicate an earlier one. The first copy is kept, whatever the number of workers.

Near duplicates are found with MinHash and locality-sensitive hashing (LSH). A signature is cut into bands, and
documents that agree on a whole band share a bucket. Only documents that share a bucket are compared.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import xxhash
from numpy.typing import NDArray

from corpus.dedup.minhash import band_keys, choose_bands, hash_shingles, jaccard, min_matching_hashes

# In a note shorter than this, one value, side or negation is much of what it says.
SHORT_NOTE_LENGTH = 150
_FACT = re.compile(
    r"""
      \d+(?:\.\d+)?                                             # a number
    | [左右双雙无無未不否非没沒阴陰阳陽+↑↓<>] | \(-\) | （-）   # a side, a negation or a test result
    | [ⅠⅡⅢⅣⅤ]                                                   # a grade or stage
    | [一二三四五六七八九十两半]+(?=[级度期型天日周月年次片])   # a Chinese number before its unit
    | \b(?:left|right|bilateral|no|not|without|denies|positive|negative)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Notes written from one template share buckets without being duplicates. These two limits keep the work linear.
_MAX_BUCKET_SIZE = 16
_MAX_COMPARISONS = 8

Indices = NDArray[np.int64]


def hash_facts(text: str) -> int:
    """Hash a short note's values, sides and negations, in order. Return 0 for a long note.

    Two short notes whose hashes differ are never near duplicates, however similar the rest is.
    """
    if len(text) >= SHORT_NOTE_LENGTH:
        return 0
    facts = " ".join(_FACT.findall(text))
    return xxhash.xxh3_64_intdigest(facts.encode()) | 1  # Never 0.


def find_exact_duplicates(indices: Indices, digests: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """Return the duplicates among `indices`, and the first copy of each. `digests` is (documents, 2)."""
    keys = digests[indices].view("V16").ravel()  # Each 128-bit digest as one value.
    _, first_positions, groups = np.unique(keys, return_index=True, return_inverse=True)
    originals = indices[first_positions[groups]]
    is_duplicate = originals != indices
    return indices[is_duplicate], originals[is_duplicate]


def find_near_duplicates(
    indices: Indices,
    signatures: NDArray[np.uint8],
    fact_hashes: NDArray[np.uint64],
    get_text: Callable[[int], str],
    similarity: float,
) -> Iterator[tuple[int, int]]:
    """Yield `(duplicate, original)` for each near duplicate among `indices`. The original is earlier, and is kept.

    MinHash only proposes candidates. Each pair is confirmed by its exact Jaccard similarity.
    `signatures` is (documents, NUM_HASHES) and `fact_hashes` is (documents,).
    """
    buckets_by_row, capacities = _assign_buckets(indices, signatures, similarity)
    kept = _BucketTable(capacities)
    min_matches = min_matching_hashes(similarity)

    @lru_cache(maxsize=512)
    def get_shingles(index: int) -> NDArray[np.uint64]:
        return hash_shingles(get_text(index))

    def find_original(index: int, candidates: NDArray[np.int32]) -> int | None:
        if fact_hashes[index]:  # A short note can only duplicate a long note, or a short one with the same facts.
            candidate_facts = fact_hashes[candidates]
            candidates = candidates[(candidate_facts == fact_hashes[index]) | (candidate_facts == 0)]
        num_matches = (signatures[candidates] == signatures[index]).sum(axis=1)  # (candidates,)
        most_similar_first = np.argsort(-num_matches, kind="stable")
        for position in most_similar_first[:_MAX_COMPARISONS].tolist():
            if num_matches[position] < min_matches:
                break
            candidate = int(candidates[position])
            if jaccard(get_shingles(index), get_shingles(candidate)) >= similarity:
                return candidate
        return None

    shares_a_bucket = buckets_by_row.max(axis=1, initial=-1) >= 0
    for row in np.flatnonzero(shares_a_bucket):
        index = int(indices[row])
        buckets = buckets_by_row[row]
        buckets = buckets[buckets >= 0]
        candidates = kept.members_of(buckets)
        original = find_original(index, candidates) if len(candidates) else None
        if original is None:
            kept.add(index, buckets)
        else:
            yield index, original


class _BucketTable:
    """The kept documents of each LSH bucket. All buckets lie end to end in one array, which saves memory."""

    def __init__(self, capacities: NDArray[np.int8]) -> None:
        self._capacities = capacities  # (buckets,)
        self._starts = np.cumsum(capacities) - capacities
        self._sizes = np.zeros(len(capacities), dtype=np.int8)
        # Padded at the end, so that a window of the full size fits at every bucket's start.
        self._members = np.full(capacities.sum() + _MAX_BUCKET_SIZE, -1, dtype=np.int32)
        self._windows = np.lib.stride_tricks.sliding_window_view(self._members, _MAX_BUCKET_SIZE)
        self._slots = np.arange(_MAX_BUCKET_SIZE)

    def members_of(self, buckets: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the distinct documents in these buckets, in order."""
        sizes = self._sizes[buckets]
        if not sizes.any():
            return self._members[:0]
        windows = self._windows[self._starts[buckets]]  # (buckets, _MAX_BUCKET_SIZE)
        is_filled = self._slots < sizes[:, None]
        return np.unique(windows[is_filled])

    def add(self, index: int, buckets: NDArray[np.int32]) -> None:
        """Add a document to those of `buckets` that are not full."""
        buckets = buckets[self._sizes[buckets] < self._capacities[buckets]]
        self._members[self._starts[buckets] + self._sizes[buckets]] = index
        self._sizes[buckets] += 1


def _assign_buckets(
    indices: Indices, signatures: NDArray[np.uint8], similarity: float
) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """Number the buckets that hold more than one document.

    Returns each document's bucket in each band, or -1 where it is alone, as (len(indices), bands); and the number
    of kept documents that each bucket has room for, as (buckets,).
    """
    buckets = np.empty((len(indices), len(choose_bands(similarity))), dtype=np.int32)
    capacities = []
    num_buckets = 0
    for band, keys in enumerate(band_keys(signatures, similarity)):
        _, groups, group_sizes = np.unique(keys[indices], return_inverse=True, return_counts=True)

        is_shared = group_sizes > 1
        bucket_of_group = np.where(is_shared, num_buckets + np.cumsum(is_shared) - 1, -1)
        buckets[:, band] = bucket_of_group[groups]
        # No later document looks up a bucket's last member, so that one needs no room.
        band_capacities = np.minimum(group_sizes[is_shared] - 1, _MAX_BUCKET_SIZE).astype(np.int8)
        capacities.append(band_capacities)
        num_buckets += len(band_capacities)
    return buckets, np.concatenate(capacities)
