"""Read CSV and TSV, with any usual delimiter, title rows above the header, and empty rows."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from corpus.document import BadRecord
from corpus.readers.encoding import bounded_lines, open_text
from corpus.readers.fields import missing_text_field_error
from corpus.readers.formats.backslashes import may_have_escapes, prepare_escapes
from corpus.readers.formats.rows import (
    ROWS_SEARCHED,
    LocatedRow,
    find_header,
    guess_header,
    is_export_header,
    non_empty_cells,
    read_rows,
)
from corpus.readers.records import Records
from corpus.readers.source import MAX_LINE_CHARS, Source
from corpus.settings import ReadSettings
from runkit.errors import UserError

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = ",\t;|"
# A control character that text does not hold, for a table with nothing to separate.
_NO_DELIMITER = "\x1f"
# Excel lets a first line such as "sep=;" declare the delimiter.
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
UNCLOSED_QUOTE = 'a quoted cell starts here and does not end properly. Close it, and double each quote inside it ("").'


class ParsedRow(NamedTuple):
    """A row near the top of a file, as one delimiter splits it."""

    # The number of the line that the row ends on, from 1.
    end_line: int
    delimiter: str
    cells: list[str]


def read_delimited(source: Source, settings: ReadSettings) -> Records:
    header = read_header(source, settings)
    if header is None:
        return
    has_escapes = _has_backslash_escapes(source, settings, header)
    rows = _parse_data_rows(_data_lines(source, settings, header), header, str(source), has_escapes)
    yield from read_rows(header.cells, rows, settings, str(source))


def _data_lines(source: Source, settings: ReadSettings, header: ParsedRow) -> Iterator[str]:
    with open_text(source, settings.encoding, newline="") as stream:
        yield from islice(bounded_lines(stream, source), header.end_line, None)


def _has_backslash_escapes(source: Source, settings: ReadSettings, header: ParsedRow) -> bool:
    """Return whether more of the file is well formed if a backslash escapes the character after it."""

    def count_lines(has_escapes: bool) -> int:
        lines = _data_lines(source, settings, header)
        if has_escapes:
            lines = prepare_escapes(lines, header.delimiter)
        reader = _strict_reader(lines, header.delimiter, has_escapes)
        return _count_well_formed_lines(reader, len(header.cells))

    return may_have_escapes(source, header.delimiter) and count_lines(has_escapes=True) > count_lines(has_escapes=False)


def _count_well_formed_lines(reader: "Reader", width: int) -> int:
    """Return how many lines of a strict `reader` are blank, or belong to a row of `width` cells."""
    num_lines = 0
    while True:
        first_line = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return num_lines
        except csv.Error:
            continue
        if len(cells) in (0, width):
            num_lines += reader.line_num - first_line


def read_header(source: Source, settings: ReadSettings) -> ParsedRow | None:
    """Find the header, and with it the delimiter. Return None for a file without rows."""
    candidates = parse_first_rows(source, settings)
    index = find_header([row.cells for row in candidates], settings)
    if index is None:
        if names := guess_header(row.cells for row in candidates):
            raise missing_text_field_error(names, settings, str(source))
        return None
    header = candidates[index]
    if len(header.cells) == 1:
        # With one column there is nothing to separate, and a comma is text.
        return header._replace(delimiter=_NO_DELIMITER)
    return header


def has_table_header(source: Source, settings: ReadSettings) -> bool:
    """Return whether a .txt file is a table of notes, as Excel's "Unicode Text" format is."""
    rows = [row.cells for row in parse_first_rows(source, settings)]
    index = find_header(rows, settings)
    if index is None:
        return False
    names = non_empty_cells(rows[index])
    return len(names) > 1 and is_export_header(names, settings)


def rows_with_raw_text(lines: Iterable[str], delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's text exactly as the file has it, and its cells."""
    row_lines: list[str] = []
    for cells in _csv_reader(_record_into(row_lines, lines), delimiter):
        yield "".join(row_lines), cells
        row_lines.clear()


def parse_first_rows(source: Source, settings: ReadSettings) -> list[ParsedRow]:
    """Parse the first lines once with each possible delimiter, and return all the rows in line order."""
    csv.field_size_limit(MAX_LINE_CHARS)
    with open_text(source, settings.encoding, newline="") as stream:
        lines = [line[:10_000] for line in islice(bounded_lines(stream, source), ROWS_SEARCHED)]
    delimiters = _DELIMITERS
    if lines and (declaration := _DELIMITER_DECLARATION.fullmatch(lines[0])):
        delimiters = declaration[1]
        lines[0] = "\n"
    rows = []
    for delimiter in delimiters:
        reader = _csv_reader(lines, delimiter)
        with suppress(csv.Error):
            for cells in reader:
                rows.append(ParsedRow(reader.line_num, delimiter, cells))
    return sorted(rows, key=lambda row: row.end_line)


def _parse_data_rows(
    lines: Iterable[str], header: ParsedRow, file_name: str, has_escapes: bool
) -> Iterator[LocatedRow | BadRecord]:
    row_lines: list[str] = []
    if has_escapes:
        lines = prepare_escapes(lines, header.delimiter)
    reader = _csv_reader(_record_into(row_lines, lines), header.delimiter, has_escapes=has_escapes)
    while True:
        location = f"{file_name}:{header.end_line + reader.line_num + 1}"
        row_lines.clear()
        try:
            cells = next(reader)
            check_quotes(row_lines, header.delimiter, has_escapes)
        except StopIteration:
            return
        except csv.Error as error:
            if len(row_lines) > 1:
                # The open quote has swallowed other rows, so more than one record is lost.
                raise UserError(f"{location}: {UNCLOSED_QUOTE}") from error
            yield BadRecord(location, UNCLOSED_QUOTE)
        else:
            yield location, cells


def check_quotes(row_lines: list[str], delimiter: str, has_escapes: bool = False) -> None:
    """Raise `csv.Error` if a quote in the row is left open. Only the strict parser notices that."""
    if len(row_lines) == 1 and row_lines[0].count('"') % 2 == 0 and not has_escapes:
        return
    list(_strict_reader(row_lines, delimiter, has_escapes))


def _strict_reader(lines: Iterable[str], delimiter: str, has_escapes: bool) -> "Reader":
    # Spaces after a closing quote are harmless, but the strict parser refuses them.
    trailing_spaces = re.compile(rf'(?<=") +(?={re.escape(delimiter)}|[\r\n]|$)')
    trimmed = (trailing_spaces.sub("", line) for line in lines)
    return _csv_reader(trimmed, delimiter, strict=True, has_escapes=has_escapes)


def _csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False, has_escapes: bool = False) -> "Reader":
    escapechar = "\\" if has_escapes else None
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict, escapechar=escapechar)


def _record_into(consumed: list[str], lines: Iterable[str]) -> Iterator[str]:
    """Yield `lines`, and append each to `consumed` as it is taken."""
    for line in lines:
        consumed.append(line)
        yield line
