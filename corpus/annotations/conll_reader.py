"""Read CoNLL: one token to a line with its tag, and a blank line between sentences.

The tag is in the last column or, as in Universal NER, in the first column that holds entity tags.
CoNLL holds tokens and not text, so the text and the spans' offsets are rebuilt by joining the tokens.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from corpus.annotations.conll import NO_SPACE_BEFORE, SPACE_BEFORE, TokenRange, unescape_token
from corpus.annotations.tags import (
    align_tokens,
    decode_tags,
    guess_spaces,
    is_tag,
    join_tokens,
    parse_tags,
    uses_spaces,
)
from corpus.document import Document, Span
from corpus.folding import HAS_HAN
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from runkit.errors import UserError

_COLUMN = re.compile(r"[^ \t]+")
_HAS_DIGIT_SUFFIX = re.compile(r".+[0-9]")
_CHUNK_TAGS = ("B-NP", "I-NP", "B-VP", "I-VP")
_DOCUMENT_START = "-DOCSTART-"
_TEXT_COMMENT = "# text = "
# DOS tools put this character at the end of a file.
_END_OF_FILE = "\x1a"
_LAST_COLUMN = -1

# How much of a file is looked at to detect its format.
_SAMPLE_LINES = 200
_SAMPLE_LINE_LENGTH = 20_000
_MIN_ROWS_IF_AMBIGUOUS = 8


class _Row(NamedTuple):
    """One token's line."""

    line_number: int
    token: str
    # The columns between the token and the tag.
    middle_columns: list[str]
    tag: str
    # The sentence's text, if a comment before this line gives it.
    text: str | None


_Sentence = list[_Row]


def first_lines(source: Source, encoding: str | None) -> list[str]:
    """Return the lines from which a file's format is detected. A very long one comes in pieces."""
    with open_text(source, encoding) as stream:
        lines = iter(lambda: stream.readline(_SAMPLE_LINE_LENGTH), "")
        return [line.rstrip("\n" + _END_OF_FILE) for line in islice(lines, _SAMPLE_LINES)]


def is_conll(lines: Sequence[str], may_be_a_note: bool) -> bool:
    """Guess from its first lines whether a file is CoNLL.

    A line of a note can end in what looks like a tag, such as L-T4 or the blood group O. The test is therefore
    stricter for a file that may be a note.
    """
    rows = _sample_rows(lines)
    column = _find_tag_column(rows)
    if column is None or not may_be_a_note:
        return column is not None
    if len(rows) < _MIN_ROWS_IF_AMBIGUOUS or len({len(columns) for columns in rows}) > 1:
        return False
    tags = [columns[column] for columns in rows]
    # In a table of patients, a column in the middle can hold the blood group.
    has_token_numbers = all(columns[0].isdecimal() for columns in rows) and any(line.startswith("#") for line in lines)
    has_tag_column = column == _LAST_COLUMN or has_token_numbers or any(tag.startswith("B-") for tag in tags)
    return has_tag_column and all(map(is_tag, tags)) and "O" in tags


def _sample_rows(lines: Sequence[str]) -> list[list[str]]:
    token_lines = [line for line in lines if line.strip() and not _is_comment(line) and _DOCUMENT_START not in line]
    return [_split_columns(line) for line in token_lines]


def _find_tag_column(rows: list[list[str]]) -> int | None:
    """Return the index of the column in which most rows have an entity tag."""
    width = min(map(len, rows), default=0)
    for column in (_LAST_COLUMN, *range(1, width - 1)):
        cells = [columns[column] for columns in rows]
        holds_chunks = column != _LAST_COLUMN and any(cell in _CHUNK_TAGS for cell in cells)
        if sum(map(is_tag, cells)) > 0.8 * len(rows) and not holds_chunks:
            return column
    return None


def read_conll(name: str, source: Source, encoding: str | None) -> list[Document]:
    """Read one note for each sentence or, if the file has -DOCSTART- lines, for each document."""
    tag_column = _find_tag_column(_sample_rows(first_lines(source, encoding))) or _LAST_COLUMN
    notes = _read_notes(source, encoding, tag_column)
    sentences = [sentence for note in notes for sentence in note]
    _drop_token_numbers(sentences)
    _drop_position_suffixes(sentences)
    file_uses_spaces = uses_spaces([row.token for sentence in sentences for row in sentence])
    tags = parse_tags(row.tag for sentence in sentences for row in sentence)

    documents = []
    for number, note in enumerate(notes, 1):
        texts: list[str] = []
        spans: list[Span] = []
        offset = 0
        for sentence in note:
            text, token_ranges = _sentence_text(sentence, file_uses_spaces)
            token_ranges = [(offset + start, offset + end) for start, end in token_ranges]
            spans += decode_tags((tags[row.tag] for row in sentence), token_ranges)
            texts.append(text)
            offset += len(text) + 1
        place = f"{source}:{note[0][0].line_number}"
        documents.append(Document(f"{name}-{number}", "\n".join(texts), place, spans=tuple(spans)))
    return documents


def _read_notes(source: Source, encoding: str | None, tag_column: int) -> list[list[_Sentence]]:
    """Parse the file, and return the sentences of each note."""
    documents: list[list[_Sentence]] = [[[]]]  # One document, with one sentence that is still empty.
    text = None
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
                sentences[-1].append(_parse_row(line, number, source, tag_column, text))
                text = None
            elif line.startswith(_TEXT_COMMENT) and tag_column != _LAST_COLUMN:
                # The comment starts a sentence, with or without a blank line before it.
                sentences.append([])
                text = line.removeprefix(_TEXT_COMMENT).strip()

    has_document_starts = len(documents) > 1
    documents = [[sentence for sentence in sentences if sentence] for sentences in documents]
    if has_document_starts:
        return [sentences for sentences in documents if sentences]
    return [[sentence] for sentence in documents[0]]


def _parse_row(line: str, number: int, source: Source, tag_column: int, text: str | None) -> _Row:
    columns = _split_columns(line)
    has_tag = len(columns) > abs(tag_column) and is_tag(columns[tag_column].strip())
    if not has_tag:
        raise UserError(f"{source}:{number} is not a token followed by a tag such as O or B-NAME. Correct the line.")
    return _Row(number, unescape_token(columns[0]), columns[1:tag_column], columns[tag_column], text)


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
    return " = " in line or len(columns) < 2 or not is_tag(columns[-1])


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


def _sentence_text(sentence: _Sentence, file_uses_spaces: bool) -> tuple[str, list[TokenRange]]:
    """Return a sentence's text, and the range of each token in it."""
    tokens, text = [row.token for row in sentence], sentence[0].text
    if text and (token_ranges := align_tokens(tokens, text)):
        return text, token_ranges
    if sentence[0].middle_columns == [NO_SPACE_BEFORE]:
        return join_tokens(tokens, [row.middle_columns != [NO_SPACE_BEFORE] for row in sentence])
    return join_tokens(tokens, guess_spaces(tokens, file_uses_spaces))
