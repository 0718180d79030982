"""The notes in FHIR resources: each `DocumentReference`, alone or in a `Bundle`."""

import base64
import re
from typing import Any

from corpus.document import BadRecord
from corpus.readers.encoding import decode
from corpus.readers.formats.html_page import page_text
from corpus.readers.records import Record, Records

TEXT_TYPES = ("text/plain", "text/markdown", "text/html", "application/xhtml+xml")


def read_resource(resource: dict[str, Any], place: str) -> Records:
    """Resources of other types are not records of notes, and are passed over."""
    try:
        if resource.get("resourceType") == "Bundle":
            for number, entry in enumerate(resource.get("entry") or [], 1):
                yield from read_resource(entry.get("resource") or {}, f"{place}/entry-{number}")
        elif resource.get("resourceType") == "DocumentReference":
            yield _note(resource, place)
    except (AttributeError, TypeError, KeyError, RecursionError):
        yield BadRecord(place, "the resource does not have the structure that FHIR gives it. Mend it or remove it.")


def _note(resource: dict[str, Any], place: str) -> Record | BadRecord:
    attachments = [content.get("attachment") or {} for content in resource.get("content") or []]
    embedded = [each for each in attachments if each.get("data") and media_type(each) in TEXT_TYPES]
    if not embedded:
        return BadRecord(place, "no attachment holds text. Links are not followed, and PDFs and images are not read.")
    # Several attachments are either one note in several forms, or its parts in one form.
    kind = min(map(media_type, embedded), key=TEXT_TYPES.index)
    try:
        text = "\n".join(attached_text(attachment) for attachment in embedded if media_type(attachment) == kind)
    except (ValueError, LookupError):
        return BadRecord(place, "an attachment is not valid base64, or names an unknown charset. Mend it or remove it.")
    context = _first(resource.get("context"))
    values = {
        "id": resource.get("id"),
        "text": page_text(text) if "html" in kind else text,
        "patient_id": referenced_id(resource.get("subject")),
        "visit_id": referenced_id(context.get("encounter") or context),
        "department": _label(context.get("practiceSetting") or resource.get("practiceSetting")),
        "section": _label(resource.get("type")),
    }
    return Record(place, values)


def media_type(attachment: dict[str, Any]) -> str:
    return attachment.get("contentType", "text/plain").split(";")[0].strip().lower()


def attached_text(attachment: dict[str, Any]) -> str:
    charset = re.search(r'charset="?([\w-]+)', attachment.get("contentType", ""), re.IGNORECASE)
    content = base64.b64decode("".join(attachment["data"].split()), validate=True)
    return decode(content, charset[1] if charset else None)


def _first(value: Any) -> dict[str, Any]:
    return (value[0] if isinstance(value, list) else value) if value else {}


def referenced_id(reference: Any) -> str | None:
    reference = _first(reference)
    address = reference.get("reference", "").split("/_history")[0].removeprefix("urn:uuid:")
    return address.rpartition("/")[2] or _first(reference.get("identifier")).get("value")


def _label(concept: Any) -> str | None:
    concept = _first(concept)
    return concept.get("text") or _first(concept.get("coding")).get("display")
