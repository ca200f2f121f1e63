"""The ticket in a denial's form, and the pass that it is exchanged for.

Both are signed for one User-Agent, and not for an address: a phone's changes from one request to the next.
"""

import base64
import hashlib
import hmac
import re

import msgspec

from flygate.gate import PASS_LASTS, Headers
from flygate.web.exchange import header

COOKIE = "flygate_pass"
TICKET_LASTS = 3600
MAX_PASSES = 4  # Apps under different roots of one host each set their own.

TICKET = re.compile(r"([A-Za-z0-9_-]{1,2000})\.([0-9a-f]{32})")
_PASS = re.compile(rb"%s=(\d{1,12})\.([0-9a-f]{32})" % COOKIE.encode())


class Ticket(msgspec.Struct, array_like=True):
    expires: int
    denial_id: str
    site: str
    pattern: str


def write_ticket(key: bytes, ticket: Ticket, headers: Headers, as_decoy: bool = False) -> str:
    """A decoy earns a pass too, though none that lifts its own denial. Only its signature tells it apart."""
    content = base64.urlsafe_b64encode(msgspec.msgpack.encode(ticket)).rstrip(b"=")
    return f"{content.decode()}.{_sign(key, b'decoy' if as_decoy else b'ticket', content, headers)}"


def read_ticket(key: bytes, text: str, headers: Headers, now: float) -> Ticket | None:
    """None for one that is forged, expired or another client's."""
    parts = TICKET.fullmatch(text)
    if not parts:
        return None
    if not (_is_signed(key, b"ticket", text, headers) or is_decoy(key, text, headers)):
        return None
    ticket = msgspec.msgpack.decode(base64.urlsafe_b64decode(f"{parts[1]}=="), type=Ticket)
    return ticket if now < ticket.expires else None


def is_decoy(key: bytes, text: str, headers: Headers) -> bool:
    return _is_signed(key, b"decoy", text, headers)


def pass_cookie(key: bytes, site: str, headers: Headers, now: float, path: str, secure: bool) -> bytes:
    """The value of a Set-Cookie header."""
    expires = int(now) + PASS_LASTS
    signature = _sign_pass(key, expires, site, headers)
    attributes = f"Max-Age={PASS_LASTS}; Path={path}; HttpOnly; SameSite=Lax{'; Secure' if secure else ''}"
    return f"{COOKIE}={expires}.{signature}; {attributes}".encode()


def sent(headers: Headers) -> list[tuple[bytes, bytes]]:
    """The expiry and the signature of each pass in the cookies, valid or not."""
    return [each for name, value in headers if name.lower() == b"cookie" for each in _PASS.findall(value)]


def holds_pass(key: bytes, site: str, headers: Headers, now: float) -> bool:
    for digits, signature in sent(headers)[:MAX_PASSES]:
        expires = int(digits)
        if now < expires and hmac.compare_digest(signature.decode(), _sign_pass(key, expires, site, headers)):
            return True
    return False


def _is_signed(key: bytes, purpose: bytes, ticket_text: str, headers: Headers) -> bool:
    content, _, signature = ticket_text.partition(".")
    return hmac.compare_digest(signature, _sign(key, purpose, content.encode(), headers))


def _sign_pass(key: bytes, expires: int, site: str, headers: Headers) -> str:
    return _sign(key, b"pass", f"{expires} {site}".encode(), headers)


def _sign(key: bytes, purpose: bytes, content: bytes, headers: Headers) -> str:
    """Keyed BLAKE2b is a MAC (RFC 7693). `purpose` keeps a ticket from serving as a pass."""
    message = b"%s\n%s" % (content, header(headers, b"user-agent"))
    return hashlib.blake2b(message, key=key, person=purpose, digest_size=16).hexdigest()
