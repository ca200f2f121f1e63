import time

import pytest

from flygate import Gate
from flygate.gate import Reason
from flygate.web.admin.inputs import MAX_BODY, MAX_LIST
from tests.servers import wait_until
from tests.web.admin.traffic import visit

PROBE = "/old-panel/setup.cfm"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def test_a_punishment_is_durable_when_answered_and_undo_takes_it_back(api, site, memory):
    lesson = api.post("punish", json={"path": "/Old-Panel//setup.cfm", "user_agent": FIREFOX, "note": "CF"}).json()
    assert (lesson["kind"], lesson["pattern"], lesson["robot"], lesson["note"]) == ("punish", PROBE, None, "CF")
    assert [held.id for held in Gate.copy_of(memory).lessons()] == [lesson["id"]]
    assert site.get(PROBE).status_code == site.get(f"/site{PROBE}").status_code == 403
    assert api.delete(f"lessons/{lesson['id']}").json()["undone"] == lesson["id"]
    assert api.post("explain", json={"path": PROBE}).json()["verdict"] == "allow"
    assert api.delete(f"lessons/{lesson['id']}").status_code == 404


def test_a_dry_undo_changes_nothing_and_names_the_lesson_that_would_count(api):
    punishment, reward = (api.post(kind, json={"path": PROBE}).json() for kind in ("punish", "reward"))
    assert reward["overrides"] == [punishment["id"]]
    answer = api.delete(f"lessons/{reward['id']}?dry_run=true").json()
    assert (answer["undone"], [each["id"] for each in answer["remaining"]]) == (None, [punishment["id"]])
    assert [each["overridden_by"] for each in api.get("lessons").json()["lessons"]] == [None, reward["id"]]


def test_a_repeated_lesson_adds_none_and_the_first_says_that_the_memory_is_new(api):
    first, second = (api.post("punish", json={"path": PROBE}).json() for _ in range(2))
    assert (first["repeated"], second["repeated"], second["id"]) == (False, True, first["id"])
    assert ["is new" in warning for warning in first["warnings"]] == [True]


def test_each_robot_of_several_gets_a_lesson_but_a_whole_user_agent_is_one(api):
    several = api.post("punish", json={"user_agent": "CCBot, ClaudeBot"}).json()
    assert [lesson["robot"] for lesson in several] == ["ccbot", "claudebot"]
    whole = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)"
    assert api.post("punish", json={"user_agent": whole}).json()["robot"] == "gptbot"


def test_a_list_is_answered_with_a_list(api, site):
    answer = api.post("punish", json=[{"path": PROBE}, {"user_agent": "GPTBot"}]).json()
    assert [lesson["pattern"] for lesson in answer] == [PROBE, "gptbot"]
    assert site.get("/about", headers={"user-agent": "Mozilla/5.0 (compatible; GPTBot/1.2)"}).status_code == 403
    assert isinstance(api.post("reward", json=[{"path": "/a"}]).json(), list)


@pytest.mark.parametrize(
    ("kind", "lesson", "hit"),
    [
        ("punish", {"path": "/about"}, "/about, a page that the site serves"),
        ("punish", {"path": "/uploads/123"}, "/uploads/{id}"),
        ("punish", {"user_agent": FIREFOX}, "common browsers"),
        ("reward", {"path": "/.env"}, "secret"),
    ],
)
def test_a_conflict_says_what_would_be_hit_and_stores_nothing_until_forced(api, site, kind, lesson, hit):
    site.get("/about")
    refusal = api.post(kind, json=[{"path": PROBE}, lesson])
    assert refusal.status_code == 409
    assert hit in refusal.json()["error"]
    assert api.get("lessons").json()["total"] == 0
    assert api.post(kind, json=lesson | {"force": True}).status_code == 200
    assert api.post(f"{kind}?force=true", json=lesson).status_code == 200


