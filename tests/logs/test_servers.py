import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from flygate.logs.lines import LineReader
from flygate.logs.row import AUTHORIZATION, Row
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
    "hypercorn": "[2026-03-01 12:00:00 +0000] [7] [INFO] " + COMBINED.replace(".9 ", ".9:5000 ").replace("HTTP/", ""),
    "envoy": f'[2026-03-01T12:00:00.000Z] "POST /a%20b?x=1 HTTP/2" 404 NR 0 77 5 - "192.0.2.9" "{AGENT}" "7f" "-" "-"',
    "istio": f'[2026-03-01T12:00:00.000Z] "POST /a%20b?x=1 HTTP/2" 404 - via_upstream - "-" 0 77 5 4 "-" "{AGENT}" '
    '"7f" "-" "10.0.0.2:80" outbound|80||web 10.0.0.1:1 10.0.0.1:80 192.0.2.9:5000 - default',
    "haproxy": "192.0.2.9:5000 [01/Mar/2026:12:00:00.000] web~ site/one 0/0/1/4/5 404 77 - - ---- 1/1/0/0/0 0/0 "
    f'{{{AGENT}}} "POST /a%20b?x=1 HTTP/1.1"',
    "proxy manager": '[01/Mar/2026:12:00:00 +0000] - 502, 404 404 - POST https - "/a%20b?x=1" [Client 192.0.2.9] '
    f'[Length 77] [Gzip -] [Sent-to 10.0.0.2] "{AGENT}" "-"',
    "caddy console": "2026/03/01 12:00:00.000\t\x1b[34mINFO\x1b[0m\thttp.log.access\thandled request\t"
    + json.dumps({"request": CADDY, "status": 404, "size": 77}),
    "nginx json": json.dumps(
        {"msec": NOON, "remote_addr": "192.0.2.9", "request": "POST /a%20b?x=1 HTTP/1.1", "status": "404"}
        | {"body_bytes_sent": 77, "http_user_agent": AGENT, "http_referer": None}
    ),
    "nginx json with a rewrite": json.dumps(
        {"msec": NOON, "real_ip": "192.0.2.9", "uri": "/index.php", "request": "POST /a%20b?x=1 HTTP/1.1"}
        | {"method": "POST", "status": 404, "bytes": 77, "ua": AGENT}
    ),
    "fluentd": json.dumps(
        {"time": NOON, "host": "192.0.2.9", "user": None, "method": "POST", "path": "/a%20b?x=1", "code": 404}
        | {"size": 77, "agent": AGENT}
    ),
    "quoted whole": f'"{COMBINED}"',
    "cloudflare": json.dumps(
        {"ClientIP": "192.0.2.9", "ClientRequestMethod": "POST", "ClientRequestURI": "/a%20b?x=1"}
        | {"EdgeResponseStatus": 404, "EdgeResponseBytes": 77, "ClientRequestUserAgent": AGENT}
        | {"EdgeStartTimestamp": int(NOON) * 10**9}
    ),
    "nested json": json.dumps(
        {"time": NOON * 1000, "msg": "done", "res": {"statusCode": 404, "bytes": 77}}
        | {"req": {"method": "POST", "url": "/a%20b?x=1", "remoteAddress": "192.0.2.9"}}
        | {"headers": {"user-agent": AGENT, "client": "10.0.0.1", "path": "/forged"}}
    ),
    "logfmt": f'ts={NOON} method=POST path="/a%20b?x=1" fwd="192.0.2.9" status=404 bytes=77 ua="{AGENT}"',
    "unknown": f'2026-03-01 12:00:00 web 192.0.2.9 "POST /a%20b?x=1 HTTP/1.1" 404 77 0.2 "-" "{AGENT}"',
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
    "cloudfront json": json.dumps(
        {"date": "2026-03-01", "time": "12:00:00", "c-ip": "192.0.2.9", "cs-method": "POST", "sc-status": "404"}
        | {"cs-uri-stem": "/a%2520b", "cs-uri-query": "x=1", "sc-bytes": "77", "cs(Cookie)": "-"}
        | {"cs(User-Agent)": AGENT.replace(" ", "%20")}
    ),
    "discourse": f'[01/Mar/2026:12:00:00 +0000] "-" 192.0.2.9 "POST /a%20b?x=1 HTTP/2.0" "{AGENT}" "topics/show" 404 '
    '77 "-" 0.094 0.094 "-" "-" "-"',
    "older discourse": f'[01/Mar/2026:12:00:00 +0000] 192.0.2.9 "POST /a%20b?x=1 HTTP/1.1" "{AGENT}" "-" 404 77 '
    '"-" 0.002, 0.094 0.096 "-"',
    "alb": "h2 2026-03-01T12:00:00.000000Z app/x/1 192.0.2.9:5000 10.0.0.2:80 0.1 0.1 0.1 404 404 12 77 "
    f'"POST https:///a%20b?x=1 HTTP/2.0" "{AGENT}" - - arn "Root=1" "-"',
}


