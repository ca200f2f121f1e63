"""A visitor's connection. uvicorn runs it in place of its own HTTP protocol."""

import asyncio
import contextlib
import re
from collections.abc import Coroutine
from typing import Any
from urllib.parse import unquote

from starlette.types import ASGIApp, Scope
from uvicorn import Config
from uvicorn.server import ServerState

from flygate.web.gateway.answers import answer, logger
from flygate.web.gateway.http.exchange import EXCHANGE, Exchange
from flygate.web.gateway.http.heads import BadMessage, Request, parse_request, read_head
from flygate.web.gateway.http.visitor import VisitorStream

LINGER_SECONDS = 5.0

_ASGI = {"version": "3.0", "spec_version": "2.3"}
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_HOST = re.compile(rb"(?:\[[\w:.%~-]++\]|[\w.~%!$&'()*+,;=\x80-\xff-]*+)(?::\d*+)?")
_WHOLE_URL = re.compile(rb"https?://([^/?#]++)/?(.*)", re.IGNORECASE)
_UNREAD = Request(b"1.1", [], [], {b"connection": b"close"}, b"GET", b"/")


class Connection(VisitorStream):
    """Serves the app one request after another."""

    def __init__(
        self, config: Config, server_state: ServerState, app_state: dict[str, Any], _loop: object = None
    ) -> None:
        super().__init__(config.loaded_app.timeout)
        self.app = config.loaded_app
        self.idle_timeout = config.timeout_keep_alive  # The wait for a request's whole head.
        self.is_idle = False  # Whether it waits for a request.
        self.is_handed_over = False  # Whether another protocol has the transport now.
        self._connections: set[Any] = server_state.connections
        self._tasks = server_state.tasks
        self._exchange: Exchange | None = None
        self._lingers = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        client = _address(transport.get_extra_info("peername"))
        self.peer = client[0] if client else ""
        self._common_scope = {
            "type": "http",
            "asgi": _ASGI,
            "scheme": "http",
            "root_path": "",
            "client": client,
            "server": _address(transport.get_extra_info("sockname")),
        }
        self._connections.add(self)
        self.spawn(self._serve())

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._connections.discard(self)

    def shutdown(self) -> None:
        """uvicorn is stopping."""
        if self._exchange and not self._exchange.is_tunnel:
            self._exchange.keeps_alive = False
            self._lingers = False
        else:
            self.close()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """A task that uvicorn waits for when it stops."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def check(self, head: bytes, request: Request) -> None:
        if _CONTROL.search(head):
            raise BadMessage("A header holds a control character.")
        host = request.values.get(b"host", b"" if request.version == b"1.0" else None)
        if host is None or not _HOST.fullmatch(host):
            raise BadMessage("The request must have one valid Host header.")
        if not request.target.startswith(b"/"):
            url = _WHOLE_URL.fullmatch(request.target)
            # Where the two differ, a proxy in front may have gone by the other.
            if not url or url[1].lower() != host.lower():
                raise BadMessage("The request must name a path.")
            request.target = b"/" + url[2]

    async def respond(self, request: Request, app: ASGIApp) -> bool:
        """Whether another request may follow."""
        self._exchange = exchange = Exchange(self, request)
        await self.run_app(app, self._scope(exchange), exchange)
        if not exchange.started:
            raise exchange.fault or BadMessage("Internal Server Error", 500)
        if not exchange.finished and request.version == b"1.0":
            self.reset()
        if exchange.finished and exchange.keeps_alive and not exchange.body.done:
            await exchange.skip_body(self.loop.time() + self.timeout)
        self._exchange = None
        return exchange.finished and exchange.keeps_alive

    async def run_app(self, app: ASGIApp, scope: Scope, exchange: Exchange) -> None:
        try:
            await app(scope, exchange.receive, exchange.send)
        except Exception:
            if not exchange.fault:
                logger.exception("A request could not be answered.")

    async def _serve(self) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                try:
                    await self._serve_requests()
                except BadMessage as fault:
                    await answer(Exchange(self, _UNREAD).send, fault.status, str(fault))
                if self._lingers and not self.is_handed_over:
                    await self._linger()
        finally:
            if not self.is_handed_over:
                self.close()

    async def _serve_requests(self) -> None:
        while not self.transport.is_closing() and (head := await self._next_head()):
            request = parse_request(head)
            self.check(head, request)
            if not await self.respond(request, self.app):
                return

    async def _next_head(self) -> bytes:
        self.is_idle = True
        try:
            return await read_head(self, self.loop.time() + self.idle_timeout)
        finally:
            self.is_idle = False

    def _scope(self, exchange: Exchange) -> Scope:
        request = exchange.request
        raw_path, _, query = request.target.partition(b"?")
        path = raw_path.decode("utf-8", "replace")
        return {
            **self._common_scope,
            "http_version": "1.0" if request.version == b"1.0" else "1.1",
            "method": request.method.decode(),
            "path": unquote(path) if "%" in path else path,
            "raw_path": raw_path,
            "query_string": query,
            "headers": request.headers,
            EXCHANGE: exchange,
        }

    async def _linger(self) -> None:
        """Closing with bytes unread sends a reset, which can destroy the last response (RFC 9112, section 9.6)."""
        self._exchange = None
        deadline = self.loop.time() + LINGER_SECONDS
        if not self.transport.is_closing():
            with contextlib.suppress(OSError):
                self.transport.write_eof()
        while not self.ended:
            self.buffer = b""
            await self.arrival(deadline)


def _address(name: object) -> tuple[str, int] | None:
    """A Unix socket has none."""
    return (name[0], name[1]) if isinstance(name, tuple) else None
