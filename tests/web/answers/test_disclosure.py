"""Who gets a secret or a revealing file, and what the owner is told."""

import gzip
import logging
import time

import pytest

from tests.gate.answers.files import DOTENV, DUMP, KEY, LOG, PASSWORD, page
from tests.web.answers.site import SESSION, File, Site
from tests.web.calls import each_interface, new_gate

pytestmark = each_interface

FROM_A_PAGE = {"referer": "http://shop.example/posts/figs"}
BASIC = {"authorization": "Basic YW5uOmZpZ3M="}
TOKEN = "Xk29dPq7LmZ3vBn8Qw4r"


@pytest.mark.parametrize(
    "file",
    [
        File(DUMP.encode()),
        File(DUMP.encode(), piece=7),
        File(DUMP.encode(), piece=7, has_length=False),
        File(DUMP.encode(), (("Content-Type", "text/html"),)),
        File(gzip.compress(DUMP.encode()), (("Content-Encoding", "gzip"),), piece=5),
    ],
    ids=["whole", "in small pieces", "streamed", "called a page", "gzipped"],
)
def test_a_secret_at_an_ordinary_path_is_withheld_each_time_and_reported(interface, file):
    site = Site(interface, {"/Export": file})
    replies = [site.get("/Export") for _ in range(2)]
    assert [(reply.status, reply.verdict.reason) for reply in replies] == [(403, "secret")] * 2
    assert not [reply for reply in replies if PASSWORD.encode() in reply.body or "content-encoding" in reply.headers]
    assert site.exposures() == [("/Export", "secret", 0, 2)]
    assert site.gate.exposures()[0].what == "a database dump"


@pytest.mark.parametrize("wanted", ["bytes=0-3", "bytes=5000-5100", "bytes=0-8000"])
def test_no_range_of_a_secret_is_handed_out(interface, wanted):
    site = Site(interface, {"/export": DUMP})
    assert site.get("/export", range=wanted).status == 403


def test_the_start_of_an_ordinary_file_is_looked_at_once_for_all_its_ranges(interface):
    site = Site(interface, {"/tiles": "0123456789" * 1000})
    reader = site.reader()
    assert [site.get("/tiles", reader, range=f"bytes={n}-{n}").body for n in (5001, 7002)] == [b"1", b"2"]
    assert len(site.asked_for("/tiles")) == 3


@pytest.mark.parametrize(("size", "heard"), [(100, 100), (11_821, 11_821), (300_000, None)])
def test_the_gate_hears_the_whole_size_of_an_answer_that_declares_none(interface, size, heard, monkeypatch):
    site = Site(interface, {"/notes": File(b"a" * size, piece=4082, has_length=False)})
    sizes = []
    monkeypatch.setattr(site.gate, "observe", lambda verdict, status, size, grade: sizes.append(size))
    assert len(site.get("/notes", "192.0.2.7").body) == size
    assert sizes == [heard]


def test_a_head_request_does_not_open_a_secret(interface):
    site = Site(interface, {"/export": DUMP})
    readers = [site.reader() for _ in range(4)]
    for reader in readers:
        site.get("/export", reader, "HEAD")
    assert site.get("/export", readers[0]).status == 403


@pytest.mark.parametrize("claim", [SESSION, {"authorization": "Bearer none"}, {"x_api_token": "none"}])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_credentials_that_the_app_does_not_need_open_nothing(interface, claim, method):
    site = Site(interface, {"/export": DUMP})
    assert site.get("/export?table=people&token=none", method=method, **claim).status == 403
    question = site.asked_for("/export")[-1]
    assert (question.method, question.query) == ("GET", "table=people")
    assert set(question.headers) == {"host", "user-agent", "accept"}


@pytest.mark.parametrize("path", ["/export", "/files/backup.sql", "/files/.env"])
def test_credentials_that_the_app_needs_open_a_secret(interface, path):
    site = Site(interface, {path: File(DUMP.encode(), is_private=True, piece=1000)})
    assert site.get(path, **SESSION).body == DUMP.encode()
    assert site.exposures() == []


