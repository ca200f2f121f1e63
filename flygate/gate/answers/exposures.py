"""What each site serves by mistake. Each worker stores its own counts, so that they add up without a lock."""

import functools
import secrets
import threading
from collections import Counter
from typing import Annotated, Literal, NamedTuple, Protocol

import msgspec

from flygate.gate import tuning
from flygate.gate.answers.exposure import Exposure, worst_first
from flygate.gate.answers.grades import UNSEEN, Content, Grade
from flygate.gate.answers.places import is_secret_name
from flygate.gate.request.paths import MAX_PATH, MAX_PATTERN, normalise
from flygate.gate.request.spelling import decode
from flygate.masking import mask_path
from flygate.memory.ledger import Entry

SUSPECTED = "exposure"  # The ledger's kinds.
CONFIRMED = "leak"

MAX_SUSPECTED = 500  # Paths for each site with a secret's name, and as many without.
MAX_OF_A_KIND = 100  # Confirmed paths for each site. Each kind of file has its own room, so none crowds out another.
MAX_ENTRIES = 20_000  # Of each kind in the ledger.

_Count = Annotated[int, msgspec.Meta(ge=0)]


class Request(Protocol):
    """A verdict, as far as it matters here."""

    @property
    def site(self) -> str: ...
    @property
    def target(self) -> str: ...
    @property
    def time(self) -> float: ...


class _Tally(NamedTuple):
    """An entry's value. That of a suspected one ends after `last`."""

    served: _Count
    first: float
    last: float
    stopped: _Count = 0
    grade: Literal["secret", "revealing", "unknown"] = "unknown"
    what: str = ""


class _Name(NamedTuple):
    """Whose tally it is, and of what."""

    kind: str
    worker: str
    site: str
    path: str


_Tallies = dict[_Name, _Tally]


class Exposures:
    """A part of the ledger. Any thread may call it."""

    def __init__(self) -> None:
        self.limits = dict.fromkeys((SUSPECTED, CONFIRMED), MAX_ENTRIES)
        self._sites: dict[str, dict[str, _Tallies]] = {}  # By site and by `_identity`.
        self._expiries: dict[_Name, float] = {}  # Of those that are stored.
        self._unwritten: set[_Name] = set()
        self._faded_at = 0.0
        self.has_had_any = False  # Until then, requests need not look here.
        self.after_fork()

    def suspect(self, verdict: Request) -> None:
        """An answer that nobody saw looks like a leak, by its name, status and size."""
        self.note(verdict.site, verdict.target.partition("?")[0], verdict.time)

    def note(
        self, site: str, path: str, time: float, content: Content = UNSEEN, *, served: int = 1, stopped: int = 0
    ) -> None:
        """`path` has no query. With `content`, it is confirmed."""
        path, identity = _spelling(path[:MAX_PATH])
        name = _Name(SUSPECTED if content is UNSEEN else CONFIRMED, self._worker, site, path)
        tally = _Tally(served, time, time, stopped, _GRADE_NAMES[content.grade], content.what)
        with self._lock:
            self.has_had_any = True
            held = self._sites.setdefault(site, {})
            if identity in held or self._make_room(held, identity, {name: tally}):
                self._add(held.setdefault(identity, {}), name, tally)

    def note_denial(self, site: str, pattern: str, time: float) -> None:
        """Counts it as stopped, if the path is a confirmed exposure."""
        if pattern not in self._sites.get(site, ()):
            return
        with self._lock:
            tallies = self._tallies(site, pattern)
            if confirmed := _confirmed(tallies):
                tally = tallies[confirmed]._replace(served=0, first=time, last=time, stopped=1)
                self._add(tallies, confirmed._replace(worker=self._worker), tally)

    def find(self, site: str, path: str) -> Exposure | None:
        with self._lock:
            tallies = self._tallies(site, path)
            return _total(tallies) if tallies else None

    def clear_suspicion(self, site: str, pattern: str) -> None:
        """Its answer has been seen, and is ordinary. Nearly every call ends at the first line."""
        if pattern in self._sites.get(site, ()):
            with self._lock:
                tallies = self._tallies(site, pattern)
                if not _confirmed(tallies):
                    self._remove(tallies)

    def retract(self, site: str, path: str) -> None:
        """It was none after all, or is gone before anybody got it."""
        with self._lock:
            self._remove(self._tallies(site, path))

    def totals(self) -> list[Exposure]:
        """The worst first."""
        with self._lock:
            found = [_total(tallies) for held in self._sites.values() for tallies in held.values()]
        return sorted(found, key=worst_first)

    # As a part of the ledger.

    def apply(self, entry: Entry) -> None:
        worker, site, path = entry.key.split(" ", 2)
        name = _Name(entry.kind, worker, site, path)
        tally = None if entry.value is None else msgspec.convert(entry.value, _Tally)
        with self._lock:
            if tally is None:
                self._drop(name)
            elif name not in self._unwritten:  # Or it is older than what we hold.
                self.has_had_any = True
                self._sites.setdefault(site, {}).setdefault(_identity(path), {})[name] = tally
                self._expiries[name] = entry.expires or tally.last + tuning.EXPOSURES_LAST

    def take_entries(self, now: float) -> list[Entry]:
        with self._lock:
            entries = [self._entry(name, now) for name in self._unwritten]
            self._unwritten.clear()
            if abs(now - self._faded_at) > tuning.EXPOSURES_FADE_EVERY:
                self._faded_at = now
                for name in [name for name, expires in self._expiries.items() if expires < now]:
                    self._drop(name)
            return entries

    def all_entries(self, now: float) -> list[Entry]:
        with self._lock:
            names = [name for held in self._sites.values() for tallies in held.values() for name in tallies]
            return [self._entry(name, now) for name in names]

    def forget(self, client: str | None) -> list[Entry]:
        if client is None:
            with self._lock:
                self._sites = {}
                self._expiries = {}
                self._unwritten.clear()
        return []

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._worker = secrets.token_hex(4)
        self._unwritten.clear()

    # The rest is called under the lock.

    def _tallies(self, site: str, path: str) -> _Tallies:
        held = self._sites.get(site, {})
        return held.get(path) or held.get(_spelling(path)[1], {})

    def _add(self, tallies: _Tallies, name: _Name, new: _Tally) -> None:
        """A worker keeps the first spelling that it saw, so that a stranger's spellings take no room."""
        name = next((held for held in tallies if held.kind == name.kind and held.worker == name.worker), name)
        old = tallies.get(name) or new._replace(served=0, stopped=0)
        tallies[name] = new._replace(
            served=old.served + new.served,
            first=min(old.first, new.first),
            last=max(old.last, new.last),
            stopped=old.stopped + new.stopped,
        )
        self._unwritten.add(name)

    def _make_room(self, held: dict[str, _Tallies], newcomer: str, tallies: _Tallies) -> bool:
        """Where its kind is full, the longest path of the fullest directory gives way: floods look like that."""
        if len(held) < MAX_OF_A_KIND:
            return True
        what = _what(tallies)
        peers = [identity for identity in held if _what(held[identity]) == what]
        if not what:
            peers = [identity for identity in peers if is_secret_name(identity) == is_secret_name(newcomer)]
        if len(peers) < (MAX_OF_A_KIND if what else MAX_SUSPECTED):
            return True
        peers.insert(0, newcomer)
        directories = Counter(map(_directory, peers))
        loser = max(peers, key=lambda identity: (directories[_directory(identity)], len(identity)))
        self._remove(held.get(loser, {}))
        return loser != newcomer

    def _remove(self, tallies: _Tallies) -> None:
        for name in [*tallies]:
            is_stored = name in self._expiries
            self._drop(name)
            if is_stored:
                self._unwritten.add(name)
            else:
                self._unwritten.discard(name)

    def _drop(self, name: _Name) -> None:
        self._expiries.pop(name, None)
        held = self._sites.get(name.site, {})
        identity = _identity(name.path)
        if held.get(identity, {}).pop(name, None) and not held[identity]:
            del held[identity]

    def _entry(self, name: _Name, now: float) -> Entry:
        key = f"{name.worker} {name.site} {name.path}"
        expires = now + tuning.EXPOSURES_LAST
        tally = self._sites.get(name.site, {}).get(_identity(name.path), {}).get(name)
        if tally is None:
            return Entry(name.kind, key, None, expires)
        self._expiries[name] = expires
        return Entry(name.kind, key, [*tally] if name.kind == CONFIRMED else [*tally[:3]], expires)


