"""`--confirm`, against servers that these tests start."""

import gzip
import json
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from flygate import Gate
from flygate.errors import InputError
from flygate.logs import confirm, leaks
from tests.servers import free_port, need, nginx, wait_until

SETTINGS = b"APP_ENV=production\nDB_HOST=db\nDB_PASSWORD=x7Kq2mPz9LwB4vRt\n"
DUMP = b"-- MySQL dump 10.13  Distrib 8.0.36\n--\nCREATE TABLE `users` (`id` int);\nINSERT INTO `users` VALUES (1);\n"
PAGE = b"<!doctype html><html><title>Hello</title></html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers))
        status, headers, body = self.server.answers.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.writelines([body] if isinstance(body, bytes) else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def serve(answers):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.answers = answers
        server.asked = []
        server.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def write_log(*paths, host=""):
    pages = [f"/page-{letter}" for letter in "abcdefgh"]
    rows = [f"{path},200,{900 + 700 * n},c{n},{host}\n" for n, path in enumerate([*pages, *paths])]
    Path("log").write_text("path,status,size,client,host\n" + "".join(rows))


def found(result):
    return [(each["path"], each["confirmed"]) for each in result["exposures"]]


def test_a_leak_is_confirmed_and_comes_first_and_an_ordinary_answer_is_none(report, flygate, serve):
    site = serve({"/backup.sql": (200, {}, DUMP), "/.env": (200, {"Content-Type": "text/html"}, PAGE)})
    write_log("/backup.sql?key=1", "/.env", "/.git/config")
    assert not any(confirmed for _, confirmed in found(report("log")))
    assert not site.asked
    result = report("log", "--confirm", site.origin)
    assert found(result) == [("/backup.sql", True), ("/.git/config", False)]
    assert result["answer"].startswith("Your site is leaking /backup.sql, and may have leaked /.git/config.")
    assert sorted(path for path, _ in site.asked) == ["/.env", "/.git/config", "/backup.sql"]
    output = flygate("replay", "log", "--confirm", site.origin)
    assert all(words in output for words in ("a database dump; served once", "now answers 404", "left out: /.env"))


def test_real_leaks_in_nginxs_own_log_are_confirmed_from_it(report, tmp_path):
    subprocess.run([need("git"), "init", "-q", "www"], check=True)
    subprocess.run([need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "www/id_rsa"], check=True)
    Path("www/.env").write_text("# Nothing is set here.\n")
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    site = f"server {{ listen 127.0.0.1:{port}; root {tmp_path}/www; access_log {tmp_path}/access.log; }}"
    with nginx(site, port, tmp_path):
        for path in "/.git/config", "/id_rsa", "/.env", "/backup.sql":
            httpx.get(origin + path, trust_env=False)
        wait_until(lambda: Path("access.log").read_text().count("\n") == 4)
        assert sorted(found(report("access.log", "--confirm", origin))) == [("/.git/config", True), ("/id_rsa", True)]


def test_no_byte_of_a_secret_is_shown_or_stored_and_learn_remembers_what_it_is(flygate, serve):
    site = serve({"/.env": (200, {"Content-Encoding": "gzip"}, gzip.compress(SETTINGS))})
    write_log("/.env")
    assert "flygate learn log --confirm" in flygate("learn", "log")
    output = flygate("learn", "log", "--confirm", site.origin)
    assert output.startswith("Your site is leaking /.env.")
    assert [each.grade for each in Gate.copy_of(".flygate/memory.db").exposures()] == ["secret"]
    output += flygate("replay", "log", "--confirm", site.origin, "--json", "--html", "report.html")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"x7Kq2" not in written + output.encode()


def test_only_that_origin_is_asked_with_no_cookie_and_never_for_a_script(report, serve, monkeypatch):
    other = serve({})
    redirect = 302, {"Location": f"{other.origin}/.env", "Set-Cookie": "session=1"}, b""
    site = serve({"/.env": redirect, "/backup.sql": redirect})
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.origin)
    monkeypatch.setenv("no_proxy", "")
    write_log("/.env", "/backup.sql", f"{other.origin[5:]}/.git/config", f"{other.origin}/db.sql", "/a.php/.env")
    outcomes = {each["path"]: each["fetch"] for each in report("log", "--confirm", site.origin)["exposures"]}
    assert outcomes["/.env"] == "the site now answers 302"
    assert "script" in outcomes["/a.php/.env"]
    assert not other.asked
    assert not any("php" in path or "cookie" in headers for path, headers in site.asked)


