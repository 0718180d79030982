"""JSON and JSON Lines: records, wrappers around them, FHIR, and labelled notes, whose spans move with the text."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import IO, Any, TextIO

from corpus.annotations.json_shapes import SPAN_KEYS, entity_claim, is_task
from corpus.annotations.offsets import SpanChecker
from corpus.document import Document, Span
from corpus.readers.fields import canonical, metadata_role
from corpus.readers.formats.json_records import DECODER, skip_separators, value_at
from corpus.settings import AnnotationSettings
from redaction.release.fhir.resources import deidentify_resource
from redaction.release.files.records import Walk
from runkit.errors import UserError

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^\s",:\[\]{}]+', re.DOTALL)
_LENIENT = AnnotationSettings(skip_bad_spans=True)
_LABEL_KEYS = ("id", "type", "label", "labels")
_STARTS, _ENDS, _QUOTES = ("start", "startoffset", "offset"), ("end", "endoffset"), ("text", "mention")


def rewrite_json(walk: Walk, out: IO[bytes]) -> None:
    with walk.texts(out) as (reader, writer):
        for line, written, value in _values(reader, writer, str(walk.source)):
            place = f"{walk.source}:{line}"
            if isinstance(value, dict) and "resourceType" in value:
                new = deidentify_resource(value, walk.editor, place)
            else:
                new = _Record(walk, place).rewritten(deepcopy(value) if _is_deep(value) else value, {})
            writer.write(_spelt_like(written, value, new))


class _Record:
    def __init__(self, walk: Walk, place: str) -> None:
        self._walk, self._place = walk, place
        self._dotted = [name for name in (*walk.settings.named_fields(), *walk.settings.also_field) if "." in name]

    def rewritten(self, value: Any, shared: dict[str, Any], path: str = "") -> Any:
        """`shared` is what the objects around it say about the patient."""
        if isinstance(value, list):
            return [self.rewritten(each, shared, path) for each in value]
        if not isinstance(value, dict):
            return value
        walk, result = self._walk, dict(value)
        plain = {self._name(path, key): each for key, each in value.items() if not _holds_objects(each)}
        known = shared | dict(self._nested(value, path)) | plain
        if is_task(value):
            labels = [value.get("annotations"), value.get("predictions"), value.get("drafts")]
            for remark in _remarks(labels):
                remark[:] = [walk.text(str(line), self._place) for line in remark]
            return result | {"data": self._with_notes(value["data"], known | value["data"], labels, "data.")}
        labels = [each for key, each in value.items() if canonical(key) in SPAN_KEYS]
        if not walk.fields(known, self._place).text:
            key = next((key for key in ("tokens", "data") if key in plain and labels), None)
            if key and value[key]:
                is_split = isinstance(value[key], list)
                note = {name: each for name, each in value.items() if name != key} | {"text": "".join(value[key])}
                new = self.rewritten(note, shared, path)
                return {name: new.get(name) for name in value} | {key: list(new["text"]) if is_split else new["text"]}
        return self._with_notes(result, known, labels, path)

    def _with_notes(self, value: dict[str, Any], known: dict[str, Any], labels: list[Any], path: str) -> dict[str, Any]:
        walk, result = self._walk, dict(value)
        base, texts = walk.document(known, self._place), walk.fields(known, self._place).text
        shared = {name: each for name, each in known.items() if name not in texts and metadata_role(name) != "id"}
        entities = list(_entities(labels))
        if (
            texts
            and not entities
            and any(isinstance(each, dict) and _holds_objects(list(each.values())) for each in labels)
        ):
            raise UserError(f"{self._place}: the labels are in a shape whose spans cannot be moved. Remove them.")
        for key, each in value.items():
            name = self._name(path, key)
            if name in texts and isinstance(each, list):
                result[key] = [walk.editor.note(replace(base, text=str(line))).text for line in each]
            elif name in texts and (note := walk.document(known, self._place, name)).text:
                text = self._note(note, entities if name == texts[0] else [])
                result[key] = each if text == note.text else text
            elif name in texts or (texts and (key == "tokens" or (canonical(key) in SPAN_KEYS and entities))):
                continue
            elif _holds_objects(each) and not walk.is_also_hidden(name):
                result[key] = self.rewritten(each, shared, f"{path}{key}.")
            else:
                result[key] = walk.other(name, each, base)
        if texts and isinstance(tokens := value.get("tokens"), list) and result.get(texts[0]) != value.get(texts[0]):
            text = result[texts[0]]
            result["tokens"] = list(text) if all(len(str(each)) == 1 for each in tokens) else text.split()
        return result

    def _note(self, note: Document, entities: list[Any]) -> str:
        checker, spans = SpanChecker(_LENIENT), list[Span]()
        for number, entity in enumerate(entities, 1):
            claim = entity_claim(entity, f"{self._place}: entity {number}")
            if not (settled := checker.settle(note.text, [claim])):
                raise UserError(f"{claim.place} does not fit its note. Mend it, or `bingli convert --skip-bad-spans`.")
            spans += settled
        change = self._walk.editor.note(replace(note, spans=tuple(spans)))
        for entity, old_span, span in zip(entities, spans, map(change.moved, spans), strict=True):
            new: dict[Any, Any] = dict.fromkeys(_STARTS, span.start) | dict.fromkeys(_ENDS, span.end)
            new |= dict.fromkeys(_QUOTES, change.text[span.start : span.end])
            if isinstance(entity, list):
                entity[:2] = span[:2]
            else:
                for key in (key for key in entity if canonical(key) not in (*new, *_LABEL_KEYS)):
                    if entity[key] == note.text[old_span.start : old_span.end]:
                        entity[key] = new["text"]
                    else:
                        self._walk.editor.leave(f"entities.{key}", entity[key], note.patient_id)
                entity |= {
                    key: type(old)(new[canonical(key)])
                    for key, old in entity.items()
                    if canonical(key) in new and old is not None
                }
        return change.text

    def _name(self, path: str, key: str) -> str:
        return path + key if path + key in self._dotted else key

    def _nested(self, value: dict[str, Any], path: str) -> Iterator[tuple[str, Any]]:
        """A patient's id that a flag names by its path."""
        for name in self._dotted if not path else ():
            if (inner := value_at(value, name)) is not None and name not in self._walk.settings.text_field:
                yield name, inner


