"""Files that look secret, but that the site's own pages offer to anybody: a tutorial's database, say."""

import hashlib
import re
import threading
from collections.abc import Mapping
from urllib.parse import unquote, urljoin, urlsplit

from cachetools import LRUCache

from flygate.gate import tuning
from flygate.gate.answers.signatures import find_by_title
from flygate.memory.ledger import Entry

KIND = "linked"
MAX_LINKED = 5_000  # Files, of all sites. The least recent go first.

_LINK = re.compile(r"""(?:href|src)=["']?([^"'\s<>\[\]]{1,500}+)""")


class LinkedFiles:
    """A part of the ledger, which holds only a digest of each path. Any thread may call it."""

    limits: Mapping[str, int] = {KIND: MAX_LINKED}

    def __init__(self) -> None:
        self._expiries: LRUCache[str, float] = LRUCache(MAX_LINKED)
        self.after_fork()

    def note(self, site: str, target: str, now: float) -> None:
        key = _key(site, target)
        expires = now + tuning.LINKED_FOR
        with self._lock:
            if expires - self._expiries.get(key, 0.0) > tuning.DAY:
                self._expiries[key] = expires
                self._unwritten[key] = expires

    def holds(self, site: str, target: str, now: float) -> bool:
        with self._lock:
            return self._expiries.get(_key(site, target), 0.0) > now

    def apply(self, entry: Entry) -> None:
        with self._lock:
            self._expiries[entry.key] = float(entry.expires or 0.0) if entry.value else 0.0

    def take_entries(self, now: float) -> list[Entry]:
        with self._lock:
            entries = _entries(self._unwritten)
            self._unwritten.clear()
            return entries

    def all_entries(self, now: float) -> list[Entry]:
        with self._lock:
            return _entries({key: expires for key, expires in self._expiries.items() if expires > now})

    def forget(self, client: str | None) -> list[Entry]:
        if client is None:
            with self._lock:
                self._expiries.clear()
                self._unwritten.clear()
        return []

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._unwritten: LRUCache[str, float] = LRUCache(MAX_LINKED)


def links_to(page: bytes, page_path: str, target: str) -> bool:
    """`page_path` may begin with the prefix under which the app is served, which `target` lacks."""
    if find_by_title(page):  # A listing's links are not the owner's choice.
        return False
    path, _, query = target.partition("?")
    name = path.rstrip("/").rpartition("/")[2]
    for link in _LINK.findall(page.decode("ascii", "ignore")):
        if name in unquote(link):
            found = urlsplit(urljoin(page_path, link.replace("&amp;", "&")))
            prefix, is_found, rest = unquote(found.path).rpartition(path)
            if is_found and not rest and found.query == query and page_path.startswith(prefix):
                return True
    return False


def _key(site: str, target: str) -> str:
    """The query counts, since it may choose the file."""
    return hashlib.blake2b(f"{site} {target}".encode(errors="replace"), digest_size=16).hexdigest()


def _entries(expiries: Mapping[str, float]) -> list[Entry]:
    return [Entry(KIND, key, True, expires) for key, expires in expiries.items()]
