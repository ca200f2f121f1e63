"""Which lesson about a network holds for a decision's visitor, whose address was never stored."""

import contextlib
import heapq
import re
from collections.abc import Iterable
from itertools import chain, islice

from flygate.errors import StorageError
from flygate.gate import tuning
from flygate.gate.lessons.lesson import Lesson
from flygate.gate.lessons.networks import count_households, households
from flygate.gate.reports.decisions import Decisions
from flygate.gate.site_model import SiteModel
from flygate.gate.sync.journal import ADDRESS_KEY_LENGTH
from flygate.gate.sync.replica import Replica

_VISITOR = re.compile("[0-9a-f]{32}")


class VisitorAddresses:
    def __init__(self, replica: Replica, decisions: Decisions) -> None:
        self._replica = replica
        self._decisions = decisions

    def stand_in(self, visitor: str, host: str) -> str:
        """An address of which the lessons say the same as of the visitor's. Empty if no lesson is known to hold."""
        if not _VISITOR.fullmatch(visitor):
            return ""
        site = self._replica.sites[self._replica.hosts.site_of(host)]
        with self._replica.lock:
            lessons = [lesson for index in site.lessons.indexes for lesson in index.clients.values()]
        if not lessons:
            return ""
        key = visitor[:ADDRESS_KEY_LENGTH]
        return self._find(key, lessons) or self._from_decisions(key, site)

    def _find(self, key: str, lessons: list[Lesson]) -> str:
        """The very address. Small networks are tried first, and among equals the latest."""
        smallest = heapq.nsmallest(
            tuning.ADDRESSES_TRIED_TO_EXPLAIN,
            lessons,
            key=lambda lesson: (count_households(lesson.pattern), -lesson.time),
        )
        address_key = self._replica.clients.address_key
        return next((address for address in _some_addresses(smallest) if address_key(address) == key), "")

    def _from_decisions(self, key: str, site: SiteModel) -> str:
        """For a network that is too large to try: any address of the lesson that last decided for this one."""
        decided_by = []
        with contextlib.suppress(StorageError):
            decided_by = [decision["lesson"] for decision in self._decisions.find(client=key, limit=None)]
        for lesson in map(self._replica.book.by_id.get, dict.fromkeys(decided_by)):
            if lesson and lesson.client:
                for address in _some_addresses([lesson]):
                    if site.lessons.about_client(address) == lesson:
                        return address
        return ""


def _some_addresses(lessons: Iterable[Lesson]) -> Iterable[str]:
    addresses = chain.from_iterable(households(lesson.pattern) for lesson in lessons)
    return islice(addresses, tuning.ADDRESSES_TRIED_TO_EXPLAIN)
