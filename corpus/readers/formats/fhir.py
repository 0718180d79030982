"""Read the notes in FHIR resources: each `DocumentReference`, alone or in a `Bundle`."""

import base64
import re
from typing import Any

from corpus.document import BadRecord
from corpus.readers.encoding import decode
from corpus.readers.formats.html_page import page_text
from corpus.readers.records import Record, Records

# In order of preference.
TEXT_TYPES = ("text/plain", "text/markdown", "text/html", "application/xhtml+xml")


def read_resource(resource: dict[str, Any], location: str) -> Records:
    """Yield the notes in one resource. Resources of other types hold no notes, and are skipped."""
    try:
        if resource.get("resourceType") == "Bundle":
            for number, entry in enumerate(resource.get("entry") or [], 1):
                yield from read_resource(entry.get("resource") or {}, f"{location}/entry-{number}")
        elif resource.get("resourceType") == "DocumentReference":
            yield _read_document_reference(resource, location)
    except (AttributeError, TypeError, KeyError, RecursionError):
        yield BadRecord(location, "the resource does not have the structure that FHIR defines. Fix it or remove it.")


def _read_document_reference(resource: dict[str, Any], location: str) -> Record | BadRecord:
    attachments = [content.get("attachment") or {} for content in resource.get("content") or []]
    text_attachments = [
        attachment for attachment in attachments if attachment.get("data") and media_type(attachment) in TEXT_TYPES
    ]
    if not text_attachments:
        cause = "no attachment holds text. Links are not followed, and PDFs and images are not read."
        return BadRecord(location, cause)

    # Several attachments are either one note in several media types, or the parts of a note in one type.
    best_type = min(map(media_type, text_attachments), key=TEXT_TYPES.index)
    parts = [attachment for attachment in text_attachments if media_type(attachment) == best_type]
    try:
        text = "\n".join(map(attached_text, parts))
    except (ValueError, LookupError):
        cause = "an attachment is not valid base64, or names an unknown charset. Fix it or remove it."
        return BadRecord(location, cause)

    context = _first(resource.get("context"))
    values = {
        "id": resource.get("id"),
        "text": page_text(text) if "html" in best_type else text,
        "patient_id": referenced_id(resource.get("subject")),
        "visit_id": referenced_id(context.get("encounter") or context),
        "department": _concept_text(context.get("practiceSetting") or resource.get("practiceSetting")),
        "section": _concept_text(resource.get("type")),
    }
    return Record(location, values)


def media_type(attachment: dict[str, Any]) -> str:
    """Return the attachment's content type without its parameters, such as "text/plain"."""
    return attachment.get("contentType", "text/plain").split(";")[0].strip().lower()


def attached_text(attachment: dict[str, Any]) -> str:
    """Decode an attachment's base64 data, in the charset that it declares or else in the detected one."""
    charset = re.search(r'charset="?([\w-]+)', attachment.get("contentType", ""), re.IGNORECASE)
    content = base64.b64decode("".join(attachment["data"].split()), validate=True)
    return decode(content, charset[1] if charset else None)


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
