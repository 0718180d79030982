"""The `embed` command: write the embeddings of notes to a Parquet file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import Document
from corpus.hf_datasets import accepts_datasets
from corpus.readers import InputFile, open_inputs
from pretrain.embeddings.embedder import Embedder
from pretrain.embeddings.settings import EmbedSettings
from runkit.errors import UserError
from runkit.files import AnyPath, as_paths, atomic_path, check_format
from runkit.parallel import in_chunks
from runkit.progress import Progress, say

_FORMAT_VERSION = 1
# The key of the Parquet metadata that says which model made the file.
_METADATA_KEY = b"bingli"
_ROWS_PER_GROUP = 4096
# An encoder on a CPU needs several seconds for this many characters.
_CHUNK_CHARACTERS = 50_000
# Added to each note's length, so that empty notes also fill a chunk.
_CHARACTERS_PER_NOTE = 10


@accepts_datasets
def embed(
    model: AnyPath,
    inputs: Sequence[AnyPath],
    out: AnyPath,
    settings: EmbedSettings | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write the `id` and the `embedding` of each note to a Parquet file, in input order.

    Embeddings of raw notes are patient data, so only its owner can read the file.

    Args:
        model: A model that `Embedder.load` accepts.
        inputs: Files, folders or globs of notes, or a corpus folder.
        out: The file to write. It replaces earlier embeddings only when it is complete.
        settings: How to read the inputs, such as the text field and the encoding.
        overwrite: Replace `out` even if `embed` did not write it.

    Returns:
        `out`.

    Raises:
        UserError: The model or a note cannot be read, or `out` is an input or another kind of file.

    Example:
        >>> path = bingli.embed("embedder", ["notes"], "notes.parquet")
        >>> bingli.similar(path, "embedder", "反复头晕，血压偏高")
    """
    out = Path(out)
    files = open_inputs(as_paths(inputs), settings or EmbedSettings())
    _check_output(out, files, overwrite)
    # This extra pass costs little beside the model, and finds a bad record before hours are spent.
    counts = Counter[str]()
    for note in _read_notes(files):
        counts.update(notes=1, empty=not note.text.strip(), size=_size(note))

    embedder = Embedder.load(model)
    schema = _schema(embedder)
    with (
        atomic_path(out) as path,
        pq.ParquetWriter(path, schema, use_dictionary=False, compression={"id": "zstd", "embedding": "none"}) as writer,
        Progress("embed", counts["size"]) as progress,
    ):
        tables = _embed_chunks(embedder, _read_notes(files), schema, progress)
        for row_group in in_chunks(tables, len, _ROWS_PER_GROUP):
            writer.write_table(pa.concat_tables(row_group))
    empty = f"; {counts['empty']:,} are empty, and `similar` skips them" if counts["empty"] else ""
    say(f"embed: {counts['notes']:,} notes, {embedder.dimensions} dimensions{empty}")
    return out


def read_description(path: Path) -> dict[str, Any] | None:
    """Return what `embed` recorded about its model in a Parquet file, or None if it did not write the file."""
    stored = (pq.read_schema(path).metadata or {}).get(_METADATA_KEY)
    if stored is None:
        return None
    description = json.loads(stored)
    check_format(path, description, _FORMAT_VERSION)
    return description


def _check_output(out: Path, files: list[InputFile], overwrite: bool) -> None:
    if out.suffix.lower() != ".parquet" or out.is_dir():
        raise UserError(f"{out} is not the name of a Parquet file. Give one such as embeddings.parquet.")
    if not out.exists():
        return
    if any(out.samefile(file.source.path) for file in files):
        raise UserError(f"{out} is one of the inputs, and would be replaced. Choose another --out.")
    with suppress(pa.ArrowException):
        if overwrite or read_description(out):
            return
    raise UserError(f"{out} exists and `embed` did not write it. Pass --overwrite, or choose another --out.")


def _read_notes(files: list[InputFile]) -> Iterator[Document]:
    for file in files:
        yield from file.documents_or_stop()


def _size(note: Document) -> int:
    return len(note.text) + _CHARACTERS_PER_NOTE


def _schema(embedder: Embedder) -> pa.Schema:
    folder = embedder.folder
    description = {"format_version": _FORMAT_VERSION, "model": folder.encoder.name, "fingerprint": folder.fingerprint()}
    columns = [("id", pa.string()), ("embedding", pa.list_(pa.float32(), embedder.dimensions))]
    return pa.schema(columns, metadata={_METADATA_KEY: json.dumps(description)})


def _embed_chunks(
    embedder: Embedder, notes: Iterator[Document], schema: pa.Schema, progress: Progress
) -> Iterator[pa.Table]:
    for chunk in in_chunks(notes, _size, _CHUNK_CHARACTERS):
        vectors = embedder.embed_many([note.text for note in chunk])
        embeddings = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        yield pa.table([[note.id for note in chunk], embeddings], schema=schema)
        progress.advance(sum(map(_size, chunk)))
