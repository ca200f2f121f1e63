"""A server that the reverse proxy talks to, and the open connections to it."""

import asyncio
import collections
import contextlib
import ssl
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from flygate.errors import InputError
from flygate.text import printable
from flygate.web.gateway.answers import Complaint
from flygate.web.gateway.http.stream import Stream

CONNECT_SECONDS = 10.0
IDLE_SECONDS = 1.0  # Less than servers wait (gunicorn 2 s), so a request does not meet a closing connection.
PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str  # or the path of a Unix socket
    port: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """With a path, `..` in a request could climb out of it. The error leaves out the URL, for its password."""
        if text.startswith("unix:/"):
            return cls("unix", "/" + text.removeprefix("unix:").lstrip("/"))
        with contextlib.suppress(ValueError):
            url = urlsplit(text)
            has_extras = url.path not in ("", "/") or url.query or url.fragment or "@" in url.netloc
            is_reachable = url.scheme in PORTS and url.port != 0
            if url.hostname and is_reachable and not has_extras:
                return cls(url.scheme, url.hostname.encode("idna").decode(), url.port or PORTS[url.scheme])
        raise InputError(
            "the upstream must be like http://127.0.0.1:3000 or unix:/run/site.sock, with no path, query or password"
        )

    @property
    def authority(self) -> str:
        if self.scheme == "unix":
            return "localhost"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"unix:{self.host}" if self.scheme == "unix" else f"{self.scheme}://{self.authority}"


class Upstream:
    def __init__(self, origin: Origin, timeout: float) -> None:
        self.origin = origin
        self.timeout = timeout
        self.authority = origin.authority.encode()
        self._tls = ssl.create_default_context() if origin.scheme == "https" else None
        self._idle: collections.deque[tuple[float, Stream]] = collections.deque()  # by the time at which they expire
        self._sweeper: asyncio.TimerHandle | None = None
        self._complain = Complaint()

    async def connect(self) -> Stream:
        loop = asyncio.get_running_loop()
        scheme, host, port = self.origin
        async with asyncio.timeout(min(self.timeout, CONNECT_SECONDS)):
            if scheme == "unix":
                return (await loop.create_unix_connection(Stream, host))[1]
            return (await loop.create_connection(Stream, host, port, ssl=self._tls))[1]

    def reuse(self) -> Stream | None:
        while self._idle:
            _, stream = self._idle.pop()
            if not (stream.buffer or stream.transport.is_closing()):  # Unasked bytes must not reach the next visitor.
                return stream
            stream.transport.abort()
        return None

    def keep(self, stream: Stream) -> None:
        self._idle.append((stream.loop.time() + IDLE_SECONDS, stream))
        if not self._sweeper:
            self._sweep()

    def report(self, error: Exception) -> None:
        self._complain("The upstream %s failed: %s", self.origin, printable(str(error) or type(error).__name__))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].transport.abort()

    def _sweep(self) -> None:
        loop = asyncio.get_running_loop()
        while self._idle and self._idle[0][0] <= loop.time():
            self._idle.popleft()[1].transport.close()
        self._sweeper = loop.call_later(IDLE_SECONDS / 4, self._sweep) if self._idle else None
