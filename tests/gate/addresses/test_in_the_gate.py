"""The list and the verifier, as a whole gate uses them."""

import functools
import json
import sqlite3
from contextlib import closing
from ipaddress import ip_network

import pytest

from flygate import FlyGate, Gate
from tests.name_server import NameServer
from tests.servers import wait_until

SCANNER, CRAWLER = "203.0.113.9", "192.0.2.1"
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def new_gate(**options):
    return Gate(**{"memory": ":memory:", "background": False, "list_addresses": True} | options)


def scan(gate, user_agent="curl/8.5.0", address=SCANNER):
    for path in ("/.env", "/.git/config", "/.aws/credentials", "/.ssh/id_rsa"):
        assert gate.judge(path, user_agent, address).denied


def read(gate, address=SCANNER):
    for size, path in enumerate(("/", "/about", "/posts/flies"), 1):
        gate.observe(gate.judge(path, BROWSER, address), 200, 1000 * size)


def stored(memory):
    with closing(sqlite3.connect(memory)) as db:
        return "".join(db.iterdump())


def listed(gate):
    return [listing.address for listing in gate.listed_addresses()]


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "shadow"},
        {"trusted_proxies": "203.0.113.0/24"},
        {"sees_responses": False},
        {"list_addresses": False},
        {"list_addresses": None},  # As in a replay.
    ],
)
def test_gates_that_do_not_list_a_scanner(options):
    scan(gate := new_gate(**options))
    assert not listed(gate)


def test_a_reader_at_the_address_prevents_a_listing():
    read(gate := new_gate())
    scan(gate)
    assert not listed(gate)


@pytest.mark.parametrize(
    "relief",
    [read, lambda gate: gate.reward(client="203.0.113.0/24"), lambda gate: gate.switch_mode("shadow")],
    ids=["reader", "reward", "shadow"],
)
def test_what_happens_in_another_worker_ends_a_listing_everywhere(relief, tmp_path):
    memory = tmp_path / "memory.db"
    with Gate(memory=memory) as first, Gate(memory=memory) as second:
        read(second, "198.51.100.1")
        scan(first)
        wait_until(lambda: listed(second) == [SCANNER])
        relief(second)
        wait_until(lambda: not listed(first) and not listed(second))


def test_the_memory_file_holds_the_address_only_while_it_is_listed(tmp_path):
    with new_gate(memory=(memory := tmp_path / "memory.db")) as gate:
        scan(gate)
        gate.sync()
        assert SCANNER in stored(memory)
        gate.forget(SCANNER)
    assert SCANNER not in stored(memory)


@pytest.mark.parametrize("reward", [{"user_agent": "Googlebot"}, {"group": "search-engine"}])
def test_a_reward_admits_only_the_true_robot(reward):
    with NameServer() as names, Gate(memory=":memory:", dns_servers=names.address) as gate:
        names.add(CRAWLER, "crawl-1.googlebot.com")
        gate.judge("/old.php", GOOGLEBOT, "198.51.100.1")
        gate.reward(**reward, force=True)
        assert gate.judge("/old.php", GOOGLEBOT, SCANNER).reason != "rewarded"
        wait_until(lambda: gate.judge("/old.php", GOOGLEBOT, CRAWLER).reason == "rewarded" and len(names.asked) > 2)
        assert gate.judge("/old.php", GOOGLEBOT, SCANNER).reason != "rewarded"
        assert gate.judge("/.env", GOOGLEBOT, CRAWLER).denied
        assert "1.100.51.198.in-addr.arpa." not in names.asked


OAI_SEARCHBOT = (
    "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; OAI-SearchBot/1.0; +https://openai.com/"
)
ADSBOT = "AdsBot-Google (+http://www.google.com/adsbot.html)"
STOREBOT = "Mozilla/5.0 (X11; Linux x86_64; Storebot-Google/1.0) AppleWebKit/537.36 Chrome/79.0.3945.88 Safari/537.36"


