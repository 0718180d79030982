"""Read the files whose labelled notes are records: JSON, JSON Lines, Parquet and Arrow."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from corpus.annotations.label_studio import is_label_studio_task
from corpus.annotations.layouts import SPAN_KEYS, UserKeys, user_keys_of
from corpus.annotations.offsets import SpanValidator
from corpus.annotations.record_keys import is_labelled, is_list_of_characters
from corpus.annotations.records import read_records
from corpus.annotations.token_lists import find_token_keys
from corpus.document import BadRecord, Document
from corpus.readers.fields import canonical_name, find_fields
from corpus.readers.file_formats import format_of
from corpus.readers.formats.arrow import TABLE_SUFFIXES
from corpus.readers.formats.json_records import JsonValues, json_values
from corpus.readers.records import Record
from corpus.readers.source import Source
from corpus.settings import AnnotationSettings, ReadSettings
from runkit.errors import UserError

_RECORDS_PEEKED = 20
# MedCATtrainer has documents inside projects.
_MAX_WRAPPER_DEPTH = 3


def read_record_file(source: Source, validator: SpanValidator) -> list[Document]:
    """Read a JSON file or a table of labelled notes."""
    settings = validator.settings
    return read_records(_records(source, settings.encoding, user_keys_of(settings)), source, validator)


def starts_with_labels(source: Source, encoding: str | None, user_keys: UserKeys) -> bool:
    """Return whether the file can be read as records, and one of the first has spans or tags."""
    return any(is_labelled(record, user_keys) for record in _peek(source, encoding, user_keys))


def starts_with_tags(source: Source, settings: AnnotationSettings) -> bool:
    """Return whether one of the file's first records has tokens with tags."""
    user_keys = user_keys_of(settings)
    return any(find_token_keys(record, user_keys) for record in _peek(source, settings.encoding, user_keys))


def has_hidden_text(source: Source, settings: ReadSettings) -> bool:
    """Return whether the text is where the plain readers do not look, such as in `tokens` or in a tool's `data`."""
    records = _peek(source, settings.encoding, {})
    if not records or any(name.startswith("data.") for name in settings.text_field):
        return False
    first = records[0]
    if text_fields := find_fields(first, settings, str(source)).text:
        text = first[text_fields[0]]
        is_list_of_tokens = isinstance(text, list) and (is_list_of_characters(text) or find_token_keys(first, {}))
        return bool(is_list_of_tokens and is_labelled(first, {})) or _is_medcat_export(source, settings.encoding)
    is_old_doccano = isinstance(first.get("data"), str) and "label" in first
    if is_old_doccano or is_label_studio_task(first) or isinstance(first.get("tokens"), list):
        return True
    return not settings.text_field and any(is_labelled(record, {}) for record in records)


def _is_medcat_export(source: Source, encoding: str | None) -> bool:
    """Return whether the notes are inside projects. The plain reader would take an empty project for a bad note."""
    first = next(read_values(source, encoding))
    return not isinstance(first, BadRecord) and "projects" in first[1]


def _peek(source: Source, encoding: str | None, user_keys: UserKeys) -> list[dict[str, Any]]:
    """Return the file's first records, up to one that cannot be read."""
    records = []
    with suppress(UserError):
        for record in islice(_records(source, encoding, user_keys), _RECORDS_PEEKED):
            records.append(record.values)
    return records


def read_values(source: Source, encoding: str | None) -> JsonValues:
    """Yield each row of a table, or each top-level value of a JSON file, with its place."""
    if source.suffix in TABLE_SUFFIXES:
        return format_of(source).read(source, ReadSettings(encoding=encoding))
    return json_values(source, encoding)


def _records(source: Source, encoding: str | None, user_keys: UserKeys) -> Iterator[Record]:
    """Yield each record with its place in the file."""
    for item in read_values(source, encoding):
        if isinstance(item, BadRecord):
            raise UserError(str(item))
        place, value = item
        if not isinstance(value, dict):
            raise UserError(
                f'{place}: the record is not a JSON object. Write it as {{"text": ..., "entities": [...]}}.'
            )
        record = Record(place, value)
        yield from _unwrap(record, user_keys, _MAX_WRAPPER_DEPTH) or [record]


def _unwrap(record: Record, user_keys: UserKeys, depth_left: int) -> list[Record] | None:
    """Return the record if it is a note, or the notes inside a wrapper such as `{"notes": [...]}`, or else None."""
    place, value = record
    note_keys = ("text", "tokens", user_keys.get("text"), *SPAN_KEYS)
    if any(canonical_name(key) in note_keys for key in value) or is_labelled(value, user_keys):
        return [record]
    # The notes of each list that has any.
    lists_of_notes = []
    for items in value.values() if depth_left else ():
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            children = [Record(f"{place}/{number}", item) for number, item in enumerate(items, 1)]
            unwrapped = [_unwrap(child, user_keys, depth_left - 1) for child in children]
            if any(unwrapped):
                lists_of_notes.append(_flatten(children, unwrapped))
    if not lists_of_notes and value.get("documents") == []:
        return []  # A MedCATtrainer project that has not been started.
    return lists_of_notes[0] if len(lists_of_notes) == 1 else None


def _flatten(children: list[Record], unwrapped: list[list[Record] | None]) -> list[Record]:
    """Join the children's notes. A child that is not a note is kept, so that it is reported."""
    pairs = zip(children, unwrapped, strict=True)
    return [note for child, notes in pairs for note in ([child] if notes is None else notes)]
