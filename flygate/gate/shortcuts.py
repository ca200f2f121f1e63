"""Most requests are a settled reader's, for a known page. They need no judging, and their answers no watching."""

import functools
import re

from flygate.gate import tuning
from flygate.gate.request import flags
from flygate.gate.suspicion import is_named_like_leak

MAX_TARGET = 256
MAX_CACHED = 1 << 16  # Known pages. Each is asked about whenever the shortcuts are renewed, so a large site needs room.
AGENT_CHARACTERS_A_CLIENT = 128  # A User-Agent of this length takes as much memory as a client does.

_IS_PAGE = re.compile(r".*/[^.]*|.*\.(?:html?|php|aspx?|jsp|rss|atom)").fullmatch


@functools.lru_cache(MAX_CACHED)
def _is_harmless_page(pattern: str) -> bool:
    return bool(_IS_PAGE(pattern)) and not is_named_like_leak(pattern)


class Shortcuts:
    """They are replaced whole, never cleared, so that what was judged under old lessons cannot enter the new ones."""

    __slots__ = ("_room", "ordinary", "pages", "readers")

    def __init__(self, ordinary: set[str]) -> None:
        self.ordinary = ordinary  # Targets whose answers need no look. No lesson changes that, so they are handed on.
        self.pages: dict[str, str] = {}  # The patterns of known pages that are ordinary or media, by their targets.
        self.readers: dict[str, str] = {}  # By address: the User-Agent of the settled reader that was last judged.
        self._room = tuning.MAX_SHORTCUT_READERS

    @property
    def is_full(self) -> bool:
        return self._room < 0 or len(self.pages) + len(self.ordinary) > 2 * tuning.MAX_SHORTCUT_PAGES

    @staticmethod
    def can_hold(target: str, pattern: str, path_flags: int) -> bool:
        """A query may choose another answer. Data, or a page with a leak's name, may turn into a secret."""
        if len(target) > MAX_TARGET or "?" in target:
            return False
        if path_flags & (flags.MEDIA | flags.COURTESY):
            return True
        return _is_harmless_page(pattern)

    def add_reader(self, client: str, user_agent: str) -> None:
        if self.readers.get(client) != user_agent:
            self.readers[client] = user_agent
            self._room -= 1 + len(user_agent) // AGENT_CHARACTERS_A_CLIENT

    def drop_reader(self, client: str, user_agent: str) -> None:
        if self.readers.get(client) == user_agent:
            self.readers.pop(client, None)
