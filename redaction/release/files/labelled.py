"""BRAT, i2b2 and CoNLL: the notes are read with their spans, and written again with the spans moved."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from corpus.annotations.brat import brat_files
from corpus.annotations.conll import conll_lines
from corpus.annotations.files import LabelledFile
from corpus.annotations.i2b2 import i2b2_files
from corpus.annotations.offsets import SpanChecker
from corpus.document import Document, without_overlaps
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from redaction.release.editing import Editor
from redaction.release.files.records import IDS
from runkit.progress import warn_once


def rewrite_labelled(
    files: Sequence[LabelledFile], encoding: str | None, editor: Editor
) -> Iterator[tuple[Source, str]]:
    """The new content of each file that they were read from."""
    checker, kept = SpanChecker(AnnotationSettings(encoding=encoding)), dict[Source, dict[str, dict[str, str]]]()
    for file in files:
        notes = [_rewritten(note, editor) for note in file.documents(checker)]
        if file.text_file:
            warn_once("of BRAT annotations, entities are carried over; relations, attributes and notes are not")
            _, text, spans = (content for _, content in brat_files({"": notes[0]}))
            yield from ((file.text_file, text), (file.source, spans))
            if file.notes_file:
                kept.setdefault(file.notes_file, {})[file.name.rpartition("/")[2]] = {"id": notes[0].id} | notes[
                    0
                ].metadata
        elif file.format == "i2b2":
            yield file.source, next(i2b2_files({"": notes[0]}))[1]
        else:
            yield (
                file.source,
                "".join(
                    conll_lines([replace(note, spans=tuple(without_overlaps(note.spans))) for note in notes], "bio")
                ),
            )
    for source, by_stem in kept.items():
        yield source, json.dumps({"format_version": 1, "notes": by_stem}, ensure_ascii=False, indent=1)


def _rewritten(note: Document, editor: Editor) -> Document:
    change = editor.note(note)
    metadata = {key: editor.pseudonym(value) if key in IDS else value for key, value in note.metadata.items()}
    editor.leave("id", note.id, note.patient_id)
    return replace(note, text=change.text, spans=tuple(map(change.moved, note.spans)), metadata=metadata, record={})
