"""What every request passes through: access control, and the conversion of errors to responses."""

import hmac
from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from redaction.release.fhir.datatypes import UnsupportedResourceError
from redaction.release.verification.verify import LeakError
from runkit.errors import UserError
from runkit.progress import warn

FHIR_JSON = "application/fhir+json"

# The FHIR issue type for each HTTP status. Any other status is "not-supported".
_ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    408: "timeout",
    413: "too-long",
    500: "exception",
}


def add_guards(app: FastAPI, token: bytes | None, is_loopback: Callable[[str], bool]) -> None:
    """Require `token` on every route but /health. Without a token, require a loopback name in the Host header."""

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        if token and request.url.path != "/health" and not _has_token(request, token):
            return _error_response(request, 401, "The token is missing or wrong. Send Authorization: Bearer TOKEN.")
        # Against DNS rebinding: a web page could reach the service through a name that points at this machine.
        if not token and not is_loopback(request.url.hostname or ""):
            return _error_response(request, 403, "Without a token, the service accepts only a loopback host name.")
        try:
            response = await call_next(request)
        except (UnsupportedResourceError, LeakError) as error:
            response = _error_response(request, 422, str(error))
        except UserError as error:
            response = _error_response(request, 400, str(error))
        except Exception as error:
            # Only the type is logged, because the message could quote the note.
            warn(f"a request failed with {type(error).__name__}")
            response = _error_response(request, 500, "The request could not be processed. No part of it is returned.")
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.exception_handler(HTTPException)
    def handle_http_error(request: Request, error: HTTPException) -> Response:
        return _error_response(request, error.status_code, error.detail)


def _has_token(request: Request, token: bytes) -> bool:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(credentials.encode("latin-1"), token)


def _error_response(request: Request, status: int, message: str) -> Response:
    """Return an `OperationOutcome` on the FHIR routes, and `{"error": message}` on the others."""
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if status == 408:
        headers["Connection"] = "close"
    is_fhir_route = "$" in request.url.path or request.url.path.startswith("/fhir")
    if not is_fhir_route:
        return JSONResponse({"error": message}, status, headers)
    issue = {"severity": "error", "code": _ISSUE_TYPES.get(status, "not-supported"), "diagnostics": message}
    return JSONResponse({"resourceType": "OperationOutcome", "issue": [issue]}, status, headers, FHIR_JSON)
