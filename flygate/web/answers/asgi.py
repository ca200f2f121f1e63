"""Inspects an ASGI app's answer. Its head waits for the first bytes of the body, but only while those keep coming."""

import asyncio
import functools
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from flygate.web.answers import questions
from flygate.web.answers.asgi_questions import running_loop
from flygate.web.answers.disclosure import Ruling
from flygate.web.answers.files import start_of_file, start_of_path
from flygate.web.answers.inspection import SERVE, Inspection
from flygate.web.exchange import send_answer

if TYPE_CHECKING:
    from starlette.types import Message, Receive, Scope, Send

    from flygate.web.middleware import FlyGate

PATIENCE_WITH_FILE = 0.25  # Seconds for which the start of a body may be held.
PATIENCE_WITH_STREAM = 0.01
MAX_DROPPED = 16  # Pieces of a withheld answer. Then the app is told that nobody listens.

_HEADS = ("http.response.start", "websocket.http.response.start")
_SEQUENCES = (list, tuple)


class AsgiAnswer:
    __slots__ = (
        "_dropped",
        "_guard",
        "_held",
        "_inspection",
        "_is_through",
        "_release",
        "_scope",
        "_send",
        "_timer",
    )

    def __init__(self, guard: "FlyGate", scope: "Scope", send: "Send") -> None:
        self._guard = guard
        self._scope = dict(scope)  # The app's router changes it.
        self._send = send
        self._inspection = Inspection(guard.tools, scope["flygate"])
        self._held: Message | None = None  # The head, until it is passed on.
        self._timer: asyncio.TimerHandle | None = None
        self._release: asyncio.Task[None] | None = None  # What the timer has set going.
        self._is_through = False  # The rest needs no look.
        self._dropped = 0

    async def run(self, scope: "Scope", receive: "Receive") -> None:
        try:
            await self._guard.app(scope, receive, self.send)
            if self._release:
                await self._release
            if self._held:  # The app has left its answer unfinished.
                await self._pass_on(self._inspection.start, None)
        except Exception:
            if self._dropped <= MAX_DROPPED:  # Otherwise we have caused it.
                raise
        finally:
            if self._timer:
                self._timer.cancel()

    def send(self, message: "Message") -> Awaitable[None]:
        """Not a coroutine itself, which saves making one for each piece of a download."""
        return self._send(message) if self._is_through else self._take(message)

    async def _take(self, message: "Message") -> None:
        if self._release:
            await self._release
        inspection = self._inspection
        kind = message["type"]
        if inspection.is_withheld:
            await self._drop()
        elif kind in _HEADS:
            if not isinstance(message.get("headers"), _SEQUENCES):  # An iterator must not be used up.
                message = {**message, "headers": list(message.get("headers") or ())}
            await self._take_head(message, inspection.begin(message["status"], message["headers"]))
        elif kind == "websocket.accept":
            await self._take_head(message, inspection.begin(101, ()))
        elif inspection.head.status:
            earlier = inspection.start
            piece = message.get("body", b"") if kind == "http.response.body" else self._start_of(message)
            if inspection.add(piece, not message.get("more_body")) or not self._held or not self._waits():
                await self._pass_on(earlier, message)
        else:
            await self._send(message)

    async def _take_head(self, message: "Message", needs_body: bool) -> None:
        inspection = self._inspection
        has_length = inspection.head.length is not None
        self._held = message
        if needs_body and (has_length or self._waits()):
            return
        # Otherwise only the first piece will show the size.
        inspection.has_enough = not needs_body and (has_length or inspection.head.status == 101)
        if inspection.head.status == 206 and not needs_body:
            inspection.has_enough = True
        await self._pass_on(b"", None)

    def _start_of(self, message: "Message") -> bytes:
        """Of a body that is sent in one of the other ways."""
        wanted = self._inspection.head.wanted
        if message["type"] == "http.response.pathsend":
            return start_of_path(message["path"], wanted)
        if message["type"] == "http.response.zerocopysend":
            return start_of_file(message["file"], wanted, message.get("offset")) or b""
        return bytes(message.get("body", b""))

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
        self._is_through = inspection.has_enough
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
        elif ruling is Ruling.SERVE_AND_ASK and disclosure.takes_turn(verdict):
            on_reply = functools.partial(disclosure.note_reply, verdict)
            self._guard.questions.put(self._scope, questions.plain(verdict), on_reply)

    async def _drop(self) -> None:
        self._dropped += 1
        if self._dropped > MAX_DROPPED:
            raise ConnectionResetError("flygate has withheld this answer")
