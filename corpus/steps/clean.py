"""Clean and filter one shard, and compute the hashes that deduplication needs."""

import numpy as np
import pyarrow as pa
import xxhash

from corpus.cleaning.rules import Cleaner
from corpus.dedup.documents import hash_facts
from corpus.dedup.minhash import compute_signatures
from corpus.dedup.passages import hash_paragraphs, hash_sentences, index_passages
from corpus.sentences import split_sentences
from corpus.steps.workspace import Workspace
from corpus.store import DROPPED


def clean_shard(workspace: Workspace, rank: int) -> None:
    """Save a shard's cleaned texts, their metadata and hashes, and the records that the filters dropped."""
    shard = workspace.shards[rank]
    cleaner = Cleaner(workspace.settings)
    raw = workspace.load_table("raw", shard)

    texts, kept_rows, dropped = [], [], []
    for row, (text, read_error) in enumerate(zip(raw["text"].to_pylist(), raw["fault"].to_pylist(), strict=True)):
        text, drop_reason = (text, "bad_record") if read_error else cleaner(text)
        if drop_reason:
            names = {"id": raw["id"][row].as_py(), "source": raw["source"][row].as_py()}
            dropped.append(names | {"reason": drop_reason, "detail": read_error})
        else:
            texts.append(text)
            kept_rows.append(row)

    metadata = raw.drop_columns(["text", "fault"]).take(pa.array(kept_rows, pa.int64()))
    workspace.save_table("metadata", shard, metadata)
    workspace.save_table("filtered", shard, pa.Table.from_pylist(dropped, DROPPED))
    workspace.save_texts(shard, texts)
    _save_hashes(workspace, shard, texts, metadata["patient_id"].to_pylist())


def _save_hashes(workspace: Workspace, shard: str, texts: list[str], patient_ids: list[str | None]) -> None:
    settings = workspace.settings
    digest_bytes = b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts)
    digests = np.frombuffer(digest_bytes, np.uint64).reshape(-1, 2)  # (documents, 2): 128 bits each
    workspace.save_array("digests", shard, digests)

    if settings.is_enabled("near_duplicate"):
        workspace.save_array("signatures", shard, compute_signatures(texts))
        fact_hashes = np.array([hash_facts(text) for text in texts], dtype=np.uint64)
        workspace.save_array("facts", shard, fact_hashes)

    if settings.is_enabled("copied_forward"):
        notes = zip(texts, patient_ids, strict=True)
        paragraph_hashes = (hash_paragraphs(text.split("\n"), patient_id) for text, patient_id in notes)
        workspace.save_array("copied_forward", shard, index_passages(paragraph_hashes))

    if settings.is_enabled("template"):
        sentence_hashes = (hash_sentences(split_sentences(text)) for text in texts)
        workspace.save_array("template", shard, index_passages(sentence_hashes))
