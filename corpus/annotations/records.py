"""Turn the records of a JSON file or a table into labelled notes. `layouts` has the keys of each format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from corpus.annotations import label_studio
from corpus.annotations.convention_choice import OffsetRules
from corpus.annotations.entities import (
    CRLF_WIDTH_KEY,
    Entity,
    find_rules,
    is_rejected,
    list_entities,
    parse_entity,
)
from corpus.annotations.layouts import first_key, keys_by_name, user_keys_of
from corpus.annotations.offsets import SpanValidator, strip_whitespace
from corpus.annotations.quotes import NoteEntities, with_quotes
from corpus.annotations.record_keys import find_label_keys, find_text_key, join_characters, possible_texts
from corpus.annotations.tag_names import TagNames
from corpus.annotations.token_lists import (
    TaggedTokens,
    TokenKeys,
    are_numbers,
    decode_token_lists,
    read_tagged_tokens,
    split_tokens,
)
from corpus.document import BadRecord, Document
from corpus.readers.fields import canonical_name, find_fields, metadata_role
from corpus.readers.records import Record
from corpus.readers.source import Source
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import say_once, warn_once

_DEFAULT_READ_SETTINGS = ReadSettings()


@dataclass
class _Note:
    """A record of any layout, with its labels taken apart from its other values."""

    place: str
    record: dict[str, Any]
    # What is left of the record without its labels.
    values: dict[str, Any]
    is_from_label_studio: bool
    span_keys: list[str]
    entities: list[Any] = field(default_factory=list)
    tagged: TaggedTokens | None = None
    text_key: str | None = None


def read_records(records: Iterable[Record], source: Source, validator: SpanValidator) -> list[Document]:
    """Return the labelled notes in the records of one file."""
    return _RecordReader(source, validator).read(records)


class _RecordReader:
    """Reads the records of one file. Some things, such as the convention of the offsets, take the whole file to see."""

    def __init__(self, source: Source, validator: SpanValidator) -> None:
        self._source = source
        self._validator = validator
        self._user_keys = user_keys_of(validator.settings)
        self._tag_names = TagNames(source, validator.settings.tag_names)
        self._num_rejected = 0

    def read(self, records: Iterable[Record]) -> list[Document]:
        notes = self._drop_unfinished([self._separate_labels(*record) for record in records])
        if not self._validator.is_text_only:
            self._check_has_labels(notes)
        self._warn_about_unused_keys(notes)

        tagged = {number: note.tagged for number, note in enumerate(notes) if note.tagged}
        decoded = decode_token_lists(tagged, str(self._source))
        for number, (text, _) in decoded.items():
            note = notes[number]
            note.text_key = note.text_key or "text"
            note.values[note.text_key] = text

        # A note without spans cannot show which key holds its text.
        text_keys = Counter(note.text_key for note in notes if note.text_key)
        common_text_key = next((key for key, _ in text_keys.most_common(1)), None)
        documents = [self._build_document(note, common_text_key) for note in notes]

        parsed = [self._parse_entities(note, document.text) for note, document in zip(notes, documents, strict=True)]
        spans = self._validator.validate_file(with_quotes(parsed))
        for number, (text, tag_spans) in decoded.items():
            spans[number] = tuple(strip_whitespace(text, span) for span in tag_spans)
        if self._num_rejected:
            say_once(f"{self._source}: leaving out {self._num_rejected:,} span(s) that are marked as rejected")
        return [replace(document, spans=note_spans) for document, note_spans in zip(documents, spans, strict=True)]

    def _drop_unfinished(self, notes: list[_Note]) -> list[_Note]:
        if self._validator.is_text_only:
            return notes
        finished = [note for note in notes if note.span_keys or not note.is_from_label_studio]
        if count := len(notes) - len(finished):
            warn_once(f"{self._source}: leaving out {count:,} task(s) that were skipped or are not labelled yet")
        return finished

    def _check_has_labels(self, notes: list[_Note]) -> None:
        """Raise if no record has labels. A record may leave out an empty list of spans, but not its tags."""
        unlabelled = [note for note in notes if not note.span_keys and not note.tagged]
        if unlabelled and len(unlabelled) == len(notes):
            raise UserError(
                f"{self._source} has no 'entities', and no tokens with tags, in any record. Pass a file of labelled "
                "notes, or name their keys with --label-key, as in --label-key spans=KEY."
            )
        if unlabelled and any(note.tagged for note in notes):
            raise UserError(f"{unlabelled[0].place} has no list of tags, unlike other records. Add it, or remove it.")

    def _separate_labels(self, place: str, record: dict[str, Any]) -> _Note:
        token_keys: list[TokenKeys] = []
        if is_task := label_studio.is_label_studio_task(record):
            record = label_studio.flatten_task(record, place)
            span_keys = ["annotations"] if "annotations" in record else []
        else:
            span_keys, token_keys = find_label_keys(record, self._user_keys)

        note = _Note(place, record, dict(record), is_task, span_keys)
        for key in span_keys:
            note.entities += list_entities(note.values.pop(key), key, place)
        for keys in token_keys:
            note.values.pop(keys.tokens, None)
            note.values.pop(keys.tags, None)
        note.values.pop(CRLF_WIDTH_KEY, None)
        if isinstance(record.get("meta"), dict):  # Doccano keeps metadata here.
            metadata = {key: value for key, value in record["meta"].items() if metadata_role(key) not in (None, "id")}
            note.values = metadata | note.values

        note.text_key = self._user_key(note.values, "text")
        if not token_keys and not note.text_key:
            join_characters(note.values, place)
        note.text_key = note.text_key or find_text_key(note.values, note.entities, place)
        if token_keys:
            note.tagged = self._read_tags(note, token_keys[0])
        return note

    def _read_tags(self, note: _Note, keys: TokenKeys) -> TaggedTokens:
        tags = note.record[keys.tags]
        tokens = split_tokens(note.record[keys.tokens], len(tags))
        texts = (note.record[keys.tokens], note.values.get(note.text_key or ""))
        text = next((value for value in texts if isinstance(value, str)), None)
        if self._validator.is_text_only:
            return TaggedTokens(tokens, ["O"] * len(tokens), keys.joins_bare_tags, text, note.place)
        names = self._tag_names.of(keys.tags) if are_numbers(tags) else None
        return read_tagged_tokens(note.record, keys, names, text, note.place)

    def _user_key(self, values: dict[str, Any], role: str) -> str | None:
        return first_key(keys_by_name(values), [self._user_keys.get(role)])

    def _warn_about_unused_keys(self, notes: list[_Note]) -> None:
        if not self._user_keys:
            return
        objects = [note.record for note in notes]
        objects += [entity for note in notes for entity in note.entities if isinstance(entity, dict)]
        present = {canonical_name(key) for value in objects for key in value}
        for role, key in self._validator.settings.label_keys().items():
            if canonical_name(key) not in present:
                warn_once(f"{self._source} has no key '{key}', so --label-key {role}={key} has no effect on it")

    def _build_document(self, note: _Note, common_text_key: str | None) -> Document:
        values = note.values
        text_key = note.text_key
        if text_key is None and not note.entities:
            texts = list(possible_texts(values))
            if common_text_key in texts:
                text_key = common_text_key
            elif note.is_from_label_studio and len(texts) == 1:
                text_key = texts[0]
        if text_key is None:
            raise UserError(
                f"{note.place}: the record has no 'text' or 'tokens'. Pass a file of labelled notes, or name the key "
                "of its text with --label-key text=KEY."
            )
        if text_key not in find_fields(values, _DEFAULT_READ_SETTINGS, note.place).text:
            values["text"] = values.pop(text_key)
        for role, name in (("id", "id"), ("patient", "patient_id")):
            if key := self._user_key(values, role):
                values[name] = values.pop(key)

        document = find_fields(values, _DEFAULT_READ_SETTINGS, note.place).document(values, note.place)
        if isinstance(document, BadRecord):
            raise UserError(str(document))
        return document

    def _parse_entities(self, note: _Note, text: str) -> NoteEntities:
        entities = []
        for number, value in enumerate(note.entities, 1):
            if is_rejected(value):
                self._num_rejected += 1
            else:
                entity = parse_entity(value, f"{note.place}: entity {number}", text, self._user_keys)
                entities.append(self._name_type(entity))
        if note.is_from_label_studio or any(entity.keys.type == "labels" for entity in entities):
            label_studio.check_text_is_not_a_link(text, [entity.span.quote for entity in entities], note.place)
        rules = find_rules(note.record, note.span_keys[0], entities[0]) if entities else OffsetRules()
        return NoteEntities(text, entities, rules, note.record)

    def _name_type(self, entity: Entity) -> Entity:
        """Give a type that is a number its name. Without one, a label map must name it."""
        number = entity.value[entity.keys.type]
        if type(number) is not int or self._validator.is_text_only:
            return entity
        names = self._tag_names.of(entity.keys.type) or ()
        if 0 <= number < len(names):
            return entity._replace(span=entity.span._replace(type=names[number]))
        if not self._validator.settings.label_map:
            raise UserError(
                f"{entity.span.place} has a number for its type, and the file does not give its name. Pass "
                "--label-map with a YAML file of lines such as `1: PERSON`."
            )
        return entity
