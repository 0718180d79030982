"""Rewrite a corpus folder into another, which the later stages read as they would the first."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import METADATA, Document
from corpus.readers.field_names import PATIENT_ID_ROLES
from corpus.report import write_report
from corpus.store import CORPUS, DOCUMENTS, Corpus, read_part
from redaction.release.editing import Editor
from runkit.files import read_json
from runkit.manifest import was_written_by


def is_corpus(inputs: Sequence[Path]) -> bool:
    """Return whether the inputs are exactly one folder that `bingli corpus` wrote."""
    return len(inputs) == 1 and was_written_by(inputs[0], CORPUS)


def rewrite_corpus(folder: Path, corpus: Corpus, editor: Editor, out: Path | None) -> None:
    """Pass every note of `corpus` through `editor`, and write the result to `out` unless that is None."""
    num_characters = 0
    for part in corpus.parts:
        rows = [_rewrite_row(note, editor) for note in read_part(part)]
        num_characters += sum(len(row["text"] or "") for row in rows)
        if out:
            (out / "documents").mkdir(exist_ok=True)
            pq.write_table(pa.Table.from_pylist(rows, DOCUMENTS), out / "documents" / part.name, compression="zstd")
    if out:
        # The clusters are left out because they list note ids. The dropped records stay in the first folder.
        report = read_json(folder / "report.json") | {"characters": num_characters, "largest_clusters": []}
        write_report(report, out)


def _rewrite_row(note: Document, editor: Editor) -> dict[str, str | None]:
    # A note's id is often a file name or holds the patient's id, and no later stage needs it or the source.
    row: dict[str, str | None] = {"id": editor.pseudonym(note.id), "source": ""}
    for role in METADATA:
        value = note.metadata.get(role)
        if value and role in PATIENT_ID_ROLES:
            value = editor.pseudonym(value)
        elif value:
            editor.report_unchanged(role, value, note.patient_id)
        row[role] = value
    row["text"] = editor.deidentify_note(Document("", note.text, note.source, note.metadata)).text
    return row
