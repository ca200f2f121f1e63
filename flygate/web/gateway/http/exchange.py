"""One request and its response, as an ASGI app sees them."""

import asyncio
import contextlib
import email.utils
import functools
import http.client
import math
import re
import time
from collections.abc import Callable

from starlette.types import Message

from flygate.web.gateway.answers import Complaint, answer
from flygate.web.gateway.http.bodies import Body, chunk, has_no_body, request_body
from flygate.web.gateway.http.heads import BadMessage, Fields, Request, lines
from flygate.web.gateway.http.visitor import VisitorStream

EXCHANGE = "flygate.exchange"  # The key in the scope, for what ASGI cannot say.
# A visitor who has left looks like one who only closed its side, until a write fails. Browsers leave event streams
# all the time, so a silent one is not kept open for the whole timeout.
SILENT_EVENT_STREAM_SECONDS = 3.0
STALLED = "The body stopped coming."

_REASONS = {status: reason.encode() for status, reason in http.client.responses.items()}
_LENGTH = re.compile(rb"\ncontent-length: *(\d+)")
_CLOSES = re.compile(rb"\nconnection:[^\n]*\bclose\b")

_complain = Complaint()


class Exchange:
    """Beyond ASGI, a response's start may have a `reason`, and after status 101 both bodies are the raw connection."""

    fault: BadMessage | None = None  # in the request's body
    started = False
    finished = False
    is_tunnel = False
    is_relayed = False  # A proxy leaves `100 Continue` to its upstream, and times the upload itself.
    on_finish: Callable[[], None] | None = None
    _head = b""  # Held back for one turn of the loop, to go out in one packet with the start of the body.
    _length_left: int | None = None  # of the response's Content-Length
    _written_at = 0.0
    _is_chunked = False
    _is_bodiless = False
    _is_event_stream = False
    _was_read = False

    def __init__(self, stream: VisitorStream, request: Request) -> None:
        self._stream = stream
        self.request = request
        self.body = request_body(request)
        self.keeps_alive = request.keeps_alive()
        self._waits_for_invitation = not self.body.done and b"100-continue" in request.words(b"expect")

    @property
    def is_over(self) -> bool:
        """Whether nothing more can reach the visitor."""
        return self.finished or self._stream.transport.is_closing()

    async def receive(self) -> Message:
        has_more = not (self._was_read and self.body.done)
        if has_more and not (self.fault or self.finished):
            self._was_read = True
            try:
                data = await self._read_body()
            except BadMessage as fault:
                await self.give_up(fault)
            else:
                if not self.finished:
                    return {"type": "http.request", "body": data, "more_body": not self.body.done}
        await self._wait_for_the_end()
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        if self.finished:
            await asyncio.sleep(0)  # Or an endless stream would hold the loop.
        elif message["type"] == "http.response.start":
            status = message["status"]
            reason = message.get("reason", _REASONS.get(status, b""))
            self._start(status, reason, list(message.get("headers", ())))
            self._stream.loop.call_soon(self._flush_head)
        elif self.started:
            await self._send_body(message.get("body", b""), is_last=not message.get("more_body"))
        else:
            raise RuntimeError(f"{message['type']} came before http.response.start")

    def whole(self, status: int, headers: Fields, body: bytes) -> bytes:
        """The bytes of a response that states its length."""
        self._start(status, _REASONS[status], headers)
        return self._head if self._is_bodiless else self._head + body

    async def inform(self, status: int, reason: bytes, fields: Fields) -> None:
        """Send an interim response, unless the visitor's HTTP has none."""
        if status == 100:
            self._waits_for_invitation = False
        if self.request.version != b"1.0":
            await self._stream.write(b"HTTP/1.1 %d %s\r\n%s\r\n" % (status, reason, lines(fields)))

    async def skip_body(self, deadline: float) -> None:
        """Read past what the app left unread, so that the next request can follow."""
        with contextlib.suppress(BadMessage):
            while not self.body.done:
                await self.body.read(self._stream, deadline)
        self.keeps_alive &= self.body.done

    async def give_up(self, fault: BadMessage) -> None:
        """On the request's body."""
        self.fault = fault
        self.keeps_alive = False
        if fault.status == 408 and not self.started:  # The app would only know that the visitor is gone.
            await answer(self.send, fault.status, str(fault))

    async def _read_body(self) -> bytes:
        stream = self._stream
        if self._waits_for_invitation and not (self.is_relayed or self.started):
            await self.inform(100, b"Continue", [])
        deadline = math.inf if self.is_relayed else stream.loop.time() + stream.timeout
        try:
            data = await self.body.read(stream, deadline)
        except TimeoutError:
            raise BadMessage(STALLED, 408) from None
        self._waits_for_invitation = False
        return data

    async def _wait_for_the_end(self) -> None:
        stream = self._stream
        patience = stream.timeout
        while not (self.fault or self.is_over):
            if self.is_tunnel and stream.ended:
                return
            if self._is_event_stream:
                patience = min(patience, SILENT_EVENT_STREAM_SECONDS)
            # While the visitor is slow to read, the silence is not the app's.
            last_sign = stream.loop.time() if stream.congestion else self._written_at
            gone_at = max(stream.half_closed_at, last_sign) + patience
            if stream.loop.time() >= gone_at:
                return
            with contextlib.suppress(TimeoutError):
                await stream.arrival(gone_at)

    async def _send_body(self, data: bytes, is_last: bool) -> None:
        if self._is_bodiless:
            data = b""
        elif self._is_chunked:
            data = chunk(data, is_last)
        elif self._length_left is not None:
            data, is_last = self._fit_to_length(data, is_last, self._length_left)
        data = self._head + data
        self._head = b""
        self.finished = is_last
        stream = self._stream
        if data and not stream.transport.is_closing():
            await stream.write(data)
            self._written_at = stream.loop.time()
        elif not is_last:
            await asyncio.sleep(0)
        if is_last:
            stream.wake()
            if self.on_finish:
                self.on_finish()

    def _fit_to_length(self, data: bytes, is_last: bool, left: int) -> tuple[bytes, bool]:
        """A byte too many would be read as the next response, and with one too few, that would be read as this."""
        if len(data) > left:
            _complain("A response is longer than its Content-Length, and was cut to that.")
            return data[:left], True
        if is_last and len(data) < left:
            _complain("A response is shorter than its Content-Length, so its connection was closed.")
            self.keeps_alive = False
        self._length_left = left - len(data)
        return data, is_last

    def _flush_head(self) -> None:
        if self._head and not self._stream.transport.is_closing():
            self._stream.transport.write(self._head)
            self._written_at = self._stream.loop.time()
            self._head = b""

    def _start(self, status: int, reason: bytes, fields: Fields) -> None:
        if self.started:
            raise RuntimeError("the response has been started twice")
        head = b"HTTP/1.1 %d %s\r\n%s" % (status, reason, lines(fields))
        if not head.count(b"\n") == head.count(b"\r") == len(fields) + 1:
            raise ValueError("a response header holds a line break")
        self.started = True
        lowered = head.lower()
        if b"\ndate:" not in lowered:
            head += date_line(int(time.time()))
        if status == 101:
            self.is_tunnel = True
            self.keeps_alive = False
            self.body = Body()
        else:
            head += self._choose_framing(status, lowered) + self._choose_keep_alive(lowered)
        self._head = head + b"\r\n"

    def _choose_framing(self, status: int, lowered_head: bytes) -> bytes:
        """The header that must be added, if any."""
        self._is_event_stream = b"\ncontent-type: text/event-stream" in lowered_head
        if has_no_body(status, self.request.method):
            self._is_bodiless = True
        elif b"\ntransfer-encoding:" in lowered_head:
            self._is_chunked = True
        elif length := _LENGTH.search(lowered_head):
            self._length_left = int(length[1])
        elif self.request.version != b"1.0":
            self._is_chunked = True
            return b"Transfer-Encoding: chunked\r\n"
        return b""

    def _choose_keep_alive(self, lowered_head: bytes) -> bytes:
        """The header that must be added, if any."""
        if _CLOSES.search(lowered_head):
            self.keeps_alive = False
            return b""
        if self._waits_for_invitation:  # Whether the body will still come is anyone's guess.
            self.keeps_alive = False
        return b"" if self.keeps_alive else b"Connection: close\r\n"


@functools.lru_cache(1)
def date_line(second: int) -> bytes:
    return b"Date: %s\r\n" % email.utils.formatdate(second, usegmt=True).encode()
