"""Referers and credentials, from the log to the gate."""

import gzip
import json
import random
from pathlib import Path

import pytest

from flygate import Gate
from flygate.logs.account import Account
from flygate.logs.corpus import read_corpus
from flygate.logs.follow import Follower
from flygate.logs.learn import Learner
from flygate.logs.lines import LineReader
from flygate.logs.log_format import LogFormat
from flygate.logs.read import read_logs
from flygate.logs.replay import headers_for
from flygate.logs.row import AUTHORIZATION, COOKIE
from tests.logs.test_servers import AGENT, CADDY, COMBINED, LOGS, NOON, TRAEFIK

PAGE = "https://a.example/caf%C3%A9"
WITH_A_REFERER = {
    "combined": COMBINED.replace('"-"', f'"{PAGE}"'),
    "caddy": json.dumps({"request": CADDY | {"headers": {"Referer": [PAGE]}}}),
    "traefik": json.dumps(TRAEFIK | {"request_Referer": PAGE}),
    "haproxy": LOGS["haproxy"].replace("{", f"{{a.example|{PAGE}|"),
    "proxy manager": LOGS["proxy manager"].removesuffix('"-"') + f'"{PAGE}"',
    "discourse": LOGS["discourse"].replace('77 "-"', f'77 "{PAGE}"'),
    "unknown": LOGS["unknown"].replace('"-"', f'"{PAGE}"'),
    "iis": f"#Fields: cs-uri-stem cs(Referer)\n/a {PAGE}",
    "cloudfront": f"#Fields: cs-uri-stem cs(Referer) x-edge-location\n/a\t{PAGE.replace('%', '%25')}\tAMS1",
    "cloudfront json": json.dumps({"cs-uri-stem": "/a", "cs(Referer)": PAGE.replace("%", "%25")}),
    "cloudflare": json.dumps({"ClientRequestURI": "/a", "ClientRequestReferer": PAGE}),
    "nginx json": json.dumps({"request_uri": "/a", "http_referer": PAGE}),
    "elastic": json.dumps({"url": {"path": "/a"}, "http": {"request": {"referrer": PAGE}}}),
    "google cloud": json.dumps({"httpRequest": {"requestUrl": "/a", "referer": PAGE}}),
    "pino": json.dumps({"req": {"url": "/a", "headers": {"referer": PAGE}}}),
    "logfmt": f'path=/a status=200 referer="{PAGE}"',
    "table": f"path,Referrer\n/a,{PAGE}",
}


@pytest.fixture
def visit(line):
    def visit(path, referer="-", client="192.0.2.1", status=200, host=""):
        return f"{host} {line(0, path, status, client)}".lstrip().replace('"-"', f'"{referer}"')

    return visit


@pytest.fixture
def referers(read):
    return lambda *lines: [row.referer for row in read("".join(lines))[0]]


@pytest.mark.parametrize("name", WITH_A_REFERER)
def test_every_format_that_has_a_referer_gives_it(name):
    assert [row.referer for row in LineReader("log", bool).read(WITH_A_REFERER[name].split("\n"))] == [PAGE]


@pytest.mark.parametrize("log_format", ["$uri $http_referer", "%U %{Referer}i"])
def test_a_servers_own_format_gives_it(log_format):
    assert LogFormat(log_format).parser(bool)(f"/a {PAGE}").referer == PAGE


def test_a_visit_shows_the_logs_own_host_in_every_spelling(referers, visit):
    spellings = ["http://WWW.A.example:8080/b?q=1#top", "https://a.example.", "https://a.example.evil.example/b"]
    lines = [visit("/a"), visit("/b", "https://a.example/a"), *(visit("/c", each, "192.0.2.2") for each in spellings)]
    assert referers(*lines) == ["", "/a", "/b?q=1", "/", ""]


def test_a_referer_cut_to_its_origin_shows_it_when_a_style_is_loaded(referers, visit):
    assert referers(visit("/a"), visit("/site.css?v=2", "https://a.example/")) == ["", "/"]


def test_a_page_that_answered_404_shows_it_too(referers, visit):
    assert referers(visit("/route", status=404), visit("/app.js", "https://a.example/route")) == ["", "/route"]


def test_search_engines_spam_and_borrowers_are_never_the_site(referers, visit):
    others = [
        visit("/"),
        *[visit("/a", "https://search.example/")] * 300,
        *[visit("/", "http://spam.example/buy-now", "192.0.2.2")] * 900,
        *[visit("/wp-login.php", "http://echo.example/wp-login.php", "192.0.2.3")] * 2,
        *[visit(name, "https://borrower.example/", "192.0.2.4") for name in ("/widget.js", "/widget.css")],
        *[visit("/a", junk) for junk in ("www.search.example", "android-app://mail/", "//a.example/", "http://:/")],
    ]
    found = referers(*others, visit("/b", "https://a.example/a"))
    assert (set(found[:-1]), found[-1]) == ({""}, "/a")


