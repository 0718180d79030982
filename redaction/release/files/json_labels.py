"""Keep the labels of a JSON note in step with its text: spans move, and quoted mentions are replaced."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from corpus.annotations.json_shapes import parse_entity
from corpus.annotations.offsets import SpanValidator
from corpus.document import Span
from corpus.folding import HAS_HAN
from corpus.readers.field_names import canonical_name
from corpus.settings import AnnotationSettings
from redaction.release.editing import Editor, Kind, Text
from redaction.release.markup import Piece, separator
from redaction.release.pages import edit_pieces
from runkit.errors import UserError

# The keys of an entity, in canonical spelling.
_START_KEYS = ("start", "startoffset", "offset")
_END_KEYS = ("end", "endoffset")
_MENTION_KEYS = ("text", "mention")
# The values of these are written anew with the note.
MOVED_KEYS = (*_START_KEYS, *_END_KEYS, *_MENTION_KEYS)
_TAG = re.compile(r"[BIMES]-(?P<type>.+)")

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


def rewrite_labelled_note(editor: Editor, note: Text, entities: list[Any], location: str) -> str:
    """Return the note's de-identified text, and update `entities` in place to match it."""
    old_spans = _spans_of(entities, note.text, location)
    anonymized = editor.deidentify(replace(note, spans=tuple(old_spans)))
    for entity, old_span in zip(entities, old_spans, strict=True):
        new_span = anonymized.map_span(old_span)
        if isinstance(entity, list):
            entity[:2] = new_span.start, new_span.end
            continue
        new_mention = anonymized.text[new_span.start : new_span.end]
        new_values = {
            **dict.fromkeys(_START_KEYS, new_span.start),
            **dict.fromkeys(_END_KEYS, new_span.end),
            **dict.fromkeys(_MENTION_KEYS, new_mention),
        }
        for key, old_value in entity.items():
            if (name := canonical_name(key)) in new_values and old_value is not None:
                # An offset that was written as a string stays a string.
                is_offset = name not in _MENTION_KEYS
                entity[key] = type(old_value)(new_values[name]) if is_offset else new_mention
    return anonymized.text


def rewrite_tokens(editor: Editor, record: Text, note: dict[str, Any], key: str, kind: Kind = Kind.NOTE) -> list[str]:
    """De-identify the tokens in `note[key]` as one text. Their number stays the same, so their tags still fit."""
    tokens: list[str] = note[key]
    gap = "" if any(map(HAS_HAN.search, tokens)) or all(len(token) == 1 for token in tokens) else " "
    pieces, starts = [], [0]
    for token in tokens:
        pieces += [Piece(0, 0, token), separator(gap)]
        starts.append(starts[-1] + len(token) + len(gap))

    spans: list[Span] = []
    for tags in (item for name, item in note.items() if name != key and isinstance(item, list)):
        for index, tag in enumerate(tags if len(tags) == len(tokens) else ()):
            if match := _TAG.fullmatch(str(tag)):
                continues = tag[0] in "IME" and spans and spans[-1].end + len(gap) == starts[index]
                start = spans.pop().start if continues else starts[index]
                spans.append(Span(start, starts[index] + len(tokens[index]), match["type"]))
    edit_pieces(pieces, replace(record, kind=kind, spans=tuple(spans)), editor)
    return [piece.text if piece.new_text is None else piece.new_text for piece in pieces[::2]]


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
