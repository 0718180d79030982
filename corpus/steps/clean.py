"""Clean and filter one shard, and compute the hashes that deduplication needs."""

import pyarrow as pa

from corpus.cleaning.rules import Cleaner
from corpus.dedup.hashing import compute_hashes, needed_hashes
from corpus.document import BAD_RECORD
from corpus.steps.workspace import Workspace
from corpus.store import DOCUMENTS, DROPPED


def clean_shard(workspace: Workspace, rank: int) -> None:
    """Save a shard's cleaned texts, their metadata and hashes, and the records that the filters dropped."""
    shard = workspace.shards[rank]
    cleaner = Cleaner(workspace.settings)
    raw = workspace.load_table("raw", shard)
    # A shard that an earlier release read has no reasons.
    reasons = raw["reason"].to_pylist() if "reason" in raw.column_names else [BAD_RECORD] * len(raw)

    texts, kept_rows, dropped = [], [], []
    for row, (text, read_error) in enumerate(zip(raw["text"].to_pylist(), raw["fault"].to_pylist(), strict=True)):
        text, drop_reason = (text, reasons[row]) if read_error else cleaner(text)
        if drop_reason:
            names = {"id": raw["id"][row].as_py(), "source": raw["source"][row].as_py()}
            dropped.append(names | {"reason": drop_reason, "detail": read_error})
        else:
            texts.append(text)
            kept_rows.append(row)

    metadata = raw.select(DOCUMENTS.names).drop_columns("text").take(pa.array(kept_rows, pa.int64()))
    workspace.save_table("metadata", shard, metadata)
    workspace.save_table("filtered", shard, pa.Table.from_pylist(dropped, DROPPED))
    workspace.save_texts(shard, texts)
    hashes = compute_hashes(needed_hashes(workspace.settings), texts, metadata["patient_id"].to_pylist())
    for kind, values in hashes.items():
        workspace.save_array(kind, shard, values)