@pytest.mark.parametrize("is_needed", [True, False])
@pytest.mark.parametrize(
    ("query", "headers"),
    [(f"?id={TOKEN}", {}), (f"?jwt={TOKEN}", {}), ("", {"x_admin_secret": TOKEN}), ("", {"remote_user": TOKEN})],
)
def test_the_app_says_whether_something_is_a_credential(interface, query, headers, is_needed):
    site = Site(interface, {"/export": File(DUMP.encode(), needs=TOKEN * is_needed)})
    assert site.get(f"/export{query}", **headers).status == (200 if is_needed else 403)
    assert bool(site.exposures()) != is_needed


def test_a_file_that_the_site_links_to_is_for_everybody_but_scanners(interface):
    site = Site(interface, {"/files/backup.sql": DUMP})
    assert site.get("/files/backup.sql", **FROM_A_PAGE).status == 200
    assert site.get("/files/backup.sql", "192.0.2.7", user_agent="curl/8.5.0").status == 200
    assert site.get("/files/backup.sql", site.scanner()).status == 403
    assert site.exposures() == []


def test_the_owners_own_link_opens_a_secret_to_nobody_else(interface):
    site = Site(interface, {"/files/export": DUMP})
    assert site.get("/files/export", **FROM_A_PAGE, **SESSION).status == 200
    assert site.get("/files/export").status == 403


@pytest.mark.parametrize("path", ["/files/world.sql", "/sample"])
@pytest.mark.parametrize(
    ("link", "is_private", "status"),
    [("..{}", False, 200), ("..{}", True, 403), ("/login?next={}", False, 403), ("/old{}", False, 403)],
)
def test_a_link_followed_with_cookies_opens_a_file_if_strangers_see_that_link(
    interface, path, link, is_private, status
):
    lesson = page("Joins", "." * 20_000 + f'<a href="{link.format(path)}">Sample</a>')
    site = Site(interface, {"/posts/joins": File(lesson.encode(), is_private=is_private), path: DUMP})
    reader = site.reader()
    site.get("/posts/joins", reader, **SESSION)
    for _ in range(2):
        assert site.get(path, reader, referer="http://shop.example/posts/joins", **SESSION).status == 200
    assert len(site.asked_for("/posts/joins")) == 2
    assert site.get(path, "192.0.2.7", user_agent="curl/8.5.0").status == status
    assert bool(site.exposures()) == (status == 403)


def test_a_listing_opens_no_secret_at_the_top_to_others(interface):
    site = Site(interface, {"/posts/figs": page("Index of /", '<a href="/export">export</a>'), "/export": DUMP})
    assert [site.get("/export", **headers).status for headers in (FROM_A_PAGE, {})] == [200, 403]


@pytest.mark.parametrize(
    ("path", "body", "is_known"),
    [("/notes.txt", DOTENV, False), ("/tools/about", page("phpinfo()"), False), ("/files/export", DUMP, True)],
    ids=["at the top", "never signed", "already reported"],
)
def test_a_made_up_signature_opens_no_file_that_scanners_find(interface, path, body, is_known):
    site = Site(interface, {path: body})
    if is_known:
        site.get(path)
    assert site.get(f"{path}?sig={TOKEN}").status == 403
    assert site.exposures() == [(path, "secret", 0, 1 + is_known)]


@pytest.mark.parametrize("target", ["/files/export?sig=", "/export.txt?expires=600&sig=", "/mine.txt?hmac="])
def test_a_signed_link_passes_whether_the_app_or_a_cdn_checks_it(interface, target):
    site = Site(interface, {"/files/export": DUMP, "/export.txt": DUMP, "/mine.txt": File(DUMP.encode(), needs=TOKEN)})
    assert (site.get(target + TOKEN).status, site.exposures()) == (200, [])


