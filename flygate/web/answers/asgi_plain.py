"""Most answers declare their length and are a miss, an image or an HTML page. Those need no `AsgiAnswer`."""

import logging
from collections.abc import Awaitable
from typing import TYPE_CHECKING

import msgspec

from flygate.gate import FIRST_BYTES, Grade, Verdict
from flygate.web.answers.asgi import AsgiAnswer, nothing
from flygate.web.answers.inspection import Inspection

if TYPE_CHECKING:
    from starlette.types import Message, Receive, Scope, Send

    from flygate.web.middleware import FlyGate

logger = logging.getLogger("flygate")

MAX_DIGITS = 15  # Of a length.

_ORDINARY = Grade.ORDINARY  # An enum's member is slow to look up.
_UNSEEN = Grade.UNSEEN
_MEDIA = (b"image/", b"text/css", b"font/")


class PlainAnswer(msgspec.Struct):
    """It can only let an answer pass. At the least doubt it hands over, with nothing sent yet."""

    _guard: "FlyGate"
    _verdict: Verdict
    _scope: "Scope"  # A copy, since the app's router changes its own.
    _send: "Send"  # The server's, until it is that of `_inspected`.
    _is_looking: bool = True
    _held: "Message | None" = None  # A page's head.
    _length: bytes = b""
    _inspected: AsgiAnswer | None = None

    async def run(self, scope: "Scope", receive: "Receive") -> None:
        app = self._guard.app
        try:
            await app(scope, receive, self.send)
            if self._held:  # The app has left its answer unfinished.
                await self._hand_over(self._held)
            if self._inspected:
                await self._inspected.finish()
        except Exception:
            if not (self._inspected and self._inspected.has_hung_up):  # Otherwise we have caused it.
                raise
        finally:
            if self._inspected:
                self._inspected.close()

    def send(self, message: "Message") -> Awaitable[None]:
        """Not a coroutine itself, which saves making one for each message."""
        send = self._send  # Called as a method, it would be looked for in the class first.
        if not self._is_looking:
            return send(message)
        if self._held:
            return self._take_page(self._held, message)
        headers = message.get("headers")
        if type(headers) is not list or "status" not in message or self._verdict.html_only:
            return self._hand_over(message)
        fields = dict(headers)
        length = fields.get(b"content-length", b"")
        if not length.isdigit() or len(length) > MAX_DIGITS:
            return self._hand_over(message)
        if message["status"] >= 300:
            self._observe(message["status"], length, _UNSEEN)
            return send(message)
        kind = fields.get(b"content-type", b"")
        if message["status"] != 200 or self._verdict.method == "HEAD":
            return self._hand_over(message)
        if kind.startswith(_MEDIA):
            self._observe(200, length, _ORDINARY)
            return send(message)
        if not kind.startswith(b"text/html"):
            return self._hand_over(message)
        self._held = message
        self._length = length
        return nothing()

    async def _take_page(self, head: "Message", message: "Message") -> None:
        verdict = self._verdict
        inspector = self._guard.tools.gate.inspector
        piece = message.get("body", b"")
        has_enough = len(piece) >= FIRST_BYTES or not message.get("more_body")
        if has_enough and inspector.is_ordinary_page(piece, verdict.pattern):
            self._held = None
            self._observe(200, self._length, _ORDINARY)
            if inspector.exposures.has_had_any:
                inspector.exposures.clear_suspicion(verdict.site, verdict.pattern)
            send = self._send
            await send(head)
        else:
            await self._hand_over(head)
            send = self._send
        await send(message)

    def _observe(self, status: int, length: bytes, grade: Grade) -> None:
        self._is_looking = False
        observe = self._guard.tools.gate.observe
        try:
            observe(self._verdict, status, int(length), grade=grade)
        except Exception:
            logger.exception("The gate failed on the app's answer.")

    def _hand_over(self, message: "Message") -> Awaitable[None]:
        guard = self._guard
        inspected = AsgiAnswer(Inspection(guard.tools, self._verdict), guard, self._scope, self._send)
        self._inspected = inspected
        self._send = inspected.send
        self._held = None
        self._is_looking = False
        return inspected.send(message)
