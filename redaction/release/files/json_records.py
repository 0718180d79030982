"""De-identify one parsed JSON value: a record, a wrapper around records, or a labelled note."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from corpus.annotations.json_shapes import SPAN_KEYS, is_label_studio_task
from corpus.readers.field_names import canonical_name, metadata_role
from corpus.readers.formats.json_records import get_dotted
from redaction.release.files.context import RewriteContext
from redaction.release.files.json_labels import find_entities, find_text_areas, rewrite_labelled_note
from runkit.errors import UserError

JsonObject = dict[str, Any]


def rewrite_json_record(context: RewriteContext, value: Any, location: str) -> Any:
    """Return the de-identified form of a top-level value, and leave `value` unchanged."""
    if isinstance(value, dict) and any(map(_is_nested, value.values())):
        # Labels are updated in place.
        value = deepcopy(value)
    return _RecordRewriter(context, location).rewrite(value, inherited={}, path="")


class _RecordRewriter:
    """Walks one top-level value.

    In its methods, `path` is the dotted path to the current object, such as "meta.", and `inherited` holds the fields
    of the objects around it, which may say who the patient is.
    """

    def __init__(self, context: RewriteContext, location: str) -> None:
        self._context = context
        self._location = location
        named_fields = (*context.settings.named_fields(), *context.settings.also_field)
        self._dotted_names = [name for name in named_fields if "." in name]

    def rewrite(self, value: Any, inherited: JsonObject, path: str) -> Any:
        if isinstance(value, list):
            return [self.rewrite(item, inherited, path) for item in value]
        if not isinstance(value, dict):
            return value

        flat_fields = {self._field_name(path, key): item for key, item in value.items() if not _is_nested(item)}
        dotted_fields = self._dotted_metadata(value) if not path else {}
        known_fields = inherited | dotted_fields | flat_fields
        if is_label_studio_task(value):
            return self._rewrite_label_studio_task(value, known_fields)

        labels = [item for key, item in value.items() if canonical_name(key) in SPAN_KEYS]
        if not self._context.text_fields(known_fields, self._location) and labels:
            # HwaMei keeps the text of a labelled note under "tokens", and doccano under "data".
            text_keys = [key for key in ("tokens", "data") if key in flat_fields]
            if text_keys and value[text_keys[0]]:
                return self._rewrite_with_text_under(text_keys[0], value, inherited, path)
        return self._rewrite_object(value, known_fields, labels, path)

    def _rewrite_label_studio_task(self, task: JsonObject, known_fields: JsonObject) -> JsonObject:
        labels = [task.get("annotations"), task.get("predictions"), task.get("drafts")]
        for lines in find_text_areas(labels):
            lines[:] = [self._context.rewrite_text(str(line), self._location) for line in lines]
        data = self._rewrite_object(task["data"], known_fields | task["data"], labels, "data.")
        return task | {"data": data}

    def _rewrite_with_text_under(
        self, text_key: str, value: JsonObject, inherited: JsonObject, path: str
    ) -> JsonObject:
        """Rewrite a note whose text is a string or a list of characters under another key than "text"."""
        note = {key: item for key, item in value.items() if key != text_key}
        note["text"] = "".join(value[text_key])
        new_note = self.rewrite(note, inherited, path)
        result = {key: new_note.get(key) for key in value}
        result[text_key] = list(new_note["text"]) if isinstance(value[text_key], list) else new_note["text"]
        return result

    def _rewrite_object(self, value: JsonObject, known_fields: JsonObject, labels: list[Any], path: str) -> JsonObject:
        """Rewrite each field of an object. The spans in `labels` belong to its first text field, and move with it."""
        context = self._context
        record = context.document(known_fields, self._location)
        text_fields = context.text_fields(known_fields, self._location)
        entities = list(find_entities(labels))
        if text_fields and not entities and any(map(_may_hold_spans, labels)):
            raise UserError(f"{self._location}: the labels are in a shape whose spans cannot be moved. Remove them.")
        inherited = {
            name: item for name, item in known_fields.items() if name not in text_fields and metadata_role(name) != "id"
        }

        result = dict(value)
        for key, item in value.items():
            name = self._field_name(path, key)
            follows_the_text = key == "tokens" or (canonical_name(key) in SPAN_KEYS and bool(entities))
            if name in text_fields and isinstance(item, list):
                result[key] = [context.editor.deidentify_note(replace(record, text=str(line))).text for line in item]
            elif name in text_fields:
                result[key] = self._rewrite_note(name, item, known_fields, entities if name == text_fields[0] else [])
            elif text_fields and follows_the_text:
                continue
            elif _is_nested(item) and not context.is_also_field(name):
                result[key] = self.rewrite(item, inherited, f"{path}{key}.")
            else:
                result[key] = context.rewrite_field(name, item, record)

        text_changed = bool(text_fields) and result.get(text_fields[0]) != value.get(text_fields[0])
        if text_changed and isinstance(value.get("tokens"), list):
            result["tokens"] = _tokenize_like(value["tokens"], result[text_fields[0]])
        return result

    def _rewrite_note(self, name: str, old_value: Any, known_fields: JsonObject, entities: list[Any]) -> Any:
        """Return the new value of a text field. One that needs no change keeps its JSON type."""
        note = self._context.document(known_fields, self._location, name)
        if not note.text:
            return old_value
        new_text = rewrite_labelled_note(self._context.editor, note, entities, self._location)
        return old_value if new_text == note.text else new_text

    def _field_name(self, path: str, key: str) -> str:
        """Return the key's dotted path if a flag names it that way, or else the key."""
        return path + key if path + key in self._dotted_names else key

    def _dotted_metadata(self, value: JsonObject) -> JsonObject:
        """Return the nested fields that flags name by their path, such as a patient id, apart from text fields."""
        names = [name for name in self._dotted_names if name not in self._context.settings.text_field]
        return {name: item for name in names if (item := get_dotted(value, name)) is not None}


def _tokenize_like(old_tokens: list[Any], text: str) -> list[str]:
    """Split `text` into characters if the old tokens were characters, or else into words."""
    return list(text) if all(len(str(token)) == 1 for token in old_tokens) else text.split()


def _is_nested(value: Any) -> bool:
    """Return whether `value` is an object, or a list that holds objects or lists."""
    if isinstance(value, list):
        return any(isinstance(item, dict | list) for item in value)
    return isinstance(value, dict)


def _may_hold_spans(label: Any) -> bool:
    """Return whether `label` is an object of lists or objects, such as {"name": {"赵敏": [[0, 1]]}}."""
    return isinstance(label, dict) and any(isinstance(item, dict | list) for item in label.values())
