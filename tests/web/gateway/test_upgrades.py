"""A site that speaks HTTP/2 after an upgrade, behind each proxy. The proxy would never see the later requests."""

import contextlib
import subprocess
import sys

import pytest

from tests.servers import free_port, need, running
from tests.web.gateway.rig import ORIGIN, PROXIES, ROOT, gateway, kind_of, proxy, send


@pytest.fixture(scope="module")
def hypercorn():
    port = free_port()
    with running([sys.executable, "-m", "hypercorn", ORIGIN, "--bind", f"127.0.0.1:{port}"], port, cwd=ROOT):
        yield port


def curl(port):
    """The version and the status of a page and then a secret, asked for on one connection."""
    fetches = [word for path in ("/", "/.env") for word in ("-o", "/dev/null", f"http://127.0.0.1:{port}{path}")]
    options = ["-q", "-s", "--noproxy", "*", "--http2", "-w", "%{http_version} %{http_code}\n"]
    return subprocess.run([need("curl"), *options, *fetches], capture_output=True, text=True).stdout.splitlines()


def test_the_site_itself_takes_the_upgrade(hypercorn):
    assert curl(hypercorn) == ["2 200", "2 200"]


@pytest.mark.parametrize("program", [*PROXIES, "reverse proxy"])
def test_no_upgrade_but_a_websocket_reaches_the_site(program, hypercorn, tmp_path):
    with contextlib.ExitStack() as stack:
        if program == "reverse proxy":
            port = stack.enter_context(gateway(upstream=f"http://127.0.0.1:{hypercorn}")).port
        else:
            gate = stack.enter_context(gateway(forward_auth=kind_of(program)))
            port = stack.enter_context(proxy(program, tmp_path, gate.port, hypercorn))
        assert curl(port) == ["1.1 200", "1.1 403"]
        for offer in (
            b"Upgrade: h2c\r\nUpgrade: websocket",
            b"Upgrade: websocket\r\nUpgrade: h2c",
            b"Upgrade: websocket, h2c",
            b"Upgrade: H2C",
            b"Upgrade: h2c\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==",
        ):
            head = b"GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAMAAABk\r\n"
            with send(port, head + offer + b"\r\n\r\n") as connection:
                assert connection.recv(12) != b"HTTP/1.1 101", offer
