"""JSON Lines, and the other shapes that such files come in: objects spread over lines, an array, or a wrapper."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from corpus.document import BadRecord
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.fields import canonical, metadata_role, wanted_names
from corpus.readers.formats.fhir import read_resource
from corpus.readers.records import Record, Records
from corpus.readers.source import LONGEST_LINE, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError

_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff\x1a]*")
# Exports often leave tabs and line breaks unescaped inside strings.
DECODER = json.JSONDecoder(strict=False)
_DEEPEST_WRAPPER = 4

Values = Iterator[tuple[str, Any] | BadRecord]


def read_json_records(source: Source, settings: ReadSettings) -> Records:
    named = set(map(canonical, settings.text_field))
    wanted, dotted = wanted_names(settings), [name for name in settings.named_fields() if "." in name]
    for found in json_values(source, settings.encoding):
        if isinstance(found, BadRecord):
            yield found
        elif not isinstance(found[1], dict):
            yield BadRecord(found[0], 'the record is not a JSON object. Write it as {"text": ...}.')
        elif "resourceType" in found[1]:
            yield from read_resource(found[1], found[0])
        else:
            record = Record(found[0], _with_nested(found[1], dotted) if dotted else found[1])
            yield from _notes_in(record, wanted, named, _DEEPEST_WRAPPER) or [record]


def json_values(source: Source, encoding: str | None) -> Values:
    """Each top-level value, or each item of a top-level array, with its place."""
    with open_text(source, encoding) as stream:
        beginning = stream.read(1 << 16).lstrip()
    # An object whose first line is left open, as in `{` or `{"data": [`, goes on below.
    is_spread = beginning.startswith("[") or re.match(r"(?:\{.*)?[{\[][ \t]*\n|\{.*[^}\s]\s*,[ \t]*\n\s*\"", beginning)
    with open_text(source, encoding) as stream:
        yield from _spread_values(stream, source) if is_spread else _values_by_line(stream, source)


def value_at(value: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with_nested(values: dict[str, Any], dotted: list[str]) -> dict[str, Any]:
    for name in dotted:
        if (inner := value_at(values, name)) is not None:
            values[name] = inner
    return values


def _notes_in(record: Record, wanted: set[str], named: set[str], depth: int) -> list[Record]:
    """The record, or the notes that it wraps, as {"data": [...]} or {"patient_id": ..., "notes": [...]} do."""
    values = record.values
    own = [canonical(key) for key, value in values.items() if canonical(key) in wanted and not _is_wrapper(value)]
    if "text" in own or named.intersection(own):
        return [record]
    shared = {key: value for key, value in values.items() if metadata_role(key) not in (None, "id")}
    notes = []
    for key, value in values.items() if depth else ():
        items = (value if isinstance(value, list) else [value]) if _is_wrapper(value) else []
        inner = [
            Record(f"{record.source}/{number}", shared | item)
            for number, item in enumerate(items, 1)
            if isinstance(item, dict)
        ]
        found = [_notes_in(each, wanted, named, depth - 1) for each in inner]
        # Annotations have a "text" too, but are not notes.
        if any(found) and canonical(key) not in ("entities", "spans", "annotations"):
            notes += [note for each, some in zip(inner, found, strict=True) for note in some or [each]]
    # Beside a list of notes, a key such as "note" is a remark about them.
    return notes or ([record] if own else [])


def _is_wrapper(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict) for item in value))


def _values_by_line(stream: TextIO, source: Source) -> Values:
    name = str(source)
    for number, line in enumerate(bounded_lines(stream, source), 1):
        # Files that were joined end to end have a byte-order mark, or no line break, at the seams.
        position = skip_separators(line, 0)
        while position < len(line):
            try:
                value, end = DECODER.raw_decode(line, position)
            except (ValueError, RecursionError) as error:
                yield BadRecord(f"{name}:{number}", _not_json(error))
                break
            yield f"{name}:{number}", value
            position = skip_separators(line, end) if isinstance(value, dict) else len(line)


def _spread_values(stream: TextIO, source: Source) -> Values:
    name, buffer, position, line, count = str(source), "", 0, 1, 0
    while True:
        start = skip_separators(buffer, position)
        line += buffer.count("\n", position, start)
        try:
            value, position = DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            buffer, position = buffer[start:], 0
            if len(buffer) > LONGEST_LINE:
                raise UserError(
                    f"{name}:{line}: one JSON value is broken, or has over {LONGEST_LINE:,} characters. "
                    "Export the notes as JSON Lines or as one array."
                ) from error
            more = stream.read(max(1 << 20, len(buffer)))
            if not more and not buffer:
                return
            if not more:
                raise UserError(f"{name}:{line}: {_not_json(error)}") from error
            buffer += more
            continue
        count += 1
        yield f"{name}:{line}#{count}", value
        line += buffer.count("\n", start, position)


def skip_separators(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def _not_json(error: Exception) -> str:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deeply nested or too large"
    return f"the record is not valid JSON ({cause}). Mend it or remove it."
