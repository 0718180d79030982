"""De-identify one parsed JSON value: a record, a wrapper around records, or a labelled note.

Every key and every value is visited, at any depth.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from corpus.annotations.label_studio import ANNOTATION_KEYS, is_label_studio_task
from corpus.annotations.tag_names import TagNames
from corpus.readers.field_names import canonical_name, is_person_field
from corpus.readers.fields import is_inherited_field
from corpus.readers.formats.json_records import get_dotted
from redaction.detection.clues import fits_type
from redaction.identity import field_type
from redaction.release.editing import Text
from redaction.release.fhir.resources import deidentify_resource
from redaction.release.files import json_shapes
from redaction.release.files.json_labels import Labels, find_labels
from redaction.release.files.json_notes import LabelledNoteRewriter
from redaction.release.grids import learn_from_grid
from redaction.release.records import RecordEditor

JsonObject = dict[str, Any]

# More objects than this side by side are separate records, and not the parts of one.
_MAX_PARTS = 50
# Inside a field such as "address", these say what kind of value it is.
_QUALIFIER_KEYS = ("use", "vr", "type", "system", "relation", "relationship", "sex", "gender", "类型", "关系", "性别")


def rewrite_json_record(records: RecordEditor, value: Any, location: str, tag_names: TagNames | None = None) -> Any:
    """Return the de-identified form of a top-level value, and leave `value` unchanged.

    `tag_names` says which of the labels that are numbers mean PHI.
    """
    if isinstance(value, dict) and any(map(_is_nested, value.values())):
        # Labels are updated in place.
        value = deepcopy(value)
    return _RecordRewriter(records, location, tag_names).rewrite(value, _Place())


@dataclass(frozen=True)
class _Place:
    """Where a value stands in the top-level value."""

    # The name of its field, and the dotted path to the objects inside it, such as "meta.".
    name: str = ""
    path: str = ""
    # The record around it, and whether it is a part of that record or one of many separate ones.
    record: Text | None = None
    is_part: bool = False
    # The fields of the objects around it that say who the patient is.
    inherited: JsonObject | None = None
    # The PHI type of a field around it, such as "address".
    phi_type: str | None = None
    # Whether it is inside an object that holds bytes, as Node.js writes them.
    is_buffer: bool = False


class _RecordRewriter:
    """Walks one top-level value."""

    def __init__(self, records: RecordEditor, location: str, tag_names: TagNames | None) -> None:
        self._records = records
        self._location = location
        settings = records.settings
        named_fields = (*settings.named_fields(), *settings.also_field, *settings.keep_field)
        self._dotted_names = [name for name in named_fields if "." in name]
        self._labelled_notes = LabelledNoteRewriter(records, location, tag_names)
        # The new text of each run of rich text, by the `id()` of its object.
        self._edited_runs: dict[int, JsonObject] = {}

    def rewrite(self, value: Any, place: _Place) -> Any:
        if isinstance(value, list):
            return self._rewrite_list(value, place)
        if not isinstance(value, dict):
            record = place.record or self._records.file
            return self._records.rewrite_field(place.name, value, record, place.phi_type)
        if isinstance(value.get("resourceType"), str):
            return deidentify_resource(value, self._records.editor, self._location, self._records.file)
        if is_label_studio_task(value):
            labels = {key: value.get(key) for key in (*ANNOTATION_KEYS, "predictions", "drafts")}
            inherited = (place.inherited or {}) | _flat(value)
            record = self._records.record(inherited | _flat(value["data"]), self._location)
            place = replace(place, record=record, is_part=True, inherited=inherited)
            data = self._rewrite_object(value["data"], labels, replace(place, path="data."))
            return self._rewrite_object(value, {}, place, done={"data": data})
        return self._rewrite_object(value, find_labels(value), place)

    def _rewrite_list(self, items: list[Any], place: _Place) -> list[Any]:
        record = place.record or self._records.file
        if moved := self._labelled_notes.moved_keys.get(id(items)):
            return [item if index in moved else self._records.rewrite_name(item) for index, item in enumerate(items)]
        if items and type(items[0]) is int:
            new_items = json_shapes.rewrite_date_list(items, record, self._records)
            new_items = new_items or json_shapes.rewrite_byte_list(items, record, self._records, place.is_buffer)
            if new_items is not None:
                return new_items
        self._edited_runs |= json_shapes.join_rich_text(items, record, self._records)
        rows = [item for item in items if isinstance(item, list) and not _is_nested(item)]
        learn_from_grid(
            rows or [[item for item in items if isinstance(item, str)][:_MAX_PARTS]], record, self._records.editor
        )
        json_shapes.learn_from_sequence(items[:_MAX_PARTS], record, self._records)
        if len(items) > _MAX_PARTS:
            place = replace(place, is_part=False)
        return [self.rewrite(item, place) for item in items]

    def _rewrite_object(
        self, value: JsonObject, labels: Labels, place: _Place, done: JsonObject | None = None
    ) -> JsonObject:
        """Rewrite each field of an object, except those in `done`. The spans in `labels` move with its first note."""
        records = self._records
        done = (done or {}) | self._edited_runs.get(id(value), {})
        done |= {key: value[key] for key in self._labelled_notes.moved_keys.get(id(value), ())}
        if value.get("_type") == "ClassLabel" and isinstance(value.get("names"), list):
            # In a dataset_info.json, these are the names of tags, and not of people.
            done["names"] = [records.rewrite_name(str(name)) for name in value["names"]]
        names = {key: place.path + key if place.path + key in self._dotted_names else key for key in value}
        fields = {names[key]: item for key, item in _flat(value).items() if key not in done}
        known_fields = (place.inherited or {}) | (self._dotted_metadata(value) if not place.path else {}) | fields
        record = self._record(known_fields, place)
        text_fields = [name for name in records.text_fields(known_fields) if name in fields]
        types = records.field_types(fields, record, holder=place.name)
        json_shapes.learn_from_columns(value, record, records)
        json_shapes.learn_from_nested_label(value, record, records)
        records.column_titles.learn(fields, record)
        done |= json_shapes.rewrite_date_fields(value, record, records) if len(value) >= 3 else {}

        text_key = next((key for key in value if names[key] in text_fields[:1] and names[key] not in types), None)
        done |= self._labelled_notes.rewrite(value, text_key, labels, record)

        inherited = {
            name: item for name, item in known_fields.items() if records.is_id_field(name) or is_inherited_field(name)
        }
        has_few_parts = sum(map(_is_nested, value.values())) <= _MAX_PARTS
        result = {}
        for key, item in value.items():
            name = names[key]
            if key in done:
                new_item = done[key]
            elif name in text_fields and name not in types:
                new_item = self._rewrite_note(name, item, record)
            elif records.is_kept_field(name) or (_is_nested(item) and records.is_also_field(name)):
                new_item = records.rewrite_field(name, item, record, types.get(name))
            else:
                phi_type = types.get(name) or self._type_from_outside(name, item, place)
                inner = _Place(
                    name,
                    f"{place.path}{key}.",
                    record,
                    has_few_parts,
                    inherited,
                    phi_type,
                    value.get("type") == "Buffer",
                )
                new_item = self.rewrite(item, inner)
            result[records.rewrite_name(key)] = new_item
        return result

    def _record(self, known_fields: JsonObject, place: _Place) -> Text:
        record = self._records.record(known_fields, self._location, place.record if place.is_part else None, place.name)
        if place.record and not place.is_part:
            record.reads_from += place.record.scopes
        return record

    def _type_from_outside(self, name: str, item: Any, place: _Place) -> str | None:
        """Return the PHI type of a nested field, such as "address", or of a value inside one."""
        if _is_nested(item):
            # "patient" and "doctor" hold all kinds of fields.
            is_group = self._records.is_id_field(name) or is_person_field(name)
            return place.phi_type if is_group else field_type(name) or place.phi_type
        if canonical_name(name) in _QUALIFIER_KEYS:
            return None
        if place.phi_type:
            return place.phi_type
        # In a table that is keyed by column and then by row, or in {"doctor": {"display": ...}}.
        outer_type = field_type(place.name)
        is_row_number = name.isdecimal()
        return outer_type if outer_type and (is_row_number or fits_type(str(item), outer_type)) else None

    def _rewrite_note(self, name: str, value: Any, record: Text) -> Any:
        if isinstance(value, list):
            return [self._records.rewrite_note(name, line, record) for line in value]
        return self._records.rewrite_note(name, value, record)

    def _dotted_metadata(self, value: JsonObject) -> JsonObject:
        """Return the nested fields that flags name by their path, such as a patient id, apart from text fields."""
        names = [name for name in self._dotted_names if name not in self._records.settings.text_field]
        return {name: item for name in names if (item := get_dotted(value, name)) is not None}


def _flat(value: JsonObject) -> JsonObject:
    return {key: item for key, item in value.items() if not _is_nested(item)}


def _is_nested(value: Any) -> bool:
    """Return whether `value` is an object, or a list that holds objects or lists."""
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)
