"""Rewrite JSON and JSON Lines. Only the values that change are written anew, so numbers, escapes and layout stay."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any, TextIO

from corpus.readers.formats.json_records import JSON_DECODER, skip_separators
from corpus.readers.source import MAX_LINE_CHARS
from redaction.release.fhir.resources import WITHHELD_RESOURCE, deidentify_resource
from redaction.release.files.context import RewriteContext
from redaction.release.files.json_records import rewrite_json_record
from runkit.errors import UserError

# A string, or a number, true, false or null.
_SCALAR_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s",:\[\]{}]+', re.DOTALL)


def rewrite_json(context: RewriteContext, out: IO[bytes]) -> None:
    is_by_line = context.source.suffix in (".jsonl", ".ndjson")
    with context.text_streams(out) as (reader, writer):
        for location, raw, value in _parse_and_copy_separators(reader, writer, str(context.source)):
            if not isinstance(value, dict):
                raise UserError(f'{location}: the record is not a JSON object. Write it as {{"text": ...}}.')
            if "resourceType" in value:
                # A FHIR resource loses whole elements, so its text cannot be patched.
                resource = deidentify_resource(value, context.editor, location, context.file)
                writer.write(_dump_like(raw, resource or WITHHELD_RESOURCE) if resource or not is_by_line else "")
            else:
                writer.write(patch_text(raw, value, rewrite_json_record(context, value, location, context.tag_names)))


def _parse_and_copy_separators(reader: TextIO, writer: TextIO, file_name: str) -> Iterator[tuple[str, str, Any]]:
    """Yield the location, raw text and parsed form of each top-level value. Copy what lies between them to `writer`."""
    buffer, position = "", 0
    line = 1
    while True:
        start = skip_separators(buffer, position)
        writer.write(buffer[position:start])
        line += buffer.count("\n", position, start)
        try:
            value, position = JSON_DECODER.raw_decode(buffer, start)
        except RecursionError:
            raise UserError(f"{file_name}:{line}: the record is nested too deeply. Fix it or remove it.") from None
        except ValueError:
            # The value may only be incomplete. Read more, and try again.
            unparsed = buffer[start:]
            more = reader.read(max(1 << 20, len(unparsed)))
            if not more and not unparsed:
                return
            if not more or len(unparsed) > MAX_LINE_CHARS:
                raise UserError(f"{file_name}:{line}: the record is not valid JSON. Fix it or remove it.") from None
            buffer, position = unparsed + more, 0
            continue
        yield f"{file_name}:{line}", buffer[start:position], value
        line += buffer.count("\n", start, position)


def patch_text(raw: str, old_value: Any, new_value: Any) -> str:
    """Turn `raw`, the JSON text of `old_value`, into that of `new_value` by replacing only the scalars that differ."""
    tokens = list(_SCALAR_TOKEN.finditer(raw))
    old_scalars, new_scalars = list(_scalars(old_value)), list(_scalars(new_value))
    if '"resourceType"' in raw or not len(tokens) == len(old_scalars) == len(new_scalars):
        return _dump_like(raw, new_value)

    ensure_ascii = _escapes_non_ascii(raw)
    parts, position = [], 0
    for token, old, new in zip(tokens, old_scalars, new_scalars, strict=True):
        # The identity test keeps NaN, which is not equal to itself, from counting as a change.
        if old is not new and old != new:
            parts += [raw[position : token.start()], json.dumps(new, ensure_ascii=ensure_ascii)]
            position = token.end()
    parts.append(raw[position:])
    return "".join(parts)


def _dump_like(raw: str, value: Any) -> str:
    """Serialise `value`, with escapes and indentation if `raw` has them."""
    return json.dumps(value, ensure_ascii=_escapes_non_ascii(raw), indent=2 if "\n" in raw else None)


def _escapes_non_ascii(raw: str) -> bool:
    return raw.isascii() and "\\u" in raw


def _scalars(value: Any) -> Iterator[Any]:
    """Yield the keys and the scalar values, in the order in which they are written."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield key
            yield from _scalars(item)
    elif isinstance(value, list):
        for item in value:
            yield from _scalars(item)
    else:
        yield value
