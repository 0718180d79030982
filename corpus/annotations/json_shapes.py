"""Read and write annotations in JSON. The layouts are told apart by their keys.

bingli          {"text": ..., "entities": [{"start": 2, "end": 4, "type": "NAME"}]}
HwaMei-Privacy  {"tokens": [...], "entities": [...], "visit_id": ...}
ChineseBLUE     {"text": ..., "mention_data": [{"mention": "王芳", "offset": "2", "type": "NAME"}]}
Doccano         {"text": ..., "label": [[2, 4, "NAME"]]}, or "entities" with "start_offset" and "end_offset"
Label Studio    {"data": {"text": ...}, "annotations": [{"result": [{"value": {...}}]}]}, which it calls a task
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from corpus.annotations.offsets import RawSpan, SpanValidator, parse_integer, parse_raw_span
from corpus.document import BadRecord, Document
from corpus.readers.encoding import is_undecoded
from corpus.readers.fields import canonical_name, find_fields, metadata_role
from corpus.readers.formats.json_records import json_values
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

# The keys that can hold a record's spans, in order of preference and in `canonical` spelling.
SPAN_KEYS = ("entities", "mentiondata", "spans", "annotations", "label", "labels")
_DEFAULT_READ_SETTINGS = ReadSettings()


class _AnnotatedRecord(NamedTuple):
    """A record of any of the layouts, with its spans separated from its other values."""

    values: dict[str, Any]
    # The one of `SPAN_KEYS` that held the spans, if the record has any of them.
    span_key: str | None
    entities: list[Any]


def read_json_annotations(source: Source, validator: SpanValidator, with_unlabelled: bool) -> list[Document]:
    """Read a JSON or JSON Lines file of labelled notes.

    Unless `with_unlabelled` is set, unfinished Label Studio tasks are left out, and a file without spans is an error.
    """
    documents = []
    num_unfinished = 0
    has_span_key = False
    for place, record in _read_records(source, validator.settings.encoding):
        if is_label_studio_task(record) and not _finished_annotations(record, place) and not with_unlabelled:
            num_unfinished += 1
            continue
        annotated = _separate_spans(record, place)
        has_span_key |= annotated.span_key is not None
        documents.append(_build_document(annotated, place, validator))

    if num_unfinished:
        warn_once(f"{source}: leaving out {num_unfinished:,} task(s) that were skipped or are not labelled yet")
    if documents and not has_span_key and not with_unlabelled:
        raise UserError(f"{source} has no 'entities' in any record. Pass a file of labelled notes.")
    return documents


def has_hidden_text(source: Source, settings: ReadSettings) -> bool:
    """Return whether the text is where the plain JSON reader does not look: in `tokens`, or in a tool's `data`."""
    record = _peek_first_record(source, settings.encoding)
    has_text_field = bool(find_fields(record, settings, str(source)).text)
    if has_text_field or any(name.startswith("data.") for name in settings.text_field):
        return False
    is_old_doccano = isinstance(record.get("data"), str) and "label" in record
    return is_label_studio_task(record) or is_old_doccano or isinstance(record.get("tokens"), list)


def is_label_studio_task(record: dict[str, Any]) -> bool:
    """Return whether a record is a Label Studio task."""
    return isinstance(record.get("data"), dict) and ("annotations" in record or "predictions" in record)


def parse_entity(entity: Any, place: str) -> RawSpan:
    """Parse one span of any layout: a `[start, end, type]` list, or an object."""
    if isinstance(entity, list) and len(entity) == 3:
        return parse_raw_span(place, *entity)
    values = {canonical_name(key): value for key, value in entity.items()} if isinstance(entity, dict) else {}

    def first_value(*keys: str) -> Any:
        return next((values[key] for key in keys if values.get(key) is not None), None)

    start = first_value("start", "startoffset", "offset")
    end = first_value("end", "endoffset")
    span_type = first_value("type", "label", "labels")
    quote = first_value("text", "mention")
    if isinstance(span_type, list) and span_type:  # Label Studio has a list of labels.
        span_type = span_type[0]
    if end is None and isinstance(quote, str) and (offset := parse_integer(start)) is not None:
        end = offset + len(quote)  # ChineseBLUE gives no end.
    return parse_raw_span(place, start, end, span_type, quote)


def _peek_first_record(source: Source, encoding: str | None) -> dict[str, Any]:
    """Return the file's first value if it is an object, and otherwise an empty one."""
    first = next(json_values(source, encoding), None)
    if first is None or isinstance(first, BadRecord):
        return {}
    _, value = first
    return value if isinstance(value, dict) else {}


