"""Parse the entities of a JSON record: find the keys of each one's offsets, type and quoted mention."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from corpus.annotations.convention_choice import OffsetRules
from corpus.annotations.conventions import RawSpan
from corpus.annotations.layouts import (
    BROWSER_RULES,
    DOCCANO_RULES,
    INCLUSIVE_RULES,
    OTHER_SPAN_KEYS,
    QUOTE_KEYS,
    REJECTED_KEYS,
    SPAN_KEYS,
    SPAN_LAYOUTS,
    TYPE_KEYS,
    SpanLayout,
    UserKeys,
    first_key,
    keys_by_name,
)
from corpus.annotations.offsets import parse_integer, parse_raw_span
from corpus.readers.field_names import canonical_name
from runkit.errors import UserError

# `convert --to doccano` sets this key to 2 in a record with CRLF, to say that its offsets count both characters.
CRLF_WIDTH_KEY = "crlf_width"
# How far from its stated place a mention is looked for.
_MAX_DRIFT = 2000


class EntityKeys(NamedTuple):
    """Where an entity keeps its values: keys of an object, or indices of a list."""

    start: Any
    end: Any
    type: Any
    quote: Any
    rules: OffsetRules


class Entity(NamedTuple):
    """An entity of a record, as it is written and as it is parsed."""

    value: Any
    keys: EntityKeys
    span: RawSpan


def find_entity_keys(entity: Any, user_keys: UserKeys, text: str = "") -> EntityKeys | None:
    """Return the keys of an entity in any layout, or None if it has no offsets."""
    if isinstance(entity, list):
        return _find_indices(entity, text)
    if not isinstance(entity, dict):
        return None
    keys = keys_by_name(entity)
    layout = _find_layout(keys, user_keys)
    if layout is None:
        return None
    quote_key = first_key(keys, (user_keys.get("mention"), *QUOTE_KEYS, *layout.quotes))
    type_key = first_key(keys, (name for name in (user_keys.get("type"), *TYPE_KEYS) if name not in layout.quotes))
    return EntityKeys(keys[layout.start], keys.get(layout.end or ""), type_key, quote_key, layout.rules)


def _find_layout(keys: dict[str, str], user_keys: UserKeys) -> SpanLayout | None:
    for layout in SPAN_LAYOUTS:
        if user_keys.get("start") in keys:
            layout = layout._replace(start=user_keys["start"])
        if user_keys.get("end") in keys:
            layout = layout._replace(end=user_keys["end"])
        if all(name in keys for name in (layout.start, layout.end, layout.marker) if name):
            return layout
    return None


def _find_indices(entity: list[Any], text: str) -> EntityKeys | None:
    """Read a list of a start, an end, a type and perhaps the mention, in any order that keeps start before end."""
    numbers = [index for index, item in enumerate(entity) if parse_integer(item) is not None]
    # A type or a mention can be made of digits too.
    offsets = [index for index in numbers if not isinstance(entity[index], str)] or numbers[:2]
    others = [index for index in range(len(entity)) if index not in offsets]
    if len(offsets) != 2 or len(others) not in (1, 2) or not all(isinstance(entity[index], str) for index in others):
        return None
    start, end = offsets
    if len(others) == 1:
        return EntityKeys(start, end, others[0], None, OffsetRules())
    offset = parse_integer(entity[start]) or 0
    length = (parse_integer(entity[end]) or 0) - offset

    def likeness_to_mention(index: int) -> tuple[bool, bool, bool]:
        # A type such as 姓名 can stand in the text too.
        value = entity[index]
        return is_near(value, text, offset), abs(len(value) - length) <= 1, text.startswith(value, offset)

    type_index, quote_index = sorted(others, key=likeness_to_mention)
    return EntityKeys(start, end, type_index, quote_index, OffsetRules())


def parse_entity(entity: Any, place: str, text: str, user_keys: UserKeys) -> Entity:
    """Parse one entity of any layout. A type that is a number is returned as its digits."""
    keys = find_entity_keys(entity, user_keys, text)
    if keys is None or keys.type is None:
        raise UserError(
            f"{place} needs whole numbers for 'start' and 'end', and a name for 'type'. "
            "If it has other keys, name them with --label-key, as in --label-key start=from."
        )
    start, span_type = entity[keys.start], entity[keys.type]
    end = None if keys.end is None else entity[keys.end]
    quote = None if keys.quote is None else entity[keys.quote]
    if isinstance(span_type, list) and span_type:  # Label Studio has a list of labels.
        span_type = span_type[0]
    if type(span_type) is int:
        span_type = str(span_type)
    if end is None and isinstance(quote, str) and (offset := parse_integer(start)) is not None:
        end = offset + len(quote)
    return Entity(entity, keys, parse_raw_span(place, start, end, span_type, quote))


def is_rejected(entity: Any) -> bool:
    return isinstance(entity, dict) and any(entity.get(key) is True for key in REJECTED_KEYS)


def find_span_keys(record: dict[str, Any], user_keys: UserKeys) -> list[str]:
    """Return the keys that hold a record's spans. There are several only if Label Studio had several label sets."""
    # A table writes a note without spans as a null.
    keys = {canonical_name(key): key for key in record}
    # `predict` keeps a record's other keys, so its 'entities' must win over the true labels even when it is empty.
    if key := first_key(keys, (user_keys.get("spans"), "entities")):
        return [key]
    usual_keys = [keys[name] for name in SPAN_KEYS if name in keys]
    other_keys = [key for key, value in record.items() if key not in usual_keys and holds_spans(key, value)]
    # A list of plain values holds the classes of the whole note, and not spans.
    nested_keys = [key for key in usual_keys if is_nested(record[key])] + other_keys
    label_studio_keys = [key for key in nested_keys if _is_from_label_studio(record[key])]
    return label_studio_keys or nested_keys[:1] or usual_keys[:1]


