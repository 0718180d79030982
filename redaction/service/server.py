"""Check the address, load the de-identifier, and listen."""

import ipaddress
import os
import socket
from contextlib import ExitStack

from redaction.anonymization.keys import secret_in
from redaction.deidentifier import Deidentifier
from redaction.settings import ServeSettings
from runkit.errors import UserError
from runkit.extras import import_extra
from runkit.files import AnyPath
from runkit.progress import warn

TOKEN_VARIABLE = "BINGLI_TOKEN"
_SHORTEST_TOKEN = 16
_MOST_CONNECTIONS = 256


def serve(folder: AnyPath | None, settings: ServeSettings) -> None:
    token = (
        secret_in(settings.token_file) if settings.token_file else os.environ.get(TOKEN_VARIABLE, "").strip().encode()
    )
    if not is_loopback(settings.host):
        if len(token) < _SHORTEST_TOKEN:
            raise UserError(
                f"Other machines can reach {settings.host or 'every address'}, so it needs a token of at least "
                f"{_SHORTEST_TOKEN} characters. Give one in --token-file or {TOKEN_VARIABLE}."
            )
        warn("the service speaks plain HTTP. Put it behind a proxy that adds TLS.")
    uvicorn, _ = (import_extra(module, "serve", "`bingli serve`") for module in ("uvicorn", "fastapi"))
    from redaction.service.app import Service, make_app

    deidentifier, has_colons = Deidentifier.load(folder, settings), ":" in settings.host
    with ExitStack() as stack:
        try:
            family = socket.AF_INET6 if has_colons else socket.AF_INET
            listener = stack.enter_context(socket.create_server((settings.host, settings.port), family=family))
        except OSError as error:
            raise UserError(
                f"Cannot listen on port {settings.port}: {error.strerror}. Change --port or --host."
            ) from None
        # Without it, each reply on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log = None
        if settings.log:
            descriptor = os.open(settings.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            log = stack.enter_context(os.fdopen(descriptor, "a", encoding="utf-8"))
        app = make_app(Service(deidentifier, log), token or None, settings.max_bytes, is_loopback)
        host = f"[{settings.host}]" if has_colons else settings.host
        print(f"http://{host}:{listener.getsockname()[1]}", flush=True)
        # The access log is off, as a client may put text in an address.
        config = uvicorn.Config(app, access_log=False, log_level="warning", limit_concurrency=_MOST_CONNECTIONS)
        uvicorn.Server(config).run([listener])


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