def expected_from(name):
    names_a_user = name in ("user name with spaces", "identd")
    return msgspec.structs.replace(EXPECTED, headers=(AUTHORIZATION,)) if names_a_user else EXPECTED


@pytest.mark.parametrize("name", LOGS)
def test_every_format_gives_the_same_request(read, name):
    rows, account = read(LOGS[name] + "\n")
    assert rows == [expected_from(name)]
    assert account.malformed == 0


WRAPPERS = {
    "compose": "\x1b[36mweb-1  | \x1b[0m{}".format,
    "docker logs -t": "web-1  | 2026-03-01T12:00:00.000000000Z {}".format,
    "docker": lambda line: json.dumps({"log": line + "\n", "stream": "stdout", "time": "2026-03-01T12:00:00Z"}),
    "shipper": lambda line: json.dumps({"message": line, "path": "/var/log/a.log", "host": "edge", "ts": NOON}),
    "grep": "/var/log/nginx/access.log.2.gz:{}".format,
    "kubernetes": "2026-03-01T12:00:00.000000000Z stdout F {}".format,
    "syslog": "<190>Mar  1 12:00:00 edge.example web[12]: {}".format,
    "rsyslog": "2026-03-01T12:00:00.000000+00:00 edge web: {}".format,
    "rfc 5424": '<190>1 2026-03-01T12:00:00Z edge web 12 - [meta a="b"] {}'.format,
    "heroku": "2026-03-01T12:00:00.000000+00:00 app[web.1]: {}".format,
    "fly": "2026-03-01T12:00:00Z app[9080514c12d787] ams [info]{}".format,
    "journald": lambda line: json.dumps({"MESSAGE": list(line.encode()), "__REALTIME_TIMESTAMP": f"{NOON * 1e6:.0f}"}),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_every_format_is_read_in_every_wrapper(read, wrapper):
    for name, log in LOGS.items():
        rows, account = read("".join(WRAPPERS[wrapper](line) + "\n" for line in log.split("\n") * 2))
        assert (rows, account.malformed) == ([expected_from(name)] * 2, 0), log


@pytest.mark.parametrize("prefix", ["17:", "access.log:17:"])
def test_a_line_number_from_grep_is_no_part_of_the_client(read, prefix):
    rows, _ = read(f'{prefix}192.0.2.9 - - [01/Mar/2026:12:00:00 +0000] "GET /a HTTP/1.1" 200 -')
    assert rows == [Row(NOON, "GET", "/a", 200, "192.0.2.9")]


def test_beside_a_timestamp_a_field_named_time_is_a_duration(read):
    rows, _ = read('{"time": 0.25, "timestamp": "2026-03-01T12:00:00Z", "path": "/a", "status": 200}')
    assert [row.time for row in rows] == [NOON]


def test_a_wrapper_lends_its_time_to_a_line_without_one(read):
    rows, _ = read(WRAPPERS["kubernetes"]('INFO:     192.0.2.9:5000 - "GET /a HTTP/1.1" 200 OK'))
    assert rows == [Row(NOON, "GET", "/a", 200, "192.0.2.9")]


@pytest.mark.parametrize(
    ("text", "client"),
    [
        ('[2026-03-01 12:00:00 +0000] 2001:db8::9 - "GET /a HTTP/1.1" 200 0.167', "2001:db8::9"),
        ('192.0.2.9 - - [01/Mar/2026 12:00:00] "\x1b[33mGET /a HTTP/1.1\x1b[0m" 200 -', "192.0.2.9"),
        ('[01/Mar/2026 12:00:00] "GET /a HTTP/1.1" 200 0', ""),
        (' - - [01/Mar/2026:12:00:00 +0000] "GET /a HTTP/1.1" 200 0 "-" "-"', ""),
    ],
    ids=["granian", "werkzeug", "django", "gunicorn on a socket"],
)
def test_app_servers(read, text, client):
    assert read(text)[0] == [Row(NOON, "GET", "/a", 200, client)]


@pytest.mark.parametrize(
    "text",
    [
        f"a.example:443 {COMBINED}",
        COMBINED.replace("- - [", "a.example - ["),
        f'{COMBINED} host="a.example"',
        json.dumps({"ts": NOON, "request": CADDY | {"host": "a.example"}, "status": 404}),
        json.dumps(TRAEFIK | {"RequestHost": "a.example"}),
        LOGS["alb"].replace("///", "//a.example:443/"),
        "#Fields: cs(Host) x-host-header cs-uri-stem\nd1.cloudfront.net a.example /",
        "url\nhttps://a.example/",
    ],
)
def test_the_host_is_read_where_the_log_has_it(read, text):
    assert read(text)[0][0].host.removesuffix(":443") == "a.example"


@pytest.mark.parametrize(
    "text",
    [
        f"198.51.100.4, 198.51.100.5, {COMBINED}",
        f'{COMBINED} "198.51.100.4, 198.51.100.5" "a.example" sn="a.example" rt=0.002',
        json.dumps(TRAEFIK | {"ClientAddr": "192.0.2.9:5000", "ClientHost": "198.51.100.4, 198.51.100.5"}),
        'at=info method=GET path=/ fwd="198.51.100.4, 198.51.100.5, 192.0.2.9" status=200',
    ],
)
def test_the_peer_is_told_from_forwarded_addresses(read, text):
    (row,), _ = read(text)
    assert (row.client, row.forwarded_for) == ("192.0.2.9", "198.51.100.4, 198.51.100.5")


def test_status_0_is_a_websocket_unless_the_client_hung_up(read):
    caddy = {"ts": NOON, "request": CADDY, "status": 0, "resp_headers": {}}
    entries = [caddy | {"resp_headers": {"Upgrade": ["websocket"]}}, caddy, TRAEFIK | {"DownstreamStatus": 0}]
    assert [row.status for row in read("\n".join(map(json.dumps, entries)))[0]] == [101, 0, 101]


def test_common_format_has_no_user_agent(read):
    rows, _ = read('2001:db8::1 - - [01/Mar/2026:07:00:00 -0500] "GET /" 304 -')
    assert rows == [Row(NOON, "GET", "/", 304, "2001:db8::1")]


@pytest.mark.parametrize("hops", ["198.51.100.4, 2001:db8::2", "198.51.100.4:5000", "[2001:db8::2]:5000"])
def test_a_last_field_of_addresses_is_forwarded_for(hops):
    assert parse_combined(f'{COMBINED} "{hops}"').forwarded_for == hops


def test_json_with_nginxs_default_escapes(read):
    (row,), _ = read(r'{"path": "/caf\xC3\xA9\x5Cx41", "status": 200, "ua": "a\x22, \x22ip\x22: \x2210.0.0.1"}')
    assert (row.path, row.user_agent, row.client) == (r"/café\x41", 'a", "ip": "10.0.0.1', "")


def test_a_host_named_like_a_log_is_no_file_name(read):
    assert read(f"change-log.example:443 {COMBINED}")[0][0].host == "change-log.example:443"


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
    assert [(row.client, row.path, row.status) for row in rows] == [
        ("192.0.2.9", "/a", 200),
        ("192.0.2.9", "/ws", 101),
        ("::1", "/b", 404),
    ]
    assert rows[1].time > rows[0].time > 0
    assert (account.malformed, account.server_messages) == (0, 1)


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
    assert rows[0] == rows[-1] == expected_from(name)
    assert len(rows) + reader.skipped.malformed + reader.skipped.server_messages == 3
