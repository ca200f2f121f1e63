"""Visitors who stall, half-close or speak another protocol, before each kind of gateway that carries bodies."""

import socket
import ssl
import sys
import time
from pathlib import Path

import pytest
from websockets.sync.client import connect as open_websocket

from tests.servers import wait_until
from tests.web.gateway.rig import ORIGIN, WSGI_SITE, ask, connect, gateway, rest, send

TIMEOUT = 1.5


@pytest.fixture(scope="module", params=["reverse proxy", "asgi", "wsgi"])
def server(request, site):
    target = {"reverse proxy": f"--upstream=http://127.0.0.1:{site}", "asgi": ORIGIN, "wsgi": WSGI_SITE}[request.param]
    with gateway(target, timeout=TIMEOUT) as process:
        yield process


@pytest.fixture(scope="module")
def asgi():
    with gateway(ORIGIN) as process:
        yield process
        assert "Traceback" not in process.output()


def test_a_stalled_upload_is_answered_and_ended(server):
    with send(server.port, b"PUT /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf") as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"
        rest(connection)
    assert "The upstream" not in server.output()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_paused_download_is_broken_off(server):
    with send(server.port, b"GET /flood?megabytes=1000 HTTP/1.1\r\nHost: a\r\n\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 200"
        ends = f":{server.port:04X} 0100007F:{connection.getsockname()[1]:04X}"
        wait_until(lambda: ends not in Path("/proc/net/tcp").read_text(), 30)
        with pytest.raises(ConnectionResetError):
            rest(connection)


def test_a_slow_download_goes_on(server):
    """It takes less in one timeout than the kernel has queued for it."""
    with connect(server.port) as connection:
        connection.request("GET", "/flood?megabytes=12")
        response = connection.getresponse()
        size = 0
        for _ in range(int(TIMEOUT * 15)):
            size += len(response.read(40_000))
            time.sleep(0.1)
        assert size + len(response.read()) == 12 * 2**20


@pytest.mark.parametrize(("target", "size"), [(b"/drip?drops=4", 20), (b"/flood?megabytes=9", 9 * 2**20)])
def test_a_visitor_who_half_closes_gets_the_whole_answer(server, target, size):
    with send(server.port, b"GET %s HTTP/1.0\r\n\r\n" % target) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert len(rest(connection).partition(b"\r\n\r\n")[2]) == size


def test_a_tls_hello_fails_at_once(server):
    with send(server.port, b"") as connection, pytest.raises(ssl.SSLError, match=r"WRONG_VERSION|record layer"):
        ssl.create_default_context().wrap_socket(connection, server_hostname="localhost")


def test_another_protocols_greeting_fails_at_once(server):
    with send(server.port, b"SSH-2.0-OpenSSH_9.2\r\n") as connection:
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_an_asgi_app_has_websockets(asgi):
    with open_websocket(f"ws://127.0.0.1:{asgi.port}/socket", subprotocols=["a"], proxy=None) as ws:
        ws.send("hello")
        assert (ws.recv(), ws.subprotocol) == ("hello", "a")


def test_an_asgi_app_works_on_after_its_answer_with_its_lifespans_state(asgi):
    with connect(asgi.port) as connection:
        for target, text in (("/then-work", b"accepted"), ("/release", b"released")):
            connection.request("GET", target)
            assert connection.getresponse().read() == text
    wait_until(lambda: "worked for the lifespan" in ask(asgi.port, "/events").json())


def test_an_asgi_app_hears_that_the_visitor_left(asgi):
    with send(asgi.port, b"GET /drip?drops=100000&name=left HTTP/1.1\r\nHost: a\r\n\r\n") as connection:
        connection.recv(1)
    wait_until(lambda: "drip left ended" in ask(asgi.port, "/events").json())


def test_an_asgi_apps_body_is_cut_to_its_length(asgi):
    with send(asgi.port, b"GET /overlong HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n") as connection:
        assert rest(connection).endswith(b"\r\n\r\nwhole")
