"""Read the notes in FHIR resources, alone or in a `Bundle`: `DocumentReference`, `DiagnosticReport`, `Composition`."""

import base64
import re
from collections.abc import Iterator
from typing import Any

from corpus.document import NEEDS_OCR, NOT_A_NOTE, BadRecord
from corpus.readers.encoding import decode
from corpus.readers.formats.attachments import attachment_records
from corpus.readers.formats.html_page import page_text
from corpus.readers.records import Record, Records

# In order of preference.
TEXT_TYPES = ("text/plain", "text/markdown", "text/html", "application/xhtml+xml")
_READABLE_TYPES = (*TEXT_TYPES, "text/rtf", "application/rtf", "application/pdf")
_NOTE_TYPES = ("DocumentReference", "DiagnosticReport", "Composition")

Resource = dict[str, Any]


def read_resource(resource: Resource, location: str) -> Records:
    """Yield the notes in one resource. Every resource but a `Bundle` gives at least one record, kept or not."""
    try:
        resource_type = resource.get("resourceType")
        if resource_type == "Bundle":
            for number, entry in enumerate(resource.get("entry") or [], 1):
                yield from read_resource(entry.get("resource") or {}, f"{location}/entry-{number}")
            return
        yield from _read_one(resource, location)
        for number, inner in enumerate(resource.get("contained") or [], 1):
            if inner.get("resourceType") in _NOTE_TYPES:
                subject = {"subject": resource.get("subject")}
                yield from read_resource(subject | inner, f"{location}/contained-{number}")
    except (AttributeError, TypeError, KeyError, RecursionError):
        yield BadRecord(location, "the resource does not have the structure that FHIR defines. Fix it or remove it.")


def _read_one(resource: Resource, location: str) -> list[Record | BadRecord]:
    match resource.get("resourceType"):
        case "DocumentReference":
            attachments = [content.get("attachment") or {} for content in resource.get("content") or []]
            no_text = BadRecord(location, "no attachment holds text, HTML, RTF or a PDF. Links are not followed.")
            return _read_attachments(attachments, resource, location) or [no_text]
        case "DiagnosticReport":
            return _read_report(resource, location)
        case "Composition":
            text = "\n".join(_section_texts(resource)) or _written_narrative(resource)
            return [Record(location, _metadata(resource) | {"text": text})]
        case other:
            name = other if re.fullmatch("[A-Za-z]{1,40}", str(other or "")) else "unknown"
            return [BadRecord(location, f"a resource of type {name} is not read as a note.", NOT_A_NOTE)]


def _read_report(resource: Resource, location: str) -> list[Record | BadRecord]:
    """Read a report's presented form or, if that gives no text, its narrative and its conclusion."""
    records = _read_attachments(resource.get("presentedForm") or [], resource, location)
    if any(isinstance(record, Record) for record in records):
        return records
    narrative, conclusion = _written_narrative(resource), resource.get("conclusion") or ""
    text = narrative if conclusion in narrative else f"{narrative}\n{conclusion}".strip()
    if text:
        return [Record(location, _metadata(resource) | {"text": text}), *records]
    cause = "the report has no embedded text and no conclusion. Links and coded results are not read."
    return records or [BadRecord(location, cause, NOT_A_NOTE)]


def _read_attachments(attachments: list[Resource], resource: Resource, location: str) -> list[Record | BadRecord]:
    """Return the records of the embedded attachments, or nothing if none is of a known type."""
    embedded = [attachment for attachment in attachments if attachment.get("data")]
    media_types = set(map(media_type, embedded))
    # Several attachments are either one note in several media types, or the parts of a note in one type.
    best_type = next((name for name in _READABLE_TYPES if name in media_types), None)
    if best_type is None:
        has_picture = any(name.startswith("image/") for name in media_types)
        return [BadRecord(location, "the attachment is a picture, which needs OCR.", NEEDS_OCR)] if has_picture else []

    parts = [attachment for attachment in embedded if media_type(attachment) == best_type]
    try:
        if best_type not in TEXT_TYPES:
            return list(attachment_records(map(_attached_bytes, parts), _metadata(resource), location))
        text = "\n".join(map(attached_text, parts))
    except (ValueError, LookupError):
        cause = "an attachment is not valid base64, or names an unknown charset. Fix it or remove it."
        return [BadRecord(location, cause)]
    return [Record(location, _metadata(resource) | {"text": page_text(text) if "html" in best_type else text})]


def _metadata(resource: Resource) -> dict[str, str | None]:
    context = _first(resource.get("context"))
    return {
        "id": resource.get("id"),
        "patient_id": referenced_id(resource.get("subject")),
        "visit_id": referenced_id(resource.get("encounter") or context.get("encounter") or context),
        "department": _concept_text(context.get("practiceSetting") or resource.get("practiceSetting")),
        "section": _concept_text(resource.get("type") or resource.get("code")),
    }


def _section_texts(holder: Resource) -> Iterator[str]:
    """Yield the title and the narrative of each section that has text, and of the sections inside it."""
    for section in holder.get("section") or []:
        texts = [page_text(_first(section.get("text")).get("div") or ""), *_section_texts(section)]
        if any(texts):
            yield from filter(None, [section.get("title"), *texts])


def _written_narrative(resource: Resource) -> str:
    """Return the text of a resource's narrative, unless a server has generated that from the coded fields."""
    narrative = _first(resource.get("text"))
    text = page_text(narrative.get("div") or "")
    return "" if narrative.get("status") == "empty" or text.startswith("Generated Narrative") else text


def media_type(attachment: dict[str, Any]) -> str:
    """Return the attachment's content type without its parameters, such as "text/plain"."""
    return attachment.get("contentType", "text/plain").split(";")[0].strip().lower()


def attached_text(attachment: dict[str, Any]) -> str:
    """Decode an attachment's base64 data, in the charset that it declares or else in the detected one."""
    charset = re.search(r'charset="?([\w-]+)', attachment.get("contentType", ""), re.IGNORECASE)
    return decode(_attached_bytes(attachment), charset[1] if charset else None)


def _attached_bytes(attachment: dict[str, Any]) -> bytes:
    return base64.b64decode("".join(attachment["data"].split()), validate=True)


def referenced_id(reference: Any) -> str | None:
    """Return the id that a FHIR Reference points to: "7" for "Patient/7/_history/2"."""
    reference = _first(reference)
    address = reference.get("reference", "").split("/_history")[0].removeprefix("urn:uuid:")
    resource_id = address.rpartition("/")[2]
    return resource_id or _first(reference.get("identifier")).get("value")


def _concept_text(concept: Any) -> str | None:
    concept = _first(concept)
    return concept.get("text") or _first(concept.get("coding")).get("display")


def _first(value: Any) -> dict[str, Any]:
    """Return an object, or the first of a list of objects. FHIR's versions differ in which they use."""
    if not value:
        return {}
    return value[0] if isinstance(value, list) else value
