"""Annotated JSON Lines, in and out."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from corpus.document import Document, Span
from corpus.readers import InputFile
from corpus.readers.encoding import is_undecoded
from corpus.readers.fields import canonical
from corpus.readers.formats.json_records import read_json_records
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.files import require_file


def read_annotated(path: Path) -> list[Document]:
    file = InputFile(Source(require_file(path)), read_json_records, ReadSettings())
    file.check()
    documents, is_annotated = [], False
    for document in file.documents_or_stop():
        keys = _by_canonical_key(document.record)
        is_annotated |= "entities" in keys
        entities = keys.get("entities") or []
        if not isinstance(entities, list):
            raise UserError(f"{document.source}: 'entities' is not a list. Write a list of start, end and type.")
        spans = {_span(entity, document, number) for number, entity in enumerate(entities, 1)}
        documents.append(replace(document, spans=tuple(sorted(spans))))
    if not is_annotated:
        raise UserError(f"{path} has no 'entities' in any record. Name a file of annotated JSON Lines.")
    return documents


def annotated_line(document: Document) -> str:
    ours = {"id": document.id, "text": document.text, "entities": [span._asdict() for span in document.spans]}
    record = {key: value for key, value in document.record.items() if key in ours or canonical(key) not in ours}
    if record.get("id") is not None:
        ours["id"] = record["id"]
    line = json.dumps({"id": None} | record | ours, ensure_ascii=False, default=str)
    return (json.dumps(json.loads(line)) if is_undecoded(line) else line) + "\n"


def _by_canonical_key(record: dict[str, Any]) -> dict[str, Any]:
    return {canonical(key): value for key, value in record.items()}


def _span(entity: Any, document: Document, number: int) -> Span:
    place = f"{document.source}: entity {number}"
    keys = _by_canonical_key(entity) if isinstance(entity, dict) else {}
    start, end, kind = _offset(keys.get("start")), _offset(keys.get("end")), keys.get("type")
    if start is None or end is None or not isinstance(kind, str) or not kind.strip():
        raise UserError(f"{place} needs whole numbers for 'start' and 'end', and a name for 'type'.")
    if not 0 <= start < end <= len(document.text):
        raise UserError(
            f"{place} has the span {start}-{end}, which is empty or outside its text of {len(document.text)} "
            "characters. Offsets count code points from 0, end exclusive."
        )
    if keys.get("text") not in (None, document.text[start:end]):
        raise UserError(
            f"{place} quotes other text than the note has at {start}-{end}. "
            "Offsets count code points from 0, end exclusive, not bytes or UTF-16 units."
        )
    return Span(start, end, kind.strip())


def _offset(value: Any) -> int | None:
    try:
        return int(float(value)) if not isinstance(value, bool) and float(value).is_integer() else None
    except (TypeError, ValueError, OverflowError):
        return None
