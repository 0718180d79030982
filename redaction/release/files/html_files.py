"""Rewrite HTML. A page is one note, unless it is a table of notes under a header."""

from typing import IO

from corpus.document import Document
from corpus.readers.formats.rows import find_export_header
from redaction.release.files.context import RewriteContext, row_values
from redaction.release.markup import Element, Markup, edit_page, edit_pieces, set_text
from runkit.progress import warn_once


def rewrite_html(context: RewriteContext, out: IO[bytes]) -> None:
    with context.text_streams(out) as (reader, writer):
        markup = Markup(reader.read(), is_html=True)
        if markup.embeds_files:
            warn_once("pictures embedded in HTML pages are copied unchanged. Check them for PHI.")
        table_cells = _rewrite_table_of_notes(context, markup)
        # The rest of the page is one note.
        edit_page(markup, Document("", "", str(context.source)), context.editor, set(map(id, table_cells)))
        writer.write(str(markup))


def _rewrite_table_of_notes(context: RewriteContext, markup: Markup) -> list[Element]:
    """Rewrite each row as a record, if the page is a table of notes. Return the cells from the header on."""
    rows = [_cells_of(element) for element in markup.root.descendants() if element.name == "tr"]
    row_texts = [[cell.text for cell in row] for row in rows]
    header_index = find_export_header(row_texts, context.settings)
    if header_index is None:
        return []
    header = row_texts[header_index]
    for index in range(header_index + 1, len(rows)):
        if row_texts[index] != header:
            values = row_values(header, row_texts[index])
            _rewrite_row(context, values, rows[index], f"{context.source}:{index + 1}")
    return [cell for row in rows[header_index:] for cell in row]


def _cells_of(row: Element) -> list[Element]:
    return [element for element in row.descendants() if element.name in ("td", "th")]


def _rewrite_row(context: RewriteContext, values: dict[str, str], cells: list[Element], location: str) -> None:
    record = context.document(values, location)
    text_fields = context.text_fields(values, location)
    for (name, value), cell in zip(values.items(), cells, strict=False):
        if name in text_fields:
            edit_pieces(list(cell.pieces()), record, context.editor)
        elif (new_value := context.rewrite_field(name, value, record)) != value:
            set_text(cell, new_value)
