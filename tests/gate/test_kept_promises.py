"""Promises in their strictest form. One that the gate does not keep yet is an expected failure, and stays as it is."""

import random
from pathlib import Path

import numpy as np
import pytest
from starlette.testclient import TestClient

from flygate import FlyGate
from flygate.gate import shipped_weights
from flygate.gate.request.whiffs import NAME
from flygate.gate.site import kernels
from flygate.gate.site.site import Site as Tables
from flygate.gate.site.visitors import Visitors
from tests.gate.script import play, read_scenarios
from tests.gate.site import CHROME, NAMES, Site

SCENARIOS = read_scenarios([Path(__file__).with_name("kept.txt")])
NOT_YET_RIGHT = {
    "A MediaWiki site": "a stranger's first /wp-login.php and /cmd.php pass",
    "A phpBB forum": "a stranger's first /wp-login.php passes",
    "WordPress runs its own errands": "a shell in a plugin's folder passes",
    "A botnet sends one probe from each address": "/cgi-bin/luci passes",
    "A search takes its words from the path": "a stranger's first /wp-login.php passes",
    "One real script does not open the site to all": "a stranger's first /cmd.php passes",
}


def not_yet(reason):
    return pytest.mark.xfail(reason=reason, raises=AssertionError)


DENIED_MIDWAY = not_yet("the visitor is denied after a run of them")
ONE_AGENT = not_yet("a reader with the scanner's address and User-Agent is denied a new page")


def scenario(title):
    return pytest.param(title, marks=[not_yet(NOT_YET_RIGHT[title])] if title in NOT_YET_RIGHT else [])


@pytest.fixture
def site():
    return Site().settle()


@pytest.mark.parametrize("title", [scenario(title) for title in SCENARIOS])
def test_readers_get_in_and_probes_do_not(title):
    gate = Site().gate
    played = [(row, play(gate, row)) for row in SCENARIOS[title]]
    wrong = [(row.client, row.path, v.reason, v.score) for row, v in played if row.denied == (not v.denied)]
    assert not wrong


@not_yet("/unheard-of.php passes")
def test_without_reflexes_the_circuit_learns_their_work():
    site = Site(reflexes=False).settle()
    assert [site.get(path) for path in ("/.env", "/unheard-of.php")] == ["denied", "denied"]


@pytest.mark.parametrize(
    ("shape", "status"),
    [
        pytest.param("/old/{}", 404, marks=DENIED_MIDWAY),
        pytest.param("/old-{}", 404, marks=DENIED_MIDWAY),
        ("/thumbs/{}.jpg", 404),
        ("/api/{}", 401),
        pytest.param("/shop/{}.php", 503, marks=DENIED_MIDWAY),
    ],
)
def test_broken_links_and_errors_teach_nothing(site, shape, status):
    site.otherwise, visitor = status, site.stranger()
    assert {site.get(shape.format(name), visitor) for name in NAMES[:40]} == {status}
    site.publish("/pricing", shape.format("new"))
    assert [site.get("/pricing", visitor), site.get(shape.format("new"))] == [200, 200]


@not_yet("the first request is not denied, so nothing has to heal")
def test_a_wrong_reflex_heals_with_new_clients_alone(site):
    site.scan(scanners=3)
    site.publish("/shop/cart.php", "/shop/pay.php")
    answers = [site.get("/shop/cart.php") for _ in range(10)]
    assert (answers[0], answers[-1]) == ("denied", 200)
    assert site.get("/shop/pay.php") == 200


@pytest.mark.parametrize("scanner_agent", ["zgrab", pytest.param(CHROME, marks=ONE_AGENT)])
def test_readers_get_in_where_everybody_has_one_address(scanner_agent):
    site, proxy = Site(), "192.0.2.1"
    for name in NAMES[:30]:
        site.scan(client=proxy, agent=scanner_agent)
        site.publish(f"/{name}/news", f"/static/{name}.png")
        assert [site.get(path, proxy) for path in ("/", f"/{name}/news", f"/static/{name}.png")] == [200] * 3


@not_yet("the crawler is denied the later redirects")
def test_a_crawler_is_given_the_redirects_of_a_site_that_moved():
    site, crawler = Site().read_all(), "192.0.2.1"
    site.answers |= {f"/{name}.php": 301 for name in NAMES[:20]} | {f"/{name}": 200 for name in NAMES[:20]}
    assert {site.get(f"/{name}.php", crawler) for name in NAMES[:20]} == {301}
    assert {site.get(f"/{name}", crawler) for name in NAMES[:20]} == {200}


@not_yet("the caught client's first /sso is not denied")
def test_the_way_back_in_works_where_the_home_page_redirects(site):
    site.answers |= {"/": 302, "/sso": 302}
    site.scan(client="192.0.2.1")
    assert [site.get(path, "192.0.2.1") for path in ("/sso", "/", "/sso")] == ["denied", 302, 302]


@not_yet("the monitor gets in only when it asks again")
def test_a_new_monitor_is_not_taken_for_a_scanner(site):
    site.publish("/actuator/health")
    assert [site.get("/actuator/health"), site.get("/phpmyadmin/", site.scan())] == [200, "denied"]


@not_yet("the plastic synapses do not learn a file's name")
def test_the_synapses_hold_600_refused_names_and_leave_others_alone():
    site = Tables(shipped_weights().nose, shipped_weights().values, Visitors(), print)
    dice, responses = random.Random(0), np.zeros((), kernels.Responses.dtype)
    names = ["".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=8)) for _ in range(1600)]
    for refusals in range(1, 20):
        for name in names[:600]:
            site.change(kernels.ADD_PROBE, f"/{name}.php", 1_790_000_000.0, refusals=refusals)

    def refused(name):
        kernels.respond_to(site.address, site.nose.odour(NAME, name).tobytes(), responses.ctypes.data)
        return float(responses["refused"])

    assert min(map(refused, names[:600])) > 0.7
    assert sum(refused(name) > 0.7 for name in names[600:]) < 10


@not_yet("the answer has a field more, `total`")
def test_the_admin_api_answers_a_search_for_decisions_as_release_0_1_did():
    token = "a-token-that-is-long-enough"
    guarded = FlyGate(None, gate=Site().gate, admin_token=token)
    client = TestClient(guarded, headers={"Authorization": f"Bearer {token}"})
    assert client.get("/_flygate/decisions?review=novel").json() == {"decisions": []}
