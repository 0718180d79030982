"""The corpus folder, as later stages read it."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import METADATA, Document
from runkit.files import read_json
from runkit.manifest import StageKind, content_fingerprint, open_finished, own_files

CORPUS = StageKind("corpus", format_version=1, outputs=("documents", "dropped", "report.json", "report.html"))
DOCUMENTS = pa.schema([(name, pa.string()) for name in ("id", "text", *METADATA, "source")])
DROPPED = pa.schema(
    [(name, pa.string()) for name in ("id", "source", "reason", "duplicate_of", "duplicate_of_source", "detail")]
)


class Corpus:
    def __init__(self, folder: Path) -> None:
        manifest = open_finished(folder, CORPUS)
        self.parts = own_files(folder, manifest, "documents/")
        self.fingerprint = content_fingerprint(folder, manifest, "documents/")
        self.characters: int = read_json(folder / "report.json")["characters"]
        self.size = sum(pq.read_metadata(part).num_rows for part in self.parts)

    def __iter__(self) -> Iterator[Document]:
        for part in self.parts:
            yield from read_part(part)


def read_part(part: Path) -> Iterator[Document]:
    with pq.ParquetFile(part) as file:
        for batch in file.iter_batches(batch_size=1024, use_threads=False):
            for row in batch.to_pylist():
                metadata = {name: row[name] for name in METADATA if row[name] is not None}
                yield Document(row["id"], row["text"], row["source"], metadata)


def find_dropped(folder: Path, name: str | None, reason: str | None) -> Iterator[dict[str, str]]:
    """Dropped records. `name` is the id or source of one, or of the note that it repeats."""
    for part in own_files(folder, open_finished(folder, CORPUS), "dropped/"):
        for row in pq.read_table(part).to_pylist():
            names = (row[key] for key in ("id", "source", "duplicate_of", "duplicate_of_source"))
            if reason in (None, row["reason"]) and (name is None or name in names):
                yield {key: value for key, value in row.items() if value is not None}
