"""Several sites in one gate and one memory."""

import itertools

import pytest

from flygate import Gate
from flygate.errors import InputError
from flygate.memory.ledger import LIMITS
from tests.gate.site import NAMES
from tests.memory.traffic import PROBE, SCANNER, SECRETS, scan, settle

BLOG, SHOP = "blog.example", "shop.example"
SITES = {BLOG: ["www.blog.example", "*.wiki.example"], SHOP: []}


def serve(gate, path, host, status=200, client="198.51.100.1"):
    verdict = gate.judge(path, "Firefox", client, host=host)
    gate.observe(verdict, status)
    return verdict


@pytest.mark.parametrize(
    "sites",
    [
        {"Blog.Example.": ["www.blog.example:443", "*.wiki.example"], "straße.example": "[::1]"},
        ["blog.example=www.blog.example=*.wiki.example", "xn--strae-oqa.example=[::1]:80"],
        "blog.example = www.blog.example, blog.example=*.wiki.example straße.example=[::1]",
    ],
)
def test_a_host_finds_its_site_in_any_spelling(sites):
    gate, street = Gate(memory=":memory:", background=False, sites=sites), "xn--strae-oqa.example"
    assert gate.sites == (BLOG, street)
    assert {gate.site_of(host) for host in (BLOG, "WWW.Blog.example.:8443", "a.b.wiki.example")} == {BLOG}
    assert {gate.site_of(host) for host in ("Straße.example", f"{street}:80", "[::1]:8000")} == {street}
    others = "", "wiki.example", "blog.example.evil.example", "strasse.example", "\ud800.\0", "a." * 9999
    assert {gate.judge("/", host=host).site for host in others} == {""}


@pytest.mark.parametrize(
    ("sites", "cause"),
    [("https://blog.example/", "host names"), ("a=c,b=c", "both a and b"), ("*.a", "alias"), ("a'b", "host names")],
)
def test_a_mistake_in_the_sites_is_named(sites, cause):
    with pytest.raises(InputError, match=cause):
        Gate(memory=":memory:", sites=sites)


def test_each_site_has_its_own_pages_and_figures_but_a_scanner_is_known_to_all(worker):
    first, second = worker(sites=SITES), worker(sites=SITES)
    serve(first, "/posts/one", "www.blog.example")
    serve(second, "/cart", SHOP)
    scan(second, agent="Firefox", host=SHOP)
    settle(first, second)
    gate = worker(sites=SITES)
    assert [gate.explain("/posts/one", host=host)["known_page"] for host in (BLOG, SHOP, "")] == [True, False, False]
    assert gate.explain("/x", "Firefox", SCANNER, BLOG)["client"]["standing"] == "caught probing"
    assert [gate.stats(site)["requests"] for site in (None, BLOG, SHOP, "")] == [5, 1, 4, 0]
    assert gate.stats()["by_site"][SHOP]["denied"] == 3
    assert [each["pattern"] for each in second.decisions(site=SHOP)] == [*SECRETS[::-1], "/cart"]
    gate.forget()
    assert worker(sites=SITES).stats()["known_pages"] == 0


def test_a_sites_own_lesson_beats_one_for_all(worker):
    gate = worker(sites=SITES)

    def reasons():
        other = worker(sites=SITES)
        return [other.judge(PROBE, host=host).reason for host in (BLOG, SHOP, "other.example")]

    own = gate.reward(PROBE, site="WWW.blog.example")
    assert f"Lesson {own.id} still rewards {PROBE} on {BLOG}." in gate.punish(PROBE).warnings
    assert reasons() == ["rewarded", "punished", "punished"]
    assert gate.take_back(own.id).now_holds.kind == "punish"
    gate.reward(PROBE, site="")
    assert reasons() == ["punished", "punished", "rewarded"]
    assert [len(gate.lessons(site)) for site in (None, "", SHOP)] == [2, 2, 1]


def test_a_command_learns_the_sites_from_the_memory_until_they_are_no_longer_configured(storage, worker):
    worker(sites=SITES)
    with Gate(memory=storage.location, background=False) as command:
        command.punish(PROBE, site=SHOP)
        with pytest.raises(InputError, match=rf"no site shpo\.example\. The sites are {BLOG}, {SHOP}"):
            command.punish(PROBE, site="shpo.example")
    assert [Gate.copy_of(storage.location).judge(PROBE, host=host).denied for host in (SHOP, BLOG)] == [True, False]
    plain = worker()
    assert (plain.sites, serve(plain, PROBE, SHOP).site) == ((BLOG, SHOP), "")
    plain.sync()
    assert plain.sites == worker().sites == ()


@pytest.mark.parametrize(("kind", "readers"), [("sighting", 1), ("page", 2)])
def test_a_flood_on_one_site_displaces_no_stored_page_of_another(worker, monkeypatch, kind, readers):
    monkeypatch.setitem(LIMITS, kind, 10)
    monkeypatch.setattr("flygate.gate.tuning.COMPACT_EVERY", 1)
    gate = worker(sites=SITES)
    for host, names in (BLOG, ["about"]), (SHOP, NAMES[:40]):
        for name, reader in itertools.product(names, range(readers)):
            serve(gate, f"/posts/{name}", host, client=f"198.51.100.{reader}")
        gate.sync()
    assert [worker(sites=SITES).stats(site)["known_pages"] for site in (BLOG, SHOP)] == [1, 10]


def test_routes_are_known_pages_of_one_site_or_all():
    gate = Gate(memory=":memory:", background=False, sites=SITES)
    gate.add_routes(["/health"])
    gate.add_routes(["/Legacy.php"], host=SHOP)
    known = [
        gate.judge(path, host=host).reason == "known-page" for path in ("/health", "/legacy.php") for host in SITES
    ]
    assert known == [True, True, False, True]
