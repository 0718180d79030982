"""Read the tables of UER and PaddleNLP: on each line a sentence's tokens, a tab, and their tags.

UER separates the tokens and the tags with spaces, and PaddleNLP with U+0002. The header `text_a`, `label` is optional.
"""

from collections.abc import Iterator, Sequence

from corpus.annotations.offsets import SpanValidator
from corpus.annotations.records import read_records
from corpus.annotations.tags import is_tag
from corpus.document import Document
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.field_names import canonical_name
from corpus.readers.records import Record
from corpus.readers.source import Source
from runkit.errors import UserError

_PADDLE_SEPARATOR = "\x02"
_HEADER_NAMES = {"texta", "label"}


def is_sentence_table(lines: Sequence[str]) -> bool:
    """Guess from its first lines whether a file is such a table."""
    rows = [cells for line in lines if (cells := _split_cells(line))]
    has_header = bool(rows) and _is_header(rows[0])
    num_tagged = 0
    for cells in rows:
        for items in map(_split_items, cells if has_header else cells[1:2]):
            are_tags = all(is_tag(item) or (has_header and item.isdecimal()) for item in items)
            num_tagged += len(items) > 1 and are_tags and (has_header or len(_split_items(cells[0])) > 1)
    return 2 * num_tagged > len(rows) - has_header


def read_sentence_table(source: Source, validator: SpanValidator) -> list[Document]:
    """Read one note from each line."""
    return read_records(_records(source, validator.settings.encoding), source, validator)


def _records(source: Source, encoding: str | None) -> Iterator[Record]:
    file_name = str(source)
    has_tags_first = False
    with open_text(source, encoding) as stream:
        for number, line in enumerate(bounded_lines(stream, source), 1):
            cells = _split_cells(line)
            if _is_header(cells):
                has_tags_first = canonical_name(cells[0]) == "label"
            elif len(cells) == 2:
                tokens, tags = map(_split_items, reversed(cells) if has_tags_first else cells)
                if len(tokens) == 1 and len(tokens[0]) == len(tags):  # A sentence whose characters are not separated.
                    tokens = list(tokens[0])
                yield Record(f"{file_name}:{number}", {"tokens": tokens, "tags": tags})
            elif cells:
                raise UserError(f"{file_name}:{number} is not a sentence, a tab and its tags. Correct the line.")


def _is_header(cells: list[str]) -> bool:
    return len(cells) == 2 and set(map(canonical_name, cells)) == _HEADER_NAMES


def _split_cells(line: str) -> list[str]:
    cells = [_unquote(cell) for cell in line.rstrip(" \t\n\x1a").split("\t")]
    return [cell for cell in cells if cell.strip(" ")]


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. A quotation mark that is a token has a separator beside it."""
    is_quoted = len(cell) > 2 and cell[0] == cell[-1] == '"' and cell[1] not in (" ", _PADDLE_SEPARATOR)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _split_items(cell: str) -> list[str]:
    if _PADDLE_SEPARATOR in cell:
        return cell.split(_PADDLE_SEPARATOR)
    return [item for item in cell.split(" ") if item]
