"""What an operator's lesson does."""

import random
import time

import pytest

from flygate.errors import ConflictError, InputError
from flygate.gate import LessonRequest, tuning
from tests.gate.site import BLOG, CHROME, GOOGLEBOT, NAMES
from tests.gate.site import Site as AnySite

GPTBOT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/{}; +https://openai.com/gptbot)"
CHATGPT = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; ChatGPT-User/1.0; +https://openai.com/bot"


class Site(AnySite):
    def __init__(self, pages=BLOG, **options):
        super().__init__(pages, **options)
        self.sizes = {page: 2000 + 300 * number for number, page in enumerate(pages)}  # Unlike a catch-all's.


@pytest.fixture(params=["fresh", "trained"])
def site(request):
    return Site().read_all() if request.param == "trained" else Site()


def test_a_punishment_denies_a_path_and_its_lookalikes_to_everyone(site):
    reader = site.reader()
    site.gate.punish("/old-panel/setup.cfm")
    for path in (
        "/old-panel/setup.cfm",
        "/OLD-PANEL//setup.cfm?x",
        "/site/old-panel/setup.cfm",
        "/blog/old-panel/setup.cfm",
    ):
        assert [site.get(path), site.get(path, site.reader())] == ["denied", "denied"]
    ordinary = "/docs/setup", "/blog/old-posts", "/solar-panel/setup", "/old-panel/logo.png", "/blog/cfm-explained"
    site.publish(*ordinary)
    assert [site.get(path) for path in ordinary] == [200] * 5
    assert site.get("/about", reader) == 200


def test_a_punished_script_speaks_against_other_scripts_but_locks_no_site_out():
    site = Site().read_all()
    site.gate.punish("/shell.php")
    assert [site.get(path) for path in ("/other.php", "/blog/php", "/php-tips", "/sitemap.xml")] == ["denied"] + [
        404
    ] * 3
    shares = {term["name"]: term["share"] for term in site.gate.explain("/contact.php")["terms"]}
    assert 0 < shares["lessons"] <= 4
    site.publish("/contact.php")
    reader = site.reader()
    assert [site.get(path, reader) for path in [*BLOG[3:8], "/contact.php"]] == [200] * 6
    assert site.get("/contact.php") == 200


def test_what_the_sites_own_pages_have_makes_no_likeness():
    plain, php = Site().read_all(), Site([*BLOG, *(f"/blog/{name}.php" for name in NAMES[:8])]).read_all()
    for site in plain, php:
        site.gate.punish("/shell.php")
    assert php.gate.explain("/contact.php")["resemblance"] < plain.gate.explain("/contact.php")["resemblance"] / 3


def test_explain_names_the_lesson_and_the_whiffs_that_it_has(site):
    lesson = site.gate.punish("/old-panel/setup.cfm")
    told = site.gate.explain("/site/old-panel/setup.cfm", CHROME)
    assert told["nearest_lesson"]["id"] == lesson.id
    assert {whiff["text"] for whiff in told["whiffs"] if whiff["mbons"]["lessons"]} >= {"cfm", "setup", "old-panel"}
    assert not any(whiff["mbons"]["lessons"] for whiff in told["whiffs"] if whiff["text"] == "site")


def test_a_known_page_is_never_a_lookalike():
    site = Site([*BLOG, "/blog/handbook/welcome"]).read_all()
    site.gate.punish("/handbook/welcome")
    assert [site.get("/blog/handbook/welcome"), site.get("/site/handbook/welcome")] == [200, "denied"]
    assert site.verdict.reason == "lookalike"


@pytest.mark.parametrize(
    ("punished", "other"),
    [
        ("/my-docs/user-guide/history", "/my-docs/user-guide/welcome"),
        ("/api/users/{id}/avatar", "/api/posts/7/avatar"),
        ("/handbook", "/handbook/welcome"),
        ("/index.html", "/handbook/index.html"),
    ],
)
def test_a_neighbour_of_a_punished_page_is_no_copy_of_it(site, punished, other):
    site.gate.punish(punished, force=True)
    assert site.get(other, site.reader()) == 404


def test_a_real_file_is_no_copy_of_a_probe_for_it_in_another_place(site):
    site.gate.punish("/wp-admin/includes/admin-ajax.php")
    site.gate.punish("/7.php", force=True)
    for path in "/wp-admin/admin-ajax.php", "/news/12.php":
        assert all(term["share"] <= 4 for term in site.gate.explain(path)["terms"] if term["name"] == "lessons")


