"""The reverse proxy's bytes on both sides, by RFC 9110 and RFC 9112."""

import contextlib
import re
import socket

import pytest

from tests.web.gateway.rig import gateway, rest

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
DATE = re.compile(rb"Date: \w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT\r\n")
ADDED = b"X-Forwarded-For: 127.0.0.1\r\nX-Real-IP: 127.0.0.1\r\nX-Forwarded-Proto: http\r\nX-Forwarded-Host: a\r\n"
WEBSOCKET = b"Connection: Upgrade\r\nUpgrade: websocket\r\n"


class Wire:
    """The test is both the visitor and the upstream."""

    def __init__(self, port, listener, stack):
        self._port = port
        self._listener = listener
        self._stack = stack

    def visit(self, request):
        visitor = self._stack.enter_context(socket.create_connection(("127.0.0.1", self._port), 20))
        visitor.sendall(request)
        return visitor

    def accept(self):
        upstream = self._stack.enter_context(self._listener.accept()[0])
        upstream.settimeout(20)
        return upstream

    def exchange(self, request, response=OK, end=b"\r\n\r\n"):
        """What the upstream got, up to `end`, and all that the visitor got."""
        visitor = self.visit(request.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
        with self.accept() as upstream:
            forwarded = until(upstream, end)
            upstream.sendall(response)
        return forwarded, rest(visitor)


def until(connection, end=b"\r\n\r\n"):
    data = b""
    while not data.endswith(end):
        data += (byte := connection.recv(1))
        assert byte, data
    return data


def get(target=b"/", headers=b"", method=b"GET", version=b"1.1"):
    return b"%s %s HTTP/%s\r\nHost: a\r\n%s\r\n" % (method, target, version, headers)


@pytest.fixture(scope="module")
def proxy():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        with gateway("--upstream", f"http://127.0.0.1:{listener.getsockname()[1]}", ask_app="off") as process:
            yield process.port, listener
            assert "Traceback" not in process.output()


@pytest.fixture
def wire(proxy):
    with contextlib.ExitStack() as stack:
        yield Wire(*proxy, stack)


@pytest.mark.parametrize("target", ["/s?q=café".encode(), "/café".encode(), b"/caf\xe9?\xff", b"/a?", b"/a?b#c"])
@pytest.mark.parametrize("method", [b"GET", b"VERSION-CONTROL"])
def test_a_request_keeps_its_bytes(wire, method, target):
    headers = b"cOOkie: name=Zo\xeb\r\nX-Twice: 1\r\nX-Empty: \r\nX-Twice: 2\r\n"
    forwarded, _ = wire.exchange(get(target, headers, method))
    assert forwarded == get(target, headers + ADDED + b"Via: 1.1 flygate\r\n", method)


def test_a_response_keeps_its_bytes_and_gains_via_and_a_date(wire):
    head = b"HTTP/1.1 299 Tr\xe8s bien\r\nSet-Cookie: a=\xe9\r\nVia: 1.0 inner\r\nETag: x\r\nContent-Length: 2\r\n"
    _, answer = wire.exchange(get(), head + b"\r\nok")
    assert DATE.subn(b"", answer) == (head + b"Via: 1.1 flygate\r\nConnection: close\r\n\r\nok", 1)


def test_the_upstreams_date_is_the_only_one(wire):
    date = b"Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n"
    assert DATE.findall(wire.exchange(get(), OK.replace(b"\r\n", b"\r\n" + date, 1))[1]) == [date]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        *[(get(headers=b"X: a%cb\r\n" % byte), 400) for byte in b"\0\x01\x0b\r\x1b\x7f"],
        (get(headers=b"X : a\r\n"), 400),
        (get(headers=b"X: a\r\n folded\r\n"), 400),
        (get(headers=b"Host: b\r\n"), 400),
        (get(headers=b"X: a\r\n" * 2000), 400),
        (get(headers=b"X: %s\r\n" % (b"a" * 300_000)), 400),
        (b"GET / HTTP/1.1\r\n\r\n", 400),
        (b"GET / HTTP/1.1\r\nHost: a/.env?\r\n\r\n", 400),
        (get(b"/a b"), 400),
        (get(b"http://b/"), 400),
        (get(version=b"2.0"), 505),
        *[(get(headers=b"Content-Length: %s\r\n" % length), 400) for length in (b"+1", b"1, 2", b"1, 12", b"", b"0x1")],
        (get(headers=b"Content-Length: 1\r\nContent-Length: 2\r\n"), 400),
        (get(headers=b"Transfer-Encoding: chunked, gzip\r\n"), 400),
        (get(headers=b"Transfer-Encoding: chunked\r\n", version=b"1.0"), 400),
        (get(headers=b"Transfer-Encoding: gzip, chunked\r\n"), 501),
    ],
    ids=lambda value: repr(value)[:70],
)
def test_a_malformed_request_is_refused_and_ends_the_connection(wire, request_, status):
    answer = rest(wire.visit(request_ + get()))
    assert re.findall(rb"HTTP/1.1 (\d{3}) ", answer) == [b"%d" % status]
    assert DATE.search(answer)


