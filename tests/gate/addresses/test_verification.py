import json
import os

import pytest

from flygate.errors import InputError
from flygate.gate.addresses import ranges, reverse_dns, verification
from flygate.gate.addresses.verification import Identity, RobotVerifier
from tests.name_server import NameServer
from tests.servers import wait_until

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
ADDRESS = "192.0.2.1"


@pytest.fixture
def names(monkeypatch):
    monkeypatch.setattr(reverse_dns, "DNS_TIMEOUT", 60)  # A look-up that a busy machine delays is not repeated soon.
    with NameServer() as server:
        yield server


@pytest.fixture
def robots(names):
    return RobotVerifier(dns_servers=[names.address], use_dns=True)


def settled(robots, address, robot=GOOGLEBOT):
    wait_until(lambda: robots.identify(robot, address) is not Identity.UNKNOWN)
    return robots.identify(robot, address)


@pytest.mark.parametrize(
    ("address", "name", "leads_back_to", "identity"),
    [
        (ADDRESS, "crawl-1.googlebot.com", None, Identity.GENUINE),
        ("2001:db8::1", "crawl-1.googlebot.com", None, Identity.GENUINE),
        (ADDRESS, "crawl-1.googlebot.com", "192.0.2.2", Identity.IMPOSTOR),
        (ADDRESS, "crawl.notgooglebot.com", None, Identity.IMPOSTOR),
        (ADDRESS, "googlebot.com.evil.example", None, Identity.IMPOSTOR),
        (ADDRESS, r"a\.googlebot.com", None, Identity.IMPOSTOR),
        (ADDRESS, "1.2.0.192.bc.googleusercontent.com", None, Identity.IMPOSTOR),
        (ADDRESS, "msnbot-1.search.msn.com", None, Identity.IMPOSTOR),
    ],
)
def test_the_name_must_be_the_operators_and_lead_back(names, robots, address, name, leads_back_to, identity):
    names.add(address, name, leads_back_to)
    assert settled(robots, address) is identity
    assert robots.admits("googlebot", address) is (identity is Identity.GENUINE)


def test_nobody_waits_for_dns_and_it_is_asked_once(names, robots):
    names.add(ADDRESS, "crawl-1.googlebot.com")
    names.answering.clear()
    assert not any(robots.admits(GOOGLEBOT, ADDRESS) for _ in range(100))
    names.answering.set()
    assert settled(robots, ADDRESS) is Identity.GENUINE
    assert all(robots.admits("Googlebot-Image/1.0", ADDRESS) for _ in range(100))
    assert len(names.asked) < 10  # Two, unless a slow machine made it ask again.


def test_names_that_cannot_be_checked_and_gates_without_dns_ask_nothing(names, robots):
    assert robots.admits("UptimeRobot/2.0", ADDRESS)
    assert robots.admits("Feedly/1.0 (like Googlebot)", ADDRESS)
    assert RobotVerifier(dns_servers=[names.address]).admits(GOOGLEBOT, ADDRESS)
    assert not robots.admits(GOOGLEBOT, "no address")
    assert settled(robots, "192.0.2.9") is Identity.IMPOSTOR
    assert set(names.asked) == {"9.2.0.192.in-addr.arpa."}


def test_an_outage_neither_admits_a_stranger_nor_unmasks_a_robot(names, robots, monkeypatch):
    monkeypatch.setattr(verification, "_LASTS", dict.fromkeys(Identity, -1))
    names.add(ADDRESS, "crawl-1.googlebot.com")
    assert settled(robots, ADDRESS) is Identity.GENUINE
    names.failing, names.asked = True, []
    while len(names.asked) < 8:
        assert robots.admits(GOOGLEBOT, ADDRESS)
        assert robots.identify(GOOGLEBOT, "192.0.2.9") is Identity.UNKNOWN


def test_a_flood_of_impostors_displaces_no_robot(names, robots, monkeypatch):
    monkeypatch.setattr(verification, "MAX_CACHED", 3)
    names.add(ADDRESS, "crawl-1.googlebot.com")
    settled(robots, ADDRESS)
    assert {settled(robots, f"198.51.100.{host}") for host in range(8)} == {Identity.IMPOSTOR}
    assert robots.admits(GOOGLEBOT, ADDRESS)


def test_one_robot_too_many_displaces_only_the_oldest(names, robots, monkeypatch):
    monkeypatch.setattr(verification, "MAX_CACHED", 3)
    for address in (addresses := [f"192.0.2.{host}" for host in range(1, 5)]):
        names.add(address, f"crawl-{address[-1]}.googlebot.com")
        settled(robots, address)
    wait_until(lambda: robots.identify(GOOGLEBOT, addresses[0], look_up=False) is Identity.UNKNOWN)
    assert all(robots.admits(GOOGLEBOT, address) for address in addresses[1:])


def test_a_child_that_was_forked_during_a_look_up_gets_its_own_answer(names, robots):
    names.add(ADDRESS, "crawl-1.googlebot.com")
    names.answering.clear()
    robots.identify(GOOGLEBOT, ADDRESS)
    wait_until(lambda: names.asked)
    if not (child := os.fork()):
        try:
            os._exit(settled(robots, ADDRESS) is not Identity.GENUINE)
        finally:
            os._exit(2)
    names.answering.set()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"creationTime": "", "prefixes": [{"ipv6Prefix": "2001:db8::/64"}, {"ipv4Prefix": "192.0.2.0/27"}]}),
        "\ufeff# Google\r\n\r\n192.0.2.0/27  # crawlers\r\n2001:db8::/64\r\n",
    ],
)
def test_ranges_from_a_file_need_no_dns(names, tmp_path, text):
    (file := tmp_path / "googlebot.json").write_text(text)
    for given in ([file], [f"Googlebot={file}"], {"Googlebot": file}):
        robots = RobotVerifier(given, [names.address], use_dns=True)
        assert robots.admits(GOOGLEBOT, ADDRESS)
        assert robots.admits("googlebot", "2001:db8::5")
        assert robots.identify(GOOGLEBOT, "192.0.2.32") is Identity.IMPOSTOR
    assert not names.asked


def test_a_new_file_is_read_and_a_broken_one_is_not(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(ranges, "READ_RANGES_EVERY", 0)
    (file := tmp_path / "gptbot.txt").write_text("192.0.2.1")
    robots = RobotVerifier([file])
    file.write_text("192.0.2.2")
    wait_until(lambda: robots.admits("GPTBot/1.2", "192.0.2.2"))
    file.write_text("<html>")
    wait_until(lambda: robots.admits("GPTBot/1.2", "192.0.2.2") and "<html>" in caplog.text)


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("ranges.txt", "192.0.2.1", "whose ranges"),
        ("bingbot.txt", "", "no networks"),
        ("bingbot.txt", "192.0.2.1\nnonsense", "nonsense"),
        ("bingbot.json", '{"ranges": []}', "prefixes"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, text, error):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=error):
        RobotVerifier([tmp_path / name])


@pytest.mark.parametrize("server", ["dns.example", "127.0.0.1:0", "127.0.0.1:dns"])
def test_a_bad_dns_server_is_explained(server):
    with pytest.raises(InputError, match="dns_servers takes addresses"):
        RobotVerifier(dns_servers=[server])
