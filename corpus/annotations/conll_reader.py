"""Read CoNLL: one token to a line, its tag in the last column, and a blank line between sentences.

CoNLL holds tokens and not text, so the text and the spans' offsets are rebuilt by joining the tokens.
"""

import re
from itertools import islice
from typing import NamedTuple

from corpus.annotations.conll import NO_SPACE_BEFORE, SPACE_BEFORE, TokenRange, unescape_token
from corpus.document import Document, Span
from corpus.folding import HAS_HAN
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from runkit.errors import UserError

_TAG = re.compile(r"O|(?P<prefix>[BIMESLU])[-_](?P<type>\S+)", re.IGNORECASE)
_COLUMN = re.compile(r"[^ \t]+")
_HAS_DIGIT_SUFFIX = re.compile(r".+[0-9]")
_DOCUMENT_START = "-DOCSTART-"
# DOS tools put this character at the end of a file.
_END_OF_FILE = "\x1a"

# How much of a file `is_conll` looks at.
_SAMPLE_LINES = 200
_SAMPLE_LINE_LENGTH = 500
_MIN_ROWS_IF_AMBIGUOUS = 8


class _Row(NamedTuple):
    """One token's line. For the tag B-NAME, `prefix` is B and `type` is NAME."""

    line_number: int
    token: str
    middle_columns: list[str]
    prefix: str
    type: str


_Sentence = list[_Row]


class SpanWithoutBegin(Span):
    """A span whose first tag is one that continues a span, such as I-PER. IOB1 allows that, and IOB2 does not."""


def is_conll(source: Source, encoding: str | None, may_be_a_note: bool) -> bool:
    """Guess from its first lines whether a file is CoNLL.

    A line of a note can end in what looks like a tag, such as L-T4 or the blood group O. The test is therefore
    stricter for a file that may be a note.
    """
    with open_text(source, encoding) as stream:
        lines = iter(lambda: stream.readline(_SAMPLE_LINE_LENGTH), "")
        sample = [line.rstrip("\n" + _END_OF_FILE) for line in islice(lines, _SAMPLE_LINES)]
    token_lines = [line for line in sample if line.strip() and not _is_comment(line) and _DOCUMENT_START not in line]
    rows = [_split_columns(line) for line in token_lines]
    tags = [columns[-1] for columns in rows if _TAG.fullmatch(columns[-1])]
    if not may_be_a_note:
        return len(tags) > 0.8 * len(rows)
    all_rows_have_tags = len(tags) == len(rows)
    all_rows_have_same_width = len({len(columns) for columns in rows}) == 1
    return len(rows) >= _MIN_ROWS_IF_AMBIGUOUS and all_rows_have_tags and all_rows_have_same_width and "O" in tags


def read_conll(name: str, source: Source, encoding: str | None) -> list[Document]:
    """Read one note for each sentence or, if the file has -DOCSTART- lines, for each document."""
    notes = _read_notes(source, encoding)
    sentences = [sentence for note in notes for sentence in note]
    _drop_token_numbers(sentences)
    _drop_position_suffixes(sentences)
    uses_spaces = _uses_spaces(sentences)

    documents = []
    for number, note in enumerate(notes, 1):
        text, spans = "", []
        for sentence in note:
            if text:
                text += "\n"
            sentence_text, token_ranges = _join_tokens(sentence, uses_spaces, offset=len(text))
            text += sentence_text
            spans += _decode_tags(sentence, token_ranges)
        first_row = note[0][0]
        documents.append(Document(f"{name}-{number}", text, f"{source}:{first_row.line_number}", spans=tuple(spans)))
    return documents


def _read_notes(source: Source, encoding: str | None) -> list[list[_Sentence]]:
    """Parse the file, and return the sentences of each note."""
    documents: list[list[_Sentence]] = [[[]]]  # One document, with one sentence that is still empty.
    with open_text(source, encoding) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            sentences = documents[-1]
            if line.startswith(_DOCUMENT_START):
                documents.append([[]])
            elif is_undecoded(line):
                raise UserError(f"{source}:{number}: {UNDECODED}")
            elif not line.strip().strip(_END_OF_FILE):
                sentences.append([])
            elif not _is_comment(line):
                sentences[-1].append(_parse_row(line, number, source))

    has_document_starts = len(documents) > 1
    documents = [[sentence for sentence in sentences if sentence] for sentences in documents]
    if has_document_starts:
        return [sentences for sentences in documents if sentences]
    return [[sentence] for sentence in documents[0]]