@pytest.mark.parametrize(("strangers_page", "status"), [("/health", 200), ("/", 403), ("/export", 403)])
def test_a_password_counts_where_no_stranger_gets_as_far_as_the_gate(interface, strangers_page, status):
    site = Site(interface, {"/export": DUMP}, readers=0)
    site.get(strangers_page, "10.0.0.9")
    for path in "/", "/about":
        site.get(path, "192.0.2.7", **BASIC)
    assert site.get("/export", "192.0.2.7", **BASIC).status == status
    assert bool(site.exposures()) == (status == 403)


def test_a_new_workers_first_password_proves_nothing(interface):
    assert Site(interface, {"/export": DUMP}, readers=0).get("/export", "192.0.2.7", **BASIC).status == 403


def test_a_new_worker_remembers_that_the_site_is_public_until_an_hour_passes_without_strangers(
    interface, tmp_path, monkeypatch
):
    def new_worker(readers=0):
        return Site(interface, {"/export": DUMP}, new_gate(memory=tmp_path / "memory.db"), readers)

    def gets_export(site, client):
        return [site.get(path, client, **BASIC).status for path in ("/", "/one", "/two", "/export")][-1] == 200

    new_worker(readers=1).gate.close()
    site = new_worker()
    assert not gets_export(site, "192.0.2.7")
    assert site.exposures() == [("/export", "secret", 0, 1)]
    later = time.time() + 2 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert gets_export(site, "192.0.2.8")
    site.gate.close()
    assert gets_export(new_worker(), "192.0.2.9")


def test_a_page_that_turns_into_a_secret_is_kept_from_a_caught_scanner_at_once(interface):
    site = Site(interface, {"/notes.html": page("Shop")})
    assert [site.get("/notes.html", **FROM_A_PAGE).status for _ in range(4)] == [200] * 4
    assert not site.get("/notes.html").verdict.instructive
    site.files["/notes.html"] = File(DOTENV.encode())
    assert [site.get("/notes.html", client).status for client in (site.scanner(), site.reader())] == [403, 403]


def test_a_live_gate_reads_an_ordinary_page_again_after_a_minute(interface, monkeypatch):
    with new_gate(background=True) as gate:
        site = Site(interface, {"/shop": page("Shop")}, gate)
        assert [site.get("/shop").verdict.instructive for _ in range(4)][-1] is False
        site.files["/shop"] = File(DOTENV.encode())
        later = time.time() + 61
        monkeypatch.setattr(time, "time", lambda: later)
        gate.sync()
        assert site.get("/shop").status == 403


@pytest.mark.parametrize("piece", [10, 8192])
@pytest.mark.parametrize("body", [page("phpinfo()", "." * 5000), DUMP], ids=["phpinfo", "no page at all"])
def test_a_secret_with_the_head_of_a_plain_page_is_withheld(interface, body, piece):
    site = Site(interface, {"/notes": File(body.encode(), (("content-type", "text/html"),), piece=piece)})
    assert site.get("/notes").status == 403


def test_a_page_that_shows_a_secret_is_ordinary(interface):
    site = Site(interface, {"/posts/keys": page("Keys", DOTENV + KEY)})
    assert (site.get("/posts/keys").status, site.exposures()) == (200, [])


@pytest.mark.parametrize(("more", "status"), [("", 200), ("SMTP_PASSWORD=Zk4w9PbT2mQx\n", 403)])
@pytest.mark.parametrize(("query", "headers"), [(f"?q={PASSWORD}", {}), ("", {"x_note": PASSWORD})])
def test_a_password_that_the_visitor_sent_is_only_an_echo(interface, query, headers, more, status):
    site = Site(interface, {"/search": DOTENV + more})
    assert site.get(f"/search{query}", **headers).status == status
    assert bool(site.exposures()) == bool(more)


