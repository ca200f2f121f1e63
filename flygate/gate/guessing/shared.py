"""Every address's tallies, as a part of the ledger."""

import secrets
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping

import msgspec
from cachetools import LRUCache

from flygate.gate.guessing.events import ADDRESS_DIGITS, Attempt, Event, Forgotten
from flygate.gate.guessing.tallies import AddressTallies
from flygate.gate.tuning import FAILURES_KEPT
from flygate.memory.ledger import Entry

KIND = "sign-ins"
MAX_ADDRESSES = 5_000
MAX_ENTRIES = 2_000
EVENTS_IN_ENTRY = 32
MAX_UNWRITTEN = 4096  # Events that wait for a store that is down.


class SharedTallies:
    """Callers of `at` and `tell` hold the `lock`."""

    limits: Mapping[str, int] = {KIND: MAX_ENTRIES}

    def __init__(self, address_key: Callable[[str], str]) -> None:
        self.lock = threading.RLock()
        self.addresses: OrderedDict[str, AddressTallies] = OrderedDict()  # By their keys, the last used last.
        self._address_key = address_key
        self._counted_entries: LRUCache[str, bool] = LRUCache(2 * MAX_ENTRIES)
        self._unwritten: deque[Event] = deque(maxlen=MAX_UNWRITTEN)

    def at(self, visitor: str, now: float) -> AddressTallies | None:
        """Those that are too old are forgotten here."""
        key = visitor[:ADDRESS_DIGITS]
        address = self.addresses.get(key)
        if address is None or abs(now - address.last_attempt) > FAILURES_KEPT:
            self._drop(key)
            return None
        self.addresses.move_to_end(key)
        return address

    def tell(self, event: Event) -> None:
        self._count(event)
        self._unwritten.append(event)

    def apply(self, entry: Entry) -> None:
        if entry.value is None or entry.key in self._counted_entries:
            return
        events = msgspec.convert(entry.value, list[Event])
        with self.lock:
            self._counted_entries[entry.key] = True
            for event in events:
                self._count(event)

    def take_entries(self, now: float) -> list[Entry]:
        with self.lock:
            recent = [event for event in self._unwritten if event.time > now - FAILURES_KEPT]  # Not an old log's.
            self._unwritten.clear()
            starts = range(0, len(recent), EVENTS_IN_ENTRY)
            return [self._entry(recent[start : start + EVENTS_IN_ENTRY]) for start in starts]

    def all_entries(self, now: float) -> list[Entry]:
        """Each worker still has its holds, and they end within hours."""
        return []

    def forget(self, client: str | None) -> list[Entry]:
        with self.lock:
            if client is None:
                self.addresses.clear()
                self._unwritten.clear()
                return []
            keys = {client[:ADDRESS_DIGITS], self._address_key(client)} & self.addresses.keys()
            self._unwritten = deque((each for each in self._unwritten if each.address not in keys), MAX_UNWRITTEN)
            entries = [self._entry([Forgotten(self.addresses[key].last_attempt, key)]) for key in keys]
            for key in keys:
                self._drop(key)
            return entries

    def after_fork(self) -> None:
        self.lock = threading.RLock()
        self._unwritten.clear()

    def _count(self, event: Event) -> None:
        address = self.at(event.visitor, event.time)
        if isinstance(event, Attempt):
            if address is None:
                address = self.addresses[event.address] = AddressTallies()
                if len(self.addresses) > MAX_ADDRESSES:
                    self.addresses.popitem(last=False)
            address.count(event)
        elif isinstance(event, Forgotten):
            self._drop(event.visitor)
        elif address:
            address.serve(event)
            if address.is_empty:
                self._drop(event.visitor)

    def _drop(self, visitor: str) -> None:
        self.addresses.pop(visitor[:ADDRESS_DIGITS], None)

    def _entry(self, events: list[Event]) -> Entry:
        key = f"{int(events[0].time):09x}{secrets.token_hex(6)}"  # Keys that rise keep the store's index cheap.
        self._counted_entries[key] = True
        return Entry(KIND, key, msgspec.to_builtins(events), max(event.time for event in events) + FAILURES_KEPT)
