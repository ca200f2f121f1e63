"""The connection on which a proxy asks about its visitors' requests."""

import functools
import time

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from starlette.types import ASGIApp

from flygate.web.exchange import send_answer
from flygate.web.gateway.forward_auth import YES
from flygate.web.gateway.http.connection import Connection
from flygate.web.gateway.http.exchange import Exchange, date_line
from flygate.web.gateway.http.heads import Fields, Request


class ProxyConnection(Connection):
    """Any request with the proxy's URI header is judged, so nothing that a visitor asks for reaches the app."""

    limit = 4 * 2**20  # Caddy and Traefik take a head of 1 MiB, and repeat parts of it.

    @functools.cached_property
    def _reader(self) -> "PlainReader":
        return PlainReader()

    def check(self, head: bytes, request: Request) -> None:
        """Whatever the proxy took must be judged, and not refused for its form."""

    def data_received(self, data: bytes) -> None:
        """Nearly every subrequest is one plain packet. Answering it here spares it the cost of a task and of ASGI."""
        is_ready = self.is_idle and not (self.buffer or self.congestion)
        request = self._reader.read(data) if is_ready else None
        reply = self.app.forward_auth.reply(request, self.peer) if request else None
        if not (request and reply):
            return super().data_received(data)
        self.deadline = self.loop.time() + self.idle_timeout
        if reply is YES:
            return self.transport.write(_yes(int(time.time())))
        return self.transport.write(Exchange(self, request).whole(reply.status, reply.headers, reply.body))

    async def respond(self, request: Request, app: ASGIApp) -> bool:
        if reply := self.app.forward_auth.reply(request, self.peer):
            return await super().respond(request, lambda scope, _, send: send_answer(scope, send, reply))
        return await super().respond(request, app)


class PlainReader:
    """httptools takes half the time of `parse_request`, which reads all that is not plain."""

    def __init__(self) -> None:
        self._headers: Fields = []
        self._parser = HttpRequestParser(self)

    def read(self, packet: bytes) -> Request | None:
        """Only one whole request with no body and no repeated header, which leaves the connection open."""
        is_one_head = packet.find(b"\r\n\r\n") == len(packet) - 4 > 0
        if not is_one_head:
            return None
        request = self._parse(packet)
        if not request:
            self._parser = HttpRequestParser(self)  # The last may be in the middle of a message.
        return request

    def _parse(self, head: bytes) -> Request | None:
        headers = self._headers = []
        try:
            self._parser.feed_data(head)
        except (HttpParserError, HttpParserUpgrade):
            return None
        values = dict(headers)
        if b"content-length" in values or b"transfer-encoding" in values or b"connection" in values:
            return None
        if len(values) < len(headers) or not self._parser.should_keep_alive():
            return None
        return Request(b"1.1", headers, headers, values, self._parser.get_method(), b"")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.lower(), value))


@functools.lru_cache(1)
def _yes(second: int) -> bytes:
    return b"HTTP/1.1 204 No Content\r\n%s\r\n" % date_line(second)
