"""Clean and filter one shard, and compute all that deduplication needs from its text."""

import numpy as np
import pyarrow as pa
import xxhash

from corpus.cleaning.rules import Cleaner
from corpus.dedup.documents import facts_hash
from corpus.dedup.minhash import signatures
from corpus.dedup.passages import index_passages, paragraph_hashes, sentences_of
from corpus.steps.workspace import Workspace
from corpus.store import DROPPED


def clean_shard(work: Workspace, rank: int) -> None:
    name, settings, clean = work.shards[rank], work.settings, Cleaner(work.settings)
    raw = work.load_table("raw", name)
    texts, kept, dropped = [], [], []
    for row, (text, fault) in enumerate(zip(raw["text"].to_pylist(), raw["fault"].to_pylist(), strict=True)):
        text, reason = (text, "bad_record") if fault else clean(text)
        if reason:
            place = {key: raw[key][row].as_py() for key in ("id", "source")}
            dropped.append(place | {"reason": reason, "detail": fault})
        else:
            texts.append(text)
            kept.append(row)
    metadata = raw.drop_columns(["text", "fault"]).take(pa.array(kept, pa.int64()))
    work.save_table("metadata", name, metadata)
    work.save_table("filtered", name, pa.Table.from_pylist(dropped, DROPPED))
    work.save_texts(name, texts)

    digests = b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts)
    work.save("digests", name, np.frombuffer(digests, np.uint64).reshape(-1, 2))
    if settings.applies("near_duplicate"):
        work.save("signatures", name, signatures(texts))
        work.save("facts", name, np.array([facts_hash(text) for text in texts], dtype=np.uint64))
    if settings.applies("copied_forward"):
        notes = zip(texts, metadata["patient_id"].to_pylist(), strict=True)
        work.save(
            "copied_forward", name, index_passages(paragraph_hashes(text.split("\n"), who) for text, who in notes)
        )
    if settings.applies("template"):
        work.save("template", name, index_passages(sentences_of(text)[1] for text in texts))
