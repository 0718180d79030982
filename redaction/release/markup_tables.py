"""Read the tables of HTML, CDA, Word and Excel's XML as grids of cells."""

from redaction.release.markup import Element

_ROW_TAGS = ("tr", "row", "Row")
_CELL_TAGS = ("td", "th", "tc", "cell", "Cell")
_EXCEL_SPANS = {"colspan": "MergeAcross", "rowspan": "MergeDown"}
# The most that browsers allow for colspan.
_MAX_SPAN = 1_000

# A row's cells by column. A cell that spans several columns is in the first, and the others are None.
Row = list[Element | None]


def lay_out_rows(root: Element) -> list[Row]:
    """Place the cells of all tables as a browser does. A row that holds a table only lays out the page, and is skipped.

    The tables are not kept apart, because a grid widget puts its header and its body in two.
    """
    rows = []
    # By column: a cell from above, and the number of rows that it still covers.
    spanning: dict[int, tuple[Element | None, int]] = {}
    for element in root.descendants():
        if element.name not in _ROW_TAGS or sum(inner.name in _ROW_TAGS for inner in element.descendants()) > 1:
            continue
        column = 0
        for cell in _cells_of(element):
            # Excel's XML leaves out empty cells, and gives the next one its column number.
            if cell.attribute("Index").isdecimal():
                column = max(column, min(int(cell.attribute("Index")) - 1, _MAX_SPAN))
            while column in spanning:
                column += 1
            for offset in range(_span(cell, "colspan")):
                spanning[column + offset] = (None if offset else cell, _span(cell, "rowspan"))
        rows.append([spanning.get(column, (None, 0))[0] for column in range(max(spanning, default=-1) + 1)])
        spanning = {column: (cell, left - 1) for column, (cell, left) in spanning.items() if left > 1}
    return rows


def is_table_row(element: Element) -> bool:
    return element.name in _ROW_TAGS and any(child.name in _CELL_TAGS for child in element.elements)


def row_texts(rows: list[Row]) -> list[list[str]]:
    return [[cell.text if cell else "" for cell in row] for row in rows]


def _cells_of(row: Element) -> list[Element]:
    """Return a row's own cells, which a form or a content control may wrap."""
    return [cell for child in row.elements for cell in ([child] if child.name in _CELL_TAGS else _cells_of(child))]


def _span(cell: Element, attribute: str) -> int:
    value = cell.attribute(attribute) or cell.attribute(attribute.upper())
    if (extra_cells := cell.attribute(_EXCEL_SPANS[attribute])).isdecimal():
        value = str(int(extra_cells) + 1)
    if cell.name == "tc" and attribute == "colspan":
        value = next((inner.attribute("val") for inner in cell.descendants() if inner.name == "gridSpan"), "")
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
