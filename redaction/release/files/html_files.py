"""HTML. A page is one note, unless it is a table of notes."""

from typing import IO

from corpus.document import Document
from corpus.readers.formats.rows import ROWS_SEARCHED, filled, find_header, is_export_header
from redaction.release.files.records import Walk, row_values
from redaction.release.markup import Element, Markup, edit_page, edit_pieces, set_text
from runkit.progress import warn_once


def rewrite_html(walk: Walk, out: IO[bytes]) -> None:
    with walk.texts(out) as (reader, writer):
        markup = Markup(reader.read(), is_html=True)
        if markup.embeds_files:
            warn_once("pictures embedded in HTML pages are copied as they are. Look at them.")
        rows = [_cells(row) for row in markup.root.below() if row.name == "tr"]
        texts = [[cell.text for cell in row] for row in rows]
        header = find_header(texts[:ROWS_SEARCHED], walk.settings)
        if header is None or not is_export_header(filled(texts[header]), walk.settings):
            header = len(rows)
        for number in range(header + 1, len(rows)):
            if texts[number] != texts[header]:
                values = row_values(texts[header], texts[number])
                _rewrite_row(walk, values, rows[number], f"{walk.source}:{number + 1}")
        skipped = {id(cell) for row in rows[header:] for cell in row}
        edit_page(markup, Document("", "", str(walk.source)), walk.editor, skipped)
        writer.write(str(markup))


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row.below() if cell.name in ("td", "th")]


def _rewrite_row(walk: Walk, values: dict[str, str], cells: list[Element], place: str) -> None:
    base = walk.document(values, place)
    for (name, value), cell in zip(values.items(), cells, strict=False):
        if name in walk.fields(values, place).text:
            edit_pieces(list(cell.pieces()), base, walk.editor)
        elif (new := walk.other(name, value, base)) != value:
            set_text(cell, new)
