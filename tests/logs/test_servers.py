import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flygate.logs.lines import LineReader
from flygate.logs.row import Row
from flygate.logs.servers import parse_combined

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()
AGENT = "Owl/1.0 (night; +http://example.com/owl)"
EXPECTED = Row(NOON, "POST", "/a%20b?x=1", 404, "192.0.2.9", AGENT, 77)
COMBINED = f'192.0.2.9 - - [01/Mar/2026:13:30:00 +0130] "POST /a%20b?x=1 HTTP/1.1" 404 77 "-" "{AGENT}"'
CADDY = {"remote_ip": "192.0.2.9", "method": "POST", "uri": "/a%20b?x=1", "headers": {"User-Agent": [AGENT]}}
TRAEFIK = {"ClientHost": "192.0.2.9", "RequestMethod": "POST", "RequestPath": "/a%20b?x=1", "DownstreamStatus": 404}
FIELDS = "#Fields: date time c-ip cs-method cs-uri-stem cs-uri-query sc-status sc-bytes cs(User-Agent)"
LOGS = {
    "combined": COMBINED,
    "vhost": f"example.com:443 {COMBINED}",
    "docker prefix": f"web-1  | {COMBINED}",
    "user name with spaces": COMBINED.replace("- - [", "- a [b] c ["),
    "empty user name": COMBINED.replace("- - [", '- "" ['),
    "identd": COMBINED.replace("- - [", "ident ann ["),
    "traefik common": f'{COMBINED} 12 "blog@docker" "http://10.0.0.2:80" 3ms',
    "timings": f'{COMBINED} "0.005" rt=0.005',
    "caddy": json.dumps({"ts": NOON, "logger": "http.log.access.log0", "request": CADDY, "status": 404, "size": 77}),
    "caddy with a spelled time": json.dumps({"ts": "2026/03/01 12:00:00", "request": CADDY, "status": 404, "size": 77}),
    "traefik": json.dumps(
        TRAEFIK
        | {"DownstreamContentSize": 77, "request_User-Agent": AGENT, "StartUTC": "2026-03-01T12:00:00.000000000Z"}
    ),
    "iis": f"#Software: IIS\n{FIELDS}\n2026-03-01 12:00:00 192.0.2.9 POST /a%20b x=1 404 77 {AGENT.replace(' ', '+')}",
    "cloudfront": f"#Version: 1.0\n{FIELDS} x-edge-location\n"
    + f"2026-03-01 12:00:00 192.0.2.9 POST /a%2520b x=1 404 77 {AGENT.replace(' ', '%2520')} AMS1".replace(" ", "\t"),
    "alb": "h2 2026-03-01T12:00:00.000000Z app/x/1 192.0.2.9:5000 10.0.0.2:80 0.1 0.1 0.1 404 404 12 77 "
    f'"POST https://example.com:443/a%20b?x=1 HTTP/2.0" "{AGENT}" - - arn "Root=1" "-"',
}


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_same_request(read, name):
    rows, account = read(LOGS[name] + "\n")
    assert rows == [EXPECTED]
    assert account.malformed == 0


def test_common_format_has_no_user_agent(read):
    rows, _ = read('2001:db8::1 - - [01/Mar/2026:07:00:00 -0500] "GET /" 304 -')
    assert rows == [Row(NOON, "GET", "/", 304, "2001:db8::1")]


def test_a_last_field_of_addresses_is_forwarded_for():
    assert parse_combined(f'{COMBINED} "198.51.100.4, 2001:db8::2"').forwarded_for == "198.51.100.4, 2001:db8::2"


@pytest.mark.parametrize(("quote", "backslash"), [(r"\x22", r"\x5C"), (r"\"", r"\\")], ids=["nginx", "apache"])
def test_escapes_are_undone_and_cannot_forge_fields(line, quote, backslash):
    row = parse_combined(line(0, rf"/caf\xC3\xA9{backslash}", agent=f"a{quote} {quote}10.0.0.1{backslash}").strip())
    assert (row.path, row.user_agent, row.forwarded_for) == ("/café\\", 'a" "10.0.0.1\\', "")


def test_uvicorn_gets_an_advancing_clock_and_its_messages_are_not_malformed(read):
    rows, account = read(
        "INFO:     Started server process [7]\n"
        'INFO:     192.0.2.9:5000 - "GET /a HTTP/1.1" 200 OK\n'
        'INFO:     192.0.2.9:5001 - "WebSocket /ws" [accepted]\n'
        '\x1b[32mINFO\x1b[0m:     ::1:5002 - "\x1b[1mGET /b HTTP/1.1\x1b[0m" \x1b[31m404 Not Found\x1b[0m\n'
    )
    assert [(row.client, row.path, row.status) for row in rows] == [("192.0.2.9", "/a", 200), ("::1", "/b", 404)]
    assert rows[1].time > rows[0].time > 0
    assert (account.malformed, account.server_messages) == (0, 2)


def test_caddys_error_logger_does_not_repeat_a_request(read):
    rows, account = read(LOGS["caddy"].replace("http.log.access", "http.log.error") + "\n" + LOGS["caddy"])
    assert (len(rows), account.server_messages) == (1, 1)


def test_w3c_fields_may_change_midway(read):
    rows, _ = read("#Fields: cs-uri-stem sc-status\n/a 200\n#Fields: sc-status cs-uri-stem\n404 /b\n")
    assert [(row.path, row.status) for row in rows] == [("/a", 200), ("/b", 404)]


def test_a_format_may_change_midway(read):
    assert read(f"{COMBINED}\n{LOGS['caddy']}\n{COMBINED}\n")[0] == [EXPECTED] * 3


@settings(derandomize=True, max_examples=400, database=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(sorted(LOGS)), st.integers(0, 250), st.integers(0, 20), st.text('"\\ \t-[]:/9e,{²', max_size=6))
def test_a_damaged_line_is_read_or_counted_and_harms_no_other(name, start, length, insert):
    *head, good = LOGS[name].split("\n")
    damaged = good[:start] + insert + good[start + length :]
    reader = LineReader("log", bool)
    rows = reader.read([*head, good, damaged, good])
    assert rows[0] == rows[-1] == EXPECTED
    assert len(rows) + reader.skipped.malformed + reader.skipped.server_messages == 3