def test_a_malformed_chunk_is_refused_and_its_upload_broken_off(wire):
    visitor = wire.visit(get(headers=b"Transfer-Encoding: chunked\r\n", method=b"PUT") + b"2\r\nok\r\n")
    until(upstream := wire.accept(), b"ok\r\n")
    visitor.sendall(b"-1\r\n")
    assert (rest(visitor)[:12], rest(upstream)) == (b"HTTP/1.1 400", b"")


def test_a_whole_url_is_judged_and_sent_as_its_path(wire):
    assert wire.exchange(get(b"http://a/b?c"))[0].startswith(b"GET /b?c HTTP/1.1\r\nHost: a\r\n")
    assert until(wire.visit(get(b"http://a/.env"))).startswith(b"HTTP/1.1 403")


def test_connection_cannot_strip_the_length_or_the_host(wire):
    request = get(headers=b"Connection: Content-Length, Host\r\nContent-Length: 4\r\n", method=b"POST") + b"body"
    forwarded, _ = wire.exchange(request, end=b"body")
    assert b"\r\nHost: a\r\nContent-Length: 4\r\n" in forwarded


@pytest.mark.parametrize(("codings", "body"), [(b"gzip, chunked", b"2\r\nzz\r\n0\r\n\r\n"), (b"gzip", b"zz")])
def test_a_transfer_coding_stays_named(wire, codings, body):
    response = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: %s\r\n\r\n%s" % (codings, body)
    _, answer = wire.exchange(get(), response)
    assert re.findall(rb"Transfer-Encoding: (.*)\r", answer) == [b"gzip, chunked"]
    assert answer.endswith(b"\r\n\r\n2\r\nzz\r\n0\r\n\r\n")
    assert wire.exchange(get(version=b"1.0"), response)[1].startswith(b"HTTP/1.1 502")


def test_an_old_client_gets_no_chunks_and_no_interim_response(wire):
    response = b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n"
    forwarded, answer = wire.exchange(b"GET / HTTP/1.0\r\n\r\n", response)
    assert re.match(rb"(?s)GET / HTTP/1.1\r\nHost: 127.0.0.1:\d+\r\n.*Via: 1.0 flygate", forwarded)
    assert DATE.sub(b"", answer) == b"HTTP/1.1 200 OK\r\nVia: 1.1 flygate\r\nConnection: close\r\n\r\nok"


