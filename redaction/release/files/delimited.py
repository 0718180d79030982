"""Rewrite CSV and TSV. Only the cells that change are written anew, so quoting and spacing stay."""

import re
from itertools import islice
from typing import IO

from corpus.readers.encoding import bounded_lines
from corpus.readers.formats.delimited import ParsedRow, read_header, rows_with_raw_text
from corpus.readers.formats.rows import column_names, is_data_row, non_empty_cells
from redaction.release.files.context import RewriteContext

# A cell such as "头痛"三天, which goes on after its closing quote. Its quotes are text, which a parser would drop.
_LITERAL_QUOTES = re.compile(r' *"(?:[^"]|"")*+" *[^ ].*', re.DOTALL)


def rewrite_delimited(context: RewriteContext, out: IO[bytes]) -> None:
    header = read_header(context.source, context.settings) or ParsedRow(end_line=1, delimiter=",", cells=[])
    names = column_names(header.cells)
    filled_header = non_empty_cells(names)
    with context.text_streams(out) as (reader, writer):
        lines = bounded_lines(reader, context.source)
        top_lines = list(islice(lines, header.end_line))
        title, header_line = "".join(top_lines[:-1]), "".join(top_lines[-1:])
        writer.write(context.rewrite_text(title) + header_line)

        line_number = header.end_line + 1
        for raw_row, cells in rows_with_raw_text(lines, header.delimiter):
            if is_data_row(cells, filled_header):
                location = f"{context.source}:{line_number}"
                writer.write(_rewrite_row(context, names, raw_row, cells, header.delimiter, location))
            else:
                writer.write(raw_row)
            line_number += max(raw_row.count("\n"), 1)


def _rewrite_row(
    context: RewriteContext, names: list[str], raw_row: str, cells: list[str], delimiter: str, location: str
) -> str:
    raw_cells = _find_raw_cells(raw_row, delimiter)
    cells = [raw[0] if _LITERAL_QUOTES.fullmatch(raw[0]) else cell for raw, cell in zip(raw_cells, cells, strict=True)]
    # From right to left, so that the offsets of the remaining cells stay valid.
    for index, new_value in sorted(context.changed_cells(names, cells, location).items(), reverse=True):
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
