"""Whole URLs, encoded fields, and files that mix formats."""

import json
from pathlib import Path

import pytest

from tests.logs.test_servers import AGENT, COMBINED, EXPECTED, LOGS

TARGET = "/a%20b?x=1"


@pytest.mark.parametrize("request_line", ["https://a.example{} HTTP/2.0", "http://a.example{} HTTP/2.0"])
def test_haproxys_http_2_targets_are_paths(read, request_line):
    modern = LOGS["haproxy"].replace(f"{TARGET} HTTP/1.1", request_line.format(TARGET))
    rows, _ = read("\n".join([LOGS["haproxy"]] * 3 + [modern]))
    assert [(row.path, row.host) for row in rows] == [(TARGET, "")] * 3 + [(TARGET, "a.example")]


def test_allow_covers_haproxys_http_2_targets(report):
    Path("log").write_text(LOGS["haproxy"].replace(f"{TARGET} HTTP/1.1", "https://a.example/files/a.php HTTP/2.0"))
    assert list(report("log", "--allow", "/files")["by_reason"]) == ["allowed-path"]


def test_haproxys_escapes_are_undone(read):
    assert read(LOGS["haproxy"].replace(TARGET, "/caf#C3#A9#22"))[0][0].path == '/café"'


@pytest.mark.parametrize(
    "text",
    [
        COMBINED.replace(TARGET, "http://a.example?x=1"),
        "url,status\nhttp://a.example/?x=1,200",
        json.dumps({"httpRequest": {"requestUrl": "https://a.example/?x=1", "status": 200}}),
    ],
    ids=["varnish", "table", "google cloud"],
)
def test_a_log_of_whole_urls_gives_paths(read, text):
    assert [(row.path, row.host) for row in read(text)[0]] == [("/?x=1", "a.example")]


def test_a_try_at_using_the_server_as_a_proxy_stays_one(read):
    rows, _ = read("\n".join([COMBINED, COMBINED, COMBINED.replace(TARGET, "http://other.example/")]))
    assert rows[-1].path == "http://other.example/"


@pytest.mark.parametrize(
    ("names", "agent", "path"),
    [
        (["cs-uri-stem", "cs(User-Agent)", "x-edge-location"], AGENT.replace(" ", "%20"), "/a%2520b"),
        (["cs_uri_stem", "cs_User_Agent", "sc_range_end"], AGENT.replace(" ", "%2520"), "/a%2520b"),
        (["cs-uri-stem", "cs(User-Agent)", "s-ip"], AGENT.replace(" ", "+"), "/a%20b"),
    ],
    ids=["cloudfront", "cloudfront's parquet", "iis"],
)
def test_w3c_fields_are_decoded_in_json_and_in_tables(read, names, agent, path):
    cells = [path, agent, "x"]
    for text in json.dumps(dict(zip(names, cells, strict=True))), "\t".join(names) + "\n" + "\t".join(cells):
        assert [(row.path, row.user_agent) for row in read(text)[0]] == [("/a%20b", AGENT)]


def test_discourse_mixes_its_own_lines_with_combined_ones(read):
    rows, account = read(f"{COMBINED}\n{LOGS['discourse']}\n" * 20)
    assert (rows, account.malformed) == ([EXPECTED] * 40, 0)
    assert read(LOGS["discourse"].replace('"-"', '"forum.example"', 1))[0][0].host == "forum.example"


def test_combined_lines_are_read_beside_a_format_that_was_given(read):
    rows, account = read(f"{COMBINED}\n200|/b\n" * 20, log_format="$status|$request_uri")
    assert ([row.path for row in rows], account.malformed) == ([TARGET, "/b"] * 20, 0)
