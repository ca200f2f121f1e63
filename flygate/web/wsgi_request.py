"""A WSGI request in ASGI's terms, and our own ASGI apps run on one."""

import functools
import math
from collections.abc import Iterator
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from wsgiref.types import StartResponse, WSGIEnvironment

from flygate.web.exchange import Answer

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message

CHUNK = 65_536
MAX_LAYOUTS = 128  # Of an environ's keys. Each kind of client sends its own headers in its own order.

_OF_HEADERS = ("HTTP_", "CONTENT_TYPE", "CONTENT_LENGTH")
_STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


class EnvironHeaders:
    """A request's headers as ASGI has them. Converting costs more than a known page's verdict, so it waits."""

    __slots__ = ("_environ", "_pairs")

    def __init__(self, environ: WSGIEnvironment) -> None:
        self._environ = environ.copy()
        self._environ.pop("wsgi.input", None)  # The gate keeps recent verdicts, and must not keep bodies with them.
        self._pairs: list[tuple[bytes, bytes]] | None = None

    @property
    def has_authorization(self) -> bool:
        return bool(self._environ.get("HTTP_AUTHORIZATION"))

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        if self._pairs is None:
            names, keys = _headers_among(tuple(self._environ))
            values = list(map(self._environ.__getitem__, keys))
            encode = str.encode if all(map(str.isascii, values)) else _raw  # Naming a codec takes five times as long.
            self._pairs = list(zip(names, map(encode, values), strict=True))
        return iter(self._pairs)


def as_utf8(text: str) -> str:
    """PEP 3333 gives bytes as Latin-1."""
    return _raw(text).decode(errors="replace")


def as_pairs(headers: list[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    """An answer's headers as ASGI has them."""
    return [(name.lower().encode(), value.encode()) for name, value in headers]


def start_answer(start_response: StartResponse, answer: Answer) -> list[bytes]:
    headers = [(name.decode(), value.decode("latin-1")) for name, value in answer.headers]
    start_response(_STATUS_LINES[answer.status], headers)
    return [answer.body]


def scope_of(environ: WSGIEnvironment) -> dict[str, Any]:
    root = environ.get("SCRIPT_NAME", "")
    path = root + environ.get("PATH_INFO", "")
    # Only the raw target, which is no part of PEP 3333, tells `%2F` from a slash.
    target = environ.get("RAW_URI") or environ.get("REQUEST_URI") or quote(_raw(path), "/!$&'()*+,:;=@")
    return {
        "type": "http",
        "method": environ["REQUEST_METHOD"],
        "scheme": environ["wsgi.url_scheme"],
        "root_path": as_utf8(root),
        "path": as_utf8(path),
        "raw_path": _raw(target.partition("?")[0]),
        "query_string": _raw(environ.get("QUERY_STRING", "")),
        "headers": list(EnvironHeaders(environ)),
        "client": (environ.get("REMOTE_ADDR", ""), 0),
        "flygate.wsgi": True,
    }


def run_own_app(app: "ASGIApp", environ: WSGIEnvironment) -> Answer:
    """With no event loop, which would not survive a fork, and under gevent would make Django refuse every query."""
    chunks = _read_body(environ)
    sent: list[Message] = []

    async def receive() -> "Message":
        return next(chunks)

    async def send(message: "Message") -> None:
        sent.append(message)

    for _ in app(scope_of(environ), receive, send).__await__():
        raise RuntimeError("under WSGI, flygate's own apps may await only receive and send")
    start, *rest = sent
    body = b"" if environ["REQUEST_METHOD"] == "HEAD" else b"".join(each.get("body", b"") for each in rest)
    return Answer(start["status"], start["headers"], body)


def _read_body(environ: WSGIEnvironment) -> Iterator["Message"]:
    left = _body_length(environ)
    while left and (chunk := environ["wsgi.input"].read(min(left, CHUNK))):
        left -= len(chunk)
        yield {"type": "http.request", "body": chunk, "more_body": True}
    yield {"type": "http.disconnect" if 0 < left < math.inf else "http.request"}


def _body_length(environ: WSGIEnvironment) -> float:
    """Reading past the declared length may block, unless the server ends the stream itself, as for a chunked body."""
    declared = environ.get("CONTENT_LENGTH", "")
    if declared.isdecimal():
        return int(declared)
    return math.inf if environ.get("wsgi.input_terminated") else 0


def _raw(text: str) -> bytes:
    return text.encode("latin-1", "replace")


@functools.lru_cache(MAX_LAYOUTS)
def _headers_among(keys: tuple[str, ...]) -> tuple[list[bytes], list[str]]:
    """The headers' names, and their keys."""
    of_headers = [key for key in keys if key.startswith(_OF_HEADERS)]
    return [key.removeprefix("HTTP_").replace("_", "-").lower().encode() for key in of_headers], of_headers
