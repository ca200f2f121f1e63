"""A site with each kind of answer that the gate treats in its own way, as ASGI and WSGI, and requests for them."""

import gzip
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from types import MappingProxyType
from typing import NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from starlette.types import Receive, Scope, Send

PAGE = b"<!doctype html><title>Notes</title>" + b"<p>Plain words, and <a href='/more'>more</a>.</p>" * 160
RECORDS = b"[" + b'{"id": 7, "title": "Plain words", "is_done": false}, ' * 150
SETTINGS = b"DB_HOST=db.internal\nDB_PASSWORD=Xk29fjq0Lm4Zp\nSECRET_KEY=9f8a7c1e5b3d4f60a2c8e7b1d9\n"
LETTERS = str.maketrans("0123456789", "aeioulmnrt")


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Case(NamedTuple):
    path: str  # Each request has another word in place of the braces.
    method: str = "GET"
    headers: Mapping[str, str] = MappingProxyType({})

    def target(self, number: int) -> str:
        return self.path.format(f"{number:04}".translate(LETTERS))


def answer(kind: str, body: bytes, *more: tuple[str, str], status: int = 200) -> Answer:
    return Answer(status, [("content-type", kind), ("content-length", str(len(body))), *more], body)


# By the path's first segment.
ANSWERS = {
    "posts": answer("text/html", PAGE),
    "api": answer("application/json", RECORDS),
    "export": answer("application/json", RECORDS * 130),
    "packed": answer("application/json", gzip.compress(RECORDS), ("content-encoding", "gzip")),
    "photos": answer("image/jpeg", b"\xff\xd8\xff\xe0" + bytes(8000)),
    "deploy": answer("text/plain", SETTINGS),
    "login": answer("text/html", PAGE),
}
NOT_FOUND = answer("text/plain", b"Not Found", status=404)
CASES = {
    "a known page": Case("/posts/how-flies-smell"),
    "a new page": Case("/posts/{}"),
    "new JSON, 8 KB": Case("/api/{}"),
    "new JSON, 1 MB": Case("/export/{}"),
    "new JSON, gzipped": Case("/packed/{}"),
    "a new photo": Case("/photos/{}.jpg"),
    "new JSON, signed in": Case("/api/own-{}", headers={"Authorization": "Bearer 4f1c9a7e2b"}),
    "a secret under a plain name": Case("/deploy"),
    "a secret under a plain name, with a made-up cookie": Case("/deploy", headers={"Cookie": "session=4f1c9a7e2b"}),
    "a secret's name": Case("/{}/.env"),
    "a password guess": Case("/login", "POST"),
    "a word list": Case("/{}"),
}


def answer_to(path: str) -> Answer:
    return ANSWERS.get(path.split("/")[1], NOT_FOUND)


async def asgi(scope: Scope, receive: Receive, send: Send) -> None:
    status, headers, body = answer_to(scope["path"])
    encoded = [(name.encode(), value.encode()) for name, value in headers]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})


def wsgi(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    status, headers, body = answer_to(environ["PATH_INFO"])
    start_response(f"{status} {HTTPStatus(status).phrase}", headers)
    return [body]
