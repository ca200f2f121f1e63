"""Calls a WSGI app, and sends its response."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIApplication

from starlette.types import Message, Receive, Scope, Send

from flygate.web.gateway.headers import HOP_BY_HOP
from flygate.web.gateway.http.bodies import has_no_body
from flygate.web.gateway.http.exchange import EXCHANGE
from flygate.web.gateway.wsgi.environ import environ_of
from flygate.web.gateway.wsgi.threads import Job, Threads, VisitorGone


class WSGIAdapter:
    def __init__(self, app: WSGIApplication) -> None:
        self.app = app
        self._threads = Threads()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            with contextlib.suppress(VisitorGone):
                await self._threads.run(functools.partial(self._call_app, scope, receive, send))

    def _call_app(self, scope: Scope, receive: Receive, send: Send, job: Job) -> None:
        response = Response(scope, send, job)
        body = self.app(environ_of(scope, lambda: job.wait_for(receive)), response.start)
        try:
            for piece in body:
                if piece:  # Until the first bytes, the app may still replace its status.
                    response.write(piece)
                if response.is_complete:
                    break
            response.end()
        finally:
            if hasattr(body, "close"):
                body.close()


class Response:
    """Used in the app's thread."""

    def __init__(self, scope: Scope, send: Send, job: Job) -> None:
        self.is_complete = False
        self._method = scope["method"].encode()
        self._exchange = scope.get(EXCHANGE)  # The gate's own questions have none.
        self._send = send
        self._job = job
        self._start: Message | None = None
        self._has_begun = False
        self._length_left: int | None = None

    def start(self, status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Callable[[bytes], None]:
        """PEP 3333's `start_response`."""
        if exc_info and self._has_begun:
            raise exc_info[1].with_traceback(exc_info[2])
        if self._start and not exc_info:
            raise RuntimeError("start_response was called again without exc_info")
        code, _, reason = status.partition(" ")
        fields = [(name.strip().lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
        length = dict(fields).get(b"content-length")
        self._length_left = None if length is None else int(length)
        self._start = {
            "type": "http.response.start",
            "status": int(code),
            "reason": reason.encode("latin-1"),
            "headers": [(name, value) for name, value in fields if name not in HOP_BY_HOP],
        }
        return self.write

    def write(self, piece: bytes) -> None:
        if not isinstance(piece, bytes | bytearray | memoryview):
            raise TypeError(f"a WSGI app must give bytes, not {type(piece).__name__}")
        is_last = False
        if self._length_left is not None:
            piece = piece[: self._length_left]
            self._length_left -= len(piece)
            is_last = not self._length_left
        self._transmit(bytes(piece), is_last)

    def end(self) -> None:
        self._transmit(b"", is_last=True)

    def _transmit(self, piece: bytes, is_last: bool) -> None:
        if not self._start:
            raise RuntimeError("the WSGI app did not call start_response")
        if self.is_complete:
            return
        if self._exchange and self._exchange.is_over:  # An endless stream would keep its thread for ever.
            raise VisitorGone("the visitor takes no more of the response")
        self.is_complete = is_last or has_no_body(self._start["status"], self._method)
        messages = [] if self._has_begun else [self._start]
        messages.append({"type": "http.response.body", "body": piece, "more_body": not self.is_complete})
        self._has_begun = True
        self._job.wait_for(lambda: self._send_all(messages))

    async def _send_all(self, messages: list[Message]) -> None:
        for message in messages:
            await self._send(message)
