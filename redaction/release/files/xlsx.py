"""Rewrite an Excel workbook, in memory.

The output is a new workbook. Only cells, their formats and their comments are copied into it, so a pivot cache, a chart
or any part that bingli does not know cannot reach it.
"""

import datetime as dt
import io
import re
import warnings
from collections import defaultdict
from contextlib import suppress
from copy import copy
from typing import IO, Any

from corpus.readers.fields import missing_text_field_error
from corpus.readers.formats.rows import guess_header
from corpus.readers.formats.xlsx import cell_value
from corpus.readers.source import open_office_file
from redaction.release.editing import WITHHELD, Kind
from redaction.release.files.context import RewriteContext
from redaction.release.files.office import count_withheld_parts
from redaction.release.files.tables import Table, find_table_header, is_understood
from runkit.errors import UserError

_COPIED_PARTS = re.compile(
    r"\[Content_Types\]\.xml|.*\.rels|xl/(?:workbook|styles|sharedStrings|calcChain|theme/\w+|worksheets/[^/]+)\.xml"
    r"|xl/(?:comments/?\w*\.xml|drawings/[^/]*)"
)
# A number format that shows a number as a phone number or a date.
_DISGUISING_FORMAT = re.compile(r'"[^"]*[1-9][^"]*\d[^"]*"0|0"?年.*0"?月')
# A sheet's name cannot hold the square brackets of a mask, nor the / and : of a date.
_SHEET_NAME_REPLACEMENTS = str.maketrans("[]/:", "()--")
_MAX_SHEET_NAME_CHARS = 31


def rewrite_xlsx(context: RewriteContext, out: IO[bytes]) -> None:
    import openpyxl

    workbook = _load_workbook(context)
    released = openpyxl.Workbook()
    released.remove(released.worksheets[0])
    released.properties.creator = ""
    released.epoch = workbook.epoch
    unknown_header: list[str] = []
    for sheet in workbook.worksheets:
        grid = _Grid(sheet)
        if is_understood(grid.rows, context.settings):
            _SheetCopy(context, sheet, released).copy_all(grid)
        elif sheet._cells:
            context.editor.withhold("sheets without a known header")
            unknown_header = unknown_header or guess_header(grid.rows)
    if not released.worksheets:
        raise missing_text_field_error(unknown_header, context.settings, str(context.source))
    visible = [sheet for sheet in released.worksheets if sheet.sheet_state == "visible"] or released.worksheets
    visible[0].sheet_state = "visible"
    released.active = visible[0]
    packed = io.BytesIO()
    released.save(packed)
    out.write(packed.getvalue())


def _load_workbook(context: RewriteContext) -> Any:
    import openpyxl

    with context.source.open() as stream, warnings.catch_warnings(action="ignore"):
        names = open_office_file(stream, context.source).namelist()
        kept_folders = ("xl/media/",) if context.settings.keep_pictures else ()
        others = [name for name in names if not _COPIED_PARTS.fullmatch(name) and not name.startswith(kept_folders)]
        count_withheld_parts(others, context.editor)
        try:
            return openpyxl.load_workbook(stream, data_only=True, keep_links=False)
        except (KeyError, SyntaxError, TypeError, ValueError, OSError) as error:
            raise UserError(
                f"{context.source} is damaged, or is not a workbook. Save it again as .xlsx or .csv."
            ) from error


class _Grid:
    """The rows and columns of a sheet that hold something. A stray far cell adds only one of each."""

    def __init__(self, sheet: Any) -> None:
        # `iter_rows` would create every cell up to the farthest one.
        values = {place: cell_value(cell.value) for place, cell in sheet._cells.items() if cell.value is not None}
        for area in sheet.merged_cells.ranges:
            # A cell that is merged downwards, such as a patient's name, belongs to each of its rows.
            if (top := (area.min_row, area.min_col)) in values:
                values |= {(row, area.min_col): values[top] for row in range(area.min_row, area.max_row + 1)}
        self.columns = sorted({column for _, column in values})
        index_of = {column: index for index, column in enumerate(self.columns)}
        rows: defaultdict[int, list[Any]] = defaultdict(lambda: [None] * len(self.columns))
        for (row, column), value in sorted(values.items()):
            rows[row][index_of[column]] = value
        self.row_numbers = list(rows)
        self.rows = list(rows.values())