def _read_records(source: Source, encoding: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each record with its place in the file."""
    for item in json_values(source, encoding):
        if isinstance(item, BadRecord):
            raise UserError(str(item))
        place, value = item
        if not isinstance(value, dict):
            raise UserError(
                f'{place}: the record is not a JSON object. Write it as {{"text": ..., "entities": [...]}}.'
            )
        if wrapped_records := _unwrap(value):
            for number, record in enumerate(wrapped_records, 1):
                yield f"{place}/{number}", record
        else:
            yield place, value


def _unwrap(value: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Return the records inside a wrapper such as `{"notes": [...]}`, or None if `value` is not a wrapper."""
    is_note = is_label_studio_task(value) or any(canonical_name(key) in ("text", "tokens", *SPAN_KEYS) for key in value)
    lists = [items for items in value.values() if isinstance(items, list) and items and isinstance(items[0], dict)]
    if not is_note and len(lists) == 1 and all(isinstance(item, dict) for item in lists[0]):
        return lists[0]
    return None


def _separate_spans(record: dict[str, Any], place: str) -> _AnnotatedRecord:
    """Take the spans out of a record, and put its text under `text` and its metadata at the top level."""
    if is_label_studio_task(record):
        annotations = _finished_annotations(record, place)
        values = {"id": record.get("id")} | record["data"]
        return _AnnotatedRecord(values, "annotations", annotations[-1] if annotations else [])

    actual_keys = {canonical_name(key): key for key in record}
    span_key = _choose_span_key(record, actual_keys)
    entities = (record[actual_keys[span_key]] or []) if span_key else []
    if not isinstance(entities, list):
        raise UserError(f"{place}: '{span_key}' is not a list. Write a list of spans, each with start, end and type.")

    values = {key: value for key, value in record.items() if canonical_name(key) != span_key}
    if isinstance(record.get("meta"), dict):  # Doccano keeps metadata here.
        metadata = {key: value for key, value in record["meta"].items() if metadata_role(key) not in (None, "id")}
        values = metadata | values

    if "text" not in actual_keys and isinstance(record.get("data"), str):  # Older versions of Doccano.
        values["text"] = values.pop("data")
    elif "text" not in actual_keys and "tokens" in actual_keys:
        values["text"] = _join_tokens(values.pop(actual_keys["tokens"]), place)
        if "patientid" not in actual_keys and values.get("visit_id") is not None:
            # HwaMei-Privacy names no patient, and a visit's sections must stay together in a split.
            values["patient_id"] = values["visit_id"]
    return _AnnotatedRecord(values, span_key, entities)


def _choose_span_key(record: dict[str, Any], actual_keys: dict[str, str]) -> str | None:
    """Return the one of `SPAN_KEYS` that holds this record's spans."""
    present = [key for key in SPAN_KEYS if key in actual_keys]
    # `predict` keeps a record's other keys, so its 'entities' must win over the true labels even when it is empty.
    if "entities" in present:
        return "entities"
    for key in present:
        value = record[actual_keys[key]]
        # A list of plain values holds the classes of the whole note, and not spans.
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            return key
    return present[0] if present else None


def _join_tokens(tokens: Any, place: str) -> str:
    if not isinstance(tokens, list) or not all(isinstance(token, str) and len(token) == 1 for token in tokens):
        raise UserError(f"{place}: 'tokens' is not a list of single characters. Export words as CoNLL instead.")
    return "".join(tokens)


def _finished_annotations(task: dict[str, Any], place: str) -> list[list[Any]]:
    """Return the spans of each annotation of a task that was not skipped. A model's predictions are not labels."""
    finished = []
    try:
        for annotation in task.get("annotations") or []:
            if not annotation.get("was_cancelled"):
                values = [result.get("value") or {} for result in annotation.get("result") or []]
                finished.append([value for value in values if "labels" in value])
    except (AttributeError, TypeError) as error:
        raise UserError(f"{place}: 'annotations' is not in Label Studio's format. Export it again as JSON.") from error
    return finished


def _build_document(record: _AnnotatedRecord, place: str, validator: SpanValidator) -> Document:
    fields = find_fields(record.values, _DEFAULT_READ_SETTINGS, place)
    if not fields.text:
        raise UserError(f"{place}: the record has no 'text' or 'tokens'. Pass a file of labelled notes.")
    document = fields.document(record.values, place)
    if isinstance(document, BadRecord):
        raise UserError(str(document))

    raw_spans = [parse_entity(entity, f"{place}: entity {number}") for number, entity in enumerate(record.entities, 1)]
    has_doccano_entities = any(isinstance(entity, dict) and "label" in entity for entity in record.entities)
    may_be_from_browser = record.span_key != "entities" or has_doccano_entities
    return replace(document, spans=validator.validate(document.text, raw_spans, may_be_utf16=may_be_from_browser))


def annotated_line(document: Document) -> str:
    """Format a note as one line of bingli's own JSON Lines."""
    entities = [span._asdict() for span in document.spans]
    return _to_json(_build_record(document, text=document.text, entities=entities)) + "\n"


def doccano_line(document: Document) -> str:
    """Format a note as one line of Doccano's JSON Lines."""
    triples = [list(span) for span in document.spans]
    return _to_json(_build_record(document, text=document.text, label=triples)) + "\n"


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
