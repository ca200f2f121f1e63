import json
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flygate.gate.addresses import listing
from flygate.gate.addresses.bystanders import Bystanders
from flygate.gate.addresses.listing import AddressList
from flygate.gate.addresses.strikes import Strikes
from flygate.gate.addresses.verification import Identity, RobotVerifier
from flygate.gate.tuning import ENDED_KEPT, LISTED_FOR, PROBES_WINDOW
from tests.name_server import NameServer
from tests.servers import wait_until

SCANNER, NOW = "203.0.113.9", 1e9
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


class Denial(NamedTuple):
    pattern: str
    client: str = SCANNER
    user_agent: str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
    reason: str = "secret"
    guessed: bool = False
    time: float = NOW
    headers: tuple = ()
    method: str = "GET"
    denied: bool = True
    signed_in: bool = False


def bystanders(reading=(), spared=(), robots=None):
    return Bystanders(reading.__contains__, spared.__contains__, robots or RobotVerifier())


def worker(settle=0.0, **others):
    return AddressList(bystanders(**others), settle)


def is_strike(denial, **others):
    return Strikes(bystanders(**others)).is_strike(denial)


def scan(addresses, count=3, **fields):
    for number in range(count):
        addresses.note(Denial(f"/{number}/.env", **fields))
    return addresses.review(fields.get("time", NOW))


def listed(addresses, now=NOW):
    return [each.address for each in addresses.listed(now)]


def share(entries, *workers):
    for entry in json.loads(json.dumps(entries)):
        for addresses in workers:
            addresses.apply(entry[1], entry[2])


@pytest.mark.parametrize(("fields", "needed"), [({}, 3), ({"reason": "smell", "guessed": True}, 12)])
def test_it_takes_several_different_probes(fields, needed):
    addresses = worker()
    for _ in range(20):
        assert not scan(addresses, needed - 1, **fields)
    scan(addresses, needed, **fields)
    assert listed(addresses) == [SCANNER]


def test_probes_that_are_far_apart_do_not_add_up():
    addresses = worker()
    for number in range(10):
        addresses.note(Denial(f"/{number}/.env", time=NOW + number * PROBES_WINDOW))
        assert not addresses.review(NOW + number * PROBES_WINDOW)


SPARED = [
    {"client": "162.158.0.1"},  # Cloudflare
    {"client": ""},
    {"client": "8.8.8.8; reboot"},
    {"reason": "punished"},
    {"reason": "punished-robot"},
    {"reason": "lookalike", "guessed": True},
    {"user_agent": GOOGLEBOT},  # With no way to verify it.
    {"user_agent": "Slackbot-LinkExpanding 1.0"},
    {"headers": [(b"Sec-Fetch-Site", b"cross-site")]},
    {"headers": [(b"sec-fetch-site", b"same-origin")]},  # Images in a forum's post.
    {"headers": [(b"accept", b"image/avif,*/*")]},
    {"headers": [(b"accept", b"*/*"), (b"accept-language", b"en")]},  # A page's fetch over plain HTTP.
    {"headers": [(b"origin", b"null"), (b"accept-language", b"en")], "method": "POST"},
    {"headers": [(b"sec-fetch-site", b"none"), (b"sec-purpose", b"prefetch")]},
    {"headers": [(b"x-forwarded-for", b"198.51.100.1")]},
    {"headers": [(b"x-forwarded-for", b"198.51.100.1, 203.0.113.9")]},
    {"headers": [(b"x-forwarded-for", b"203.0.113.9"), (b"cf-connecting-ip", b"198.51.100.1")]},
    {"headers": [(b"forwarded", b'proto=https;For="[2001:db8::1]:4711"')]},
]


@pytest.mark.parametrize("fields", SPARED)
def test_what_neither_lists_nor_strikes(fields):
    addresses = worker()
    assert not scan(addresses, 50, **fields)
    assert not is_strike(Denial("/.env", **fields))


@pytest.mark.parametrize("client", ["127.0.0.1", "10.1.2.3", "100.64.0.1", "::1", "fd00::1", "::ffff:192.168.0.1"])
def test_a_private_address_is_never_listed(client):
    assert not scan(worker(), 50, client=client)


def test_a_post_without_an_origin_is_no_browsers():
    assert scan(worker(), method="POST", headers=[(b"accept-language", b"en")])


def test_a_scanner_behind_a_trusted_proxy_is_listed_by_its_own_address():
    headers = [(b"x-forwarded-for", b"2001:db8::1, 10.0.0.1"), (b"x-forwarded-proto", b"https")]
    scan(addresses := worker(), client="[2001:DB8::1]:80", headers=[*headers, (b"accept-language", b"en")])
    assert listed(addresses) == ["2001:db8::1"]


@pytest.mark.parametrize("option", ["reading", "spared"])
def test_readers_and_rewards_prevent_a_listing_and_end_one(option):
    assert not scan(worker(**{option: {SCANNER}}), 50)
    assert not is_strike(Denial("/.env"), **{option: {SCANNER}})
    addresses = worker(**{option: (later := set())})
    scan(addresses)
    later.add(SCANNER)
    assert [entry.value for entry in addresses.review(NOW)] == [None]
    assert not listed(addresses)


