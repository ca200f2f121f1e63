"""Workers that share a memory agree, and store nothing private."""

import gc
import random
import threading

import pytest

from flygate import Gate
from flygate.memory.ledger import LIMITS
from tests.gate.site import NAMES
from tests.memory.traffic import PROBE, SCANNER, knows, live_a_little, scan, settle, standing, state, visit
from tests.servers import wait_until


def test_lessons_and_news_of_a_client_reach_a_running_worker(worker):
    first, second = worker(running=True), worker(running=True)
    scan(first)
    wait_until(lambda: standing(second) == "caught probing")
    second.forget(SCANNER)
    wait_until(lambda: standing(first) == "new")
    first.punish(PROBE)
    wait_until(lambda: second.judge(f"/site{PROBE}").denied)


def test_a_mild_miss_in_one_worker_does_not_clear_a_probe_in_another_and_nor_does_a_page(worker):
    first, second = worker(), worker()
    scan(first)
    visit(second, "/missing", 404, SCANNER, "Scanner")
    settle(first, second)
    assert standing(first) == standing(second) == standing(worker()) == "caught probing"
    visit(second, "/", 200, SCANNER, "Scanner")
    settle(first, second)
    assert standing(first) == standing(second) == standing(worker()) == "caught probing"


def test_undo_leaves_every_worker_as_if_the_lesson_had_never_been_given(worker):
    first, second = worker(), worker()
    live_a_little(first)
    first.punish("/other/thing.aspx")
    before = state(first)
    lesson = first.punish(PROBE)
    second.sync()
    assert second._replica.digest() == first._replica.digest() != before[3]
    second.undo(lesson.id)
    first.sync()
    assert state(first) == state(second) == state(worker()) == before


@pytest.mark.parametrize("seed", range(2))
def test_whatever_workers_meet_and_in_whatever_order_they_end_with_the_same_pages_and_lessons(
    worker, seed, monkeypatch
):
    monkeypatch.setitem(LIMITS, "probe", 40)
    monkeypatch.setattr("flygate.gate.tuning.COMPACT_EVERY", 100)
    monkeypatch.setattr("flygate.gate.tuning.PAGES_PER_SYNC", 5)
    dice, gates, given = random.Random(seed), [worker() for _ in range(3)], []
    words = "shop posts admin old panel tools dumps data setup login".split()
    for step in range(1, 1200):
        gate, roll, stem = dice.choice(gates), dice.random(), "/" + "/".join(dice.sample(words, dice.randint(1, 3)))
        if step == 300:
            gate.forget()
        elif roll < 0.05:
            gate._syncer.tick()
        elif roll < 0.06:
            given.append(dice.choice([gate.punish, gate.reward])(f"{stem}.cfm", force=True).id)
        elif roll < 0.065 and given:
            gate.undo(dice.choice(given))
        elif roll < 0.2:
            visit(gate, stem + dice.choice(["", "", "", ".php"]), client=f"198.51.100.{dice.randrange(50)}")
        else:
            visit(gate, stem + dice.choice([".php", ".sql", ".bak"]), 404, f"203.0.113.{dice.randrange(200)}")
    settle(*gates)
    assert gates[0].stats()["known_pages"] > 20
    assert [state(gate) for gate in gates] == [state(worker())] * 3


def test_a_flood_leaves_a_bounded_ledger_even_if_no_worker_lives_long(storage, worker, monkeypatch):
    for kind in LIMITS:
        monkeypatch.setitem(LIMITS, kind, 10)
    monkeypatch.setattr("flygate.gate.tuning.COMPACT_EVERY", 100)
    worker().punish(PROBE)
    for life in range(8):
        gate = worker()
        for number in range(50):
            name = "".join(random.Random(f"{life} {number}").choices("abcdefgh", k=5))
            visit(gate, f"/{name}/.env", 404, f"10.0.{life}.{number}")
            visit(gate, f"/{name}/page", 200, f"10.1.{life}.{number}")
        gate.close()
        assert storage.size() <= 10 * len(LIMITS) + 2
    assert worker().judge(PROBE).denied


def test_in_a_flood_workers_share_one_budget_for_learning(store, worker, monkeypatch):
    monkeypatch.setattr("flygate.gate.tuning.PAGES_PER_SYNC", 20)
    gates, dice = [worker() for _ in range(6)], random.Random(0)
    for number, gate in enumerate(gates * 200):
        visit(gate, f"/posts/{'-'.join(dice.sample(NAMES, 2))}", 200, f"10.0.{number >> 8}.{number & 255}")
    for _ in range(6):
        cursor = store.read(0).cursor
        for gate in gates:
            gate._syncer.tick()
    assert 10 <= sum(entry.kind == "sighting" for entry in store.read(cursor).entries) <= 40


