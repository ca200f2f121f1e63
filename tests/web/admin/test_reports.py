import operator

import pytest
from prometheus_client.parser import text_string_to_metric_families

from flygate import Gate
from flygate.web.admin import reports
from server.demo_blog import PAGES
from tests.servers import wait_until
from tests.web.admin.traffic import (
    SCANNER,
    SIGN_IN,
    expose,
    held_guesser,
    leak,
    list_scanner,
    read_the_blog,
    word_list_runner,
)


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
    assert (stats["known_pages"], stats["lessons"], stats["storage"]["ok"], stats["fed"]) == (len(PAGES), 1, True, True)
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
    denial = site.get("/.env?key=private")
    site.get("/.git/config")
    answer = api.get("decisions", params={"id": denial.text})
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


def test_borderline_is_what_scored_near_the_threshold(api, gate):
    names = "new test setup admin backup login.jsp dump.txt index.php admin.php shell.php".split()
    paths = ["/.env", "/about", *(f"{folder}/{name}" for folder in ("", "/posts", "/old") for name in names)]
    read_the_blog(gate)
    scores = {}
    for number, path in enumerate(paths):
        scores[path] = gate.judge(path, "", f"203.0.113.{number}").score
        gate.sync()
    found = set(patterns(api, "review=borderline"))
    assert {path for path, score in scores.items() if score is not None and abs(score) < 1.9} <= found != set()
    assert {path: scores[path] for path in found if abs(scores[path]) > 2.1} == {}


def test_exposures_are_listed_counted_and_settled(api, gate, site):
    expose(gate, "/.git/config")
    expose(gate, "/.env", times=3)
    found = api.get("exposures").json()["exposures"]
    assert [(each["path"], each["count"]) for each in found] == [("/.env", 3), ("/.git/config", 1)]
    assert samples(api)["flygate_exposures", "", "open"] == api.get("stats").json()["open_exposures"] == 2
    assert api.post("exposures/close", json={"path": "/.ENV"}).json()["kind"] == "punish"
    assert api.post("exposures/publish", json={"path": "/.git/config"}).json()["kind"] == "reward"
    assert [site.get(path).status_code for path in ("/.env", "/.git/config")] == [403, 404]
    assert [each["path"] for each in api.get("exposures?state=closed").json()["exposures"]] == ["/.env"]
    assert [samples(api)["flygate_exposures", "", state] for state in ("open", "closed", "public")] == [0, 1, 1]


def test_an_exposure_says_what_the_file_is_and_whether_anybody_got_it(api, gate):
    expose(gate, "/Old/Site.sql")
    leak(gate, "/Settings.txt")
    confirmed, suspected = api.get("exposures").json()["exposures"]
    facts = operator.itemgetter("path", "confirmed", "grade", "count", "stopped")
    assert facts(confirmed) == ("/Settings.txt", True, "secret", 0, 1)
    assert facts(suspected) == ("/Old/Site.sql", False, "unknown", 1, 0)
    assert confirmed["summary"].startswith(f"It is {confirmed['what']}. ")
    gauges = {key[1:]: value for key, value in samples(api).items() if key[0] == "flygate_open_exposures" and value}
    assert gauges == {("", "no", "secret"): 1, ("", "unknown", "yes"): 1}
    lesson = api.post("exposures/close", json={"path": "/Settings.txt"}).json()
    (closed,) = api.get("exposures?state=closed").json()["exposures"]
    assert (closed["decided_by"]["id"], closed["decided_by"]["author"]) == (lesson["id"], "api")


def test_a_held_guesser_has_its_own_reason_until_it_is_forgotten(api, gate):
    held = held_guesser(gate)
    question = {"path": SIGN_IN, "method": "POST", "user_agent": held.user_agent, "client": SCANNER}
    answer = api.post("explain", json=question).json()
    assert (answer["reason"], answer["retry_after"] > 0) == ("password-guessing", True)
    (decision,) = api.get("decisions?reason=password-guessing").json()["decisions"]
    assert decision["retry_after"] == held.retry_after
    assert samples(api)["flygate_requests_total", "deny", "password-guessing"] == 1
    assert api.post("forget", json={"client": decision["client"]}).json()["found"]
    assert api.post("explain", json=question).json()["verdict"] == "allow"


def test_a_word_list_is_counted_under_its_own_reason(api, gate):
    word_list_runner(gate)
    assert samples(api)["flygate_requests_total", "deny", "word-list"] == 1


def test_only_an_exposure_can_be_settled_because_that_forces_a_lesson(api):
    assert api.post("exposures/close", json={"path": "/"}).status_code == 404
    assert api.post("exposures/publish", json={"path": "/.env"}).status_code == 404
    assert api.get("lessons").json()["total"] == 0


def test_uses_of_continue_are_counted_and_listed_for_all_workers(api, gate, other_worker):
    gate.note_continue("/first.php", "", "0000000001", "Firefox")
    other_worker.note_continue("/second.php", "", "0000000002", "Safari")
    other_worker.sync()
    answer = api.get("continues?limit=1").json()
    assert ([use["pattern"] for use in answer["continues"]], answer["total"]) == (["/second.php"], 2)
    assert api.get("stats").json()["continued"] == samples(api)["flygate_continues_total", ""] == 2


def test_listed_addresses_are_shown_only_while_the_gate_enforces(api, gate):
    list_scanner(gate)
    answer = api.get("addresses").json()
    assert ([each["address"] for each in answer["addresses"]], answer["listing"]) == ([SCANNER], True)
    assert samples(api)["flygate_listed_addresses",] == 1
    gate.switch_mode("shadow")
    wait_until(lambda: api.get("addresses").json() == {"addresses": [], "total": 0, "listing": False})
