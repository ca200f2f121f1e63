"""What releases 0.1.0 and 0.2.0 stored opens whole. The files beside this one come from their own code."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from flygate import Gate
from flygate.gate import Lesson
from flygate.web.admin.transfer import export_lines, import_lines, read_lines
from tests.cli.commands import run
from tests.gate.site import CHROME, Site
from tests.memory.storages import File
from tests.memory.traffic import PROBE, SCANNER, knows, refused, standing, visit

HERE = Path(__file__).parent
WRITTEN_AT = 1_800_000_000.0
LESSONS = [
    Lesson("a1", "punish", PROBE, None, "not ours", "api", WRITTEN_AT - 3, None),
    Lesson("b2", "punish", None, "gptbot", "", "cli", WRITTEN_AT - 2, WRITTEN_AT + 3600),
    Lesson("c3", "reward", "/partner/{id}.php", None, "", "import", WRITTEN_AT - 1, None),
]
LESSONS_0_2 = [
    Lesson("a1", "punish", PROBE, None, "not ours", "api", WRITTEN_AT - 10, None),
    Lesson("b2", "punish", None, "gptbot", "", "api", WRITTEN_AT - 9, WRITTEN_AT + 3600),
    Lesson("c3", "punish", None, None, "", "api", WRITTEN_AT - 8, None, client="198.51.100.0/24"),
    Lesson("d4", "punish", None, None, "", "api", WRITTEN_AT - 7, None, group="ai-crawler", site="blog.example"),
    Lesson("f6", "punish", "/backup.sql", None, "An exposure, closed.", "api", WRITTEN_AT - 5, None, site=""),
]


@pytest.fixture
def released(storage, monkeypatch):
    load(storage, "ledger-v1", monkeypatch)


@pytest.fixture
def damaged_by_0_2(storage, monkeypatch):
    """Five anonymous requests made that release store a client's record that it then refused to read."""
    load(storage, "ledger-0.2.0", monkeypatch)


def load(storage, name, monkeypatch):
    monkeypatch.setattr("time.time", lambda: WRITTEN_AT + 60)
    if isinstance(storage, File):
        storage.path.parent.mkdir()
        with contextlib.closing(sqlite3.connect(storage.path)) as db:
            db.executescript((HERE / f"{name}.sql").read_text())
    else:
        for line in (HERE / f"{name}.redis.jsonl").read_text().splitlines():
            storage.client.execute_command(*json.loads(line))


def test_a_ledger_opens_whole(released, worker):
    gate = worker()
    assert (gate.health()["ok"], gate.health()["storage"]["new"]) == (True, False)
    assert gate.lessons() == LESSONS
    assert [gate.explain(path)["known_page"] for path in ("/posts/one", "/posts/two", "/x")] == [True, True, False]
    assert refused(gate, ["/dumps/one.sql", "/dumps/two.sql"]) == ["/dumps/one.sql"]  # It never missed the other.
    assert (gate.mode, gate.bookmark("access.log")) == ("shadow", "1234")
    assert (gate.stats()["requests"], gate.stats()["known_pages"]) == (4, 2)
    assert [(each["site"], each["enforced"]) for each in gate.decisions(client="a4372943377bca41")] == [("", None)] * 2
    assert gate.judge(f"/site{PROBE}").reason == "lookalike"
    gate.punish("/new.cfm")
    assert len(worker().lessons()) == 4


def test_its_pages_are_the_default_sites_and_its_lessons_go_on_holding_for_every_host(released, worker):
    gate = worker(sites="blog.example")
    hosts = "other.example", "blog.example"
    assert [gate.explain("/posts/one", host=host)["known_page"] for host in hosts] == [True, False]
    assert [gate.judge(PROBE, host=host).reason for host in hosts] == ["punished"] * 2


