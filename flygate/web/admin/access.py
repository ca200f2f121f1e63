"""Who may use the admin API: whoever has the token. Wrong guesses lock nobody out, so it must be a strong one."""

import hashlib
import hmac

from flygate.errors import InputError

MIN_LENGTH, MIN_DIFFERENT = 16, 8
LONG, MIN_DIFFERENT_IF_LONG = 32, 5  # Hex has few characters to draw from, and makes up for it in length.

_ADVICE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe(24))"'


class Token:
    def __init__(self, token: str) -> None:
        token = token.strip()  # A secret read from a file ends in a line break, which no header can carry.
        if len(token) < MIN_LENGTH:
            raise InputError(f"admin_token is too short: it needs at least {MIN_LENGTH} characters. {_ADVICE}")
        if len(set(token)) < (MIN_DIFFERENT_IF_LONG if len(token) >= LONG else MIN_DIFFERENT):
            raise InputError(f"admin_token is too weak: it has too few different characters. {_ADVICE}")
        if not token.isprintable():
            raise InputError(f"admin_token holds a character that a header cannot carry. {_ADVICE}")
        self._digest = hashlib.sha256(token.encode()).digest()

    def is_in(self, headers: list[tuple[bytes, bytes]]) -> bool:
        """Digests are compared, so the time taken shows neither the token's text nor its length."""
        authorization = next((value for name, value in headers if name.lower() == b"authorization"), b"")
        scheme, _, given = authorization.partition(b" ")
        matches = hmac.compare_digest(hashlib.sha256(given.strip()).digest(), self._digest)
        return matches and scheme.lower() == b"bearer"
