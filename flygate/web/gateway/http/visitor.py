"""A visitor's end of a connection, which is not trusted to read what it is sent."""

import asyncio
import contextlib
import math
import socket
import sys

from flygate.web.gateway.http.stream import Stream

if sys.platform == "linux":
    import fcntl
    import termios


class VisitorStream(Stream):
    """Stays open for writing when the visitor closes its side, and breaks when it takes no byte for `timeout`."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self.timeout = timeout
        self.half_closed_at = math.inf
        self._stall_timer: asyncio.TimerHandle | None = None

    def close(self) -> None:
        """A transport closes only once it has sent all, which a visitor could put off for ever."""
        if not self.transport.is_closing() and self.transport.get_write_buffer_size():
            self._watch_for_stall()
        self.transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # A websocket may be silent for any time, so only this finds a visitor who has vanished.
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)

    def eof_received(self) -> bool:
        self.ended = True
        self.half_closed_at = self.loop.time()
        self.wake()
        return True

    def connection_lost(self, error: Exception | None) -> None:
        super().connection_lost(error)
        self._stop_watching()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_for_stall()

    def resume_writing(self) -> None:
        super().resume_writing()
        if not self.transport.is_closing():
            self._stop_watching()

    def _watch_for_stall(self) -> None:
        self._stop_watching()
        self._stall_timer = self.loop.call_later(self.timeout, self._check_progress, self._untaken_bytes())

    def _stop_watching(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
            self._stall_timer = None

    def _check_progress(self, untaken_before: int) -> None:
        if self._untaken_bytes() < untaken_before:
            self._watch_for_stall()
        else:
            self.reset()

    def _untaken_bytes(self) -> int:
        """The kernel holds megabytes, so a slow reader's progress shows there long before it shows in our buffer."""
        untaken = self.transport.get_write_buffer_size()
        if sys.platform == "linux":
            with contextlib.suppress(OSError, ValueError):
                queued = fcntl.ioctl(self.transport.get_extra_info("socket"), termios.TIOCOUTQ, bytes(4))
                untaken += int.from_bytes(queued, sys.byteorder)
        return untaken
