"""The kernel that reads a request's headers, beside a twin made of regular expressions."""

import re
import sys
from collections import namedtuple

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from flygate.gate import MAX_USER_AGENT, normalise, read_user_agent
from flygate.gate.request.asker import has_authorization, read_asker
from flygate.gate.request.flags import BLAMELESS, SIGNED_IN

Pair = namedtuple("Pair", "name value")


def joined(*pieces, most=4):
    return st.lists(st.sampled_from(pieces), max_size=most).map(b"".join)


HOSTS = joined(b"shop.example", b"SHOP.example", b":", b"8443", b"[::1]", b"other", most=3)
VALUES = {
    b"host": HOSTS,
    b"x-forwarded-host": HOSTS,
    b"referer": st.tuples(
        st.sampled_from([b"https://", b"http://", b"ftp://", b""]), HOSTS, joined(b"/", b"a", b"?", b"#", b"\xff")
    ).map(b"".join),
    b"sec-fetch-site": st.sampled_from([b"same-origin", b"cross-site", b"none", b""]),
    b"accept": joined(b"image/", b"text/html", b"*/*"),
    b"cookie": joined(b"flygate_pass=1", b"id=7", b";", b" ", most=6),
    b"authorization": joined(b"Basic ", b"YTpi"),
    b"x-real-ip": st.just(b"192.0.2.7"),
}
OTHER_NAMES = joined(b"x-", b"sec-websocket-", b"key", b"to", b"ken", b"authorization", b"-id", b"moz", b"-purpose")
HEADERS = st.tuples(
    st.fixed_dictionaries({}, optional=VALUES), st.dictionaries(OTHER_NAMES, st.just(b"1"), max_size=2)
).map(lambda both: both[1] | both[0])


def naive_referer(named):
    is_same_origin = named.get(b"sec-fetch-site") == b"same-origin"
    referer = named.get(b"referer") or b"/" * is_same_origin
    url = re.fullmatch(rb"https?://([^/?#]*)(.*)", referer)
    if not url:
        return normalise(referer.decode(errors="replace")) if referer.startswith(b"/") else ""
    hosts = [url[1], named.get(b"host", b""), named.get(b"x-forwarded-host", b"")]
    named_host, *own = [re.sub(rb":\d*$", b"", host).lower() for host in hosts]
    if named.get(b"host") and not is_same_origin and named_host not in own:
        return ""
    return normalise(url[2].decode(errors="replace") or "/")


def naive_flags(named):
    names = b" ".join(named)
    has_cookie = re.search(rb"(?:^|;) *+(?!flygate_)[^;]", named.get(b"cookie", b""))
    has_credentials = has_cookie or re.search(rb"authorization|token|(?<!websocket-)key", names)
    is_prefetch = b"x-moz" in named or any(name.endswith(b"purpose") for name in named)
    is_embedded = named.get(b"sec-fetch-site") == b"cross-site" or named.get(b"accept", b"").startswith(b"image/")
    return SIGNED_IN * bool(has_credentials) | BLAMELESS * (is_prefetch or is_embedded)


@given(HEADERS, st.sampled_from([bytes.lower, bytes.upper, bytes.title]))
@example({b"key-purpose": b"1"}, bytes.lower)
def test_the_kernel_reads_what_its_twin_does(named, spell):
    headers = [(spell(name), value) for name, value in named.items()]
    asker = read_asker(headers)
    assert has_authorization(headers) == bool(named.get(b"authorization"))
    assert (asker.referer, asker.flags) == (naive_referer(named), naive_flags(named))
    assert (asker.accept, asker.authorization) == (named.get(b"accept", b""), named.get(b"authorization", b""))
    assert asker.has_our_cookie == (b"flygate_" in named.get(b"cookie", b""))
    assert asker.is_forwarded == (b"x-real-ip" in named)


def test_every_copy_of_a_repeated_header_with_credentials_counts():
    cookies = read_asker([(b"cookie", b"id=7"), (b"cookie", b"flygate_pass=1")])
    assert (cookies.flags, cookies.has_our_cookie) == (SIGNED_IN, True)
    assert read_asker([(b"authorization", b"one"), (b"Authorization", b"two")]).authorization == b"one; two"


@pytest.mark.parametrize("outer", [list, tuple, iter, lambda pairs: dict(pairs).items()])
@pytest.mark.parametrize("inner", [tuple, list, Pair._make])
def test_headers_may_come_in_any_iterable(outer, inner):
    pairs = [inner((b"host", b"shop.example")), inner((b"User-Agent", b"caf\xe9" * 200))]
    assert read_user_agent(outer(pairs)) == ("café" * 200)[:MAX_USER_AGENT]


@pytest.mark.parametrize("headers", [None, [7], [()], [(b"user-agent",)], [("host", "a")], [(b"user-agent", None)]])
def test_what_is_no_list_of_headers_gets_a_clear_error(headers):
    with pytest.raises(TypeError, match="headers must be pairs of bytes"):
        read_user_agent(headers)


def test_reading_keeps_no_reference_and_loses_none():
    headers = [(b"user-agent", bytes(40)), (b"authorization", bytes(30)), (b"referer", b"/about" * 5)]
    held = [headers, *headers, *(value for _, value in headers)]
    before = [*map(sys.getrefcount, held)]
    made = [read_user_agent(headers), read_asker(headers).authorization, bytes(bytearray(30))]
    assert [*map(sys.getrefcount, held)] == before
    assert len(set(map(sys.getrefcount, made))) == 1
