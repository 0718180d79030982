"""The format of a corpus folder, and the readers that later stages use."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import METADATA, Document
from corpus.hf_basics import DATASET_CONFIG, write_dataset_config
from runkit.errors import UserError
from runkit.files import read_json
from runkit.manifest import StageKind, content_fingerprint, manifest_files, open_finished, was_written_by

CORPUS = StageKind(
    "corpus", format_version=1, outputs=("documents", "dropped", "index", "report.json", "report.html", DATASET_CONFIG)
)
# The columns of `documents/*.parquet` and of `dropped/*.parquet`.
DOCUMENTS = pa.schema([(name, pa.string()) for name in ("id", "text", *METADATA, "source")])
DROPPED = pa.schema(
    [(name, pa.string()) for name in ("id", "source", "reason", "duplicate_of", "duplicate_of_source", "detail")]
)


class Corpus:
    """A finished corpus folder. Iterate over it to get its documents in order.

    Attributes:
        parts: The Parquet files of documents, one for each shard that kept any.
        fingerprint: A digest that identifies the documents.
        characters: The total length of the texts.
        size: The number of documents.
        surrogate_key: If `redact` wrote the corpus, a label for the key that it used. Otherwise it is empty.
    """

    def __init__(self, folder: Path) -> None:
        manifest = open_finished(folder, CORPUS)
        self.folder = folder
        self.manifest = manifest
        self.surrogate_key: str = manifest["inputs"].get("key", "")
        self.parts = manifest_files(folder, manifest, "documents/")
        self.fingerprint = content_fingerprint(folder, manifest, "documents/")
        self.characters: int = read_json(folder / "report.json")["characters"]
        self.size = sum(pq.read_metadata(part).num_rows for part in self.parts)

    def __iter__(self) -> Iterator[Document]:
        for part in self.parts:
            yield from read_part(part)


def is_corpus_folder(folder: Path) -> bool:
    """Return whether `corpus` wrote this folder. A folder of notes can have a manifest.json of any other kind."""
    with suppress(UserError):
        return was_written_by(folder, CORPUS)
    return False


def describe_for_datasets(folder: Path) -> None:
    """Let `load_dataset` open a corpus folder: it reads the documents, and nothing else there."""
    write_dataset_config(folder, {"train": "documents/*.parquet"})


def document_files(folder: Path) -> list[Path]:
    """Return the Parquet files of a finished corpus's documents."""
    return manifest_files(folder, open_finished(folder, CORPUS), "documents/")


def find_corpus(fingerprint: str, folders: Iterable[Path | None]) -> Corpus | None:
    """Return the first of `folders` that holds the intact corpus with this fingerprint."""
    for folder in filter(None, folders):
        with suppress(UserError):
            corpus = Corpus(folder)
            if corpus.fingerprint == fingerprint:
                return corpus
    return None


def read_part(part: Path) -> Iterator[Document]:
    """Yield the documents of one Parquet file of a corpus."""
    with pq.ParquetFile(part) as file:
        for batch in file.iter_batches(batch_size=1024, use_threads=False):
            for row in batch.to_pylist():
                metadata = {name: row[name] for name in METADATA if row[name] is not None}
                yield Document(row["id"], row["text"], row["source"], metadata)


def find_dropped(folder: Path, name: str | None, reason: str | None) -> Iterator[dict[str, str]]:
    """Yield the records that a corpus dropped, filtered by `name` and `reason` where those are not None.

    `name` is the id or source (FILE:LINE) of a dropped record, or of the note that it duplicates.
    """
    manifest = open_finished(folder, CORPUS)
    for part in manifest_files(folder, manifest, "dropped/"):
        for row in pq.read_table(part).to_pylist():
            if reason is not None and reason != row["reason"]:
                continue
            names = (row["id"], row["source"], row["duplicate_of"], row["duplicate_of_source"])
            if name is None or name in names:
                yield {key: value for key, value in row.items() if value is not None}
