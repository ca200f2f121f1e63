"""What the gate learns from the site's answers, and how it fades and heals."""

import itertools

import pytest

from flygate.gate.site import kernels
from flygate.gate.site.tables import KNOWN, SERVED, SHARED
from tests.gate.site import BLOG, CHROME, DAY, HOUR, NAMES, SCAN, Site, assert_sound


@pytest.fixture
def site():
    return Site().settle()


def test_a_fresh_gate_denies_secrets_and_nothing_else():
    site = Site(["/.env", "/.git/config", "/index.php", "/wp-login.php", "/a.aspx"])
    assert [site.get(path) for path in site.answers] == ["denied", "denied", 200, 200, 200]


def test_a_served_page_becomes_known(site):
    assert site.get("/about") == 200
    assert site.verdict.reason == "known-page"


def test_a_foreign_stack_is_denied_once_the_site_has_had_readers(site):
    assert site.get("/wso.php") == "denied"
    assert site.verdict.reason == "foreign-stack"


@pytest.mark.parametrize("circuit", [True, False])
def test_what_many_probes_share_is_avoided_by_the_circuit_alone(circuit):
    site = Site(circuit=circuit, shadow=True).settle()
    before = site.explain("/never/seen.cfm")["score"]
    site.scan([*SCAN[:3], *(f"/{name}.cfm" for name in NAMES[:20])])
    assert (site.explain("/never/seen.cfm")["score"] > before + 0.5) == circuit


def test_without_reflexes_the_circuit_learns_their_work():
    site = Site(reflexes=False).settle()
    assert [site.get(path) for path in ("/.env", "/cmd.php")] == ["denied", "denied"]


def test_a_scanner_loses_the_benefit_of_the_doubt_but_keeps_known_pages(site):
    scanner = site.scan()
    assert [site.get(path, scanner) for path in ("/secret-panel", "/about", "/")] == ["denied", 200, 200]


def test_a_word_list_counts_for_less_from_a_reader(site):
    stranger, reader = site.stranger(), site.reader()
    for client in stranger, reader:
        site.scan(
            [f"/{name}" for name in "admin backup old test tmp dev private db logs cgi-bin".split()], client=client
        )
    assert site.explain("/secret-panel", reader)["score"] < site.explain("/secret-panel", stranger)["score"]
    assert site.get("/secret-panel", stranger) == "denied"


def test_suspicion_fades(site):
    scanner = site.scan()
    site.now += 8 * HOUR
    site.publish("/pricing")
    assert site.get("/pricing", scanner) == 200


def test_a_scanner_that_changes_its_user_agent_is_still_known(site):
    for number, path in enumerate(SCAN):
        site.get(path, "203.0.113.9", f"Agent{number}")
    known, new = (site.explain("/cgi-bin/luci", client, "Another") for client in ("203.0.113.9", "203.0.113.10"))
    assert (known["verdict"], known["score"] > new["score"] + 1) == ("deny", True)


def test_an_ipv6_client_is_its_64(site):
    site.scan(client="2001:db8:1:2::1")
    assert site.get("/secret-panel", "2001:db8:1:2:ffff::9") == "denied"
    assert site.get("/secret-panel", "2001:db8:1:3::1") == 404


@pytest.mark.parametrize(
    ("shape", "status"),
    [("/blog/{}-notes", 404), ("/thumbs/{}.jpg", 404), ("/api/{}", 401), ("/blog/{}-notes", 503)],
)
def test_ordinary_broken_links_and_errors_lock_nobody_out(site, shape, status):
    site.otherwise, visitor = status, site.stranger()
    assert {site.get(shape.format(name), visitor) for name in NAMES[:40]} == {status}
    site.publish("/pricing", shape.format("new"))
    assert [site.get("/pricing", visitor), site.get(shape.format("new"))] == [200, 200]


def test_aversions_fade_though_scanners_keep_being_denied(site):
    def aversion():
        return sum(whiff["mbons"]["refused"] for whiff in site.explain("/x.cfm")["whiffs"] if whiff["kind"] == "type")

    probes, site.shadow = [*SCAN[:3], *(f"/{name}.cfm" for name in NAMES[:20])], True
    site.scan(probes)
    assert (at_first := aversion()) > 0.5
    site.shadow = False
    for _ in range(70):
        site.now += DAY
        site.read_all().scan(probes, client=site.scan())
    assert aversion() < at_first / 2


def test_a_page_that_is_no_longer_served_is_forgotten(site):
    site.now += 32 * DAY
    site.get("/")
    assert not site.is_known("/about")


def test_a_wrong_reflex_heals_with_new_clients_alone(site):
    site.scan(scanners=3)
    site.publish("/admin/upload.php", "/admin/info.php")
    answers = [site.get("/admin/upload.php") for _ in range(10)]
    assert (answers[0], answers[-1]) == ("denied", 200)
    assert site.get("/admin/info.php") == 200


