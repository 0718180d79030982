"""The routes of the HTTP service. No error response and no log line quotes a request."""

from collections.abc import Callable, Sequence
from itertools import count
from threading import Lock
from typing import Any, TextIO, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool

from corpus.document import Document
from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_entries, audit_lines
from redaction.release.editing import Editor, TwoPasses
from redaction.release.fhir.resources import deidentify_resource
from redaction.service.guards import FHIR_JSON, add_guards
from redaction.service.parsing import is_json_body, parse_fhir_resource, parse_json_note, parse_plain_note, read_body
from runkit.errors import UserError

Result = TypeVar("Result")

_OPERATION = {"name": "de-identify", "definition": "OperationDefinition/de-identify"}
_CAPABILITY_STATEMENT = {
    "resourceType": "CapabilityStatement",
    "status": "active",
    "date": "2026-12-25",
    "kind": "instance",
    "fhirVersion": "4.0.1",
    "format": ["json"],
    "implementation": {"description": "bingli"},
    "rest": [{"mode": "server", "operation": [_OPERATION]}],
}


class RedactionService:
    """Runs the de-identifier on one request at a time, and appends to the audit log if there is one."""

    def __init__(self, deidentifier: Deidentifier, log: TextIO | None) -> None:
        self._deidentifier = deidentifier
        self._log = log
        # Requests take turns, because the models use every core for a single one.
        self._lock = Lock()
        self._request_numbers = count(1)

    def run(self, edit: Callable[[Editor], Result]) -> tuple[Result, list[dict[str, Any]]]:
        """Call `edit` for each of the two passes. Return its final result, and the audit entries of the request."""
        entries: list[dict[str, Any]] = []
        log_lines: list[str] = []
        note_numbers = count(1)

        with self._lock:
            request_number = next(self._request_numbers)

            def on_rewrite(note: Document, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
                entries.extend(audit_entries(decisions, anonymized))
                if self._log:
                    position = {"request": request_number, "note": next(note_numbers)}
                    log_lines.extend(audit_lines(position, note, decisions, anonymized))

            result = TwoPasses(self._deidentifier, on_rewrite).run(lambda editor, _: edit(editor))
            if self._log:
                self._log.writelines(log_lines)
                self._log.flush()
        return result, entries


def make_app(
    service: RedactionService, token: bytes | None, max_bytes: int, is_loopback: Callable[[str], bool]
) -> FastAPI:
    """Build the application. docs/service.md describes its routes."""
    app = FastAPI(openapi_url=None)
    add_guards(app, token, is_loopback)

    @app.get("/health")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/fhir/metadata")
    async def metadata() -> Response:
        return JSONResponse(_CAPABILITY_STATEMENT, media_type=FHIR_JSON)

    @app.post("/redact")
    async def redact(request: Request) -> Response:
        body = await read_body(request, max_bytes)
        content_type = request.headers.get("content-type", "")
        is_json = is_json_body(body, content_type)
        note = parse_json_note(body) if is_json else parse_plain_note(body, content_type)
        text, spans = await run_in_threadpool(service.run, lambda editor: editor.deidentify_note(note).text)
        return JSONResponse({"text": text, "spans": spans}) if is_json else PlainTextResponse(text)

    async def deidentify(request: Request) -> Response:
        resource = parse_fhir_resource(await read_body(request, max_bytes))
        type_in_url = request.path_params.get("kind")
        if type_in_url is not None and type_in_url != resource["resourceType"]:
            raise UserError("The resourceType of the body differs from the resource type in the URL.")
        cleaned, _ = await run_in_threadpool(
            service.run, lambda editor: deidentify_resource(resource, editor, "The request")
        )
        return JSONResponse(cleaned, media_type=FHIR_JSON)

    for prefix in ("/fhir", "/fhir/{kind}", "", "/{kind}"):
        app.add_api_route(f"{prefix}/$de-identify", deidentify, methods=["POST"])
    return app
