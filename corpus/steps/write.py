"""Apply the verdicts to one shard: write the kept documents, the dropped records with reasons, and the counts."""

import heapq
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus.dedup.hashing import needed_hashes
from corpus.dedup.passages import TrimmedText, remove_passages
from corpus.index import INDEX_FOLDER, write_index
from corpus.steps import shortened
from corpus.steps.workspace import EXACT_DUPLICATE, KEPT, NEAR_DUPLICATE, STATUSES, Workspace
from corpus.store import DOCUMENTS, DROPPED
from runkit.files import atomic_path, write_json

# The lower edges of the bins in the report's histogram of note lengths.
LENGTH_BINS = (0, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
MAX_CLUSTERS_SHOWN = 15


def write_shard(workspace: Workspace, rank: int) -> None:
    """Write one shard's part of `documents/`, `dropped/` and `index/`, and its counts for the report."""
    shard = workspace.shards[rank]
    texts = workspace.load_texts(shard)
    metadata = workspace.load_table("metadata", shard)
    verdicts = workspace.load_array("verdicts", shard)

    trimmed = _trim_texts(workspace, shard, texts, metadata["patient_id"])
    for row, original in shortened.find_copies(
        workspace, rank, {row: cut.text for row, cut in trimmed.items()}
    ).items():
        verdicts[row] = (EXACT_DUPLICATE, original, 0)
        del trimmed[row]

    drop_reasons = {row: STATUSES[status] for row, status in enumerate(verdicts["fate"].tolist()) if status != KEPT}
    for row in [row for row, cut in trimmed.items() if len(cut.text) < max(workspace.settings.min_chars, 1)]:
        emptied = trimmed.pop(row)
        # If other notes were dropped as duplicates of this one, it stays, and stays whole.
        if not verdicts["copies"][row]:
            drop_reasons[row] = "copied_forward" if emptied.paragraphs_removed else "template"

    kept_rows = [row for row in range(len(texts)) if row not in drop_reasons]
    kept_texts = [trimmed[row].text if row in trimmed else texts[row] for row in kept_rows]
    _write_index(workspace, rank, kept_rows, [texts[row] if row in trimmed else None for row in kept_rows])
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
        "trimmed": _count_trimmed(texts, trimmed),
        "repeated": _count_copies_of_earlier(workspace, verdicts),
        "lengths": np.bincount(length_bins, minlength=len(LENGTH_BINS)).tolist(),
        "departments": Counter(department or "" for department in documents["department"].to_pylist()),
        "clusters": int(np.count_nonzero(verdicts["copies"])),
        "largest_clusters": _find_largest_clusters(metadata, verdicts["copies"]),
    }
    write_json(workspace.path("counts", shard), counts)


def _write_parquet(workspace: Workspace, kind: str, rank: int, table: pa.Table) -> None:
    if not len(table):
        return
    with atomic_path(_output_path(workspace, kind, rank)) as path:
        pq.write_table(table, path, compression="zstd", row_group_size=8192, use_dictionary=False)


def _write_index(workspace: Workspace, rank: int, kept_rows: list[int], untrimmed: list[str | None]) -> None:
    if not kept_rows:
        return
    hashes = {kind: workspace.load_array(kind, workspace.shards[rank]) for kind in needed_hashes(workspace.settings)}
    with atomic_path(_output_path(workspace, INDEX_FOLDER, rank)) as path:
        write_index(path, hashes, np.array(kept_rows), untrimmed)


def _output_path(workspace: Workspace, kind: str, rank: int) -> Path:
    return workspace.path(kind, f"{rank - workspace.num_earlier_shards:05}.parquet")


def _count_copies_of_earlier(workspace: Workspace, verdicts: np.ndarray) -> int:
    is_duplicate = np.isin(verdicts["fate"], (EXACT_DUPLICATE, NEAR_DUPLICATE))
    is_of_earlier = verdicts["original"] < workspace.shard_starts[workspace.num_earlier_shards]
    return int(np.count_nonzero(is_duplicate & is_of_earlier))


def _find_largest_clusters(metadata: pa.Table, num_copies: np.ndarray) -> list[dict[str, Any]]:
    """Return the kept documents that had the most duplicates."""
    rows = heapq.nlargest(MAX_CLUSTERS_SHOWN, np.flatnonzero(num_copies), key=lambda row: num_copies[row])
    return [{"source": metadata["source"][row].as_py(), "copies": int(num_copies[row])} for row in rows]


def _trim_texts(
    workspace: Workspace, shard: str, texts: list[str], patient_ids: pa.ChunkedArray
) -> dict[int, TrimmedText]:
    """Return, by row, the texts that have surplus paragraphs or sentences, with those removed."""
    paragraph_hashes = _load_surplus_hashes(workspace, "copied_forward", shard)
    sentence_hashes = _load_surplus_hashes(workspace, "template", shard)
    return {
        row: remove_passages(texts[row], patient_ids[row].as_py(), paragraph_hashes[row], sentence_hashes[row])
        for row in sorted(paragraph_hashes.keys() | sentence_hashes.keys())
    }


def _count_trimmed(texts: list[str], trimmed: dict[int, TrimmedText]) -> dict[str, int]:
    return {
        "notes": len(trimmed),
        "paragraphs": sum(cut.paragraphs_removed for cut in trimmed.values()),
        "sentences": sum(cut.sentences_removed for cut in trimmed.values()),
        "characters": sum(len(texts[row]) - len(cut.text) for row, cut in trimmed.items()),
    }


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
