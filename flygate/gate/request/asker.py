"""Who is asking, as far as one request's headers show it. Anybody can send any of this."""

import functools
from collections.abc import Iterable

import msgspec

from flygate.gate.request.headers import MAX_AUTHORIZATION, lists_authorization, scan_headers
from flygate.gate.request.paths import normalise

Headers = Iterable[tuple[bytes, bytes]]

MAX_CACHED = 1024
MAX_CACHED_BYTES = 1024


class Asker(msgspec.Struct, gc=False):
    flags: int  # SIGNED_IN, and BLAMELESS if another site's page may have made the browser ask.
    referring_path: bytes  # As it was sent, if it is on this site.
    accept: bytes
    authorization: bytes
    is_cross_site: bool
    has_our_cookie: bool
    is_forwarded: bool  # A header names the visitor that a proxy speaks for.
    repeats_authorization: bool

    @property
    def referer(self) -> str:
        """The pattern of the page that it names, if that is on this site."""
        path = self.referring_path
        return _cached_page_of(path) if len(path) <= MAX_CACHED_BYTES else _page_of(path)


def read_asker(headers: Headers) -> Asker:
    asker = Asker(*scan_headers(headers))
    if asker.repeats_authorization:  # The app may read any of them, so all count.
        sent = [value for name, value in headers if name.lower() == b"authorization"]
        asker.authorization = b"; ".join(sent)[:MAX_AUTHORIZATION]
    return asker


def has_authorization(headers: Headers) -> bool:
    """For many answers, nothing else is asked. Headers that are slow to list, as WSGI's are, may say so themselves."""
    said: bool | None = getattr(headers, "has_authorization", None)
    return lists_authorization(headers) if said is None else said


def _page_of(path: bytes) -> str:
    return normalise(path.decode(errors="replace")) if path else ""


_cached_page_of = functools.lru_cache(MAX_CACHED)(_page_of)
