"""Find and remove repeated passages, which are of two kinds.

- `copied_forward`: a paragraph (a line) that an earlier note of the same patient has.
- `template`: a sentence that many notes of the hospital have.

Both are counted by note: a passage stays in the first few notes that have it, and is removed from the later ones.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from corpus.characters import rank_among_equals
from corpus.sentences import split_sentences

# Shorter passages, such as 无发热。 ("no fever"), repeat because the findings are the same, not because of pasting.
MIN_PARAGRAPH_LENGTH = 30
MIN_SENTENCE_LENGTH = 12

# One document has one passage. `document` is the document's row in its shard.
PASSAGE = np.dtype([("hash", np.uint64), ("document", np.uint32)])
# The hash of a passage that is never counted or removed.
_IGNORED = 0


@dataclass(frozen=True)
class TrimmedText:
    """The result of `remove_passages`."""

    text: str
    paragraphs_removed: int
    sentences_removed: int


def hash_paragraphs(lines: Iterable[str], patient_id: str | None) -> list[int]:
    """Hash each line together with the patient. The hash is 0 if the line is too short or the patient is unknown."""
    if not patient_id:
        return [_IGNORED for _ in lines]
    seed = xxh3_64_intdigest(patient_id.encode())
    return [xxh3_64_intdigest(line.encode(), seed) if len(line) >= MIN_PARAGRAPH_LENGTH else _IGNORED for line in lines]


def hash_sentences(sentences: Iterable[str]) -> list[int]:
    """Hash each sentence without the whitespace around it. The hash is 0 if the sentence is too short."""
    stripped = map(str.strip, sentences)
    return [xxh3_64_intdigest(text.encode()) if len(text) >= MIN_SENTENCE_LENGTH else _IGNORED for text in stripped]


def index_passages(hashes_by_document: Iterable[Iterable[int]]) -> np.ndarray:
    """Return a `PASSAGE` entry for each distinct passage of each document, in document order."""
    entries = (
        (passage_hash, row)
        for row, hashes in enumerate(hashes_by_document)
        for passage_hash in set(hashes)
        if passage_hash != _IGNORED
    )
    return np.fromiter(entries, PASSAGE)


def mark_surplus(passages: np.ndarray, max_copies: int) -> NDArray[np.bool_]:
    """Mark the entries that come after the first `max_copies` with the same hash. They must be in document order."""
    order = np.argsort(passages["hash"], kind="stable")
    is_surplus = np.empty(len(passages), dtype=bool)
    is_surplus[order] = rank_among_equals(passages["hash"][order]) >= max_copies
    return is_surplus


def remove_passages(
    text: str, patient_id: str | None, paragraph_hashes: set[int], sentence_hashes: set[int]
) -> TrimmedText:
    """Remove the paragraphs and then the sentences that have these hashes."""
    lines = text.split("\n")
    hashed_lines = zip(lines, hash_paragraphs(lines, patient_id), strict=True)
    kept_lines = [line for line, line_hash in hashed_lines if line_hash not in paragraph_hashes]

    sentences = split_sentences("\n".join(kept_lines))
    kept_parts = []
    sentences_removed = 0
    for sentence, sentence_hash in zip(sentences, hash_sentences(sentences), strict=True):
        if sentence_hash not in sentence_hashes:
            kept_parts.append(sentence)
            continue
        sentences_removed += 1
        if sentence.endswith("\n"):  # Keep the line break, so that two lines are not joined.
            kept_parts.append("\n")

    remaining_lines = (line.rstrip() for line in "".join(kept_parts).split("\n"))
    remaining = "\n".join(line for line in remaining_lines if line)
    return TrimmedText(remaining, len(lines) - len(kept_lines), sentences_removed)
