"""Rewrite CSV and TSV. Only the cells that change are written anew, so quoting and spacing stay."""

import csv
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import IO, Any

from corpus.readers.encoding import bounded_lines
from corpus.readers.formats.delimited import (
    UNCLOSED_QUOTE,
    ParsedRow,
    check_quotes,
    parse_first_rows,
    read_header,
    rows_with_raw_text,
)
from corpus.readers.formats.rows import find_header, non_empty_cells
from redaction.release.files.context import RewriteContext
from redaction.release.files.tables import Table, find_table_header, is_understood
from redaction.release.grids import is_header
from runkit.errors import UserError

# A cell such as "头痛"三天, which goes on after its closing quote. Its quotes are text, which a parser would drop.
_LITERAL_QUOTES = re.compile(r' *"(?:[^"]|"")*+" *[^ ].*', re.DOTALL)


def rewrite_delimited(context: RewriteContext, out: IO[bytes]) -> None:
    header = _find_header(context)
    delimiter = header.delimiter
    with context.text_streams(out) as (reader, writer):
        lines = bounded_lines(reader, context.source)
        # A form has no header, and is read whole.
        top_lines = list(islice(lines, header.end_line or None))
        top_rows = list(rows_with_raw_text(top_lines, delimiter))
        title_rows = top_rows[:-1] if header.end_line else top_rows
        table = Table(context, [cells for _, cells in title_rows])
        for raw_row, cells in title_rows:
            writer.write(_rewrite_row(raw_row, cells, delimiter, table.rewrite_title))
        for raw_row, cells in top_rows[len(title_rows) :]:
            writer.write(_rewrite_row(raw_row, cells, delimiter, table.rewrite_header))

        line_number, previous_width = header.end_line + 1, table.width
        for raw_row, cells in rows_with_raw_text(lines, delimiter):
            location = f"{context.source}:{line_number}"
            _check_row(raw_row, cells, delimiter, table.width, location)
            rewrite: Callable[[list[str]], dict[int, Any]] = partial(table.rewrite_row, location=location)
            if previous_width + len(cells) - 1 == table.width and 0 < len(cells) < table.width:
                # A line break without quotes has cut a record in two.
                rewrite = partial(table.rewrite_loose_text, first_column=previous_width - 1)
            writer.write(_rewrite_row(raw_row, cells, delimiter, rewrite))
            line_number += max(raw_row.count("\n"), 1)
            previous_width = len(cells) if len(cells) > 1 else previous_width


def _find_header(context: RewriteContext) -> ParsedRow:
    """Return the header, and with it the delimiter. For a form, it is an empty row that ends on line 0."""
    candidates = parse_first_rows(context.source, context.settings)
    if delimiter := _find_delimiter(candidates, context):
        rows = [row for row in candidates if row.delimiter == delimiter]
        cells = [row.cells for row in rows]
        if is_understood(cells, context.settings):
            index = find_table_header(cells, context.settings)
            return ParsedRow(0, delimiter, []) if index is None else rows[index]
    return read_header(context.source, context.settings) or ParsedRow(0, ",", [])


def _find_delimiter(candidates: list[ParsedRow], context: RewriteContext) -> str | None:
    """Return the delimiter of the row that names a text field, or else of the widest row.

    Return None for an empty file, and for a single column of notes, in which a comma is text.
    """
    index = find_header([row.cells for row in candidates], context.settings)
    if index is not None:
        return candidates[index].delimiter if len(candidates[index].cells) > 1 else None
    return max(candidates, key=lambda row: len(row.cells)).delimiter if candidates else None


def _check_row(raw_row: str, cells: list[str], delimiter: str, width: int, location: str) -> None:
    """Refuse a row whose cells may be under the wrong names."""
    try:
        check_quotes(re.findall(r"[^\n]*\n|[^\n]+", raw_row) if '"' in raw_row else [""], delimiter)
    except csv.Error:
        raise UserError(f"{location}: {UNCLOSED_QUOTE}") from None
    if non_empty_cells(cells[width:]) and not is_header(cells):
        raise UserError(
            f"{location}: the row has {len(cells)} cells and the header {width}. Put quotes around its text."
        )


def _rewrite_row(raw_row: str, cells: list[str], delimiter: str, rewrite: Callable[[list[str]], dict[int, Any]]) -> str:
    if not cells:
        return raw_row
    raw_cells = _find_raw_cells(raw_row, delimiter)
    cells = [raw[0] if _LITERAL_QUOTES.fullmatch(raw[0]) else cell for raw, cell in zip(raw_cells, cells, strict=True)]
    # From right to left, so that the offsets of the remaining cells stay valid.
    for index, new_value in sorted(rewrite(cells).items(), reverse=True):
        raw = raw_cells[index]
        raw_row = raw_row[: raw.start()] + _format_cell(new_value, raw[0], delimiter) + raw_row[raw.end() :]
    return raw_row


def _find_raw_cells(raw_row: str, delimiter: str) -> list[re.Match[str]]:
    """Find each cell in a row's text, with its quotes and leading spaces."""
    separator = re.escape(delimiter)
    cell_start = f"(?:^|(?<={separator}))"
    quoted_part = r'(?:"(?:[^"]++|"")*+"?)?'
    unquoted_part = rf"[^{separator}\r\n]*+"
    return list(re.finditer(f"{cell_start} *+{quoted_part}{unquoted_part}", raw_row))


def _format_cell(value: str, old_raw: str, delimiter: str) -> str:
    """Write `value` in the style of the cell that it replaces, with quotes if it needs them."""
    if _LITERAL_QUOTES.fullmatch(old_raw):
        # This cell cannot be quoted, so a delimiter that a surrogate brings would split it.
        gained_delimiter = value.count(delimiter) > old_raw.count(delimiter)
        return value.replace(delimiter, " ") if gained_delimiter else value
    unpadded = old_raw.lstrip(" ")
    padding = old_raw.removesuffix(unpadded)
    needs_quotes = value.startswith('"') or any(character in value for character in f"{delimiter}\r\n")
    if needs_quotes or unpadded.startswith('"'):
        value = '"' + value.replace('"', '""') + '"'
    return padding + value