def test_in_a_flood_of_denials_a_readers_is_stored_and_all_are_counted(worker, monkeypatch):
    monkeypatch.setattr("flygate.gate.tuning.DENIALS_AT_ONCE", 5)
    gate = worker()
    gate.punish(PROBE)
    denial = visit(gate, PROBE)
    for _ in range(100):
        visit(gate, "/.env", client=SCANNER)
    stored = [decision["id"] for decision in gate.decisions()]
    assert (len(stored), denial.id in stored, gate.stats()["denied"]) == (5, True, 101)


def test_no_query_token_or_address_is_stored(storage, worker):
    gate = worker()
    token, uuid, mailbox = "k3J9xQ2mV8pL5nR7tY1w", "3f2b8c1e-9a4d-4e7f-b1c2-5d6e7f8a9b0c", "ada.lovelace"
    addresses = ["203.0.113.77", "2001:db8:85a3::8a2e"]
    private = [token, uuid, f"{mailbox}@example.org", *addresses]
    for text in private:
        for number, status in enumerate([200, 404]):
            for path in f"/reset/{text}", f"/a/{text}/b.sql", f"/{text}/.env", f"/find?q=secretquery{text}":
                for agent in f"Robot ({text}) +http://example.org/?q=secretquery", f"robot key_{text}", f"ip/{text}":
                    if not (agent.startswith("ip/") and text == addresses[0]):  # That is how a version is written.
                        visit(gate, path, status, addresses[number], agent)
                gate.sync()
        gate.punish(f"/lesson/{text}?q=secretquery", force=True)
    gate.forget(addresses[0])
    stored = storage.contents().decode("latin-1").lower()
    assert "/{id}/.env" in stored
    assert [text for text in [token, uuid, mailbox, *addresses, "secretquery"] if text.lower() in stored] == []


def test_closing_stores_the_rest(storage):
    with Gate(memory=storage.location) as gate:
        visit(gate, "/about")
    assert knows(Gate.copy_of(storage.location), "/about")


def test_closing_twice_is_harmless_and_the_gate_still_judges(storage):
    for memory in storage.location, ":memory:":
        with Gate(memory=memory) as gate:
            gate.close()
        gate.close()
        assert gate.judge("/.env").denied


def test_the_hosts_garbage_collection_is_left_alone(worker, monkeypatch):
    worker().punish(PROBE)
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("collection was switched off"))
    assert worker().judge(PROBE).denied


def test_a_dropped_gate_takes_its_thread_with_it():
    before = set(threading.enumerate())
    gate = Gate(memory=":memory:")
    (thread,) = set(threading.enumerate()) - before
    del gate
    wait_until(lambda: gc.collect() >= 0 and not thread.is_alive())


def test_a_page_that_two_workers_each_served_once_is_known_to_all_and_then_stored_as_text(store, worker):
    first, second = worker(), worker()
    visit(first, "/posts/one", client="198.51.100.1")
    settle(first, second)
    assert (knows(second, "/posts/one"), store.scan("page", 9)) == (True, [])
    visit(second, "/posts/one", client="198.51.100.2")
    settle(second, first)
    assert [entry.key for entry in store.scan("page", 9)] == ["/posts/one"]


def test_a_writer_is_one_in_every_worker(worker):
    first, second = worker(), worker()
    first.observe(first.judge("/dav/ann/notes.txt", "rclone", "198.51.100.1", "PUT"), 201)
    settle(first, second)
    for gate in second, worker():
        reasons = [gate.judge("/dav/ann/.env", "rclone", f"198.51.100.{number}").reason for number in (1, 2)]
        assert reasons == ["user-content", "secret"]


def test_what_one_worker_served_to_a_scanner_no_other_does(worker):
    first, second = worker(), worker()
    scan(first)
    first.observe(first.judge("/phpinfo.php", "Scanner", SCANNER), 200, 900)
    settle(first, second)
    for gate in second, worker():
        scan(gate, "203.0.113.80")
        assert [each.path for each in gate.exposures()] == ["/phpinfo.php"]
        assert gate.judge("/phpinfo.php", "Scanner", "203.0.113.80").reason == "exposure"
        assert not knows(gate, "/phpinfo.php")
