"""Rewrite BRAT, i2b2 and CoNLL. The notes are read with their spans, and written again with the spans moved."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from corpus.annotations.brat import brat_files
from corpus.annotations.conll import conll_lines
from corpus.annotations.files import LabelledFile
from corpus.annotations.i2b2 import i2b2_files
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document, without_overlaps
from corpus.readers.field_names import PATIENT_ID_ROLES
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from redaction.release.editing import Editor
from runkit.progress import warn_once


def rewrite_labelled(
    files: Sequence[LabelledFile], encoding: str | None, editor: Editor
) -> Iterator[tuple[Source, str]]:
    """Yield each file that the notes were read from, with its new content."""
    validator = SpanValidator(AnnotationSettings(encoding=encoding))
    # BRAT has no place for ids and patients. A folder keeps them in one metadata file, by file stem.
    brat_metadata: dict[Source, dict[str, dict[str, str]]] = defaultdict(dict)
    for file in files:
        notes = [_rewrite_note(note, editor) for note in file.documents(validator)]
        if file.text_file:  # BRAT
            warn_once("only the entities of BRAT annotations are kept; relations, attributes and notes are left out")
            note = notes[0]
            _, text, annotations = (content for _, content in brat_files({"": note}))
            yield file.text_file, text
            yield file.source, annotations
            if file.notes_file:
                stem = file.name.rpartition("/")[2]
                brat_metadata[file.notes_file][stem] = {"id": note.id} | note.metadata
        elif file.format == "i2b2":
            _, content = next(i2b2_files({"": notes[0]}))
            yield file.source, content
        else:
            notes = [replace(note, spans=tuple(without_overlaps(note.spans))) for note in notes]
            yield file.source, "".join(conll_lines(notes, "bio"))
    for source, metadata_by_stem in brat_metadata.items():
        yield source, json.dumps({"format_version": 1, "notes": metadata_by_stem}, ensure_ascii=False, indent=1)


def _rewrite_note(note: Document, editor: Editor) -> Document:
    anonymized = editor.deidentify_note(note)
    metadata = {
        role: editor.pseudonym(value) if role in PATIENT_ID_ROLES else value for role, value in note.metadata.items()
    }
    editor.report_unchanged("id", note.id, note.patient_id)
    return replace(
        note, text=anonymized.text, spans=tuple(map(anonymized.map_span, note.spans)), metadata=metadata, record={}
    )
