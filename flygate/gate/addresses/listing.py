"""The addresses that are beyond doubt, for firewalls. A ban hits everyone at an address, so any doubt spares it."""

import logging
import secrets
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from flygate.gate.addresses.bystanders import Bystanders
from flygate.gate.addresses.evidence import Denial
from flygate.gate.addresses.networks import canonical, household
from flygate.gate.addresses.suspects import Suspect, Suspects
from flygate.gate.tuning import CHECKS_PER_REVIEW, CLOCK_SLACK, ENDED_KEPT, HOUR, LISTED_FOR, PROBES_WINDOW
from flygate.memory.ledger import Entry

KIND = "address"
ENDED_KIND = "address-ended"
# Addresses, and denials between two reviews. They bound the memory.
MAX_LISTED = 10_000
MAX_WAITING = 2048

logger = logging.getLogger("flygate")


class ListedAddress(NamedTuple):
    address: str
    since: float
    expires: float
    why: str
    id: int


class AddressChange(NamedTuple):
    listing: ListedAddress
    ended: bool
    noticed: float  # By this process's monotonic clock.


class _Ended(NamedTuple):
    change: AddressChange
    time: float
    stored_as: str = ""  # Its key in the ledger, if it is there.


class AddressList:
    """Requests call `note`. One thread at a time calls `review`, `apply`, `apply_end` and `drop`.

    A new listing is held back for `settle` seconds, in which another worker that has readers at the address can drop
    it. Only while it `has_bouncers` does the ledger keep the address of a listing that has ended, for a worker that
    starts later.
    """

    def __init__(
        self,
        bystanders: Bystanders,
        settle: float = 0.0,
        has_bouncers: Callable[[], bool] = lambda: False,
    ) -> None:
        self._bystanders = bystanders
        self._settle = settle
        self._has_bouncers = has_bouncers
        self._denials: deque[Denial] = deque(maxlen=MAX_WAITING)
        self.note = self._denials.append
        self._suspects = Suspects()
        # By the ledger's key. That is random, so the entry that ends a listing holds no address.
        self._listed: dict[str, AddressChange] = {}
        self._keys: dict[str, set[str]] = {}  # By address. Two workers may list one at the same moment.
        self._ended: dict[str, _Ended] = {}  # By address, oldest first.
        self._unchecked: deque[str] = deque()
        self._clock = 0.0

    def listed(self, now: float) -> list[ListedAddress]:
        """Newest first."""
        listings = [change.listing for change in self.changes(now) if not change.ended]
        return sorted(listings, key=lambda listing: listing.since, reverse=True)

    def find(self, address: str, now: float) -> ListedAddress | None:
        for key in list(self._keys.get(canonical(address), ())):
            change = self._listed.get(key)
            if change and change.listing.since <= now < change.listing.expires:
                return change.listing
        return None

    def changes(self, now: float) -> list[AddressChange]:
        """The latest about each address that is listed, or lately was."""
        latest = {address: ended.change for address, ended in self._ended.copy().items()}
        for change in sorted(self._listed.copy().values(), key=lambda change: change.listing.expires):
            listing = change.listing
            if listing.expires <= now:
                latest[listing.address] = _end_of(listing)
            elif listing.since <= now:
                latest[listing.address] = change
        return list(latest.values())

    def review(self, now: float, enforcing: bool = True, most_checks: int = CHECKS_PER_REVIEW) -> list[Entry]:
        """Weigh the denials that were noted, and check some listings again. Returns what the ledger must be told."""
        self._clock = now
        if not enforcing:
            self._denials.clear()
            return self.drop() + self._fade_ended(now)
        for _ in range(len(self._denials)):
            self._suspects.weigh(self._denials.popleft(), self._keys.__contains__)
        entries = self._check_listings(now, most_checks) + self._list_caught(now)
        self._suspects.fade(now)
        return entries + self._fade_ended(now)

    def apply(self, key: str, value: Any) -> None:
        """Take in a ledger entry of the `KIND`. Raises ValueError if it is damaged."""
        if value is None:
            self._end(key)
        elif key not in self._listed:
            listing = _checked(msgspec.convert(value, ListedAddress))
            self._listed[key] = AddressChange(listing, False, time.monotonic() + self._settle)
            self._keys.setdefault(listing.address, set()).add(key)
            self._unchecked.appendleft(key)

    def apply_end(self, key: str, value: Any) -> None:
        """Take in a ledger entry of the `ENDED_KIND`. Raises ValueError if it is damaged."""
        if value is None:
            return
        listing, ended_at = msgspec.convert(value, tuple[ListedAddress, float])
        known = self._ended.get(_checked(listing).address)
        if known is None or known.stored_as != key:
            self._remember_end(_Ended(_end_of(listing), ended_at, key))

    def drop(self, client: str | None = None) -> list[Entry]:
        """Unlist a client's household, or everybody, and forget their probes. Returns what the ledger must be told."""

        def is_meant(address: str) -> bool:
            return client is None or household(address) == household(client)

        self._suspects.drop_where(is_meant)
        keys = [key for address in filter(is_meant, self._keys) for key in self._keys[address]]
        return [entry for key in keys for entry in self._unlist(key)]

    @property
    def _now(self) -> float:
        """A command reviews nothing, and so has no clock of its own."""
        return self._clock or time.time()

    def _list_caught(self, now: float) -> list[Entry]:
        entries = []
        for address, suspect in list(self._suspects.caught.items()):
            if self._may_list(address, suspect, now):
                robots = {self._bystanders.may_be_robot(user_agent, address) for user_agent in suspect.user_agents}
                if robots == {False}:
                    entries.append(self._list(address, suspect, now))
                elif True not in robots:  # DNS has not answered yet.
                    continue
            self._suspects.caught.pop(address, None)
        return entries

    def _may_list(self, address: str, suspect: Suspect, now: float) -> bool:
        is_stale = abs(now - suspect.caught_at) > PROBES_WINDOW
        if suspect.relayed or is_stale or len(self._listed) >= MAX_LISTED:
            return False
        if address in self._keys or self._was_ended_early(address):
            return False
        return not self._bystanders.are_at(address)

    def _was_ended_early(self, address: str) -> bool:
        """Then somebody had a reason to."""
        ended = self._ended.get(address)
        return ended is not None and ended.time < ended.change.listing.expires - self._settle - CLOCK_SLACK

    def _list(self, address: str, suspect: Suspect, now: float) -> Entry:
        listing = ListedAddress(address, now + self._settle, now + LISTED_FOR, suspect.why, secrets.randbits(48))
        kept_until = listing.expires + (ENDED_KEPT if self._has_bouncers() else 0)
        entry = Entry(KIND, f"{listing.id:012x}", list(listing), kept_until)
        self.apply(entry.key, entry.value)
        self._suspects.drop(address)
        logger.info("Listed %s for %g hours: %s.", address, LISTED_FOR / HOUR, listing.why)
        return entry

    def _check_listings(self, now: float, most: int) -> list[Entry]:
        if not self._unchecked:
            self._unchecked.extend(self._listed)
        entries = []
        for _ in range(min(len(self._unchecked), most)):
            key = self._unchecked.popleft()
            if key in self._listed and self._must_end(self._listed[key].listing, now):
                entries += self._unlist(key)
        return entries

    def _must_end(self, listing: ListedAddress, now: float) -> bool:
        address = listing.address
        return listing.expires <= now or self._suspects.is_relayed(address) or self._bystanders.are_at(address)

    def _unlist(self, key: str) -> list[Entry]:
        listing = self._listed[key].listing
        self._end(key)
        kept_until = self._now + ENDED_KEPT
        entries = [Entry(KIND, key, None, max(listing.expires, kept_until))]
        if self._has_bouncers():
            entries.append(Entry(ENDED_KIND, key, [list(listing), self._now], kept_until))
        return entries

    def _end(self, key: str) -> None:
        change = self._listed.pop(key, None)
        if change is None:
            return
        address = change.listing.address
        self._keys[address].remove(key)
        if not self._keys[address]:
            del self._keys[address]
            self._remember_end(_Ended(_end_of(change.listing), self._now))

    def _remember_end(self, ended: _Ended) -> None:
        address = ended.change.listing.address
        self._ended.pop(address, None)
        self._ended[address] = ended

    def _fade_ended(self, now: float) -> list[Entry]:
        removals = []
        while self._ended:
            address, ended = next(iter(self._ended.items()))
            if abs(now - ended.time) <= ENDED_KEPT and len(self._ended) <= MAX_LISTED:
                break
            del self._ended[address]
            if ended.stored_as:
                removals.append(Entry(ENDED_KIND, ended.stored_as, None, now))
        return removals


def _end_of(listing: ListedAddress) -> AddressChange:
    return AddressChange(listing, True, time.monotonic())


def _checked(listing: ListedAddress) -> ListedAddress:
    if not listing.address or canonical(listing.address) != listing.address:
        raise ValueError("a listed address is no address")
    return listing
