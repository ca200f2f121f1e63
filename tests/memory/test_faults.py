"""The gate keeps judging whatever its storage does, says so, and catches up."""

import asyncio
import threading
import time

import httpx
import pytest

from flygate import FlyGate
from flygate.errors import StorageError
from flygate.memory.ledger import Entry
from server.demo_blog import blog
from tests.gate.site import DAY
from tests.memory.storages import FAULTS
from tests.memory.traffic import (
    PROBE,
    SCANNER,
    TOKEN,
    knows,
    live_a_little,
    refused,
    scan,
    settle,
    standing,
    state,
    visit,
)
from tests.servers import wait_until


def site_behind(gate):
    """Returns a function that sends one request, in this thread: a POST if it has a body."""
    transport = httpx.ASGITransport(FlyGate(blog, gate=gate, admin_token=TOKEN))
    client = httpx.AsyncClient(
        transport=transport, base_url="http://site", headers={"authorization": f"Bearer {TOKEN}"}
    )
    return lambda path, json=None: asyncio.run(client.request("POST" if json else "GET", path, json=json))


@pytest.mark.parametrize("fault", [*FAULTS, "stuck"])
def test_it_judges_says_so_refuses_lessons_and_catches_up(storage, worker, fault, caplog, monkeypatch):
    if fault == "stuck":
        monkeypatch.setattr("flygate.memory.sqlite.TIMEOUT", 0.1)
        monkeypatch.setattr("flygate.memory.redis_client.TIMEOUT", 1)
    gate = worker()
    ask = site_behind(gate)
    live_a_little(gate)
    ask("/_flygate/punish", json={"path": PROBE}).raise_for_status()
    caplog.clear()
    with getattr(storage, fault)():
        assert [ask(path).status_code for path in ("/about", PROBE, "/.env")] == [200, 403, 403]
        visit(gate, "/posts/five")
        denial = scan(gate, "203.0.113.99")
        refusal = ask("/_flygate/punish", json={"path": "/refused.cfm"})
        assert (refusal.status_code, storage.location in refusal.json()["error"]) == (503, True)
        assert not ask("/_flygate/stats").json()["storage"]["ok"]
    assert ask("/_flygate/stats").json()["storage"]["ok"]
    assert [record.levelname for record in caplog.records if record.name == "flygate"] == ["ERROR", "WARNING"]
    other = worker()
    site_behind(other)("/about")  # It learns the app's routes.
    assert state(other) == state(gate)
    assert knows(other, "/posts/five")
    assert [lesson.path for lesson in other.lessons()] == [PROBE]
    assert standing(other, "203.0.113.99") == "caught probing"
    assert denial.id in [decision["id"] for decision in other.decisions()]


@pytest.mark.parametrize("fault", ["down", "damaged"])
def test_a_gate_that_starts_without_its_storage_catches_up_by_itself(storage, worker, fault):
    first = worker()
    first.punish(PROBE)
    with getattr(storage, fault)():
        gate = worker(running=True)
        assert not gate.health()["ok"]
        assert (visit(gate, "/.env", client=SCANNER).denied, visit(gate, "/about").denied) == (True, False)
        gate._syncer.lock.acquire()  # Repairs are not atomic.
    gate._syncer.lock.release()
    wait_until(lambda: gate.judge(PROBE).denied and knows(worker(), "/about"))


def test_no_request_waits_for_storage(worker, monkeypatch):
    gate, reached, released = worker(running=True), threading.Event(), threading.Event()
    ask = site_behind(gate)

    def hang(*_):
        assert threading.current_thread().name == "flygate"
        reached.set()
        released.wait(60)
        raise StorageError("it took too long")

    for method in "read", "write", "scan", "compact":
        monkeypatch.setattr(gate._syncer.store, method, hang)
    assert reached.wait(30)
    answers = [ask(path).status_code for path in ("/", "/about", "/missing", "/old/page.html", "/.env")]
    assert (answers, gate._syncer.trouble) == ([200, 200, 404, 404, 403], None)
    released.set()


def test_what_waits_for_a_full_store_is_bounded(storage, worker):
    gate = worker()
    with storage.full():
        for number in range(5000):
            last = visit(gate, "/.env", client=f"10.0.{number >> 8}.{number & 255}")
            if number % 200 == 199:
                with pytest.raises(StorageError):
                    gate.sync()
    gate.sync()
    assert storage.size() < 3000
    assert gate.decisions()[0]["id"] == last.id


