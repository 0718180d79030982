"""Excel workbooks: every sheet that has a text column."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from corpus.readers.fields import no_text_field
from corpus.readers.formats.rows import ROWS_SEARCHED, find_header, likeliest_header, read_rows
from corpus.readers.records import Records
from corpus.readers.source import Source, open_office_file
from corpus.settings import ReadSettings
from runkit.errors import UserError
from runkit.progress import warn_once

# How Excel stores a carriage return or another control character.
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")


def read_xlsx(source: Source, settings: ReadSettings) -> Records:
    import openpyxl

    with source.open() as stream:
        open_office_file(stream, source)
        try:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield from _sheets(book, source, settings)
        except (KeyError, SyntaxError, TypeError, ValueError) as error:
            raise UserError(f"{source} is damaged, or is not a workbook. Save it again as .xlsx or .csv.") from error


def _sheets(book: Any, source: Source, settings: ReadSettings) -> Records:
    passed_over, has_notes = {}, False
    for sheet in book.worksheets:
        place = f"{source}[{sheet.title}]"
        rows = _rows(sheet, place)
        head = list(islice(rows, ROWS_SEARCHED))
        index = find_header([cells for _, cells in head], settings)
        if index is not None:
            has_notes = True
            yield from read_rows(head[index][1], chain(head[index + 1 :], rows), settings, place)
        elif names := likeliest_header(cells for _, cells in head):
            passed_over[place] = names
    for place, names in passed_over.items():
        if not has_notes:
            raise no_text_field(names, settings, place)
        warn_once(f"skipping {place}, which has no text column")


def _rows(sheet: Any, place: str) -> Iterator[tuple[str, list[Any]]]:
    # Programs that export workbooks often state a wrong size.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        yield f"{place}:{number}", [cell_value(cell) for cell in row]


def cell_value(cell: Any) -> Any:
    if isinstance(cell, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), cell)
    return cell if cell is None or isinstance(cell, int | float) else str(cell)
