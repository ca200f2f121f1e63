"""The middleware under real uvicorn."""

import itertools
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.servers import free_port, uvicorn

ROOT = Path(__file__).parents[2]
ASGI_NATIVE = [("starlette", ""), ("fastapi", "/mounted")]
ALL = [*ASGI_NATIVE, ("django", "/mounted")]
_visitors = itertools.count()


@pytest.fixture(scope="module")
def server(request):
    (framework, root_path), port = request.param, free_port()
    options = "--factory", "--root-path", root_path, "--timeout-graceful-shutdown", 1
    with uvicorn(f"tests.web.apps:{framework}", port, *options, env={"FLYGATE_MEMORY": ":memory:"}, cwd=ROOT):
        yield f"127.0.0.1:{port}"


@pytest.fixture
def client(server):
    headers = {"x-forwarded-for": f"203.0.113.{next(_visitors)}"}  # Uvicorn believes a loopback peer.
    with httpx.Client(base_url=f"http://{server}", headers=headers, trust_env=False, timeout=30) as client:
        yield client


@pytest.mark.parametrize("server", ALL, indirect=True, ids=lambda param: param[0])
def test_http(client):
    assert [client.get("/verdict").text for _ in range(2)] == ["unremarkable", "known-page"]
    assert client.post("/echo", content=iter([b"a" * 100_000] * 3)).content == b"a" * 300_000
    with client.stream("GET", "/stream") as response:
        assert next(response.iter_lines()) == "first"
    for secret in "/.env", "/%2eENV", "/x/..%2f.env", "/.git/config":
        denial = client.get(secret)
        assert (denial.status_code, denial.headers["cache-control"]) == (403, "no-store")
    assert client.head("/.env").status_code == 403
    assert client.get("/verdict").status_code == 200
    assert client.get("/broken").status_code == 500


@pytest.mark.parametrize("server", ASGI_NATIVE, indirect=True, ids=lambda param: param[0])
def test_lifespan_and_websockets(server, client):
    assert client.get("/started").text == "yes"
    with connect(f"ws://{server}/chat", proxy=None) as socket:
        socket.send("hello")
        assert socket.recv(30) == "hello"
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{server}/.git/config", proxy=None)
