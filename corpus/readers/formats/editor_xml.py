"""Read the XML of DCWriter (都昌), the editor in many Chinese record systems. An `XTextDocument` is one note.

Its text is a tree of typed elements: runs, input fields that hold more runs, paragraph marks and tables.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from corpus.cleaning.markup import to_superscript

EDITOR_ROOT = "XTextDocument"

# Element types are given without the prefix X or XText, which differs between the editor's versions.
_LINE_ENDS = ("ParagraphFlag", "LineBreak", "PageBreak", "TableRow", "Section", "SubDocument")
_CHOICES = ("CheckBox", "RadioBox")
_NOT_NOTE_TEXT = ("Header", "Footer", "PageInfo", "Image", "Barcode", "Button", "TableColumn")


def editor_text(document: Element) -> str:
    """Return the body's text, with tracked changes accepted, and without the prompts of unfilled fields."""
    styles = {style.get("Index"): style for style in document.iterfind("ContentStyles/Styles/Style")}
    text = "".join(_children_text(document, styles)) or document.findtext("BodyText", "")
    lines = map(str.strip, text.split("\n"))
    return "\n".join(filter(None, lines))


def _children_text(parent: Element, styles: dict[str | None, Element]) -> Iterator[str]:
    for element in parent.iterfind("XElements/*"):
        kind = _kind_of(element)
        style = styles.get(element.get("StyleIndex"), Element("Style"))
        is_deleted = style.findtext("DeleterIndex", "-1").strip().isdecimal()
        if is_deleted or kind.startswith(_NOT_NOTE_TEXT) or element.findtext("Visible") == "false":
            continue
        text = _element_text(element, kind, styles)
        yield to_superscript(text) if style.findtext("Superscript") == "true" else text


def _element_text(element: Element, kind: str, styles: dict[str | None, Element]) -> str:
    if kind in _CHOICES:
        return element.findtext("Caption", "") + " " if element.findtext("Checked") == "true" else ""
    if element.find("XElements/*") is not None:
        text = "".join(_children_text(element, styles))
    else:
        text = element.findtext("Text") or element.findtext("InnerValue", "")
        # A run of spaces is stored as its length.
        text = text or (" " if "WhitespaceCount" in element.attrib else "")

    if kind == "TableCell":
        return text.strip() + " "
    if kind == "Table":
        return f"\n{text}"
    if kind in _LINE_ENDS:
        return f"{text}\n"
    if not text:
        return ""
    return element.findtext("LabelText", "") + text + element.findtext("UnitText", "")


def _kind_of(element: Element) -> str:
    name = element.get("type", element.tag).rpartition(":")[2]
    return name.removeprefix("XText").removeprefix("X").removesuffix("Element")
