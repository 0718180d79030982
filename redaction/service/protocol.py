"""Close connections that send no request. uvicorn starts its own timer only after a first response."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from redaction.service import parsing


class TimedProtocol(H11Protocol):
    """Gives a client a limited time for the headers of each request. Silent clients could use up all connections."""

    _header_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._restart_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._restart_timer()

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        if self._header_timer:
            self._header_timer.cancel()

    def _restart_timer(self) -> None:
        if self._header_timer:
            self._header_timer.cancel()
        self._header_timer = self.loop.call_later(parsing.TIMEOUT_SECONDS, self._close_if_waiting)

    def _close_if_waiting(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
