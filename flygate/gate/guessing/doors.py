"""Which paths are doors, where a client signs in, and how much an answer there looks like a failure."""

import enum
import functools
import re
from typing import NamedTuple

from flygate.gate.guessing.events import Sign
from flygate.gate.tuning import SMALLEST_FORM

MAX_CACHED_PATHS = 4096

_REFUSALS = frozenset({400, 401, 403, 422})
REDIRECTS = frozenset({302, 303})  # The others ask for the same POST elsewhere.

_PASSWORD = re.compile(r"(?:log|sign)[-_]?[io]n(?![a-z])|(?<![a-z])(?:login|signin|authenticate|security_check)")
_TOKEN = re.compile(r"(?<![a-z])(?:o?auth|sessions?|tokens?)(?:\.\w+)?$")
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


@functools.lru_cache(MAX_CACHED_PATHS)
def door_at(pattern: str) -> Door | None:
    script = _SCRIPT.match(pattern)  # It gets the request, whatever follows its name.
    path = script[0] if script else pattern
    folder, _, name = path.rpartition("/")
    if _NO_ATTEMPT.search(name):
        return None
    if "xmlrpc" in name:
        return Door(path, Kind.RPC)
    if _PASSWORD.search(name):
        return Door(path, Kind.PASSWORD)
    is_one_of_several_ways = folder.endswith(("/auth", "/login", "/signin", "/sign-in"))  # Such as `/auth/local`.
    if _TOKEN.search(name) or is_one_of_several_ways:
        return Door(path, Kind.TOKEN)
    return None


def is_sign_in(pattern: str) -> bool:
    return door_at(pattern) is not None


def section_of(pattern: str) -> str:
    """The door for credentials in a header, which any path may ask for: the path's first segment."""
    return pattern[1:].partition("/")[0]


def sign_of_post(door: Door, target: str, status: int, size: int, is_posing: bool) -> Sign | None:
    """What it means if a POST gets this answer again. `is_posing`: it claims to be a browser, and loads no style."""
    if status in _REFUSALS:
        return Sign.POLL if door.kind is Kind.TOKEN else Sign.DOUBTFUL
    if status in REDIRECTS:
        return Sign.MAYBE_SUCCESS
    is_signed_call = door.kind is Kind.RPC and _SIGNATURE.search(target)  # It has no password to guess.
    if status != 200 or is_signed_call:
        return None
    is_for_programs = "token" in door.path or "/api" in door.path
    is_form_again = size >= SMALLEST_FORM and not is_for_programs
    if is_form_again or door.kind is Kind.RPC:
        return Sign.PLAIN if is_posing else Sign.DOUBTFUL
    return Sign.MAYBE_SUCCESS if door.kind is Kind.PASSWORD else None
