"""One connection's bytes, with back pressure both ways."""

import asyncio
import contextlib
import math
import socket
import struct
from typing import cast

_LINGER_FOR_NO_TIME = struct.pack("ii", 1, 0)


class Stream(asyncio.Protocol):
    """Unlike asyncio's streams it keeps one timer for all its reads: a timer for each would cost more than the read."""

    transport: asyncio.Transport
    limit = 65_536  # The longest head, and the most unread bytes before reading pauses.

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.buffer = b""
        self.ended = False  # No more bytes will come.
        self.broken = False  # An error ended it.
        self.deadline = math.inf  # Of the current `arrival`, by the loop's clock. It may be put off at any time.
        self.congestion: asyncio.Event | None = None
        self._arrivals: list[asyncio.Future[None]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf
        self._paused = False

    def arrival(self, deadline: float) -> asyncio.Future[None]:
        """Done when more bytes have come, or the end. Raises TimeoutError."""
        if self._paused and len(self.buffer) <= self.limit:
            self.resume_reading()
        if self._arrivals:  # An app may listen in several tasks, and cancel them.
            self._arrivals = [other for other in self._arrivals if not other.done()]
        arrival = self.loop.create_future()
        self._arrivals.append(arrival)
        self.deadline = deadline
        if deadline < self._timer_due:
            self._set_timer(deadline)
        return arrival

    def wake(self) -> None:
        """End every wait for an `arrival`."""
        for arrival in self._arrivals:
            if not arrival.done():
                arrival.set_result(None)
        self._arrivals.clear()

    def resume_reading(self) -> None:
        if self._paused and not self.transport.is_closing():
            self._paused = False
            self.transport.resume_reading()

    async def write(self, data: bytes) -> None:
        """Returns when the other side is ready for more. What is written to a closed connection is dropped."""
        if not self.transport.is_closing():
            self.transport.write(data)
            if self.congestion:
                await self.congestion.wait()

    def reset(self) -> None:
        """Break the connection, so that the other side cannot take the end of it for the end of a body."""
        connection = self.transport.get_extra_info("socket")
        with contextlib.suppress(OSError, AttributeError):  # The socket may be gone.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _LINGER_FOR_NO_TIME)
        self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        if len(self.buffer) > self.limit and not self._paused:
            self._paused = True
            self.transport.pause_reading()
        self.wake()

    def connection_lost(self, error: Exception | None) -> None:
        self.ended = True
        self.broken = error is not None
        self._set_timer(math.inf)
        self.wake()
        self.resume_writing()

    def pause_writing(self) -> None:
        self.congestion = asyncio.Event()

    def resume_writing(self) -> None:
        if self.congestion:
            self.congestion.set()
        self.congestion = None

    def _set_timer(self, due: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer_due = due
        self._timer = self.loop.call_at(due, self._ring) if due < math.inf else None

    def _ring(self) -> None:
        if self._arrivals and self.deadline > self._timer_due:
            self._set_timer(self.deadline)
            return
        self._set_timer(math.inf)
        for arrival in self._arrivals:
            if not arrival.done():
                arrival.set_exception(TimeoutError())
        self._arrivals.clear()
