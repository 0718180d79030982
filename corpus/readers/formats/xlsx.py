"""Read Excel workbooks. A row is one note, on every sheet that has a text column."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from corpus.readers.fields import missing_text_field_error
from corpus.readers.formats.rows import ROWS_SEARCHED, LocatedRow, find_header, guess_header, read_rows
from corpus.readers.records import Records
from corpus.readers.source import Source, open_office_file
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

# Excel stores a carriage return as _x000D_, and other control characters likewise. Saved twice, it is _x005F_x000D_.
_ESCAPED_CONTROL = re.compile("(?:_x005[Ff])?_x(00[01][0-9A-Fa-f])_")


def read_xlsx(source: Source, settings: ReadSettings) -> Records:
    import openpyxl

    with source.open() as stream:
        open_office_file(stream, source)  # Refuses a decompression bomb.
        try:
            with warnings.catch_warnings(action="ignore"):
                workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from _read_sheets(workbook, source, settings)
        except (KeyError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"{source} is damaged, or is not a workbook. Save it again as .xlsx or .csv.") from error


def cell_value(value: Any) -> Any:
    """Normalise a cell's value: control characters are unescaped, numbers stay, and dates become text."""
    if isinstance(value, str):
        return unescape_controls(value)
    return value if isinstance(value, int | float | None) else str(value)


def unescape_controls(text: str) -> str:
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), text)


def _read_sheets(workbook: Any, source: Source, settings: ReadSettings) -> Records:
    has_notes = False
    skipped_headers = {}
    for sheet in workbook.worksheets:
        location = f"{source}[{sheet.title}]"
        rows = _sheet_rows(sheet, location)
        first_rows = list(islice(rows, ROWS_SEARCHED))
        first_cells = [cells for _, cells in first_rows]
        header_index = find_header(first_cells, settings)
        if header_index is not None:
            has_notes = True
            data_rows = chain(first_rows[header_index + 1 :], rows)
            yield from read_rows(first_cells[header_index], data_rows, settings, location)
        elif names := guess_header(first_cells):
            skipped_headers[location] = names

    for location, names in skipped_headers.items():
        if not has_notes:
            raise missing_text_field_error(names, settings, location)
        warn_once(f"skipping {location}, which has no text column")


def _sheet_rows(sheet: Any, location: str) -> Iterator[LocatedRow]:
    # Programs that export workbooks often state a wrong size.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        yield f"{location}:{number}", [cell_value(value) for value in row]
