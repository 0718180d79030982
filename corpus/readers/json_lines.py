"""JSON Lines, and the other shapes that such files come in: objects spread over lines, or one array."""

import json
import re
from pathlib import Path
from typing import Any, TextIO

from corpus.document import BadRecord
from corpus.readers.encoding import open_text
from corpus.readers.records import Record, Records
from corpus.settings import ReadSettings
from runkit.errors import UserError

_LONGEST_RECORD = 1 << 26
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff\x1a]*")
# Exports often leave tabs and line breaks unescaped inside strings.
_DECODER = json.JSONDecoder(strict=False)


def read_json_records(path: Path, settings: ReadSettings) -> Records:
    with open_text(path, settings.encoding) as stream:
        beginning = stream.read(1 << 12).lstrip()
    is_spread = beginning.startswith("[") or re.match(r"\{\s*\n", beginning)
    with open_text(path, settings.encoding) as stream:
        yield from _spread_values(stream, path) if is_spread else _values_by_line(stream, path)


def _values_by_line(stream: TextIO, path: Path) -> Records:
    for number, line in enumerate(stream, 1):
        # Files that were joined end to end have a byte-order mark, or no line break, at the seams.
        position = _skip(line, 0)
        while position < len(line):
            try:
                value, end = _DECODER.raw_decode(line, position)
            except (ValueError, RecursionError) as error:
                yield BadRecord(f"{path}:{number}", _not_json(error))
                break
            yield _record(value, f"{path}:{number}")
            position = _skip(line, end) if isinstance(value, dict) else len(line)


def _spread_values(stream: TextIO, path: Path) -> Records:
    buffer, position, line, count = "", 0, 1, 0
    while True:
        start = _skip(buffer, position)
        line += buffer.count("\n", position, start)
        try:
            value, position = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            buffer, position = buffer[start:], 0
            more = stream.read(max(1 << 20, len(buffer)))
            if not more and not buffer:
                return
            if not more or len(buffer) > _LONGEST_RECORD:
                raise UserError(f"{path}:{line}: {_not_json(error)}") from error
            buffer += more
            continue
        count += 1
        yield _record(value, f"{path}:{line}#{count}")
        line += buffer.count("\n", start, position)


def _skip(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def _record(value: Any, source: str) -> Record | BadRecord:
    if isinstance(value, dict):
        return Record(source, value)
    return BadRecord(source, 'the record is not a JSON object. Write it as {"text": ...}.')


def _not_json(error: Exception) -> str:
    cause = error.msg if isinstance(error, json.JSONDecodeError) else "too deeply nested or too large"
    return f"the record is not valid JSON ({cause}). Mend it or remove it."
