import gzip
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flygate.errors import InputError
from flygate.logs.masks import mask_target, mask_user_agent
from flygate.logs.read import read_logs


@pytest.fixture
def anonymize(flygate):
    def anonymize(text, *options):
        Path("input.log").write_text(text)
        flygate("anonymize", "input.log", "out.tsv.gz", *options)
        return list(read_logs(["out.tsv.gz"]))

    return anonymize


@pytest.mark.parametrize(
    ("target", "masked"),
    [
        ("/search?q=my+rash&page=2&empty=", "/search?q=[value]&page=[value]&empty="),
        ("/?my+rash", "/?[value]"),
        ("/?ann@example.com=1", "/?[value]"),
        ("/cb#access_token=abc", "/cb"),
        ("/people/ann.lee@example.com/posts", "/people/[email]/posts"),
        ("/people/ann%2540example.com", "/people/[email]"),
        ("/lookup/203.0.113.7", "/lookup/[ip]"),
        ("/lookup/2001%3Adb8%3A%3A7", "/lookup/[ip]"),
        ("/cart;jsessionid=abc", "/cart;jsessionid=[value]"),
        ("/d/123e4567-e89b-12d3-a456-426614174000.pdf", "/d/[token].pdf"),
        ("/d/eyJhbGciOiJub25lIn0.eyJhIjoxfQ.sig", "/d/[token]"),
        ("/d/Zk3_qP9xWm2LtR7v", "/d/[token]"),
        ("/password-reset/MQ/x7k2p/done", "/password-reset/[token]/[token]/done"),
        ("http://ann:pass@203.0.113.7:80/x", "http://[host]/x"),
        ("203.0.113.7:443", "[host]"),
    ],
)
def test_what_is_private_in_a_path_is_masked(target, masked):
    assert mask_target(target) == masked


@pytest.mark.parametrize(
    "target",
    [
        "/",
        "/%2e%2e/.env",
        "/img/logo@2x.png",
        "/@ann",
        "/2026/03/ten-years-of-python-3",
        "/wp-includes/wlwmanifest.xml",
    ],
)
def test_ordinary_paths_and_probes_keep_their_spelling(target):
    assert mask_target(target) == target


@pytest.mark.parametrize(
    ("agent", "masked"),
    [
        ("Mozilla/5.0 (X11; rv:1.9.2.13) Chrome/141.0.0.0", "Mozilla/5.0 (X11; rv:1.9.2.13) Chrome/141.0.0.0"),
        ("Owl/1.0 (+mailto:ann@example.com)", "Owl/1.0 (+mailto:[email])"),
        ("Owl/1.0 (ann [at] example.com)", "Owl/1.0 ([email])"),
        ("WordPress/6.7; http://203.0.113.7; from 2001:db8::7", "WordPress/6.7; http://[ip]; from [ip]"),
        ("Feeds (feed-id=77; token: abc)", "Feeds (feed-id=[value]; token: [token])"),
    ],
)
def test_user_agents_keep_their_versions_and_lose_the_rest(agent, masked):
    assert mask_user_agent(agent) == masked


@settings(derandomize=True, database=None)
@given(
    st.ip_addresses().filter(int).map(str) | st.from_regex(r"[a-z][a-z0-9._+-]{2,9}@[a-z]{3,9}\.org", fullmatch=True),
    st.sampled_from(["/x/{}", "/x/{}/y", "/x?a={}", "/x?{}", "/x;a={}", "/(via {})"]),
    st.booleans(),
)
def test_no_address_or_mailbox_survives(private, shape, encoded):
    text = shape.format(quote(private, safe="") if encoded else private)
    assert private not in unquote(mask_target(text) + mask_user_agent(text))


def test_clients_are_opaque_consistent_and_new_in_each_run(anonymize, line):
    text = (line(0) + line(1, client="192.0.2.2") + line(2, agent="Me/192.0.2.1")).replace(
        '"-"', '"https://ref.example"'
    )
    first, second, third = anonymize(text)
    assert first.client == third.client != second.client
    assert (first.path, first.status, first.size, second.time - first.time) == ("/", 200, 901, 1)
    written = gzip.decompress(Path("out.tsv.gz").read_bytes()).decode()
    assert "192.0.2" not in written
    assert "ref.example" not in written
    assert anonymize(text)[0].client != first.client


@pytest.mark.parametrize(
    ("prefix", "kept"),
    [
        ("10.1", "bcd"),
        ("10.1.", "bcd"),
        ("10.10.0.1", "acd"),
        ("10.0.0.0/8", "cd"),
        ("2001:db8:", "abd"),
        ("198.", "abc"),
    ],
)
def test_skip_ip_takes_whole_groups_and_forwarded_addresses(anonymize, line, prefix, kept):
    clients = {"a": "10.1.0.1", "b": "10.10.0.1", "c": "2001:db8::1"}
    text = "".join(line(0, f"/{name}", client=client) for name, client in clients.items())
    rows = anonymize(text + line(1, "/d", extra=' "198.51.100.1"'), "--skip-ip", prefix)
    assert "".join(row.path[1] for row in rows) == kept


def test_a_mistyped_prefix_is_refused(anonymize, line):
    with pytest.raises(InputError, match="--skip-ip"):
        anonymize(line(0), "--skip-ip", "office")
    assert not Path("out.tsv.gz").exists()


def test_strangers_text_stays_text_in_a_spreadsheet(anonymize, line):
    rows = anonymize(line(0, r"/a\x09b\x0Ac", agent="@SUM(1)") + line(1, "+1/", agent=r"\x22-2+3"))
    assert [(row.path, row.user_agent) for row in rows] == [(r"/a\tb\nc", "'@SUM(1)"), ("'+1/", "'\"-2+3")]


def test_forgetting_the_output_destroys_no_log(flygate, line):
    for name in ("a.log", "b.log"):
        Path(name).write_text(line(0))
    with pytest.raises(InputError, match="destroy"):
        flygate("anonymize", "a.log", "b.log")
    assert Path("b.log").read_text() == line(0)
