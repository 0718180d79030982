"""Decide which documents repeat an earlier one. The first of each kind is kept, whatever the number of workers."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import xxhash
from numpy.typing import NDArray

from corpus.dedup.minhash import bands, fewest_agreements, jaccard, shingle_set

# In a note this short, one value, side or negation is much of what it says.
SHORT_NOTE = 150
_FACTS = re.compile(
    r"\d+(?:\.\d+)?|[左右双雙无無未不否非没沒阴陰阳陽+↑↓<>]|\(-\)|（-）|[ⅠⅡⅢⅣⅤ]|[一二三四五六七八九十两半]+(?=[级度期型天日周月年次片])"
    r"|\b(?:left|right|bilateral|no|not|without|denies|positive|negative)\b",
    re.IGNORECASE,
)
# Notes from one template share buckets without being duplicates. Both limits keep the work linear.
_BUCKET_SIZE = 16
_CONFIRMATIONS = 8

Indices = NDArray[np.int64]


def facts_hash(text: str) -> int:
    """Of a short note's values, sides and negations, in order. 0 for a long note."""
    return xxhash.xxh3_64_intdigest(" ".join(_FACTS.findall(text)).encode()) | 1 if len(text) < SHORT_NOTE else 0


def exact_duplicates(indices: Indices, digests: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """The repeats among `indices`, and the first copy of each. `digests` is (documents, 2)."""
    _, first, group = np.unique(digests[indices].view("V16").ravel(), return_index=True, return_inverse=True)
    originals = indices[first[group]]
    return indices[originals != indices], originals[originals != indices]


def near_duplicates(
    indices: Indices,
    signatures: NDArray[np.uint8],
    facts: NDArray[np.uint64],
    text_of: Callable[[int], str],
    similarity: float,
) -> Iterator[tuple[int, int]]:
    """Pairs of a document and the kept one that it repeats, confirmed by their exact Jaccard similarity."""
    buckets, capacity = _shared_buckets(indices, signatures, similarity)
    starts = np.cumsum(capacity) - capacity
    # The kept documents of all buckets, side by side. The end is padded so that every window is whole.
    members = np.full(capacity.sum() + _BUCKET_SIZE, -1, dtype=np.int32)
    windows = np.lib.stride_tricks.sliding_window_view(members, _BUCKET_SIZE)
    filled, slots = np.zeros(len(capacity), dtype=np.int8), np.arange(_BUCKET_SIZE)
    floor = fewest_agreements(similarity)
    shingles = lru_cache(maxsize=512)(lambda index: shingle_set(text_of(index)))

    def original_of(index: int, candidates: NDArray[np.int32]) -> int | None:
        if facts[index]:
            candidates = candidates[(facts[candidates] == facts[index]) | (facts[candidates] == 0)]
        agreements = (signatures[candidates] == signatures[index]).sum(axis=1)
        for place in np.argsort(-agreements, kind="stable")[:_CONFIRMATIONS].tolist():
            if agreements[place] < floor:
                break
            if jaccard(shingles(index), shingles(int(candidates[place]))) >= similarity:
                return int(candidates[place])
        return None

    for row in np.flatnonzero(buckets.max(axis=1, initial=-1) >= 0):
        index, own = int(indices[row]), buckets[row][buckets[row] >= 0]
        used = filled[own]
        if used.any():
            original = original_of(index, np.unique(windows[starts[own]][slots < used[:, None]]))
            if original is not None:
                yield index, original
                continue
        own = own[used < capacity[own]]
        members[starts[own] + filled[own]] = index
        filled[own] += 1


def _shared_buckets(
    indices: Indices, signatures: NDArray[np.uint8], similarity: float
) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
    """Each document's bucket in each band, or -1 where it is alone; and each bucket's room for kept documents."""
    slices = bands(similarity)
    buckets, capacities, count = np.empty((len(indices), len(slices)), dtype=np.int32), [], 0
    key = np.zeros((len(indices), 8), dtype=np.uint8)
    for band, columns in enumerate(slices):
        key[:, : columns.stop - columns.start] = signatures[indices, columns]
        _, bucket, sizes = np.unique(key.view(np.uint64).ravel(), return_inverse=True, return_counts=True)
        is_shared = sizes > 1
        buckets[:, band] = np.where(is_shared, count + np.cumsum(is_shared) - 1, -1)[bucket]
        # The last member is never looked up.
        capacities.append(np.minimum(sizes[is_shared] - 1, _BUCKET_SIZE).astype(np.int8))
        count += len(capacities[-1])
    return buckets, np.concatenate(capacities)
