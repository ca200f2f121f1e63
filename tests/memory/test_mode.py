"""The mode is what the operator last chose, and a gate that cannot know it denies only secrets."""

import functools
import random

import pytest

from flygate import FlyGate, Gate
from flygate.web.gateway.app import Gateway
from tests.memory.traffic import PROBE, SCANNER, live_a_little, settle, visit


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_switches_restarts_and_deploys_ends_in_the_last_choice(worker, seed):
    dice, configured, chosen = random.Random(seed), "shadow", "shadow"
    gate = worker(mode=configured)
    for _ in range(30):
        mode = dice.choice(["enforce", "shadow"])
        if dice.random() < 0.4:
            gate.switch_mode(chosen := mode)
        else:
            gate.close()
            gate = worker(mode=mode)
            configured, chosen = mode, chosen if mode == configured else mode
        assert gate.mode == chosen


def test_a_rollback_to_shadow_does_not_revive_a_switch_to_enforce(worker):
    worker(mode="shadow").switch_mode("enforce")
    redeployed = worker()
    visit(redeployed, "/")
    redeployed.sync()
    assert worker(mode="shadow").mode == "shadow"


@pytest.mark.parametrize("switch_off", [Gate, functools.partial(FlyGate, None)], ids=["gate", "middleware"])
@pytest.mark.parametrize(("configured", "switched"), [("shadow", "enforce"), ("enforce", "shadow")])
def test_off_ends_a_switch_to_enforce_and_not_one_to_shadow(storage, worker, switch_off, configured, switched):
    worker(mode=configured).switch_mode(switched)
    switch_off(mode="off", memory=storage.location)
    assert worker(mode=configured).mode == "shadow"


def test_off_needs_no_memory(storage, worker):
    worker()
    with storage.damaged():
        assert FlyGate(None, mode="off", memory=storage.location).gate is None


def test_a_gateway_ends_a_switch_before_its_first_request(storage, worker, monkeypatch):
    worker(mode="shadow").switch_mode("enforce")
    monkeypatch.setenv("FLYGATE_FORWARD_AUTH", "nginx")
    Gateway(memory=storage.location).gate.close()
    assert worker(mode="shadow").mode == "shadow"


def test_a_gate_that_starts_under_a_switch_says_so(worker, caplog):
    worker(mode="shadow").switch_mode("enforce")
    worker(mode="shadow")
    assert caplog.text.count("The mode is enforce, not shadow") == 1


def test_a_script_or_a_command_ends_no_switch(storage, worker):
    worker(mode="shadow").switch_mode("enforce")
    worker().punish(PROBE)
    with Gate(memory=storage.location, mode="enforce", background=False) as learner:
        visit(learner, "/")
    assert worker(mode="shadow").mode == "enforce"


def test_during_a_deploy_old_workers_keep_their_mode_and_a_switch_reaches_all(worker):
    old = worker(mode="enforce")
    old.switch_mode("shadow")
    new = worker(mode="shadow")
    settle(old, new)
    assert (old.mode, new.mode) == ("shadow", "shadow")
    trial = worker(mode="enforce")
    settle(new, trial)
    assert (new.mode, trial.mode) == ("shadow", "enforce")
    new.switch_mode("shadow")
    settle(old, trial)
    assert (old.mode, trial.mode) == ("shadow", "shadow")


def test_until_it_has_read_its_memory_a_gate_denies_only_named_secrets(storage, worker):
    first = worker()
    first.reward("/shell.php")
    first.switch_mode("shadow")
    with storage.down():
        gate = worker()
        for name in "one", "two", "three", "four":
            visit(gate, f"/posts/{name}")
        probes = "/.env", "/wp-login.php", "/xmlrpc.php", "/backup.sql", "/shell.php", "/admin.php"
        assert [visit(gate, path, 404, SCANNER).denied for path in probes] == [True, *[False] * 5]
        assert not gate.health()["storage"]["read"]
    gate.sync()
    assert (gate.mode, visit(gate, "/shell.php", 404, SCANNER).reason) == ("shadow", "rewarded")


def test_a_decision_says_whether_it_was_enforced_and_the_counts_add_up(worker):
    first, second = worker(mode="shadow"), worker(mode="shadow")
    live_a_little(first)
    first.punish(PROBE)
    before, shadowed = first.stats(), first.judge("/.env")
    first.switch_mode("enforce")
    second.sync()
    enforced = second.judge(PROBE)
    second.sync()
    assert [first.decisions(id=verdict.id)[0]["enforced"] for verdict in (shadowed, enforced)] == [False, True]
    stats = first.stats()
    assert (stats["denied"] - before["denied"], stats["denied"] - stats["unenforced"]) == (2, 1)
    assert sum(stats["denied_by_reason"].values()) == stats["denied"]
    for name in "allowed", "denied", "unenforced":
        assert sum(minute[name] for minute in stats["timeline"]) == stats[name]


def test_a_commands_gate_reports_on_the_server_and_switches_it_for_good(storage, worker):
    server = worker(mode="shadow", sees_responses=False)
    denial = server.judge("/.env")
    server.sync()
    with Gate(memory=storage.location, background=False) as command:
        stats = command.stats()
        assert (stats["mode"], stats["sees_responses"], stats["fed"]) == ("shadow", False, False)
        assert (command.health()["ok"], [each["requests"] for each in stats["workers"]]) == (False, [1])
        assert [decision["id"] for decision in command.decisions()] == [denial.id]
        command.switch_mode("enforce")
        assert command.mode == "enforce"
    server.announce_feed()
    server.sync()
    assert server.mode == worker(mode="shadow", sees_responses=False).mode == "enforce"
    with Gate(memory=storage.location, background=False) as command:
        assert command.health()["ok"]
