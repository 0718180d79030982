"""Keep dev and test sets out: count how widely each of their passages occurs, then find the notes that share one."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus.cleaning.rules import Cleaner
from corpus.dedup.benchmark import Benchmark
from corpus.document import Document, group_hash
from corpus.steps.workspace import KEPT, PASSAGE, PATIENT, VERDICT, Workspace


def save_benchmark(work: Workspace, notes: Iterable[Document]) -> None:
    clean = Cleaner(work.settings)
    rows = [
        {"id": note.id, "source": note.source, "patient_id": note.patient_id, "text": clean(note.text)[0]}
        for note in notes
    ]
    schema = pa.schema([(name, pa.string()) for name in ("id", "source", "patient_id", "text")])
    work.save_table("benchmark", "all", pa.Table.from_pylist(rows, schema))


def count_sightings(work: Workspace, rank: int) -> None:
    """Among the documents that deduplication keeps, so that many copies of a test note do not pass for a template."""
    name = work.shards[rank]
    texts, patients = work.load_texts(name), work.load_table("metadata", name)["patient_id"].to_pylist()
    fates = np.load(work.path("duplicates"), mmap_mode="r")[work.place(rank)]["fate"]
    # A benchmark patient's own notes say nothing about what the hospital repeats.
    own = set(work.load_table("benchmark")["patient_id"].to_pylist()) - {None}
    rows = [row for row in np.flatnonzero(fates == KEPT).tolist() if patients[row] not in own]
    groups = np.array([group_hash(patients[row], texts[row]) for row in rows], dtype=np.uint64)
    work.save("sightings", name, _benchmark(work).sightings([texts[row] for row in rows], groups))


def find_templates(work: Workspace, _rank: int) -> None:
    benchmark, notes = _benchmark(work), work.load_table("benchmark").to_pylist()
    groups = np.array([group_hash(note["patient_id"], note["text"]) for note in notes], dtype=np.uint64)
    is_template = benchmark.templates([benchmark.sightings([note["text"] for note in notes], groups)])
    is_template |= benchmark.templates(work.load("sightings", name) for name in work.shards)
    work.save("templates", "all", is_template)


def find_overlaps(work: Workspace, rank: int) -> None:
    name = work.shards[rank]
    texts = work.load_texts(name)
    verdicts = np.zeros(len(texts), VERDICT)
    for row, note in _benchmark(work).overlaps(texts, work.load("templates")).items():
        verdicts[row] = PASSAGE, note, 0
    patients = {who: note for note, who in enumerate(work.load_table("benchmark")["patient_id"].to_pylist()) if who}
    for row, patient in enumerate(work.load_table("metadata", name)["patient_id"].to_pylist()):
        if patient in patients:
            verdicts[row] = PATIENT, patients[patient], 0
    work.save("excluded", name, verdicts)


def _benchmark(work: Workspace) -> Benchmark:
    return _load_benchmark(work.path("benchmark"), work.path("benchmark").stat().st_mtime_ns)


@lru_cache(maxsize=1)
def _load_benchmark(path: Path, _modified: int) -> Benchmark:
    with pa.OSFile(str(path)) as stream:
        return Benchmark.of(pa.ipc.open_file(stream).read_all()["text"].to_pylist())
