"""A site with files that it should not serve, behind either middleware."""

import asyncio
import itertools
from typing import NamedTuple

from flygate import FlyGate
from tests.web.calls import BROWSER, PROBES, READ, call, content, new_gate

HOST = {"host": "shop.example"}
SESSION = {"cookie": "session=4f1c9a7e2b"}


class File(NamedTuple):
    body: bytes
    headers: tuple = ()
    is_private: bool = False  # Only for `SESSION`.
    piece: int = 8192
    has_length: bool = True
    needs: str = ""  # In the query or a header.


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: dict


class Site:
    """`requests` are those that reached the app."""

    def __init__(self, interface, files, gate=None, readers=3, **options):
        self.files = {path: file if isinstance(file, File) else File(file.encode()) for path, file in files.items()}
        self.requests = []
        self.gate = gate or new_gate()
        self.app = interface(self._asgi if interface is FlyGate else self._wsgi, gate=self.gate, **options)
        self._addresses = (f"198.51.100.{number}" for number in itertools.count(1))
        for _ in range(readers):
            self.reader()
        self.requests.clear()

    def get(self, target, client=None, method="GET", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return call(self.app, target, client or self.reader(), HOST | BROWSER | headers, method)

    def reader(self):
        client = next(self._addresses)
        for page in READ:
            self.get(page, client)
        return client

    def scanner(self):
        client = next(self._addresses)
        for probe in PROBES[1:] * 2:
            self.get(probe, client)
        return client

    def exposures(self):
        return [(each.path, each.grade, each.count, each.stopped) for each in self.gate.exposures()]

    def asked_for(self, path):
        return [request for request in self.requests if request.path == path]

    def _answer(self, request):
        self.requests.append(request)
        file = self.files.get(request.path)
        if not file:
            status, kind, body = content(request.path if request.path in READ else "/missing")
            return status, [("content-type", kind)], [body]
        lacks_session = file.is_private and request.headers.get("cookie") != SESSION["cookie"]
        if lacks_session or file.needs not in f"{request.query} {request.headers}":
            return 401, [], [b"Sign in"]
        status = 200
        body = file.body
        headers = [*file.headers]
        if wanted := request.headers.get("range"):
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            status = 206
            body = body[first : last + 1]
            headers.append(("content-range", f"bytes {first}-{first + len(body) - 1}/{len(file.body)}"))
        if file.has_length:
            headers.append(("content-length", str(len(body))))
        if request.method == "HEAD":
            return status, headers, []
        return status, headers, [body[place : place + file.piece] for place in range(0, len(body), file.piece)]

    async def _asgi(self, scope, receive, send):
        sent = {name.decode(): value.decode() for name, value in scope["headers"]}
        request = Request(scope["method"], scope["path"], scope["query_string"].decode(), sent)
        status, headers, pieces = self._answer(request)
        pairs = [(name.encode(), value.encode()) for name, value in headers]
        await send({"type": "http.response.start", "status": status, "headers": pairs})
        for piece in pieces:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    def _wsgi(self, environ, start_response):
        sent = {name[5:].lower().replace("_", "-"): value for name, value in environ.items() if name[:5] == "HTTP_"}
        request = Request(environ["REQUEST_METHOD"], environ["PATH_INFO"], environ["QUERY_STRING"], sent)
        status, headers, pieces = self._answer(request)
        start_response(f"{status} Fine", headers)
        yield from pieces


def run(app, path, on_message, **scope):
    """One ASGI request, whose messages go to `on_message` as they come."""

    async def send(message):
        on_message(message)

    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "client": ("192.0.2.7", 1), **scope}
    asyncio.run(asyncio.wait_for(app(scope, None, send), 30))
