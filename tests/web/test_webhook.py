import contextlib
import http.server
import itertools
import json
import os
import ssl
import subprocess
import threading
import time

import pytest

from flygate import Gate
from flygate.errors import InputError
from flygate.web import webhook
from flygate.web.webhook import Webhook
from tests.servers import need, wait_until


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        self.server.heard.append(message | {"target": self.path, "login": self.headers["authorization"]})
        self.send_response(status)
        self.send_header("location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def receiving(tls=None):
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.heard, server.statuses = [], []
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/hook/s3cret"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def worker(receiver, tmp_path, monkeypatch):
    """Starts a gate with a webhook whose clock runs fast."""
    for name, seconds in {"CHECK_EVERY": 0.02, "TURN_LASTS": 0.2, "TURN_SETTLES": 0.02, "FAILING_FOR": 0.1}.items():
        monkeypatch.setattr(webhook, name, seconds)
    with contextlib.ExitStack() as stack:

        def start(url=receiver.url, memory=tmp_path / "memory.db", **options):
            gate = stack.enter_context(Gate(memory=memory, mode="shadow", **options))
            stack.callback(Webhook(gate, url).close)
            return gate

        yield start


def expose(gate, path, size=None):
    gate.audit(gate.judge(path, "curl/8.5.0", "203.0.113.9"), 200, size or 1000 + len(path))


def paths(receiver):
    return [event.get("path") for message in receiver.heard for event in message["events"]]


def test_workers_announce_an_exposure_once_and_at_a_limited_rate(worker, receiver, monkeypatch):
    monkeypatch.setattr(webhook, "TURN_LASTS", 600)
    monkeypatch.setattr(webhook, "TURN_SETTLES", 2)
    gates = [worker() for _ in range(3)]
    for gate in gates:
        expose(gate, "/.env")
    wait_until(lambda: receiver.heard)
    expose(gates[0], "/.git/config")
    time.sleep(0.5)
    assert paths(receiver) == ["/.env"]
    assert receiver.heard[0]["text"].startswith("flygate: Scanners were served `/.env`, ")
    monkeypatch.setattr(webhook, "TURN_LASTS", 3)
    wait_until(lambda: len(receiver.heard) > 1)
    assert paths(receiver) == ["/.env", "/.git/config"]


def test_an_exposure_is_announced_again_once_it_is_confirmed(worker, receiver):
    gate = worker()
    expose(gate, "/.env")
    assert "only suspected" in wait_until(lambda: receiver.heard)[0]["text"]
    settings = b"APP_ENV=production\nDB_HOST=db\nDB_PASSWORD=k8Jq2vXw91Lp\n"
    assert gate.confirm_exposure(gate.exposures()[0], 200, [(b"content-type", b"text/plain")], settings).confirmed
    wait_until(lambda: len(receiver.heard) > 1)
    assert [event["confirmed"] for each in receiver.heard for event in each["events"]] == [False, True]
    assert receiver.heard[1]["text"].startswith("flygate: The site gives out `/.env`")
    assert "k8Jq2vXw91Lp" not in str(receiver.heard)


def test_many_exposures_make_one_short_message(worker, receiver, tmp_path):
    with Gate(memory=tmp_path / "memory.db", background=False) as gate:
        folders = itertools.product(("app", "blog", "shop", "site", "web"), repeat=2)
        for number, (outer, inner) in enumerate(folders, 1):
            expose(gate, f"/{outer}/{inner}/.env", 500 * number)  # Alike in size, they would be a catch-all page.
    worker()
    (message,) = wait_until(lambda: receiver.heard)
    assert message["events"][20:] == [{"event": "more_exposures", "count": 5}]


def test_a_message_that_is_refused_is_sent_again_and_the_url_stays_secret(worker, receiver, caplog):
    receiver.statuses = [500, 307]
    expose(worker(receiver.url.replace("//", "//fly:p%40ss@") + "?a=b"), "/.env")
    wait_until(lambda: len(receiver.heard) == 3)
    assert {(each["target"], each["login"]) for each in receiver.heard} == {("/hook/s3cret?a=b", "Basic Zmx5OnBAc3M=")}
    assert "it answered 500" in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("url", "target", "login"),
    [
        ("http://:token@{}/hook", "/hook", "Basic OnRva2Vu"),
        ("http://token@{}/hook", "/hook", "Basic dG9rZW46"),
        ("http://{}?key=1", "/?key=1", None),
        ("http://{}/caf\N{LATIN SMALL LETTER E WITH ACUTE} 1#part", "/caf%C3%A9%201", None),
    ],
)
def test_every_part_of_the_url_arrives(worker, receiver, url, target, login):
    expose(worker(url.format(f"127.0.0.1:{receiver.server_port}")), "/.env")
    message = wait_until(lambda: receiver.heard)[0]
    assert (message["target"], message["login"]) == (target, login)


def test_over_https_only_a_trusted_receiver_with_the_right_name_is_told(worker, tmp_path, monkeypatch, caplog):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hook -keyout key -out certificate"
    command = [need("openssl"), *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    with receiving(tls) as receiver:
        expose(worker(receiver.url), "/.env")
        wait_until(lambda: "certificate verify failed" in caplog.text)
        assert not receiver.heard
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        expose(worker(receiver.url.replace("127.0.0.1", "localhost"), ":memory:"), "/.git/config")
        wait_until(lambda: "not valid for 'localhost'" in caplog.text and receiver.heard)
        assert set(paths(receiver)) == {"/.env"}


def test_a_path_cannot_mention_link_or_mark_up(worker, receiver):
    expose(worker(), "/`<!channel> @here [a](b)/.env")
    text = wait_until(lambda: receiver.heard)[0]["text"]
    assert text.count("`") == 2
    assert not set("<>@[]") & set(text)


def test_a_dead_feed_is_announced_once(worker, receiver):
    gate = worker(sees_responses=False)
    wait_until(lambda: receiver.heard)
    time.sleep(0.3)
    expose(gate, "/.env")
    wait_until(lambda: len(receiver.heard) > 1)
    assert [event["event"] for each in receiver.heard for event in each["events"]] == ["feed_failing", "exposure"]


def test_a_dead_memory_is_announced_once(receiver, worker, tmp_path):
    worker()
    memory = tmp_path / "memory.db"
    memory.rename(tmp_path / "sound.db")
    (tmp_path / "broken.db").write_text("no database" * 100)
    (tmp_path / "broken.db").replace(memory)
    wait_until(lambda: receiver.heard)
    time.sleep(0.5)
    (tmp_path / "sound.db").replace(memory)
    assert [event["event"] for each in receiver.heard for event in each["events"]] == ["memory_failing"]
    assert "not a database" in receiver.heard[0]["text"]


def test_a_forked_worker_announces(receiver, worker):
    gate = worker(memory=":memory:")
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            expose(gate, "/.env")
            os.read(reader, 1)
        finally:
            os._exit(0)
    try:
        assert wait_until(lambda: paths(receiver)) == ["/.env"]
    finally:
        os.write(writer, b"x")
        os.waitpid(child, 0)


@pytest.mark.parametrize("url", ["hooks.example/s3cret", "file:///s3cret", "https://host:port/s3cret"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match=r"^webhook must be a URL that starts with https:// or http://$"):
        Webhook(None, url)
