"""Read the body of a request as a note or as a FHIR resource. No error message quotes the body."""

import asyncio
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Request
from starlette.exceptions import HTTPException

from corpus.readers.encoding import decode, detect_column_encoding, is_undecoded
from redaction.release.editing import Text
from runkit.errors import UserError

# curl labels whatever it sends as a form, unless it is told otherwise.
_FORM_TYPE = "application/x-www-form-urlencoded"
_PLAIN_TEXT_TYPES = ("text/", _FORM_TYPE)
_FORM_WITH_TEXT = re.compile(r"(?:[\w.%-]+=[^&]*&)*text=[^&]*(?:&[\w.%-]+=[^&]*)*")
# A client has this long to send its headers, and as long again for each kilobyte of its body.
TIMEOUT_SECONDS = 20
_MIN_CHUNK_BYTES = 1_000


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Read the body, and stop with status 413 as soon as it exceeds `max_bytes`."""
    body = bytearray()
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS) as timeout:
            async for chunk in request.stream():
                body += chunk
                if len(body) > max_bytes:
                    raise HTTPException(
                        413, f"The request has more than {max_bytes:,} bytes. Split it, or raise --max-bytes."
                    )
                if len(chunk) >= _MIN_CHUNK_BYTES:
                    timeout.reschedule(asyncio.get_running_loop().time() + TIMEOUT_SECONDS)
    except TimeoutError:
        raise HTTPException(408, "The body did not arrive in time. Send it again.") from None
    return bytes(body)


def is_json_body(body: bytes, content_type: str) -> bool:
    """Return whether the body is declared as JSON, or looks like JSON and is not declared as text."""
    if "json" in content_type:
        return True
    return not content_type.startswith("text/") and re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"', body) is not None


def parse_json_note(body: bytes) -> Text:
    """Parse `{"text": ..., "patient_id": ...}`. Other keys, such as `name`, are known PHI for the gazetteer."""
    return _make_note(_parse_json_object(body))


def parse_plain_note(body: bytes, content_type: str) -> Text:
    """Decode a plain-text body, or a form with a `text` field. Without a declared charset, the encoding is detected."""
    if content_type and not content_type.startswith(_PLAIN_TEXT_TYPES):
        raise HTTPException(415, "The content type is not supported. Send text/plain or application/json.")
    _, _, after_charset = content_type.partition("charset=")
    charset = after_charset.split(";")[0].strip('" ')
    try:
        text = decode(body, charset or None)
    except LookupError:
        raise UserError("The charset is unknown. Send UTF-8.") from None
    if content_type.startswith(_FORM_TYPE) and _FORM_WITH_TEXT.fullmatch(text):
        # Latin-1 keeps each byte, so that the encoding is detected from the decoded form.
        fields = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
        encoding = charset or detect_column_encoding(value.encode("latin-1") for _, value in fields)
        return _make_note({name: decode(value.encode("latin-1"), encoding) for name, value in fields})
    return _make_note({"text": text})


def parse_json_text(text: str) -> dict[str, Any] | list[Any] | None:
    """Return the object or array that a text spells, or None if it is not JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict | list):
            return value
    return None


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


def _make_note(record: dict[str, Any]) -> Text:
    text = record.get("text")
    patient_id = record.get("patient_id")
    has_valid_types = isinstance(text, str) and isinstance(patient_id, str | int | None)
    if not has_valid_types or is_undecoded(f"{text}{patient_id}"):
        raise UserError('Send valid text, either plain or as {"text": "...", "patient_id": "..."}.')
    metadata = {} if patient_id in (None, "") else {"patient_id": str(patient_id)}
    return Text("", record["text"], "The request", metadata, record=record, scopes=("request",))
