"""Rewrite a Word document. The file is one note, including its headers, comments and deleted text.

Only the parts in `_RELEASED_PART` reach the output. Every reference to another part is removed, so the file opens.
"""

import io
import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator
from typing import IO

from corpus.readers.encoding import decode
from corpus.readers.formats.docx import main_part_name
from corpus.readers.source import open_office_file
from redaction.detection.person_names import could_be_name
from redaction.identity import field_type
from redaction.release.editing import WITHHELD, Kind
from redaction.release.files.context import RewriteContext
from redaction.release.files.office import count_withheld_parts
from redaction.release.markup import Element, Markup, Piece, separator
from redaction.release.pages import edit_pieces, edit_remaining, learn_from_tables, set_text
from runkit.errors import UserError

_CONTENT_TYPES = "[Content_Types].xml"
_FORMAT_PART = re.compile(r"word/(?:styles|numbering|fontTable|theme/theme)\d{0,3}\.xml")
_RELEASED_PART = re.compile(
    rf"word/(?:document|header|footer|footnotes|endnotes|comments|settings)\d{{0,3}}\.xml|{_FORMAT_PART.pattern}"
)
_PICTURE_PART = re.compile(r"(?:word/)?media/image\w{0,4}\.(?:png|jpe?g|gif|bmp|tiff?|emf|wmf)")
# The parts that make up the note. Some are only read, for the names that they give.
_TEXT_PART = re.compile(r"word/(?:glossary/)?(?:document|header|footer|footnotes|endnotes|comments\w*?|people)\d*\.xml")
_METADATA_PART = re.compile(r"(?:docProps|customXml)/[^/]*\.xml|word/_rels/.*|word/settings\.xml")
# The visible word before a deletion, which may be the label of the deleted value.
_LAST_WORD = re.compile(r"([^\W\d_]{2,})[:：\s_]*\Z")
_LABEL_WINDOW = 30

# Attributes that say who wrote the file and when, or that hold a copy of a shape, with the values that replace theirs.
_BLANK_ATTRIBUTES = {
    **dict.fromkeys(("author", "initials", "userId", "descr", "gfxdata"), ""),
    **dict.fromkeys(("date", "dateUtc", "fullDate"), "2000-01-01T00:00:00Z"),
}
_REMOVED_ELEMENTS = ("mailMerge", "dataBinding", "fldData", "binData", "documentProtection", "writeProtection")
# The attributes that hold the id of a relationship.
_REFERENCE_KEYS = ("id", "embed", "link", "relid", "href", "pict", "dm", "lo", "qs", "cs")
# These hold a picture, a chart or an embedded file.
_CONTAINERS = ("AlternateContent", "drawing", "pict", "object", "numPicBullet", "background")
# The `val` or `name` of these elements is text that a user typed.
_TYPED_ELEMENTS = ("default", "listEntry", "listItem", "alias", "tag", "helpText", "statusText", "textpath", "attr")
_BOOKMARK_ATTRIBUTES = {"bookmarkStart": "name", "hyperlink": "anchor"}


def rewrite_docx(context: RewriteContext, out: IO[bytes]) -> None:
    parts = _read_parts(context)
    released = _choose_parts(parts, context.settings.keep_pictures)
    count_withheld_parts([name for name in parts if name not in released], context.editor)
    markups = {
        name: Markup(decode(content, encoding=None), is_html=False)
        for name, content in parts.items()
        if _TEXT_PART.fullmatch(name) or _METADATA_PART.fullmatch(name) or (name in released and "media/" not in name)
    }
    _edit_note(context, {name: markup for name, markup in markups.items() if not _FORMAT_PART.fullmatch(name)})
    _remove_references(markups, released)

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in released:
            if name in markups:
                _edit_attributes(context, markups[name], is_format=_FORMAT_PART.fullmatch(name) is not None)
            archive.writestr(name, str(markups[name]) if name in markups else parts[name])
    out.write(packed.getvalue())


def _read_parts(context: RewriteContext) -> dict[str, bytes]:
    source = context.source
    with source.open() as stream, open_office_file(stream, source) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    try:
        body = parts[main_part_name(parts)]
    except KeyError:
        raise UserError(f"{source} is damaged, or is not a Word document. Save it again as .docx.") from None
    if b":altChunk" in body:
        raise UserError(f"{source} embeds another document, which cannot be read. Open it in Word and save it.")
    return parts


def _choose_parts(names: Collection[str], keep_pictures: bool) -> list[str]:
    chosen = {
        name for name in names if _RELEASED_PART.fullmatch(name) or (keep_pictures and _PICTURE_PART.fullmatch(name))
    }
    chosen |= {_CONTENT_TYPES, *map(_relationships_of, ["", *chosen])}
    return [name for name in names if name in chosen]


def _relationships_of(part_name: str) -> str:
    """Return the name of the part that lists what this part refers to. The package itself is the part ""."""
    folder, name = posixpath.split(part_name)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _edit_note(context: RewriteContext, markups: dict[str, Markup]) -> None:
    pieces: list[Piece] = []
    for name, markup in markups.items():
        if name in (_CONTENT_TYPES, _relationships_of("")):
            continue
        learn_from_tables(markup.root, context.file, context.editor)
        for label, value in _named_fields(markup.root):
            context.editor.learn_if_phi(label, context.file.with_text(value))
        for element in markup.root.descendants():
            if element.name == "rt":
                # A phonetic guide spells out the name below it.
                set_text(element, "")
            for key in element.attributes.keys() & _BLANK_ATTRIBUTES.keys():
                if key == "author" and could_be_name(element.attributes[key].text):
                    context.editor.learn(context.file.with_text(element.attributes[key].text), "PERSON")
                element.attributes[key].new_text = _BLANK_ATTRIBUTES[key]
        pieces += _text_pieces(name, markup.root)
    edit_pieces(pieces, context.file, context.editor)


