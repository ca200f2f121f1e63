"""Real frameworks' own ways of sending files, compressing and signing in."""

import asyncio

import flask
import httpx
import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from flygate import FlyGate, FlyGateWSGI
from tests.gate.answers.files import DOTENV, DUMP
from tests.web.answers.site import SESSION
from tests.web.calls import guarded

REQUESTS = [
    ("/.env", {}, 403),
    ("/export", {}, 403),
    ("/export", {"accept-encoding": "identity"}, 403),
    ("/export", {"accept-encoding": "identity", "range": "bytes=100-200"}, 403),
    ("/export", SESSION, 403),
    ("/notes", {"accept-encoding": "identity", "range": "bytes=100-200"}, 206),
    ("/mine", SESSION, 200),
]


@pytest.fixture
def folder(tmp_path):
    for name, text in {".env": DOTENV, "export": DUMP * 20, "notes": "Hello. " * 9000}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def assert_guarded(statuses, gate):
    assert statuses == [status for _, _, status in REQUESTS]
    assert {(each.path, each.count) for each in gate.exposures()} == {("/.env", 0), ("/export", 0)}


def test_starlette(folder):
    def mine(request):
        return FileResponse(folder / "export") if request.cookies else Response(status_code=401)

    routes = [Route("/mine", mine), Mount("/", StaticFiles(directory=folder))]
    app = guarded(FlyGate, Starlette(routes=routes, middleware=[Middleware(GZipMiddleware)]))

    async def status(number, path, headers):
        transport = httpx.ASGITransport(app, client=(f"192.0.2.{number}", 1))
        async with httpx.AsyncClient(transport=transport, base_url="http://shop.example") as client:
            return (await client.get(path, headers=headers)).status_code

    async def visit():
        return [await status(number, path, headers) for number, (path, headers, _) in enumerate(REQUESTS)]

    assert_guarded(asyncio.run(visit()), app.gate)


def test_flask(folder):
    site = flask.Flask(__name__, static_folder=folder, static_url_path="")

    @site.get("/mine")
    def mine():
        return flask.send_file(folder / "export") if flask.request.cookies else flask.abort(401)

    app = guarded(FlyGateWSGI, site)

    def status(number, path, headers):
        transport = httpx.WSGITransport(app, remote_addr=f"192.0.2.{number}")
        with httpx.Client(transport=transport, base_url="http://shop.example") as client:
            return client.get(path, headers=headers).status_code

    assert_guarded([status(number, path, headers) for number, (path, headers, _) in enumerate(REQUESTS)], app.gate)