def test_a_dry_run_shows_what_would_change_and_changes_nothing(api, site):
    site.get("/about")
    in_body = api.post("punish", json={"path": "/about", "dry_run": True}).json()
    in_query = api.post("punish?dry_run=1&force=1", json={"path": "/about"}).json()
    in_another_item = api.post("punish", json=[{"path": "/about"}, {"path": PROBE, "dry_run": True}]).json()[0]
    for preview in in_body, in_query, in_another_item:
        assert (preview["id"], preview["dry_run"], preview["known_pages"]) == (None, True, ["/about"])
        assert [(each["pattern"], each["would"]) for each in preview["recent_requests"]] == [("/about", "deny")]
    assert api.get("lessons").json()["total"] == 0


def test_every_way_to_write_an_expiry_means_the_same(api):
    for expires in "2100-01-01T00:00:00Z", "2100-01-01T02:00+02:00", "2100-01-01", 4102444800, "4102444800.0":
        assert api.post("punish", json={"path": PROBE, "expires": expires}).json()["expires"] == 4102444800


def test_a_lesson_ends_when_it_expires(api):
    before = time.time()
    assert before + 0.5 <= api.post("punish", json={"path": PROBE, "expires_in": 0.5}).json()["expires"]
    wait_until(lambda: api.post("explain", json={"path": PROBE}).json()["verdict"] == "allow")
    assert api.get("lessons").json()["lessons"][0]["expired"]


def test_lessons_are_paged_newest_first_and_filtered(api):
    given = [each["id"] for each in api.post("punish", json=[{"path": f"/{c}.cfm"} for c in "abcde"]).json()]
    given.append(api.post("reward", json={"path": "/fine", "note": "Our Partner"}).json()["id"])
    listed = []
    offset = 0
    while offset is not None:
        page = api.get("lessons", params={"limit": 4, "offset": offset}).json()
        listed += [lesson["id"] for lesson in page["lessons"]]
        offset = page["next_offset"]
    assert listed == given[::-1]
    assert [api.get(f"lessons?{query}").json()["total"] for query in ("q=partner", "kind=punish", "q=zzz")] == [1, 5, 0]


def test_explain_traces_the_circuit_and_learns_nothing(api):
    answer, anatomy = api.post("explain", json={"path": PROBE}).json(), api.get("circuit").json()
    assert len(answer["whiffs"][0]["receptors"]) == len(anatomy["receptors"]) == 53
    assert max(answer["whiffs"][0]["kenyon_cells"]) < sum(anatomy["kenyon_cells"].values())
    assert sum(term["share"] for term in answer["terms"]) == pytest.approx(answer["score"], abs=0.01)
    assert (answer["score"] > answer["threshold"], answer["certain"]) == (answer["verdict"] == "deny", False)
    assert answer["sentence"] == Reason(answer["reason"]).sentence
    assert api.get("stats").json()["requests"] == 0


@pytest.mark.parametrize("named_by", ["address", "decision"])
def test_forget_clears_one_client(api, gate, named_by):
    def standing(client):
        return api.post("explain", json={"path": "/x", "client": client}).json()["client"]["standing"]

    for client in "203.0.113.7", "203.0.113.8":
        gate.judge("/.env", "", client)
    (decision,) = api.get("decisions?client=203.0.113.7").json()["decisions"]
    assert standing("203.0.113.7") != "new"
    api.post("forget", json={"client": "203.0.113.7" if named_by == "address" else decision["client"]})
    assert standing("203.0.113.7") == "new" != standing("203.0.113.8")
    assert not api.post("forget", json={"client": "203.0.113.9"}).json()["found"]


def test_only_an_explicit_all_forgets_everything_and_lessons_stay(api, gate):
    visit(gate, "/learned", FIREFOX, "198.51.100.1", 200)
    api.post("punish", json={"path": PROBE})
    vague = ["", "{}", "null", "[]", '{"client": ""}', '{"client": null}', '{"all": false}', '{"all": "no"}']
    for body in [*vague, '{"all": true, "client": "::1"}', '{"address": "::1"}', '{"client": "203.0.113"}']:
        assert api.post("forget", content=body).status_code in (400, 422)
    known = api.get("stats").json()["known_pages"]
    assert api.post("forget", json={"all": True}).json() == {"forgotten": "all", "found": True}
    stats = api.get("stats").json()
    assert (stats["known_pages"], stats["lessons"]) == (known - 1, 1)