def test_every_verdict_has_a_reason_that_a_person_can_read(site):
    lesson, scanner, sentences = site.gate.punish("/old-panel/setup.cfm"), site.scan(), {}
    for path, client in [*((p, None) for p in [*SCAN, *BLOG, "/x/old-panel/setup.cfm"]), ("/x.php", scanner)]:
        site.get(path, client)
        sentences[site.verdict.reason] = site.verdict.explanation
    assert "no site should publish" in sentences["secret"]
    assert "does not run" in sentences["foreign-stack"]
    assert lesson.id in sentences["lookalike"]
    assert "caught scanning" in sentences["suspect"]


def test_braces_in_a_path_stay_text(site):
    site.gate.punish("/{0.__class__}/panel/{x}.cfm")
    told = site.explain("/site/{0.__class__}/panel/{x}.cfm")
    assert (told["reason"], told["nearest_lesson"]["path"]) == ("lookalike", "/{0.__class__}/panel/{x}.cfm")


def test_the_apps_routes_are_known_from_the_first_request_and_stay_so():
    site = Site(["/", "/wp-login.php", "/.env"])
    site.gate.add_routes(site.answers)
    site.gate.forget()
    site.now += 100 * DAY
    assert [site.get(path, site.scan()) for path in site.answers] == [200, 200, "denied"]


@pytest.mark.parametrize(
    ("status", "method", "is_miss"), [(404, "GET", True), (422, "GET", True), (422, "POST", False)]
)
def test_a_422_for_a_path_counts_as_a_miss(site, status, method, is_miss):
    site.otherwise = status
    site.scan([f"/blog/{name}" for name in NAMES[30:36]], method=method)
    refusals = site.gate._replica.sites[""].look_up(f"/blog/{NAMES[30]}", site.now)["refusals"]
    assert (refusals > 0) == is_miss


@pytest.mark.parametrize("prefix", ["64:ff9b::", "::ffff:"])
def test_clients_behind_nat64_are_not_one_address(site, prefix):
    site.scan(client=f"{prefix}203.0.113.9")
    clients = f"{prefix}203.0.113.9", "203.0.113.9", f"{prefix}203.0.113.10"
    assert [site.explain("/x", each)["client"]["standing"] for each in clients] == ["caught probing"] * 2 + ["new"]


def test_well_known_uris_count_against_nobody(site):
    names = "assetlinks.json", "appspecific/com.chrome.devtools.json", "mta-sts.txt", "openpgpkey/example.org/policy"
    paths, client = [f"/.well-known/{name}" for name in (*names, "pki-validation/4F2A.txt")], site.stranger()
    assert {site.get(path, client) for path in paths} == {site.get(path, site.scan()) for path in paths} == {404}
    assert site.explain("/x", client)["client"] == {"standing": "new", "pages_read": 0, "suspicion": 0}


def test_a_site_with_more_pages_than_its_table_holds_still_learns_a_new_section(site):
    model = site.gate._replica.sites[""]
    state = model.look_up("/", site.now)
    state["marks"], state["innocents"] = SERVED | KNOWN | SHARED, 2
    at = state.ctypes.data
    for number in range(2_000_000):  # As from the memory, which is quicker than as requests.
        kernels.change(model.address, kernels.ADD_PAGE, b"/p/%x" % number, at, 0.0, site.now)
    site.publish(*(pages := [f"/help/{name}.php" for name in NAMES[:60]]))
    for page in pages[:10]:
        site.get(page, site.reader())
    assert {site.get(page) for page in pages} == {200}
    assert model.block.bytes.nbytes < 20 << 20


def test_answers_of_one_size_to_ordinary_paths_are_real_pages():
    site = Site().settle()
    pages = [f"/api/v1/{name}" for name in ("orders", "invoices", "products", "customers", "reports", "messages")]
    for page in pages:
        site.gate.observe(site.gate.judge(page, "okhttp/4", site.stranger(), now=site.now), 200, 512)
    assert all(map(site.is_known, pages))


def test_a_page_that_its_own_directory_displaces_leaves_the_blank_record_blank(site):
    model = site.gate._replica.sites[""]
    state = model.look_up("/", site.now)
    state["marks"] = SERVED | KNOWN | SHARED
    at = state.ctypes.data
    for number in range(1_200_000):
        kernels.change(model.address, kernels.ADD_PAGE, b"/p/%x" % number, at, 0.0, site.now)
    for first, second in itertools.product(NAMES[:200], repeat=2):
        verdict = site.gate.judge(f"/{first}/{second}/notes/page", CHROME, site.stranger(), now=site.now)
        site.gate.observe(verdict, 200, 5000)
    assert model.look_up("/never/asked/for", site.now)["refusals"] == 0
    assert_sound(site.gate)
