"""HTML pages and Word documents. A file is one note, unless it is an HTML table of notes."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from corpus.document import Document
from corpus.readers.formats.rows import ROWS_SEARCHED, filled, find_header, is_export_header
from corpus.readers.source import open_office_file
from redaction.files.lines import changed_cells
from redaction.files.markup import Element, Markup, Piece, edit_page, edit_pieces, set_text
from redaction.files.records import Walk
from runkit.progress import warn_once

_WORD_TEXT = re.compile(r"word/(?:glossary/)?(?:document|header|footer|footnotes|endnotes|comments|people)\d*\.xml")
_WORD_PEOPLE = ("author", "initials", "userId", "descr")
_WORD_PROPERTIES = (
    "title",
    "subject",
    "creator",
    "keywords",
    "description",
    "lastModifiedBy",
    "Company",
    "Manager",
    "lpstr",
    "lpwstr",
)
_WORD_OPAQUE = ("word/media/", "word/embeddings/", "word/charts/", "word/diagrams/")


def rewrite_html(walk: Walk, out: IO[bytes]) -> None:
    with walk.texts(out) as (reader, writer):
        markup = Markup(reader.read(), is_html=True)
        rows = [
            [cell for cell in row.below() if cell.name in ("td", "th")]
            for row in markup.root.below()
            if row.name == "tr"
        ]
        texts = [[cell.text for cell in row] for row in rows]
        header = find_header(texts[:ROWS_SEARCHED], walk.settings)
        if header is None or not is_export_header(filled(texts[header]), walk.settings):
            header = len(rows)
        for number in range(header + 1, len(rows)):
            if texts[number] != texts[header]:
                for column, new in changed_cells(
                    walk, texts[header], texts[number], f"{walk.source}:{number + 1}"
                ).items():
                    set_text(rows[number][column], new)
        skipped = {id(cell) for row in rows[header:] for cell in row}
        skipped |= {id(each) for each in markup.root.below() if each.name == "style"}
        edit_page(markup, Document("", "", str(walk.source)), walk.editor, skipped)
        writer.write(str(markup))


def rewrite_docx(walk: Walk, out: IO[bytes]) -> None:
    with walk.source.open() as stream, open_office_file(stream, walk.source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    if any(name.startswith(_WORD_OPAQUE) for name in parts):
        warn_once("pictures, charts and embedded files in Word documents are copied as they are. Look at them.")
    wanted = (
        name
        for name in parts
        if _WORD_TEXT.fullmatch(name) or re.fullmatch(r"(?:docProps|customXml)/[^/]*\.xml|word/_rels/.*", name)
    )
    markups = {name: Markup(parts[name].decode("utf-8-sig"), is_html=False) for name in wanted}
    pieces = [piece for name, markup in markups.items() for piece in _word_pieces(name, markup.root)]
    edit_pieces(pieces, Document("", "", str(walk.source)), walk.editor)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            # The thumbnail is a picture of the first page.
            archive.writestr(name, str(markups[name]) if name in markups else b"" if "thumbnail" in name else content)
    out.write(packed.getvalue())


def _word_pieces(name: str, root: Element) -> Iterator[Piece]:
    """Deleted text and field codes follow the rest, so that they cut no word in two."""
    apart = []
    for element in root.below():
        for key in element.attributes.keys() & set(_WORD_PEOPLE):
            element.attributes[key].new = ""
        if name.startswith("docProps/") and element.name in _WORD_PROPERTIES:
            set_text(element, "")
        elif element.name in ("delText", "instrText") or (name.startswith("customXml/") and not element.elements):
            apart.append(element)
        elif "TargetMode" in element.attributes:
            yield from (element.attributes["Target"], Piece(-1, -1, "\n"))
    if _WORD_TEXT.fullmatch(name):
        yield from root.pieces({id(each) for each in apart} | _not_text(root))
    for element in apart:
        yield from (*element.pieces(), Piece(-1, -1, "\n"))


def _not_text(root: Element) -> set[int]:
    """Layout between the tags, and the numbers that place a drawing."""
    return {
        id(each)
        for element in root.below()
        if element.name != "t"
        for each in element.children
        if isinstance(each, Piece)
    }
