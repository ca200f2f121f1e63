"""Who is asking, as far as one request's headers and address show it. Anybody can send any of this."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from flygate.gate import tuning
from flygate.gate.request import flags
from flygate.gate.request.ids import mask_ids
from flygate.gate.request.paths import ID, MAX_PATH, normalise
from flygate.gate.request.spelling import decode

Headers = Iterable[tuple[bytes, bytes]]

_NAMES_CREDENTIALS = re.compile(rb"authorization|token|(?<!websocket-)key").search
_APPS_COOKIE = re.compile(rb"(?:^|;) *+(?!flygate_)[^;]").search
_URL = re.compile(rb"https?://([^/?#]*)(.*)", re.DOTALL).match
_PORT = re.compile(rb":\d*$")
_PREFETCH_HEADERS = frozenset({b"sec-purpose", b"purpose", b"x-moz"})
_LONG_RUNS = re.compile(rf"[A-Za-z0-9_-]{{{tuning.UNGUESSABLE_LENGTH},}}").findall
_TURNS = re.compile(r"[A-Za-z][0-9]|[a-z][A-Z]").findall
# Not any parameter, since scanners add random ones to get past caches.
_SIGNATURES = re.compile(r"(?:sig|signature|token|key|hmac|auth|code|secret)=([^&]+)", re.IGNORECASE).findall


class Asker(NamedTuple):
    referer: str  # The pattern of the page that it names, if that is on this site.
    flags: int  # SIGNED_IN, and BLAMELESS if another site's page may have made the browser ask.
    has_authorization: bool


NOBODY = Asker("", 0, False)


def read_asker(headers: Headers) -> Asker:
    named = {name.lower(): value for name, value in headers}
    if not named:
        return NOBODY
    found = 0
    if _APPS_COOKIE(named.get(b"cookie", b"")) or _NAMES_CREDENTIALS(b" ".join(named)):
        found |= flags.SIGNED_IN
    if _is_embedded(named):
        found |= flags.BLAMELESS
    return Asker(_own_referer(named), found, b"authorization" in named)


def has_token(target: str) -> bool:
    """Whether the path or a signature in the query has a long random token. What lies in `.git/` has many."""
    path, _, query = target[:MAX_PATH].partition("?")
    texts = [decode(path).partition("/.")[0], *_SIGNATURES(query)]
    return any(map(_is_random, _LONG_RUNS(" ".join(texts))))


def _is_random(run: str) -> bool:
    """A date or a counter is an id too, but can be guessed."""
    return len(_TURNS(run)) >= tuning.UNGUESSABLE_TURNS and mask_ids(f"/{run}") == f"/{ID}"


def _is_embedded(named: dict[bytes, bytes]) -> bool:
    is_cross_site = named.get(b"sec-fetch-site") == b"cross-site"
    is_image = named.get(b"accept", b"").startswith(b"image/")  # Over plain HTTP, browsers say no more.
    return is_cross_site or is_image or not _PREFETCH_HEADERS.isdisjoint(named)


def _own_referer(named: dict[bytes, bytes]) -> str:
    referer = named.get(b"referer", b"")[:MAX_PATH]
    is_same_origin = named.get(b"sec-fetch-site") == b"same-origin"
    if url := _URL(referer):
        if not (is_same_origin or _is_own_host(url[1], named)):
            return ""
        referer = url[2] or b"/"
    elif not referer.startswith(b"/"):  # A log's reader has taken the site's own host off.
        return "/" if is_same_origin else ""  # A Referrer-Policy has dropped it.
    return normalise(referer.decode(errors="replace"))


def _is_own_host(host: bytes, named: dict[bytes, bytes]) -> bool:
    own_hosts = [named[name] for name in (b"host", b"x-forwarded-host") if name in named]
    return not own_hosts or _without_port(host) in map(_without_port, own_hosts)


def _without_port(host: bytes) -> bytes:
    return _PORT.sub(b"", host).lower()
