"""How a part of the gate that has stored state plugs into the ledger."""

from collections.abc import Mapping
from typing import Protocol

from flygate.memory.ledger import Entry


class Part(Protocol):
    """One thread at a time calls these, under the replica's lock. Requests go on meanwhile."""

    @property
    def limits(self) -> Mapping[str, int]:
        """Its kinds of entry, each with the most that the ledger keeps."""

    def apply(self, entry: Entry) -> None:
        """Take in an entry, which may be this worker's own. Raises ValueError or TypeError if it is damaged."""

    def take_entries(self, now: float) -> list[Entry]:
        """What is new since the last call. Each sync calls it, so it is also the place to let old things fade."""

    def all_entries(self, now: float) -> list[Entry]:
        """What is worth giving back to a store that has lost it."""

    def forget(self, client: str | None) -> list[Entry]:
        """Drop what it holds of an address or a decision's `client`. Returns the removals that tell the others.

        With None it drops everything. Its kinds are then cleared from the ledger, and every worker calls this.
        """

    def after_fork(self) -> None:
        """Make new locks, and leave what is unwritten to the parent."""