def test_a_revealing_file_is_reported_and_kept_only_from_scanners(interface):
    site = Site(interface, {"/logs/shop.txt": LOG})
    clients = site.reader(), site.scanner(), site.reader()
    assert [site.get("/logs/shop.txt", client).status for client in clients] == [200, 403, 200]
    assert site.exposures()[0][:3] == ("/logs/shop.txt", "revealing", 2)


@pytest.mark.parametrize("is_private", [True, False])
def test_a_signed_in_look_at_a_log_is_reported_only_if_strangers_would_get_it(interface, is_private):
    site = Site(interface, {"/logs/shop.txt": File(LOG.encode(), is_private=is_private)})
    assert site.get("/logs/shop.txt", **SESSION).status == 200
    assert bool(site.exposures()) != is_private


@pytest.mark.parametrize(
    ("lesson", "status"), [({"path": "/export"}, 200), ({"client": "192.0.2.7"}, 200), ({"user_agent": "Firefox"}, 403)]
)
def test_a_reward_opens_a_secret_unless_anyone_could_claim_it(interface, lesson, status):
    site = Site(interface, {"/export": DUMP})
    site.gate.reward(**lesson, force=True)
    assert site.get("/export", "192.0.2.7").status == status


@pytest.mark.parametrize("path", ["/.env", "/export"])
def test_shadow_mode_reports_that_a_secret_got_out(interface, path):
    site = Site(interface, {path: DOTENV}, new_gate(mode="shadow"))
    assert site.get(path).body == DOTENV.encode()
    assert site.exposures() == [(path, "secret", 1, 0)]


def test_no_byte_of_a_secret_is_stored_or_logged(interface, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    site = Site(interface, {"/.env": DOTENV, "/export": DUMP}, new_gate(memory=tmp_path / "memory.db"))
    assert [site.get(path, **SESSION).status for path in site.files] == [403, 403]
    told = f"{caplog.text} {site.gate.decisions()} {site.gate.exposures()} {site.gate.stats()}"
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert (b"a database dump" in stored, PASSWORD.encode() in stored, PASSWORD in told) == (True, False, False)


def test_a_denied_name_is_asked_for_plainly_and_once(interface):
    site = Site(interface, {"/.env": DOTENV})
    for _ in range(3):
        assert site.get("/.env?x=1", method="POST", **SESSION).status == 403
    (question,) = site.asked_for("/.env")
    assert (question.method, question.query, set(question.headers)) == ("GET", "", {"host", "user-agent", "accept"})
    assert "Firefox" not in question.headers["user-agent"]
    assert site.exposures() == [("/.env", "secret", 0, 3)]


def test_neither_another_spelling_nor_another_host_uses_up_a_paths_turn(interface):
    site = Site(interface, {"/.env": DOTENV})
    site.get("/.ENV")
    site.get("/.env", host="192.0.2.1")
    site.get("/.env")
    assert len(site.asked_for("/.env")) == 2


@pytest.mark.parametrize("path", ["/wp-config.php", "/cgi-bin/.env", "/a/../.env", "/index.php/.env"])
def test_a_script_or_a_trick_is_never_asked_for(interface, path):
    site = Site(interface, {})
    assert site.get(path, site.scanner()).status == 403
    assert site.asked_for(path) == []


def test_a_flood_of_names_makes_few_questions(interface):
    site = Site(interface, {})
    for number in range(150):
        site.get(f"/.env.{number}", "192.0.2.7")
    assert len(site.requests) == 60


def test_asking_can_be_switched_off(interface):
    site = Site(interface, {"/.env": DOTENV}, ask_app=False)
    assert (site.get("/.env", "192.0.2.7").status, site.requests) == (403, [])


@pytest.mark.parametrize("body", ["", page("Shop")], ids=["empty", "a catch-all page"])
def test_an_answer_that_holds_nothing_is_no_exposure(interface, body):
    site = Site(interface, {"/.env": body})
    assert (site.get("/.env").status, site.exposures()) == (403, [])
