"""Read HL7 CDA. A `ClinicalDocument` is one note, made of its sections."""

import base64
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder

from corpus.cleaning.markup import to_superscript
from corpus.document import BadRecord
from corpus.readers.encoding import decode
from corpus.readers.formats.xml_events import End, Event, Start
from corpus.readers.records import Record, oversized_record
from corpus.readers.source import MAX_RECORD_CHARS

_LINE_TAGS = ("paragraph", "br", "item", "tr", "caption")
_ENCOUNTER = "componentOf/encompassingEncounter"


def read_cda(start: Start, events: Iterator[Event], location: str) -> Record | BadRecord:
    """Read the document that `start` opens, consuming `events` up to its end."""
    document = _build_tree(start, events)
    if document is None:
        return oversized_record(location)

    parts = [part for section in document.iter("section") for part in _section_parts(section)]
    body = document.find("component/nonXMLBody/text")
    if body is not None:
        try:
            parts.append(_attached_text(body))
        except ValueError:
            return BadRecord(location, "the document's body is not plain text. PDFs and images are not read.")
    lines = (line.strip() for part in parts for line in part.split("\n"))
    values = {
        "id": _find_identifier(document, "id"),
        "text": "\n".join(line for line in lines if line),
        "patient_id": _find_identifier(document, "recordTarget/patientRole/id"),
        "visit_id": _find_identifier(document, f"{_ENCOUNTER}/id"),
        "department": document.findtext(f"{_ENCOUNTER}/location//name"),
        "section": document.findtext("title"),
    }
    return Record(location, values)


def _build_tree(start: Start, events: Iterator[Event]) -> Element | None:
    """Build the element that `start` opens. If it is too large, consume its events and return None."""
    builder = TreeBuilder()
    builder.start(start.tag, {**start.attributes})
    depth, size = 1, 0
    for event in events:
        if isinstance(event, Start):
            depth += 1
        elif isinstance(event, End):
            depth -= 1
        size += len(event) if isinstance(event, str) else 1
        if size <= MAX_RECORD_CHARS:
            _add_event(builder, event)
        if depth == 0:
            break
    return builder.close() if size <= MAX_RECORD_CHARS else None


def _add_event(builder: TreeBuilder, event: Event) -> None:
    if isinstance(event, Start):
        builder.start(event.tag, {**event.attributes})
    elif isinstance(event, End):
        builder.end(event.tag)
    else:
        builder.data(event)


def _section_parts(section: Element) -> list[str]:
    """Return a section's title and text, or nothing if it has no text."""
    text = "".join(map(_narrative_text, section.findall("text")))
    if not text.strip():
        # China's WS/T 500 documents leave the narrative empty and put the text in the entries.
        text = "\n".join(map(_entry_value, section.findall("entry//value")))
    return [section.findtext("title", ""), text] if text.strip() else []


def _entry_value(value: Element) -> str:
    """Return the value's text, or else the name of its code, or else its quantity with the unit."""
    quantity = value.get("value", "") + value.attrib["unit"] if "unit" in value.attrib else ""
    return _narrative_text(value).strip() or value.get("displayName") or quantity


def _narrative_text(element: Element) -> str:
    text = element.text or ""
    text += "".join(_narrative_text(child) + (child.tail or "") for child in element)
    if element.tag == "sup":
        return to_superscript(text)
    if element.tag in _LINE_TAGS:
        return f"\n{text}\n"
    if element.tag in ("td", "th"):
        return f"{text} "
    return text


def _attached_text(body: Element) -> str:
    """Return the text of a non-XML body. Raise ValueError if it is of another type, a link, or invalid base64."""
    is_text = body.get("mediaType", "text/plain").startswith(("text/plain", "text/html"))
    if not is_text or len(body) > 0:
        raise ValueError
    content = body.text or ""
    if body.get("representation") == "B64":
        return decode(base64.b64decode(content), encoding=None)
    return content


def _find_identifier(document: Element, path: str) -> str | None:
    for identifier in document.findall(path):
        if extension := identifier.get("extension"):
            return extension
        # A root is the identifier only if it is a UUID. An OID names the kind of number, the same for every patient.
        if "-" in (root := identifier.get("root", "")):
            return root
    return None