def test_an_endless_file_is_cut_off(report, serve):
    site = serve({"/backup.sql": (200, {}, iter(lambda: DUMP * 100, None))})
    write_log("/backup.sql")
    assert found(report("log", "--confirm", site.origin)) == [("/backup.sql", True)]


def test_a_dripping_or_dead_site_loses_no_suspicion(report, serve, monkeypatch):
    monkeypatch.setattr(confirm, "DEADLINE_SECONDS", 0.2)
    site = serve({"/.env": (200, {}, iter(lambda: time.sleep(0.02) or b"x", None))})
    write_log("/.env")
    for origin in site.origin, f"http://127.0.0.1:{free_port()}":
        result = report("log", "--confirm", origin)
        assert found(result) == [("/.env", False)]
        assert result["remarks"][-1].startswith(f"--confirm stopped at {origin}/.env")


def test_the_number_of_fetches_is_bounded(report, serve, monkeypatch):
    monkeypatch.setattr(confirm, "MAX_FETCHES", 2)
    site = serve({})
    write_log("/.env", "/backup.sql", "/.git/config")
    result = report("log", "--confirm", site.origin)
    assert (len(site.asked), len(result["exposures"])) == (2, 3)
    assert "stopped after 2" in result["remarks"][-1]
    monkeypatch.setattr(confirm, "ROUND_SECONDS", 0)
    assert "the site is slow" in report("log", "--confirm", site.origin)["remarks"][-1]


def test_the_gates_own_denial_is_explained(report, serve):
    site = serve({"/.env": (403, {"X-Flygate-Id": "0a1b2c3d4e"}, b"")})
    write_log("/.env")
    assert "the app behind it" in report("log", "--confirm", site.origin)["exposures"][0]["fetch"]


def test_a_server_of_several_sites_is_asked_for_the_right_one(report, serve):
    site = serve({})
    write_log("/.env", host="shop.example")
    report("log", "--confirm", site.origin, "--sites", "shop.example,blog.example")
    assert [headers["host"] for _, headers in site.asked] == ["shop.example"]
    result = report("log", "--confirm", site.origin, "--sites", "shop.example,blog.example=127.0.0.1")
    assert "another site's" in result["exposures"][0]["fetch"]
    assert len(site.asked) == 1


@pytest.mark.parametrize(
    "origin", ["", "127.0.0.1", "file:///", "http://127.0.0.1:1/a", "http://a:b@127.0.0.1:1", "http://127.0.0.1:99999"]
)
@pytest.mark.parametrize("command", ["replay", "learn"])
def test_anything_but_an_origin_is_refused_at_once(flygate, command, origin):
    with pytest.raises(InputError, match="takes an origin"):
        flygate(command, "no-such-log", "--confirm", origin)
    assert not list(Path().iterdir())


def test_while_following_each_suspicion_is_fetched_once(flygate, serve, monkeypatch):
    monkeypatch.setattr(leaks, "CONFIRM_EVERY", 0.01)
    site = serve({"/.env": (200, {}, SETTINGS)})
    write_log("/.env", "/backup.sql")
    assert len(json.loads(flygate("learn", "log", "--json"))["exposures"]) == 2
    with Gate(background=False) as gate, leaks.confirming(gate, confirm.Confirmer(site.origin)):
        wait_until(lambda: len(site.asked) == 2 and gate.exposures()[0].confirmed)
        time.sleep(0.2)
    assert len(site.asked) == 2
