"""Word documents. A file is one note, with its headers, comments and deleted text."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import IO

from corpus.document import Document
from corpus.readers.encoding import decode
from corpus.readers.source import open_office_file
from redaction.release.files.records import Walk
from redaction.release.markup import Element, Markup, Piece, edit_pieces, set_text
from runkit.errors import UserError
from runkit.progress import warn_once

_TEXT = re.compile(r"word/(?:glossary/)?(?:document|header|footer|footnotes|endnotes|comments\w*?|people)\d*\.xml")
_OTHER = re.compile(r"(?:docProps|customXml)/[^/]*\.xml|word/_rels/.*|word/settings\.xml")
_OPAQUE = ("word/media/", "word/embeddings/", "word/charts/", "word/diagrams/")
_NO_TIME = "2000-01-01T00:00:00Z"
_BLANK_ATTRIBUTES = dict.fromkeys(("author", "initials", "userId", "descr"), "")
_BLANK_ATTRIBUTES |= dict.fromkeys(("date", "dateUtc", "fullDate"), _NO_TIME)
_PROPERTIES = "title subject creator keywords description category lastModifiedBy Company Manager lpstr lpwstr"
_BLANK_PROPERTIES = dict.fromkeys(_PROPERTIES.split(), "")
_BLANK_PROPERTIES |= dict.fromkeys(("created", "modified", "lastPrinted", "filetime"), _NO_TIME)


def rewrite_docx(walk: Walk, out: IO[bytes]) -> None:
    with walk.source.open() as stream, open_office_file(stream, walk.source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    if b":altChunk" in parts["word/document.xml"]:
        raise UserError(f"{walk.source} embeds another document, which cannot be read. Open it in Word and save it.")
    if any(name.startswith(_OPAQUE) for name in parts):
        warn_once("pictures, charts and embedded files in Word documents are copied as they are. Look at them.")
    wanted = (name for name in parts if _TEXT.fullmatch(name) or _OTHER.fullmatch(name))
    markups = {name: Markup(decode(parts[name], None), is_html=False) for name in wanted}
    pieces = [piece for name, markup in markups.items() for piece in _pieces(name, markup.root)]
    edit_pieces(pieces, Document("", "", str(walk.source)), walk.editor)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            # The thumbnail is a picture of the first page.
            archive.writestr(name, str(markups[name]) if name in markups else b"" if "thumbnail" in name else content)
    out.write(packed.getvalue())


def _pieces(name: str, root: Element) -> Iterator[Piece]:
    """Deleted text, field codes and links follow the rest, so that they cut no word in two."""
    apart, layout = list[Piece](), set[int]()
    for element in root.below():
        attributes, own = element.attributes, [each for each in element.children if isinstance(each, Piece)]
        for key in attributes.keys() & _BLANK_ATTRIBUTES.keys():
            attributes[key].new = _BLANK_ATTRIBUTES[key]
        if name.startswith("docProps/") and element.name in _BLANK_PROPERTIES:
            set_text(element, _BLANK_PROPERTIES[element.name])
        elif element.name in ("delText", "instrText") or name.startswith("customXml/"):
            apart += own
        telling = (
            "instr",
            "tooltip",
            *["Target"] * ("TargetMode" in attributes),
            *["val"] * (element.name == "docVar"),
        )
        apart += [attributes[key] for key in telling if key in attributes]
        layout |= set(map(id, own)) if element.name != "t" else set()
    yield from root.pieces(layout) if _TEXT.fullmatch(name) else ()
    yield from (part for piece in apart for part in (piece, Piece(-1, -1, "\n")))
