"""Write labelled notes in JSON. `records` reads these layouts, and many others.

bingli          {"text": ..., "entities": [{"start": 2, "end": 4, "type": "NAME"}]}
HwaMei-Privacy  {"tokens": [...], "entities": [...], "visit_id": ...}
Doccano         {"text": ..., "label": [[2, 4, "NAME"]]}
Label Studio    {"data": {"text": ...}, "annotations": [{"result": [{"value": {...}}]}]}, which it calls a task
"""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from corpus.annotations.entities import CRLF_WIDTH_KEY
from corpus.document import Document
from corpus.readers.encoding import is_undecoded
from corpus.readers.fields import canonical_name
from runkit.progress import warn_once


def annotated_line(document: Document) -> str:
    """Format a note as one line of bingli's own JSON Lines."""
    entities = [span._asdict() for span in document.spans]
    return _to_json(_build_record(document, text=document.text, entities=entities)) + "\n"


def doccano_line(document: Document) -> str:
    """Format a note as one line of Doccano's JSON Lines."""
    triples = [list(span) for span in document.spans]
    record = _build_record(document, text=document.text, label=triples)
    if "\r\n" in document.text and triples:
        warn_once("a note has CRLF line ends, which Doccano counts as one character, so it may show shifted spans")
        record[CRLF_WIDTH_KEY] = 2
        # This key marks a file that Doccano wrote, and whose offsets are Doccano's.
        if comments := record.pop("Comments", None):
            record["comments"] = comments
    return _to_json(record) + "\n"


def hwamei_line(document: Document) -> str:
    """Format a note as one line of HwaMei-Privacy's JSON Lines."""
    entities = [{"type": span.type, "start": span.start, "end": span.end} for span in document.spans]
    return _to_json(_build_record(document, tokens=list(document.text), entities=entities)) + "\n"


def label_studio_lines(documents: Iterable[Document]) -> Iterator[str]:
    """Yield the pieces of a JSON array of Label Studio tasks, with one task on each line."""
    yield "["
    separator = "\n"
    for document in documents:
        results = []
        for start, end, span_type in document.spans:
            value = {"start": start, "end": end, "text": document.text[start:end], "labels": [span_type]}
            results.append({"from_name": "label", "to_name": "text", "type": "labels", "value": value})
        task = {"data": _build_record(document, text=document.text), "annotations": [{"result": results}]}
        yield separator + _to_json(task)
        separator = ",\n"
    yield "\n]\n"


def _build_record(document: Document, **new_values: Any) -> dict[str, Any]:
    """Return the record that the note was read from, with `new_values` in place of its text and spans."""
    replaced_keys = {"id", "text", "entities", *new_values}
    # A key that is spelled exactly as a new one stays for the moment, so that it keeps its position.
    kept = {
        key: value
        for key, value in document.record.items()
        if key in new_values or canonical_name(key) not in replaced_keys
    }
    original_id = document.record.get("id")  # It can be a number, while `document.id` is always a string.
    return {"id": document.id if original_id is None else original_id} | kept | new_values


def _to_json(record: dict[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False, default=str)
    if is_undecoded(line):  # Lone surrogates cannot be written as UTF-8, so write this line with escapes.
        return json.dumps(json.loads(line))
    return line
