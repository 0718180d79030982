"""Rewrite an Excel workbook, in memory. Parts that may hold PHI and are not rewritten are removed."""

import warnings
from typing import IO, Any

from corpus.readers.formats.rows import ROWS_SEARCHED, column_names, find_header, non_empty_cells
from corpus.readers.formats.xlsx import cell_value
from redaction.release.files.context import RewriteContext

# A sheet's name cannot hold the square brackets of a mask, nor the / and : of a date.
_SHEET_NAME_REPLACEMENTS = str.maketrans("[]/:", "()--")
_MAX_SHEET_NAME_CHARS = 31


def rewrite_xlsx(context: RewriteContext, out: IO[bytes]) -> None:
    import openpyxl

    with context.source.open() as stream, warnings.catch_warnings(action="ignore"):
        workbook: Any = openpyxl.load_workbook(stream, data_only=True, keep_links=False)
    _clear_workbook_metadata(workbook)
    for sheet in workbook.worksheets:
        rows = [[cell_value(cell.value) for cell in cells] for cells in sheet.iter_rows()]
        header_index = find_header(rows[:ROWS_SEARCHED], context.settings)
        if header_index is None:
            workbook.remove(sheet)
            continue
        title = context.rewrite_text(sheet.title)
        sheet.title = title.translate(_SHEET_NAME_REPLACEMENTS)[:_MAX_SHEET_NAME_CHARS]
        _clear_sheet_metadata(sheet)
        _rewrite_rows(context, sheet, rows, header_index)
    workbook.active = 0
    workbook.save(out)


def _clear_workbook_metadata(workbook: Any) -> None:
    from openpyxl.packaging.core import DocumentProperties
    from openpyxl.packaging.custom import CustomPropertyList

    workbook.properties = DocumentProperties(creator="")
    workbook.custom_doc_props = CustomPropertyList()
    workbook.defined_names.clear()


def _clear_sheet_metadata(sheet: Any) -> None:
    """Remove the print header and footer, and the filters and drop-down lists, which repeat cell values."""
    from openpyxl.worksheet.datavalidation import DataValidationList
    from openpyxl.worksheet.header_footer import HeaderFooter

    sheet.HeaderFooter = HeaderFooter()
    sheet.auto_filter.filterColumn = []
    sheet.data_validations = DataValidationList()


def _rewrite_rows(context: RewriteContext, sheet: Any, rows: list[list[Any]], header_index: int) -> None:
    """Rewrite the cells of `sheet`, whose values are `rows`."""
    names = column_names(rows[header_index])
    for index, (cells, values) in enumerate(zip(sheet.iter_rows(), rows, strict=True)):
        location = f"{context.source}:{index + 1}"
        if index < header_index:
            titles = {column: value for column, value in enumerate(values) if isinstance(value, str)}
            new_values = {column: context.rewrite_text(title, location) for column, title in titles.items()}
        elif non_empty_cells(values) in ([], non_empty_cells(names)):
            new_values = {}
        else:
            new_values = context.changed_cells(names, values, location)

        for column, cell in enumerate(cells):
            if column in new_values and new_values[column] != values[column]:
                cell.value = _escape_controls(new_values[column])
            _clean_cell(context, cell, location)


def _escape_controls(text: str) -> str:
    """Escape control characters as Excel does, except line breaks."""
    from openpyxl.utils.escape import escape

    return "\n".join(map(escape, text.split("\n")))


def _clean_cell(context: RewriteContext, cell: Any, location: str) -> None:
    """Remove the cell's link, de-identify its comment, and keep its text from becoming a formula."""
    if cell.hyperlink:
        cell.hyperlink = None
    if cell.data_type == "f":
        # openpyxl takes any text that begins with = for a formula.
        cell.data_type = "s"
    if cell.comment:
        cell.comment.text = context.rewrite_text(cell.comment.text, location)
        cell.comment.author = ""
