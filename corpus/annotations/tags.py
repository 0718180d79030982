"""Turn tokens and their tags into a text and its spans. CoNLL, token lists and sentence tables all use this."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from corpus.annotations.conll import TokenRange
from corpus.document import Span
from corpus.folding import HAS_HAN

_PREFIX_TAG = re.compile(r"(?P<position>[BIMESLU])[-_](?P<type>\S.*)", re.IGNORECASE)
_SUFFIX_TAG = re.compile(r"(?P<type>\S+)[-_](?P<position>[BIMESLU])")
# The type of the spans in a file whose tags are only B, I and O.
_UNTYPED = "ENTITY"


class Tag(NamedTuple):
    """A token's tag. For B-NAME and for NAME-B, `position` is B and `type` is NAME. A bare NAME has no position."""

    position: str
    type: str


OUTSIDE = Tag("O", "")


class SpanWithoutBegin(Span):
    """A span whose first tag is one that continues a span, such as I-PER. IOB1 allows that, and IOB2 does not."""


def is_tag(name: str) -> bool:
    """Return whether `name` is O, or a type with a position before or after it."""
    return name in ("O", "o") or bool(_PREFIX_TAG.fullmatch(name) or _SUFFIX_TAG.fullmatch(name))


def parse_tags(names: Iterable[str]) -> dict[str, Tag]:
    """Parse the tags of one file. They are read together, because S-B can be the beginning of an S or a single B."""
    tags = {name: name.strip() for name in set(names)}
    typed = [tag for tag in tags.values() if tag not in ("O", "o", "")]
    has_suffixes = all(map(_SUFFIX_TAG.fullmatch, typed)) and not all(map(_PREFIX_TAG.fullmatch, typed))
    patterns = (_SUFFIX_TAG,) if has_suffixes else (_PREFIX_TAG, _SUFFIX_TAG)
    has_no_types = set(typed) <= set("BIMES")

    def parse(tag: str) -> Tag:
        if tag in ("O", "o", ""):
            return OUTSIDE
        if has_no_types:
            return Tag(tag, _UNTYPED)
        match = next(filter(None, (pattern.fullmatch(tag) for pattern in patterns)), None)
        return Tag(match["position"].upper(), match["type"]) if match else Tag("", tag)

    return {name: parse(tag) for name, tag in tags.items()}


def decode_tags(tags: Iterable[Tag], token_ranges: Iterable[TokenRange], joins_bare_tags: bool = True) -> list[Span]:
    """Turn tags into spans.

    One rule reads BIO, IOB1, BIOES, BMES and BILOU: a tag that cannot continue a span starts a new one.
    """
    spans: list[Span] = []
    open_type = None  # The type of the span that the next token can continue.
    for tag, (start, end) in zip(tags, token_ranges, strict=True):
        is_inside = tag.position in ("I", "M", "E", "L")
        is_joined = joins_bare_tags and not tag.position
        if (is_inside or is_joined) and tag.type == open_type:
            spans[-1] = spans[-1]._replace(end=end)
        elif is_inside:
            spans.append(SpanWithoutBegin(start, end, tag.type))
        elif tag != OUTSIDE:
            spans.append(Span(start, end, tag.type))
        open_type = tag.type if is_joined or tag.position in ("B", "I", "M") else None
    # `redact` leaves empty tokens where a replacement is shorter than its mention.
    return [span for span in spans if span.start < span.end]


def uses_spaces(tokens: Sequence[str]) -> bool:
    """Return whether a file's tokens are words of a language with spaces, and not characters or Chinese words."""
    num_single_characters = sum(len(token) <= 1 for token in tokens)
    num_chinese = sum(bool(HAS_HAN.search(token)) for token in tokens)
    return num_single_characters < 0.95 * len(tokens) and num_chinese < 0.3 * len(tokens)


def guess_spaces(tokens: Sequence[str], file_uses_spaces: bool) -> list[bool]:
    """Return for each token whether a space comes before it. Two English words in Chinese text need one too."""
    is_word = [len(token) > 1 and token.isascii() for token in tokens]
    return [file_uses_spaces or (is_word[index - 1] and is_word[index]) for index in range(len(tokens))]


def join_tokens(tokens: Sequence[str], has_space_before: Sequence[bool]) -> tuple[str, list[TokenRange]]:
    """Return the text of a sentence, and the range of each token in it."""
    parts, token_ranges = [], []
    offset = 0
    for token, has_space in zip(tokens, has_space_before, strict=True):
        if has_space and offset and token:
            parts.append(" ")
            offset += 1
        parts.append(token)
        token_ranges.append((offset, offset + len(token)))
        offset += len(token)
    return "".join(parts), token_ranges


def align_tokens(tokens: Sequence[str], text: str) -> list[TokenRange] | None:
    """Return the range of each token in `text`, or None if the text is not these tokens with whitespace between."""
    token_ranges = []
    offset = 0
    for token in tokens:
        while not text.startswith(token, offset):
            if not text[offset : offset + 1].isspace():
                return None
            offset += 1
        token_ranges.append((offset, offset + len(token)))
        offset += len(token)
    return None if text[offset:].strip() else token_ranges
