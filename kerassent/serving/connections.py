"""The uvicorn server, with limits on the connection stages that the application cannot see."""

import asyncio
from typing import Any

import uvicorn
from starlette.applications import Starlette
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from kerassent.serving.app import MAX_BODY_BYTES, Timeouts

MAX_CONNECTIONS = 512
# More than MAX_BODY_BYTES, so that the sender of an oversized body receives the 413 response.
_MAX_RECEIVED_BYTES = 8 * MAX_BODY_BYTES


def create_server(app: Starlette, timeouts: Timeouts) -> uvicorn.Server:
    """Return a server for `app` that aborts stalled connections."""

    class BoundedProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
        """uvicorn itself has no timeout for incomplete headers or for an unread response."""

        _timer: asyncio.TimerHandle | None = None
        _received_byte_count = 0

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self._start_timer(timeouts.transfer, self._abort_unless_active)

        def data_received(self, data: bytes) -> None:
            self._received_byte_count += len(data)
            if self._received_byte_count > _MAX_RECEIVED_BYTES:
                self.transport.abort()
            else:
                super().data_received(data)

        def on_response_complete(self) -> None:
            self._received_byte_count = 0
            self._start_timer(timeouts.transfer, self._abort_unless_active)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            if self._timer:
                self._timer.cancel()
            super().connection_lost(exc)

        def _start_timer(self, seconds: float, callback: Any) -> None:
            if self._timer:
                self._timer.cancel()
            self._timer = self.loop.call_later(seconds, callback)

        def _abort_unless_active(self) -> None:
            if self.cycle and not self.cycle.response_complete:
                # The application's own timeouts expire before this one.
                self._start_timer(2 * timeouts.transfer + timeouts.compute, self.transport.abort)
            else:
                self.transport.abort()

    config = uvicorn.Config(
        app,
        http=BoundedProtocol,
        ws="none",
        lifespan="off",
        limit_concurrency=MAX_CONNECTIONS,
        proxy_headers=False,
        server_header=False,
        access_log=False,
        log_config=None,
    )
    return uvicorn.Server(config)
