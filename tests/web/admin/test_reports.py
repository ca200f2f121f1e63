import pytest
from prometheus_client.parser import text_string_to_metric_families

from flygate import Gate
from flygate.web.admin import reports


@pytest.fixture
def other_worker(memory):
    with Gate(memory=memory) as gate:
        yield gate


def samples(api):
    families = text_string_to_metric_families(api.get("metrics").text)
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


def patterns(api, query):
    return [decision["pattern"] for decision in api.get(f"decisions?{query}").json()["decisions"]]


def test_stats_and_metrics_add_up_all_workers(api, site, other_worker):
    site.get("/about")
    site.get("/.env")
    api.post("punish", json={"path": "/old-panel/setup.cfm"})
    for _ in range(300):
        other_worker.judge("/.git/config")
    other_worker.sync()
    other_worker.sync()
    stats = api.get("stats").json()
    assert (stats["requests"], stats["allowed"], stats["denied"], stats["reasons"]["secret"]) == (302, 1, 301, 301)
    assert [sum(minute[name] for minute in stats["timeline"]) for name in ("allowed", "denied")] == [1, 301]
    assert sorted(worker["requests"] for worker in stats["workers"]) == [2, 300]
    assert len({worker["synapses"] for worker in stats["workers"]}) == 1
    assert (stats["known_pages"], stats["lessons"], stats["storage"]["ok"], stats["fed"]) == (1, 1, True, True)
    found = samples(api)
    assert (found["flygate_requests_total", "deny", "secret"], found["flygate_lessons",]) == (301, 1)


def test_with_storage_down_stats_say_so_and_count_this_worker(api, site, damaged):
    with damaged():
        site.get("/.env")
        stats = api.get("stats").json()
        assert (stats["covers"], stats["denied"], stats["storage"]["ok"]) == ("this worker", 1, False)
        assert "not a database" in stats["storage"]["error"]
        assert api.get("decisions").status_code == 503
        found = samples(api)
        assert found["flygate_storage_up",] == 0
        assert "flygate_requests_total" not in {name for name, *_ in found}
    assert api.get("stats").json()["covers"] == "all workers"


def test_stats_say_whether_a_forward_auth_gate_is_fed(memory):
    with Gate(memory=memory, sees_responses=False) as gate, Gate(memory=memory, background=False) as learner:
        assert not reports.stats(gate).fed
        learner.announce_feed()
        learner.sync()
        assert reports.stats(gate).fed


def test_a_denial_is_found_by_the_id_that_the_reader_saw(api, site):
    reference = site.get("/.env?key=private").headers["x-flygate-id"]
    site.get("/.git/config")
    answer = api.get(f"decisions?id={reference}")
    assert [(each["pattern"], each["reason"]) for each in answer.json()["decisions"]] == [("/.env", "secret")]
    assert "private" not in answer.text
    assert "127.0.0.1" not in answer.text


def test_decisions_come_from_all_workers_newest_first_and_can_be_filtered(api, gate, other_worker):
    gate.judge("/first", "Reader", "198.51.100.1", now=2e9)
    other_worker.judge("/.env", "Scanner", "203.0.113.7", now=2e9 + 1)
    gate.judge("/third", "Reader", "198.51.100.1", now=2e9 + 2)
    other_worker.sync()
    assert patterns(api, "") == ["/third", "/.env", "/first"]
    assert patterns(api, "limit=1") == patterns(api, "since=2000000002") == patterns(api, "q=THIRD") == ["/third"]
    assert patterns(api, "verdict=allow") == patterns(api, "client=198.51.100.1") == ["/third", "/first"]
    assert patterns(api, "verdict=deny") == patterns(api, "reason=secret") == patterns(api, "q=scanner") == ["/.env"]


def test_a_novel_path_is_offered_once_and_until_it_has_a_lesson(api, gate):
    for _ in range(3):
        gate.judge("/never-seen")
    assert patterns(api, "review=novel") == ["/never-seen"]
    api.post("reward", json={"path": "/never-seen"})
    assert patterns(api, "review=novel") == []


def test_borderline_is_what_smell_decided_or_nearly_did(api, gate):
    api.post("punish", json={"path": "/old-panel/setup.cfm"})
    lookalike, partly_bad = "/site/old-panel/setup.cfm", "/one/setup.cfm"
    for number, path in enumerate(["/old-panel/setup.cfm", "/.env", "/about", lookalike, lookalike, partly_bad]):
        gate.judge(path, "", f"203.0.113.{number}")
    found = api.get("decisions?review=borderline").json()["decisions"]
    assert [(each["pattern"], each["verdict"]) for each in found] == [(partly_bad, "allow"), (lookalike, "deny")]
