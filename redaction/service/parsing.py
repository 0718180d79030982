"""Read the body of a request as a note or as a FHIR resource. No error message quotes the body."""

import json
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException

from corpus.document import Document
from corpus.readers.encoding import decode, is_undecoded
from runkit.errors import UserError

# curl labels whatever it sends as a form, unless it is told otherwise.
_PLAIN_TEXT_TYPES = ("text/", "application/x-www-form-urlencoded")


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Read the body, and stop with status 413 as soon as it exceeds `max_bytes`."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise HTTPException(413, f"The request has more than {max_bytes:,} bytes. Split it, or raise --max-bytes.")
    return bytes(body)


def is_json_body(body: bytes, content_type: str) -> bool:
    """Return whether the body is declared as JSON, or looks like JSON and is not declared as text."""
    if "json" in content_type:
        return True
    return not content_type.startswith("text/") and body.lstrip().startswith(b'{"')


def parse_json_note(body: bytes) -> Document:
    """Parse `{"text": ..., "patient_id": ...}`. Other keys, such as `name`, are known PHI for the gazetteer."""
    return _make_note(_parse_json_object(body))


def parse_plain_note(body: bytes, content_type: str) -> Document:
    """Decode a plain-text body. Without a declared charset, the encoding is detected."""
    if content_type and not content_type.startswith(_PLAIN_TEXT_TYPES):
        raise HTTPException(415, "The content type is not supported. Send text/plain or application/json.")
    _, _, after_charset = content_type.partition("charset=")
    charset = after_charset.split(";")[0].strip('" ')
    try:
        text = decode(body, charset or None)
    except LookupError:
        raise UserError("The charset is unknown. Send UTF-8.") from None
    return _make_note({"text": text})


def parse_fhir_resource(body: bytes) -> dict[str, Any]:
    """Parse a resource, which may be the only parameter of a `Parameters` resource."""
    resource: Any = _parse_json_object(body)
    if resource.get("resourceType") == "Parameters":
        parameters = resource.get("parameter")
        if isinstance(parameters, list) and len(parameters) == 1 and isinstance(parameters[0], dict):
            resource = parameters[0].get("resource")
    if not isinstance(resource, dict) or not isinstance(resource.get("resourceType"), str):
        raise UserError("The body is not a FHIR resource. Send a JSON object with a resourceType.")
    return resource


def _parse_json_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UserError("The body is not a JSON object in UTF-8.")
    return value


def _make_note(record: dict[str, Any]) -> Document:
    text = record.get("text")
    patient_id = record.get("patient_id")
    has_valid_types = isinstance(text, str) and isinstance(patient_id, str | int | None)
    if not has_valid_types or is_undecoded(f"{text}{patient_id}"):
        raise UserError('Send valid text, either plain or as {"text": "...", "patient_id": "..."}.')
    metadata = {} if patient_id in (None, "") else {"patient_id": str(patient_id)}
    return Document("", record["text"], "", metadata, record=record)
