import http.client
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from flygate.errors import FlygateError, InputError
from flygate.web.gateway.options import Options, export
from flygate.web.gateway.server import check, try_address
from tests.servers import FLYGATE, accepts, free_port, wait_until
from tests.web.gateway.rig import ORIGIN, TOKEN, ask, connect, gateway, punish

UPSTREAM = {"upstream": "http://127.0.0.1:3000"}


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    return os.environ


def test_listens_on_loopback_and_trusts_nobody_by_default(environment):
    export(UPSTREAM)
    options = Options.from_environment()
    assert (options.host, options.port, options.workers, options.trusted_proxies) == ("127.0.0.1", 8080, 1, [])


def test_an_option_wins_over_the_environment(environment):
    environment |= {"FLYGATE_UPSTREAM": "http://site", "FLYGATE_PORT": "1", "FLYGATE_WORKERS": "3"}
    export({"forward_auth": "caddy", "port": 2, "workers": None})
    options = Options.from_environment()
    assert (options.upstreams, options.forward_auth, options.port, options.workers) == ({}, "caddy", 2, 3)


@pytest.mark.parametrize("url", ["http://site", "HTTP://Site:80/", "https://site:443", "http://[::1]:3000/"])
def test_takes_any_spelling_of_an_origin(environment, url):
    export({"upstream": url})
    assert Options.from_environment().upstreams[""].host in ("site", "::1")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "exactly one of"),
        (UPSTREAM | {"app": ORIGIN}, "exactly one of"),
        ({"forward_auth": "apache"}, "one of nginx, caddy, traefik"),
        *[
            ({"upstream": url}, "must be like http://")
            for url in ("localhost:3000", "ftp://a", "http://", "http://a/b", "http://u:hush@a", "http://a:99999")
        ],
        ({"upstream": "http://localhost:8080"}, "own address"),
        (UPSTREAM | {"port": "eighty"}, "FLYGATE_PORT must be a whole number"),
        (UPSTREAM | {"workers": 0}, "--workers"),
        (UPSTREAM | {"timeout": "nan"}, "--timeout"),
        (UPSTREAM | {"mode": "strict"}, "mode must be"),
        (UPSTREAM | {"allow": "office"}, "allow"),
        (UPSTREAM | {"trusted_proxies": "10.0.0.0/99"}, "trusted_proxies"),
        (UPSTREAM | {"memory": "postgres://db"}, "memory must be"),
        (UPSTREAM | {"memory": ":memory:", "workers": 2}, "cannot share"),
        ({"app": "nowhere:app"}, "cannot load nowhere:app"),
        ({"app": "os:sep"}, "not an ASGI app"),
        ({"app": "tests.web.gateway.flask_site:create_app"}, "name its result"),
        ({"upstream": ["http://a", "http://b"]}, "the default site has two upstreams"),
        ({"upstream": ["a=http://a", "b=http://b"], "sites": "a=b"}, "a has two upstreams"),
        ({"upstream": "a=http://a", "sites": "a,b"}, "b has no upstream"),
        ({"upstream": "unix:/run/gate", "uds": "/run/gate"}, "own address"),
        (UPSTREAM | {"user_content": "files"}, "user_content"),
        (UPSTREAM | {"denial_template": "missing.html"}, "missing.html"),
    ],
)
def test_refuses_bad_options(environment, given, message):
    export(given)
    with pytest.raises(InputError, match=message) as error:
        check(Options.from_environment())
    assert "hush" not in str(error.value)


