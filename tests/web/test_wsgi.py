"""FlyGateWSGI keeps PEP 3333, in this process and under gunicorn."""

import io
import sys
from wsgiref.util import FileWrapper
from wsgiref.validate import validator

import httpx
import pytest

from flygate import FlyGateWSGI
from tests.servers import free_port, wait_until
from tests.web.apps import TOKEN, gunicorn
from tests.web.calls import BROWSER, call, environ_for, guarded, new_gate, wsgi_site
from tests.web.test_middleware import only_html

TEXT = [("Content-Type", "text/plain")]


class Body:
    def __init__(self, *chunks):
        self.chunks, self.taken, self.closed = chunks, 0, 0

    def __iter__(self):
        for chunk in self.chunks:
            self.taken += 1
            yield chunk

    def close(self):
        self.closed += 1


def returning(body, headers=TEXT):
    def app(environ, start_response):
        start_response("200 OK", headers)
        return body

    return app


def ignore(*_):
    return ignore


@pytest.fixture
def gate(monkeypatch):
    gate = new_gate()
    gate.heard = []
    monkeypatch.setattr(gate, "observe", lambda verdict, status, size, grade: gate.heard.append((status, size)))
    return gate


@pytest.mark.filterwarnings("error::wsgiref.validate.WSGIWarning")
@pytest.mark.parametrize("target", ["/about", "/missing", "/.env", "/_flygate/", "/_flygate/stats"])
def test_the_standard_librarys_validator_finds_no_fault_on_either_side(target):
    app = validator(guarded(FlyGateWSGI, validator(wsgi_site), admin_token=TOKEN))
    body = app(environ_for(target, headers=BROWSER.items()), ignore)
    assert b"".join(body)
    body.close()


@pytest.mark.parametrize(
    ("framing", "status"),
    [({"CONTENT_LENGTH": "18"}, 200), ({"wsgi.input_terminated": True}, 200), ({"CONTENT_LENGTH": "99"}, 400)],
    ids=["declared", "chunked", "cut short"],
)
def test_the_admin_api_takes_a_body_only_when_it_is_whole(framing, status):
    app, started = guarded(FlyGateWSGI, admin_token=TOKEN), []
    environ = environ_for("/_flygate/punish", headers=[("authorization", f"Bearer {TOKEN}")], method="POST")
    app(environ | framing | {"wsgi.input": io.BytesIO(b'{"path": "/x.cfm"}')}, lambda line, _: started.append(line))
    assert (int(started[0][:3]), len(app.gate.lessons())) == (status, status == 200)


def test_the_console_takes_odd_requests():
    app = guarded(FlyGateWSGI, admin_token=TOKEN)
    assert call(app, "/_flygate/%ff?q=é").status == 401
    assert call(app, "/_flygate/", method="HEAD")[::2] == (200, b"")


def test_a_stream_is_passed_on_chunk_for_chunk_and_closed_once(gate):
    stream = Body(b"", b"first", b"second")
    body = guarded(FlyGateWSGI, returning(stream), gate)(environ_for("/feed"), ignore)
    chunks = iter(body)
    assert (stream.taken, next(chunks), gate.heard) == (0, b"", [])
    assert (next(chunks), stream.taken, gate.heard) == (b"first", 2, [])
    assert (list(chunks), gate.heard) == ([b"second"], [(200, 11)])
    body.close()
    assert stream.closed == 1


def test_a_body_that_is_never_read_is_closed(gate):
    stream = Body(b"first")
    guarded(FlyGateWSGI, returning(stream), gate)(environ_for("/feed"), ignore).close()
    assert (stream.taken, stream.closed) == (0, 1)


@pytest.mark.parametrize(("body", "size"), [(FileWrapper(io.BytesIO(b"file")), None), ([b"one", b"two"], 6)])
def test_a_file_wrapper_or_a_list_reaches_the_server_as_it_is(gate, body, size):
    environ = environ_for("/download") | {"wsgi.file_wrapper": FileWrapper}
    assert guarded(FlyGateWSGI, returning(body), gate)(environ, ignore) is body
    assert gate.heard == [(200, size)]


def test_an_answer_replaced_by_exc_info_teaches_only_its_last_status(gate):
    def app(environ, start_response):
        start_response("200 OK", [*TEXT, ("Content-Length", "900")])
        try:
            raise KeyError
        except KeyError:
            start_response("500 Broken", TEXT, sys.exc_info())
        yield b"sorry"

    reply = call(guarded(FlyGateWSGI, app, gate), "/page")
    assert (reply.status, reply.body, gate.heard) == (500, b"sorry", [(500, 5)])


@pytest.mark.parametrize("withheld", [False, True])
def test_the_write_callable_works_and_leaks_nothing(withheld, monkeypatch):
    stream = Body(b"CONTENT")

    def app(environ, start_response):
        start_response("200 OK", TEXT)(b"CONTENT")
        return stream

    reply = call(guarded(FlyGateWSGI, app, only_html(new_gate(), monkeypatch) if withheld else None), "/page")
    assert (reply.status, reply.body.count(b"CONTENT"), stream.closed) == ((403, 0, 1) if withheld else (200, 2, 1))


@pytest.mark.parametrize(
    ("framework", "options"),
    [("flask", ["--preload"]), ("flask", []), ("django_wsgi", ["--preload", "--threads", 4])],
    ids=["flask-preload", "flask", "django-preload-threads"],
)
def test_under_gunicorn_every_worker_guards_learns_and_has_the_console(framework, options, tmp_path):
    port = free_port()
    env = {"FLYGATE_MEMORY": tmp_path / "memory.db", "FLYGATE_ADMIN_TOKEN": TOKEN, "SCRIPT_NAME": "/mounted"}
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}/mounted",
        headers={"authorization": f"Bearer {TOKEN}", "connection": "close"},
        trust_env=False,
        timeout=120,
    )
    with gunicorn(f"{framework}()", port, "--workers", 2, *options, env=env) as server, client:
        assert client.get("/verdict").text == "known-page"
        assert client.get("/.env").status_code == 403
        assert client.post("/echo", content=b"a" * 300_000).content == b"a" * 300_000
        assert client.get("/file").text.startswith('"""The same small site')
        assert "<title>" in client.get("/_flygate/").text
        assert client.get("/_flygate/stats", headers={"authorization": ""}).status_code == 401
        assert client.post("/_flygate/punish", json={"path": "/worker", "force": True}).status_code == 200
        denied_by = set()

        def denied_by_both():
            reply = client.get("/worker")
            denied_by.update([reply.headers["x-worker"]] if reply.status_code == 403 else [])
            return len(denied_by) == 2

        wait_until(denied_by_both, 90)
        with client.stream("GET", "/stream") as response:
            assert next(response.iter_lines()) == "first"
        assert "Traceback" not in server.output()
