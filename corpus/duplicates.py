"""Decide which documents repeat an earlier one. The first of each kind is kept."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from corpus.minhash import jaccard, shingle_set

# In a note this short, one value, side or negation is much of what it says.
_SHORT_NOTE = 200
_FACTS = re.compile(
    r"\d+(?:\.\d+)?|[左右双雙无無未不否非没沒有阴陰阳陽+↑↓<>]|\(-\)|（-）"
    r"|\b(?:left|right|bilateral|no|not|without|denies|positive|negative)\b",
    re.IGNORECASE,
)
# Notes from one template share buckets without being duplicates. Both limits keep the work linear.
_BUCKET_SIZE = 16
_CONFIRMATIONS = 8


def exact_duplicates(hashes: NDArray[np.uint64]) -> dict[int, int]:
    """Each repeated document's index, with that of its first copy. `hashes` is (documents, 2)."""
    _, first, group = np.unique(
        np.ascontiguousarray(hashes).view("V16").ravel(), return_index=True, return_inverse=True
    )
    original = first[group]
    repeated = np.flatnonzero(original != np.arange(len(hashes)))
    return dict(zip(repeated.tolist(), original[repeated].tolist(), strict=True))


def near_duplicates(
    indices: NDArray[np.int64], keys: NDArray[np.uint64], text_of: Callable[[int], str], similarity: float
) -> Iterator[tuple[int, int]]:
    """Pairs of a document and the kept one that it repeats, confirmed by their exact Jaccard similarity."""
    shared = np.zeros(keys.shape, dtype=bool)
    for band in range(keys.shape[1]):
        _, bucket, sizes = np.unique(keys[:, band], return_inverse=True, return_counts=True)
        shared[:, band] = sizes[bucket] > 1

    @lru_cache(maxsize=4096)
    def profile(index: int) -> tuple[NDArray[np.uint64], list[str] | None]:
        text = text_of(index)
        return shingle_set(text), _FACTS.findall(text) if len(text) < _SHORT_NOTE else None

    def repeats(index: int, other: int) -> bool:
        (shingles, facts), (other_shingles, other_facts) = profile(index), profile(other)
        if facts is not None and other_facts is not None and facts != other_facts:
            return False
        return jaccard(shingles, other_shingles) >= similarity

    kept: dict[int, list[int]] = {}
    for row in np.flatnonzero(shared.any(axis=1)):
        index = int(indices[row])
        buckets = [kept.setdefault(key, []) for key in keys[row, shared[row]].tolist()]
        votes: dict[int, int] = {}
        for members in buckets:
            for other in members:
                votes[other] = votes.get(other, 0) + 1
        likeliest = sorted(votes, key=lambda other: (-votes[other], other))[:_CONFIRMATIONS]
        original = next((other for other in likeliest if repeats(index, other)), None)
        if original is not None:
            yield index, original
            continue
        for members in buckets:
            if len(members) < _BUCKET_SIZE:
                members.append(index)