class _SheetCopy:
    """Copies one sheet into the released workbook."""

    def __init__(self, context: RewriteContext, sheet: Any, released: Any) -> None:
        self._context = context
        self._old = sheet
        title = context.rewrite_text(sheet.title, kind=Kind.VALUE)
        self._new = released.create_sheet(title.translate(_SHEET_NAME_REPLACEMENTS)[:_MAX_SHEET_NAME_CHARS])
        # The new form of each cell style that has been copied.
        self._styles: dict[int, Any] = {}

    def copy_all(self, grid: _Grid) -> None:
        new_values = self._rewrite_rows(grid)
        for place, cell in self._old._cells.items():
            new_cell = self._new.cell(*place)
            if isinstance(cell.value, int | float) and _is_disguised(cell):
                self._context.editor.withhold("undecodable values")
                new_cell.value = WITHHELD
            elif cell.value is not None:
                _set_value(new_cell, cell.value, new_values.get(place))
            if cell.has_style:
                self._copy_style(cell, new_cell)
            if cell.comment:
                self._copy_comment(cell.comment, new_cell)
        self._copy_layout()
        if self._context.settings.keep_pictures:
            self._copy_pictures()

    def _rewrite_rows(self, grid: _Grid) -> dict[tuple[int, int], Any]:
        """Return the new value of each cell that changes, by row and column."""
        header_index = find_table_header(grid.rows, self._context.settings)
        table = Table(self._context, grid.rows[:header_index])
        new_values: dict[tuple[int, int], Any] = {}
        for index, (number, cells) in enumerate(zip(grid.row_numbers, grid.rows, strict=True)):
            changes: dict[int, Any]
            if header_index is None or index < header_index:
                changes = table.rewrite_title(cells)
            elif index == header_index:
                changes = table.rewrite_header(cells)
            else:
                changes = table.rewrite_row(cells, f"{self._context.source}:{number}")
            new_values |= {(number, grid.columns[column]): value for column, value in changes.items()}
        return new_values

    def _copy_style(self, cell: Any, new_cell: Any) -> None:
        if cell.style_id not in self._styles:
            new_cell.fill, new_cell.border, new_cell.alignment = map(copy, (cell.fill, cell.border, cell.alignment))
            # A font's name and a number format are free text too.
            if self._is_free_of_phi(cell.font.name or ""):
                new_cell.font = copy(cell.font)
            literals = re.findall(r'"([^"]*)"', cell.number_format)
            if self._is_free_of_phi(*literals, cell.number_format.replace("\\", "")) and not _is_disguised(cell):
                new_cell.number_format = cell.number_format
            self._styles[cell.style_id] = new_cell._style
        new_cell._style = copy(self._styles[cell.style_id])

    def _is_free_of_phi(self, *texts: str) -> bool:
        kinds = [Kind.CODE if text.isascii() else Kind.VALUE for text in texts]
        return texts == tuple(
            self._context.rewrite_text(text, kind=kind) for text, kind in zip(texts, kinds, strict=True)
        )

    def _copy_comment(self, comment: Any, new_cell: Any) -> None:
        from openpyxl.comments import Comment

        # Excel starts a comment with its author's name.
        self._context.editor.learn(self._context.form.with_text(comment.author or ""), "PERSON")
        new_cell.comment = Comment(_escape_controls(self._context.rewrite_text(cell_value(comment.text or ""))), "")

    def _copy_layout(self) -> None:
        old, new = self._old, self._new
        new.sheet_state = old.sheet_state
        new.freeze_panes = old.freeze_panes
        new.auto_filter.ref = old.auto_filter.ref
        for area in old.merged_cells.ranges:
            new.merged_cells.add(area.coord)
        for letter, column in old.column_dimensions.items():
            for attribute in ("width", "hidden", "min", "max"):
                setattr(new.column_dimensions[letter], attribute, getattr(column, attribute))
        for number, row in old.row_dimensions.items():
            new.row_dimensions[number].height, new.row_dimensions[number].hidden = row.height, row.hidden

    def _copy_pictures(self) -> None:
        for picture in self._old._images:
            # This holds the picture's name and description. openpyxl writes a new one.
            picture.anchor.pic = None
            self._new.add_image(picture)


def _is_disguised(cell: Any) -> bool:
    return _DISGUISING_FORMAT.search(cell.number_format) is not None


def _set_value(cell: Any, old_value: Any, new_value: Any) -> None:
    value = old_value if new_value is None else new_value
    if isinstance(old_value, dt.date) and new_value:
        with suppress(ValueError):
            value = dt.datetime.fromisoformat(new_value)
    cell.value = _escape_controls(value) if value is new_value else value
    if cell.data_type == "f":
        # openpyxl takes any text that begins with = for a formula.
        cell.data_type = "s"


def _escape_controls(text: str) -> str:
    """Escape control characters as Excel does, except line breaks."""
    from openpyxl.utils.escape import escape

    return "\n".join(map(escape, text.split("\n")))
