"""Apply the verdicts to one shard: write what is kept, what is dropped and why, and the counts."""

import heapq
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus.dedup.passages import trim
from corpus.steps.workspace import EXACT, FATES, KEPT, NEAR, Workspace
from corpus.store import DOCUMENTS, DROPPED
from runkit.files import atomic_path, write_json

# The lower edges of the bins for notes' lengths.
LENGTHS = (0, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
LARGEST_CLUSTERS = 15


def write_shard(work: Workspace, rank: int) -> None:
    name = work.shards[rank]
    texts, metadata, verdicts = work.load_texts(name), work.load_table("metadata", name), work.load("verdicts", name)
    reasons = {row: FATES[fate] for row, fate in enumerate(verdicts["fate"].tolist()) if fate != KEPT}
    trimmed = _trim_passages(work, name, texts, metadata["patient_id"], verdicts["copies"], reasons)
    kept = [row for row in range(len(texts)) if row not in reasons]
    documents = metadata.take(pa.array(kept, pa.int64()))
    documents = documents.append_column("text", pa.array([texts[row] for row in kept], pa.string()))
    dropped = pa.concat_tables([work.load_table("filtered", name), _dropped(work, metadata, verdicts, reasons)])
    for kind, table in (("documents", documents.select(DOCUMENTS.names)), ("dropped", dropped)):
        if len(table):
            with atomic_path(work.path(kind, f"{rank:05}.parquet")) as path:
                pq.write_table(table, path, compression="zstd", row_group_size=8192, use_dictionary=False)

    lengths = np.array([len(texts[row]) for row in kept], dtype=np.int64)
    clustered = heapq.nlargest(LARGEST_CLUSTERS, np.flatnonzero(verdicts["copies"]), verdicts["copies"].__getitem__)
    counts = {
        "kept": len(kept),
        "characters": int(lengths.sum()),
        "dropped": Counter(dropped["reason"].to_pylist()),
        "trimmed": trimmed,
        "lengths": np.bincount(np.searchsorted(LENGTHS, lengths, side="right") - 1, minlength=len(LENGTHS)).tolist(),
        "departments": Counter(name or "" for name in documents["department"].to_pylist()),
        "clusters": int(np.count_nonzero(verdicts["copies"])),
        "largest_clusters": [
            {"source": metadata["source"][row].as_py(), "copies": int(verdicts["copies"][row])} for row in clustered
        ],
    }
    write_json(work.path("counts", name), counts)


def _trim_passages(
    work: Workspace, name: str, texts: list[str], patients: pa.ChunkedArray, copies: np.ndarray, reasons: dict[int, str]
) -> Counter[str]:
    """Shortens `texts` in place, and adds to `reasons` the notes of which nothing is left."""
    surplus: dict[int, tuple[set[int], set[int]]] = defaultdict(lambda: (set(), set()))
    for kind, rule in enumerate(("copied_forward", "template")):
        for value, row in work.load(f"surplus-{rule}", name).tolist() if work.settings.applies(rule) else ():
            surplus[row][kind].add(value)
    counts = Counter[str]()
    for row, (paragraphs, sentences) in surplus.items():
        rest = trim(texts[row], patients[row].as_py(), paragraphs, sentences)
        if len(rest.text) >= max(work.settings.min_chars, 1):
            counts.update(notes=1, paragraphs=rest.paragraphs, sentences=rest.sentences)
            counts.update(characters=len(texts[row]) - len(rest.text))
            texts[row] = rest.text
        elif not copies[row]:
            # A note that others were dropped in favour of stays whole instead.
            reasons[row] = "copied_forward" if rest.paragraphs else "template"
    return counts


def _dropped(work: Workspace, metadata: pa.Table, verdicts: np.ndarray, reasons: dict[int, str]) -> pa.Table:
    rows = sorted(reasons)
    named: list[dict[str, Any]] = metadata.select(["id", "source"]).take(pa.array(rows, pa.int64())).to_pylist()
    # Each other shard's names are loaded once, and let go before the next.
    wanted: dict[int | None, list[tuple[dict[str, Any], int]]] = defaultdict(list)
    for entry, row, (fate, original, _) in zip(named, rows, verdicts[rows].tolist(), strict=True):
        entry["reason"] = reasons[row]
        if fate in (EXACT, NEAR):
            home = work.rank_of(original)
            wanted[home].append((entry, original - work.starts[home]))
        elif fate != KEPT:
            wanted[None].append((entry, original))
    for rank, entries in wanted.items():
        table = work.load_table("benchmark") if rank is None else work.load_table("metadata", work.shards[rank])
        originals = table.select(["id", "source"]).take([row for _, row in entries]).to_pylist()
        for (entry, _), original in zip(entries, originals, strict=True):
            entry |= {"duplicate_of": original["id"], "duplicate_of_source": original["source"]}
    return pa.Table.from_pylist(named, DROPPED)
