"""Write CoNLL: one token to a line, its tag in the last column, and a blank line after each note.

Plain CoNLL loses the spacing of the text, so bingli adds two conventions, which `conll_reader` understands:
whitespace is written as a token such as `<U+000A>`, and a middle column says whether a space comes before a word.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from corpus.characters import HAN
from corpus.document import Document, Span
from corpus.folding import HAS_HAN

# The values of the middle column.
SPACE_BEFORE = "_"
NO_SPACE_BEFORE = "SpaceBefore=No"

# A run of letters and digits that are not Chinese, or any other single character except a space.
_WORD = re.compile(rf"[^\W{HAN}]+|[^ ]", re.DOTALL)
_ESCAPED_TOKEN = re.compile(r"<U\+([0-9A-F]{4})>")

# A token's start and end in the text.
TokenRange = tuple[int, int]


def conll_lines(documents: Sequence[Document], scheme: str) -> Iterator[str]:
    """Yield the lines of a CoNLL file. Spans must not overlap.

    Chinese is written one character to a line, in two columns. Other text is written one word to a line, in three.
    """
    by_character = _is_chinese(documents)
    for document in documents:
        text = document.text
        tokens = [(index, index + 1) for index in range(len(text))] if by_character else split_words(document)
        tags = encode_tags(document.spans, tokens, scheme)
        previous_end = 0
        for (start, end), tag in zip(tokens, tags, strict=True):
            columns = [_escape_token(text[start:end])]
            if not by_character:
                columns.append(NO_SPACE_BEFORE if start == previous_end else SPACE_BEFORE)
            yield "\t".join([*columns, tag]) + "\n"
            previous_end = end
        yield "\n"


def _escape_token(token: str) -> str:
    """Write a character that a column cannot hold as `<U+XXXX>`."""
    if token.isspace() or token in ("\x00", "\x1a", "\ufeff"):
        return f"<U+{ord(token):04X}>"
    return token


def unescape_token(token: str) -> str:
    """Turn a token such as `<U+000A>` back into its character. Other tokens stay unchanged."""
    match = _ESCAPED_TOKEN.fullmatch(token)
    return chr(int(match[1], 16)) if match else token


def _is_chinese(documents: Sequence[Document]) -> bool:
    sample = "".join(document.text[:2000] for document in documents[:500])
    return len(HAS_HAN.findall(sample)) > 0.1 * len(sample)


def split_words(document: Document) -> list[TokenRange]:
    """Split a note into tokens, such that every span starts and ends at a token's edge.

    Every character is in a token, except a single space between two tokens: the middle column records that.
    """
    text = document.text
    span_starts = {span.start for span in document.spans}
    span_ends = {span.end for span in document.spans}
    cuts = sorted({0, len(text)} | span_starts | span_ends)
    words = [match.span() for start, end in pairwise(cuts) for match in _WORD.finditer(text, start, end)]

    spaces = []
    gap_starts = [0, *(end for _, end in words)]
    gap_ends = [*(start for start, _ in words), len(text)]
    for start, end in zip(gap_starts, gap_ends, strict=True):
        is_at_text_edge = start == 0 or end == len(text)
        is_at_span_edge = start in span_starts or end in span_ends
        if end - start > 1 or is_at_text_edge or is_at_span_edge:
            spaces += [(index, index + 1) for index in range(start, end)]
    return sorted(words + spaces)


def encode_tags(spans: Iterable[Span], tokens: list[TokenRange], scheme: str) -> list[str]:
    """Return the tag of each token in `scheme`: bio, iob1, bioes or bmes."""
    token_starting_at = {start: index for index, (start, _) in enumerate(tokens)}
    token_ending_at = {end: index for index, (_, end) in enumerate(tokens)}
    inside_prefix = "M" if scheme == "bmes" else "I"

    tags = ["O"] * len(tokens)
    for span in spans:
        first, last = token_starting_at[span.start], token_ending_at[span.end]
        prefixes = [inside_prefix] * (last - first + 1)
        # IOB1 uses B only to separate two adjacent spans of the same type.
        follows_same_type = first > 0 and tags[first - 1][2:] == span.type
        if scheme != "iob1" or follows_same_type:
            prefixes[0] = "B"
        if scheme in ("bioes", "bmes"):
            prefixes[-1] = "E" if last > first else "S"
        tags[first : last + 1] = [f"{prefix}-{span.type}" for prefix in prefixes]
    return tags
