"""A request as a WSGI app sees it."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any, BinaryIO, Self
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIEnvironment

from starlette.types import Message, Scope

from flygate.web.gateway.wsgi.threads import VisitorGone

FILE_BLOCK = 262_144  # Bytes. Each block crosses from the thread to the event loop, which costs more than copying it.


def environ_of(scope: Scope, receive: Callable[[], Message]) -> WSGIEnvironment:
    """Bytes are given as Latin-1, whether or not they are UTF-8."""
    raw_path = scope.get("raw_path") or scope["path"].encode()
    query = scope["query_string"]
    server_name, server_port = scope.get("server") or ("localhost", 80)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": os.fsencode(os.environ.get("SCRIPT_NAME", "")).decode("latin-1"),
        "PATH_INFO": unquote_to_bytes(raw_path).decode("latin-1"),
        "QUERY_STRING": query.decode("latin-1"),
        "RAW_URI": (raw_path + b"?" + query if query else raw_path).decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": str(server_port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope.get("scheme", "http"),
        "wsgi.input": io.BufferedReader(Upload(receive)),
        "wsgi.input_terminated": True,  # Or Flask reads a chunked body as empty.
        "wsgi.errors": sys.stderr,
        "wsgi.file_wrapper": FileBlocks,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
        "asgi.scope": scope,
        **_header_variables(scope),
    }
    if client := scope.get("client"):
        environ["REMOTE_ADDR"] = client[0]
        environ["REMOTE_PORT"] = str(client[1])
    if verdict := scope.get("flygate"):
        environ["flygate.verdict"] = verdict
    return environ


def _header_variables(scope: Scope) -> dict[str, str]:
    variables: dict[str, str] = {}
    for name, value in scope["headers"]:
        if b"_" in name:  # X_Real_IP would pass for the X-Real-IP that a proxy has set.
            continue
        key = name.decode("latin-1").upper().replace("-", "_")
        if key not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            key = f"HTTP_{key}"
        text = value.decode("latin-1")
        if key in variables:
            separator = "; " if key == "HTTP_COOKIE" else ","
            text = variables[key] + separator + text
        variables[key] = text
    length = variables.pop("CONTENT_LENGTH", "")
    if length and "HTTP_TRANSFER_ENCODING" not in variables:
        variables["CONTENT_LENGTH"] = length.partition(",")[0].strip()  # It may have been repeated.
    return variables


class Upload(io.RawIOBase):
    """The request's body. One that was cut short raises, so that the app cannot take it for whole."""

    def __init__(self, receive: Callable[[], Message]) -> None:
        self._receive = receive
        self._unread = memoryview(b"")
        self._has_more = True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._has_more and not self._unread:
            message = self._receive()
            if message["type"] == "http.disconnect":
                raise VisitorGone("the upload was broken off")
            self._unread = memoryview(message.get("body", b""))
            self._has_more = message.get("more_body", False)
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        return size


class FileBlocks:
    """`wsgi.file_wrapper`. Werkzeug seeks in it to answer for a range."""

    def __init__(self, file: BinaryIO, block_size: int = FILE_BLOCK) -> None:
        self._file = file
        self._block_size = max(block_size, FILE_BLOCK)

    def __getattr__(self, name: str) -> Any:
        if name in ("close", "seekable", "seek", "tell"):
            return getattr(self._file, name)
        raise AttributeError(name)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> bytes:
        if block := self._file.read(self._block_size):
            return block
        raise StopIteration
