"""All that can be said about a path before any site is known. It is worked out once for each spelling."""

import functools
import re

from flygate.gate.request import flags
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.paths import MAX_PATH, pattern_of
from flygate.gate.request.plain import OTHER_ENDING, read_plain
from flygate.gate.request.secrets import is_of_leaking_kind, may_be_sample, names_secret, names_secret_at_top
from flygate.gate.request.spelling import climbs_above_root, decode, resolve

MAX_CACHED = 8192
MAX_CACHED_LENGTH = 256
# Not what programs and Java servers do in good faith: `/./`, `//` further in, and a session's id.
_CROOKED = re.compile(r"^//|/\.\.|;(?!jsessionid=)", re.IGNORECASE)

Target = tuple[str, int]  # The pattern, and the path's flags.


class Targets:
    def __init__(
        self, allowed: tuple[str, ...] = (), user_content: tuple[str, ...] = (), reflexes: bool = True
    ) -> None:
        """Each prefix is in lower case, and closed by a slash."""
        by_flag = {flags.ALLOWED: allowed, flags.USER_CONTENT: user_content}
        prefixes = {flag: each for flag, each in by_flag.items() if each}
        self._starts = tuple(prefix.removesuffix("/") for prefix in (*allowed, *user_content))
        self._reflexes = reflexes
        self._work_out = functools.partial(_work_out, prefixes, reflexes)
        self.recent: dict[str, Target] = {}  # By path. Emptying it when it is full costs less than keeping an order.

    def read(self, target: str) -> Target:
        """`target` is the path as it was sent, with or without its query."""
        path = target.partition("?")[0] if "?" in target else target
        recent = self.recent
        found = recent.get(path)
        if found is None:
            may_be_plain = path.isascii() and not (self._starts and path.lower().startswith(self._starts))
            found = (may_be_plain and read_plain(path)) or self._work_out(path)
            if found[1] == OTHER_ENDING:
                found = self._look_at_name(path, found[0])
            if len(recent) >= MAX_CACHED:
                recent.clear()
            if len(path) <= MAX_CACHED_LENGTH:
                recent[path] = found
        return found

    def _look_at_name(self, path: str, pattern: str) -> Target:
        kind = kind_of(pattern)
        if self._reflexes:
            kind |= _leak_flags(path.removesuffix("/"), kind)
        return pattern, kind


def _work_out(prefixes: dict[int, tuple[str, ...]], reflexes: bool, path: str) -> Target:
    decoded = decode(path[:MAX_PATH])
    resolved = resolve(decoded)
    pattern = pattern_of(resolved)
    found = kind_of(pattern)
    if len(path) > MAX_PATH:
        found |= flags.TOO_LONG
    is_straight = resolved == decoded or resolved == decoded[:-1]
    if path[:1] != "/" or (not is_straight and _CROOKED.search(decoded)):
        found |= flags.CROOKED
        found |= flags.CLIMBS * (reflexes and climbs_above_root(decoded))
    if reflexes:
        found |= _secret_flags(decoded, resolved, is_straight, found)
    for flag, each in prefixes.items():
        if all(f"{spelling.lower()}/".startswith(each) for spelling in (path, decoded, resolved)):
            found |= flag
    return pattern, found


def _secret_flags(decoded: str, resolved: str, is_straight: bool, kind: int) -> int:
    # The app may read the path as it is written or as it resolves, so both count.
    if names_secret(decoded) or (not is_straight and names_secret(resolved)):
        is_at_top = resolved.count("/") == 1 or names_secret_at_top(resolved)
        return flags.NAMED_SECRET | flags.TOP_SECRET * is_at_top
    return _leak_flags(resolved, kind)


def _leak_flags(resolved: str, kind: int) -> int:
    if not kind & flags.MEDIA and is_of_leaking_kind(resolved):
        return flags.LEAKING_KIND | flags.SAMPLE * may_be_sample(resolved)
    return 0
