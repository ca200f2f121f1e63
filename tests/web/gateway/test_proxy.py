import contextlib
import gzip
import hashlib
import http.client
import random
import re
import socket
import socketserver
import sys
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as open_websocket

from tests.servers import free_port, wait_until
from tests.web.gateway.rig import ask, connect, gateway

PROXY = "127.0.0.7"
SCANNER = "127.0.0.8"
INSIDER = "127.0.0.9"
OFFICE = "192.0.2.1"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


@pytest.fixture(scope="module")
def proxy(site):
    # A name, since a cookie jar would ignore a bare address.
    with gateway(
        "--upstream", f"http://localhost:{site}", trusted_proxies=PROXY, allow=f"{OFFICE},{INSIDER}"
    ) as process:
        yield process
        assert "Traceback" not in process.output()


@pytest.fixture(scope="module")
def port(proxy):
    return proxy.port


@pytest.fixture
def bystander():
    """A port that nothing may connect to."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def seen(port, headers, **options):
    return ask(port, "/echo", headers, **options).json()["headers"]


def test_denies_a_secret_that_the_upstream_would_serve(port, site):
    assert (ask(site, "/.env").status, ask(port, "/.env", source=SCANNER).status) == (200, 403)


@pytest.mark.parametrize("target", ["/a%2Fb/%7euser?x=%26&y=a+b&y=", "//a//b/../c;v=1", "/%zz?%", "/a?b?c=[d]|{e}"])
def test_keeps_the_raw_target(port, target):
    assert ask(port, target, source=INSIDER).json()["target"] == target


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["/", "..", "%2f", "%25", "%C3%A9", "@", ":", ";", "\\", "a", "?b", "&", "+"])))
def test_keeps_any_target(port, pieces):
    target = "/x" + "".join(pieces)
    assert ask(port, target, source=INSIDER).json()["target"] == target


@pytest.mark.parametrize("target", ["http://{}/x", "//{}/x", "/@{}/x", "@{}/x", "/\\{}", "*"])
@pytest.mark.parametrize("upgrade", [{}, UPGRADE])
def test_no_request_reaches_another_host(port, bystander, target, upgrade):
    other = f"127.0.0.1:{bystander}"
    assert ask(port, target.format(other), {"Host": other, **upgrade}, source=INSIDER).status in (200, 400, 403)


@pytest.mark.parametrize(("target", "headers"), [("/redirect?to=", {}), ("/socket?redirect=", UPGRADE)])
def test_hands_a_redirect_to_the_visitor(port, bystander, target, headers):
    response = ask(port, f"{target}http://127.0.0.1:{bystander}/", headers)
    assert (response.status, response.headers["Location"]) == (307, f"http://127.0.0.1:{bystander}/")


def test_adds_only_forwarded_headers(port):
    assert dict(seen(port, {"Host": "blog.example", "X-Name": "Zoë".encode()})) == {
        "host": "blog.example",
        "accept-encoding": "identity",
        "x-name": "Zoë",
        "x-forwarded-for": "127.0.0.1",
        "x-real-ip": "127.0.0.1",
        "x-forwarded-proto": "http",
        "x-forwarded-host": "blog.example",
        "via": "1.1 flygate",
    }


def test_drops_hop_by_hop_headers_and_a_strangers_claims(port):
    names = "X-Hop Keep-Alive TE Proxy-Authorization Proxy Forwarded X-Forwarded-For X_Forwarded_For X-Forwarded-Proto"
    names += " X-Forwarded-Host X-Forwarded-Prefix X-Real-IP X-Original-URL"
    headers = seen(port, dict.fromkeys(names.split(), "forged") | {"Connection": "X-Hop, X-Forwarded-For"})
    assert "forged" not in str(headers)
    assert dict(headers)["x-forwarded-for"] == "127.0.0.1"


def test_extends_what_a_trusted_proxy_says(port):
    claims = {"X-Forwarded-For": "10.0.0.1, 198.51.100.4", "X-Forwarded-Proto": "https"}
    headers = seen(port, claims, source=PROXY)
    assert ["x-forwarded-for", f"10.0.0.1, 198.51.100.4, {PROXY}"] in headers
    assert ["x-real-ip", "198.51.100.4"] in headers
    assert [value for name, value in headers if name == "x-forwarded-proto"] == ["https"]


def test_only_a_trusted_proxy_can_name_an_allowed_client(port):
    assert ask(port, "/.env", {"X-Forwarded-For": OFFICE}, source=SCANNER).status == 403
    assert ask(port, "/.env", {"X-Forwarded-For": f"{OFFICE}, 198.51.100.4"}, source=PROXY).status == 403
    assert ask(port, "/.env", {"X-Forwarded-For": OFFICE}, source=PROXY).status == 200


def test_keeps_repeated_cookies_and_shares_none(port):
    headers = ask(port, "/cookies").headers
    assert [cookie[:3] for cookie in headers.get_all("Set-Cookie")] == ["a=1", "b=2"]
    assert (headers["X-Private"], headers["Keep-Alive"]) == (None, None)
    assert len(headers.get_all("Date")) == len(headers.get_all("Server")) == 1
    assert "cookie" not in dict(seen(port, {}))


def test_leaves_compressed_bodies_alone(port):
    assert gzip.decompress(ask(port, "/gzip").body) == b"small"


def test_head_keeps_the_length(port):
    assert ask(port, "/cookies", method="HEAD").headers["Content-Length"] == "5"


@pytest.mark.parametrize("chunked", [False, True])
def test_carries_a_large_upload(port, chunked):
    body = random.Random(0).randbytes(5_000_000)
    report = ask(port, "/echo", {"Expect": "100-continue"}, "PUT", iter([body]) if chunked else body).json()
    assert report["sha256"] == hashlib.sha256(body).hexdigest()
    assert ("content-length" in dict(report["headers"])) != chunked


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}, b"a form"),
        ({"Transfer-Encoding": "chunked", "Content-Length": "99"}, b"6\r\na form\r\n0\r\n\r\n"),
    ],
    ids=["offers HTTP/2, as Java does", "states two lengths"],
)
def test_a_body_arrives_whole(port, headers, body):
    assert ask(port, "/echo", headers, "POST", body).json()["size"] == 6


@pytest.mark.parametrize(("method", "target"), [("OPTIONS", "*"), ("CONNECT", "/"), ("GET", "/about#more")])
def test_refuses_a_target_that_is_no_path(port, method, target):
    assert ask(port, target, method=method).status == 400


def test_carries_large_headers(port):
    assert ["cookie", "a" * 30_000] in seen(port, {"Cookie": "a" * 30_000})


@pytest.mark.parametrize("body", [None, b"ignored"])
def test_streams_and_hangs_up_when_the_visitor_leaves(port, site, body):
    with connect(port) as connection:
        connection.request("GET", f"/drip?drops=100000&name={bool(body)}", body)
        with connection.getresponse() as response:
            assert response.readline() == b"drop\n"
    wait_until(lambda: f"drip {bool(body)} ended" in ask(site, "/events").json())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_holds_no_body_in_memory_while_the_other_side_is_slow(proxy):
    def peak_megabytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{proxy.pid}/status").read_text())[1]) / 1024

    before = peak_megabytes()
    megabyte = bytes(2**20)
    assert ask(proxy.port, "/late", None, "PUT", (megabyte for _ in range(200))).json()["size"] == 200 * 2**20
    with connect(proxy.port) as connection:
        connection.request("GET", "/flood?megabytes=200")
        time.sleep(1)
        response = connection.getresponse()
        assert sum(map(len, iter(lambda: response.read(2**20), b""))) == 200 * 2**20
    assert peak_megabytes() - before < 40


def test_carries_a_websocket(port):
    with open_websocket(f"ws://127.0.0.1:{port}/socket", subprotocols=["a", "b"], proxy=None, max_size=None) as ws:
        assert (ws.subprotocol, ws.response.headers["Set-Cookie"]) == ("b", "ws=1")
        for message in ("héllo", "", b"\x00\xff", bytes(5_000_000)):
            ws.send(message)
            assert ws.recv() == message
        ws.send("bye")
        with pytest.raises(ConnectionClosed) as closed:
            ws.recv()
    assert (closed.value.rcvd.code, closed.value.rcvd.reason) == (4001, "as you wish")


def test_passes_on_the_visitors_close(port, site):
    with open_websocket(f"ws://127.0.0.1:{port}/socket", proxy=None) as ws:
        ws.close(4002, "done")
    wait_until(lambda: "socket closed 4002 done" in ask(site, "/events").json())


def test_judges_websockets(port):
    assert ask(port, "/.env/../socket", UPGRADE, source=SCANNER).status == 403


class Faulty(socketserver.StreamRequestHandler):
    """An upstream that fails in the way that the path names."""

    ANSWERS = (
        (b"/garbage", b"\x16\x03\x01 not HTTP\r\n\r\n"),
        (b"/odd-status", b"HTTP/1.1 999 Odd\r\nContent-Length: 0\r\n\r\n"),
        (b"/cut", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n"),
        (b"/unchanged", b"HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\nConnection: close\r\n\r\n"),
        (b"/old", b"HTTP/1.0 200 OK\r\nX-Long: " + b"x" * 30_000 + b"\r\n\r\nuntil the end"),
    )

    def handle(self):
        path = self.rfile.readline().split()[1]
        http.client.parse_headers(self.rfile)
        self.server.paths.append(path)
        if path == b"/silent":
            self.server.done.wait()
        elif path == b"/reset":
            self.rfile.read(1)
        elif path == b"/store":
            self.server.bodies.append(self.rfile.read(9))
            self.server.bodies.append(self.rfile.read())
        self.wfile.write(dict(self.ANSWERS).get(path, b""))


@pytest.fixture(scope="module")
def faulty():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Faulty) as server:
        server.paths = []
        server.bodies = []
        server.done = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            upstream = f"--upstream=http://127.0.0.1:{server.server_address[1]}"
            with gateway(upstream) as patient, gateway(upstream, "--timeout=0.5") as hasty:
                server.port = patient.port
                server.hasty_port = hasty.port
                yield server
                assert "Traceback" not in patient.output() + hasty.output()
        finally:
            server.done.set()
            server.shutdown()


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/hang-up", {}, 502),
        ("/garbage", {}, 502),
        ("/odd-status", {}, 502),
        ("/silent", {}, 504),
        ("/unchanged", {}, 304),
        ("/hang-up", UPGRADE, 502),
        ("/odd-status", UPGRADE, 502),
    ],
)
def test_answers_for_an_upstream_that_fails(faulty, path, headers, status):
    assert ask(faulty.hasty_port if status == 504 else faulty.port, path, headers).status == status


def test_reads_an_old_servers_response(faulty):
    response = ask(faulty.port, "/old")
    assert (response.body, len(response.headers["X-Long"])) == (b"until the end", 30_000)


def test_a_cut_response_does_not_look_whole(faulty):
    with pytest.raises(http.client.IncompleteRead):
        ask(faulty.port, "/cut")


@contextlib.contextmanager
def half_an_upload(port, path):
    with connect(port) as connection:
        connection.putrequest("PUT", path)
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders(b"4\r\nhalf\r\n")
        yield connection


def test_a_cut_upload_does_not_look_whole(faulty):
    with half_an_upload(faulty.port, "/store"):
        wait_until(lambda: faulty.bodies)
    wait_until(lambda: len(faulty.bodies) == 2)
    assert faulty.bodies == [b"4\r\nhalf\r\n", b""]


def test_the_rest_of_an_upload_is_not_sent_as_a_new_request(faulty):
    with half_an_upload(faulty.port, "/reset") as connection:
        assert connection.getresponse().status == 502
    assert faulty.paths.count(b"/reset") == 1


def test_a_stalled_upload_times_out(faulty):
    with half_an_upload(faulty.hasty_port, "/silent") as connection:
        assert connection.getresponse().status == 408


def test_a_dead_upstream_and_the_health_check_teach_nothing(tmp_path):
    from flygate import Gate

    with gateway("--upstream", f"http://127.0.0.1:{free_port()}", memory=tmp_path / "memory.db") as process:
        assert {ask(process.port, f"/posts/{letter}?key=hush").status for letter in "abcdefghij"} == {502}
        assert ask(process.port, "/_flygate/health").status == 200
        assert process.output().count("The upstream") == 1
        assert "hush" not in process.output()
    gate = Gate.copy_of(tmp_path / "memory.db")
    assert not any(gate.explain(path)["known_page"] for path in ("/posts/a", "/_flygate/health"))
    assert gate.judge("/posts/k", "", "127.0.0.1").reason == "unremarkable"
