"""One spelling for each path: its pattern."""

import re

from flygate.gate.request.ids import mask_ids
from flygate.gate.request.spelling import decode, resolve

MAX_PATH = 16_384  # Twice what nginx and Apache accept.
MAX_PATTERN = 200
ID = "{id}"

_MAILBOX = re.compile(r"/[^/@]++@(?!\d[\d.]*+x?(?:[./]|$))[^/.]++\.[^/]*+")  # But not `logo@2x.png` or `lib@1.2`.
_MANY_IDS = re.compile(r"\{id\}(?:\.\{id\})+")


def pattern_of(resolved: str) -> str:
    if len(resolved) > 5 * MAX_PATTERN:  # Whole segments go, so that no half of a token is left unmasked.
        head = resolved[: 2 * MAX_PATTERN]
        tail = resolved[-2 * MAX_PATTERN :]
        resolved = f"{head.rpartition('/')[0]}/…/{tail.partition('/')[2] or ID}"
    if "@" in resolved:
        resolved = _MAILBOX.sub(f"/{ID}", resolved)
    pattern = mask_ids(resolved).lower()
    if "}.{" in pattern:
        pattern = _MANY_IDS.sub(ID, pattern)
    if len(pattern) > MAX_PATTERN:
        return f"{pattern[: MAX_PATTERN // 2]}…{pattern[-MAX_PATTERN // 2 + 1 :]}"
    return pattern


def normalise(target: str) -> str:
    """The pattern of a request target: decoded, resolved, in lower case, with no query, and `{id}` for each id."""
    return pattern_of(resolve(decode(target.partition("?")[0][:MAX_PATH])))
