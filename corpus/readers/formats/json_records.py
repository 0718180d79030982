"""Read JSON Lines, and the other shapes of JSON exports: objects over several lines, an array, or a wrapper object."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from corpus.document import BadRecord
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.field_names import canonical_name
from corpus.readers.fields import is_inherited_field, text_field_names
from corpus.readers.formats.fhir import read_resource
from corpus.readers.records import Record, Records
from corpus.readers.source import MAX_LINE_CHARS, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError

# Not strict, because exports often leave tabs and line breaks unescaped inside strings.
JSON_DECODER = json.JSONDecoder(strict=False)

# What may stand between top-level values. Files that were concatenated have a byte-order mark where they join.
_SEPARATORS = re.compile(r"[\s,\[\]\ufeff\x1a]*")
# A first line that leaves its object open: `{`, `{"data": [`, or `{"id": 1,` with a key on the next line.
_OPEN_FIRST_LINE = re.compile(r"(?:\{.*)?[{\[][ \t]*\n|\{.*[^}\s]\s*,[ \t]*\n\s*\"")
_MAX_WRAPPER_DEPTH = 4
# The objects under these keys have a "text" too, but are not notes.
_ANNOTATION_KEYS = ("entities", "spans", "annotations")

# Each value comes with its location.
JsonValues = Iterator[tuple[str, Any] | BadRecord]


def read_json_records(source: Source, settings: ReadSettings) -> Records:
    finder = _NoteFinder(settings)
    dotted_names = [name for name in settings.named_fields() if "." in name]
    for item in json_values(source, settings.encoding):
        if isinstance(item, BadRecord):
            yield item
            continue
        location, value = item
        if not isinstance(value, dict):
            yield BadRecord(location, 'the record is not a JSON object. Write it as {"text": ...}.')
        elif "resourceType" in value:
            yield from read_resource(value, location)
        else:
            _copy_dotted_fields_to_top(value, dotted_names)
            record = Record(location, value)
            yield from finder.find_notes(record) or [record]


def json_values(source: Source, encoding: str | None) -> JsonValues:
    """Yield each top-level value, or each item of a top-level array, with its location."""
    with open_text(source, encoding) as stream:
        beginning = stream.read(1 << 16).lstrip()
    is_multiline = beginning.startswith("[") or _OPEN_FIRST_LINE.match(beginning)
    with open_text(source, encoding) as stream:
        yield from _multiline_values(stream, source) if is_multiline else _values_by_line(stream, source)


def get_dotted(value: Any, dotted_name: str) -> Any:
    """Return `value["a"]["b"]` for the name "a.b", or None if there is no such value."""
    for key in dotted_name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def skip_separators(text: str, position: int) -> int:
    """Return where the next top-level value starts, at or after `position`."""
    match = _SEPARATORS.match(text, position)
    return match.end() if match else position


def _copy_dotted_fields_to_top(values: dict[str, Any], dotted_names: list[str]) -> None:
    for name in dotted_names:
        if (nested_value := get_dotted(values, name)) is not None:
            values[name] = nested_value


class _NoteFinder:
    """Finds the notes inside wrappers such as {"data": [...]} and {"patient_id": ..., "notes": [...]}."""

    def __init__(self, settings: ReadSettings) -> None:
        self._text_names = text_field_names(settings)
        # An object with one of these is a note, whatever else it holds.
        self._certain_text_names = {"text", *map(canonical_name, settings.text_field)}

    def find_notes(self, record: Record, depth_left: int = _MAX_WRAPPER_DEPTH) -> list[Record]:
        """Return the record if it is a note, or else the notes that it wraps."""
        plain_keys = {canonical_name(key) for key, value in record.values.items() if not _holds_objects(value)}
        if plain_keys & self._certain_text_names:
            return [record]
        # Beside a list of notes, a key such as "note" is only a remark about them.
        if depth_left and (notes := self._wrapped_notes(record, depth_left)):
            return notes
        return [record] if plain_keys & self._text_names else []

    def _wrapped_notes(self, wrapper: Record, depth_left: int) -> list[Record]:
        inherited = {key: value for key, value in wrapper.values.items() if is_inherited_field(key)}
        notes = []
        for key, value in wrapper.values.items():
            if not _holds_objects(value) or canonical_name(key) in _ANNOTATION_KEYS:
                continue
            items = value if isinstance(value, list) else [value]
            children = [
                Record(f"{wrapper.location}/{number}", inherited | item)
                for number, item in enumerate(items, 1)
                if isinstance(item, dict)
            ]
            notes_by_child = [self.find_notes(child, depth_left - 1) for child in children]
            if any(notes_by_child):
                for child, child_notes in zip(children, notes_by_child, strict=True):
                    # In a list of notes, an object without text is kept so that it is reported as a bad record.
                    notes += child_notes or [child]
        return notes


def _holds_objects(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def _values_by_line(stream: TextIO, source: Source) -> JsonValues:
    """Parse JSON Lines. A broken line is one bad record."""
    file_name = str(source)
    for number, line in enumerate(bounded_lines(stream, source), 1):
        location = f"{file_name}:{number}"
        # Files that were concatenated may have no line break where they join, so a line can hold several objects.
        position = skip_separators(line, 0)
        while position < len(line):
            try:
                value, end = JSON_DECODER.raw_decode(line, position)
            except (ValueError, RecursionError) as error:
                yield BadRecord(location, _invalid_json_cause(error))
                break
            yield location, value
            position = skip_separators(line, end) if isinstance(value, dict) else len(line)


def _multiline_values(stream: TextIO, source: Source) -> JsonValues:
    """Parse values that may span lines, reading only as much as each needs. A broken value stops the file."""
    file_name = str(source)
    buffer, position = "", 0
    line, num_values = 1, 0
    while True:
        start = skip_separators(buffer, position)
        line += buffer.count("\n", position, start)
        try:
            value, position = JSON_DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            # The value may only be incomplete. Read more, and try again.
            unparsed = buffer[start:]
            if len(unparsed) > MAX_LINE_CHARS:
                raise UserError(
                    f"{file_name}:{line}: one JSON value is broken, or has over {MAX_LINE_CHARS:,} characters. "
                    "Export the notes as JSON Lines or as one array."
                ) from error
            more = stream.read(max(1 << 20, len(unparsed)))
            if not more and not unparsed:
                return
            if not more:
                raise UserError(f"{file_name}:{line}: {_invalid_json_cause(error)}") from error
            buffer, position = unparsed + more, 0
            continue
        num_values += 1
        yield f"{file_name}:{line}#{num_values}", value
        line += buffer.count("\n", start, position)


def _invalid_json_cause(error: Exception) -> str:
    detail = error.msg if isinstance(error, json.JSONDecodeError) else "too deeply nested or too large"
    return f"the record is not valid JSON ({detail}). Fix it or remove it."
