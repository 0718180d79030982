"""The routes of the HTTP service. No error response and no log line quotes a request."""

import json
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from itertools import count
from threading import Lock
from typing import Any, NamedTuple, TextIO

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool

from redaction.anonymization.anonymizer import AnonymizedText
from redaction.deidentifier import Deidentifier
from redaction.detection.findings import Decision
from redaction.release.audit_log import audit_entries, audit_lines
from redaction.release.editing import Editor, Kind, Text
from redaction.release.fhir.resources import deidentify_resource
from redaction.release.files.json_files import patch_text
from redaction.release.files.json_records import rewrite_json_record
from redaction.release.passes import TwoPasses
from redaction.release.records import RecordEditor
from redaction.release.verification.verify import LeakError, Verifier
from redaction.service.batching import BatchingEnsemble
from redaction.service.guards import FHIR_JSON, add_guards
from redaction.service.parsing import (
    is_json_body,
    parse_fhir_resource,
    parse_json_note,
    parse_json_text,
    parse_plain_note,
    read_body,
)
from redaction.settings import RedactSettings
from runkit.errors import UserError

_REQUEST = "The request"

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


class Reply(NamedTuple):
    """The de-identified content of one request."""

    content: Any
    audit_entries: list[dict[str, Any]]
    # The header that says what was left out, if anything was.
    headers: dict[str, str]


class RedactionService:
    """Runs the de-identifier on requests from several threads, and appends to the audit log if there is one."""

    def __init__(self, deidentifier: Deidentifier, log: TextIO | None) -> None:
        self._deidentifier = copy(deidentifier)
        self._deidentifier.ensemble = BatchingEnsemble(deidentifier.ensemble)
        self._log = log
        self._log_lock = Lock()
        self._request_numbers = count(1)
        self._record_settings = RedactSettings()

    def run(self, edit: Callable[[RecordEditor], Any]) -> Reply:
        """Call `edit` for each of the two passes, and verify its final result."""
        entries: list[dict[str, Any]] = []
        log_lines: list[str] = []
        note_numbers = count(1)

        with TwoPasses(self._deidentifier) as passes:
            request_number = next(self._request_numbers)

            def on_rewrite(note: Text, decisions: Sequence[Decision], anonymized: AnonymizedText) -> None:
                if note.kind is not Kind.NOTE:
                    return
                entries.extend(audit_entries(decisions, anonymized))
                if self._log:
                    position = {"request": request_number, "note": next(note_numbers)}
                    log_lines.extend(audit_lines(position, note, decisions, anonymized))

            content = passes.run(lambda editor, _: edit(self._record_editor(editor)), on_rewrite)
            text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
            if phi_type := Verifier(passes.identifiers).leaked_type(text):
                raise LeakError(f"Verification found PHI ({phi_type}) in the result, so it is not returned.")
            if self._log:
                with self._log_lock:
                    self._log.writelines(log_lines)
                    self._log.flush()
        withheld = ", ".join(f"{what}={number}" for what, number in passes.tally.withheld.items())
        return Reply(content, entries, {"Bingli-Withheld": withheld} if withheld else {})

    def _record_editor(self, editor: Editor) -> RecordEditor:
        return RecordEditor(editor, self._record_settings, Text("", "", _REQUEST, scopes=("request",)))


def _edit_note(records: RecordEditor, note: Text) -> str:
    return records.rewrite_text(note.text, note) if note.text else ""


def _edit_plain_note(records: RecordEditor, note: Text) -> str:
    """De-identify a plain-text body. If the text is JSON, each of its fields is edited as in a file."""
    value = parse_json_text(note.text)
    if value is None:
        return _edit_note(records, note)
    return patch_text(note.text, value, rewrite_json_record(records, value, _REQUEST))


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
        if is_json_body(body, content_type):
            reply = await run_in_threadpool(service.run, partial(_edit_note, note=parse_json_note(body)))
            return JSONResponse({"text": reply.content, "spans": reply.audit_entries}, headers=reply.headers)
        reply = await run_in_threadpool(
            service.run, partial(_edit_plain_note, note=parse_plain_note(body, content_type))
        )
        return PlainTextResponse(reply.content, headers=reply.headers)

    async def deidentify(request: Request) -> Response:
        resource = parse_fhir_resource(await read_body(request, max_bytes))
        type_in_url = request.path_params.get("kind")
        if type_in_url is not None and type_in_url != resource["resourceType"]:
            raise UserError("The resourceType of the body differs from the resource type in the URL.")
        reply = await run_in_threadpool(
            service.run,
            lambda records: deidentify_resource(resource, records.editor, _REQUEST, records.file, is_strict=True),
        )
        return JSONResponse(reply.content, media_type=FHIR_JSON, headers=reply.headers)

    for prefix in ("/fhir", "/fhir/{kind}", "", "/{kind}"):
        app.add_api_route(f"{prefix}/$de-identify", deidentify, methods=["POST"])
    return app
