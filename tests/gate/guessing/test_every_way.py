"""Django's real login and HTTP Basic, in every way of running the gate."""

import contextlib
import itertools
import os
import re
import subprocess
import sys

import httpx
import pytest

from flygate import Gate
from tests.servers import free_port, running, uvicorn, wait_until
from tests.web.apps import GUNICORN_ENV, ROOT
from tests.web.gateway.rig import feed, gateway, proxy

SITE = "tests.gate.guessing.sign_in_site"
PASSWORD = "correct horse"
LOGIN = "/accounts/login/"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
COLLEAGUE = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 Version/18.5 Safari/605.1.15"
_addresses = (f"127.0.3.{number}" for number in itertools.count(1))


def gunicorn(app, port, env):
    command = [sys.executable, "-m", "gunicorn", f"{SITE}:{app}", f"--bind=127.0.0.1:{port}", "--timeout=120"]
    return running([*command, "--graceful-timeout=1"], port, env | GUNICORN_ENV, ROOT)


@pytest.fixture(scope="module")
def users(tmp_path_factory):
    env = {"USERS_DB": str(tmp_path_factory.mktemp("users") / "users.db")}
    subprocess.run([sys.executable, "-m", SITE], env=os.environ | env, cwd=ROOT, check=True)
    return env


@pytest.fixture(scope="module")
def origin(users):
    port = free_port()
    with gunicorn("application", port, users):
        yield port


@pytest.fixture(scope="module", params=["asgi", "wsgi", "reverse proxy", "nginx", "caddy", "traefik"])
def site(request, users, origin, tmp_path_factory):
    """Its URL, and the gate's memory."""
    folder = tmp_path_factory.mktemp("site")
    memory = folder / "memory.db"
    env = users | {"FLYGATE_MEMORY": memory}
    port = free_port()
    with contextlib.ExitStack() as stack:
        if request.param == "asgi":
            stack.enter_context(uvicorn(f"{SITE}:behind_asgi", port, "--factory", env=env, cwd=ROOT))
        elif request.param == "wsgi":
            stack.enter_context(gunicorn("behind_wsgi()", port, env))
        elif request.param == "reverse proxy":
            stack.enter_context(gateway(f"--upstream=http://127.0.0.1:{origin}", port=port, memory=memory))
        else:
            gate = stack.enter_context(gateway(f"--forward-auth={request.param}", memory=memory))
            port = stack.enter_context(proxy(request.param, folder, gate.port, origin))
            stack.enter_context(feed(gate, folder))
        yield f"http://127.0.0.1:{port}", memory


@pytest.fixture
def address():
    return next(_addresses)


@pytest.fixture
def visitor(site, address):
    with contextlib.ExitStack() as stack:

        def connect(user_agent):
            transport = httpx.HTTPTransport(local_address=address, verify=False)
            headers = {"user-agent": user_agent, "accept": "text/html"}
            return stack.enter_context(httpx.Client(base_url=site[0], transport=transport, headers=headers, timeout=60))

        yield connect


def sign_in(client, password):
    assert client.get(LOGIN).status_code == 200
    form = {"username": "ada", "password": password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    return client.post(LOGIN, data=form)


def call(client, password):
    return client.get("/api/user", auth=("ada", password))


def guess_until_held(attempt, client):
    """A log takes a moment to reach the gate, so the guesser goes on meanwhile."""
    guesses = (attempt(client, f"guess {number}") for number in itertools.count())
    assert 429 not in [answer.status_code for answer in itertools.islice(guesses, 10)]
    return wait_until(lambda: (answer := next(guesses)).status_code == 429 and answer, timeout=30)


def test_a_guesser_at_the_form_is_held_until_it_is_forgotten_and_nobody_else(site, visitor, address):
    guesser = visitor(BROWSER)
    held = guess_until_held(sign_in, guesser)
    assert 0 < int(held.headers["retry-after"]) <= 60
    assert re.search(r"sign.in", held.text, re.IGNORECASE)
    assert guesser.get("/").status_code == 200
    assert sign_in(guesser, PASSWORD).status_code == 429

    colleague = visitor(COLLEAGUE)
    assert [sign_in(colleague, f"typo {number}").status_code for number in range(5)] == [200] * 5
    assert sign_in(colleague, PASSWORD).status_code == 302
    assert colleague.get("/").text == "Hello, ada"

    with Gate(memory=site[1], background=False) as operator:
        assert wait_until(
            lambda: (
                operator.sync()
                or operator.explain(LOGIN, BROWSER, address, method="POST")["reason"] == "password-guessing"
            )
        )
        assert operator.forget(address)
    wait_until(lambda: sign_in(guesser, PASSWORD).status_code == 302, timeout=20)


def test_a_guesser_of_basic_passwords_is_held_and_an_app_with_a_stale_one_is_not(visitor):
    app = visitor("Calendar/1.0")
    assert {call(app, "stale").status_code for _ in range(20)} == {401}
    held = guess_until_held(call, visitor("curl/8.5.0"))
    assert 0 < int(held.headers["retry-after"]) <= 60
    assert call(app, "stale").status_code == 401
    assert call(app, PASSWORD).status_code == 200
