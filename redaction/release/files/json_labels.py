"""Keep the labels of a JSON note in step with its text: spans move, and quoted mentions are replaced."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from corpus.annotations.convention_choice import UnsettledOffsets, choose_convention
from corpus.annotations.conventions import OffsetConvention, matches_quote, resolve
from corpus.annotations.entities import Entity, find_entity_keys, find_rules, holds_spans, is_rejected, parse_entity
from corpus.annotations.layouts import SPAN_KEYS
from corpus.annotations.offsets import strip_whitespace
from corpus.annotations.quotes import NoteEntities, with_quotes
from corpus.annotations.tag_names import TagNames
from corpus.annotations.tags import decode_tags, is_tag, join_tokens, parse_tags
from corpus.annotations.token_lists import TokenKeys, find_token_keys, name_tags
from corpus.document import Span
from corpus.folding import HAS_HAN
from corpus.readers.field_names import canonical_name
from corpus.settings import AnnotationSettings
from redaction.release.editing import Editor, Kind, Text
from redaction.release.markup import Piece, separator
from redaction.release.pages import edit_pieces
from runkit.errors import UserError
from runkit.progress import warn_once

JsonObject = dict[str, Any]
# The values that hold a note's labels, by their key.
Labels = dict[str, Any]

# These hold tokens even without a list of tags beside them.
_TOKEN_KEYS = ("tokens", "words", "chars", "characters")
_DEFAULT_SETTINGS = AnnotationSettings()


def find_labels(record: JsonObject) -> Labels:
    """Return the values of a record that may hold spans."""
    return {key: item for key, item in record.items() if canonical_name(key) in SPAN_KEYS or holds_spans(key, item)}


def find_entities(value: Any) -> Iterator[Any]:
    """Yield each entity at any depth: an object with a start offset, or a list such as [start, end, type]."""
    keys = find_entity_keys(value, {})
    # A list of strings is not a span, even if two of them are numbers.
    if keys and (isinstance(value, dict) or not isinstance(value[keys.start], str) or len(value) == 3):
        yield value
    else:
        for child in _children(value):
            yield from find_entities(child)


def rewrite_labelled_note(
    editor: Editor, note: Text, record: JsonObject, labels: Labels, location: str, tag_names: TagNames | None
) -> tuple[str, dict[int, set[Any]]]:
    """Return the note's de-identified text, and update the entities in `labels` in place to match it.

    The second result has the keys that were written anew in each entity, by the entity's `id()`.
    """
    groups = [_read_spans(note.text, record, key, value, location) for key, value in labels.items()]
    entities = [item for group in groups for item in group]
    accepted = [(entity, span) for entity, span, _ in entities if not is_rejected(entity.value)]
    old_spans = [_with_type_name(span, entity, tag_names) for entity, span in accepted]
    anonymized = editor.deidentify(replace(note, spans=tuple(old_spans)))

    moved_keys = {}
    for entity, old_span, convention in entities:
        new_span = anonymized.map_span(old_span)
        old_mention = note.text[old_span.start : old_span.end]
        new_values = dict.fromkeys(_quote_keys(entity, old_mention), anonymized.text[new_span.start : new_span.end])
        new_offsets = convention.from_exclusive(new_span.start, new_span.end)
        for key, offset in zip((entity.keys.start, entity.keys.end), new_offsets, strict=True):
            if key is not None:
                # An offset that was written as a string stays a string.
                new_values[key] = type(entity.value[key])(offset)
        for key, new_value in new_values.items():
            entity.value[key] = new_value
        moved_keys[id(entity.value)] = set(new_values)
    return anonymized.text, moved_keys


def _read_spans(
    text: str, record: JsonObject, key: str, value: Any, location: str
) -> list[tuple[Entity, Span, OffsetConvention]]:
    """Return the entities under one key, each with its checked span and the convention of its offsets."""
    values = enumerate(find_entities(value), 1)
    entities = [parse_entity(entity, f"{location}: entity {number}", text, {}) for number, entity in values]
    if not entities:
        return []
    (raw_note,) = with_quotes([NoteEntities(text, entities, find_rules(record, key, entities[0]), record)])
    try:
        # A guess could leave a part of a labelled name in the text.
        convention = choose_convention([raw_note], _DEFAULT_SETTINGS, may_weigh_edges=False)
    except UnsettledOffsets as error:
        raise UserError(f"{error} `redact` has no such flag: run `bingli convert`, and redact its output.") from error

    checked = []
    for entity, span in zip(entities, resolve(text, raw_note.spans, convention), strict=True):
        if span is None:
            raise UserError(
                f"{entity.span.place} does not fit its note. Fix it, or run `bingli convert --skip-bad-spans`."
            )
        checked.append((entity, strip_whitespace(text, span), convention))
    return checked


def _quote_keys(entity: Entity, mention: str) -> list[Any]:
    """Return the keys under which an entity quotes its mention."""
    start, end, type_key, quote_key, _ = entity.keys
    items = entity.value.items() if isinstance(entity.value, dict) else enumerate(entity.value)
    strings = {key: item for key, item in items if isinstance(item, str) and key not in (start, end, type_key)}
    keys = [key for key, item in strings.items() if matches_quote(mention, item)]
    return keys if quote_key is None else [quote_key, *keys]


def _with_type_name(span: Span, entity: Entity, tag_names: TagNames | None) -> Span:
    number = entity.value[entity.keys.type]
    if type(number) is not int:
        return span
    names = _name_numbers([number], entity.keys.type, tag_names)
    if names is None:
        raise UserError(
            f"{entity.span.place} has a number for its type, which does not show whether to hide it. "
            "Run `bingli convert` with --label-map, and redact its output."
        )
    return span._replace(type=names[0])


def _name_numbers(tags: list[Any], key: str, tag_names: TagNames | None) -> list[str] | None:
    """Return the names of tags or types that may be numbers, or None if they are not known."""
    names = name_tags(tags, None)
    if names is None and tag_names:
        names = name_tags(tags, tag_names.of(key))
    return names


def find_token_lists(record: JsonObject) -> dict[str, TokenKeys | None]:
    """Return the key of each list of tokens in a record, with the keys of the pair if it has tags."""
    pairs: dict[str, TokenKeys | None] = {keys.tokens: keys for keys in find_token_keys(record, {})}
    untagged = [key for key in _TOKEN_KEYS if _is_list_of_strings(record.get(key))]
    return {key: pairs.get(key) for key in (*pairs, *untagged) if record[key]}


def rewrite_tokens(
    editor: Editor, record: Text, note: JsonObject, key: str, tag_names: TagNames | None, kind: Kind = Kind.NOTE
) -> list[str]:
    """De-identify the tokens in `note[key]` as one text. Their number stays the same, so their tags still fit."""
    tokens: list[str] = note[key]
    has_spaces = not any(map(HAS_HAN.search, tokens)) and any(len(token) > 1 for token in tokens)
    text, token_ranges = join_tokens(tokens, [has_spaces] * len(tokens))
    pieces, previous_end = [], 0
    for token, (start, end) in zip(tokens, token_ranges, strict=True):
        pieces += [separator(text[previous_end:start]), Piece(0, 0, token)]
        previous_end = end

    spans: list[Span] = []
    for names, joins_bare_tags in _tag_lists(note, key, tag_names):
        spans += decode_tags(map(parse_tags(names).__getitem__, names), token_ranges, joins_bare_tags)
    edit_pieces(pieces, replace(record, kind=kind, spans=tuple(spans)), editor)
    return [piece.text if piece.new_text is None else piece.new_text for piece in pieces[1::2]]


def _tag_lists(note: JsonObject, token_key: str, tag_names: TagNames | None) -> Iterator[tuple[Sequence[str], bool]]:
    """Yield each list of tags that fits the tokens, and whether its bare tags in a row are one mention."""
    pair = find_token_lists(note)[token_key]
    for key, tags in note.items():
        if key == token_key or not isinstance(tags, list) or len(tags) != len(note[token_key]):
            continue
        if pair and key == pair.tags:
            if names := _name_numbers(tags, key, tag_names):
                yield names, pair.joins_bare_tags
            else:
                warn_once(
                    "some tags are numbers without names, so only the detectors decide what is hidden. "
                    "To use the tags, run `bingli convert` with --tag-names, and redact its output."
                )
        elif _is_list_of_strings(tags):
            yield [tag if is_tag(tag) else "O" for tag in tags], True


def _is_list_of_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()
