"""Plain words smell of nothing, so only a long run of misses gives their scanner away."""

import random

import pytest

from tests.gate.site import CHROME, GOOGLEBOT, HOUR, NAMES, Site

WORDS = random.Random(0).sample(
    [first + second for first in NAMES for second in ("", "s", "er", "ing", "y", "ed")], 4000
)


@pytest.fixture
def site():
    return Site().settle()


@pytest.mark.parametrize("agent", ["gobuster/3.6", CHROME])
@pytest.mark.parametrize("folder", ["", "/blog", "/app"])
def test_a_tenth_of_a_list_at_most_reaches_the_app(site, agent, folder):
    paths = [f"{folder}/{word}" for word in WORDS]
    site.publish(*paths[:150:25])
    scanner = site.reader(agent=agent)
    answers = [site.get(path, scanner, agent) for path in paths]
    assert answers.count("denied") >= 3600
    assert (site.verdict.reason, site.verdict.guessed) == ("word-list", True)
    assert [site.get(path, scanner, agent) for path in ("/", "/about", "/new.png")] == [200, 200, 404]
    site.publish("/pricing")
    assert site.get("/pricing", scanner, "Another") == 200
    site.now += HOUR
    assert site.get("/pricing", scanner, agent) == 200


@pytest.mark.parametrize(
    ("agent", "shape", "pause"),
    [
        ("pip/24.2", "/simple/{}/", 0),
        ("poetry/1.8.3 python-requests/2.32", "/simple/{}/", 0),
        ("Apache-Maven/3.9.6", "/repo/org/{}/maven-metadata.xml", 0),
        ("Go-http-client/1.1", "/mod/example.org/{}/@v/list", 0),
        (CHROME, "/thumbs/{}.jpg", 0),
        (GOOGLEBOT, "/{}", 10),
        (GOOGLEBOT, "/a-walk-in-the-hills-above-{}", 0),
    ],
)
def test_programs_that_miss_in_good_faith_are_no_word_list(site, agent, shape, pause):
    client = site.stranger()
    for word in WORDS[:600]:
        site.now += pause
        site.get(shape.format(word), client, agent)
        assert site.verdict.reason != "word-list"


def test_a_client_that_is_served_now_and_then_is_none(site):
    client = site.stranger()
    for number, word in enumerate(WORDS[:1000]):
        site.get(f"/{word}" if number % 5 else "/about", client)
        assert site.verdict.reason != "word-list"


def test_short_links_are_none(site):
    site.otherwise = 302
    client = site.stranger()
    for word in WORDS[:600]:
        site.get(f"/{word}", client, "Slackbot-LinkExpanding 1.0")
        assert site.verdict.reason != "word-list"
