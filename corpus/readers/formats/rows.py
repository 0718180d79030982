"""Find the header of a table and turn its rows into records. Shared by CSV, Excel and HTML."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from corpus.document import BadRecord
from corpus.readers.field_names import canonical_name, metadata_role
from corpus.readers.fields import text_field_names
from corpus.readers.records import Record, Records
from corpus.settings import ReadSettings
from runkit.errors import UserError

# The header must be within this many rows of the top.
ROWS_SEARCHED = 30

_LOOKS_LIKE_PROSE = re.compile(r"[，。；！？]|.{40}")
# A table that was copied from a chat or a Markdown page may end with this line.
_CODE_FENCE = "```"

# A row's location, and its cells.
LocatedRow = tuple[str, Sequence[Any]]


def non_empty_cells(cells: Iterable[Any]) -> list[str]:
    """Return the cells that are not empty, as stripped strings."""
    texts = (str(cell).strip() for cell in cells if cell is not None)
    return [text for text in texts if text]


def column_names(header: Iterable[Any]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in header]


def is_data_row(cells: Iterable[Any], filled_header: list[str]) -> bool:
    """Return False for an empty row, a repeat of the header, or a Markdown code fence."""
    return non_empty_cells(cells) not in ([], filled_header, [_CODE_FENCE])


def find_header(rows: Sequence[Iterable[Any]], settings: ReadSettings) -> int | None:
    """Return the index of the first row that names a text field, or None if there is none."""
    text_names = text_field_names(settings)
    one_cell_match = None
    for index, row in enumerate(rows):
        names = [canonical_name(cell[:100]) for cell in non_empty_cells(row)]
        # 病程记录 (progress note) is a field's name, but also a value in a column of note types.
        if text_names.intersection(names) and not _looks_like_data(names):
            if len(names) > 1:
                return index
            # A one-word title such as 病历 (medical record) is a usual field name too, so a wider match wins.
            if one_cell_match is None:
                one_cell_match = index
        elif len(names) > 1 and any(map(metadata_role, names)) and not _has_long_number(names):
            # This is the header, and it has no text field. The rows below it are data.
            break
    return one_cell_match


def _has_long_number(cells: list[str]) -> bool:
    """Return whether the row holds a value, as a title row does that gives one patient's number."""
    return any(re.search(r"\d{4}", cell) for cell in cells)


def _looks_like_data(cells: list[str]) -> bool:
    return any(cell.isdigit() for cell in cells) or any("。" in cell for cell in cells[1:])


def find_export_header(rows: Sequence[Iterable[Any]], settings: ReadSettings) -> int | None:
    """Return the index of the header if the rows are a table of notes, or None if they are a table inside a note."""
    index = find_header(rows[:ROWS_SEARCHED], settings)
    if index is not None and is_export_header(non_empty_cells(rows[index]), settings):
        return index
    return None


def is_export_header(names: list[str], settings: ReadSettings) -> bool:
    """Return whether a header has an id column, or a text column that the user named.

    A table inside a note may have a column called 内容 (content) too, but no column of ids beside it.
    """
    named_by_user = set(map(canonical_name, settings.text_field))
    return any(canonical_name(name) in named_by_user or metadata_role(name) in ("id", "patient_id") for name in names)


def guess_header(rows: Iterable[Iterable[Any]]) -> list[str]:
    """Return the row to show in a message when no row names a text field: the first with several cells."""
    filled_rows = [cells for cells in map(non_empty_cells, rows) if cells]
    for cells in filled_rows:
        if len(cells) > 1:
            return cells
    return filled_rows[0] if filled_rows else []


def read_rows(
    header: Sequence[Any], rows: Iterable[LocatedRow | BadRecord], settings: ReadSettings, table_location: str
) -> Records:
    """Yield a record for each data row under `header`, which must name a text field."""
    names = column_names(header)
    while not names[-1]:
        names.pop()
    filled_header = non_empty_cells(names)
    text_names = text_field_names(settings)
    text_columns = [index for index, name in enumerate(names) if canonical_name(name) in text_names]
    metadata_columns = [index for index, name in enumerate(names) if metadata_role(name)]
    if repeated := [names[index] for index in text_columns if names.count(names[index]) > 1]:
        raise UserError(f"{table_location} has several columns called '{repeated[0]}'. Rename all but one.")

    for row in rows:
        if isinstance(row, BadRecord):
            yield row
            continue
        location, cells = row
        if not is_data_row(cells, filled_header):
            continue
        has_extra_cells = bool(non_empty_cells(cells[len(names) :]))
        # A short row with prose where none belongs is the rest of a cell whose line break had no quotes.
        is_fragment = len(cells) < len(names) and _has_misplaced_prose(cells, text_columns[0], metadata_columns)
        if has_extra_cells or is_fragment:
            cause = f"the row has {len(cells)} cells and the header {len(names)}. Put quotes around its text."
            yield BadRecord(location, cause)
        else:
            padded = [*cells, *[""] * (len(names) - len(cells))]
            yield Record(location, {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _has_misplaced_prose(cells: Sequence[Any], text_column: int, metadata_columns: list[int]) -> bool:
    """Return whether there is prose in a metadata column, or anywhere in a row that ends before the text column."""
    if len(cells) > text_column:
        cells = [cells[index] for index in metadata_columns if index < len(cells)]
    return any(map(_LOOKS_LIKE_PROSE.search, non_empty_cells(cells)))
