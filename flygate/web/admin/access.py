"""Who may use the admin API: whoever has the token. Wrong guesses lock nobody out, so it must be a strong one."""

import hashlib
import hmac
import time

from flygate.errors import InputError
from flygate.web.exchange import header

MIN_LENGTH = 16
MIN_DIFFERENT = 8
LONG = 32
MIN_DIFFERENT_IF_LONG = 5  # Hex has few characters to draw from, and makes up for it in length.
TICKET_LASTS = 12 * 3600

_ADVICE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe(24))"'

Headers = list[tuple[bytes, bytes]]


class Token:
    def __init__(self, token: str, option: str = "admin_token") -> None:
        token = token.strip()  # A secret read from a file ends in a line break, which no header can carry.
        if len(token) < MIN_LENGTH:
            raise InputError(f"{option} is too short: it needs at least {MIN_LENGTH} characters. {_ADVICE}")
        if len(set(token)) < (MIN_DIFFERENT_IF_LONG if len(token) >= LONG else MIN_DIFFERENT):
            raise InputError(f"{option} is too weak: it has too few different characters. {_ADVICE}")
        if not token.isprintable():
            raise InputError(f"{option} holds a character that a header cannot carry. {_ADVICE}")
        self._digest = hashlib.sha256(token.encode()).digest()

    def matches(self, given: bytes) -> bool:
        """Digests are compared, so the time taken shows neither the token's text nor its length."""
        return hmac.compare_digest(hashlib.sha256(given).digest(), self._digest)

    def is_in(self, headers: Headers) -> bool:
        return self.matches(_bearer(headers))

    def new_ticket(self) -> str:
        """The console holds this in place of the token. Any worker takes it, until it expires or the token changes."""
        return self._ticket(b"%d" % (time.time() + TICKET_LASTS)).decode()

    def admits(self, headers: Headers) -> bool:
        """Whether the request has the token, or a ticket that still holds."""
        return self.is_in(headers) or self.has_ticket(headers)

    def has_ticket(self, headers: Headers) -> bool:
        given = _bearer(headers)
        expires = given.partition(b".")[0]
        return hmac.compare_digest(given, self._ticket(expires)) and time.time() < int(expires)

    def _ticket(self, expires: bytes) -> bytes:
        return b"%s.%s" % (expires, hmac.new(self._digest, expires, "sha256").hexdigest().encode())


def _bearer(headers: Headers) -> bytes:
    scheme, _, given = header(headers, b"authorization").partition(b" ")
    return given.strip() if scheme.lower() == b"bearer" else b""
