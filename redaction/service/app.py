"""The routes. No reply to a fault, and no log line, quotes the request."""

import hmac
import json
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from threading import Lock
from typing import Any, TextIO, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from corpus.document import Document
from corpus.readers.encoding import decode, is_undecoded
from redaction.anonymization.anonymizer import Change
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_entries, audit_lines
from redaction.release.editing import Editor, TwoPasses
from redaction.release.fhir.resources import Unsupported, deidentify_resource
from runkit.errors import UserError
from runkit.progress import warn

Result = TypeVar("Result")

_FHIR_JSON = "application/fhir+json"
_ISSUES = {400: "invalid", 401: "login", 403: "forbidden", 404: "not-found", 413: "too-long", 500: "exception"}
_OPERATION = {"name": "de-identify", "definition": "OperationDefinition/de-identify"}
_CAPABILITIES = {
    **{"resourceType": "CapabilityStatement", "status": "active", "date": "2026-12-25", "kind": "instance"},
    **{"fhirVersion": "4.0.1", "format": ["json"], "implementation": {"description": "bingli"}},
    "rest": [{"mode": "server", "operation": [_OPERATION]}],
}


class Service:
    def __init__(self, deidentifier: Deidentifier, log: TextIO | None) -> None:
        self._deidentifier, self._log = deidentifier, log
        # The models use every core for one request.
        self._lock, self._requests = Lock(), count(1)

    def run(self, edit: Callable[[Editor], Result]) -> tuple[Result, list[dict[str, Any]]]:
        entries, lines, notes = list[dict[str, Any]](), list[str](), count(1)

        def record(note: Document, decisions: Sequence[Decision], change: Change) -> None:
            entries.extend(audit_entries(decisions, change))
            lines.extend(
                audit_lines({"request": request, "note": next(notes)}, note, decisions, change) if self._log else ()
            )

        with self._lock:
            request = next(self._requests)
            result = TwoPasses(self._deidentifier, record).run(lambda editor, _: edit(editor))
            if self._log:
                self._log.writelines(lines)
                self._log.flush()
        return result, entries


def make_app(service: Service, token: bytes | None, max_bytes: int, is_own_host: Callable[[str], bool]) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        is_known = token and scheme.lower() == "bearer" and hmac.compare_digest(given.encode("latin-1"), token)
        if token and not is_known and request.url.path != "/health":
            return _fault(request, 401, "Send the token, as Authorization: Bearer TOKEN.")
        # Otherwise a web page could reach the service through a name that points at this machine.
        if not token and not is_own_host(request.url.hostname or ""):
            return _fault(request, 403, "Without a token, the service answers only under a loopback name.")
        try:
            response = await proceed(request)
        except UserError as error:
            response = _fault(request, 422 if isinstance(error, Unsupported) else 400, str(error))
        except Exception as error:
            warn(f"a request failed with {type(error).__name__}")
            response = _fault(request, 500, "The request could not be processed, and nothing of it is returned.")
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _fault(request, error.status_code, error.detail)

    @app.get("/health")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/fhir/metadata")
    async def metadata() -> Response:
        return JSONResponse(_CAPABILITIES, media_type=_FHIR_JSON)

    @app.post("/redact")
    async def redact(request: Request) -> Response:
        body, kind = await _body(request, max_bytes), request.headers.get("content-type", "")
        # curl calls whatever it sends a form.
        is_json = "json" in kind or (not kind.startswith("text/") and body.lstrip().startswith(b'{"'))
        note = _json_note(_parsed(body)) if is_json else _plain_note(body, kind)
        text, spans = await run_in_threadpool(service.run, lambda editor: editor.note(note).text)
        return JSONResponse({"text": text, "spans": spans}) if is_json else PlainTextResponse(text)

    async def operation(request: Request) -> Response:
        resource = _resource(_parsed(await _body(request, max_bytes)))
        if request.path_params.get("kind", resource["resourceType"]) != resource["resourceType"]:
            raise UserError("The body is not of the resource type that the address names.")
        result, _ = await run_in_threadpool(
            service.run, lambda editor: deidentify_resource(resource, editor, "The request")
        )
        return JSONResponse(result, media_type=_FHIR_JSON)

    for base in ("/fhir", "/fhir/{kind}", "", "/{kind}"):
        app.add_api_route(f"{base}/$de-identify", operation, methods=["POST"])
    return app


async def _body(request: Request, max_bytes: int) -> bytes:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > max_bytes:
            raise HTTPException(413, f"The request has more than {max_bytes:,} bytes. Split it, or raise --max-bytes.")
    return bytes(body)


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise UserError("The body is not a JSON object in UTF-8.")
    return value


def _plain_note(body: bytes, kind: str) -> Document:
    if kind and not kind.startswith(("text/", "application/x-www-form-urlencoded")):
        raise HTTPException(415, "Send text/plain or application/json.")
    try:
        text = decode(body, kind.partition("charset=")[2].split(";")[0].strip('" ') or None)
    except LookupError:
        raise UserError("The charset is unknown. Send UTF-8.") from None
    return _json_note({"text": text})


def _json_note(values: dict[str, Any]) -> Document:
    text, patient = values.get("text"), values.get("patient_id")
    if not isinstance(text, str) or not isinstance(patient, str | int | None) or is_undecoded(f"{text}{patient}"):
        raise UserError('Send valid text, plain or as {"text": "...", "patient_id": "..."}.')
    return Document("", text, "", {} if patient in (None, "") else {"patient_id": str(patient)}, record=values)


def _resource(body: dict[str, Any]) -> dict[str, Any]:
    """An operation's input may come wrapped in Parameters."""
    parameters = body.get("parameter") if body.get("resourceType") == "Parameters" else None
    is_wrapped = isinstance(parameters, list) and len(parameters) == 1 and isinstance(parameters[0], dict)
    resource = parameters[0].get("resource") if parameters and is_wrapped else body
    if not isinstance(resource, dict) or not isinstance(resource.get("resourceType"), str):
        raise UserError("The body is not a FHIR resource.")
    return resource


def _fault(request: Request, status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if "$" not in request.url.path and not request.url.path.startswith("/fhir"):
        return JSONResponse({"error": message}, status, headers)
    issue = {"severity": "error", "code": _ISSUES.get(status, "not-supported"), "diagnostics": message}
    return JSONResponse({"resourceType": "OperationOutcome", "issue": [issue]}, status, headers, _FHIR_JSON)
