"""Measure note embeddings: their data, their speed and their memory.

python -m perf.embeddings prepare CONSULTATIONS.csv OUT
python -m perf.embeddings speed MODEL NOTES... [--text-field F]...
python -m perf.embeddings memory MODEL

prepare   Hold out 1,000 consultations as question-answer pairs, and build a corpus of the rest
speed     Time bingli and sentence-transformers on the same notes
memory    Time `similar` on a million vectors, and `embed` on a note of 1 MB
"""

import csv
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from perf.contenders import end_process, own_process

app = cyclopts.App()

_NUM_HELDOUT = 1000
_NUM_TIMED_NOTES = 300
_PEER_BATCH_SIZES = (4, 8, 16, 32, 64)
_NUM_VECTORS = 1_000_000
_VECTORS_PER_GROUP = 50_000

# In a contender's process: a function from texts and a batch size to their vectors.
_encode: Callable[[list[str], int], np.ndarray]


@app.command
def prepare(consultations: Path, out: Path) -> None:
    """Write `answers.jsonl` and `corpus/`. The corpus has no passage of a held-out consultation."""
    import bingli

    with consultations.open(encoding="gb18030", newline="") as stream:
        rows = list({row["answer"]: row for row in csv.DictReader(stream) if row["title"] and row["answer"]}.values())
    heldout = random.Random(0).sample(rows, _NUM_HELDOUT)
    out.mkdir(parents=True, exist_ok=True)
    files = {
        "answers.jsonl": [{"query": f"{row['title']}\n{row['ask']}", "match": row["answer"]} for row in heldout],
        "heldout.jsonl": [{"text": f"{row['title']}\n{row['ask']}\n{row['answer']}"} for row in heldout],
    }
    for name, records in files.items():
        (out / name).write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), "utf-8")
    settings = bingli.CorpusSettings(text_field=["title", "ask", "answer"], exclude=[out / "heldout.jsonl"])
    bingli.build_corpus([consultations], out / "corpus", settings)


def _start_bingli(model: str) -> None:
    import bingli

    global _encode
    embedder = bingli.Embedder.load(model)
    _encode = lambda texts, _: embedder.embed_many(texts)  # noqa: E731


def _start_peer(model: str) -> None:
    from sentence_transformers import SentenceTransformer

    global _encode
    peer = SentenceTransformer(model)
    _encode = lambda texts, batch_size: np.asarray(peer.encode(texts, batch_size=batch_size))  # noqa: E731


def _time_encoding(texts: list[str], batch_size: int) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    vectors = _encode(texts, batch_size)
    return time.perf_counter() - started, vectors


@app.command
def speed(model: str, *notes: Path, text_field: list[str] | None = None) -> None:
    """Time both on notes that fit the model, because sentence-transformers would skip the rest of a longer one."""
    from perf.generated import read_texts
    from pretrain.embeddings.folder import EmbedderFolder
    from tokenization.vocabulary import load_tokenizer

    folder = EmbedderFolder.find(model)
    tokenizer = load_tokenizer(folder.encoder.path)
    texts = read_texts(notes, text_field)
    random.Random(0).shuffle(texts)
    texts = [text for text in texts if len(tokenizer(text).input_ids) <= folder.max_length(tokenizer)][
        :_NUM_TIMED_NOTES
    ]
    lengths = [len(ids) for ids in tokenizer(texts).input_ids]

    ours = own_process(_start_bingli, (model,), is_bingli=True)
    peer = own_process(_start_peer, (str(folder.encoder.path),), is_bingli=False)
    for process in (ours, peer):
        process.submit(_time_encoding, texts[:16], 8).result()
    our_seconds, peer_seconds = [], {}
    for batch_size in _PEER_BATCH_SIZES:
        seconds, our_vectors = ours.submit(_time_encoding, texts, batch_size).result()
        our_seconds.append(seconds)
        peer_seconds[batch_size], peer_vectors = peer.submit(_time_encoding, texts, batch_size).result()
    for process in (ours, peer):
        end_process(process)

    figures = {
        "tokens": {"total": sum(lengths), "shortest": min(lengths), "longest": max(lengths)},
        "bingli_seconds": [round(seconds, 2) for seconds in our_seconds],
        "peer_seconds_by_batch_size": {size: round(seconds, 2) for size, seconds in peer_seconds.items()},
        "faster_than_its_best": round(min(peer_seconds.values()) / np.median(our_seconds), 2),
        "faster_than_its_default": round(peer_seconds[32] / np.median(our_seconds), 2),
        "largest_difference": float(np.abs(our_vectors - peer_vectors).max()),
    }
    print(json.dumps(figures, indent=2))


@app.command
def memory(model: str) -> None:
    """Run `embed` and `similar` as commands, and report their time and peak memory."""
    from perf.corpus_speed import BINGLI, measure_command

    figures: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as name:
        note, small, large = (Path(name, file) for file in ("note.jsonl", "note.parquet", "million.parquet"))
        note.write_text(json.dumps({"text": "反复头晕三天，血压偏高。" * (1_000_000 // 36)}))
        figures["embed, a note of 1 MB"] = measure_command(*BINGLI, "embed", model, note, "--out", small)
        _write_random_vectors(large, pq.read_schema(small))
        command = (*BINGLI, "similar", large, "--model", model, "--query", "高血压")
        figures["similar, a million vectors"] = measure_command(*command) | {
            "file_gigabytes": large.stat().st_size / 1e9
        }
    print(json.dumps(figures, indent=2))


def _write_random_vectors(path: Path, schema: pa.Schema) -> None:
    dimensions, rng = schema.field("embedding").type.list_size, np.random.default_rng(0)
    with pq.ParquetWriter(path, schema, use_dictionary=False, compression="none") as writer:
        for start in range(0, _NUM_VECTORS, _VECTORS_PER_GROUP):
            values = rng.standard_normal(_VECTORS_PER_GROUP * dimensions, np.float32)
            ids = list(map(str, range(start, start + _VECTORS_PER_GROUP)))
            writer.write_table(pa.table([ids, pa.FixedSizeListArray.from_arrays(values, dimensions)], schema=schema))


if __name__ == "__main__":
    app()
