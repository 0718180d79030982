"""Read XML that is stored in one field of a record, as one note."""

import io
import re
from xml.etree.ElementTree import Element

from corpus.cleaning.markup import TAG, strip_markup
from corpus.readers.field_names import (
    FIELD_NAME_ATTRIBUTES,
    GENERIC_TAGS,
    USUAL_NAMES,
    canonical_name,
    is_clinical_section,
    metadata_role,
    phi_field_type,
)
from corpus.readers.formats.cda import cda_text, narrative_text
from corpus.readers.formats.docx import word_text
from corpus.readers.formats.editor_xml import EDITOR_ROOT, editor_text
from corpus.readers.formats.xml_events import BrokenXml, Start, build_tree, xml_events
from corpus.readers.records import Unreadable

# The first tag, after any declaration and comments.
_ROOT = re.compile(
    r"[\s\ufeff]*+(?:<[?!][^<>]*+>\s*+)*+(?P<tag><(?P<prefix>\w++:)?(?P<name>[^\W\d][\w.-]*+)(?:\s[^<>]*+)?/?>)"
)
# A < or an & that is text, as in P<0.05. Record systems often do not escape them. CDATA is matched to skip it.
_STRAY_SIGN = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|(?P<sign><(?![!?]|/?[^\W\d][\w:.-]*+(?:\s[^<>]*+|/)?>)|&(?!#?\w{1,30};))", re.DOTALL
)
_WORD_ROOTS = ("document", "wordDocument", "package", "body")
_ESCAPES = {"<": "&lt;", "&": "&amp;"}


def is_document_xml(text: str) -> bool:
    """Return whether `text` starts as a document of an editor or of CDA, which is mostly markup."""
    root = _ROOT.match(text)
    return root is not None and root["name"] in (EDITOR_ROOT, "ClinicalDocument")


def xml_value_text(text: str) -> str:
    """Return the note in a value that is XML from start to end. Any other value is returned as it is."""
    root = _ROOT.match(text)
    if root is None or not text.rstrip().endswith(">") or _is_html(root):
        return text
    markup = _STRAY_SIGN.sub(lambda match: _ESCAPES.get(match["sign"], match[0]), text[root.start("tag") :])
    # A value may be several elements, with no root around them.
    events = xml_events(io.StringIO(f"<value>{markup}</value>"))
    try:
        if _is_word_xml(root):
            return word_text(events)
        start = next(events)
        tree = build_tree(start, events) if isinstance(start, Start) else None
        return text if tree is None else _element_text(tree)
    except (BrokenXml, Unreadable, KeyError, ValueError):
        return text


def _is_html(root: re.Match[str]) -> bool:
    if _is_word_xml(root):
        return False
    is_named_section = root["name"].lower() in GENERIC_TAGS and re.search(r"\s(?:name|title|名称|标题)=", root["tag"])
    bare_tag = f"<{root['prefix'] or ''}{root['name']}>".lower()
    return not is_named_section and (bare_tag in ("<style>", "<script>") or strip_markup(bare_tag) != bare_tag)


def _is_word_xml(root: re.Match[str]) -> bool:
    return bool(root["prefix"]) and root["name"] in _WORD_ROOTS


def _element_text(element: Element) -> str:
    if element.tag == EDITOR_ROOT:
        return editor_text(element)
    if element.tag == "ClinicalDocument":
        return cda_text(element)
    if not _is_group_of_fields(element):
        return narrative_text(element).strip()

    lines = []
    for child in element:
        name = _field_name(child)
        text = _element_text(child) or child.get("value", "")
        if text and not metadata_role(name) and not phi_field_type(name):
            lines.append(f"{name}：{text}" if _is_heading(name, child) else text)
    return "\n".join(lines)


def _is_group_of_fields(element: Element) -> bool:
    """Return whether an element holds only other elements, and not text with tags inside it."""
    direct_texts = (element.text, *(child.tail for child in element))
    if any(text and not text.isspace() for text in direct_texts):
        return False
    return any(_field_name(child) != child.tag or not TAG.fullmatch(f"<{child.tag}>") for child in element)


def _field_name(element: Element) -> str:
    if element.tag.lower() in GENERIC_TAGS:
        names = (value for key, value in element.attrib.items() if key.lower() in FIELD_NAME_ATTRIBUTES)
        return next(names, element.tag)
    return element.tag


def _is_heading(name: str, element: Element) -> bool:
    """Return whether a field's name belongs in the text, as 主诉 does and <para> does not."""
    is_generic = name.lower() in GENERIC_TAGS or canonical_name(name) in USUAL_NAMES["text"]
    if is_generic or any(is_clinical_section(_field_name(child)) for child in element):
        return False
    return is_clinical_section(name) or not name.isascii() or name != element.tag
