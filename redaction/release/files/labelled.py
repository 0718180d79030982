"""Rewrite BRAT, i2b2 and CoNLL. The notes are read with their spans, and written again with the spans moved."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from corpus.annotations.brat import brat_files
from corpus.annotations.conll import conll_lines
from corpus.annotations.files import LabelledFile
from corpus.annotations.i2b2 import i2b2_files
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document, without_overlaps
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings
from redaction.release.files.context import RewriteContext
from redaction.release.records import as_own_note
from runkit.progress import warn_once

# Labelled files in the other formats that are not JSON or tables are withheld.
REWRITTEN_FORMATS = ("brat", "i2b2", "conll")


def rewrite_labelled(
    files: Sequence[LabelledFile], open_context: Callable[[Source], RewriteContext], new_stem: Callable[[Source], str]
) -> Iterator[tuple[Source, str]]:
    """Yield each file that the notes were read from, with its new content."""
    # BRAT has no place for ids and patients. A folder keeps them in one metadata file, by file stem.
    brat_metadata: dict[Source, dict[str, dict[str, str]]] = defaultdict(dict)
    for file in files:
        context = open_context(file.source)
        validator = SpanValidator(AnnotationSettings(encoding=context.settings.encoding))
        documents = file.documents(validator)
        notes = [_rewrite_note(note, context, is_whole_file=len(documents) == 1) for note in documents]
        if file.text_file:  # BRAT
            warn_once("only the entities of BRAT annotations are kept; relations, attributes and notes are left out")
            note = notes[0]
            _, text, annotations = (content for _, content in brat_files({"": note}))
            yield file.text_file, text
            yield file.source, annotations
            if file.notes_file:
                brat_metadata[file.notes_file][new_stem(file.source)] = {"id": note.id} | note.metadata
        elif file.format == "i2b2":
            _, content = next(i2b2_files({"": notes[0]}))
            yield file.source, content
        else:
            notes = [replace(note, spans=tuple(without_overlaps(note.spans))) for note in notes]
            yield file.source, "".join(conll_lines(notes, "bio"))
    for source, metadata_by_stem in brat_metadata.items():
        yield source, json.dumps({"format_version": 1, "notes": metadata_by_stem}, ensure_ascii=False, indent=1)


def _rewrite_note(note: Document, context: RewriteContext, is_whole_file: bool) -> Document:
    record = context.record(note.metadata, note.source, context.file if is_whole_file else None)
    anonymized = context.editor.deidentify(replace(as_own_note(record, note.text), spans=note.spans))
    spans = tuple(anonymized.map_span(span)._replace(type=context.rewrite_name(span.type)) for span in note.spans)
    metadata = {role: context.rewrite_field(role, value, record) for role, value in note.metadata.items()}
    return Document(context.rewrite_field("id", note.id, record), anonymized.text, note.source, metadata, spans)