def test_a_ledger_of_0_2_opens_whole_though_that_release_could_not_read_it(damaged_by_0_2, worker):
    gate = worker(mode="shadow", background=False)
    health = gate.health()
    assert (health["ok"], health["mode"], health["storage"]["dropped"]) == (True, "enforce", 0)
    assert (gate.lessons(), gate.bookmark("access.log")) == (LESSONS_0_2, "1234")
    assert all(knows(gate, path) for path in ("/about", "/css/site.css"))
    assert gate.explain("/posts/one", host="www.blog.example")["known_page"]
    assert refused(gate) == ["/dumps/one.cfm"]
    exposures = {each.path: (each.count, each.state, each.confirmed) for each in gate.exposures()}
    assert exposures.items() >= {"/.git/config": (1, "open", False), "/backup.sql": (1, "closed", False)}.items()
    assert [listed.address for listed in gate.listed_addresses()] == ["203.0.113.9"]
    assert standing(gate, "203.0.113.9") == "caught probing"
    assert standing(gate, "203.0.113.7", CHROME) != "new"  # Its record was the one.
    assert (gate.stats()["requests"], len(gate.decisions())) == (39, 24)
    assert [use["pattern"] for use in gate.continues()] == ["/tools/form.php"]
    assert [gate.judge(path).lesson for path in (PROBE, "/backup.sql")] == ["a1", "f6"]
    assert gate.judge("/about", client="198.51.100.9").lesson == "c3"
    assert gate.judge("/about", "CCBot/2.0", host="blog.example").lesson == "d4"


def test_every_command_works_again_on_the_memory_that_0_2_damaged(damaged_by_0_2, storage, worker, tmp_path):
    memory = "--memory", storage.location
    run("lessons", "export", str(tmp_path / "lessons.jsonl"), *memory)
    assert (tmp_path / "lessons.jsonl").read_bytes() == (HERE / "lessons-0.2.0.jsonl").read_bytes()
    run("punish", "/new.cfm", *memory)
    run("lessons", "undo", "a1", *memory)
    run("forget", "--all", *memory)
    gate = worker()
    gate.switch_mode("shadow")
    assert [lesson.pattern for lesson in gate.lessons()] == [*(each.pattern for each in LESSONS_0_2[1:]), "/new.cfm"]
    assert (gate.mode, gate.health()["storage"]["dropped"]) == ("shadow", 0)


@pytest.mark.parametrize(("name", "lessons"), [("lessons-v1.jsonl", LESSONS), ("lessons-0.2.0.jsonl", LESSONS_0_2)])
def test_an_export_is_imported_and_exported_byte_for_byte(name, lessons):
    gate = Gate(memory=":memory:", background=False)
    export = HERE / name
    with export.open("rb") as file:
        assert import_lines(gate, read_lines(file)) == len(lessons)
    assert (gate.lessons(), b"".join(export_lines(gate.lessons()))) == (lessons, export.read_bytes())


def test_weights_of_0_2_still_tell_probes_from_pages():
    """Release 0.1.0 had no such file."""
    site = Site(weights=HERE / "innate-0.2.0.weights").settle()
    site.publish("/blog/new-post")
    assert [site.get(path) for path in ("/blog/new-post", "/blog/gone", "/contact")] == [200, 404, 404]
    probes = "/wp-content/plugins/wp-file-manager/readme.php", "/phpmyadmin/setup.php", "/alfa-shell.php"
    assert [site.get(path) for path in probes] == ["denied"] * 3
    site.gate.punish(PROBE)
    assert site.explain(f"/site{PROBE}")["reason"] == "lookalike"


def test_the_released_kinds_hold_only_what_the_release_can_read(store, worker):
    gate = worker(sites="blog.example")
    for options in {"path": PROBE}, {"path": PROBE, "site": ""}, {"client": SCANNER}, {"group": "seo"}:
        gate.punish(**options)
    for client in "198.51.100.1", "198.51.100.2":
        visit(gate, "/posts/plain", client=client)
        gate.observe(gate.judge("/posts/named", client=client, host="blog.example"), 200)
    gate.sync()
    assert [[*entry.value] for entry in store.scan("lesson", 9)] == [
        "id kind path robot note author time expires".split()
    ]
    assert [entry.key for entry in store.scan("page", 9)] == ["/posts/plain"]
    assert {len(row) for entry in store.scan("worker", 9) for row in entry.value["timeline"]} == {3}