def _parse_row(line: str, number: int, source: Source) -> _Row:
    columns = _split_columns(line)
    tag = _TAG.fullmatch(columns[-1].strip()) if len(columns) > 1 else None
    if not tag:
        raise UserError(f"{source}:{number} is not a token followed by a tag such as O or B-NAME. Correct the line.")
    prefix = (tag["prefix"] or "O").upper()
    return _Row(number, unescape_token(columns[0]), columns[1:-1], prefix, tag["type"] or "")


def _split_columns(line: str) -> list[str]:
    """Split a line at tabs or, if it has none, at spaces."""
    line = line.rstrip(" \t\n" + _END_OF_FILE)
    columns = line.split("\t") if "\t" in line else _COLUMN.findall(line)
    columns = [column.strip(" ") for column in columns if column.strip(" ")]
    if len(columns) == 1 and line[0] in " \t":  # An indented tag with no token: the token was a space.
        return [" ", *columns]
    return columns


def _is_comment(line: str) -> bool:
    """Tell a comment from the line of the token `#`."""
    if not line.startswith("#"):
        return False
    columns = _split_columns(line)
    return " = " in line or len(columns) < 2 or not _TAG.fullmatch(columns[-1])


def _drop_token_numbers(sentences: list[_Sentence]) -> None:
    """Remove the first column, in place, if it only numbers the tokens of each sentence from 0 or 1."""
    for sentence in sentences:
        for index, row in enumerate(sentence):
            if not row.middle_columns or row.token not in (str(index), str(index + 1)):
                return
        if sentence[0].middle_columns[0] in (NO_SPACE_BEFORE, SPACE_BEFORE):
            return  # bingli wrote this file, and the numbers are the note's text.
    for sentence in sentences:
        sentence[:] = [
            row._replace(token=row.middle_columns[0], middle_columns=row.middle_columns[1:]) for row in sentence
        ]


def _drop_position_suffixes(sentences: list[_Sentence]) -> None:
    """Remove, in place, the position in its word that the Weibo corpus adds to each character: 口0 腔1."""
    tokens = [row.token for sentence in sentences for row in sentence]
    if not all(map(_HAS_DIGIT_SUFFIX.fullmatch, tokens)) or not any(map(HAS_HAN.match, tokens)):
        return
    for sentence in sentences:
        # The first character is the token, even if it is a digit.
        sentence[:] = [row._replace(token=row.token[0] + row.token[1:].rstrip("0123456789")) for row in sentence]


def _uses_spaces(sentences: list[_Sentence]) -> bool:
    """Return whether the tokens are words of a language with spaces, and not characters or Chinese words."""
    tokens = [row.token for sentence in sentences for row in sentence]
    num_single_characters = sum(len(token) == 1 for token in tokens)
    num_chinese = sum(bool(HAS_HAN.search(token)) for token in tokens)
    return num_single_characters < 0.95 * len(tokens) and num_chinese < 0.3 * len(tokens)


def _join_tokens(sentence: _Sentence, uses_spaces: bool, offset: int) -> tuple[str, list[TokenRange]]:
    """Return a sentence's text, and the range of each token in a note where the sentence starts at `offset`."""
    has_spacing_column = sentence[0].middle_columns == [NO_SPACE_BEFORE]
    parts, token_ranges = [], []
    previous_token = ""
    for row in sentence:
        if has_spacing_column:
            needs_space = row.middle_columns != [NO_SPACE_BEFORE]
        else:
            needs_space = uses_spaces or (_is_ascii_word(previous_token) and _is_ascii_word(row.token))
        if needs_space and previous_token:
            parts.append(" ")
            offset += 1
        parts.append(row.token)
        token_ranges.append((offset, offset + len(row.token)))
        offset += len(row.token)
        previous_token = row.token
    return "".join(parts), token_ranges


def _is_ascii_word(token: str) -> bool:
    return len(token) > 1 and token.isascii()


def _decode_tags(sentence: _Sentence, token_ranges: list[TokenRange]) -> list[Span]:
    """Turn tags into spans.

    One rule reads BIO, IOB1, BIOES, BMES and BILOU: a tag that cannot continue a span starts a new one.
    """
    spans: list[Span] = []
    open_type = None  # The type of the span that the next token can continue.
    for row, (start, end) in zip(sentence, token_ranges, strict=True):
        if row.prefix in ("I", "M", "E", "L") and row.type == open_type:
            spans[-1] = spans[-1]._replace(end=end)
        elif row.prefix in ("I", "M", "E", "L"):
            spans.append(SpanWithoutBegin(start, end, row.type))
        elif row.prefix != "O":
            spans.append(Span(start, end, row.type))
        open_type = row.type if row.prefix in ("B", "I", "M") else None
    return spans