def test_a_reward_lets_in_its_lookalikes_and_no_other_probe():
    site = Site().read_all()
    site.scan(scanners=3)
    lesson = site.gate.reward("/legacy/form.php")
    site.gate.reward("/wp-content/plugins/forms/ajax.php")
    for path in "/site/legacy/form.php", "/legacy/form2.php":
        assert (site.get(path), site.verdict.reason, site.verdict.lesson) == (404, "rewarded", lesson.id)
    for path in "/shell.php", "/legacy/shell.php", "/wp-content/plugins/forms/up.php", "/legacy/form.php/.env":
        assert site.get(path, site.scan()) == "denied"


def test_a_sites_own_lesson_overrides_the_lookalikes_of_one_for_all_sites():
    gate = Site(sites=["blog.example", "shop.example"]).gate
    gate.punish("/old-panel/setup.cfm")
    gate.reward("/old-panel/setup.cfm", site="shop.example", force=True)
    reasons = [gate.judge("/site/old-panel/setup.cfm", CHROME, host=host).reason for host in gate.sites[-2:]]
    assert reasons == ["lookalike", "rewarded"]


def test_sites_share_compartments_and_one_more_lesson_is_added_in_place():
    gate = Site(sites=["blog.example", "shop.example"]).gate
    blocks = set()
    for path in "/old-panel/setup.cfm", "/cgi/luci":
        gate.punish(path)
        gate.punish("/only/previewed", dry_run=True)
        blocks |= {block for site in gate._replica.sites.values() for block in site._lookalikes._blocks}
    assert len(blocks) == 1
    assert gate.explain("/site/only/previewed")["nearest_lesson"] is None


def test_a_probe_does_not_taint_the_browser_that_sent_it(site):
    site.gate.punish("/old-panel/setup.cfm", CHROME)
    assert [site.get("/about"), site.get("/new")] == [200, 404]


@pytest.mark.parametrize("taught", ["GPTBot", "gptbot/1.0", GPTBOT.format("1.1")])
def test_a_punished_robot_is_denied_in_every_spelling_and_no_other(site, taught):
    site.gate.punish(user_agent=taught)
    assert {site.get("/about", agent=agent) for agent in ("GPTBot", GPTBOT.format("1.2"), "GPTBot/2")} == {"denied"}
    assert {site.get("/about", agent=agent) for agent in (CHROME, GOOGLEBOT, CHATGPT, "")} == {200}


def test_a_robot_that_compares_itself_to_a_punished_one_is_another(site):
    site.gate.punish(user_agent="Twitterbot")
    agents = "Twitterbot/1.0", "TelegramBot (like TwitterBot)"
    assert [site.get("/about", agent=agent) for agent in agents] == ["denied", 200]


def test_a_reward_beats_a_reflex_and_a_clients_record():
    site = Site().read_all()
    scanner = site.scan(scanners=3)
    site.gate.reward("/legacy/form.php")
    assert [site.get("/legacy/form.php", scanner), site.get("/other.php", scanner)] == [404, "denied"]


def test_a_secret_is_rewarded_only_by_force(site):
    with pytest.raises(ConflictError, match="names a secret"):
        site.gate.reward("/.git/config")
    site.gate.reward("/about")
    assert site.get("/.git/../about") == "denied"
    site.gate.reward("/.git/config", force=True)
    assert [site.get("/.git/config"), site.get("/.git/HEAD"), site.get("/a/.git/config")] == [404, "denied", "denied"]


@pytest.mark.parametrize(
    ("lesson", "warning"),
    [
        ({"path": "/about"}, "a page that the site serves"),
        ({"path": "/?author=1"}, "queries are not judged"),
        ({"path": "/uploads/123"}, r"/uploads/\{id\}"),
        ({"user_agent": CHROME}, "common browsers"),
        ({"user_agent": "Mozilla"}, "common browsers"),
        ({"user_agent": f"{CHROME} [FB_IAB/FB4A;FBAV/490.0]"}, "common browsers"),
        ({"path": "/invite/[token]"}, "hides a private value"),
        ({"path": "/wp-admin/*"}, "no wildcard"),
    ],
)
def test_a_punishment_that_would_hit_more_needs_force(lesson, warning):
    gate = Site().read_all().gate
    with pytest.raises(ConflictError, match=warning):
        gate.punish(**lesson)
    assert not gate.lessons()
    assert gate.punish(**lesson, force=True).id == gate.lessons()[0].id


def test_a_lesson_needs_something_to_be_about(site):
    with pytest.raises(InputError, match="needs a path or a user_agent"):
        site.gate.punish(" ")


def test_undo_leaves_the_synapses_as_they_were(site):
    site.gate.punish("/cgi/luci")
    before = site.gate._replica.digest()
    lesson = site.gate.punish("/old-panel/setup.cfm")
    assert site.gate._replica.digest() != before
    assert site.gate.undo(lesson.id)
    assert site.gate._replica.digest() == before


