"""Real processes: servers with several workers, forks, and kill -9."""

import itertools
import os
import random
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from flygate import Gate
from server.demo_blog import PAGES
from tests import servers
from tests.gate.site import CHROME
from tests.memory.traffic import PROBE, SCANNER, SECRETS, TOKEN, live_a_little

SERVERS = {
    "uvicorn": "uvicorn --workers 2 --timeout-worker-healthcheck 60 --timeout-keep-alive 600 --port {}",
    "gunicorn": "gunicorn --preload -w 2 -k uvicorn.workers.UvicornWorker --keep-alive 600 --bind 127.0.0.1:{}",
}

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def to_each_worker(port, stack):
    """A connection stays with the worker that accepted it."""
    clients = {}

    def connect():
        limits = httpx.Limits(keepalive_expiry=None)
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, verify=False, limits=limits)
        client.headers["authorization"] = f"Bearer {TOKEN}"
        stack.addfinalizer(client.close)
        if clients.setdefault(client.get("/_flygate/circuit").headers["x-process"], client) is not client:
            client.close()
        return len(clients) == 2

    servers.wait_until(connect, servers.START_TIMEOUT)
    return clients


@pytest.mark.parametrize("server", SERVERS)
def test_all_workers_of_a_server_share_lessons_news_and_figures(storage, server, request, tmp_path):
    pytest.importorskip(server)
    port = servers.free_port()
    command = [sys.executable, "-m", *SERVERS[server].format(port).split(), "tests.memory.app:app"]
    memory = os.path.relpath(storage.location, tmp_path) if os.path.isabs(storage.location) else storage.location
    settings = {"FLYGATE_MEMORY": memory, "FLYGATE_ADMIN_TOKEN": TOKEN, "PYTHONPATH": Path(__file__).parents[2]}
    with servers.running(command, port, env=settings | {"HOME": tmp_path}, cwd=tmp_path) as process:
        (_, first), (second_id, second) = to_each_worker(port, request).items()

        def second_denies(path, client):
            answer = second.get(path, headers={"x-forwarded-for": client})
            return (answer.status_code, answer.headers["x-process"]) == (403, second_id)

        assert f"memory is {storage.location}" in process.output()
        assert {first.get(path, headers={"x-forwarded-for": SCANNER}).status_code for path in SECRETS} == {403}
        asked = {"path": "/x", "client": SCANNER, "user_agent": first.headers["user-agent"]}
        servers.wait_until(lambda: "caught probing" in second.post("/_flygate/explain", json=asked).text)
        lesson = first.post("/_flygate/punish", json={"path": "/about", "force": True}).raise_for_status().json()
        servers.wait_until(lambda: second_denies("/about", "198.51.100.1"))
        first.delete(f"/_flygate/lessons/{lesson['id']}").raise_for_status()
        servers.wait_until(lambda: not second_denies("/about", "198.51.100.1"))

        def synapses():
            return [worker["synapses"] for worker in first.get("/_flygate/stats").json()["workers"]]

        servers.wait_until(lambda: len(seen := synapses()) == 2 and len(set(seen)) == 1)
        assert "Traceback" not in process.output()


def test_two_workers_list_an_address_for_bouncers_until_either_has_a_reader_there(storage, request, tmp_path):
    port, key = servers.free_port(), "a-key-that-only-bouncers-have"
    command = [sys.executable, "-m", *SERVERS["uvicorn"].format(port).split(), "tests.memory.app:app"]
    settings = {"FLYGATE_MEMORY": storage.location, "FLYGATE_ADMIN_TOKEN": TOKEN, "FLYGATE_BOUNCER_KEY": key}
    with servers.running(command, port, env=settings, cwd=Path(__file__).parents[2]):
        first, second = workers = to_each_worker(port, request).values()

        for each in workers:
            del each.headers["authorization"]  # Whoever sends credentials may be the owner of those files.

        def streams(part):
            answers = (each.get("/_flygate/v1/decisions/stream", headers={"x-api-key": key}).json() for each in workers)
            return [[decision["value"] for decision in answer[part] or ()] for answer in answers]

        for each in workers:  # Each lists it, unless it hears of the other's listing first.
            assert {each.get(path, headers={"x-forwarded-for": SCANNER}).status_code for path in SECRETS} == {403}
        servers.wait_until(lambda: streams("new") == [[SCANNER]] * 2)
        assert [listing.address for listing in Gate.copy_of(storage.location).listed_addresses()] == [SCANNER]
        for path in PAGES:
            second.get(path, headers={"x-forwarded-for": SCANNER, "user-agent": CHROME}).raise_for_status()
        servers.wait_until(lambda: streams("deleted") == [[SCANNER]] * 2)
        servers.wait_until(lambda: not Gate.copy_of(storage.location).listed_addresses())
        assert first.get("/_flygate/v1/addresses", headers={"x-api-key": key}).text == ""


