"""Carries a websocket to the upstream, message by message."""

import asyncio
import contextlib

import aiohttp
from starlette.types import Receive, Scope, Send

from flygate.web.gateway.answers import respond
from flygate.web.gateway.headers import RawHeaders, end_to_end
from flygate.web.gateway.upstream import FAILURES, FINAL_STATUSES, OddStatus, Upstream

MAX_MESSAGE = 16 * 2**20
MAX_REFUSAL = 2**16
NORMAL, GOING_AWAY, NO_CODE, BROKEN, SERVER_ERROR = 1000, 1001, 1005, 1006, 1011


class Refused(Exception):
    """The upstream answered the handshake with an ordinary response."""


class Handshake:
    """Keeps the upstream's answer. Without this, aiohttp would follow a redirect, to any host."""

    status: int
    headers: RawHeaders
    body = b""

    async def __call__(
        self, request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        response = await handler(request)
        self.status, self.headers = response.status, response.raw_headers
        if response.status == 101:
            return response
        async with response:
            while chunk := await response.content.read(MAX_REFUSAL - len(self.body)):
                self.body += chunk
        raise Refused if response.status in FINAL_STATUSES else OddStatus

    def visitor_headers(self) -> list[tuple[bytes, bytes]]:
        own = (b"sec-websocket-", b"content-length")
        return [header for header in end_to_end(self.headers) if not header[0].startswith(own)]


async def tunnel(
    upstream: Upstream, headers: list[tuple[str, str]], scope: Scope, receive: Receive, send: Send
) -> None:
    await receive()  # websocket.connect
    handshake = Handshake()
    async with upstream.new_session(middlewares=[handshake]) as session:
        try:
            socket = await session.ws_connect(
                upstream.url(scope),
                headers=[header for header in headers if not header[0].startswith(("sec-websocket-", "content-len"))],
                protocols=scope["subprotocols"],
                max_msg_size=MAX_MESSAGE,
            )
        except Refused:
            return await respond(scope, send, handshake.status, handshake.visitor_headers(), handshake.body)
        except FAILURES as error:
            return await upstream.apologise(scope, send, error)
        with contextlib.suppress(OSError):  # Either side may vanish while something is being sent to it.
            accept = {"subprotocol": socket.protocol, "headers": handshake.visitor_headers()}
            await send({"type": "websocket.accept", **accept})
            inward = asyncio.create_task(_to_upstream(socket, receive))
            try:
                await _to_visitor(socket, send)
                await inward  # It may still be sending the visitor's close.
            finally:
                inward.cancel()
    return None


async def _to_upstream(socket: aiohttp.ClientWebSocketResponse, receive: Receive) -> None:
    with contextlib.suppress(OSError):
        while (message := await receive())["type"] == "websocket.receive":
            if (text := message.get("text")) is not None:
                await socket.send_str(text)
            else:
                await socket.send_bytes(message["bytes"])
        code, reason = _sendable(message.get("code"), GOING_AWAY), message.get("reason") or ""
        await socket.close(code=code, message=reason.encode())


async def _to_visitor(socket: aiohttp.ClientWebSocketResponse, send: Send) -> None:
    while (message := await socket.receive()).type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
        await send({"type": "websocket.send", "text" if isinstance(message.data, str) else "bytes": message.data})
    if message.type is aiohttp.WSMsgType.CLOSE:
        await send({"type": "websocket.close", "code": _sendable(message.data, SERVER_ERROR), "reason": message.extra})
    elif message.type is not aiohttp.WSMsgType.CLOSING:  # That one is the visitor's own close.
        await send({"type": "websocket.close", "code": SERVER_ERROR})


def _sendable(code: int | None, if_broken: int) -> int:
    """1005 and 1006 describe a close, and may not be sent in one (RFC 6455, section 7.4.1)."""
    return if_broken if code == BROKEN else NORMAL if not code or code == NO_CODE else code
