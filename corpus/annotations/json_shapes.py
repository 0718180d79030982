"""Annotations as JSON: bingli's own, HwaMei-Privacy, Doccano, Label Studio and ChineseBLUE, told apart by keys."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from corpus.annotations.offsets import Claim, SpanChecker, claim, whole_number
from corpus.document import BadRecord, Document
from corpus.readers.encoding import is_undecoded
from corpus.readers.fields import canonical, find_fields, metadata_role
from corpus.readers.formats.json_records import json_values
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

SPAN_KEYS = ("entities", "mentiondata", "spans", "annotations", "label", "labels")
_PLAIN = ReadSettings()


def read_json_shapes(source: Source, checker: SpanChecker, with_unlabelled: bool) -> list[Document]:
    documents, unfinished, is_annotated = [], 0, with_unlabelled
    for place, record in _records(source, checker.settings.encoding):
        if is_task(record) and not _finished(record, place) and not with_unlabelled:
            unfinished += 1
            continue
        values, key, entities = _flatten(record, place)
        is_annotated |= key is not None
        fields = find_fields(values, _PLAIN, place)
        if not fields.text:
            raise UserError(f"{place}: the record has no 'text' or 'tokens'. Name a file of labelled notes.")
        document = fields.document(values, place)
        if isinstance(document, BadRecord):
            raise UserError(str(document))
        claims = [entity_claim(entity, f"{place}: entity {number}") for number, entity in enumerate(entities, 1)]
        is_from_browser = key != "entities" or any(isinstance(each, dict) and "label" in each for each in entities)
        documents.append(replace(document, spans=checker.settle(document.text, claims, is_from_browser)))
    if unfinished:
        warn_once(f"{source}: leaving out {unfinished:,} task(s) that were skipped or are not labelled yet")
    if not is_annotated and documents:
        raise UserError(f"{source} has no 'entities' in any record. Name a file of labelled notes.")
    return documents


def has_hidden_text(source: Source, settings: ReadSettings) -> bool:
    """Whether the notes are where only this module finds them: in `tokens`, or in a labelling tool's `data`."""
    first = next(json_values(source, settings.encoding), None)
    record = {} if first is None or isinstance(first, BadRecord) or not isinstance(first[1], dict) else first[1]
    if find_fields(record, settings, str(source)).text or any(name.startswith("data.") for name in settings.text_field):
        return False
    is_old_doccano = isinstance(record.get("data"), str) and "label" in record
    return is_task(record) or is_old_doccano or isinstance(record.get("tokens"), list)


