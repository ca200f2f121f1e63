"""Exposures, uses of Continue, listed addresses and the signing key are shared by all workers."""

from flygate import Gate
from flygate.gate import Exposure
from tests.gate.site import Site
from tests.memory.traffic import SCANNER, settle, visit


def expose(gate, now, path="/.env", status=200, host=""):
    gate.audit(gate.judge(path, "Scanner", SCANNER, now=now, host=host), status, 120)


def test_an_exposures_counts_add_up_across_workers_restarts_and_the_loss_of_the_store(storage, worker):
    first, second = worker(), worker()
    for gate, now in (first, 20.0), (second, 10.0), (first, 30.0):
        expose(gate, now)
        gate.sync()
    expose(first, 40.0, "/.git/config", 404)
    expose(third := worker(), 25.0)
    settle(first, second, third)
    assert first.exposures() == second.exposures() == [Exposure("", "/.env", 4, 10.0, 30.0, "open")]
    storage.empty()
    settle(first, second)
    assert worker().exposures() == [Exposure("", "/.env", 4, 10.0, 30.0, "open")]


def test_a_retracted_or_forgotten_exposure_is_gone_for_all(worker):
    first, second = worker(), worker()
    for gate in first, second:
        expose(gate, 1.0)
        expose(gate, 1.0, "/.git/config")
    settle(first, second)
    first._parts.exposures.retract("", "/.env")
    settle(first, second)
    assert [[each.path for each in gate.exposures()] for gate in (second, worker())] == [["/.git/config"]] * 2
    first.forget()
    second.sync()
    assert second.exposures() == worker().exposures() == []


def test_lessons_give_an_exposure_its_state(worker):
    gate = worker(sites="blog.example")
    for host in "", "blog.example":
        expose(gate, 1.0, host=host)
    closed = gate.close_exposure("/.env", "blog.example")
    assert [(each.site, each.state) for each in gate.exposures()] == [("", "open"), ("blog.example", "closed")]
    gate.publish_exposure("/.env")
    assert (gate.exposures("")[0].state, gate.judge("/.env").denied) == ("public", False)
    gate.undo(closed.id)
    assert gate.stats()["open_exposures"] == 1


def test_each_use_of_continue_is_counted_and_listed_without_private_values(worker):
    first, second = worker(), worker()
    first.note_continue("/sms/+14155550123", "", "abc", "App (ann@example.org)")
    second.note_continue("/shell.php", "", "def", "Firefox")
    first.sync()
    rows = second.continues()
    assert ([row["denial_id"] for row in rows], second.stats()["continued"]) == (["def", "abc"], 2)
    assert [text for text in ("4155550123", "ann@") if text in str(rows)] == []


def test_vouching_lifts_only_a_guess():
    site, asked = Site().read_all(), []
    scanner = site.scan(scanners=3)
    site.gate.punish("/punished")

    def judge(path):
        return site.gate.judge(path, "", scanner, now=site.now, vouch=lambda verdict: not asked.append(verdict.pattern))

    reasons = [judge(path).reason for path in ("/shell.php", "/.env", "/punished", "/about")]
    assert (reasons, asked) == (["continued", "secret", "punished", "known-page"], ["/shell.php"])
    assert site.gate.stats()["reasons"]["continued"] == 1


def test_a_listed_address_reaches_other_workers_and_leaves_the_store_when_it_is_forgotten(storage, worker, monkeypatch):
    monkeypatch.setattr("flygate.gate.firewall.LISTINGS_SETTLE", 0)
    first, second = worker(), worker()
    first.reward(client="192.0.2.0/24")
    for client in SCANNER, "192.0.2.1":
        for path in "/.env", "/.git/config", "/.aws/credentials":
            visit(first, path, 404, client, "Scanner")
    settle(first, second)
    assert [each.address for each in second.listed_addresses()] == [SCANNER]
    assert second.forget(SCANNER)
    first.sync()
    assert (first.listed_addresses(), SCANNER.encode() in storage.contents()) == ([], False)


def test_workers_on_one_memory_share_a_signing_key(worker):
    assert worker().signing_key == worker().signing_key != Gate(memory=":memory:", background=False).signing_key
