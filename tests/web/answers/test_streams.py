"""Streams are not held up, and files that the server sends by itself are still graded."""

import asyncio
import contextvars
import gc
import os
import weakref
from wsgiref.util import FileWrapper

import pytest
import werkzeug
from starlette.authentication import SimpleUser, UnauthenticatedUser

from flygate import FlyGate, FlyGateWSGI
from tests.gate.answers.files import DOTENV, DUMP
from tests.web.answers.site import SESSION, run
from tests.web.calls import call, environ_for, guarded, new_gate, wsgi_site

COOKIE = [(b"cookie", b"session=1")]


def start(*headers, status=200):
    return {"type": "http.response.start", "status": status, "headers": list(headers)}


def piece(body, more_body=True):
    return {"type": "http.response.body", "body": body, "more_body": more_body}


def messages(app, path="/feed", **scope):
    sent = []
    run(guarded(FlyGate, app), path, sent.append, **scope)
    return sent


@pytest.mark.parametrize(
    ("header", "first"),
    [((b"content-type", b"text/event-stream"), b"data: 1\n\n"), ((b"content-length", b"1000000000"), b"\1" * 65_536)],
    ids=["events", "download"],
)
def test_events_and_downloads_pass_before_the_app_goes_on(header, first):
    sent = []

    async def app(scope, receive, send):
        await send(start(header))
        await send(piece(first))
        assert sent[-1]["body"] is first

    run(guarded(FlyGate, app), "/feed", sent.append)
    assert len(sent) == 2


@pytest.mark.parametrize("first", [[], [b""], [b"one\n"]])
def test_a_stream_that_pauses_is_passed_on_and_breaks_off_if_it_turns_secret(first):
    sent = []

    async def app(scope, receive, send):
        await send(start())
        for each in first:
            await send(piece(each))
        while not sent:
            await asyncio.sleep(0.005)
        await send(piece(b"two\n"))
        await send(piece(DOTENV.encode(), more_body=False))

    run(gate := guarded(FlyGate, app), "/feed", sent.append)
    assert (sent[0]["status"], sent[-1]["more_body"]) == (200, True)
    assert b"".join(each["body"] for each in sent[1:]) == b"".join(first) + b"two\n"
    assert [each.stopped for each in gate.gate.exposures()] == [1]


def test_a_push_is_not_taken_for_the_body():
    async def app(scope, receive, send):
        await send(start())
        await send({"type": "http.response.push", "path": "/site.css", "headers": []})
        await send(piece(DUMP.encode(), more_body=False))

    assert [message.get("status") for message in messages(app)] == [None, 403, None]


def test_an_endless_secret_is_stopped():
    async def app(scope, receive, send):
        await send(start())
        while True:
            await send(piece(DUMP.encode()))

    assert messages(app)[0]["status"] == 403


@pytest.mark.parametrize(("text", "status"), [(DUMP, 403), ("Hello", 200)], ids=["secret", "ordinary"])
@pytest.mark.parametrize("kind", ["pathsend", "zerocopysend"])
def test_a_file_sent_by_an_extension_is_graded(tmp_path, kind, text, status):
    (file := tmp_path / "file").write_text(text)

    async def app(scope, receive, send):
        await send(start((b"content-length", b"%d" % len(text))))
        with file.open("rb") as opened:
            await send({"type": f"http.response.{kind}", "path": str(file), "file": opened})

    sent = messages(app)
    assert (sent[0]["status"], sent[1]["type"].endswith(kind)) == (status, status == 200)


def test_the_gates_question_carries_nothing_of_the_visitors_session():
    user = contextvars.ContextVar("user", default=None)

    async def app(scope, receive, send):
        if scope["headers"]:
            user.set("ann")
        await send(start(status=200 if user.get() or scope.get("user") else 401))
        await send(piece(DUMP.encode(), more_body=False))

    assert messages(app, headers=COOKIE, user="ann")[0]["status"] == 200


@pytest.mark.parametrize(("headers", "status"), [([], 403), ([(b"cache-control", b"private")], 200)])
def test_where_the_app_is_too_busy_to_be_asked_its_headers_decide(headers, status, monkeypatch):
    monkeypatch.setattr("flygate.web.answers.asgi_questions.TIMEOUT", 0.02)
    one_worker = asyncio.Lock()

    async def app(scope, receive, send):
        async with one_worker:
            await send(start(*headers))
            await send(piece(DUMP.encode(), more_body=False))

    assert messages(app, headers=COOKIE)[0]["status"] == status


