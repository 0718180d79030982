"""Start the HTTP service: check the host and the token, load the de-identifier, and listen."""

import ipaddress
import os
import socket
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

from redaction.anonymization.keys import read_secret
from redaction.deidentifier import Deidentifier
from redaction.settings import ServeSettings
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.files import AnyPath
from runkit.progress import warn

TOKEN_VARIABLE = "BINGLI_TOKEN"
_MIN_TOKEN_LENGTH = 16
_MAX_CONNECTIONS = 256


def serve(folder: AnyPath | None, settings: ServeSettings) -> None:
    """Serve the de-identifier in `folder` until the process is stopped. Print the URL once the port is open."""
    token = _read_token(settings)
    _check_exposure(settings.host, token)
    uvicorn = import_extra("uvicorn", "serve", "`bingli serve`")
    import_extra("fastapi", "serve", "`bingli serve`")
    # Imported here, because FastAPI is an optional dependency.
    from redaction.service.app import RedactionService, make_app
    from redaction.service.protocol import TimedProtocol

    deidentifier = Deidentifier.load(folder, settings)
    with (
        _listen(settings.host, settings.port) as listener,
        _open_log(settings.log) if settings.log else nullcontext() as log,
    ):
        app = make_app(RedactionService(deidentifier, log), token or None, settings.max_bytes, is_loopback)
        host = f"[{settings.host}]" if listener.family == socket.AF_INET6 else settings.host
        port = listener.getsockname()[1]
        print(f"http://{host}:{port}", flush=True)
        # The access log is off, because a client may put note text in a URL.
        config = uvicorn.Config(
            app, http=TimedProtocol, access_log=False, log_level="warning", limit_concurrency=_MAX_CONNECTIONS
        )
        uvicorn.Server(config).run([listener])


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _read_token(settings: ServeSettings) -> bytes:
    """Return the bearer token, which is empty if none is set."""
    if settings.token_file:
        return read_secret(settings.token_file)
    return os.environ.get(TOKEN_VARIABLE, "").strip().encode()


def _check_exposure(host: str, token: bytes) -> None:
    """Refuse a host that other machines can reach, unless the token is long enough."""
    if is_loopback(host):
        return
    if len(token) < _MIN_TOKEN_LENGTH:
        raise UserError(
            f"Other machines can reach {host or 'every address'}, so the service needs a token of at least "
            f"{_MIN_TOKEN_LENGTH} characters. Set one with --token-file or {TOKEN_VARIABLE}."
        )
    warn("the service uses plain HTTP. Put it behind a proxy that adds TLS.")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"Cannot listen on port {port}: {error.strerror}. Change --port or --host.") from None
    # Without this, each response on a keep-alive connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_log(path: Path) -> TextIO:
    """Open the audit log for appending. A new file is readable by its owner alone."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    return os.fdopen(descriptor, "a", encoding="utf-8")