_GRADE_NAMES: dict[Grade, Literal["secret", "revealing", "unknown"]] = {
    Grade.UNSEEN: "unknown",
    Grade.REVEALING: "revealing",
    Grade.SECRET: "secret",
}


def _confirmed(tallies: _Tallies) -> _Name | None:
    """The tally that saw the file last."""
    names = [name for name in tallies if name.kind == CONFIRMED]
    return max(names, key=lambda name: tallies[name].last) if names else None


def _what(tallies: _Tallies) -> str:
    for tally in tallies.values():
        if tally.what:
            return tally.what
    return ""


def _total(tallies: _Tallies) -> Exposure:
    confirmed = _confirmed(tallies)
    name = confirmed or min(tallies, key=lambda name: (-tallies[name].served, name))
    return Exposure(
        name.site,
        name.path,
        count=sum(tally.served for tally in tallies.values()),
        first=min(tally.first for tally in tallies.values()),
        last=max(tally.last for tally in tallies.values()),
        stopped=sum(tally.stopped for tally in tallies.values()),
        confirmed=confirmed is not None,
        grade=tallies[name].grade,
        what=tallies[name].what,
    )


def _directory(identity: str) -> str:
    """The topmost, or nothing for a file at the top."""
    return identity[: max(identity.find("/", 1), 0)]


def _identity(path: str) -> str:
    """The same for every spelling of a path, and what a lesson about it names."""
    return normalise(path.replace("?", "%3F"))


@functools.lru_cache(1024)
def _spelling(path: str) -> tuple[str, str]:
    """How a path is shown, and its identity. Where masking would part it from its lessons, its pattern is shown."""
    masked_pattern = mask_path(_identity(path))
    identity = _identity(masked_pattern)
    spelled = mask_path(decode(path))
    is_faithful = len(spelled) <= MAX_PATTERN and _identity(spelled) == identity
    return spelled if is_faithful else masked_pattern, identity