def test_a_flood_of_forged_hosts_does_not_crowd_the_site_out(referers, visit):
    flood = [visit("/x") + visit("/y", f"http://x{n}.example/x") for n in range(2500)]
    reader = visit("/a", client="192.0.2.2") + visit("/b", "https://a.example/a", "192.0.2.2")
    assert referers(reader, *flood, reader)[-1] == "/a"


def test_a_log_with_no_host_column_may_hold_several_sites(referers, visit):
    lines = [visit("/a"), visit("/b", "https://a.example/a"), visit("/c"), visit("/d", "https://b.example/c")]
    assert referers(*lines) == ["", "/a", "", "/c"]


def test_where_hosts_are_logged_a_neighbours_page_is_not_the_sites(referers, visit):
    assert referers(
        visit("/b", "https://www.a.example/a", host="a.example:443"),
        visit("/c", "https://a.example/b", host="b.example:443"),
        visit("/d", "https://alias.example/c", host="b.example:443"),
    ) == ["/a", "", "/c"]


def test_the_order_of_lines_does_not_matter(referers, visit):
    lines = [visit(f"/a{n}", client=f"c{n}") for n in range(300)]
    lines += [visit("/b", f"https://a.example/a{n}", f"c{n}") for n in range(300)]
    random.Random(0).shuffle(lines)
    assert sum(map(bool, referers(*lines))) == 300


def test_following_works_the_host_out_line_by_line(visit, monkeypatch):
    seen = []
    learner = Learner(Gate(memory=":memory:", background=False))
    monkeypatch.setattr(learner, "observe", lambda row: seen.append(headers_for(row)))
    with open("log", "w", buffering=1) as log:
        follower = Follower([Path("log")], learner, Account())
        for text in visit("/a", "https://search.example/"), visit("/b", "https://a.example/a"):
            log.write(text)
            follower.poll()
    assert seen == [(), ((b"referer", b"/a"),)]


def test_training_gets_the_own_path(visit):
    Path("site.log").write_text(visit("/a", "https://search.example/") + visit("/b", "https://a.example/a"))
    assert [example.referer for example in read_corpus([Path("site.log")]).logs["site"]] == ["", "/a"]


def test_a_sample_keeps_only_masked_paths_of_the_site(flygate, visit):
    page = "/reset/x7Kq2mPz9LwB4vRt"
    first = visit(page, "https://mail.example/inbox/ann").replace("- - [", "- annie [")
    Path("log").write_text(first + visit("/b", f"https://a.example{page}?key=hunter"))
    flygate("anonymize", "log", "out.tsv.gz")
    first, second = read_logs(["out.tsv.gz"])
    assert (first.referer, second.referer) == ("", first.path)
    assert (first.headers, second.headers) == ((AUTHORIZATION,), ())
    written = gzip.decompress(Path("out.tsv.gz").read_bytes()).decode()
    assert not any(private in written for private in ("example", "inbox", "x7Kq", "hunter", "annie"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (COMBINED.replace("- - [", "- ann ["), (AUTHORIZATION,)),
        (COMBINED.replace("- - [", "- ann [") + ' host="a.example"', (AUTHORIZATION,)),
        (f'{COMBINED} authorization="1" cookie="1"', (AUTHORIZATION, COOKIE)),
        (f'{COMBINED} authorization="" cookie="-"', ()),
        (json.dumps({"ts": NOON, "request": CADDY | {"headers": {"Cookie": ["REDACTED"]}}}), (COOKIE,)),
        (json.dumps({"ts": NOON, "request": CADDY | {"headers": {"Authorization": []}}}), (AUTHORIZATION,)),
        (json.dumps({"ts": NOON, "request": CADDY | {"headers": {"X-Api-Key": ["hunter"]}}}), (AUTHORIZATION,)),
        (json.dumps(TRAEFIK | {"ClientUsername": "ann", "request_Cookie": "REDACTED"}), (AUTHORIZATION, COOKIE)),
        (json.dumps(TRAEFIK | {"ClientUsername": "-"}), ()),
        (json.dumps(TRAEFIK | {"request_X-Api-Key": "REDACTED"}), (AUTHORIZATION,)),
        (LOGS["haproxy"].replace("77 -", "77 session=hunter"), (COOKIE,)),
        (LOGS["discourse"].replace('0.094 "-"', '0.094 "ann"'), (COOKIE,)),
        ("#Fields: cs-uri-stem cs-username cs(Cookie)\n/a ann a=hunter", (AUTHORIZATION, COOKIE)),
        (json.dumps({"path": "/a", "user": "AnonymousUser", "ua": AGENT}), ()),
        (f'{COMBINED} sec_purpose="prefetch"', ((b"sec-purpose", b"prefetch"),)),
    ],
)
def test_the_gate_hears_that_credentials_were_sent_and_never_which(read, text, expected):
    assert [row.headers for row in read(text)[0]] == [expected]
