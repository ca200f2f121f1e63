"""One request on its way to the upstream, and the response on its way back."""

import asyncio
import contextlib
import math

from starlette.types import Receive, Send

from flygate.web.gateway.answers import answer
from flygate.web.gateway.headers import is_websocket, opens_websocket, response_fields
from flygate.web.gateway.http.bodies import NO_BODY, Body, chunk, response_body
from flygate.web.gateway.http.exchange import STALLED, Exchange
from flygate.web.gateway.http.heads import BadMessage, Request, Response, parse_response, read_head
from flygate.web.gateway.http.stream import Stream
from flygate.web.gateway.upstream import Upstream

IDEMPOTENT = frozenset(b"GET HEAD OPTIONS TRACE PUT DELETE".split())
FIRST_BYTES_SECONDS = 0.05  # How long a head waits for the start of its body, which the gate wants to see first.


class Relay:
    """`exchange` is None for a request of the gate's own."""

    _link: Stream | None = None
    _follower: asyncio.Task[None] | None = None
    _is_abandoned = False  # by the visitor
    _is_answering = False
    _was_heard = False  # Whether the upstream has said anything.

    def __init__(
        self, upstream: Upstream, request: Request, exchange: Exchange | None, receive: Receive, send: Send
    ) -> None:
        self._upstream = upstream
        self._request = request
        self._exchange = exchange
        self._receive = receive
        self._send = send
        self._upload = exchange.body if exchange else NO_BODY
        self._is_uploaded = self._upload.done
        if exchange:
            exchange.is_relayed = True

    async def run(self, head: bytes) -> None:
        try:
            link, response = await self._ask(head)
            body = response_body(response, self._request.method)
            await self._answer(link, response, body)
            if self._is_uploaded and body.done and response.keeps_alive():
                self._link = None
                self._upstream.keep(link)
        except (OSError, BadMessage) as error:
            if not self._is_abandoned:
                await self._fail(error)
        finally:
            if self._follower:
                self._follower.cancel()
            if self._link:
                self._link.transport.abort()

    async def _fail(self, error: Exception) -> None:
        is_timeout = isinstance(error, TimeoutError)
        upstream_takes_more = self._link is not None and not self._link.congestion
        has_visitor_stalled = is_timeout and upstream_takes_more and not self._is_uploaded
        has_gate_seen_enough = self._is_answering and not self._exchange  # Its `send` then raises.
        if not (has_visitor_stalled or has_gate_seen_enough):
            self._upstream.report(error)
        if self._is_answering:  # It is left unfinished, and so ends in a broken connection, as it should.
            return
        if has_visitor_stalled and self._exchange:
            await self._exchange.give_up(BadMessage(STALLED, 408))
        elif is_timeout:
            await answer(self._send, 504, "Gateway Timeout")
        else:
            await answer(self._send, 502, "Bad Gateway")

    async def _ask(self, head: bytes) -> tuple[Stream, Response]:
        if link := self._upstream.reuse():
            # The upstream may close an idle connection just as it is used. A body can be sent only once.
            is_repeatable = self._is_uploaded and self._request.method in IDEMPOTENT
            if response := await self._ask_on(link, head):
                return link, response
            if self._was_heard or not is_repeatable:
                raise BadMessage("It closed the connection without an answer.")
        link = await self._upstream.connect()
        if response := await self._ask_on(link, head):
            return link, response
        raise BadMessage("It closed the connection without an answer.")

    async def _ask_on(self, link: Stream, head: bytes) -> Response | None:
        """The final response, or None if the connection ends first."""
        self._link = link
        if not link.transport.is_closing():
            link.transport.write(head)
        if not self._is_uploaded:
            self._follow_visitor(link)
        while received := await read_head(link, link.loop.time() + self._upstream.timeout):
            self._was_heard = True
            response = parse_response(received)
            if response.status >= 200:
                return response
            if response.status == 101:
                if not (opens_websocket(self._request, self._upload) and is_websocket(response)):
                    raise BadMessage("It switched to a protocol that was not asked for.")
                return response
            if self._exchange:
                fields = response_fields(response, NO_BODY, self._request)
                await self._exchange.inform(response.status, response.reason, fields)
        return None

    async def _answer(self, link: Stream, response: Response, body: Body) -> None:
        send = self._send
        fields = response_fields(response, body, self._request)
        data = body.take(link)
        self._is_answering = True
        await send(
            {"type": "http.response.start", "status": response.status, "reason": response.reason, "headers": fields}
        )
        if not body.done:  # Most responses arrive whole, and need no second task.
            self._follow_visitor(link)
        if not (data or body.done):
            data = await self._first_bytes(link, body)
        patience = math.inf if response.status == 101 else self._upstream.timeout
        while not body.done:
            if data:
                await send({"type": "http.response.body", "body": data, "more_body": True})
            if self._exchange and self._exchange.finished:  # The gate has answered in the upstream's place.
                return
            data = await body.read(link, link.loop.time() + patience)
        if not self._is_abandoned:
            await send({"type": "http.response.body", "body": data})

    async def _first_bytes(self, link: Stream, body: Body) -> bytes:
        """If none come soon, as in a long poll, an empty piece lets the head go on."""
        with contextlib.suppress(TimeoutError):
            return await body.read(link, link.loop.time() + FIRST_BYTES_SECONDS)
        await self._send({"type": "http.response.body", "body": b"", "more_body": True})
        return b""

    def _follow_visitor(self, link: Stream) -> None:
        is_following = self._follower and not self._follower.done()
        if self._exchange and not is_following:
            self._follower = asyncio.create_task(self._carry_upload(self._exchange, link))

    async def _carry_upload(self, exchange: Exchange, link: Stream) -> None:
        """Hangs up if the visitor does: the upstream must not take half a body for all, or stream to nobody."""
        is_chunked = exchange.body.length is None and not exchange.is_tunnel
        while (message := await self._receive())["type"] == "http.request":
            is_last = not message["more_body"]
            link.deadline = max(link.deadline, link.loop.time() + self._upstream.timeout)
            self._is_uploaded = is_last
            await link.write(chunk(message["body"], is_last) if is_chunked else message["body"])
            if is_last and not self._is_answering:  # A whole request is carried out, even if its sender leaves.
                return
        self._is_abandoned = True
        if exchange.is_tunnel:
            link.transport.close()
        else:
            link.transport.abort()
