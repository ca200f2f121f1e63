"""A fitted score makes no promises, so these hold whatever the weights are."""

import random

import numpy as np
import pytest

from flygate.gate import save_weights, shipped_weights
from flygate.gate.scoring.terms import NAMES as TERMS
from flygate.gate.scoring.weights import Weights
from tests.gate.site import BLOG, CHROME, GOOGLEBOT, NAMES, SCAN, Site

ORDINARY = ["/pricing", "/blog/a-walk-in-the-hills", "/news/spring-concert", "/docs/getting-started", "/contact"]
SCRIPTS = ["/wp-cron.php", "/hooks/notify.php", "/cgi-bin/pay.cgi", "/admin/sync.php", "/legacy/Feed.aspx"]
AGENTS = [CHROME, GOOGLEBOT, "python-requests/2.31.0", "curl/8.9.1", ""]


@pytest.fixture(params=range(6))
def dice(request):
    return random.Random(request.param)


@pytest.fixture(scope="module")
def harsh(tmp_path_factory):
    """Weights by which every score is a denial."""
    path = tmp_path_factory.mktemp("weights") / "harsh"
    save_weights(Weights(shipped_weights().innate, np.repeat([4.0 * (name == "base") for name in TERMS], 3)), path)
    return path


@pytest.fixture(params=["shipped", "harsh"])
def site(request, harsh):
    site = Site(weights=harsh if request.param == "harsh" else None)
    site.gate.add_routes(BLOG)
    return site.settle()


def any_miss(dice):
    return dice.choice([*SCAN, *SCRIPTS, f"/{dice.choice(NAMES)}", f"/{dice.choice(NAMES)}/old.html"])


def test_one_miss_or_denial_never_costs_a_client_an_ordinary_page(site, dice):
    for page in ORDINARY:
        client, agent, miss = site.stranger(), dice.choice(AGENTS), any_miss(dice)
        for _ in range(dice.choice([1, 1, 20])):
            site.get(miss, client, agent, dice.choice(["GET", "HEAD", "POST"]))
        site.publish(page)
        assert site.get(page, client, agent) == 200


def test_another_user_agent_at_the_address_never_costs_a_client_an_ordinary_page(site, dice):
    for page in ORDINARY:
        address, (own, *others) = site.stranger(), dice.sample(AGENTS, 4)
        for _ in range(dice.randint(1, 60)):
            site.get(any_miss(dice), address, dice.choice(others))
        site.publish(page)
        assert site.get(page, address, own) == 200


def test_a_repeat_adds_nothing(site, dice):
    client, probe = site.stranger(), dice.choice(SCAN)
    site.get(probe, client)
    once = site.explain("/x", client)["client"]["suspicion"]
    for _ in range(dice.randint(1, 100)):
        site.get(probe, client)
    assert 0 < site.explain("/x", client)["client"]["suspicion"] <= once


def test_a_client_that_only_asks_again_gets_what_the_site_has_never_refused(site, dice):
    for script in SCRIPTS:
        site.publish(script)
        client, agent, method = site.stranger(), dice.choice(AGENTS), dice.choice(["GET", "POST"])
        pause, answers = dice.choice([0, 5, 120, 7200]), []
        for _ in range(6):
            answers.append(site.get(script, client, agent, method))
            site.now += pause
        assert set(answers[1 if pause > 60 else 2 :]) == {200}


def test_asking_again_does_not_help_with_a_secret_or_with_what_the_site_has_just_refused(site):
    site.scan(["/cmd.php"] * 3)
    for path in "/cmd.php", "/.env", "/backup.sql":
        client = site.stranger()
        assert {site.get(path, client) for _ in range(10)} == {"denied"}


def test_strangers_cannot_spoil_a_page_or_a_user_agent(site, dice):
    agent, page = dice.choice(AGENTS), dice.choice(ORDINARY)
    for _ in range(60):
        near = [page, page, f"{page}.php", f"{page}/{dice.choice(NAMES)}.php", *BLOG[1:3], *SCAN]
        site.scan(dice.sample(near, dice.randint(1, 8)), agent=agent)
    site.publish(page)
    assert {site.get(path, agent=agent) for path in (page, *BLOG)} == {200}


def test_a_page_that_is_really_served_undoes_what_strangers_taught(dice):
    site, script = Site().settle(), dice.choice(SCRIPTS)
    for _ in range(60):
        site.scan([*dice.sample(SCAN, dice.randint(0, 3)), *[script] * 3])
    site.publish(script)
    for _ in range(2):  # Two readers press Continue.
        site.gate.observe(site.gate.judge(script, CHROME, site.reader(), now=site.now, vouch=bool), 200)
    assert {site.get(script, agent=agent) for agent in AGENTS} == {200}


def test_a_probe_that_was_served_is_an_exposure_and_clears_nobody(dice):
    site = Site(shadow=True).settle()
    leaks = dice.sample(
        ["/phpinfo.php", "/wso.php", "/adminer.php", "/dump.sql", "/.git/HEAD", "/wp-config.php.bak"], 3
    )
    site.publish(*leaks)
    for _ in range(dice.randint(1, 20)):
        scanner = site.scan()
        for leak in leaks:
            site.get(leak, scanner)
            assert site.verdict.denied
        record = site.explain("/x", scanner)["client"]
        assert (record["standing"], record["pages_read"]) == ("caught probing", 0)
    assert not any(map(site.is_known, leaks))
    assert {exposure.path for exposure in site.gate.exposures()} == set(leaks)
