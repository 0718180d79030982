"""Paragraphs copied forward within a patient's record, and sentences that the whole hospital repeats.

Both are counted by note: a passage stays in the first few notes that have it, and leaves the later ones.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from corpus.characters import rank_among_equals
from corpus.sentences import split_sentences

# Shorter ones, such as 无发热。, are what a note says and not what it was pasted from.
SHORTEST_PARAGRAPH, SHORTEST_SENTENCE = 30, 12

PASSAGE = np.dtype([("hash", np.uint64), ("document", np.uint32)])


def paragraph_hashes(lines: Iterable[str], patient: str) -> list[int]:
    """One for each line: 0 where it is too short to count, or the patient is unknown."""
    if not patient:
        return [0 for _ in lines]
    seed = xxh3_64_intdigest(patient.encode())
    return [xxh3_64_intdigest(line.encode(), seed) if len(line) >= SHORTEST_PARAGRAPH else 0 for line in lines]


def sentences_of(text: str) -> tuple[list[str], list[int]]:
    """Parts that join up to `text`, and a hash for each: 0 where it is too short to count."""
    parts = split_sentences(text)
    return parts, [
        xxh3_64_intdigest(bare.encode()) if len(bare) >= SHORTEST_SENTENCE else 0 for bare in map(str.strip, parts)
    ]


def index_passages(hashes_by_document: Iterable[Iterable[int]]) -> np.ndarray:
    def pairs() -> Iterator[tuple[int, int]]:
        for document, hashes in enumerate(hashes_by_document):
            for value in set(hashes):
                if value:
                    yield value, document

    return np.fromiter(pairs(), PASSAGE)


def surplus(passages: np.ndarray, copies: int) -> NDArray[np.bool_]:
    """Which entries come after the first `copies` of their hash. `passages` is in the order of the documents."""
    order = np.argsort(passages["hash"], kind="stable")
    is_surplus = np.empty(len(passages), dtype=bool)
    is_surplus[order] = rank_among_equals(passages["hash"][order]) >= copies
    return is_surplus


@dataclass(frozen=True)
class Trimmed:
    text: str
    paragraphs: int
    sentences: int


def trim(text: str, patient: str, paragraphs: set[int], sentences: set[int]) -> Trimmed:
    """`text` without the paragraphs and sentences that have these hashes."""
    lines = text.split("\n")
    hashes = paragraph_hashes(lines, patient)
    own = [line for line, value in zip(lines, hashes, strict=True) if value not in paragraphs]
    parts, hashes = sentences_of("\n".join(own))
    # A sentence that a line break ends leaves the break behind.
    kept = [
        "\n" * part.endswith("\n") if value in sentences else part for part, value in zip(parts, hashes, strict=True)
    ]
    rest = "\n".join(filter(None, map(str.rstrip, "".join(kept).split("\n"))))
    return Trimmed(rest, len(lines) - len(own), sum(value in sentences for value in hashes))