def _records(source: Source, encoding: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    for found in json_values(source, encoding):
        if isinstance(found, BadRecord):
            raise UserError(str(found))
        place, value = found
        if not isinstance(value, dict):
            raise UserError(
                f'{place}: the record is not a JSON object. Write it as {{"text": ..., "entities": [...]}}.'
            )
        lists = [each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        is_note = is_task(value) or any(canonical(key) in ("text", "tokens", *SPAN_KEYS) for key in value)
        if not is_note and len(lists) == 1 and all(isinstance(each, dict) for each in lists[0]):
            yield from ((f"{place}/{number}", inner) for number, inner in enumerate(lists[0], 1))
        else:
            yield place, value


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and not {"annotations", "predictions"}.isdisjoint(record)


def _flatten(record: dict[str, Any], place: str) -> tuple[dict[str, Any], str | None, list[Any]]:
    """The record's other values, the key that held its spans, and those."""
    if is_task(record):
        return {"id": record.get("id")} | record["data"], "annotations", [[], *_finished(record, place)][-1]
    by_name = {canonical(key): key for key in record}
    present = [name for name in SPAN_KEYS if name in by_name]
    name = next((name for name in present if _holds_spans(record[by_name[name]])), present[0] if present else None)
    # `predict` keeps a record's other keys, so its empty 'entities' must not give way to the true labels.
    name = "entities" if "entities" in present else name
    values = {key: value for key, value in record.items() if canonical(key) != name}
    entities = (record[by_name[name]] if name else None) or []
    if not isinstance(entities, list):
        raise UserError(f"{place}: '{name}' is not a list. Write a list of start, end and type.")
    if isinstance(record.get("meta"), dict):
        values = {
            key: value for key, value in record["meta"].items() if metadata_role(key) not in (None, "id")
        } | values
    if "text" not in by_name and isinstance(record.get("data"), str):
        values["text"] = values.pop("data")
    elif "text" not in by_name and "tokens" in by_name:
        values["text"] = _join_tokens(values.pop(by_name["tokens"]), place)
        if "patientid" not in by_name and values.get("visit_id") is not None:
            # HwaMei-Privacy names no patient, and a visit's sections must stay together.
            values["patient_id"] = values["visit_id"]
    return values, name, entities


def _holds_spans(value: Any) -> bool:
    """A note's class labels are a list too."""
    return isinstance(value, list) and any(isinstance(each, dict | list) for each in value)


def _join_tokens(tokens: Any, place: str) -> str:
    if not isinstance(tokens, list) or not all(isinstance(token, str) and len(token) == 1 for token in tokens):
        raise UserError(f"{place}: 'tokens' is not a list of single characters. Export words as CoNLL instead.")
    return "".join(tokens)


def _finished(task: dict[str, Any], place: str) -> list[list[Any]]:
    """The spans of each annotation that was not skipped. A model's predictions are not labels."""
    try:
        done = (each.get("result") or [] for each in task.get("annotations") or [] if not each.get("was_cancelled"))
        return [[result["value"] for result in results if "labels" in (result.get("value") or {})] for results in done]
    except (AttributeError, TypeError) as error:
        raise UserError(f"{place}: 'annotations' is not as Label Studio writes it. Export it again as JSON.") from error


def entity_claim(entity: Any, place: str) -> Claim:
    if isinstance(entity, list) and len(entity) == 3:
        return claim(place, *entity)
    keys = {canonical(key): value for key, value in entity.items()} if isinstance(entity, dict) else {}

    def first(*names: str) -> Any:
        return next((keys[name] for name in names if keys.get(name) is not None), None)

    start, end = first("start", "startoffset", "offset"), first("end", "endoffset")
    kind, quote = first("type", "label", "labels"), first("text", "mention")
    if end is None and isinstance(quote, str) and (offset := whole_number(start)) is not None:
        end = offset + len(quote)
    return claim(place, start, end, kind[0] if isinstance(kind, list) and kind else kind, quote)


def annotated_line(document: Document) -> str:
    return _dumps(_record(document, text=document.text, entities=[span._asdict() for span in document.spans])) + "\n"


def doccano_line(document: Document) -> str:
    return _dumps(_record(document, text=document.text, label=[list(span) for span in document.spans])) + "\n"


def hwamei_line(document: Document) -> str:
    entities = [{"type": span.type, "start": span.start, "end": span.end} for span in document.spans]
    return _dumps(_record(document, tokens=list(document.text), entities=entities)) + "\n"


def label_studio_lines(documents: Iterable[Document]) -> Iterator[str]:
    yield "["
    for number, document in enumerate(documents):
        results = [
            {
                "from_name": "label",
                "to_name": "text",
                "type": "labels",
                "value": {"start": start, "end": end, "text": document.text[start:end], "labels": [kind]},
            }
            for start, end, kind in document.spans
        ]
        task = {"data": _record(document, text=document.text), "annotations": [{"result": results}]}
        yield ("," if number else "") + "\n" + _dumps(task)
    yield "\n]\n"


def _record(document: Document, **ours: Any) -> dict[str, Any]:
    replaced = {"id", "text", "entities", *ours}
    kept = {key: value for key, value in document.record.items() if key in ours or canonical(key) not in replaced}
    name = document.id if document.record.get("id") is None else document.record["id"]
    return {"id": name} | kept | ours


def _dumps(record: dict[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False, default=str)
    return json.dumps(json.loads(line)) if is_undecoded(line) else line
