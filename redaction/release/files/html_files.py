"""Rewrite HTML. A page is one note, unless it is a table of notes under a header."""

from collections.abc import Callable
from typing import IO

from corpus.readers.formats.rows import find_export_header
from redaction.release.editing import Text
from redaction.release.files.context import RewriteContext
from redaction.release.files.tables import Table
from redaction.release.markup import Element, Markup
from redaction.release.pages import cells_of, edit_page, edit_pieces, mark_checked, set_text

# The most that browsers allow for colspan.
_MAX_SPAN = 1_000

# A row's cells by column. A cell that spans several columns is in the first, and the others are None.
_Row = list[Element | None]


def rewrite_html(context: RewriteContext, out: IO[bytes]) -> None:
    with context.text_streams(out) as (reader, writer):
        markup = Markup(reader.read(), is_html=True)
        edited_cells = _rewrite_table_of_notes(context, markup)
        # The rest of the page is one note.
        edit_page(markup, context.file, context.editor, edited_cells)
        writer.write(str(markup))


def _rewrite_table_of_notes(context: RewriteContext, markup: Markup) -> set[int]:
    """Rewrite each row as a record, if the page is a table of notes. Return the `id()` of each cell that is done."""
    rows = _lay_out_rows(markup.root)
    row_texts = [[cell.text if cell else "" for cell in row] for row in rows]
    header_index = find_export_header(row_texts, context.settings)
    if header_index is None:
        return set()
    table = Table(context, row_texts[:header_index])
    done = set[int]()
    for index in range(header_index, len(rows)):
        # A cell that spans several rows is edited with the first.
        cells = {column: cell for column, cell in enumerate(rows[index]) if cell and id(cell) not in done}
        for cell in cells.values():
            mark_checked(cell)
        if index == header_index:
            changes = table.rewrite_header(row_texts[index])
        else:
            changes = table.rewrite_row(row_texts[index], f"{context.source}:{index + 1}", _note_editor(context, cells))
        for column in changes.keys() & cells.keys():
            set_text(cells[column], changes[column])
        done.update(map(id, cells.values()))
    return done


def _note_editor(context: RewriteContext, cells: dict[int, Element]) -> Callable[[int, Text], None]:
    """Make a function that edits the note in a column, and keeps its markup."""

    def edit_note(column: int, record: Text) -> None:
        if column in cells:
            edit_pieces(list(cells[column].pieces()), record, context.editor)

    return edit_note


def _lay_out_rows(root: Element) -> list[_Row]:
    """Place the cells as a browser does. Rows that hold a table of their own only lay out the page, and are skipped."""
    rows = []
    # By column: a cell from above, and the number of rows that it still covers.
    spanning: dict[int, tuple[Element | None, int]] = {}
    for element in root.descendants():
        if element.name != "tr" or sum(inner.name == "tr" for inner in element.descendants()) > 1:
            continue
        column = 0
        for cell in cells_of(element):
            while column in spanning:
                column += 1
            for offset in range(_span(cell, "colspan")):
                spanning[column + offset] = (None if offset else cell, _span(cell, "rowspan"))
        rows.append([spanning.get(column, (None, 0))[0] for column in range(max(spanning, default=-1) + 1)])
        spanning = {column: (cell, left - 1) for column, (cell, left) in spanning.items() if left > 1}
    return rows


def _span(cell: Element, attribute: str) -> int:
    value = cell.attribute(attribute) or cell.attribute(attribute.upper())
    return min(max(int(value), 1), _MAX_SPAN) if value.isdecimal() else 1
