"""Read records that hold a list of tokens and an equally long list of tags, such as `tokens` and `ner_tags`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from corpus.annotations.layouts import TOKEN_KEYS, TOKEN_LAYOUTS, TokenLayout, UserKeys, first_key, keys_by_name
from corpus.annotations.tags import (
    align_tokens,
    decode_tags,
    guess_spaces,
    is_tag,
    join_tokens,
    parse_tags,
    uses_spaces,
)
from corpus.document import Span
from runkit.errors import UserError
from runkit.progress import warn_once

# A data frame can write 3 as 3.0.
_NUMBER = re.compile(r"-?[0-9]{1,9}(?:\.0)?")
# These hold the tags of other tasks, as in CoNLL-2003.
_NOT_ENTITY_TAGS = ("postags", "pos", "chunktags", "chunks")
# A list of strings under one of these can also be the lines of a note.
_AMBIGUOUS_TOKEN_KEYS = ("text", "sentence")


class TokenKeys(NamedTuple):
    """Where a record keeps its tokens and their tags."""

    tokens: str
    tags: str
    joins_bare_tags: bool = True


class TaggedTokens(NamedTuple):
    """The tokens of one record, with the name of each one's tag."""

    tokens: list[str]
    tags: list[str]
    joins_bare_tags: bool
    # The text that the tokens came from, if the record has it.
    text: str | None
    place: str


def find_token_keys(record: dict[str, Any], user_keys: UserKeys) -> list[TokenKeys]:
    """Return each pair of a list of tokens and a list of tags in a record. The first is the one to read."""
    lists = {key: value for key, value in record.items() if isinstance(value, list)}
    keys = keys_by_name({key: value for key, value in lists.items() if _has_only(value, str | int | float | None)})
    if not keys:
        return []
    token_keys = {name: key for name, key in keys.items() if _has_only(record[key], str)}
    layouts: Sequence[TokenLayout] = TOKEN_LAYOUTS
    if user_keys.get("tokens") in keys or user_keys.get("tags") in keys:
        token_names = (user_keys.get("tokens", ""), *TOKEN_KEYS)
        layouts = (TokenLayout(token_names, (user_keys.get("tags", ""), *layouts[-1].tags)),)

    pairs: dict[str, TokenKeys] = {}
    for layout in layouts:
        tokens_key, tags_key = first_key(token_keys, layout.tokens), first_key(keys, layout.tags)
        if tokens_key and not tags_key and layout is layouts[-1]:
            other_keys = (key for name, key in token_keys.items() if name not in _NOT_ENTITY_TAGS and key != tokens_key)
            tags_key = next((key for key in other_keys if _fit_as_tags(record[key], record[tokens_key])), None)
        if not tokens_key or not tags_key:
            continue
        may_be_lines = tokens_key in map(token_keys.get, _AMBIGUOUS_TOKEN_KEYS)
        if not may_be_lines or _look_like_tags(record[tags_key], record[tokens_key]):
            pairs.setdefault(tokens_key, TokenKeys(tokens_key, tags_key, layout.joins_bare_tags))
    return list(pairs.values()) or _find_tagged_text(record, keys)


def _find_tagged_text(record: dict[str, Any], list_keys: dict[str, str]) -> list[TokenKeys]:
    """Find a text that is one string, beside a tag for each of its characters or of its words."""
    strings = keys_by_name({key: value for key, value in record.items() if isinstance(value, str)})
    text_key, tags_key = first_key(strings, _AMBIGUOUS_TOKEN_KEYS), first_key(list_keys, TOKEN_LAYOUTS[-1].tags)
    if not text_key or not tags_key or not record[tags_key] or not _has_only(record[tags_key], str):
        return []
    tags = record[tags_key]
    return [TokenKeys(text_key, tags_key)] if _fit_as_tags(tags, split_tokens(record[text_key], len(tags))) else []