def _named_fields(root: Element) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each content control, mail-merge field and form field."""
    names: list[str] = []
    text = ""
    for element in root.descendants():
        if element.name == "sdt":
            labels = (inner.attribute("val") for inner in element.descendants() if inner.name in ("alias", "tag"))
            yield from ((label, element.text) for label in labels)
        elif element.name == "fldSimple":
            yield from ((word, element.text) for word in re.findall(r"\w+", element.attribute("instr")))
        elif element.name in ("instrText", "name"):
            names += re.findall(r"\w+", element.attribute("val") or element.text)
        elif element.name == "t":
            text += element.text if names else ""
        elif element.attribute("fldCharType") == "end":
            yield from ((name, text) for name in names)
            names, text = [], ""


def _text_pieces(part_name: str, root: Element) -> Iterator[Piece]:
    """Yield a part's visible text, and then its hidden text, which would otherwise cut visible words in two."""
    if _TEXT_PART.fullmatch(part_name):
        # Only <t> elements hold visible text.
        invisible = {id(piece) for element in root.descendants() if element.name != "t" for piece in element.own_pieces}
        invisible |= {id(element) for element in root.descendants() if element.name == "rt"}
        yield from root.pieces(invisible)
    is_in_run = False
    recent_text = ""
    for element in root.descendants():
        # Word splits deleted text and field codes over runs, as it splits visible text.
        if is_in_run and element.name in ("p", "t", "fldChar"):
            yield separator("\n")
            is_in_run = False
        if element.name in ("p", "t"):
            new_text = "\n" if element.name == "p" else "".join(piece.text for piece in element.own_pieces)
            recent_text = (recent_text + new_text)[-_LABEL_WINDOW:]
        if element.name == "delText" and not is_in_run and (label := _LAST_WORD.search(recent_text)):
            # A corrected value still belongs to the label before it.
            yield separator(f"{label[1]}：" if field_type(label[1]) else "")
        if element.name in ("delText", "instrText", "delInstrText"):
            yield from element.own_pieces
            is_in_run = True
        for piece in _hidden_text(part_name, element):
            yield from (piece, separator("\n"))
    yield separator("\n" if is_in_run else "")


def _hidden_text(part_name: str, element: Element) -> list[Piece]:
    """Return an element's custom data, field code, tooltip, external link or document variable."""
    pieces = element.own_pieces if part_name.startswith("customXml/") else []
    keys = ["instr", "tooltip"]
    if "TargetMode" in element.attributes:
        keys.append("Target")
    if element.name == "docVar":
        keys.append("val")
    return pieces + [element.attributes[key] for key in keys if key in element.attributes]


def _remove_references(markups: dict[str, Markup], released: list[str]) -> None:
    """Remove every relationship, element and content type that refers to a part that is withheld."""
    for owner in ("", *released):
        relationships = markups.get(_relationships_of(owner))
        removed_ids = set(_remove_relationships(relationships, owner, released)) if relationships else set()
        if owner in markups:
            _remove_elements(markups[owner], markups[owner].root, removed_ids)
    if types := markups.get(_CONTENT_TYPES):
        for element in types.root.descendants():
            if element.name == "Override" and element.attribute("PartName").lstrip("/") not in released:
                types.remove(element)


def _remove_relationships(markup: Markup, owner: str, released: list[str]) -> Iterator[str]:
    for element in markup.root.descendants():
        if element.name != "Relationship" or "Target" not in element.attributes:
            continue
        target = element.attributes["Target"]
        if element.attribute("Type").endswith("/hyperlink"):
            if target.new_text not in (None, target.text):
                # Word does not open a file with a link that is not a URL.
                target.new_text = "about:blank"
        elif posixpath.normpath(posixpath.join("/", posixpath.dirname(owner), target.text))[1:] not in released:
            markup.remove(element)
            yield element.attribute("Id")


def _remove_elements(markup: Markup, parent: Element, removed_ids: set[str]) -> None:
    def refers_to_removed(element: Element) -> bool:
        return any(piece.text in removed_ids for key, piece in element.attributes.items() if key in _REFERENCE_KEYS)

    for element in parent.elements:
        # A text box may stand in the same container as a picture.
        inside = list(element.descendants()) if element.name in _CONTAINERS else [element]
        has_text = any(inner.name == "txbxContent" for inner in inside)
        if element.name in _REMOVED_ELEMENTS or (not has_text and any(map(refers_to_removed, inside))):
            markup.remove(element)
        else:
            _remove_elements(markup, element, removed_ids)


def _edit_attributes(context: RewriteContext, markup: Markup, is_format: bool) -> None:
    for element in markup.root.descendants():
        for key, piece in element.attributes.items():
            if piece.new_text is not None:
                continue
            if _BOOKMARK_ATTRIBUTES.get(element.name) == key and not piece.text.startswith(("_Toc", "_Ref", "_Hlk")):
                piece.new_text = context.rewrite_text(piece.text, kind=Kind.KEY)
            elif element.name in _TYPED_ELEMENTS and key != "style":
                piece.new_text = context.rewrite_text(piece.text, kind=Kind.VALUE)
    # A model would take many names of fonts and styles for names of people.
    edit_remaining(markup, context.file, context.editor, prose_kind=Kind.CODE if is_format else Kind.VALUE)
    for piece in markup.all_pieces:
        if piece.new_text == WITHHELD and piece.syntax != "text":
            piece.new_text = ""
