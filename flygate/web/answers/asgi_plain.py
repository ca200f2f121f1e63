"""Most answers declare their length, and their head or first piece shows them harmless. They need no `AsgiAnswer`."""

import logging
from collections.abc import Awaitable
from typing import TYPE_CHECKING

import msgspec

from flygate.gate import ORDINARY, Grade, Head, Verdict
from flygate.web.answers.asgi import AsgiAnswer, nothing
from flygate.web.answers.inspection import NO_HEAD, Inspection

if TYPE_CHECKING:
    from starlette.types import Message, Receive, Scope, Send

    from flygate.web.middleware import FlyGate

logger = logging.getLogger("flygate")

_ORDINARY = Grade.ORDINARY  # An enum's member is slow to look up.
_UNSEEN = Grade.UNSEEN


class PlainAnswer(msgspec.Struct):
    """It can only let an answer pass. At the least doubt it hands over, with nothing sent yet."""

    _guard: "FlyGate"
    _verdict: Verdict
    _scope: "Scope"  # A copy, since the app's router changes its own.
    _send: "Send"  # The server's, until it is that of `_inspected`.
    _is_looking: bool = True
    _head: Head = NO_HEAD
    _held: "Message | None" = None  # The head, while its first piece is awaited.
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
            return self._take_piece(self._held, message)
        verdict = self._verdict
        headers = message.get("headers")
        if type(headers) is not list or "status" not in message or verdict.html_only:
            return self._hand_over(message)
        read_head = self._guard.tools.read_head
        head = read_head(message["status"], headers)
        if head.length is None:
            return self._hand_over(message)
        if head.status >= 300:
            self._pass(head, _UNSEEN)
            return send(message)
        if not head.is_readable or verdict.method == "HEAD":
            return self._hand_over(message)
        if not head.wanted:
            self._pass(head, _ORDINARY)
            return send(message)
        self._head = head
        self._held = message
        return nothing()

    async def _take_piece(self, held: "Message", message: "Message") -> None:
        head = self._head
        piece = message.get("body", b"")
        has_enough = type(piece) is bytes and (len(piece) >= head.wanted or len(piece) == head.length)
        try:
            grade = self._guard.tools.grade
            is_ordinary = has_enough and grade(head, piece, self._verdict.pattern) is ORDINARY
        except Exception:  # The inspection will meet the same, and knows what to do.
            is_ordinary = False
        if is_ordinary:
            self._pass(head, _ORDINARY)
            send = self._send
            await send(held)
        else:
            await self._hand_over(held)
            send = self._send
        await send(message)

    def _pass(self, head: Head, grade: Grade) -> None:
        self._is_looking = False
        self._held = None
        observe = self._guard.tools.gate.observe
        try:
            observe(self._verdict, head.status, head.length, grade=grade)
        except Exception:
            logger.exception("The gate failed on the app's answer.")

    def _hand_over(self, message: "Message") -> Awaitable[None]:
        guard = self._guard
        inspected = AsgiAnswer(Inspection(guard.tools, self._verdict), guard, self._scope, self._send)
        self._inspected = inspected
        self._send = inspected.send
        self._is_looking = False
        self._held = None
        return inspected.send(message)
