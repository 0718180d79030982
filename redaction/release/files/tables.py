"""Rewrite a table row by row: its title, its header and its records. CSV, Excel and HTML share this."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from corpus.readers.fields import metadata_text
from corpus.readers.formats.rows import ROWS_SEARCHED, column_names, find_header, non_empty_cells
from redaction.detection.clues import is_label
from redaction.identity import field_type
from redaction.release.editing import Kind, Text
from redaction.release.grids import (
    Row,
    holds_a_name,
    is_form,
    is_header,
    is_lower_header,
    join_header_rows,
    labelled_cells,
    learn_from_grid,
    learn_from_headings,
)
from redaction.release.markup import Piece, separator
from redaction.release.pages import edit_pieces
from redaction.release.records import RecordEditor
from redaction.settings import RedactSettings

_MAX_HEADER_CELL_LENGTH = 30
_MIN_SPREAD_CELLS = 3


def find_table_header(top_rows: Sequence[Row], settings: RedactSettings) -> int | None:
    """Return the index of the header. It names a text field, or else another field that bingli knows."""
    top_rows = top_rows[:ROWS_SEARCHED]
    index = find_header([[] if holds_a_name(row) else row for row in top_rows], settings)
    if index is not None:
        # Below a header of known fields, 文本 (text) is a value, such as a field's type.
        return next((above for above in range(index) if _is_full_header(top_rows[above], top_rows[index])), index)
    if is_form(top_rows):
        return None
    named = {*settings.named_fields(), *settings.also_field}
    headers = [index for index, row in enumerate(top_rows) if is_header(row) or named & set(non_empty_cells(row))]
    # A title such as 入院记录（患者） may pass for a header of one column.
    return max(headers, key=lambda index: min(len(non_empty_cells(top_rows[index])), 2), default=None)


def _is_full_header(row: Row, later_row: Row) -> bool:
    cells = non_empty_cells(row)
    return len(cells) >= max(len(non_empty_cells(later_row)), 2) and all(map(is_label, cells))


def is_understood(top_rows: Sequence[Row], settings: RedactSettings) -> bool:
    """Return whether the rows are a table with a header, or a form. In any other grid, no cell's meaning is known."""
    return find_table_header(top_rows, settings) is not None or any(labelled_cells(top_rows[:ROWS_SEARCHED]))


def row_values(names: Sequence[str], cells: Row) -> dict[str, Any]:
    """Map each column to its cell, in order. A column whose name is missing or repeated gets its number: "name#3"."""
    keys = []
    for index, name in enumerate(names):
        is_usable = name and name not in names[:index]
        keys.append(name if is_usable else f"{name}#{index + 1}")
    keys += [f"#{index + 1}" for index in range(len(names), len(cells))]
    return dict.fromkeys(keys, "") | dict(zip(keys, cells, strict=False))


