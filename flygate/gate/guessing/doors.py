"""Which paths are doors, where a client signs in, and how much an answer there looks like a failure."""

import enum
import functools
import re
from typing import NamedTuple

# Seconds. A person who types, or a developer who reads the answers, seldom keeps this pace up.
QUICK_WITHIN = 10.0
# Seconds. A device that waits for its owner's consent asks for a token every five, and is refused (RFC 8628).
QUICK_FOR_TOKENS_WITHIN = 2.0
# Of one failure. What a slow attempt adds if a person may have made it.
SLOW_WEIGHT = 1 / 3
# Bytes. A smaller answer may be a token, and so a success. A sign-in form is larger, even compressed.
SMALLEST_FORM = 1000
# Paths. Enough for the pages that a site serves often.
MAX_CACHED_PATHS = 4096

REFUSALS = frozenset({400, 401, 403, 422})
REDIRECTS = frozenset({302, 303})  # The others ask for the same POST elsewhere.

_PASSWORD = re.compile(r"(?:log|sign)[-_]?[io]n(?![a-z])|(?<![a-z])(?:login|signin|authenticate|security_check)")
_TOKEN = re.compile(r"(?<![a-z])(?:o?auth|sessions?|tokens?)(?![a-z])")
_NO_ATTEMPT = re.compile(r"status|poll|refresh|renew|heartbeat|(?:log|sign)[-_]?out")
_SCRIPT = re.compile(r".*?\.(?:php|aspx?|jsp|cgi)(?=/)")
_SIGNATURE = re.compile(r"[?&](?:signature|sig|nonce|token)=[^&]")


class Kind(enum.Enum):
    PASSWORD = enum.auto()  # Such as `/login`.
    TOKEN = enum.auto()  # Such as `/token` or `/session`, which programs also call in good faith, over and over.
    RPC = enum.auto()  # XML-RPC, where each call carries a password and a failure answers 200.


class Door(NamedTuple):
    path: str
    kind: Kind


class Weights(NamedTuple):
    """What an attempt adds to the failures, by whether it came within so many seconds of the last."""

    quick: float
    slow: float
    quick_within: float = QUICK_WITHIN


@functools.lru_cache(MAX_CACHED_PATHS)
def door_at(pattern: str) -> Door | None:
    script = _SCRIPT.match(pattern)  # It gets the request, whatever follows its name.
    path = script[0] if script else pattern
    folder, _, name = path.rpartition("/")
    parent = folder.rpartition("/")[2]
    if _NO_ATTEMPT.search(name):
        return None
    if "xmlrpc" in name:
        return Door(path, Kind.RPC)
    if _PASSWORD.search(name):
        return Door(path, Kind.PASSWORD)
    is_one_of_several_ways = parent in ("auth", "login", "signin", "sign-in")  # Such as `/auth/local`.
    if _TOKEN.search(name) or is_one_of_several_ways:
        return Door(path, Kind.TOKEN)
    return None


def is_sign_in(pattern: str) -> bool:
    return door_at(pattern) is not None


def section_of(pattern: str) -> str:
    """The door for credentials in a header, which any path may ask for: the path's first segment."""
    return pattern[1:].partition("/")[0]


def is_signed_call(door: Door, target: str) -> bool:
    """A service that calls with a signature has no password to guess."""
    return door.kind is Kind.RPC and _SIGNATURE.search(target) is not None


def weights_of_credentials(is_password: bool) -> Weights:
    """For refused credentials in a header. Nobody guesses a random token slowly."""
    return Weights(1.0, 1.0 if is_password else SLOW_WEIGHT)


def weights_of_post(door: Door, status: int, size: int, has_readers: bool) -> Weights | None:
    """For an answer that a POST gets again. None if that is no sign of a failure.

    `has_readers` says that somebody at the client's address reads the site.
    """
    if status in REFUSALS:
        return Weights(1.0, 0.0, QUICK_FOR_TOKENS_WITHIN) if door.kind is Kind.TOKEN else Weights(1.0, SLOW_WEIGHT)
    if status in REDIRECTS:
        return Weights(1.0, 0.0)
    if status != 200:
        return None
    is_for_programs = "token" in door.path or "/api" in door.path
    is_form_again = size >= SMALLEST_FORM and not is_for_programs
    if is_form_again or door.kind is Kind.RPC:
        return Weights(1.0, SLOW_WEIGHT if has_readers else 1.0)
    return Weights(1.0, 0.0) if door.kind is Kind.PASSWORD else None
