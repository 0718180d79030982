"""Rewrite a corpus folder into another, which the later stages read as they would the first."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpus.document import METADATA, Document
from corpus.report import write_report
from corpus.store import CORPUS, DOCUMENTS, Corpus, describe_for_datasets, read_part
from redaction.release.editing import Editor, Kind, Text
from redaction.release.records import RecordEditor
from redaction.settings import RedactSettings
from runkit.files import read_json
from runkit.manifest import was_written_by


def is_corpus(inputs: Sequence[Path]) -> bool:
    """Return whether the inputs are exactly one folder that `bingli corpus` wrote."""
    return len(inputs) == 1 and was_written_by(inputs[0], CORPUS)


def rewrite_corpus(folder: Path, corpus: Corpus, settings: RedactSettings, editor: Editor, out: Path | None) -> None:
    """Pass every note of `corpus` through `editor`, and write the result to `out` unless that is None."""
    records = RecordEditor(editor, settings, Text("", "", str(folder), scopes=("corpus",)))
    num_characters = 0
    for part in corpus.parts:
        rows = [_rewrite_row(note, records) for note in read_part(part)]
        num_characters += sum(len(row["text"] or "") for row in rows)
        if out:
            (out / "documents").mkdir(exist_ok=True)
            pq.write_table(pa.Table.from_pylist(rows, DOCUMENTS), out / "documents" / part.name, compression="zstd")
    report = read_json(folder / "report.json")
    departments = {records.rewrite_text(name, kind=Kind.CODE): size for name, size in report["departments"].items()}
    if out:
        # The clusters are left out because they list note ids. The dropped records stay in the first folder.
        write_report(report | {"characters": num_characters, "departments": departments, "largest_clusters": []}, out)
        describe_for_datasets(out)


def _rewrite_row(note: Document, records: RecordEditor) -> dict[str, str | None]:
    record = records.record(note.metadata, note.source)
    # A note's id is often a file name or holds the patient's id, and no later stage needs it or the source.
    row: dict[str, str | None] = {"id": records.editor.pseudonym(note.id), "source": ""}
    row |= {role: records.rewrite_field(role, note.metadata.get(role), record) for role in METADATA}
    return row | {"text": records.rewrite_note("text", note.text, record)}
