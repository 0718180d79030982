"""HL7 CDA: a `ClinicalDocument` is one note, made of its sections."""

import base64
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder

from corpus.cleaning.markup import raised
from corpus.document import BadRecord
from corpus.readers.encoding import decode
from corpus.readers.formats.xml_events import End, Event, Start
from corpus.readers.records import Record, too_long
from corpus.readers.source import LONGEST_RECORD

_LINES = ("paragraph", "br", "item", "tr", "caption")


def read_cda(start: Start, events: Iterator[Event], place: str) -> Record | BadRecord:
    """Takes the events up to the end of the element that `start` opened."""
    document = _subtree(start, events)
    if document is None:
        return too_long(place)
    parts = [part for section in document.iter("section") for part in _section(section)]
    body = document.find("component/nonXMLBody/text")
    if body is not None:
        try:
            parts.append(_attached(body))
        except ValueError:
            return BadRecord(place, "the document's body is not plain text. PDFs and images are not read.")
    encounter = "componentOf/encompassingEncounter"
    values = {
        "id": _identifier(document, "id"),
        "text": "\n".join(filter(None, (line.strip() for part in parts for line in part.split("\n")))),
        "patient_id": _identifier(document, "recordTarget/patientRole/id"),
        "visit_id": _identifier(document, f"{encounter}/id"),
        "department": document.findtext(f"{encounter}/location//name"),
        "section": document.findtext("title"),
    }
    return Record(place, values)


def _subtree(start: Start, events: Iterator[Event]) -> Element | None:
    builder, depth, size = TreeBuilder(), 1, 0
    builder.start(start.tag, {**start.attributes})
    for event in events:
        depth += isinstance(event, Start) - isinstance(event, End)
        size += len(event) if isinstance(event, str) else 1
        if size > LONGEST_RECORD:
            pass
        elif isinstance(event, Start):
            builder.start(event.tag, {**event.attributes})
        elif isinstance(event, End):
            builder.end(event.tag)
        else:
            builder.data(event)
        if not depth:
            break
    return builder.close() if size <= LONGEST_RECORD else None


def _section(section: Element) -> list[str]:
    narrative = "".join(map(_narrative, section.findall("text")))
    if not narrative.strip():
        # China's WS/T 500 documents leave the narrative empty and put the text in the entries.
        narrative = "\n".join(map(_value, section.findall("entry//value")))
    return [section.findtext("title", ""), narrative] if narrative.strip() else []


def _value(value: Element) -> str:
    quantity = value.get("value", "") + value.get("unit", "") if "unit" in value.attrib else ""
    return _narrative(value).strip() or value.get("displayName") or quantity


def _narrative(element: Element) -> str:
    text = (element.text or "") + "".join(_narrative(child) + (child.tail or "") for child in element)
    if element.tag == "sup":
        return raised(text)
    return f"\n{text}\n" if element.tag in _LINES else f"{text} " if element.tag in ("td", "th") else text


def _attached(body: Element) -> str:
    if not body.get("mediaType", "text/plain").startswith(("text/plain", "text/html")) or len(body):
        raise ValueError
    return decode(base64.b64decode(body.text or ""), None) if body.get("representation") == "B64" else body.text or ""


def _identifier(document: Element, path: str) -> str | None:
    # A root that is an OID names the kind of number, and is the same for every patient.
    names = (
        each.get("extension") or each.get("root", "") * ("-" in each.get("root", "")) for each in document.findall(path)
    )
    return next(filter(None, names), None)
