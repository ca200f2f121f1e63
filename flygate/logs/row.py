"""One logged request, whatever wrote it."""

from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

import msgspec

Headers = tuple[tuple[bytes, bytes], ...]

# The headers that show whose page made a browser ask, and for what.
FETCH_HEADERS = ("accept", "sec-fetch-site", "sec-fetch-mode", "sec-fetch-dest", "sec-purpose")
MAX_HEADER = 256
# The question mark stands for any value, since none is kept.
AUTHORIZATION = (b"authorization", b"?")
COOKIE = (b"cookie", b"?")
# What logs write where no user was named, and no credential sent.
NOBODY = frozenset({"", "-", '""', "0", "false", "none", "null", "anonymous", "anonymoususer", "guest"})


class Row(msgspec.Struct, gc=False, array_like=True):
    """What a log does not say is `""` or 0."""

    SERVED: ClassVar = frozenset([*range(200, 300), 304])

    time: float  # seconds since 1970
    method: str
    path: str  # the request target as sent, with its query
    status: int = 0
    client: str = ""  # an address or an opaque id
    user_agent: str = ""
    size: int = 0
    forwarded_for: str = ""
    category: str = ""
    bot: str = ""
    host: str = ""  # as the client sent it, so it may be anything
    referer: str = ""  # A parser gives it as logged. `OwnHosts` leaves the path of the site's own page, or nothing.
    headers: Headers = ()  # the fetch headers, and which kinds of credential were sent
    is_empty: bool = False  # The answer had no body. A `size` of 0 may also be a log that has no sizes.
    is_sites_answer: bool = False  # The log would show it if the gate had answered in the site's place.
    timed: bool = True  # False if the time was made up
    number: int = 0  # its place in the input, from 0, once the rows have been put in time order

    @property
    def known_size(self) -> int | None:
        return self.size if self.size or self.is_empty else None


# A parser raises ValueError for a line that it cannot read, and returns None for one that holds no data.
Parser = Callable[[str], Row | None]


class ServerMessage(ValueError):
    """A sound line that is no request, such as a note that the server has started."""


class NotHttp(ValueError):
    """A sound line about bytes that were no request, such as a TLS greeting sent to port 80."""

    def __init__(self) -> None:
        super().__init__("not an HTTP request")


def fetch_headers(*values: str) -> Headers:
    """From the logged values of `FETCH_HEADERS`, in that order."""
    if not any(values):
        return ()
    return _fetch_headers(*[value[:MAX_HEADER] for value in values])


@lru_cache(1024)
def _fetch_headers(*values: str) -> Headers:
    named = zip(FETCH_HEADERS, values, strict=True)
    return tuple((name.encode(), value.encode()) for name, value in named if value not in ("", "-", "REDACTED"))


def credential_headers(user: str = "", authorization: str = "", cookie: str = "") -> Headers:
    """Says that credentials were sent, and not which."""
    headers: Headers = ()
    if user.lower() not in NOBODY or authorization.lower() not in NOBODY:
        headers += (AUTHORIZATION,)
    if cookie.lower() not in NOBODY:
        headers += (COOKIE,)
    return headers
