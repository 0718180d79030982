"""Compute the hashes that deduplication works on."""

from collections.abc import Sequence

import numpy as np
import xxhash

from corpus.dedup.documents import hash_facts
from corpus.dedup.minhash import NUM_HASHES, compute_signatures
from corpus.dedup.passages import hash_paragraphs, hash_sentences, index_passages
from corpus.sentences import split_sentences
from corpus.settings import CorpusSettings

# The kinds of hash that have one entry for each document, and the type of an entry.
HASH_KINDS = {
    "digests": np.dtype((np.uint64, 2)),  # 128 bits
    "signatures": np.dtype((np.uint8, NUM_HASHES)),
    "facts": np.dtype(np.uint64),
}
# These have a `PASSAGE` entry for each passage, and are named after their rules.
PASSAGE_KINDS = ("copied_forward", "template")


def needed_hashes(settings: CorpusSettings) -> list[str]:
    """Return the kinds of hash that the enabled rules use."""
    kinds = ["digests", "signatures", "facts"] if settings.is_enabled("near_duplicate") else ["digests"]
    return kinds + [rule for rule in PASSAGE_KINDS if settings.is_enabled(rule)]


def compute_hashes(
    kinds: Sequence[str], texts: Sequence[str], patient_ids: Sequence[str | None]
) -> dict[str, np.ndarray]:
    """Return an array for each of `kinds`."""
    hashes: dict[str, np.ndarray] = {}
    if "digests" in kinds:
        digest_bytes = b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts)
        hashes["digests"] = np.frombuffer(digest_bytes, np.uint64).reshape(-1, 2)
    if "signatures" in kinds:
        hashes["signatures"] = compute_signatures(texts)
    if "facts" in kinds:
        hashes["facts"] = np.array([hash_facts(text) for text in texts], dtype=np.uint64)
    if "copied_forward" in kinds:
        notes = zip(texts, patient_ids, strict=True)
        paragraph_hashes = (hash_paragraphs(text.split("\n"), patient_id) for text, patient_id in notes)
        hashes["copied_forward"] = index_passages(paragraph_hashes)
    if "template" in kinds:
        hashes["template"] = index_passages(hash_sentences(split_sentences(text)) for text in texts)
    return hashes