def test_a_cut_response_does_not_look_whole_to_an_old_client(wire):
    with pytest.raises(ConnectionResetError):
        wire.exchange(get(version=b"1.0"), b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n")


@pytest.mark.parametrize("header", [b"X: a\0b", b"X: a\rb", b"Content-Length: 3", b"No colon"])
def test_a_malformed_response_is_a_bad_gateway(wire, header):
    assert wire.exchange(get(), OK.replace(b"\r\n", b"\r\n%s\r\n" % header, 1))[1].startswith(b"HTTP/1.1 502")


def test_a_sloppy_response_is_mended(wire):
    _, answer = wire.exchange(get(), b"HTTP/1.1 200\nA : b\n\tc\nContent-Length: 2, 2\n\nok")
    assert answer.startswith(b"HTTP/1.1 200 \r\nA: b c\r\nContent-Length: 2\r\n")


def test_the_upstream_decides_whether_a_body_is_wanted(wire):
    request = get(headers=b"Expect: 100-continue\r\nContent-Length: 4\r\n", method=b"PUT")
    visitor = wire.visit(request)
    upstream = wire.accept()
    assert b"Expect: 100-continue" in until(upstream)
    upstream.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
    assert until(visitor).startswith(b"HTTP/1.1 100 Continue\r\n")
    visitor.sendall(b"body")
    until(upstream, b"body")
    upstream.sendall(OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
    until(visitor, b"\r\n\r\nok")
    visitor.sendall(request)
    until(upstream := wire.accept())
    upstream.sendall(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
    assert re.match(rb"(?s)HTTP/1.1 401 .*Connection: close", rest(visitor))


def test_pipelined_requests_are_each_judged_and_answered_in_order(wire):
    hidden = get(b"/hidden")
    denied = get(b"/.env", b"Content-Length: %d\r\n" % len(hidden), b"POST") + hidden
    visitor = wire.visit(denied + get(b"/last", b"Connection: close\r\n"))
    upstream = wire.accept()
    assert until(upstream).startswith(b"GET /last ")
    upstream.sendall(OK)
    assert re.findall(rb"HTTP/1.1 (\d+)", rest(visitor)) == [b"403", b"200"]


def test_a_visitor_may_close_its_side_and_still_be_answered(wire):
    visitor = wire.visit(get(headers=b"Content-Length: 4\r\n", method=b"POST") + b"body")
    visitor.shutdown(socket.SHUT_WR)
    until(upstream := wire.accept(), b"body")
    upstream.sendall(OK)
    assert rest(visitor).endswith(b"ok")


def test_a_head_does_not_wait_for_the_body(wire):
    visitor = wire.visit(get())
    until(upstream := wire.accept())
    upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
    assert b"event-stream" in until(visitor)
    visitor.close()
    assert rest(upstream) == b""


def test_bytes_beyond_a_response_do_not_reach_the_next_visitor(wire):
    visitor = wire.visit(get())
    until(upstream := wire.accept())
    upstream.sendall(OK + OK.replace(b"ok", b"no"))
    until(visitor, b"\r\n\r\nok")
    assert wire.exchange(get())[1].endswith(b"ok")


@pytest.mark.parametrize(("method", "status"), [(b"GET", b"200"), (b"POST", b"502")])
def test_only_a_repeatable_request_is_sent_again_when_a_kept_connection_closes(wire, method, status):
    visitor = wire.visit(get() + get(method=method))
    until(upstream := wire.accept())
    upstream.sendall(OK)
    until(visitor, b"\r\n\r\nok")
    until(upstream)
    upstream.close()
    if method == b"GET":
        until(upstream := wire.accept())
        upstream.sendall(OK)
    assert until(visitor)[9:12] == status


def test_max_forwards_counts_down(wire):
    assert b"Max-Forwards: 2\r\n" in wire.exchange(get(headers=b"Max-Forwards: 3\r\n", method=b"OPTIONS"))[0]
    assert until(wire.visit(get(headers=b"Max-Forwards: 0\r\n", method=b"OPTIONS"))).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("headers", [b"", b"Connection: Upgrade\r\nUpgrade: h2c\r\n"])
def test_only_a_websocket_becomes_a_tunnel(wire, headers):
    forwarded, answer = wire.exchange(get(headers=headers), b"HTTP/1.1 101 Go\r\n%s\r\n" % WEBSOCKET)
    assert (b"Upgrade" in forwarded, answer[:12]) == (False, b"HTTP/1.1 502")


def test_a_refused_websocket_opens_no_tunnel(wire):
    visitor = wire.visit(get(headers=WEBSOCKET) + get(b"/.env", b"Connection: close\r\n"))
    upstream = wire.accept()
    assert WEBSOCKET in until(upstream)
    upstream.sendall(OK)
    assert re.findall(rb"HTTP/1.1 (\d+)", rest(visitor)) == [b"200", b"403"]


@pytest.mark.parametrize(("kind", "status"), [(b"text/html", b"200"), (b"text/plain", b"403")])
def test_only_a_page_about_a_secret_is_passed_on(wire, kind, status):
    browser = b"User-Agent: Mozilla/5.0 (%s) Firefox/140.0\r\n" % status
    for number, name in enumerate(b"flies moths bees wasps ants gnats".split(), 1):
        page = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (900 * number, bytes(900 * number))
        wire.exchange(get(b"/wiki/%s" % name, browser), page)
    response = b"HTTP/1.1 200 OK\r\nCONTENT-Type: %s\r\n\r\nthe content" % kind
    _, answer = wire.exchange(get(b"/wiki/.htaccess", browser), response)
    assert (re.findall(rb"HTTP/1.1 (\d+)", answer), b"the content" in answer) == ([status], status == b"200")
