"""The gate's own requests to the app: would it give this to a stranger? Each is a GET, read only in part."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from flygate.gate import Head, Verdict
from flygate.web.exchange import header

TIMEOUT = 3.0  # Seconds. An app refuses a stranger, or begins a file, far sooner.
MAX_PAGE = 512 * 1024  # Bytes of a page in which a link is looked for.
USER_AGENT = b"flygate (checks whether this file is served)"

# Without these, an app behind a proxy may redirect to HTTPS, which would pass for a refusal.
_OF_THE_ROUTE = frozenset(
    b"host forwarded x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-prefix x-forwarded-proto "
    b"x-forwarded-scheme x-forwarded-ssl x-real-ip".split()
)
_NO_CREDENTIALS = _OF_THE_ROUTE | {b"accept", b"accept-language", b"user-agent", b"x-requested-with"}
_CREDENTIAL = "token|key|auth|pass|secret|sig|session|hmac|code|jwt|ticket|cert|user(?!-agent)"
_IN_HEADER = re.compile(_CREDENTIAL.encode(), re.IGNORECASE)
_IN_QUERY = re.compile(
    rf"""(?xi) (?! user ) [^=]{{0,40}} (?: {_CREDENTIAL} ) [^=]{{0,40}} = .      # By its name, or by its random value
    | [^=]{{0,40}} = (?= [\w%-]{{16}} ) (?: [\w%-]{{0,12}}? [a-z]\d ){{3}}"""
)
_PATH_IN_URL = re.compile(rb"https?://[^/?#]*+([\w/.~@+-]++)(?:[?#]|$)")
_TOO_BUSY = frozenset({408, 429, 502, 503, 504})


class Question(NamedTuple):
    query: str
    headers: list[tuple[bytes, bytes]]
    page: str = ""  # The whole path of a page to read, in place of the visitor's own path.

    def read_head(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> Head:
        from flygate.gate import read_head  # Only now, since it loads the kernels.

        head = read_head(status, list(headers))
        return msgspec.structs.replace(head, wanted=MAX_PAGE) if self.page and head.wanted else head


class Reply(NamedTuple):
    head: Head
    start: bytes = b""

    @property
    def is_whole(self) -> bool:
        return self.head.is_seen_whole(self.start)


FAILED = Reply(Head(500))  # The app raised an error, as many do for a visitor without a session.
REFUSED = Reply(Head(401))


def plain(verdict: Verdict) -> Question:
    """Of all that the visitor sent, only the site's name is kept, and what a proxy says of the way it came."""
    headers = [(b"host", header(verdict.headers, b"host")), (b"user-agent", USER_AGENT), (b"accept", b"*/*")]
    if header(verdict.headers, b"x-forwarded-for"):  # Or the app would take the proxy for a local visitor.
        headers.append((b"x-forwarded-for", verdict.client.encode()))
    if header(verdict.headers, b"x-forwarded-proto") == b"https":
        headers.append((b"x-forwarded-proto", b"https"))
    return Question("", headers)


def referring_page(verdict: Verdict) -> Question | None:
    """The page on which the visitor found the link, as a stranger would ask for it."""
    found = _PATH_IN_URL.match(header(verdict.headers, b"referer"))
    return plain(verdict)._replace(page=found[1].decode()) if found else None


def without_credentials(verdict: Verdict) -> Question:
    """Any header that we do not know may be one. The rest of the query stays, since it may choose the file."""
    headers = [(name.lower(), value) for name, value in verdict.headers if name.lower() in _NO_CREDENTIALS]
    return Question("&".join(each for each in _parameters(verdict) if not _IN_QUERY.match(each)), headers)


def has_credentials(verdict: Verdict) -> bool:
    """Whether anything might be one. Only the app can tell."""
    return verdict.signed_in or has_token(verdict) or any(_IN_HEADER.search(name) for name, _ in verdict.headers)


def has_token(verdict: Verdict) -> bool:
    return any(map(_IN_QUERY.match, _parameters(verdict)))


def says_nothing(reply: Reply) -> bool:
    """The app neither served nor refused."""
    return reply.head.status in _TOO_BUSY


def _parameters(verdict: Verdict) -> list[str]:
    return verdict.target.partition("?")[2].split("&")