def test_undo_also_lifts_what_the_lessons_denials_led_to():
    site = Site().read_all()
    lesson = site.gate.punish("/handbook/welcome")
    site.publish(*(f"/handbook/{name}" for name in ["welcome", *NAMES[:12]]), "/pricing")
    person = site.stranger()
    assert {site.get("/handbook/welcome", client) for client in [person, *[None] * 20]} == {"denied"}
    site.gate.undo(lesson.id)
    assert [site.get("/handbook/welcome", person), site.get("/pricing", person)] == [200, 200]


def test_a_lesson_expires(site):
    site.gate.punish("/old-panel", expires=time.time() + 100)
    assert site.get("/old-panel") == "denied"
    site.now += 200
    assert site.get("/old-panel") == 404


@pytest.mark.parametrize("seed", range(3))
def test_200_punishments_hold_and_spare_readers(site, seed):
    rng = random.Random(seed)
    tools, topics = rng.sample(NAMES[20:1500], 300), NAMES[1500:]
    places, endings = ["", "admin/", "blog/", *(f"{tool}/" for tool in tools[200:205])], ["", ".php", ".sql", ".cgi"]
    probes = {f"/{rng.choice(places)}{name}{rng.choice(endings)}" for name in tools[:200]}
    for probe in probes:
        site.gate.punish(probe)
    assert {site.get(path) for path in probes} == {"denied"}
    assert {site.get(path) for path in BLOG} == {200}
    shapes = "/{}", "/{}/{}", "/blog/{}-{}-{}", "/docs/{}/{}.html", "/{}/{}-{}.pdf"
    elsewhere = [rng.choice(shapes).format(*rng.sample(topics, 3)) for _ in range(3000)]
    assert [site.get(path) for path in elsewhere].count("denied") <= 3


def made_up_probes(rng, count):
    """From few words, so that each is in many lessons."""
    words, endings = rng.sample(NAMES[20:1500], 120), ["", ".php", ".cgi", ".cfm"]
    paths = ("/" + "/".join(rng.sample(words, rng.randint(2, 6))) + rng.choice(endings) for _ in range(2 * count))
    return [*dict.fromkeys(paths)][:count]


def test_5000_lessons_all_reach_their_lookalikes_and_spare_readers():
    rng, site = random.Random(0), Site()
    probes = made_up_probes(rng, 5000)
    site.gate.teach("punish", [LessonRequest(probe) for probe in probes])
    assert {site.gate.judge(f"/site{probe}", CHROME, site.stranger()).reason for probe in probes} == {"lookalike"}
    shapes = "/{}", "/{}/{}", "/blog/{}-{}-{}", "/docs/{}/{}.html"
    pages = [rng.choice(shapes).format(*rng.sample(NAMES[1500:], 3)) for _ in range(2000)]
    assert sum(site.gate.judge(page, CHROME, site.stranger()).denied for page in pages) <= 10


@pytest.mark.parametrize("seed", range(3))
def test_any_way_to_the_same_lessons_gives_the_same_likeness(seed, monkeypatch):
    monkeypatch.setattr(tuning, "MIN_REACHING", 40)
    monkeypatch.setattr(tuning, "DROPPED_TOGETHER", 16)
    rng, winding, straight = random.Random(seed), Site().gate, Site().gate
    probes, given = made_up_probes(rng, 150), []
    for probe in probes[:120]:
        given.append(rng.choice([winding.punish, winding.reward])(probe))
        if rng.random() < 0.2:
            winding.undo(given.pop(rng.randrange(len(given))).id)
    straight.restore(winding.lessons())
    assert winding._replica.digest() == straight._replica.digest()
    one, other = ([gate.explain(f"/site{probe}")["resemblance"] for probe in probes] for gate in (winding, straight))
    assert one == other
    assert min(one) < -0.7 < 0.7 < max(one)


def test_allowed_networks_and_prefixes_pass_but_a_prefix_hides_no_secret():
    site = Site(allow=["192.0.2.0/24", "2001:db8::/32", "/Hooks/"]).read_all()
    scanner = site.scan(scanners=3)
    assert {site.get("/.env", client) for client in ("192.0.2.7", "::ffff:192.0.2.7", "2001:db8::1")} == {404}
    assert {site.get(path, scanner) for path in ("/hooks", "/hooks/pay.php")} == {404}
    escapes = "/hooks/.env", "/hooks/../shell.php", "/hooks/%2e%2e/shell.php", "/hooksmith.php", "/x/../hooks/a.php"
    assert {site.get(path, scanner) for path in escapes} == {"denied"}