class Table:
    """Each method takes the cells of one row, and returns the new values of those that change, by column index."""

    def __init__(self, records: RecordEditor, title_rows: Sequence[Row]) -> None:
        """`title_rows` are the rows above the header. Without a header, they are all the rows."""
        self._records = records
        self._names: list[str] = []
        self._filled_names: list[str] = []
        self._merged_headings: list[str] = []
        self._row_above = column_names(title_rows[-1]) if title_rows else []
        self._follows_header = False
        learn_from_grid(title_rows, records.form, records.editor)
        # A title that gives one patient's number is about all the rows below it.
        ids = {(label, text) for label, text, _ in labelled_cells(title_rows) if records.is_id_field(label)}
        self._inherited = dict(ids) if len(dict(ids)) == len(ids) else {}
        self.title = records.file
        if self._inherited:
            self.title = replace(records.file, metadata=records.record(self._inherited, records.file.source).metadata)
        self._last_record = self.title

    @property
    def width(self) -> int:
        return len(self._names)

    def rewrite_title(self, cells: Row) -> dict[int, str]:
        # One text for the whole file gives all its cells the same date offset.
        title = replace(self.title, note_text=self.title.source)
        return self._rewrite_free_cells(cells, title)

    def rewrite_header(self, cells: Row) -> dict[int, str]:
        names = column_names(cells)
        is_second_row = len(non_empty_cells(self._row_above)) > 1 and is_header(self._row_above)
        self._names = join_header_rows(self._row_above, names) if is_second_row else names
        top_row = self._row_above if is_second_row else names
        self._merged_headings = top_row if "" in top_row else []
        self._row_above, self._follows_header = [], True
        self._filled_names = non_empty_cells(cells)
        return _changes(cells, self._records.rewrite_name)

    def rewrite_row(
        self, cells: Row, location: str, edit_note: Callable[[int, Text], None] | None = None
    ) -> dict[int, Any]:
        """Rewrite a row below the header. `edit_note`, if given, edits the note in a column itself."""
        filled = non_empty_cells(cells)
        if not filled:
            return {}
        follows_header, self._follows_header = self._follows_header, False
        if follows_header and is_lower_header(self._names, column_names(cells)):
            self._row_above = self._names
            return self.rewrite_header(cells)
        if filled == self._filled_names or _starts_another_table(filled):
            return self.rewrite_header(cells)
        if self._is_loose_text(cells, filled):
            return self.rewrite_loose_text(cells)

        values = row_values(self._names, cells)
        columns = {name: index for index, name in enumerate(values)}
        inherited = {} if any(map(self._records.is_id_field, values)) else self._inherited
        self._last_record = record = self._records.record(inherited | values, location)
        learn_from_headings(self._merged_headings, cells, record, self._records.editor)
        edit_field = (lambda name: edit_note(columns[name], record)) if edit_note else None
        changed = self._records.changed_fields(values, record, edit_field)
        return {columns[name]: new_value for name, new_value in changed.items()}

    def rewrite_loose_text(self, cells: Row, first_column: int | None = None) -> dict[int, str]:
        """Rewrite a footer, or the rest of a record after a line break. It may be about any patient of the file.

        `first_column` is the column that the first cell would be in without the line break.
        """
        records = self._records
        record = replace(self._last_record, reads_from=records.file.scopes)
        rows = [cells] if first_column is None else [self._names[first_column:], cells]
        learn_from_grid(rows, record, records.editor)
        return self._rewrite_free_cells(cells, record)

    def _rewrite_free_cells(self, cells: Row, record: Text) -> dict[int, str]:
        """Rewrite each cell, and also the row as one line: a form may spread a date or a number over many cells."""
        changes = _changes(cells, lambda text: self._records.rewrite_text(text, record, Kind.VALUE))
        filled_cells = [(index, text) for index, text in enumerate(map(metadata_text, cells)) if text]
        if filled_cells and field_type(filled_cells[0][1]) == "AGE":
            # With one patient in each column, every number in the row is an age.
            ages = dict(takewhile(lambda cell: cell[1][0].isdigit(), filled_cells[1:]))
            changes |= {
                index: self._records.editor.replace_value(record.with_text(age), "AGE") for index, age in ages.items()
            }
        pieces = {index: Piece(0, 0, text) for index, text in filled_cells}
        if sum(len(piece.text) <= 2 for piece in pieces.values()) < _MIN_SPREAD_CELLS:
            return changes
        line = [part for piece in pieces.values() for part in (piece, separator(" "))]
        edit_pieces(line, replace(record, kind=Kind.VALUE), self._records.editor)
        spread = {index: piece.new_text or "" for index, piece in pieces.items() if piece.new_text != piece.text}
        return spread | changes

    def _is_loose_text(self, cells: Row, filled: list[str]) -> bool:
        """Return whether the row has a sentence or a label in a first column that holds no notes."""
        first = metadata_text(cells[0])
        if not first or self._names[0] in self._records.text_fields(dict.fromkeys(self._names)):
            return False
        column_type = field_type(self._names[0])
        if first.endswith((":", "：")) or (column_type and is_label(first.partition("：")[0])):
            return True
        is_sentence = len(filled) == 1 and not first.isascii() and len(first) > 6
        return is_sentence and (column_type in (None, "ID") or "：" in first)


def _starts_another_table(filled: list[str]) -> bool:
    is_short = all(len(cell) <= _MAX_HEADER_CELL_LENGTH and not cell[0].isdigit() for cell in filled)
    return is_short and sum(map(is_label, filled)) > max(len(filled) // 2, 1) and is_header(filled)


def _changes(cells: Row, rewrite: Callable[[str], str]) -> dict[int, str]:
    texts = {index: cell if isinstance(cell, str) else metadata_text(cell) for index, cell in enumerate(cells)}
    return {index: new_text for index, text in texts.items() if text and (new_text := rewrite(text)) != text}
