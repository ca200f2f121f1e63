"""Watches sign-ins, holds guessers, and shares what it sees through the ledger. It reads no body."""

import functools
import hashlib
import itertools
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

import msgspec
from cachetools import LRUCache

from flygate.gate.guessing import doors, events
from flygate.gate.guessing.doors import Door, Kind
from flygate.gate.guessing.events import Accepted, Attempt, Event, Forgotten, Served
from flygate.gate.guessing.tallies import MAX_FAILURES, AddressTallies
from flygate.memory.ledger import Entry

KIND = "sign-ins"
# Seconds after its last attempt for which an address is remembered: several of the longest holds.
REMEMBERED_FOR = 86_400.0
# Addresses, and visitors' credentials, that a worker remembers. The least recent go first.
MAX_ADDRESSES = 5_000
MAX_CREDENTIALS = 10_000
# Entries in the ledger, events in one entry, and events that wait for a store that is down.
MAX_ENTRIES = 10_000
EVENTS_IN_ENTRY = 32
MAX_UNWRITTEN = 4096
# Bytes of a header that are hashed. Servers refuse longer ones.
MAX_AUTHORIZATION = 8192

WATCH = 0
_FROM_A_LOG = b"?"  # Stands for credentials whose value was not logged.
_ALLOWED = ("allowed-network", "allowed-path")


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
    def visitor(self) -> str: ...
    @property
    def site(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def time(self) -> float: ...
    @property
    def headers(self) -> Iterable[tuple[bytes, bytes]]: ...


class _Knock(NamedTuple):
    """How a request tries to sign in, if at all."""

    form: Door | None  # Where it posts.
    authorization: bytes
    is_cross_site: bool


class Guessing:
    """Requests call `watches`, `check` and `note_answer`, from any thread. The rest is for the ledger.

    `is_spared` knows proxies, and allowed or rewarded addresses.
    """

    limits: Mapping[str, int] = {KIND: MAX_ENTRIES}

    def __init__(
        self,
        address_key: Callable[[str], str],
        is_reading: Callable[[str, float], bool],
        is_spared: Callable[[str], bool],
        enabled: bool = True,
    ) -> None:
        self.is_watching = False  # Whether `watches` is true of anybody.
        self._address_key = functools.lru_cache(MAX_ADDRESSES)(address_key)
        self._is_reading = is_reading
        self._is_spared = is_spared
        self._enabled = enabled
        self._key = secrets.token_bytes(32)
        self._lock = threading.RLock()
        self._addresses: LRUCache[str, AddressTallies] = LRUCache(MAX_ADDRESSES)
        self._accepted: LRUCache[int, bool] = LRUCache(MAX_CREDENTIALS)
        self._tried: LRUCache[tuple[str, str], set[int]] = LRUCache(MAX_ADDRESSES)  # By visitor and door.
        self._counted_entries: LRUCache[str, bool] = LRUCache(2 * MAX_ENTRIES)
        self._unwritten: deque[Event] = deque(maxlen=MAX_UNWRITTEN)

    def watches(self, client: str) -> bool:
        """Whether there were failures at this address, so that it matters what else it is served."""
        return self._address_key(client) in self._addresses

    def check(self, request: Request) -> int | None:
        """None if the request is no concern, `WATCH` if `note_answer` must follow, or else the seconds to wait."""
        if not self._concerns(request):
            return None
        knock = _knock_of(request)
        is_watched = self.is_watching and self.watches(request.client)
        if not (knock.form or knock.authorization):
            return WATCH if is_watched else None
        is_accepted = _fingerprint(request, knock) in self._accepted
        if is_accepted and not knock.form:
            return WATCH if is_watched else None
        if self._is_spared(request.client):
            return None
        with self._lock:
            if knock.authorization:
                self._note_tried(request, knock)
            return self._wait(request, knock, with_header=bool(knock.authorization) and not is_accepted)

    def wait_of(self, request: Request) -> int:
        """The seconds for which an attempt at this path would be held. It changes nothing."""
        if not self._concerns(request) or self._is_spared(request.client):
            return 0
        with self._lock:
            return self._wait(request, _knock_of(request), with_header=True)

    def note_answer(self, request: Request, status: int, size: int | None) -> None:
        knock = _knock_of(request)
        with self._lock:
            if _are_credentials_refused(knock, status):
                self._note_refusal(request, knock, status)
                return
            is_served = 200 <= status < 300 or status == 304
            if is_served and knock.authorization:
                self._note_acceptance(request, knock)
            if knock.form:
                self._note_post(request, knock, knock.form, status, size or 0)
            elif is_served:
                self._note_served(request)

    def identify(self, key: bytes) -> None:
        """Workers on one memory have the same key, and so agree on hashes."""
        self._key = key
        self._address_key.cache_clear()

    def apply(self, entry: Entry) -> None:
        if entry.value is None or entry.key in self._counted_entries:
            return
        heard = msgspec.convert(entry.value, list[Event])
        with self._lock:
            self._counted_entries[entry.key] = True
            for event in heard:
                self._count(event)

    def take_entries(self, now: float) -> list[Entry]:
        with self._lock:
            recent = [event for event in self._unwritten if event.time > now - REMEMBERED_FOR]  # Not an old log's.
            self._unwritten.clear()
            starts = range(0, len(recent), EVENTS_IN_ENTRY)
            return [self._entry(recent[start : start + EVENTS_IN_ENTRY]) for start in starts]

    def all_entries(self, now: float) -> list[Entry]:
        """Each worker still has its holds, and they end within hours."""
        return []

    def forget(self, client: str | None) -> list[Entry]:
        with self._lock:
            if client is None:
                self._addresses.clear()
                self._tried.clear()
                self._unwritten.clear()
                self.is_watching = False
                return []
            keys = {client[: events.ADDRESS_DIGITS], self._address_key(client)}
            held = [key for key in keys if key in self._addresses]
            forgotten: list[Event] = [Forgotten(self._addresses[key].last_attempt, key) for key in held]
            for event in forgotten:
                self._count(event)
            return [self._entry(forgotten)] if forgotten else []

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._unwritten.clear()

    def _concerns(self, request: Request) -> bool:
        """Without an address, a guesser cannot be told from anybody else."""
        return self._enabled and bool(request.client) and request.reason not in _ALLOWED

    def _wait(self, request: Request, knock: _Knock, with_header: bool) -> int:
        if not self.is_watching:
            return 0
        visitor = request.visitor
        address = self._tallies_at(visitor[: events.ADDRESS_DIGITS], request.time)
        if address is None:
            return 0
        names = [knock.form.path] if knock.form else []
        if with_header:
            names.append(doors.section_of(request.pattern))
        waits = [address.crowd_wait(visitor, request.time)] if knock.form or knock.authorization else []
        # A claim to come from another site escapes no hold, and a log does not record it.
        for name, is_cross_site in itertools.product(names, {False, knock.is_cross_site}):
            key = (visitor, self._door_key(request, name, is_cross_site))
            tally = address.tallies.get(key)
            if tally and (not tally.is_from_log or len(self._tried.get(key, ())) >= MAX_FAILURES):
                waits.append(tally.wait(request.time))
        return max(waits, default=0)

    def _tallies_at(self, address_key: str, now: float) -> AddressTallies | None:
        address = self._addresses.get(address_key)
        if address and abs(now - address.last_attempt) > REMEMBERED_FOR:
            self._count(Forgotten(now, address_key))
            return None
        return address

    def _note_tried(self, request: Request, knock: _Knock) -> None:
        """Under forward auth, the log has the refusals, and only this worker sees whether the credentials change."""
        door = self._door_key(request, doors.section_of(request.pattern), is_cross_site=False)
        tried = self._tried.setdefault((request.visitor, door), set())
        if len(tried) < MAX_FAILURES:
            tried.add(hash(knock.authorization))

    def _note_refusal(self, request: Request, knock: _Knock, status: int) -> None:
        self._accepted.pop(_fingerprint(request, knock), None)
        if knock.authorization == _FROM_A_LOG:
            credentials = events.UNKNOWN_CREDENTIALS
        else:
            credentials = int.from_bytes(self._hash(knock.authorization, 2))
        door = self._door_key(request, doors.section_of(request.pattern), knock.is_cross_site)
        weights = doors.weights_of_credentials(_is_password(knock.authorization))
        self._tell(Attempt(request.time, request.visitor, door, status, 0, credentials, *weights))

    def _note_acceptance(self, request: Request, knock: _Knock) -> None:
        """Only credentials that are new count, or a guesser with an account would slip its own in."""
        fingerprint = _fingerprint(request, knock)
        if fingerprint in self._accepted:
            return
        if knock.authorization != _FROM_A_LOG:
            self._accepted[fingerprint] = True
        if not self.watches(request.client):
            return
        door = self._door_key(request, doors.section_of(request.pattern), knock.is_cross_site)
        accepted = Accepted(request.time, request.visitor, door)
        address = self._tallies_at(accepted.address, request.time)
        tally = address.tallies.get((accepted.visitor, door)) if address else None
        if tally and tally.last:
            self._tell(accepted)

    def _note_post(self, request: Request, knock: _Knock, form: Door, status: int, size: int) -> None:
        if status == 200 and doors.is_signed_call(form, request.target):
            return
        weights = doors.weights_of_post(form, status, size, self._is_reading(request.client, request.time))
        if weights:
            door = self._door_key(request, form.path, knock.is_cross_site)
            self._tell(Attempt(request.time, request.visitor, door, status, size, events.NO_CREDENTIALS, *weights))

    def _note_served(self, request: Request) -> None:
        address = self._tallies_at(self._address_key(request.client), request.time)
        if address:
            served = Served(request.time, request.visitor, only_the_form=doors.is_sign_in(request.pattern))
            if address.is_news(served):
                self._tell(served)

    def _tell(self, event: Event) -> None:
        self._count(event)
        self._unwritten.append(event)

    def _count(self, event: Event) -> None:
        address = self._addresses.get(event.address)
        if isinstance(event, Attempt):
            if address is None or abs(event.time - address.last_attempt) > REMEMBERED_FOR:
                address = self._addresses[event.address] = AddressTallies()
            address.count(event)
        elif address is not None:
            if isinstance(event, Accepted):
                address.accept(event)
            elif isinstance(event, Served):
                address.serve(event)
            if isinstance(event, Forgotten) or address.is_empty:
                del self._addresses[event.address]
        self.is_watching = bool(self._addresses)

    def _entry(self, batch: list[Event]) -> Entry:
        key = f"{int(batch[0].time):09x}{secrets.token_hex(6)}"  # Keys that rise keep the store's index cheap.
        self._counted_entries[key] = True
        return Entry(KIND, key, msgspec.to_builtins(batch), max(event.time for event in batch) + REMEMBERED_FOR)

    def _door_key(self, request: Request, name: str, is_cross_site: bool) -> str:
        """What another site's page makes a browser try is counted apart, so that it cannot lock its reader out."""
        return self._hash(f"{is_cross_site} {request.site} {name}".encode(errors="replace"), 6).hex()

    def _hash(self, text: bytes, size: int) -> bytes:
        return hashlib.blake2b(text, digest_size=size, key=self._key).digest()


def _knock_of(request: Request) -> _Knock:
    authorization = b""
    is_cross_site = False
    for name, value in request.headers:
        lowered = name.lower()
        if lowered == b"authorization":
            authorization += value[:MAX_AUTHORIZATION]  # The app may read any of several.
        elif lowered == b"sec-fetch-site":
            is_cross_site = value == b"cross-site"
    form = doors.door_at(request.pattern) if request.method == "POST" else None
    return _Knock(form, authorization, is_cross_site)


def _are_credentials_refused(knock: _Knock, status: int) -> bool:
    """At a password's door, the password is in the body, whatever header comes with it."""
    is_about_header = knock.form is None or knock.form.kind is Kind.TOKEN
    return bool(knock.authorization) and is_about_header and status in (401, 403)


def _is_password(authorization: bytes) -> bool:
    return authorization[:6].lower() in (b"basic ", b"digest", _FROM_A_LOG)


def _fingerprint(request: Request, knock: _Knock) -> int:
    """Python's hash, which has a key of its own in each process. It is never stored."""
    return hash((request.client, request.site, doors.section_of(request.pattern), knock.authorization))