def test_refuses_a_file_that_is_no_memory(environment, tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, and long enough to show it. " * 9)
    export(UPSTREAM | {"memory": "notes.txt"})
    with pytest.raises(FlygateError, match=r"notes\.txt"):
        check(Options.from_environment())


def test_a_taken_port_is_one_line_before_workers_start(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["--forward-auth", "nginx", "--workers", "2", "--port", str(taken.getsockname()[1])]
        result = subprocess.run([*FLYGATE, "serve", *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert re.fullmatch(r"flygate: cannot listen on 127\.0\.0\.1 port \d+: .*in use.*\n", result.stderr)


def test_wraps_an_app_with_its_lifespan():
    claims = {"X-Forwarded-For": "198.51.100.4", "X-Forwarded-Proto": "https"}
    with gateway(ORIGIN, "--trusted-proxies", "127.0.0.7", admin_token=TOKEN) as process:
        assert ask(process.port, "/events").json() == ["started"]
        trusted, forged = (ask(process.port, "/", claims, source=peer).json() for peer in ("127.0.0.7", "127.0.0.1"))
        assert (trusted["client"], trusted["scheme"]) == ("198.51.100.4", "https")
        assert (forged["client"], forged["scheme"]) == ("127.0.0.1", "http")
        assert ask(process.port, "/.env").status == 403
        assert ask(process.port, "/_flygate/health").body == b"ok\n"
        assert ask(process.port, "/_flygate/stats").status == 401
        process.terminate()
        assert process.wait(20) == 0
        assert "origin stopped" in process.output()


def test_wraps_an_app_without_lifespan_and_stores_the_last_lesson(tmp_path):
    from flygate import Gate

    with gateway("tests.web.gateway.origin:without_lifespan", memory=tmp_path / "memory.db") as process:
        assert ask(process.port, "/last-page").status == 200
        assert f"The memory is {tmp_path}/memory.db" in process.output()
    assert Gate.copy_of(tmp_path / "memory.db").judge("/last-page").reason == "known-page"


def test_mode_off_only_passes_requests_on(site, tmp_path):
    with gateway(upstream=f"http://127.0.0.1:{site}", mode="off", memory=tmp_path / "memory.db") as process:
        assert ask(process.port, "/.env").status == ask(process.port, "/_flygate/health").status == 200
    assert not list(tmp_path.iterdir())


def test_starts_while_redis_is_down():
    with gateway(ORIGIN, memory=f"redis://127.0.0.1:{free_port()}") as process:
        assert (ask(process.port, "/").status, ask(process.port, "/.env").status) == (200, 403)


def test_two_workers_share_lessons_and_finish_responses_at_shutdown(site, tmp_path):
    options = {"upstream": f"http://127.0.0.1:{site}", "memory": tmp_path / "memory.db", "admin_token": TOKEN}
    with gateway("--workers", "2", "--grace", "3", **options) as process:
        port = process.port
        punish(port, "/bait")

        def workers_that_deny():
            ask(port, "/bait", source="127.0.0.8")
            return set(re.findall(r"\[(\d+)\] Denied GET /bait", process.output()))

        wait_until(lambda: len(workers_that_deny()) == 2, 60)
        with connect(port) as short, connect(port) as endless:
            short.request("GET", "/drip?drops=10")
            endless.request("GET", "/drip?drops=100000")
            short_response = short.getresponse()
            endless_response = endless.getresponse()
            process.terminate()
            assert short_response.read() == b"drop\n" * 10
            with pytest.raises(http.client.IncompleteRead):
                endless_response.read()
        assert process.wait(60) == 0
        assert not accepts(port)
        assert "Traceback" not in process.output()


def test_the_variables_of_a_kubernetes_service_are_no_options(environment):
    link = "tcp://10.0.0.1:80"
    environment |= {"FLYGATE_PORT": link, "FLYGATE_PORT_80_TCP": link, "FLYGATE_PORT_80_TCP_PORT": "80"}
    environment |= {"FLYGATE_SERVICE_HOST": "10.0.0.1", "FLYGATE_SERVICE_PORT": "80", "FLYGATE_REDIS_PORT": link}
    export(UPSTREAM | {"memory": ":memory:"})
    check(options := Options.from_environment())
    assert (options.host, options.port) == ("127.0.0.1", 8080)


def test_a_socket_in_use_or_another_file_is_left_alone_and_a_stale_socket_is_not(environment):
    export(UPSTREAM | {"uds": "gate"})
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("gate")
        listener.listen()
        with pytest.raises(InputError, match="in use"):
            try_address(Options.from_environment())
    try_address(Options.from_environment())
    Path("gate").write_text("notes")
    with pytest.raises(InputError, match="cannot listen on unix:gate"):
        try_address(Options.from_environment())
    assert Path("gate").read_text() == "notes"
