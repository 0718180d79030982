"""A corpus folder, rewritten into another that the later stages read as they would the first."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import METADATA, Document
from corpus.report import write_report
from corpus.store import CORPUS, DOCUMENTS, Corpus, read_part
from redaction.release.editing import Editor
from redaction.release.files.records import IDS
from runkit.files import read_json
from runkit.manifest import was_written_by


def is_corpus(inputs: Sequence[Path]) -> bool:
    return len(inputs) == 1 and was_written_by(inputs[0], CORPUS)


def rewrite_corpus(folder: Path, corpus: Corpus, editor: Editor, out: Path | None) -> None:
    characters = 0
    for part in corpus.parts:
        rows = [_row(note, editor) for note in read_part(part)]
        characters += sum(len(row["text"] or "") for row in rows)
        if out:
            (out / "documents").mkdir(exist_ok=True)
            pq.write_table(pa.Table.from_pylist(rows, DOCUMENTS), out / "documents" / part.name, compression="zstd")
    if out:
        # The clusters are listed by note id, and the dropped records stay with the first folder.
        write_report(read_json(folder / "report.json") | {"characters": characters, "largest_clusters": []}, out)


def _row(note: Document, editor: Editor) -> dict[str, str | None]:
    """A note's id is often a file name or holds the patient's, and no later stage needs it or the source."""
    row: dict[str, str | None] = {"id": editor.pseudonym(note.id), "source": ""}
    for name in METADATA:
        row[name] = value = note.metadata.get(name)
        if value and name in IDS:
            row[name] = editor.pseudonym(value)
        elif value:
            editor.leave(name, value, note.patient_id)
    return row | {"text": editor.note(Document("", note.text, note.source, note.metadata)).text}
