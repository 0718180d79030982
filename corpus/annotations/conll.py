"""CoNLL: a token to a line, its tag in the last column, and a blank line between sentences."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from corpus.characters import HAN
from corpus.document import Document, Span
from corpus.readers.encoding import bounded_lines, is_undecoded, open_text
from corpus.readers.fields import UNDECODED
from corpus.readers.source import Source
from runkit.errors import UserError

_TAG = re.compile(r"O|([BIMESLU])[-_](\S+)", re.IGNORECASE)
_COLUMN = re.compile(r"[^ \t]+")
_PLACED = re.compile(r".+[0-9]")
_FEWEST_ROWS = 8
_NEW_DOCUMENT = "-DOCSTART-"
_HAS_HAN = re.compile(f"[{HAN}]")
_WORD = re.compile(rf"[^\W{HAN}]+|[^ ]", re.DOTALL)
# How bingli writes what a column cannot hold: white space, and a token that touches the one before it.
_ESCAPED = re.compile(r"<U\+([0-9A-F]{4})>")
_SPACED, _JOINED = "_", "SpaceBefore=No"


class Row(NamedTuple):
    line: int
    token: str
    middle: list[str]
    prefix: str
    type: str


def is_conll(source: Source, encoding: str | None, may_be_a_note: bool) -> bool:
    """A line of a note can end in L-T4 or in the blood group O, so a file that may be one needs more to show."""
    with open_text(source, encoding) as stream:
        lines = [line.rstrip("\n") for line in islice(iter(lambda: stream.readline(500), ""), 200)]
    rows = [_columns(line) for line in lines if line.strip() and not _is_comment(line) and _NEW_DOCUMENT not in line]
    tags = [row[-1] for row in rows if _TAG.fullmatch(row[-1])]
    if may_be_a_note:
        return len(tags) == len(rows) >= _FEWEST_ROWS and "O" in tags and len(set(map(len, rows))) == 1
    return len(tags) > 0.8 * len(rows)


def _columns(line: str) -> list[str]:
    """A line with a tag alone had a space for its token."""
    line = line.rstrip(" \t\n\x1a")
    columns = [each.strip(" ") for each in line.split("\t")] if "\t" in line else _COLUMN.findall(line)
    columns = [each for each in columns if each]
    return [" ", *columns] if len(columns) == 1 and line[0] in " \t" else columns


def _is_comment(line: str) -> bool:
    columns = _columns(line)
    return line.startswith("#") and (" = " in line or len(columns) < 2 or not _TAG.fullmatch(columns[-1]))


def read_conll(name: str, source: Source, encoding: str | None) -> list[Document]:
    """A note for each sentence or, where the file has -DOCSTART- lines, for each document."""
    groups = list(_groups(source, encoding))
    sentences = [sentence for group in groups for sentence in group]
    _drop_numbering(sentences)
    _drop_position_suffixes(sentences)
    tokens = [row.token for sentence in sentences for row in sentence]
    lone = sum(len(token) == 1 for token in tokens)
    is_spaced = lone < 0.95 * len(tokens) and sum(bool(_HAS_HAN.search(each)) for each in tokens) < 0.3 * len(tokens)
    documents = []
    for number, group in enumerate(groups, 1):
        text, spans = "", []
        for sentence in group:
            text += "\n" if text else ""
            own, edges = _join(sentence, is_spaced, len(text))
            text += own
            spans += _spans(sentence, edges)
        documents.append(Document(f"{name}-{number}", text, f"{source}:{group[0][0].line}", spans=tuple(spans)))
    return documents


def _groups(source: Source, encoding: str | None) -> Iterator[list[list[Row]]]:
    documents: list[list[list[Row]]] = [[[]]]
    with open_text(source, encoding) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            columns = _columns(line)
            if line.startswith(_NEW_DOCUMENT):
                documents.append([[]])
            elif is_undecoded(line):
                raise UserError(f"{source}:{number}: {UNDECODED}")
            elif not line.strip().strip("\x1a"):
                documents[-1].append([])
            elif _is_comment(line):
                continue
            elif len(columns) > 1 and (match := _TAG.fullmatch(columns[-1].strip())):
                row = Row(number, _unescape(columns[0]), columns[1:-1], (match[1] or "O").upper(), match[2] or "")
                documents[-1][-1].append(row)
            else:
                raise UserError(f"{source}:{number} is not a token and a tag such as O or B-NAME. Mend the line.")
    for document in documents:
        sentences = [sentence for sentence in document if sentence]
        yield from filter(None, [sentences]) if len(documents) > 1 else ([sentence] for sentence in sentences)


def _drop_numbering(sentences: list[list[Row]]) -> None:
    """Some files count the tokens of each sentence in a first column."""
    counts = (
        row.middle and row.token in (str(index), str(index + 1)) for each in sentences for index, row in enumerate(each)
    )
    if all(counts) and not any(row.middle[0] in (_JOINED, _SPACED) for each in sentences for row in each[:1]):
        for sentence in sentences:
            sentence[:] = [row._replace(token=row.middle[0], middle=row.middle[1:]) for row in sentence]


def _unescape(token: str) -> str:
    return chr(int(match[1], 16)) if (match := _ESCAPED.fullmatch(token)) else token


def _drop_position_suffixes(sentences: list[list[Row]]) -> None:
    """The Weibo corpus follows each character with its place in its word: 口0 腔1."""
    rows = [row for sentence in sentences for row in sentence]
    if all(_PLACED.fullmatch(row.token) for row in rows) and any(_HAS_HAN.match(row.token) for row in rows):
        for sentence in sentences:
            sentence[:] = [row._replace(token=row.token[0] + row.token[1:].rstrip("0123456789")) for row in sentence]


def _join(sentence: list[Row], is_spaced: bool, position: int) -> tuple[str, list[tuple[int, int]]]:
    parts, edges, before = [], [], ""
    says_itself = sentence[0].middle == [_JOINED]
    for row in sentence:
        are_words = all(len(each) > 1 and each.isascii() for each in (before, row.token))
        has_space = row.middle != [_JOINED] if says_itself else is_spaced or are_words
        parts.append(" " * bool(has_space and before) + row.token)
        position += len(parts[-1])
        edges.append((position - len(row.token), position))
        before = row.token
    return "".join(parts), edges


def _spans(sentence: list[Row], edges: list[tuple[int, int]]) -> list[Span]:
    """One reading serves BIO, IOB1, BIOES, BMES and BILOU: a tag that cannot continue a span begins one."""
    spans: list[Span] = []
    open_type = None
    for row, (start, end) in zip(sentence, edges, strict=True):
        if row.prefix in "IMEL" and row.type == open_type:
            spans[-1] = spans[-1]._replace(end=end)
        elif row.prefix != "O":
            spans.append(Span(start, end, row.type))
        open_type = row.type if row.prefix in "BIM" else None
    return spans


def conll_lines(documents: Sequence[Document], scheme: str) -> Iterator[str]:
    """Chinese goes by character in two columns, other text by word in three. Spans must not overlap."""
    sample = "".join(document.text[:2000] for document in documents[:500])
    by_character = len(_HAS_HAN.findall(sample)) > 0.1 * len(sample)
    for document in documents:
        text = document.text
        edges = [(index, index + 1) for index in range(len(text))] if by_character else _word_edges(document)
        for (before, (start, end)), tag in zip(
            pairwise([(0, 0), *edges]), _tags(document.spans, edges, scheme), strict=True
        ):
            token = text[start:end]
            token = f"<U+{ord(token):04X}>" if token.isspace() or token in "\x00\x1a\ufeff" else token
            spacing = [] if by_character else [_JOINED if start == before[1] else _SPACED]
            yield "\t".join([token, *spacing, tag]) + "\n"
        yield "\n"


def _word_edges(document: Document) -> list[tuple[int, int]]:
    """Every character is in a token, but for single spaces between two of them."""
    text = document.text
    cuts = sorted({0, len(text), *(edge for span in document.spans for edge in span[:2])})
    words = [match.span() for start, end in pairwise(cuts) for match in _WORD.finditer(text, start, end)]
    starts, ends = ({span[side] for span in document.spans} for side in (0, 1))
    spaces = [
        (index, index + 1)
        for (_, start), (end, _) in pairwise([(0, 0), *words, (len(text), 0)])
        if end - start > 1 or start == 0 or end == len(text) or start in starts or end in ends
        for index in range(start, end)
    ]
    return sorted(words + spaces)


def _tags(spans: Iterable[Span], edges: list[tuple[int, int]], scheme: str) -> list[str]:
    tags = ["O"] * len(edges)
    first_at, last_at = ({edge[side]: index for index, edge in enumerate(edges)} for side in (0, 1))
    for span in spans:
        first, last = first_at[span.start], last_at[span.end]
        prefixes = ["M" if scheme == "bmes" else "I"] * (last - first + 1)
        if scheme != "iob1" or (first and tags[first - 1][2:] == span.type):
            prefixes[0] = "B"
        if scheme in ("bioes", "bmes"):
            prefixes[-1] = "E" if last > first else "S"
        tags[first : last + 1] = [f"{prefix}-{span.type}" for prefix in prefixes]
    return tags
