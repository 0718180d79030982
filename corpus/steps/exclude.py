"""Keep the dev and test sets of `--exclude` out of the corpus. Together, these sets are called the benchmark.

First count how many patients have each n-gram of the benchmark, to tell template text from a note's own text.
Then mark the documents that share a patient or a passage with it. `corpus.dedup.decontamination` has the method.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus.benchmark import BENCHMARK_SCHEMA, EXCLUDED_FILE
from corpus.dedup.decontamination import BenchmarkIndex
from corpus.document import group_hash
from corpus.index import INDEX_FOLDER
from corpus.steps.workspace import BENCHMARK_PASSAGE, BENCHMARK_PATIENT, KEPT, VERDICT, Workspace, read_arrow_file


def find_occurrences(workspace: Workspace, rank: int) -> None:
    """Save which patients of one shard have each n-gram of the benchmark."""
    shard = workspace.shards[rank]
    texts = workspace.load_texts(shard)
    patient_ids = workspace.load_patient_ids("metadata", shard)

    # Leave out duplicates, so that many copies of a test note do not look like a template.
    statuses = workspace.map_array("duplicates")[workspace.shard_slice(rank)]["fate"]
    kept_rows = np.flatnonzero(statuses == KEPT).tolist()
    # Leave out the benchmark's patients too: their notes do not show what the hospital repeats.
    benchmark_patients = set(workspace.load_patient_ids("benchmark")) - {None}
    rows = [row for row in kept_rows if patient_ids[row] not in benchmark_patients]

    groups = np.array([group_hash(patient_ids[row], texts[row]) for row in rows], dtype=np.uint64)
    occurrences = _get_index(workspace).find_occurrences([texts[row] for row in rows], groups)
    workspace.save_array("sightings", shard, occurrences)


def find_templates(workspace: Workspace, _rank: int) -> None:
    """Save which n-grams of the benchmark are template text, either in the benchmark or in the corpus."""
    index = _get_index(workspace)
    notes = workspace.load_table("benchmark")
    ngrams, ngram_notes = _flatten(notes["ngrams"])
    in_benchmark = index.count_patients(ngrams, notes["group"].to_numpy()[ngram_notes])
    in_corpus = (workspace.load_array("sightings", shard) for shard in workspace.new_shards)
    earlier_templates, _ = _flatten(notes["templates"])
    is_template = index.mark_templates([in_benchmark]) | index.mark_templates(in_corpus)
    is_template |= np.isin(index.hashes, earlier_templates)
    workspace.save_array("templates", "all", is_template)


def find_overlaps(workspace: Workspace, rank: int) -> None:
    """Save a verdict for each document of one shard: does it share a passage or a patient with the benchmark?"""
    shard = workspace.shards[rank]
    texts = workspace.load_texts(shard)
    verdicts = np.zeros(len(texts), VERDICT)
    # These are views, so writing to them fills in `verdicts`.
    statuses, matched_rows = verdicts["fate"], verdicts["original"]
    statuses[:] = KEPT

    overlaps = _get_index(workspace).find_overlaps(texts, is_template=workspace.load_array("templates"))
    for row, benchmark_row in overlaps.items():
        statuses[row] = BENCHMARK_PASSAGE
        matched_rows[row] = benchmark_row

    benchmark_patients = workspace.load_patient_ids("benchmark")
    benchmark_row_by_patient = {patient_id: row for row, patient_id in enumerate(benchmark_patients) if patient_id}
    for row, patient_id in enumerate(workspace.load_patient_ids("metadata", shard)):
        if patient_id in benchmark_row_by_patient:
            statuses[row] = BENCHMARK_PATIENT
            matched_rows[row] = benchmark_row_by_patient[patient_id]
    workspace.save_array("excluded", shard, verdicts)


def store_benchmark(workspace: Workspace) -> None:
    """Add the benchmark to the corpus's index, with the n-grams that turned out to be template text."""
    notes = workspace.load_table("benchmark")
    ngrams, ngram_notes = _flatten(notes["ngrams"])
    is_template = np.isin(ngrams, _get_index(workspace).hashes[workspace.load_array("templates")])
    offsets = np.searchsorted(ngram_notes[is_template], np.arange(len(notes) + 1))
    templates = pa.ListArray.from_arrays(offsets.astype(np.int32), ngrams[is_template])
    notes = notes.drop_columns("templates").append_column(BENCHMARK_SCHEMA.field("templates"), templates)
    pq.write_table(notes, workspace.path(INDEX_FOLDER, EXCLUDED_FILE), use_dictionary=False)


def _flatten(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of a column of lists, and the row of each."""
    lists = column.combine_chunks()
    return lists.flatten().to_numpy(), pc.list_parent_indices(lists).to_numpy()


def _get_index(workspace: Workspace) -> BenchmarkIndex:
    """Return the benchmark's index. A process builds it once and uses it for all its shards."""
    path = workspace.path("benchmark")
    return _build_index(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _build_index(path: Path, _modified: int) -> BenchmarkIndex:
    """Index the saved benchmark. `_modified` is part of the cache key, so a rewritten file is indexed again."""
    return BenchmarkIndex.from_ngrams(*_flatten(read_arrow_file(path)["ngrams"]))