def test_the_mode_can_be_switched(api, site):
    for mode, status in ("shadow", 404), ("enforce", 403):
        assert api.post("mode", json={"mode": mode}).json() == {"mode": mode}
        assert (site.get("/.env").status_code, api.get("stats").json()["mode"]) == (status, mode)


def test_bad_input_is_refused_with_its_cause(api):
    cases = [
        ("punish", b"{", 400, "Invalid JSON"),
        ("punish", b'{"path": "\xff"}', 400, "Invalid JSON"),
        ("punish", b'{"path": "/a", "note": "\\ud800"}', 400, "Invalid JSON"),
        ("punish", b"[" * 100_000, 400, "recursion limit"),
        ("punish", b"{}", 422, "needs a path or a user_agent"),
        ("punish", b"7", 422, "should be an object"),
        ("punish", b"[]", 422, "at least 1 item"),
        ("punish", b'[{"path": "/a"}, {"path": 7}]', 422, "1.path: Input should be a valid string"),
        ("punish", b"[%s]" % b",".join([b'{"path": "/a"}'] * (MAX_LIST + 1)), 422, "at most 10000 items"),
        ("punish", b'{"path": "/%s"}' % (b"a" * 20_000), 422, "path: String should have at most"),
        ("punish", b'{"path": "/a", "dryrun": true}', 422, "dryrun: no such field"),
        ("punish", b"{%s}" % b",".join(b'"%d":0' % n for n in range(2000)), 422, "2,000 fields are unknown"),
        ("punish", b'{"path": "/a", "force": "false"}', 422, "force"),
        ("punish", b'{"path": "/a", "expires": "soon"}', 422, "ISO 8601"),
        ("punish", b'{"path": "/a", "expires": 60}', 422, "future"),
        ("punish", b'{"path": "/a", "expires": 4102444800000}', 422, "expires"),
        ("punish", b'{"path": "/a", "expires": true}', 422, "expires"),
        ("punish", b'{"path": "/a", "expires_in": NaN}', 422, "expires_in"),
        ("punish", b'{"path": "/a", "expires": 4102444800, "expires_in": 5}', 422, "not both"),
        ("punish?dry-run=1", b'{"path": "/a"}', 422, "dry-run: no such field"),
        ("punish?dry_run=1&dry_run=0", b'{"path": "/a"}', 422, "twice"),
        ("punish", b" " * (MAX_BODY + 1), 413, "too large"),
        ("punish", iter([b" " * MAX_BODY, b"{}"]), 413, "too large"),
        ("explain", b"{}", 422, "path"),
        ("mode", b'{"mode": "off"}', 422, "'enforce' or 'shadow'"),
    ]
    for route, body, status, cause in cases:
        answer = api.post(route, content=body)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    for query in "lessons?limit=1001", "lessons?offset=-1", "decisions?limit=0", "decisions?reason=none":
        assert api.get(query).status_code == 422
    assert api.get("lessons").json()["total"] == 0


def test_with_storage_down_writes_get_a_503_until_it_returns(api, damaged):
    lesson = api.post("punish", json={"path": PROBE}).json()
    writes = [("punish", {"path": "/b"}), ("forget", {"all": True}), ("mode", {"mode": "shadow"})]
    with damaged():
        refusals = [api.post(route, json=body) for route, body in writes] + [api.delete(f"lessons/{lesson['id']}")]
        assert {(each.status_code, "not a database" in each.json()["error"]) for each in refusals} == {(503, True)}
        assert api.get("lessons").json()["total"] == 1
        assert api.post("explain", json={"path": PROBE}).json()["reason"] == "punished"
    assert api.post("punish", json={"path": "/b"}).status_code == 200
