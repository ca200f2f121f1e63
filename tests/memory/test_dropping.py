"""Nothing that the gate taught itself stands between the operator and a lesson."""

import time

import numpy as np
import pytest

from flygate.errors import InputError, StorageError
from flygate.gate import Lesson
from flygate.memory.ledger import Entry
from tests.memory.traffic import PAGES, PROBE, knows, live_a_little, scan, settle


class Marked(str):
    """As Django's safe strings are."""


def dropped(gate):
    return gate.health()["storage"]["dropped"]


def test_a_bad_entry_of_any_self_taught_kind_is_counted_once_and_the_rest_is_read(store, worker, caplog):
    gate = worker()
    kinds = sorted(set(gate._replica.limits) - {"linked"} | {"bookmark", "forgotten"})  # That one has only a key.
    store.write([Entry(kind, "bad", {"what": ["nobody", "expects"]}) for kind in kinds])
    live_a_little(gate)
    gate.punish(PROBE)
    for each in gate, worker():
        for _ in range(2):
            assert (each.stats()["storage"]["ok"], each.continues()) == (True, [])
            assert "bad" not in [decision["id"] for decision in each.decisions()]
        assert (dropped(each), knows(each, PAGES[0]), each.judge(PROBE).reason) == (len(kinds), True, "punished")
    assert caplog.text.count("Dropped a self-taught entry") == 2 * len(kinds)


def test_an_entry_that_is_no_json_is_dropped_too(storage, worker):
    first = worker()
    first.punish(PROBE)
    live_a_little(first)
    storage.cut_short("page")
    gate = worker()
    assert (gate.health()["ok"], dropped(gate), gate.judge(PROBE).reason) == (True, len(PAGES), "punished")


def test_a_damaged_lesson_is_never_dropped_in_silence(storage, worker):
    worker().punish(PROBE)
    storage.cut_short("lesson")
    gate = worker()
    assert not gate.health()["ok"]
    with pytest.raises(StorageError, match="damaged: lesson"):
        gate.sync()


def test_numpys_numbers_and_subclasses_of_str_are_stored_as_plain_ones(worker):
    first = worker()
    second = worker()
    now = np.float64(time.time())
    denial = first.judge(Marked("/.env"), Marked("Scanner"), Marked("203.0.113.7"), Marked("GET"), now)
    for client in "198.51.100.1", "198.51.100.2":
        first.observe(first.judge(Marked("/about"), "Firefox", client, now=now), np.int64(200), np.int32(5000))
    lesson = first.punish(Marked(PROBE), note=Marked("why"), expires=now + 60)
    settle(first, second)
    assert second.decisions(id=denial.id)[0]["time"] == now
    assert (knows(second, "/about"), second.judge(PROBE).lesson) == (True, lesson.id)
    assert (dropped(first), dropped(second)) == (0, 0)


@pytest.mark.parametrize("value", [object(), "\ud800", {1j: 1}], ids=["object", "surrogate", "complex key"])
def test_a_value_that_cannot_be_stored_costs_only_itself(worker, value):
    first = worker()
    second = worker()
    first.set_bookmark("access.log", value)
    denial = scan(first)
    first.punish(PROBE)
    settle(first, second)
    assert (first.health()["ok"], dropped(first)) == (True, 1)
    assert (second.judge(PROBE).reason, len(second.decisions(id=denial.id))) == ("punished", 1)


@pytest.mark.parametrize("wrong", [{"note": object()}, {"time": "yesterday"}, {"path": None}, {"time": float("nan")}])
def test_a_lesson_that_could_not_be_read_back_is_refused(worker, wrong):
    gate = worker()
    with pytest.raises(InputError, match="cannot be stored"):
        gate.restore([Lesson("a1", "punish", PROBE, None, "", "api", time.time(), None)._replace(**wrong)])
    assert worker().health()["ok"]


def test_health_is_not_ok_while_a_bug_stops_syncing(worker, monkeypatch):
    gate = worker()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(gate._syncer.store, "read", lambda _: 1 / 0)
        gate.sync()
    assert (gate.health()["ok"], "ZeroDivisionError" in gate.health()["storage"]["error"]) == (False, True)
    gate.sync()
    assert gate.health()["ok"]