@pytest.mark.parametrize(
    ("published_as", "name", "user_agent"),
    [
        ("searchbot.json", "OAI-SearchBot", OAI_SEARCHBOT),
        ("special-crawlers.json", "AdsBot", ADSBOT),
        ("adsbot.json", "AdsBot-Google", ADSBOT),
        ("googlebot.json", "Storebot-Google", STOREBOT),
    ],
)
def test_a_robot_is_matched_to_its_published_ranges(tmp_path, published_as, name, user_agent):
    ranges = tmp_path / published_as
    ranges.write_text(json.dumps({"prefixes": [{"ipv4Prefix": f"{CRAWLER}/32"}]}))
    gate = new_gate(robot_ranges=ranges)
    gate.reward(user_agent=name)
    assert gate.judge("/old.php", user_agent, CRAWLER).reason == "rewarded"
    assert gate.judge("/old.php", user_agent, SCANNER).reason != "rewarded"


@pytest.mark.parametrize(("name", "user_agent"), [("AdsBot", ADSBOT), ("Storebot-Google", STOREBOT)])
def test_googles_other_robots_are_matched_to_its_names(name, user_agent):
    with NameServer() as names, Gate(memory=":memory:", dns_servers=names.address) as gate:
        names.add(CRAWLER, "rate-limited-proxy-1.google.com")
        gate.reward(user_agent=name)
        wait_until(lambda: gate.judge("/old.php", user_agent, CRAWLER).reason == "rewarded", timeout=20)
        assert gate.judge("/old.php", user_agent, SCANNER).reason != "rewarded"


def test_a_true_robot_needs_no_reward_to_be_spared_a_guess():
    with NameServer() as names, Gate(memory=":memory:", dns_servers=names.address, list_addresses=False) as gate:
        names.add(CRAWLER, "crawl-1.googlebot.com")
        read(gate, "198.51.100.1")
        for address in CRAWLER, SCANNER, "10.0.0.1":
            scan(gate, GOOGLEBOT, address)
        assert not names.asked
        assert gate.judge("/shell.php", GOOGLEBOT, "10.0.0.1").guessed
        assert gate.judge("/shell.php", GOOGLEBOT, SCANNER).guessed
        wait_until(lambda: gate.judge("/shell.php", GOOGLEBOT, CRAWLER).reason == "true-robot")
        assert gate.explain("/shell.php", GOOGLEBOT, CRAWLER)["reason"] == "true-robot"
        assert gate.judge("/shell.php", GOOGLEBOT, SCANNER).guessed
        assert gate.judge("/shell.php", BROWSER, CRAWLER).guessed
        assert "1.0.0.10.in-addr.arpa." not in names.asked
        gate.punish("/old-panel/setup.cfm")
        for path, reason in ("/.env", "secret"), ("/site/old-panel/setup.cfm", "lookalike"):
            assert gate.judge(path, GOOGLEBOT, CRAWLER).reason == reason


def test_one_file_or_network_needs_no_list_around_it(tmp_path):
    (tmp_path / "a b").mkdir()
    (file := tmp_path / "a b" / "googlebot.txt").write_text(CRAWLER)
    gate = new_gate(robot_ranges=file, allow=ip_network("2001:db8::/32"))
    gate.reward(user_agent="Googlebot")
    reasons = [gate.judge("/about", GOOGLEBOT, address).reason for address in (CRAWLER, "2001:db8::9", SCANNER)]
    assert reasons == ["rewarded", "allowed-network", "unremarkable"]


@pytest.mark.parametrize("mode", ["enforce", "off"])
def test_a_misspelt_option_is_refused(mode):
    for make in (Gate, functools.partial(FlyGate, None)):
        with pytest.raises(TypeError, match="trusted_proxy"):
            make(memory=":memory:", mode=mode, trusted_proxy=CRAWLER)


def test_a_replay_asks_no_dns():
    with NameServer() as names:
        gate = new_gate(dns_servers=names.address, verify_robots=True)
        gate.reward(user_agent="Googlebot")
        assert gate.judge("/old.php", GOOGLEBOT, SCANNER).reason == "rewarded"
        scan(gate, GOOGLEBOT)
    assert not names.asked
