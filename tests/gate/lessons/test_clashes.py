"""When lessons say opposite things, the operator is told which one wins."""

import time

import pytest

from flygate import Gate
from flygate.errors import InputError
from tests.gate.site import CHROME, HOUR

READER = "198.51.100.9"


@pytest.fixture
def gate():
    with Gate(memory=":memory:", sites="blog.example shop.example") as gate:
        yield gate


@pytest.mark.parametrize(
    ("reader", "network"),
    [(READER, READER), (READER, "198.51.100.0/24"), (READER, "198.0.0.0/8"), ("2001:db8:0:f007::9", "2001:db8::/32")],
)
def test_a_visitor_in_a_punished_network_is_explained_by_that_lesson_until_it_is_undone(gate, reader, network):
    gate.reward(client="198.0.0.0/30")
    lesson = gate.punish(client=network, force=True)
    denial = gate.judge("/about", CHROME, reader)
    stranger = gate.judge("/about", CHROME, "192.0.2.1")
    explained = gate.explain("/about", CHROME, denial.visitor)
    assert (explained["verdict"], explained["reason"], explained["lesson"]) == ("deny", "punished-client", lesson.id)
    assert gate.explain("/about", CHROME, stranger.visitor)["verdict"] == "allow"
    gate.undo(lesson.id)
    assert gate.explain("/about", CHROME, denial.visitor)["verdict"] == "allow"


def test_a_lesson_that_came_after_the_decision_counts_too(gate):
    wide = gate.punish(client="198.0.0.0/8", force=True)
    visitor = gate.judge("/about", CHROME, READER).visitor
    narrow = gate.reward(client=READER)
    assert gate.explain("/about", CHROME, visitor)["lesson"] == narrow.id
    gate.undo(narrow.id)
    assert gate.explain("/about", CHROME, visitor)["lesson"] == wide.id


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize("reward", [{"path": "/about"}, {"user_agent": "GPTBot"}, {"group": "ai-crawlers"}])
def test_a_reward_says_whom_a_punished_network_still_keeps_out(gate, reward, dry_run):
    lesson = gate.punish(client="198.51.100.0/24")
    assert gate.judge("/about", "GPTBot/1.2", READER, host="blog.example").denied
    (warning,) = gate.reward(**reward, dry_run=dry_run).warnings
    assert f"still denied, since lesson {lesson.id} punishes 198.51.100.0/24" in warning
    assert gate.judge("/about", "GPTBot/1.2", READER, host="blog.example").denied
    assert gate.reward(**reward, site="shop.example").warnings == gate.reward("/other").warnings == []
    gate.undo(lesson.id)
    assert gate.reward(**reward).warnings == []


def test_a_rewarded_network_names_the_punished_part_of_it(gate):
    inside = gate.punish(client=READER)
    gate.punish(client="198.51.0.0/16")
    gate.punish(client="2001:db8::/48")
    (warning,) = gate.reward(client="198.51.100.0/24").warnings
    assert warning.endswith(f"the narrower lesson {inside.id} punishes {READER}.")


def test_a_rewarded_page_says_that_it_lets_a_punished_group_in(gate):
    lesson = gate.punish(group="ai-crawlers", site="blog.example")
    (warning,) = gate.reward("/about", dry_run=True).warnings
    assert f"lets punished robots in at /about too, though lesson {lesson.id} punishes the group" in warning
    assert gate.reward("/about", site="shop.example").warnings == []
    assert gate.reward("/about").warnings == [warning]
    assert not gate.judge("/about", "GPTBot/1.2", host="blog.example").denied


def test_an_hour_counts_from_now_for_an_address_that_is_already_blocked(gate, monkeypatch):
    start = time.time()
    first = gate.punish(client=READER, expires=start + HOUR)
    monkeypatch.setattr("time.time", lambda: start + 3000)
    again = gate.punish(client=READER, expires=time.time() + HOUR)
    assert (again.id, again.warnings) == (first.id, [])
    assert [lesson.expires for lesson in gate.lessons()] == [start + 3000 + HOUR]


def test_a_brief_lesson_says_that_a_lasting_one_will_hold_again(gate):
    lasting = gate.punish(client=READER)
    (warning,) = gate.punish(client=READER, expires=time.time() + HOUR).warnings
    assert warning == f"When it ends, lesson {lasting.id} holds again, which punishes {READER}."


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"allow": "/hooks/*"}, "as /hooks does"),
        ({"allow": ["203.0.113.*"]}, "203.0.113.0/24"),
        ({"allow": "*"}, "a prefix"),
        ({"user_content": "/u/*/files"}, "as /u does"),
    ],
)
def test_a_wildcard_in_an_option_is_refused_with_what_to_write(options, advice):
    with pytest.raises(InputError, match=f"no wildcards.*{advice}"):
        Gate(memory=":memory:", **options)