def holds_spans(key: str, value: Any) -> bool:
    """Return whether a key that is not in `SPAN_KEYS` holds spans. Under an unknown key they must quote their text."""
    if not isinstance(value, list) or not value:
        return False
    if _is_from_label_studio(value):
        return True
    keys = find_entity_keys(value[0], {})
    if keys is None or keys.type is None or type(value[0][keys.start]) is not int:
        return False
    return canonical_name(key) in OTHER_SPAN_KEYS or (isinstance(value[0], dict) and keys.quote is not None)


def is_nested(value: Any) -> bool:
    """Return whether `value` is a list or an object that holds lists or objects."""
    items = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list) and any(isinstance(item, dict | list) for item in items)


def _is_from_label_studio(value: Any) -> bool:
    first = value[0] if isinstance(value, list) else None
    return isinstance(first, dict) and "end" in first and isinstance(first.get("labels"), list)


def list_entities(value: Any, key: str, place: str) -> list[Any]:
    """Return the entities in the value of a span key as a list."""
    if not value or isinstance(value, list):
        return value or []
    if isinstance(value, dict):
        if all(isinstance(mentions, dict) for mentions in value.values()):
            return list(_cluener_entities(value))
        # `datasets` stores a sequence of objects as an object of lists.
        if all(isinstance(column, list) for column in value.values()) and len(set(map(len, value.values()))) == 1:
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    raise UserError(f"{place}: '{key}' is not a list. Write a list of spans, each with start, end and type.")


def _cluener_entities(value: dict[str, dict[str, Any]]) -> Iterator[Any]:
    """Yield the entities of CLUENER's {type: {mention: [[start, end], ...]}}."""
    for span_type, mentions in value.items():
        for mention, ranges in mentions.items():
            for offsets in ranges if isinstance(ranges, list) else [ranges]:
                start, end = offsets if isinstance(offsets, list) and len(offsets) == 2 else (None, None)
                yield {"start": start, "end": end, "type": span_type, "text": mention}


def find_rules(record: dict[str, Any], span_key: str, entity: Entity) -> OffsetRules:
    """Return what the format of a record says about its offsets. `entity` is the first one under `span_key`."""
    rules = entity.keys.rules
    is_own_key = canonical_name(span_key) == "entities"
    if isinstance(record.get(span_key), dict) and entity.keys.quote and rules == OffsetRules():
        rules = INCLUSIVE_RULES if canonical_name(span_key) == "label" else rules  # CLUENER
    elif isinstance(entity.value, list) and not is_own_key:
        rules = DOCCANO_RULES
    elif rules == OffsetRules() and (not is_own_key or entity.keys.type == "label"):
        rules = BROWSER_RULES
    # An export from Doccano has 'Comments', and may have kept the key from a file that was imported.
    if record.get(CRLF_WIDTH_KEY) == 2 and "Comments" not in record:
        rules = rules._replace(crlf_varies=False)
    return rules


def is_near(mention: str, text: str, offset: int) -> bool:
    """Return whether `mention` stands in the text at about this offset."""
    return text.find(mention, max(offset - _MAX_DRIFT, 0), max(offset, 0) + len(mention) + _MAX_DRIFT) >= 0
