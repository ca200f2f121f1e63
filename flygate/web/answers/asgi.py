"""Inspects an ASGI app's answer. Its head waits for the first bytes of the body, but only while those keep coming."""

import asyncio
from collections.abc import Awaitable
from typing import TYPE_CHECKING

import msgspec

from flygate.web.answers import questions
from flygate.web.answers.asgi_questions import running_loop
from flygate.web.answers.disclosure import Ruling
from flygate.web.answers.files import start_of_file, start_of_path
from flygate.web.answers.inspection import SERVE, Inspection
from flygate.web.exchange import send_answer

if TYPE_CHECKING:
    from starlette.types import Message, Scope, Send

    from flygate.web.middleware import FlyGate

PATIENCE_WITH_FILE = 0.25  # Seconds for which the start of a body may be held.
PATIENCE_WITH_STREAM = 0.01
MAX_DROPPED = 16  # Pieces of a withheld answer. Then the app is told that nobody listens.

_HEADS = ("http.response.start", "websocket.http.response.start")
_PIECES = ("http.response.body", "websocket.http.response.body")
_FILES = ("http.response.pathsend", "http.response.zerocopysend")
_SEQUENCES = (list, tuple)


class AsgiAnswer(msgspec.Struct):
    _inspection: Inspection
    _guard: "FlyGate"
    _scope: "Scope"  # A copy, since the app's router changes its own.
    _send: "Send"
    _held: "Message | None" = None  # The head, until it is passed on.
    _timer: asyncio.TimerHandle | None = None
    _release: asyncio.Task[None] | None = None  # What the timer has set going.
    _is_through: bool = False  # The rest needs no look.
    _dropped: int = 0

    async def finish(self) -> None:
        """The app has returned."""
        if self._release:
            await self._release
        if self._held:  # It has left its answer unfinished.
            await self._pass_on(self._inspection.start, None)

    def close(self) -> None:
        """The app has returned or failed."""
        if self._timer:
            self._timer.cancel()
        if self._inspection.is_counting:
            self._inspection.end()

    @property
    def has_hung_up(self) -> bool:
        """Whether the app has been given an error, to make it stop."""
        return self._dropped > MAX_DROPPED

    def send(self, message: "Message") -> Awaitable[None]:
        """Not a coroutine itself, which saves making one for each message."""
        if self._is_through:
            send = self._send  # Called as a method, it would be looked for in the class first.
            return send(message)
        if self._release:
            return self._send_after_release(self._release, message)
        inspection = self._inspection
        if inspection.is_withheld:
            return self._drop()
        if not inspection.head.status:
            return self._take_head(message)
        earlier = inspection.start
        if message["type"] in _PIECES:
            has_enough = inspection.add(message.get("body", b""), not message.get("more_body"))
        elif message["type"] in _FILES:
            has_enough = inspection.add_file(self._start_of(message))
        else:  # Such as a push.
            return self._send(message)
        if not has_enough and self._held and self._waits():
            return nothing()
        return self._pass_on(earlier, message)

    def _take_head(self, message: "Message") -> Awaitable[None]:
        inspection = self._inspection
        if message["type"] in _HEADS:
            headers = message.get("headers")
            if not isinstance(headers, _SEQUENCES):  # An iterator must not be used up.
                headers = list(headers or ())
                message = {**message, "headers": headers}
            needs_body = inspection.begin(message["status"], headers)
        elif message["type"] == "websocket.accept":
            needs_body = inspection.begin(101, ())
        else:  # Such as an early hint.
            return self._send(message)
        self._held = message
        if needs_body and (inspection.head.length is not None or self._waits()):
            return nothing()
        return self._pass_on(b"", None)

    async def _send_after_release(self, release: asyncio.Task[None], message: "Message") -> None:
        await release
        self._release = None
        await self.send(message)

    def _start_of(self, message: "Message") -> bytes:
        wanted = self._inspection.head.wanted
        if message["type"] == "http.response.pathsend":
            return start_of_path(message["path"], wanted)
        return start_of_file(message["file"], wanted, message.get("offset")) or b""

    def _waits(self) -> bool:
        """Starts the timer. False if there can be none."""
        if not self._timer and (loop := running_loop()):
            patience = PATIENCE_WITH_FILE if self._inspection.is_worth_waiting_for else PATIENCE_WITH_STREAM
            self._timer = loop.call_later(patience, self._lose_patience)
        return self._timer is not None

    def _lose_patience(self) -> None:
        self._release = asyncio.create_task(self._pass_on(self._inspection.start, None))

    async def _pass_on(self, earlier: bytes, message: "Message | None") -> None:
        """Send what is held, with the `earlier` pieces of its body, and then `message`. Or send the denial."""
        inspection = self._inspection
        send = self._send
        held = self._held
        self._held = None
        if self._timer and not self._release:
            self._timer.cancel()
        ruling = inspection.decide()
        if ruling is not SERVE:
            await self._ask_if_needed(ruling)
        if inspection.is_withheld:
            if held:  # Otherwise it is too late for that, and the answer breaks off.
                await send_answer(self._scope, send, self._guard.denial(self._scope, inspection.verdict))
            return
        self._is_through = inspection.has_enough and not inspection.is_counting
        if held:
            await send(held)
            if earlier or (self._release and not message):  # Some servers send a head only with a piece.
                await send({"type": held["type"].replace("start", "body"), "body": earlier, "more_body": True})
        if message:
            await send(message)

    async def _ask_if_needed(self, ruling: Ruling) -> None:
        inspection = self._inspection
        verdict = inspection.verdict
        disclosure = inspection.tools.disclosure
        if ruling is Ruling.ASK:
            inspection.take_reply(await self._guard.questions.ask(self._scope, questions.without_credentials(verdict)))
        elif follow_up := disclosure.follow_up(verdict, ruling):
            self._guard.questions.put(self._scope, *follow_up)

    async def _drop(self) -> None:
        self._dropped += 1
        if self.has_hung_up:
            raise ConnectionResetError("flygate has withheld this answer")


async def nothing() -> None:
    pass
