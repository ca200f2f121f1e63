"""What each address has lately been denied, and whether that puts it beyond doubt. Each worker counts for itself."""

from collections.abc import Callable

import msgspec
from cachetools import FIFOCache

from flygate.gate.addresses import evidence
from flygate.gate.addresses.evidence import Denial
from flygate.gate.tuning import (
    GUESSES_TO_LIST,
    HELD_ATTEMPTS_TO_LIST,
    HELD_ATTEMPTS_WINDOW,
    PROBES_WINDOW,
    SECRETS_TO_LIST,
)

# Addresses that are suspected, and those of them that wait for DNS. They bound the memory.
MAX_SUSPECTS = 5_000
MAX_CAUGHT = 256
# User-Agents of one address that are checked for a true robot's.
MAX_AGENTS = 4


class Suspect(msgspec.Struct, gc=False):
    since: float
    probes: dict[str, bool] = {}  # Patterns, and whether each was certain.
    held_attempts: int = 0
    credentials: set[int] = set()
    user_agents: set[str] = set()
    relayed: bool = False
    caught_at: float = 0.0

    def is_over(self, now: float) -> bool:
        is_only_guesser = self.held_attempts and not self.probes
        return abs(now - self.since) > (HELD_ATTEMPTS_WINDOW if is_only_guesser else PROBES_WINDOW)

    @property
    def is_caught(self) -> bool:
        certain = sum(self.probes.values())
        guesses = len(self.probes) - certain
        return self._is_guesser or certain / SECRETS_TO_LIST + guesses / GUESSES_TO_LIST >= 1

    @property
    def why(self) -> str:
        if self._is_guesser:
            return "kept guessing passwords after it was told to wait"
        return f"{len(self.probes)} different probes, {sum(self.probes.values())} of them for secrets"

    @property
    def _is_guesser(self) -> bool:
        return self.held_attempts >= HELD_ATTEMPTS_TO_LIST

    def add(self, denial: Denial) -> None:
        if evidence.is_held_guess(denial):
            self._add_attempt(evidence.credentials_of(denial))
        elif len(self.probes) < GUESSES_TO_LIST:
            self.probes.setdefault(denial.pattern, evidence.is_certain(denial))
        if len(self.user_agents) < MAX_AGENTS:
            self.user_agents.add(denial.user_agent)

    def _add_attempt(self, credentials: int | None) -> None:
        if self._is_guesser or credentials in self.credentials:
            return
        self.held_attempts += 1
        if credentials is not None:
            self.credentials.add(credentials)


class Suspects:
    def __init__(self) -> None:
        self.caught: dict[str, Suspect] = {}
        self._by_address: FIFOCache[str, Suspect] = FIFOCache(MAX_SUSPECTS)

    def weigh(self, denial: Denial, is_listed: Callable[[str], bool]) -> None:
        address = evidence.suspected_address(denial)
        if not address:
            return
        suspect = self._by_address.get(address)
        if suspect is None or suspect.is_over(denial.time):
            self._by_address.pop(address, None)
            suspect = self._by_address[address] = Suspect(denial.time)
        suspect.relayed = suspect.relayed or evidence.is_relayed(denial)
        if suspect.relayed or is_listed(address) or evidence.may_be_induced(denial):
            return
        suspect.add(denial)
        if suspect.is_caught and len(self.caught) < MAX_CAUGHT:
            suspect.caught_at = denial.time
            self.caught[address] = suspect

    def is_relayed(self, address: str) -> bool:
        suspect = self._by_address.get(address)
        return suspect is not None and suspect.relayed

    def drop(self, address: str) -> None:
        self._by_address.pop(address, None)
        self.caught.pop(address, None)

    def drop_where(self, is_meant: Callable[[str], bool]) -> None:
        for address in filter(is_meant, [*self._by_address, *self.caught]):
            self.drop(address)

    def fade(self, now: float) -> None:
        while self._by_address:
            oldest = next(iter(self._by_address))
            if not self._by_address[oldest].is_over(now):
                return
            del self._by_address[oldest]