def test_a_worker_with_readers_ends_a_listing_before_anyone_sees_it():
    first, second = worker(settle=2), worker(reading={SCANNER}, settle=2)
    share(scan(first), second)
    assert not first.changes(NOW + 1)
    share(second.review(NOW), first)
    assert not scan(first, time=NOW + 60)
    assert not listed(first, NOW + 70)
    first.review(NOW + ENDED_KEPT + 1)
    assert scan(first, time=NOW + ENDED_KEPT + 2)


def test_the_ledger_holds_an_address_only_while_it_is_listed():
    addresses = worker()
    ledger = {entry.key: entry for entry in scan(addresses)}
    assert listed(addresses, NOW + LISTED_FOR - 1) == [SCANNER]
    assert not listed(addresses, NOW + LISTED_FOR)
    ledger |= {entry.key: entry for entry in addresses.review(NOW + LISTED_FOR)}
    assert SCANNER not in repr(ledger)
    assert [change.ended for change in addresses.changes(NOW + LISTED_FOR)] == [True]
    addresses.review(NOW + LISTED_FOR + ENDED_KEPT + 1)
    assert SCANNER not in repr(vars(addresses))


def test_a_scanner_that_returns_is_listed_again():
    scan(addresses := worker())
    scan(addresses, time=NOW + LISTED_FOR)
    scan(addresses, time=NOW + LISTED_FOR + 1)
    assert listed(addresses, NOW + LISTED_FOR + 1) == [SCANNER]


def test_shadow_mode_lists_nothing_and_ends_what_was_listed():
    scan(addresses := worker())
    for number in range(50):
        addresses.note(Denial(f"/{number}/.env", "203.0.113.10"))
    assert [entry.value for entry in addresses.review(NOW, enforcing=False)] == [None]
    assert not addresses.review(NOW)


def test_only_an_impostor_is_listed_and_only_then_is_dns_asked():
    with NameServer() as names:
        names.add("192.0.2.1", "crawl-1.googlebot.com")
        addresses = worker(robots=(robots := RobotVerifier(dns_servers=[names.address], use_dns=True)))
        scan(addresses, 2, user_agent=GOOGLEBOT)
        assert not is_strike(Denial("/.env", user_agent=GOOGLEBOT), robots=robots)
        assert not names.asked
        scan(addresses, user_agent=GOOGLEBOT, client="192.0.2.1")
        wait_until(lambda: robots.identify(GOOGLEBOT, "192.0.2.1") is Identity.GENUINE)
        scan(addresses, user_agent=GOOGLEBOT)
        wait_until(lambda: addresses.review(NOW) or listed(addresses))
    assert listed(addresses) == [SCANNER]
    assert is_strike(Denial("/.env", user_agent=GOOGLEBOT), robots=robots)


def test_a_path_strikes_once():
    denials = [Denial("/a.php", reason="smell", guessed=True)] * 3 + [Denial("/.env")] * 2
    assert list(map(Strikes(bystanders()).is_strike, denials)) == [True, False, False, True, False]


def test_each_held_guess_strikes_unless_it_is_a_repeat():
    headers = [[(b"authorization", password)] for password in (b"a", b"a", b"b")]
    denials = [Denial("/api", reason="password-guessing", headers=each) for each in headers]
    denials += [Denial("/login", reason="password-guessing", method="POST")] * 2
    assert list(map(Strikes(bystanders()).is_strike, denials)) == [True, False, True, True, True]


def test_the_list_is_bounded(monkeypatch):
    monkeypatch.setattr(listing, "MAX_LISTED", 5)
    addresses = worker()
    for host in range(20):
        scan(addresses, client=f"203.0.113.{host}")
    assert len(listed(addresses)) == 5


@pytest.mark.parametrize("value", ["text", [SCANNER], ["$(reboot)", 1, 2, "", 3], [SCANNER, "then", 2, "", 3]])
def test_a_damaged_entry_is_refused(value):
    with pytest.raises(ValueError, match=r"Expected|no address"):
        worker().apply("key", value)


@given(st.lists(st.tuples(st.sampled_from(["scan", "drop", "sync"]), st.integers(0, 1), st.integers(1, 3))))
def test_workers_come_to_agree(steps):
    workers, unsent = [worker(), worker()], [[], []]
    for action, index, host in [*steps, ("sync", 0, 0), ("sync", 1, 0)]:
        if action == "sync":
            share(list({entry.key: entry for entry in unsent[index]}.values()), *workers)
            unsent[index] = []
        elif action == "scan":
            unsent[index] += scan(workers[index], client=f"203.0.113.{host}")
        else:
            unsent[index] += workers[index].drop(f"203.0.113.{host}")
    assert sorted(listed(workers[0])) == sorted(set(listed(workers[1])))
