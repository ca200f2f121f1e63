"""How a request tries to sign in, if at all."""

from typing import Protocol

import msgspec

from flygate.gate.guessing.doors import Door, Kind, door_at, section_of
from flygate.gate.request.asker import Asker, Headers

FROM_A_LOG = b"?"  # Stands for credentials whose value was not logged.

# These differ for each call, also when the key is the same and is right. Nobody guesses at one.
_SIGNATURES = (
    b"aws4-",
    b"aws ",
    b"goog4-",
    b"sharedkey",
    b"oauth oauth_",
    b"oauth realm",
    b"hawk ",
    b"signature ",
    b"hmac",
)


class Request(Protocol):
    """What is needed of a `Verdict`."""

    @property
    def target(self) -> str: ...
    @property
    def pattern(self) -> str: ...
    @property
    def method(self) -> str: ...
    @property
    def client(self) -> str: ...
    @property
    def user_agent(self) -> str: ...
    @property
    def visitor(self) -> str: ...
    @property
    def site(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def time(self) -> float: ...
    @property
    def asker(self) -> Asker: ...
    @property
    def headers(self) -> Headers: ...


class Knock(msgspec.Struct):
    request: Request
    form: Door | None  # Where it posts.
    authorization: bytes
    is_cross_site: bool

    @property
    def section(self) -> str:
        return section_of(self.request.pattern)

    @property
    def fingerprint(self) -> int:
        """Of its credentials at this door. Python's hash has a key of its own in each process, and is never stored."""
        return hash((self.request.client, self.request.site, self.section, self.authorization))

    @property
    def has_password_header(self) -> bool:
        return self.authorization[:6].lower() in (b"basic ", b"digest", FROM_A_LOG)

    def is_header_refused(self, status: int) -> bool:
        """At a password's door, the password is in the body, whatever header comes with it."""
        is_about_header = self.form is None or self.form.kind is Kind.TOKEN
        is_refused = bool(self.authorization) and is_about_header and status in (401, 403)
        return is_refused and not self.authorization.lower().startswith(_SIGNATURES)


def knock_of(request: Request) -> Knock:
    asker = request.asker
    form = door_at(request.pattern) if request.method == "POST" else None
    return Knock(request, form, asker.authorization, asker.is_cross_site)
