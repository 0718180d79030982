"""The `corpus` stage: read, clean, drop duplicates, and account for every record."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpus.cleaning import clean
from corpus.document import BadRecord, Document
from corpus.duplicates import exact_duplicates, near_duplicates
from corpus.minhash import band_keys
from corpus.readers import InputFile, open_inputs
from corpus.settings import CorpusSettings
from corpus.store import CORPUS, DOCUMENTS, DROPPED
from runkit.errors import UserError
from runkit.files import AnyPath, fingerprint, write_json
from runkit.parallel import in_chunks, map_in_processes
from runkit.progress import Progress, say, warn
from runkit.stage import open_stage


def build_corpus(
    inputs: Sequence[AnyPath], out: AnyPath, settings: CorpusSettings | None = None, *, overwrite: bool = False
) -> Path:
    """Clean and deduplicate the notes in `inputs` (files, folders or globs) into the corpus folder `out`."""
    settings, out = settings or CorpusSettings(), Path(out)
    files = open_inputs(inputs, settings)
    with open_stage(out, CORPUS, settings, {"notes": fingerprint(file.path for file in files)}, overwrite) as stage:
        if stage.complete:
            return out
        spool = stage.scratch / "cleaned.arrow"
        dropped: list[dict] = []
        hashes, keys = [], []
        try:
            chunks = in_chunks(_read(files, settings, dropped), lambda document: len(document.text) + 50, 200_000)
            with pa.ipc.new_file(str(spool), DOCUMENTS) as writer:
                for rows, drops, chunk_hashes, chunk_keys in map_in_processes(
                    partial(_prepare, settings), chunks, settings.workers
                ):
                    writer.write_table(pa.Table.from_pylist(rows, DOCUMENTS))
                    dropped += drops
                    hashes.append(chunk_hashes)
                    keys.append(chunk_keys)
            table = pa.ipc.open_file(pa.memory_map(str(spool))).read_all()
        finally:
            spool.unlink(missing_ok=True)
        if not len(table):
            raise UserError("No note is left after cleaning. Check --text-field, or lower --min-chars.")
        read = len(table) + len(dropped)
        exact = exact_duplicates(np.concatenate(hashes))
        keep = np.ones(len(table), dtype=bool)
        keep[list(exact)] = False
        near = {}
        if settings.near_duplicates:
            texts = table["text"]
            near = dict(
                near_duplicates(
                    np.flatnonzero(keep), np.concatenate(keys)[keep], lambda i: texts[i].as_py(), settings.similarity
                )
            )
        keep[list(near)] = False
        for reason, pairs in (("exact_duplicate", exact), ("near_duplicate", near)):
            for index, original in pairs.items():
                dropped.append(
                    {
                        "id": table["id"][index].as_py(),
                        "source": table["source"][index].as_py(),
                        "reason": reason,
                        "duplicate_of": table["id"][near.get(original, original)].as_py(),
                    }
                )
        (stage.draft / "documents").mkdir()
        (stage.draft / "dropped").mkdir()
        for part, start in enumerate(range(0, len(table), 20_000)):
            kept = table.slice(start, 20_000).filter(keep[start : start + 20_000])
            pq.write_table(kept, stage.draft / "documents" / f"{part:05}.parquet", compression="zstd")
        pq.write_table(pa.Table.from_pylist(dropped, DROPPED), stage.draft / "dropped" / "00000.parquet")
        report = {"read": read, "kept": int(keep.sum()), "dropped": dict(Counter(row["reason"] for row in dropped))}
        write_json(stage.draft / "report.json", report)
        stage.publish()
        say(f"corpus: kept {report['kept']:,} of {read:,} notes")
    return out


def _read(files: list[InputFile], settings: CorpusSettings, dropped: list[dict]) -> Iterator[Document]:
    with Progress("corpus", len(files)) as progress:
        for file in files:
            bad, total = [], 0
            for total, document in enumerate(file.documents(), 1):  # noqa: B007
                if isinstance(document, BadRecord):
                    bad.append(document)
                else:
                    document.record = {}
                    yield document
            if len(bad) > settings.max_bad_share * total:
                raise UserError(f"{bad[0]} {len(bad)} of {total} records are bad, which is over --max-bad-share.")
            if bad:
                warn(f"{len(bad)} bad record(s) set aside. {bad[0]}")
            dropped += [{"source": record.source, "reason": "bad_record", "detail": record.cause} for record in bad]
            progress.advance()


def _prepare(settings: CorpusSettings, documents: list[Document]) -> tuple:
    rows, dropped = [], []
    for document in documents:
        text = clean(document.text)
        row = {"id": document.id, "source": document.source}
        if not text or len(text) < settings.min_chars:
            dropped.append(row | {"reason": "too_short" if text else "empty"})
        else:
            rows.append(row | document.metadata | {"text": text})
    texts = [row["text"] for row in rows]
    hashes = np.frombuffer(b"".join(xxhash.xxh3_128_digest(text.encode()) for text in texts), np.uint64).reshape(-1, 2)
    return rows, dropped, hashes, band_keys(texts, settings.similarity)