@pytest.mark.parametrize("loss", ["restore", "empty"])
def test_workers_give_back_what_the_store_has_lost(storage, worker, loss):
    first, second = worker(), worker()
    undone = first.punish("/undone.cfm")
    first.switch_mode("enforce")
    storage.back_up()
    live_a_little(first)
    first.punish(PROBE)
    first.undo(undone.id)
    first.switch_mode("shadow")
    settle(first, second)
    before = state(first)
    getattr(storage, loss)()
    late = worker()  # It writes before the others have noticed.
    newer = late.punish("/newer.cfm")
    settle(first, second, late)
    assert state(first) == state(second) == state(late) == state(worker())
    late.undo(newer.id)
    assert state(late) == before


def test_what_was_undone_after_the_loss_is_not_given_back(storage, worker):
    first, second = worker(), worker()
    storage.back_up()
    lesson = first.punish(PROBE)
    second.sync()
    storage.restore()
    assert first.undo(lesson.id)
    settle(second, first)
    assert second.lessons() == worker().lessons() == []


@pytest.mark.parametrize("storage", ["redis"], indirect=True)
def test_with_the_documented_settings_redis_keeps_a_lesson_through_a_crash(storage, worker):
    storage.close()
    storage.start("--appendonly", "yes", "--appendfsync", "always")
    outcome = worker().punish(PROBE)
    assert (outcome.durable, [text for text in outcome.warnings if "durable" in text]) == (True, [])
    storage.close()
    storage.start("--appendonly", "yes")
    assert worker().judge(PROBE).denied


@pytest.fixture
def clock(monkeypatch):
    """`clock(days)` sets the wall clock that far from the truth."""
    real = time.time
    return lambda days: monkeypatch.setattr("time.time", lambda: real() + days * DAY)


@pytest.mark.parametrize("days", [-400, -0.5, 400])
def test_a_clock_that_jumps_and_returns_costs_nothing(worker, clock, days, monkeypatch):
    monkeypatch.setattr("flygate.gate.tuning.COMPACT_EVERY", 1 << 60)
    gate = worker()
    live_a_little(gate)
    gate.punish(PROBE)
    gate.punish("/brief.aspx", expires=time.time() + DAY)
    before = state(gate)
    clock(days)
    gate.sync()
    assert not gate.judge("/posts/one", "Firefox", "198.51.100.2").denied
    assert (gate.judge("/brief.aspx").reason == "punished") == (days < 0)
    reward = gate.reward(PROBE)
    assert not gate.judge(PROBE).denied
    clock(0)
    again = gate.punish(PROBE)
    assert gate.judge(PROBE, client="203.0.113.50").denied
    assert gate.undo(reward.id) == gate.undo(again.id) is True
    assert state(gate) == state(worker())
    assert state(gate)[:2] == before[:2]


def test_a_client_is_forgotten_though_the_clock_was_set_back(worker, clock):
    gate = worker()
    visit(gate, "/.env", client=SCANNER, agent="Scanner")
    clock(-0.001)
    assert gate.forget(SCANNER)
    assert standing(gate) == standing(worker()) == "new"


def test_a_new_worker_does_not_take_in_what_the_others_have_let_fade(worker, clock):
    gate = worker()
    live_a_little(gate)
    assert refused(worker())
    clock(20)
    gate.sync()
    assert knows(gate, "/posts/one")
    assert not refused(gate)
    assert state(worker()) == state(gate)


@pytest.mark.parametrize(("other_pages", "expected"), [(0, [15]), (40_000, [4, 5])])
def test_only_a_large_site_stores_a_page_less_often_than_it_renews_it(store, worker, clock, other_pages, expected):
    store.write([Entry("page", f"/archive/{number}", time.time()) for number in range(other_pages)])
    gate = worker()
    times_stored = set()
    for day in range(0, 45, 3):
        clock(day)
        live_a_little(gate)
        times_stored |= {entry.value for entry in store.scan("page", 99) if entry.key == "/posts/one"}
    assert len(times_stored) in expected
    clock(42 + 14)
    assert knows(worker(), "/posts/one")


@pytest.mark.parametrize("ending", ["a day passes", "it closes", "it exits"])
def test_a_stored_pages_new_date_waits_for_the_others_but_is_not_lost(store, worker, clock, ending):
    def days_stored():
        return round((max(entry.value for entry in store.scan("page", 99) if entry.key == "/posts/one") - start) / DAY)

    start = time.time()
    gate = worker()
    live_a_little(gate)
    clock(5)
    gate.sync()
    live_a_little(gate)
    assert days_stored() == 0
    day = 6 if ending == "a day passes" else 5
    clock(day)
    {"a day passes": gate.sync, "it closes": gate.close, "it exits": gate._syncer.before_exit}[ending]()
    assert days_stored() == day
