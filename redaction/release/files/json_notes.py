"""Find the text that a JSON object's labels belong to, and rewrite it with them. Refuse labels that cannot move."""

from typing import Any

from corpus.annotations.entities import is_nested
from corpus.annotations.label_studio import ANNOTATION_KEYS
from corpus.annotations.record_keys import find_text_key, is_list_of_characters, may_have_any_text_key
from corpus.annotations.tag_names import TagNames
from redaction.release.editing import Kind, Text
from redaction.release.files.json_labels import (
    JsonObject,
    Labels,
    find_entities,
    find_token_lists,
    rewrite_labelled_note,
    rewrite_tokens,
)
from redaction.release.records import RecordEditor, as_own_note
from runkit.errors import UserError


class LabelledNoteRewriter:
    """Rewrites the labelled notes in one top-level value.

    Attributes:
        moved_keys: The keys of the offsets and mentions that have moved with their note, by their entity's `id()`.
    """

    def __init__(self, records: RecordEditor, location: str, tag_names: TagNames | None) -> None:
        self._records = records
        self._location = location
        self._tag_names = tag_names
        self.moved_keys: dict[int, set[Any]] = {}

    def rewrite(self, value: JsonObject, text_key: str | None, labels: Labels, record: Text) -> JsonObject:
        """Return the new values of an object's labelled note and of its tokens, and update `labels` in place."""
        editor = self._records.editor
        entities = [entity for label in labels.values() for entity in find_entities(label)]
        token_keys = find_token_lists(value)
        if text_key is None and (entities or any(map(_may_hold_spans, labels.values()))):
            text_key = _find_labelled_text(value, labels, entities, self._location)
        # Tags fit only as long as the number of tokens stays the same.
        loses_tags = any(
            pair and (isinstance(value[key], str) or (entities and key == text_key)) for key, pair in token_keys.items()
        )
        if loses_tags or (text_key and any(map(_cannot_move, labels.values()))):
            raise UserError(
                f"{self._location}: the labels are in a shape whose spans cannot be moved. "
                "Remove them, or run `bingli convert` and redact its output."
            )
        if text_key is None or not entities:
            return {key: rewrite_tokens(editor, record, value, key, self._tag_names) for key in token_keys}

        old_value = value[text_key]
        old_text = _join_lines_or_characters(old_value)
        note = as_own_note(record, old_text)
        new_text, moved_keys = rewrite_labelled_note(editor, note, value, labels, self._location, self._tag_names)
        self.moved_keys |= moved_keys
        self._records.count_field(text_key, "unchanged" if new_text == old_text else "rewritten")
        new_values: JsonObject = {text_key: _split_like(old_value, new_text)}
        for key in (key for key in token_keys if key != text_key):
            tokens = rewrite_tokens(editor, record, value, key, self._tag_names, Kind.VALUE)
            # Tokens with tags must keep their number.
            keeps_number = new_text == old_text or token_keys[key]
            new_values[key] = tokens if keeps_number else _tokenize_like(value[key], new_text)
        return new_values


def _find_labelled_text(value: JsonObject, labels: Labels, entities: list[Any], location: str) -> str | None:
    """Return the key of the text that the entities point into, if it is not a usual text field."""
    # HwaMei keeps the text of a labelled note under "tokens".
    if value.get("tokens") and not is_nested(value["tokens"]):
        if isinstance(value["tokens"], list) and not is_list_of_characters(value["tokens"]):
            raise UserError(f"{location}: the offsets may count words, so the spans cannot be moved. Remove them.")
        return "tokens"

    # Entities further down can belong to a note of their own, except in a Label Studio task.
    is_task = all(key in labels for key in ANNOTATION_KEYS)
    items = {id(item) for label in labels.values() if isinstance(label, list) for item in label}
    own_entities = [entity for entity in entities if is_task or id(entity) in items]
    fields = {key: item for key, item in value.items() if key not in labels and not is_nested(item)}
    text_key = find_text_key(fields, own_entities, location)
    if text_key is None and may_have_any_text_key(own_entities):
        raise UserError(f"{location}: it is not clear which field the labels point into. Name it with --text-field.")
    return text_key


def _join_lines_or_characters(value: Any) -> str:
    if not isinstance(value, list):
        return str(value)
    return ("" if is_list_of_characters(value) else "\n").join(map(str, value))


def _split_like(old_value: Any, text: str) -> Any:
    """Do the opposite of `_join_lines_or_characters`."""
    if not isinstance(old_value, list):
        return text
    return list(text) if is_list_of_characters(old_value) else text.split("\n")


def _tokenize_like(old_tokens: list[Any], text: str) -> list[str]:
    """Split `text` into characters if the old tokens were characters, or else into words."""
    return list(text) if all(len(str(token)) == 1 for token in old_tokens) else text.split()


def _may_hold_spans(label: Any) -> bool:
    """Return whether `label` is an object of lists or objects, such as {"name": {"赵敏": [[0, 1]]}}."""
    return isinstance(label, dict) and any(isinstance(item, dict | list) for item in label.values())


def _cannot_move(label: Any) -> bool:
    """Return whether `label` has the mentions as keys, or the offsets of all its spans in one list."""
    if not _may_hold_spans(label):
        return False
    first = next(find_entities(label), None)
    return first is None or first is label
