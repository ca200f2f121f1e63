"""A WSGI site that uses the corners of PEP 3333, with no framework to smooth them."""

import io
import sys
import time
from wsgiref.validate import validator

TEXT = [("Content-Type", "text/plain")]


def replaced(environ, start_response):
    start_response("200 OK", [*TEXT, ("X-First", "1")])
    yield b""
    try:
        raise LookupError("expected")
    except LookupError:
        start_response("500 Changed My Mind", TEXT, sys.exc_info())
    yield b"sorry"


def replaced_late(environ, start_response):
    start_response("200 OK", TEXT)
    yield b"half" * 2000
    try:
        raise LookupError("expected")
    except LookupError:
        start_response("500 Too Late", TEXT, sys.exc_info())
    yield b"sorry"


def fails_early(environ, start_response):
    start_response("200 OK", TEXT)
    yield b""
    raise LookupError("expected")


def starts_twice(environ, start_response):
    start_response("200 OK", TEXT)
    start_response("201 Created", TEXT)
    return [b"twice"]


def never_starts(environ, start_response):
    return [b"no status"]


def gives_text(environ, start_response):
    start_response("200 OK", TEXT)
    return ["not bytes"]


def splits_a_header(environ, start_response):
    start_response("200 OK", [("X-Name", "a\r\nSet-Cookie: b=1")])
    return [b"split"]


def overlong(environ, start_response):
    start_response("200 OK", [*TEXT, ("Content-Length", "5")])
    return [b"who", b"leHTTP/1.1 200 OK\r\n\r\n", b"more"]


def short(environ, start_response):
    start_response("200 OK", [*TEXT, ("Content-Length", "500")])
    return [b"short"]


def writes(environ, start_response):
    start_response("200 OK", [*TEXT, ("Transfer-Encoding", "gzip")])(b"written, ")
    return [b"returned"]


def file(environ, start_response):
    start_response("200 OK", TEXT)
    return environ["wsgi.file_wrapper"](io.BytesIO(b"line\n" * 200_000), 10)


def flood(environ, start_response):
    start_response("200 OK", [("Content-Type", "video/mp4")])
    try:
        for _ in range(int(environ["QUERY_STRING"].removeprefix("megabytes="))):
            yield bytes(2**20)
    finally:
        print("the flood ended", flush=True)


def drip(environ, start_response):
    start_response("200 OK", TEXT)
    for _ in range(int(environ["QUERY_STRING"].removeprefix("drops="))):
        yield b"drop\n"
        time.sleep(0.05)


@validator
def echo(environ, start_response):
    lines = list(environ["wsgi.input"])
    start_response("200 OK", TEXT)
    return [environ["PATH_INFO"].encode("latin-1"), b" %r " % lines, environ.get("HTTP_COOKIE", "").encode()]


ROUTES = [replaced, replaced_late, fails_early, starts_twice, never_starts, gives_text, splits_a_header]
ROUTES += [overlong, short, writes, file, flood, drip]
BY_PATH = {f"/{route.__name__}": route for route in ROUTES}


def app(environ, start_response):
    return BY_PATH.get(environ["PATH_INFO"], echo)(environ, start_response)
