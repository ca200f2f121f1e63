"""The one server that the reverse proxy talks to."""

import functools
from typing import Any

import aiohttp
from starlette.types import Scope, Send
from yarl import URL

from flygate.text import printable
from flygate.web.gateway.answers import Complaint, answer

CONNECT_SECONDS = 10.0
IDLE_SECONDS = 1.0  # Less than servers wait (gunicorn 2 s), so a request does not meet a closing connection.
MAX_HEADER_BYTES, MAX_HEADERS = 65_536, 1024

FAILURES = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, TimeoutError)
FINAL_STATUSES = range(200, 600)


class OddStatus(aiohttp.ClientError):
    """A status that cannot be passed on."""


class Upstream:
    def __init__(self, origin: URL, timeout: float) -> None:
        self.origin, self.timeout = origin, timeout
        self._complain = Complaint()

    @functools.cached_property
    def session(self) -> aiohttp.ClientSession:
        """Made on first use, since it needs the running loop."""
        return self.new_session(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS))

    def new_session(self, **options: Any) -> aiohttp.ClientSession:
        """A client that keeps no cookies, adds no headers and leaves bodies as they are."""
        return aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(sock_connect=min(self.timeout, CONNECT_SECONDS), sock_read=self.timeout),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
            **options,
        )

    def url(self, scope: Scope) -> URL:
        """Built from parts and never parsed, so no target can name another host."""
        return URL.build(
            scheme=self.origin.scheme,
            authority=self.origin.raw_authority,
            path=scope["raw_path"].decode("utf-8", "replace"),
            query_string=scope["query_string"].decode("utf-8", "replace"),
            encoded=True,
        )

    def report(self, error: Exception) -> None:
        # aiohttp's messages may quote the URL, whose query is the visitor's secret.
        cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
        self._complain("The upstream %s failed: %s", self.origin, printable(str(cause)))

    async def apologise(self, scope: Scope, send: Send, error: Exception) -> None:
        self.report(error)
        if isinstance(error, TimeoutError):
            return await answer(scope, send, 504, "Gateway Timeout")
        return await answer(scope, send, 502, "Bad Gateway")

    async def close(self) -> None:
        await self.session.close()
