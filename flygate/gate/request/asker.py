"""Who is asking, as far as one request's headers show it. Anybody can send any of this."""

import functools
import re
from collections.abc import Iterable

import msgspec

from flygate.gate.request import flags
from flygate.gate.request.paths import MAX_PATH, normalise

Headers = Iterable[tuple[bytes, bytes]]

MAX_CACHED = 1024
MAX_CACHED_BYTES = 1024
MAX_AUTHORIZATION = 8192  # Bytes. Servers refuse longer ones.

_NAMES_CREDENTIALS = re.compile(rb"authorization|token|(?<!websocket-)key").search
_NAMES_PREFETCH = re.compile(rb"\b(?:purpose|x-moz)\b").search
_APPS_COOKIE = re.compile(rb"(?:^|;) *+(?!flygate_)[^;]").search
_URL = re.compile(rb"https?://([^/?#]*)(.*)", re.DOTALL).match
_PORT = re.compile(rb":\d*$")


class Asker(msgspec.Struct, gc=False):
    referer: str = ""  # The pattern of the page that it names, if that is on this site.
    flags: int = 0  # SIGNED_IN, and BLAMELESS if another site's page may have made the browser ask.
    authorization: bytes = b""
    is_cross_site: bool = False


def read_asker(headers: Headers) -> Asker:
    """The gate's one look at the headers."""
    pairs = headers if type(headers) is list else list(headers)
    if not pairs:
        return Asker()
    named = dict(pairs)
    names = b" ".join(named)
    if len(named) < len(pairs) or not names.islower():
        named = _joined(pairs)
        names = names.lower()
    found = _cached_flags_of(names) if len(names) <= MAX_CACHED_BYTES else _flags_of(names)
    cookie = named.get(b"cookie")
    if cookie and (b"flygate_" not in cookie or _APPS_COOKIE(cookie)):
        found |= flags.SIGNED_IN
    fetch_site = named.get(b"sec-fetch-site")
    is_cross_site = fetch_site == b"cross-site"
    if is_cross_site or named.get(b"accept", b"").startswith(b"image/"):  # Over plain HTTP, browsers say no more.
        found |= flags.BLAMELESS
    authorization = named.get(b"authorization", b"")[:MAX_AUTHORIZATION]
    return Asker(_own_referer(named, fetch_site == b"same-origin"), found, authorization, is_cross_site)


def _joined(pairs: list[tuple[bytes, bytes]]) -> dict[bytes, bytes]:
    """Of a repeated header the app may read any, so all count."""
    values: dict[bytes, list[bytes]] = {}
    for name, value in pairs:
        values.setdefault(name.lower(), []).append(value)
    return {name: b"; ".join(each) for name, each in values.items()}


def _flags_of(names: bytes) -> int:
    return flags.SIGNED_IN * bool(_NAMES_CREDENTIALS(names)) | flags.BLAMELESS * bool(_NAMES_PREFETCH(names))


def _own_referer(named: dict[bytes, bytes], is_same_origin: bool) -> str:
    referer = named.get(b"referer")
    if not referer:
        return "/" if is_same_origin else ""  # A Referrer-Policy has dropped it.
    host = b"" if is_same_origin else named.get(b"host", b"")
    forwarded_host = named.get(b"x-forwarded-host", b"")
    is_short = len(referer) + len(host) + len(forwarded_host) <= MAX_CACHED_BYTES
    return (_cached_page_of if is_short else _page_of)(referer, host, forwarded_host)


def _page_of(referer: bytes, host: bytes, forwarded_host: bytes) -> str:
    """Without a `host` to compare, any is the site's own. A log's reader has already taken that off."""
    url = _URL(referer[:MAX_PATH])
    if not url:
        return normalise(referer.decode(errors="replace")) if referer.startswith(b"/") else ""
    if host and _without_port(url[1]) not in (_without_port(host), _without_port(forwarded_host)):
        return ""
    return normalise(url[2].decode(errors="replace") or "/")


def _without_port(host: bytes) -> bytes:
    return _PORT.sub(b"", host).lower()


_cached_flags_of = functools.lru_cache(MAX_CACHED)(_flags_of)
_cached_page_of = functools.lru_cache(MAX_CACHED)(_page_of)
