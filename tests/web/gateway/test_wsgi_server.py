"""`flygate serve` as a WSGI server, by PEP 3333."""

import asyncio
import contextlib
import http.client
import re

import pytest

from flygate.web.gateway.wsgi import WSGIAdapter, threads
from tests.servers import wait_until
from tests.web.gateway import wsgi_site
from tests.web.gateway.rig import WSGI_SITE, ask, gateway, rest, send

LAST = b"GET /last HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n"


@pytest.fixture(scope="module")
def server():
    with gateway(WSGI_SITE) as process:
        yield process


def test_the_status_can_be_replaced_until_the_first_bytes(server):
    response = ask(server.port, "/replaced")
    assert (response.status, response.reason, response.body) == (500, "Changed My Mind", b"sorry")
    assert "X-First" not in response.headers


def test_a_failure_after_the_first_bytes_breaks_the_connection(server):
    with pytest.raises(http.client.IncompleteRead) as cut:
        ask(server.port, "/replaced_late")
    assert b"sorry" not in cut.value.partial


@pytest.mark.parametrize("path", ["/fails_early", "/starts_twice", "/never_starts", "/gives_text", "/splits_a_header"])
def test_a_failure_before_the_first_bytes_is_a_500(server, path):
    assert ask(server.port, path).status == 500


def test_a_body_is_cut_to_its_length(server):
    with send(server.port, b"GET /overlong HTTP/1.1\r\nHost: a\r\n\r\n" + LAST) as connection:
        _, first, second = rest(connection).split(b"HTTP/1.1 200")
    assert (first.endswith(b"\r\n\r\nwhole"), b"/last" in second) == (True, True)


def test_a_body_that_falls_short_ends_the_connection(server):
    with send(server.port, b"GET /short HTTP/1.1\r\nHost: a\r\n\r\n" + LAST) as connection:
        assert rest(connection).endswith(b"\r\n\r\nshort")


@pytest.mark.parametrize(("target", "path"), [("/caf%E9", b"/caf\xe9"), ("/caf%C3%A9", "/café".encode())])
def test_a_path_keeps_its_bytes(server, target, path):
    assert ask(server.port, target).body.split()[0] == path


def test_the_standard_librarys_validator_finds_no_fault(server):
    head = b"PUT /echo HTTP/1.0\r\nCookie: a=1\r\nCookie: b=2\r\nContent-Length: 3, 3\r\n\r\n"
    with send(server.port, head + b"a\nb") as connection:
        assert rest(connection).endswith(rb"/echo [b'a\n', b'b'] a=1; b=2")


def test_write_and_the_file_wrapper_work(server):
    assert ask(server.port, "/writes").body == b"written, returned"
    assert ask(server.port, "/file").body == b"line\n" * 200_000


def test_head_does_not_run_through_a_stream(server):
    with send(server.port, b"HEAD /drip?drops=100000 HTTP/1.1\r\nHost: a\r\n\r\n" + LAST) as connection:
        assert re.findall(rb"HTTP/1.1 (\d+)|drop", rest(connection)) == [b"200", b"200"]


@pytest.mark.parametrize(
    "request_",
    [
        b"PUT /echo HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n",
        b"GET /flood?megabytes=1000 HTTP/1.1\r\nHost: a\r\n\r\n",
    ],
    ids=["uploads", "downloads"],
)
def test_stalled_visitors_keep_nobody_out(server, request_):
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(send(server.port, request_)) for _ in range(40)]
        assert {connection.recv(8) for connection in stalled} == {b"HTTP/1.1"}  # Each has reached the app.
        assert ask(server.port, "/about").status == 200
    if b"flood" in request_:
        wait_until(lambda: server.output().count("the flood ended") == 40)


def test_when_threads_run_out_the_longest_stalled_request_is_broken_off(monkeypatch):
    monkeypatch.setattr(threads, "TURNS", 1)
    monkeypatch.setattr(threads, "MAX_SLOW", 2)
    scope = {"type": "http", "method": "PUT", "path": "/", "query_string": b"", "headers": [], "http_version": "1.1"}
    sent = []

    async def keep(message):
        sent.append(message.get("status"))

    async def visit():
        app = WSGIAdapter(wsgi_site.app)
        uploads = [asyncio.Queue() for _ in range(4)]
        visits = [asyncio.create_task(app(scope, upload.get, keep)) for upload in uploads]
        uploads[3].put_nowait({"type": "http.request"})
        await asyncio.gather(visits[0], visits[3])
        still_waiting = [not each.done() for each in visits]
        for upload in uploads:
            upload.put_nowait({"type": "http.request"})
        await asyncio.gather(*visits)
        return still_waiting

    assert asyncio.run(asyncio.wait_for(visit(), 30)) == [False, True, True, False]
    assert sent.count(200) == 3
