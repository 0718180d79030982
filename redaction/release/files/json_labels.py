"""Keep the labels of a JSON note in step with its text: spans move, and quoted mentions are replaced."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from corpus.annotations.json_shapes import parse_entity
from corpus.annotations.offsets import SpanValidator
from corpus.document import Document, Span
from corpus.readers.field_names import canonical_name
from corpus.settings import AnnotationSettings
from redaction.release.editing import Editor
from runkit.errors import UserError

# The keys of an entity, in canonical spelling.
_START_KEYS = ("start", "startoffset", "offset")
_END_KEYS = ("end", "endoffset")
_MENTION_KEYS = ("text", "mention")
_LABEL_KEYS = ("id", "type", "label", "labels")

# With these settings a bad span is left out, so that the error below can name its entity.
_SKIP_BAD_SPANS = AnnotationSettings(skip_bad_spans=True)


def find_entities(value: Any) -> Iterator[Any]:
    """Yield each entity at any depth: an object with a start offset, or a list [start, end, type]."""
    is_object = isinstance(value, dict) and any(canonical_name(key) in _START_KEYS for key in value)
    is_triple = isinstance(value, list) and len(value) == 3 and isinstance(value[0], int) and isinstance(value[2], str)
    if is_object or is_triple:
        yield value
    else:
        for child in _children(value):
            yield from find_entities(child)


def find_text_areas(value: Any) -> Iterator[list[Any]]:
    """Yield each list of lines that an annotator typed into a Label Studio text area."""
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        yield value["text"]
    else:
        for child in _children(value):
            yield from find_text_areas(child)


def rewrite_labelled_note(editor: Editor, note: Document, entities: list[Any], location: str) -> str:
    """Return the note's de-identified text, and update `entities` in place to match it."""
    old_spans = _spans_of(entities, note.text, location)
    anonymized = editor.deidentify_note(replace(note, spans=tuple(old_spans)))
    for entity, old_span in zip(entities, old_spans, strict=True):
        new_span = anonymized.map_span(old_span)
        if isinstance(entity, list):
            entity[:2] = new_span.start, new_span.end
            continue
        old_mention = note.text[old_span.start : old_span.end]
        new_mention = anonymized.text[new_span.start : new_span.end]
        new_values = {
            **dict.fromkeys(_START_KEYS, new_span.start),
            **dict.fromkeys(_END_KEYS, new_span.end),
            **dict.fromkeys(_MENTION_KEYS, new_mention),
        }
        for key, old_value in entity.items():
            name = canonical_name(key)
            if name in new_values:
                if old_value is not None:
                    # An offset that was written as a string stays a string.
                    entity[key] = type(old_value)(new_values[name])
            elif name in _LABEL_KEYS:
                continue
            elif old_value == old_mention:
                entity[key] = new_mention
            else:
                editor.report_unchanged(f"entities.{key}", old_value, note.patient_id)
    return anonymized.text


def _spans_of(entities: list[Any], text: str, location: str) -> list[Span]:
    validator = SpanValidator(_SKIP_BAD_SPANS)
    spans: list[Span] = []
    for number, entity in enumerate(entities, 1):
        raw_span = parse_entity(entity, f"{location}: entity {number}")
        checked_spans = validator.validate(text, [raw_span])
        if not checked_spans:
            raise UserError(
                f"{raw_span.place} does not fit its note. Fix it, or run `bingli convert --skip-bad-spans`."
            )
        spans += checked_spans
    return spans


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
