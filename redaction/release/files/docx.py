"""Rewrite a Word document. The file is one note, including its headers, comments and deleted text.

A .docx file is a zip file of XML "parts", such as word/document.xml.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from corpus.document import Document
from corpus.readers.encoding import decode
from corpus.readers.source import open_office_file
from redaction.release.files.context import RewriteContext
from redaction.release.markup import Element, Markup, Piece, edit_pieces, set_text
from runkit.errors import UserError
from runkit.progress import warn_once

_TEXT_PART = re.compile(r"word/(?:glossary/)?(?:document|header|footer|footnotes|endnotes|comments\w*?|people)\d*\.xml")
_METADATA_PART = re.compile(r"(?:docProps|customXml)/[^/]*\.xml|word/_rels/.*|word/settings\.xml")
_COPIED_FOLDERS = ("word/media/", "word/embeddings/", "word/charts/", "word/diagrams/")

# Attributes and document properties that say who wrote the file and when, with the values that replace theirs.
_BLANK_TIME = "2000-01-01T00:00:00Z"
_BLANK_ATTRIBUTES = {
    **dict.fromkeys(("author", "initials", "userId", "descr"), ""),
    **dict.fromkeys(("date", "dateUtc", "fullDate"), _BLANK_TIME),
}
_BLANK_PROPERTIES = {
    **dict.fromkeys(("title", "subject", "keywords", "description", "category", "lpstr", "lpwstr"), ""),
    **dict.fromkeys(("creator", "lastModifiedBy", "Company", "Manager"), ""),
    **dict.fromkeys(("created", "modified", "lastPrinted", "filetime"), _BLANK_TIME),
}


def rewrite_docx(context: RewriteContext, out: IO[bytes]) -> None:
    source = context.source
    with source.open() as stream, open_office_file(stream, source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    if b":altChunk" in parts["word/document.xml"]:
        raise UserError(f"{source} embeds another document, which cannot be read. Open it in Word and save it.")
    if any(name.startswith(_COPIED_FOLDERS) for name in parts):
        warn_once("pictures, charts and embedded files in Word documents are copied unchanged. Check them for PHI.")

    markups = {
        name: Markup(decode(content, encoding=None), is_html=False)
        for name, content in parts.items()
        if _TEXT_PART.fullmatch(name) or _METADATA_PART.fullmatch(name)
    }
    pieces: list[Piece] = []
    for name, markup in markups.items():
        _blank_authors_and_times(name, markup.root)
        pieces += _text_pieces(name, markup.root)
    edit_pieces(pieces, Document("", "", str(source)), context.editor)
    out.write(_pack(parts, markups))


def _pack(parts: dict[str, bytes], markups: dict[str, Markup]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            if name in markups:
                archive.writestr(name, str(markups[name]))
            elif "thumbnail" in name:
                # The thumbnail is a picture of the first page.
                archive.writestr(name, b"")
            else:
                archive.writestr(name, content)
    return packed.getvalue()


def _blank_authors_and_times(part_name: str, root: Element) -> None:
    for element in root.descendants():
        for key in element.attributes.keys() & _BLANK_ATTRIBUTES.keys():
            element.attributes[key].new_text = _BLANK_ATTRIBUTES[key]
        if part_name.startswith("docProps/") and element.name in _BLANK_PROPERTIES:
            set_text(element, _BLANK_PROPERTIES[element.name])


def _text_pieces(part_name: str, root: Element) -> Iterator[Piece]:
    """Yield a part's visible text, and then its hidden text, which would otherwise cut visible words in two."""
    if _TEXT_PART.fullmatch(part_name):
        # Only <t> elements hold visible text.
        invisible = {
            id(piece) for element in root.descendants() if element.name != "t" for piece in _direct_text(element)
        }
        yield from root.pieces(invisible)
    for element in root.descendants():
        for piece in _hidden_text(part_name, element):
            yield piece
            yield Piece(-1, -1, "\n")  # A line break that is not in the file.


def _hidden_text(part_name: str, element: Element) -> list[Piece]:
    """Return an element's deleted text, field codes, custom data, tooltips, external links and document variables."""
    pieces = []
    if element.name in ("delText", "instrText") or part_name.startswith("customXml/"):
        pieces += _direct_text(element)
    keys = ["instr", "tooltip"]
    if "TargetMode" in element.attributes:
        keys.append("Target")
    if element.name == "docVar":
        keys.append("val")
    return pieces + [element.attributes[key] for key in keys if key in element.attributes]


def _direct_text(element: Element) -> list[Piece]:
    return [child for child in element.children if isinstance(child, Piece)]