def split_tokens(value: str | list[str], num_tags: int) -> list[str]:
    """Return the tokens in a list, or in a string that has a tag for each character or for each word."""
    return list(value) if isinstance(value, list) or len(value) == num_tags else value.split()


def _has_only(items: list[Any], kind: Any) -> bool:
    return all(isinstance(item, kind) for item in items)


def _fit_as_tags(tags: list[str], tokens: list[str]) -> bool:
    return len(tags) == len(tokens) and all(map(is_tag, tags))


def _look_like_tags(tags: list[Any], tokens: list[str]) -> bool:
    """Tell the tags of tokens from the classes of a note that is written as a list of lines."""
    if _has_only(tags, int):
        return len(tags) == len(tokens) and not any(" " in token.strip() for token in tokens)
    return any(map(is_tag, tags))


def are_numbers(tags: list[Any]) -> bool:
    return all(_NUMBER.fullmatch(str(tag)) for tag in tags)


def name_tags(tags: list[Any], names: Sequence[str] | None) -> list[str] | None:
    """Return the name of each tag, or None if a tag is a number that `names` does not cover."""
    if not are_numbers(tags):
        return list(map(str, tags))
    numbers = [int(float(tag)) for tag in tags]
    if all(0 <= number < len(names or ()) for number in numbers):
        return [(names or ())[number] for number in numbers]
    return None


def read_tagged_tokens(
    record: dict[str, Any], keys: TokenKeys, names: Sequence[str] | None, text: str | None, place: str
) -> TaggedTokens:
    """Check a record's tokens and tags. `names` are those of numbered tags."""
    tags = record[keys.tags]
    tokens = split_tokens(record[keys.tokens], len(tags))
    if len(tokens) != len(tags):
        raise UserError(f"{place} has {len(tokens)} tokens, but {len(tags)} tags. Give each token one tag.")
    if not are_numbers(tags) and not all(isinstance(tag, str) and not _NUMBER.fullmatch(tag) for tag in tags):
        raise UserError(f"{place}: '{keys.tags}' has a missing tag, or both numbers and names. Correct the record.")
    tag_names = name_tags(tags, names)
    if tag_names is None and not names:
        raise UserError(
            f"{place}: the tags in '{keys.tags}' are numbers, and the file does not give their names. Put its "
            "dataset_info.json beside it, or list the names in order, as in --tag-names O,B-PER,I-PER."
        )
    if tag_names is None:
        raise UserError(
            f"{place} has a tag that is not between 0 and {len(names or ()) - 1}, so it has no name. Check the list of "
            "names. A test set whose tags are all -1 is not labelled."
        )
    return TaggedTokens(tokens, tag_names, keys.joins_bare_tags, text, place)


def decode_token_lists(sentences: Mapping[int, TaggedTokens], file_name: str) -> dict[int, tuple[str, list[Span]]]:
    """Return the text and the spans of each of a file's sentences."""
    tags = parse_tags(tag for sentence in sentences.values() for tag in sentence.tags)
    file_uses_spaces = uses_spaces([token for sentence in sentences.values() for token in sentence.tokens])
    bare_tags = {name for name, tag in tags.items() if not tag.position}
    has_positions = sum(tag.position not in ("", "O") for tag in tags.values()) > len(bare_tags)
    decoded = {}
    num_unaligned = 0
    for number, (tokens, tag_names, joins_bare_tags, text, place) in sentences.items():
        if has_positions and not bare_tags.isdisjoint(tag_names):
            raise UserError(f"{place} has a tag without a position such as B-, unlike the others. Correct the record.")
        token_ranges = None if text is None else align_tokens(tokens, text)
        if text is None or token_ranges is None:
            num_unaligned += text is not None
            text, token_ranges = join_tokens(tokens, guess_spaces(tokens, file_uses_spaces))
        decoded[number] = text, decode_tags(map(tags.__getitem__, tag_names), token_ranges, joins_bare_tags)
    if num_unaligned:
        warn_once(f"{file_name}: in {num_unaligned:,} record(s) the tokens differ from the text, and are used instead")
    return decoded
