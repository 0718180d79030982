"""Read a hospital's lists of names, places and hospitals: one entry on each line, or a table with a column of them."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from corpus.cleaning.markup import strip_markup
from corpus.readers import translate_archive_errors
from corpus.readers.encoding import is_undecoded, open_text
from corpus.readers.formats.rows import ROWS_SEARCHED, non_empty_cells
from corpus.readers.source import Source
from redaction.identity import identity_type
from redaction.settings import ListSettings
from runkit.errors import UserError
from runkit.files import require_file
from runkit.progress import warn_once

_LIST_HEADING = re.compile(r".*名称|名单|名字|地名|医院|机构|单位|hospitals?|places?|names|staff", re.IGNORECASE)
# Terminal colours, Markdown bold, control characters and zero-width characters.
_FORMATTING = re.compile(r"\x1b\[[\d;]*m|\*\*|[\x00-\x1f\u200b-\u200d\ufeff]")
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=."?\s*')

Row = list[str]


def read_hospital_lists(settings: ListSettings) -> list[tuple[str, str]]:
    """Return (entry, PHI type) for every entry of `--names`, `--places` and `--hospitals`."""
    paths_by_type = {"PERSON": settings.names, "LOCATION": settings.places, "HOSPITAL": settings.hospitals}
    mentions = []
    for phi_type, paths in paths_by_type.items():
        for path in paths:
            mentions += [(entry, phi_type) for entry in read_list(path, phi_type)]
    return mentions


def read_list(path: Path, phi_type: str) -> list[str]:
    """Return the entries of one file. In a table, `phi_type` helps to choose the column."""
    rows = [row for row in _read_rows(Source(require_file(path))) if non_empty_cells(row) and not _is_comment(row)]
    if any(is_undecoded(cell) for row in rows for cell in row):
        raise UserError(f"{path} has bytes that are not valid in its encoding. Save it as UTF-8.")
    cells = _cells_under_heading(rows, phi_type)
    if cells is None:
        cells = _first_text_cells(rows, path)
    entries = [_FORMATTING.sub("", " ".join(strip_markup(cell).split())) for cell in non_empty_cells(cells)]
    if not entries:
        raise UserError(f"{path} has no entries. Write one entry on each line.")
    return entries


def _cells_under_heading(rows: list[Row], phi_type: str) -> list[str] | None:
    """Return the cells of the columns with a suitable heading, or None if there is no such heading."""
    for row_index, header in enumerate(rows[:ROWS_SEARCHED]):
        columns = [
            column
            for column, cell in enumerate(header)
            if identity_type(cell) == phi_type or _LIST_HEADING.fullmatch(cell)
        ]
        if not columns:
            continue
        # The rows above a table's header are its title. In a list of one column, they are entries.
        is_table = len(non_empty_cells(header)) > 1
        above = [] if is_table else [row[0] for row in rows[:row_index]]
        below = [row[column] for row in rows[row_index + 1 :] for column in columns if column < len(row)]
        return above + below
    return None


def _first_text_cells(rows: list[Row], path: Path) -> list[str]:
    """Return the first cell of each row that is not a number."""
    has_several_text_columns = any(sum(not cell[0].isdigit() for cell in non_empty_cells(row)) > 1 for row in rows)
    if has_several_text_columns:
        warn_once(f"{path} has no column called 姓名, 名称 or name, so its first column of text is used")
    return [next((cell for cell in row if not cell.isdigit()), "") for row in rows]


def _is_comment(row: Row) -> bool:
    # In a row of several cells, # starts a spreadsheet error such as #N/A.
    return row[0].startswith("#") and len(non_empty_cells(row)) == 1


def _read_rows(source: Source) -> list[Row]:
    with translate_archive_errors(source):
        rows = _read_workbook(source) if source.suffix == ".xlsx" else _read_delimited_text(source)
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def _read_workbook(source: Source) -> Iterable[Iterable[object]]:
    import openpyxl

    with source.open() as stream:
        sheets = openpyxl.load_workbook(stream, data_only=True).worksheets
    return [row for sheet in sheets for row in sheet.iter_rows(values_only=True)]


def _read_delimited_text(source: Source) -> Iterable[Iterable[object]]:
    with open_text(source, None) as stream:
        lines = [line for line in stream.read().split("\n") if not _EXCEL_SEPARATOR_LINE.fullmatch(line)]
    delimiters = "\t,;" if source.suffix == ".csv" else "\t"
    sample = "".join(lines[:ROWS_SEARCHED])
    return csv.reader(lines, delimiter=max(delimiters, key=sample.count))
