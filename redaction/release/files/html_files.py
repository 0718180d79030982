"""Rewrite HTML. A page is one note, unless it is a table of notes under a header."""

from collections.abc import Callable
from typing import IO

from corpus.readers.formats.rows import find_export_header
from redaction.release.editing import Text
from redaction.release.files.context import RewriteContext
from redaction.release.files.tables import Table
from redaction.release.markup import Element, Markup
from redaction.release.markup_tables import lay_out_rows, row_texts
from redaction.release.pages import edit_page, edit_pieces, mark_checked, set_text


def rewrite_html(context: RewriteContext, out: IO[bytes]) -> None:
    with context.text_streams(out) as (reader, writer):
        markup = Markup(reader.read(), is_html=True)
        edited_cells = _rewrite_table_of_notes(context, markup)
        # The rest of the page is one note.
        edit_page(markup, context.file, context.editor, edited_cells)
        writer.write(str(markup))


def _rewrite_table_of_notes(context: RewriteContext, markup: Markup) -> set[int]:
    """Rewrite each row as a record, if the page is a table of notes. Return the `id()` of each cell that is done."""
    rows = lay_out_rows(markup.root)
    texts = row_texts(rows)
    header_index = find_export_header(texts, context.settings)
    if header_index is None:
        return set()
    table = Table(context, texts[:header_index])
    done = set[int]()
    for index in range(header_index, len(rows)):
        # A cell that spans several rows is edited with the first.
        cells = {column: cell for column, cell in enumerate(rows[index]) if cell and id(cell) not in done}
        for cell in cells.values():
            mark_checked(cell)
        if index == header_index:
            changes = table.rewrite_header(texts[index])
        else:
            changes = table.rewrite_row(texts[index], f"{context.source}:{index + 1}", _note_editor(context, cells))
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
