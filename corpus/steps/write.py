"""Apply the verdicts to one shard: write the kept documents, the dropped records with reasons, and the counts."""

import heapq
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus.dedup.passages import remove_passages
from corpus.steps.workspace import EXACT_DUPLICATE, KEPT, NEAR_DUPLICATE, STATUSES, Workspace
from corpus.store import DOCUMENTS, DROPPED
from runkit.files import atomic_path, write_json

# The lower edges of the bins in the report's histogram of note lengths.
LENGTH_BINS = (0, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
MAX_CLUSTERS_SHOWN = 15


def write_shard(workspace: Workspace, rank: int) -> None:
    """Write one shard's part of `documents/` and `dropped/`, and its counts for the report."""
    shard = workspace.shards[rank]
    texts = workspace.load_texts(shard)
    metadata = workspace.load_table("metadata", shard)
    verdicts = workspace.load_array("verdicts", shard)

    drop_reasons = {row: STATUSES[status] for row, status in enumerate(verdicts["fate"].tolist()) if status != KEPT}
    trim_counts, emptied = _trim_texts(workspace, shard, texts, metadata["patient_id"], verdicts["copies"])
    drop_reasons |= emptied

    kept_rows = [row for row in range(len(texts)) if row not in drop_reasons]
    kept_texts = [texts[row] for row in kept_rows]
    documents = metadata.take(pa.array(kept_rows, pa.int64()))
    documents = documents.append_column("text", pa.array(kept_texts, pa.string()))
    _write_parquet(workspace, "documents", rank, documents.select(DOCUMENTS.names))

    dropped_by_filters = workspace.load_table("filtered", shard)
    dropped = pa.concat_tables([dropped_by_filters, _build_dropped_table(workspace, metadata, verdicts, drop_reasons)])
    _write_parquet(workspace, "dropped", rank, dropped)

    lengths = np.array([len(text) for text in kept_texts], dtype=np.int64)
    length_bins = np.searchsorted(LENGTH_BINS, lengths, side="right") - 1
    counts = {
        "kept": len(kept_rows),
        "characters": int(lengths.sum()),
        "dropped": Counter(dropped["reason"].to_pylist()),
        "trimmed": trim_counts,
        "lengths": np.bincount(length_bins, minlength=len(LENGTH_BINS)).tolist(),
        "departments": Counter(department or "" for department in documents["department"].to_pylist()),
        "clusters": int(np.count_nonzero(verdicts["copies"])),
        "largest_clusters": _find_largest_clusters(metadata, verdicts["copies"]),
    }
    write_json(workspace.path("counts", shard), counts)


def _write_parquet(workspace: Workspace, kind: str, rank: int, table: pa.Table) -> None:
    if not len(table):
        return
    with atomic_path(workspace.path(kind, f"{rank:05}.parquet")) as path:
        pq.write_table(table, path, compression="zstd", row_group_size=8192, use_dictionary=False)


def _find_largest_clusters(metadata: pa.Table, num_copies: np.ndarray) -> list[dict[str, Any]]:
    """Return the kept documents that had the most duplicates."""
    rows = heapq.nlargest(MAX_CLUSTERS_SHOWN, np.flatnonzero(num_copies), key=lambda row: num_copies[row])
    return [{"source": metadata["source"][row].as_py(), "copies": int(num_copies[row])} for row in rows]


def _trim_texts(
    workspace: Workspace, shard: str, texts: list[str], patient_ids: pa.ChunkedArray, num_copies: np.ndarray
) -> tuple[Counter[str], dict[int, str]]:
    """Remove the surplus paragraphs and sentences from `texts`, in place.

    Returns the counts of what was removed, and a drop reason for each row that has too little text left.
    """
    paragraph_hashes = _load_surplus_hashes(workspace, "copied_forward", shard)
    sentence_hashes = _load_surplus_hashes(workspace, "template", shard)
    min_length = max(workspace.settings.min_chars, 1)
    counts = Counter[str]()
    drop_reasons = {}
    for row in sorted(paragraph_hashes.keys() | sentence_hashes.keys()):
        trimmed = remove_passages(texts[row], patient_ids[row].as_py(), paragraph_hashes[row], sentence_hashes[row])
        if len(trimmed.text) >= min_length:
            counts.update(
                notes=1,
                paragraphs=trimmed.paragraphs_removed,
                sentences=trimmed.sentences_removed,
                characters=len(texts[row]) - len(trimmed.text),
            )
            texts[row] = trimmed.text
        elif num_copies[row]:
            # Other notes were dropped as duplicates of this one, so it stays, and stays whole.
            continue
        else:
            drop_reasons[row] = "copied_forward" if trimmed.paragraphs_removed else "template"
    return counts, drop_reasons


def _load_surplus_hashes(workspace: Workspace, rule: str, shard: str) -> defaultdict[int, set[int]]:
    """Return, by row, the hashes of the passages that `rule` removes."""
    hashes_by_row: defaultdict[int, set[int]] = defaultdict(set)
    if workspace.settings.is_enabled(rule):
        for passage_hash, row in workspace.load_array(f"surplus-{rule}", shard).tolist():
            hashes_by_row[row].add(passage_hash)
    return hashes_by_row


def _build_dropped_table(
    workspace: Workspace, metadata: pa.Table, verdicts: np.ndarray, drop_reasons: dict[int, str]
) -> pa.Table:
    """List the rows of `drop_reasons`, each with the document or benchmark note that it repeats."""
    rows = sorted(drop_reasons)
    records = _take_names(metadata, rows)

    # Group the records by the table that names their original, so that only one table is in memory at a time.
    lookups: dict[tuple[str, str], list[tuple[dict[str, Any], int]]] = defaultdict(list)
    for record, row, (status, original, _) in zip(records, rows, verdicts[rows].tolist(), strict=True):
        record["reason"] = drop_reasons[row]
        if status in (EXACT_DUPLICATE, NEAR_DUPLICATE):
            rank = workspace.find_shard(original)
            original_row = original - workspace.shard_starts[rank]
            lookups["metadata", workspace.shards[rank]].append((record, original_row))
        elif status != KEPT:
            lookups["benchmark", "all"].append((record, original))

    for (kind, shard), pending in lookups.items():
        original_rows = [original_row for _, original_row in pending]
        originals = _take_names(workspace.load_table(kind, shard), original_rows)
        for (record, _), names in zip(pending, originals, strict=True):
            record["duplicate_of"] = names["id"]
            record["duplicate_of_source"] = names["source"]
    return pa.Table.from_pylist(records, DROPPED)


def _take_names(table: pa.Table, rows: list[int]) -> list[dict[str, Any]]:
    """Return the `id` and `source` of each of `rows`."""
    return table.select(["id", "source"]).take(pa.array(rows, pa.int64())).to_pylist()
