"""Decide which keys of a record hold its text and its labels. Reading and redaction both use this."""

from typing import Any

from corpus.annotations import label_studio
from corpus.annotations.entities import find_span_keys, is_nested
from corpus.annotations.layouts import TEXT_KEYS, UserKeys, first_key, keys_by_name
from corpus.annotations.token_lists import TokenKeys, find_token_keys
from corpus.readers.field_names import canonical_name, metadata_role
from corpus.readers.fields import find_fields
from corpus.settings import ReadSettings
from runkit.errors import UserError

_DEFAULT_READ_SETTINGS = ReadSettings()


def is_labelled(record: dict[str, Any], user_keys: UserKeys) -> bool:
    """Return whether a record has a list of spans or of tags."""
    span_keys, token_keys = find_label_keys(record, user_keys)
    has_spans = any(record[key] == [] or is_nested(record[key]) for key in span_keys)
    return has_spans or bool(token_keys) or label_studio.is_label_studio_task(record)


def find_label_keys(record: dict[str, Any], user_keys: UserKeys) -> tuple[list[str], list[TokenKeys]]:
    """Return the keys of a record's spans, and those of its tokens and tags. At most one of the two is not empty."""
    span_keys, token_keys = find_span_keys(record, user_keys), find_token_keys(record, user_keys)
    if not span_keys or not token_keys:
        return span_keys, token_keys
    if "spans" in user_keys or "tags" in user_keys:
        return (span_keys, []) if "spans" in user_keys else ([], token_keys)
    spans = record[span_keys[0]]
    has_text = isinstance(record.get("text"), str)
    # `predict` writes its spans beside a record's other keys, and they must win even if there are none.
    if has_text and spans == [] and span_keys[0] in ("entities", token_keys[0].tags):
        return span_keys, []
    # Without a text, the offsets may count words.
    counts_characters = has_text or is_list_of_characters(record.get("tokens"))
    return (span_keys, []) if is_nested(spans) and counts_characters else ([], token_keys)


def find_text_key(values: dict[str, Any], entities: list[Any], place: str) -> str | None:
    """Return the key of a labelled record's text: one with a usual name, or else the one that the entities quote."""
    if usual_keys := find_fields(values, _DEFAULT_READ_SETTINGS, place).text:
        return usual_keys[0]
    texts = possible_texts(values)
    if key := first_key(keys_by_name(texts), TEXT_KEYS):
        return key
    if not may_have_any_text_key(entities):
        return None
    quotes = [str(entity["text"]) for entity in entities[:1] if isinstance(entity, dict) and entity.get("text")]
    candidates = [key for key, text in texts.items() if all(quote in text for quote in quotes)] or list(texts)
    if quotes and len(candidates) > 1:
        # A field such as the patient's name can repeat a mention.
        candidates = [key for key in candidates if texts[key] != quotes[0]]
    return candidates[0] if len(candidates) == 1 else None


def may_have_any_text_key(entities: list[Any]) -> bool:
    """Return whether entities are like Label Studio's, whose text has the key that the project chose."""
    return any(isinstance(entity, dict) and ("text" in entity or "labels" in entity) for entity in entities[:1])


def possible_texts(values: dict[str, Any]) -> dict[str, str]:
    """Return the strings of a record that are not metadata."""
    return {
        key: value
        for key, value in values.items()
        if isinstance(value, str) and not metadata_role(key) and key not in label_studio.BOOKKEEPING_KEYS
    }


def is_list_of_characters(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) and len(item) == 1 for item in value)


def join_characters(values: dict[str, Any], place: str) -> None:
    """Replace a list of characters, as HwaMei-Privacy has, with a text, in place."""
    keys = {canonical_name(key): key for key in values}
    if is_list_of_characters(values.get("text")):
        values["text"] = "".join(values["text"])
    if "tokens" not in keys or "text" in keys or isinstance(values.get("data"), str):
        return
    tokens = values.pop(keys["tokens"])
    if not is_list_of_characters(tokens):
        raise UserError(
            f"{place}: 'tokens' is not a list of single characters, and has no list of tags beside it. "
            "Give each token a tag, or name the key of the tags with --label-key tags=KEY."
        )
    values["text"] = "".join(tokens)
    if "patientid" not in keys and values.get("visit_id") is not None:
        # HwaMei-Privacy names no patient, and a visit's sections must stay together in a split.
        values["patient_id"] = values["visit_id"]
