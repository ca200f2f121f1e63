"""Lessons about networks, robots and groups of robots."""

import io
import ipaddress
import random
import time

import pytest

from flygate import Gate
from flygate.errors import ConflictError, InputError
from flygate.gate import MisplacedError
from flygate.web.admin.transfer import export_lines, import_lines, read_lines
from tests.gate.site import CHROME, GOOGLEBOT, Site

GPTBOT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)"


@pytest.fixture
def site():
    return Site().read_all()


def test_a_punished_network_is_denied_everything_until_it_expires(site):
    site.gate.punish(client="203.0.113.77/24", expires=time.time() + 1000)
    site.gate.punish(client="2001:DB8:1::/48")
    inside, outside = ("203.0.113.9", "::ffff:203.0.113.9", "2001:db8:1:2::3"), ("203.0.114.9", "2001:db8:2::3", "x")
    assert {site.get("/", client) for client in inside} == {"denied"}
    assert (site.verdict.reason, site.verdict.guessed) == ("punished-client", False)
    assert {site.get("/", client) for client in outside} == {200}
    site.now += 2000
    assert site.get("/about", "203.0.113.9") == 200


def test_a_rewarded_client_is_spared_guesses_but_gets_no_secret_or_punished_path(site):
    scanner = site.scan(scanners=3)
    site.gate.punish("/punished")
    site.gate.reward(client=scanner)
    assert [site.get(path, scanner) for path in ("/shell.php", "/.env", "/punished")] == [404, "denied", "denied"]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_lessons_and_undos_the_latest_about_the_narrowest_network_decides(seed, monkeypatch):
    monkeypatch.setattr("flygate.gate.tuning.MAX_RECENT_NETWORKS", 5)
    dice, gate = random.Random(seed), Gate(memory=":memory:", background=False)
    for _ in range(80):
        if dice.random() < 0.4 and gate.lessons():
            gate.undo(dice.choice(gate.lessons()).id)
        else:
            dice.choice([gate.punish, gate.reward])(client=f"203.0.113.{dice.randrange(32)}/{dice.randint(26, 32)}")
        networks = [(ipaddress.ip_network(lesson.client), lesson) for lesson in gate.lessons()]
        for address in ipaddress.ip_network("203.0.113.0/27"):
            holding = [(net.prefixlen, lesson.time, lesson.id) for net, lesson in networks if address in net]
            assert gate.judge("/", "", str(address)).lesson == max(holding, default=[None])[-1]


@pytest.mark.parametrize(
    ("lesson", "conflict"),
    [
        ({"client": "0.0.0.0/0"}, "4,294,967,296 addresses"),
        ({"client": "192.0.2.1"}, "trusted proxy"),
        ({"client": "127.0.0.1"}, "private address"),
        ({"group": "search engines"}, "bring readers"),
        ({"user_agent": "*"}, "every client without a User-Agent"),
    ],
)
def test_a_punishment_that_would_hit_readers_needs_force(lesson, conflict):
    with pytest.raises(ConflictError, match=conflict):
        Site(trusted_proxies="192.0.2.0/28").gate.punish(**lesson)


@pytest.mark.parametrize(
    ("lesson", "cause"),
    [
        *(({"path": text}, "is an address") for text in ("203.0.113.0/24", "2001:db8::1", "[::1]:80", "203.0.113.*")),
        ({"path": "203.0.113.0-203.0.113.255"}, "as a network"),
        ({"path": "203.0.113.1,203.0.113.9"}, "as a network"),
        ({"path": "GPTBot"}, "is a robot. If it is a path, write /GPTBot"),
        ({"path": "ai-crawlers"}, "is a group"),
        ({"user_agent": "AI crawlers"}, "is a group"),
        ({"path": "blog.example/old.php"}, "Write https://blog.example/old.php"),
        ({"user_agent": "203.0.113.9"}, "is an address"),
        *(({"user_agent": text}, "several robots") for text in ("CCBot, ClaudeBot", "CCBot ClaudeBot", "a/1;b/2")),
        ({"user_agent": "Bytespider anthropic-ai"}, "several robots"),
        ({"client": "blog.example"}, "an address or a network"),
        ({"client": "203.0.113.9", "path": "/x"}, "one thing"),
        ({"group": "villains"}, "ai-crawler"),
    ],
)
def test_a_lesson_that_cannot_mean_what_it_says_is_refused_even_by_force(site, lesson, cause):
    with pytest.raises(InputError, match=cause):
        site.gate.punish(**lesson, force=True)
    assert not site.gate.lessons()


@pytest.mark.parametrize(
    ("lesson", "field", "value"),
    [
        ({"path": " 203.0.113.9"}, "client", "203.0.113.9"),
        ({"path": "203.0.113.0-203.0.113.255"}, "client", ""),
        ({"path": "GPTBot"}, "user_agent", "GPTBot"),
        ({"user_agent": "AI crawlers"}, "group", "AI crawlers"),
    ],
)
def test_a_text_in_the_wrong_field_says_where_it_belongs_and_names_no_command(lesson, field, value):
    with pytest.raises(MisplacedError) as refusal:
        Site().gate.punish(**lesson)
    assert (refusal.value.field, refusal.value.value, "--" in str(refusal.value)) == (field, value, False)


def test_a_punished_group_can_read_only_robots_txt_and_a_named_robot_can_be_excepted(site):
    site.gate.reward(user_agent="ClaudeBot")
    lesson = site.gate.punish(group="AI crawlers")
    assert [site.get("/about", agent=agent) for agent in (GPTBOT, CHROME, "ClaudeBot/1.0")] == ["denied", 200, 200]
    assert [site.get(path, agent=GPTBOT) for path in ("/robots.txt", "/.git/../robots.txt")] == [404, "denied"]
    site.gate.undo(lesson.id)
    assert site.get("/about", agent=GPTBOT) == 200


@pytest.mark.parametrize("lesson", [{"user_agent": "Googlebot"}, {"group": "search-engine"}])
def test_a_reward_admits_only_the_true_robot(lesson, tmp_path):
    (tmp_path / "googlebot.txt").write_text("192.0.2.0/24")
    site = Site(robot_ranges=[tmp_path / "googlebot.txt"]).read_all()
    site.gate.reward(**lesson)
    for client in "192.0.2.1", "203.0.113.9":
        site.scan(client=client, agent=GOOGLEBOT)
    assert [site.get("/other.php", client, GOOGLEBOT) for client in ("192.0.2.1", "203.0.113.9")] == [404, "denied"]


def test_every_kind_of_lesson_survives_an_export():
    source, copy = Site(sites="blog.example").gate, Site().gate
    source.punish(client="10.0.0.0/8", force=True)
    source.reward(group="seo", site="")
    source.punish("/x", site="blog.example")
    lines = read_lines(io.BytesIO(b"".join(export_lines(source.lessons()))))
    assert (import_lines(copy, lines), copy.lessons()) == (3, source.lessons())