@pytest.mark.parametrize("patches_itself", ["", "yes"])
def test_gevents_workers_sync_after_a_preload_and_log_no_traceback(storage, patches_itself):
    pytest.importorskip("gevent")
    port = servers.free_port()
    options = f"--preload -w 2 -k gevent --graceful-timeout 1 --bind 127.0.0.1:{port}".split()
    command = [sys.executable, "-m", "gunicorn", *options, "tests.memory.wsgi_app:app"]
    settings = {"FLYGATE_MEMORY": storage.location, "FLYGATE_ADMIN_TOKEN": TOKEN, "PATCHES_ITSELF": patches_itself}
    with (
        servers.running(command, port, env=settings, cwd=Path(__file__).parents[2]) as process,
        Gate(memory=storage.location, background=False) as operator,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"connection": "close"}, timeout=30) as client,
    ):
        assert client.get("/about").status_code == 200
        assert client.get("/_flygate/stats", headers={"authorization": f"Bearer {TOKEN}"}).json()["storage"]["ok"]
        operator.punish("/about", force=True)
        denials = {}

        def both_deny():
            answer = client.get("/about")
            if answer.status_code == 403:
                denials.setdefault(answer.headers["x-process"], answer.headers["x-flygate-id"])
            return len(denials) == 2

        servers.wait_until(both_deny)
        servers.wait_until(lambda: all(operator.decisions(id=each) for each in denials.values()))
        for worker_id in denials:  # As `--max-requests` ends them, with all the time that they need.
            os.kill(int(worker_id), signal.SIGTERM)
        servers.wait_until(lambda: process.output().count("Worker exiting") >= 2)
        servers.stop(process)
        assert "Traceback" not in process.output()


def in_a_child(work):
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return child


def test_threads_that_fork_at_once_leave_each_child_a_working_gate(worker):
    gate = worker(running=True)
    gate.punish(PROBE)

    def fork_and_teach(number):
        gate.decisions()
        child = in_a_child(lambda: (signal.alarm(60), gate.punish(f"/{'abcdefgh'[number]}.cfm")))
        return os.waitpid(child, 0)[1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fork_and_teach, range(8))) == [0] * 8
    servers.wait_until(lambda: len(gate.lessons()) == 9)


def test_a_fork_does_not_wait_for_storage_that_hangs(storage, worker, monkeypatch):
    monkeypatch.setattr("flygate.memory.sqlite.TIMEOUT", 600)
    monkeypatch.setattr("flygate.memory.redis_client.TIMEOUT", 300)
    gate = worker(running=True)
    with ThreadPoolExecutor(2) as pool, storage.stuck():
        lesson = pool.submit(gate.punish, PROBE)
        time.sleep(0.3)
        child = pool.submit(in_a_child, lambda: gate.judge("/.env")).result(60)
        assert (os.waitpid(child, 0)[1], lesson.done()) == (0, False)
    assert gate.lessons() == [lesson.result().lesson]


def test_no_acknowledged_lesson_or_undo_is_lost_in_100_rounds_of_kill_9(storage):
    with Gate(memory=storage.location, background=False) as warm:
        live_a_little(warm)
        warm.undo(warm.punish(PROBE).id)
    dice, held, undone = random.Random(0), set(), set()

    def teach(pipe):
        gate = Gate(memory=storage.location)
        for number in itertools.count():
            lesson = gate.punish(client=f"2001:db8:{os.getpid() & 0xFFFF:x}:{number:x}::/64", note="x" * 900).id
            if number % 2:
                gate.undo(lesson)
            os.write(pipe, f"{'-' if number % 2 else '+'}{lesson}\n".encode())

    for turn in range(100):
        output, pipe = os.pipe()
        child = in_a_child(lambda pipe=pipe: teach(pipe))
        os.close(pipe)
        with open(output) as answers:
            try:
                lines = [answers.readline() for _ in range(1 + turn % 2)]
                time.sleep(dice.uniform(0, 0.03))
            finally:
                os.kill(child, signal.SIGKILL)
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
            for line in lines + answers.readlines():
                (held if line[0] == "+" else undone).add(line[1:].strip())
    stored = {lesson.id for lesson in Gate.copy_of(storage.location).lessons()}
    assert len(held) >= 100
    assert undone
    assert (held - stored, undone & stored) == (set(), set())
