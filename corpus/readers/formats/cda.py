"""Read HL7 CDA. A `ClinicalDocument` is one note, made of its sections."""

import base64
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from corpus.cleaning.markup import to_superscript
from corpus.document import BadRecord
from corpus.readers.formats.attachments import attachment_records
from corpus.readers.formats.xml_events import Event, Start, build_tree
from corpus.readers.records import Record, Records, Unreadable, oversized_record

_LINE_TAGS = ("paragraph", "br", "item", "tr", "caption", "p", "div", "li")
_ENCOUNTER = "componentOf/encompassingEncounter"


def read_cda(start: Start, events: Iterator[Event], location: str) -> Records:
    """Read the document that `start` opens, consuming `events` up to its end."""
    document = build_tree(start, events)
    if document is None:
        yield oversized_record(location)
    else:
        yield from _document_records(document, location)


def cda_text(document: Element) -> str:
    """Return the text of a `ClinicalDocument`. Raise `Unreadable` if it has none that can be read."""
    for record in _document_records(document, ""):
        if isinstance(record, Record):
            return record.values["text"]
    raise Unreadable("the document's body cannot be read.")


def _document_records(document: Element, location: str) -> Records:
    metadata = {
        "id": _find_identifier(document, "id"),
        "patient_id": _find_identifier(document, "recordTarget/patientRole/id"),
        "visit_id": _find_identifier(document, f"{_ENCOUNTER}/id"),
        "department": document.findtext(f"{_ENCOUNTER}/location//name"),
        "section": document.findtext("title"),
    }
    body = document.find("component/nonXMLBody/text")
    if body is None:
        parts = [part for section in document.iter("section") for part in _section_parts(section)]
        lines = (line.strip() for part in parts for line in part.split("\n"))
        yield Record(location, metadata | {"text": "\n".join(line for line in lines if line)})
        return
    try:
        content = _attached_file(body)
    except ValueError:
        yield BadRecord(location, "the document's body is a link, or is not valid base64. Links are not followed.")
    else:
        yield from attachment_records([content], metadata, location)


def _section_parts(section: Element) -> list[str]:
    """Return a section's title and text, or nothing if it has no text."""
    text = "".join(map(narrative_text, section.findall("text")))
    if not text.strip():
        # China's WS/T 500 documents leave the narrative empty and put the text in the entries.
        text = "\n".join(map(_entry_value, section.findall("entry//value")))
    return [section.findtext("title", ""), text] if text.strip() else []


def _entry_value(value: Element) -> str:
    """Return the value's text, or else the name of its code, or else its quantity with the unit."""
    quantity = value.get("value", "") + value.attrib["unit"] if "unit" in value.attrib else ""
    return narrative_text(value).strip() or value.get("displayName") or quantity


def narrative_text(element: Element) -> str:
    """Return the text inside an element, with a line for each paragraph, list item and table row."""
    text = element.text or ""
    text += "".join(narrative_text(child) + (child.tail or "") for child in element)
    if element.tag == "sup":
        return to_superscript(text)
    if element.tag in _LINE_TAGS:
        return f"\n{text}\n"
    if element.tag in ("td", "th"):
        return f"{text} "
    return text


def _attached_file(body: Element) -> bytes:
    """Return the bytes of a non-XML body. Raise ValueError if it is a link, or invalid base64."""
    content = (body.text or "").strip()
    if not content and len(body) > 0:
        raise ValueError
    return base64.b64decode(content) if body.get("representation") == "B64" else content.encode("utf-8-sig")


def _find_identifier(document: Element, path: str) -> str | None:
    for identifier in document.findall(path):
        if extension := identifier.get("extension"):
            return extension
        # A root is the identifier only if it is a UUID. An OID names the kind of number, the same for every patient.
        if "-" in (root := identifier.get("root", "")):
            return root
    return None
