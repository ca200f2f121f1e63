"""The list of addresses as a part of the gate: what it must know of readers and lessons, and how it is stored."""

import time
from typing import NamedTuple

from flygate.gate.addresses.bystanders import Bystanders
from flygate.gate.addresses.evidence import Denial
from flygate.gate.addresses.listing import ENDED_KIND, KIND, AddressList
from flygate.gate.addresses.networks import Networks
from flygate.gate.addresses.strikes import Strikes
from flygate.gate.addresses.verification import RobotVerifier
from flygate.gate.feed import Feed
from flygate.gate.guessing.guessing import Guessing
from flygate.gate.sync.replica import Replica
from flygate.gate.tuning import ANNOUNCE_BOUNCERS_EVERY, BOUNCERS_LAST, CHECKS_PER_REVIEW, LISTINGS_SETTLE
from flygate.memory.ledger import LIMITS, Entry


class SparedAddresses(NamedTuple):
    """What the operator has vouched for: these networks, and rewarded ones."""

    replica: Replica
    networks: tuple[Networks, ...]

    def holds(self, address: str) -> bool:
        for networks in self.networks:
            if networks and address in networks:
                return True
        if not self.replica.has_rules:
            return False
        lessons = (site.lessons.about_client(address) for site in self.replica.sites.values())
        return any(lesson and lesson.kind == "reward" for lesson in lessons)


class Firewall:
    """Unless it `lists`, it only follows what other gates have listed."""

    def __init__(
        self,
        replica: Replica,
        feed: Feed,
        robots: RobotVerifier,
        spared: SparedAddresses,
        guessing: Guessing,
        *,
        lists: bool,
        background: bool,
    ) -> None:
        self.limits = dict.fromkeys((KIND, ENDED_KIND), LIMITS[KIND])
        self.lists = lists
        settle = LISTINGS_SETTLE if background else 0.0
        bystanders = Bystanders(self._is_reading, spared.holds, robots)
        self.addresses = AddressList(bystanders, settle, self._has_bouncers)
        self.strikes = Strikes(bystanders)
        self._replica = replica
        self._feed = feed
        self._guessing = guessing
        self._background = background
        self._unwritten: list[Entry] = []
        self._reviewed_at = 0.0
        # Also of a secret that a signed-in client was allowed to ask for, and that the site did not have.
        self.note_denial = self.addresses.note if lists and background else self._note_without_thread

    def announce_bouncers(self) -> None:
        """From now on, whoever ends a listing stores that, so that a restart does not keep it from the bouncers."""
        if self._since_bouncers() > ANNOUNCE_BOUNCERS_EVERY:
            self._replica.note("setting", "bouncers", time.time())

    def pass_time(self, now: float) -> None:
        """Without the background, the caller's clock rules."""
        if self.lists and not self._background:
            self._review(now)

    def apply(self, entry: Entry) -> None:
        if entry.kind == ENDED_KIND:
            self.addresses.apply_end(entry.key, entry.value)
        else:
            self.addresses.apply(entry.key, entry.value)

    def take_entries(self, now: float) -> list[Entry]:
        can_tell_readers = bool(self._replica.sites_served)
        if self.lists and self._background and can_tell_readers:
            self._review(now)
        entries = self._unwritten
        self._unwritten = []
        return entries

    def all_entries(self, now: float) -> list[Entry]:
        return []

    def forget(self, client: str | None) -> list[Entry]:
        entries = self.addresses.drop(client)
        if client is None:  # The ledger is cleared of the listings, but the bouncers have yet to hear of that.
            self._unwritten += [entry for entry in entries if entry.kind == ENDED_KIND]
        return entries

    def after_fork(self) -> None:
        self._unwritten = []
        self.strikes.after_fork()

    def _note_without_thread(self, denial: Denial, /) -> None:
        if self.lists:
            self.addresses.note(denial)
            self._review(denial.time, most_checks=1)

    def _review(self, now: float, most_checks: int = CHECKS_PER_REVIEW) -> None:
        with self._replica.lock:
            self._reviewed_at = now
            is_enforcing = self._replica.mode.current == "enforce"
            self._unwritten += self.addresses.review(now, is_enforcing, most_checks)

    def _has_bouncers(self) -> bool:
        return self._since_bouncers() < BOUNCERS_LAST

    def _since_bouncers(self) -> float:
        announced_at = self._replica.notes.get(("setting", "bouncers"))
        return abs(time.time() - announced_at) if isinstance(announced_at, float) else BOUNCERS_LAST

    def _is_reading(self, address: str) -> bool:
        now = self._reviewed_at or self._replica.clock
        guesser = self._guessing.guesser_at(address, now)
        return self._feed.is_blind or self._replica.clients.is_reading(address, now, besides=guesser)
