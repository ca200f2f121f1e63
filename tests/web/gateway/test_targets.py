"""What the gateway can stand in front of: several sites, Unix sockets, a TLS server and WSGI."""

import socket
import subprocess
import tempfile

import httpx
import pytest

from tests.servers import FLYGATE, free_port, need, nginx, wait_until
from tests.web.gateway.rig import OPERATOR, ORIGIN, ROOT, TOKEN, ask, connect, gateway, punish

FLASK = "tests.web.gateway.flask_site:app"


@pytest.fixture
def sockets():
    """A socket's path may be too short for pytest's folders."""
    with tempfile.TemporaryDirectory() as folder:
        yield folder


def test_each_site_has_its_own_upstream_and_lessons(site, tmp_path, sockets):
    port = free_port()
    shop = f"server {{ listen 127.0.0.1:{port}; listen unix:{sockets}/shop; return 200 shop; }}"
    upstreams = [f"--upstream=blog.example=http://127.0.0.1:{site}", f"--upstream=Shop.Example=unix:{sockets}/shop"]
    with (
        nginx(shop, port, tmp_path),
        gateway(*upstreams, "--sites=blog.example=www.blog.example", admin_token=TOKEN) as gate,
    ):
        assert ask(gate.port, "/a", {"Host": "WWW.blog.example.:80"}).json()["target"] == "/a"
        assert ask(gate.port, "/a", {"Host": "shop.example"}).body == b"shop"
        assert ask(gate.port, "/a", {"Host": "other.example"}).status == 421
        punish(gate.port, "/bait", site="shop.example")
        assert ask(gate.port, "/bait", {"Host": "shop.example"}, source="127.0.0.8").status == 403
        assert ask(gate.port, "/bait", {"Host": "blog.example"}).status == 200


def test_an_upstreams_certificate_is_checked(tmp_path):
    key = tmp_path / "key.pem"
    certificate = tmp_path / "certificate.pem"
    port = free_port()
    options = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout {key}"
    subprocess.run([need("openssl"), *options.split(), "-out", certificate], check=True, capture_output=True)
    tls = f"listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
    upstreams = [f"--upstream=https://localhost:{port}", f"--upstream=wrong.example=https://127.0.0.1:{port}"]
    with nginx(f"server {{ {tls} return 200 safe; }}", port, tmp_path), pytest.MonkeyPatch.context() as patch:
        patch.setenv("SSL_CERT_FILE", str(certificate))
        with gateway(*upstreams) as gate:
            assert [ask(gate.port, "/").body for _ in range(2)] == [b"safe", b"safe"]
            assert ask(gate.port, "/", {"Host": "wrong.example"}).status == 502
            assert "certificate verify failed" in gate.output()


@pytest.mark.parametrize("kind", ["app", "upstream", "forward auth"])
def test_on_a_unix_socket_the_proxy_names_the_visitor(site, sockets, kind):
    target = {
        "app": [ORIGIN, "--trusted-proxies=unix"],
        "upstream": [f"--upstream=http://127.0.0.1:{site}", "--trusted-proxies=unix"],
        "forward auth": ["--forward-auth=caddy"],
    }[kind]
    command = [*FLYGATE, "serve", *target, f"--uds={sockets}/gate", "--memory=:memory:", "--allow=192.0.2.1"]
    transport = httpx.HTTPTransport(uds=f"{sockets}/gate", retries=9)
    client = httpx.Client(transport=transport, base_url="http://gate", timeout=60)
    with client, subprocess.Popen(command, cwd=ROOT) as process:
        try:
            office, stranger = (
                client.get("/.env", headers={"X-Forwarded-For": visitor, "X-Forwarded-Uri": "/.env"})
                for visitor in ("192.0.2.1", "192.0.2.2")
            )
        finally:
            process.terminate()
    assert (office.is_success, stranger.status_code) == (True, 403)
    assert kind == "forward auth" or ["x-forwarded-for", "192.0.2.1"] in office.json()["headers"]
    assert kind != "app" or office.json()["client"] == "192.0.2.1"


@pytest.fixture(scope="module")
def flask():
    with gateway(FLASK, "--trusted-proxies", "127.0.0.7", admin_token=TOKEN) as gate:
        yield gate
        gate.terminate()
        assert gate.wait(20) == 0


def test_guards_a_flask_app_and_knows_its_routes(flask):
    assert (ask(flask.port, "/nothing").status, ask(flask.port, "/.env", source="127.0.0.8").status) == (404, 403)
    headers = OPERATOR | {"Content-Type": "application/json"}
    explanation = ask(flask.port, "/_flygate/explain", headers, "POST", '{"path": "/legacy/export.php"}')
    assert explanation.json()["reason"] == "known-page"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_flask_app_gets_the_visitor_and_the_whole_body(flask, chunked):
    headers = {"X-Forwarded-For": "198.51.100.4", "X-Forwarded-Proto": "https", "Connection": "Upgrade"}
    body = iter([bytes(200_000)]) if chunked else bytes(200_000)
    report = ask(flask.port, "/legacy/export.php", headers | {"Upgrade": "h2c"}, "PUT", body, source="127.0.0.7")
    assert report.json() == {"client": "198.51.100.4", "scheme": "https", "size": 200_000}


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("GET /search?q=café HTTP/1.0\r\nX_Real_IP: forged\r\n\r\n", rb'{"q":"caf\u00e9","real_ip":null}'),
        ("PUT /legacy/export.php HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n", b" 500 "),
    ],
)
def test_a_flask_app_reads_any_query_and_no_disguised_header_or_cut_upload(flask, request_, expected):
    with socket.create_connection(("127.0.0.1", flask.port), 20) as connection, connection.makefile("rb") as answer:
        connection.sendall(request_.encode())
        connection.shutdown(socket.SHUT_WR)
        assert expected in answer.read()


def test_a_flask_stream_ends_when_the_visitor_leaves(flask):
    with connect(flask.port) as connection:
        connection.request("GET", "/endless")
        with connection.getresponse() as response:
            assert response.readline() == b"drop\n"
    wait_until(lambda: "the stream ended" in flask.output())
