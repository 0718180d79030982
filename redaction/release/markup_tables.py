"""Read the tables of HTML, CDA, Word and Excel's XML as grids of cells."""

from corpus.readers.formats.table_layout import MAX_SPAN, Cell, lay_out, parse_span
from redaction.release.markup import Element

_ROW_TAGS = ("tr", "row", "Row")
_CELL_TAGS = ("td", "th", "tc", "cell", "Cell")
_EXCEL_SPANS = {"colspan": "MergeAcross", "rowspan": "MergeDown"}

# A row's cells by column. A cell that spans several columns is in the first, and the others are None.
Row = list[Element | None]


def lay_out_rows(root: Element) -> list[Row]:
    """Place the cells of all tables as a browser does. A row that holds a table only lays out the page, and is skipped.

    The tables are not kept apart, because a grid widget puts its header and its body in two.
    """
    rows = (element for element in root.descendants() if element.name in _ROW_TAGS)
    innermost = (row for row in rows if sum(inner.name in _ROW_TAGS for inner in row.descendants()) <= 1)
    return list(lay_out(map(_with_spans, _cells_of(row)) for row in innermost))


def is_table_row(element: Element) -> bool:
    return element.name in _ROW_TAGS and any(child.name in _CELL_TAGS for child in element.elements)


def row_texts(rows: list[Row]) -> list[list[str]]:
    return [[cell.text if cell else "" for cell in row] for row in rows]


def _cells_of(row: Element) -> list[Element]:
    """Return a row's own cells, which a form or a content control may wrap."""
    return [cell for child in row.elements for cell in ([child] if child.name in _CELL_TAGS else _cells_of(child))]


def _with_spans(cell: Element) -> Cell[Element]:
    number = cell.attribute("Index")
    min_column = min(int(number) - 1, MAX_SPAN) if number.isdecimal() else 0
    return Cell(cell, _span(cell, "colspan"), _span(cell, "rowspan"), min_column)


def _span(cell: Element, attribute: str) -> int:
    value = cell.attribute(attribute) or cell.attribute(attribute.upper())
    if (extra_cells := cell.attribute(_EXCEL_SPANS[attribute])).isdecimal():
        value = str(int(extra_cells) + 1)
    if cell.name == "tc" and attribute == "colspan":
        value = next((inner.attribute("val") for inner in cell.descendants() if inner.name == "gridSpan"), "")
    return parse_span(value)