def _holds_objects(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict | list) for each in value))


def _is_deep(value: Any) -> bool:
    """Spans are moved in place, and the old value must stay to be compared with."""
    return isinstance(value, dict) and any(map(_holds_objects, value.values()))


def _entities(value: Any) -> Iterator[Any]:
    if (isinstance(value, dict) and not set(_STARTS).isdisjoint(map(canonical, value))) or (
        isinstance(value, list) and len(value) == 3 and isinstance(value[0], int) and isinstance(value[2], str)
    ):
        yield value
    elif isinstance(value, dict | list):
        yield from (
            entity for each in (value.values() if isinstance(value, dict) else value) for entity in _entities(each)
        )


def _remarks(value: Any) -> Iterator[list[Any]]:
    """What annotators typed in Label Studio's text boxes."""
    if isinstance(value, dict) and isinstance(value.get("text"), list):
        yield value["text"]
    elif isinstance(value, dict | list):
        yield from (
            found for each in (value.values() if isinstance(value, dict) else value) for found in _remarks(each)
        )


def _values(reader: TextIO, writer: TextIO, name: str) -> Iterator[tuple[int, str, Any]]:
    """Each value with its line and its spelling. What lies between them is copied."""
    buffer, position, line = "", 0, 1
    while True:
        start = skip_separators(buffer, position)
        writer.write(buffer[position:start])
        line += buffer.count("\n", position, start)
        try:
            value, position = DECODER.raw_decode(buffer, start)
        except ValueError:
            more = reader.read(max(1 << 20, len(buffer) - start))
            if not more and start < len(buffer):
                raise UserError(f"{name}:{line}: the record is not valid JSON. Mend it or remove it.") from None
            if not more:
                return
            buffer, position = buffer[start:] + more, 0
            continue
        yield line, buffer[start:position], value
        line += buffer.count("\n", start, position)


def _spelt_like(written: str, old: Any, new: Any) -> str:
    """Only the values that differ are written anew, so numbers, escapes and layout stay."""
    before, after, tokens = list(_leaves(old)), list(_leaves(new)), list(_TOKEN.finditer(written))
    is_escaped = written.isascii() and "\\u" in written
    if not len(before) == len(after) == len(tokens) or (isinstance(old, dict) and "resourceType" in old):
        return json.dumps(new, ensure_ascii=is_escaped, indent=2 if "\n" in written else None)
    parts, position = [], 0
    for token, was, now in zip(tokens, before, after, strict=True):
        if was is not now and was != now:
            parts += [written[position : token.start()], json.dumps(now, ensure_ascii=is_escaped)]
            position = token.end()
    return "".join([*parts, written[position:]])


def _leaves(value: Any) -> Iterator[Any]:
    """Keys and plain values, in the order in which they are written."""
    if isinstance(value, dict | list):
        for each in (part for pair in value.items() for part in pair) if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value