def test_the_gates_questions_come_by_the_same_proxy_as_the_visitor():
    routes = []

    async def app(scope, receive, send):
        headers = dict(scope["headers"])
        routes.append((scope["client"][0], headers[b"x-forwarded-for"], headers[b"x-forwarded-proto"]))
        await send(start())
        await send(piece(DUMP.encode(), more_body=False))

    gate = guarded(FlyGate, app, new_gate(trusted_proxies="10.0.0.1"))
    headers = SESSION | {"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https"}
    for path in "/.env", "/export":
        call(gate, path, "10.0.0.1", headers)
    assert routes == [("10.0.0.1", b"192.0.2.7", b"https")] * 3


def test_a_channels_workers_scope_has_no_path_and_is_not_judged():
    scopes = []

    async def worker(scope, receive, send):
        scopes.append(scope)

    asyncio.run(guarded(FlyGate, worker)({"type": "channel", "channel": "thumbnails"}, None, None))
    assert scopes == [{"type": "channel", "channel": "thumbnails"}]


@pytest.mark.parametrize(("text", "status"), [(DUMP, "403"), ("Hello" * 9000, "200")], ids=["secret", "ordinary"])
def test_a_wrapped_file_is_graded_and_stays_fit_for_sendfile(tmp_path, text, status):
    (tmp_path / "file").write_text(text)
    statuses = []
    with (tmp_path / "file").open("rb") as file:

        def app(environ, start_response):
            start_response("200 OK", [])
            return FileWrapper(file)

        environ = environ_for("/download") | {"wsgi.file_wrapper": FileWrapper}
        body = guarded(FlyGateWSGI, app)(environ, lambda line, _: statuses.append(line[:3]) or print)
        assert (statuses, isinstance(body, FileWrapper)) == ([status], status == "200")
        assert os.lseek(file.fileno(), 0, os.SEEK_CUR) == 0
        body.close()
        assert file.closed


def test_a_wsgi_stream_breaks_off_if_it_turns_secret():
    def app(environ, start_response):
        start_response("200 OK", [])
        yield from (b"one\n", DOTENV.encode())

    pieces = iter(guarded(FlyGateWSGI, app)(environ_for("/feed"), lambda *_: print))
    assert next(pieces) == b"one\n"
    with pytest.raises(ConnectionAbortedError):
        next(pieces)


@pytest.mark.parametrize("first", [b"Table 1 of 9\n", b"<h1>Products</h1>"])
def test_a_wsgi_stream_at_a_dumps_address_is_not_held_up(first):
    def app(environ, start_response):
        start_response("200 OK", [])
        yield first
        pytest.fail("the gate has waited for more")

    assert next(iter(guarded(FlyGateWSGI, app)(environ_for("/export/progress"), lambda *_: print))) == first


@pytest.mark.parametrize(("user", "status"), [(SimpleUser("ann"), 200), (UnauthenticatedUser(), 403)])
def test_a_user_whom_an_outer_middleware_has_signed_in_counts(user, status):
    async def app(scope, receive, send):
        await send(start())
        await send(piece(DUMP.encode(), more_body=False))

    assert messages(app, headers=COOKIE, user=user)[0]["status"] == status


def test_a_password_that_the_wsgi_server_has_checked_counts():
    def app(environ, start_response):
        start_response("200 OK", [])
        return [DUMP.encode()]

    environ = environ_for("/export", headers=SESSION.items()) | {"REMOTE_USER": "ann"}
    assert guarded(FlyGateWSGI, app)(environ, lambda *_: print) == [DUMP.encode()]


def test_a_request_object_of_an_outer_layer_is_not_kept_for_ever():
    inner = guarded(FlyGateWSGI, wsgi_site)
    requests = []

    def outer(environ, start_response):
        requests.append(weakref.ref(werkzeug.Request(environ)))
        return inner(environ, start_response)

    for path in ["/about", "/missing", "/.env"] * 400:
        list(outer(environ_for(path), lambda *_: print))
    inner.gate.sync()
    gc.collect()
    assert sum(request() is not None for request in requests) < 300  # The gate keeps some recent verdicts.
