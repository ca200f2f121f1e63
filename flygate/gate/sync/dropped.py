"""Self-taught entries that cannot be written or read. All of that can be learned again, so they are only counted."""

import contextlib
import logging
from collections.abc import Iterator

import cachetools

from flygate.gate import tuning
from flygate.text import printable

MAX_CAUSE = 200  # Characters in the log.

logger = logging.getLogger("flygate")


class Dropped:
    """One worker's count, since it started."""

    def __init__(self) -> None:
        self.count = 0
        self._names: cachetools.LRUCache[int, bool] = cachetools.LRUCache(tuning.DROPPED_REMEMBERED)
        self._logged_kinds: set[str] = set()

    def note(self, kind: str, cause: object, key: str | None = None) -> None:
        """Only the first of each kind is logged, so that nobody can fill the log with them."""
        if key is not None:
            name = hash((kind, key))
            if name in self._names:
                return
            self._names[name] = True
        self.count += 1
        if kind not in self._logged_kinds:
            self._logged_kinds.add(kind)
            said = printable(f"{kind}: {cause}", MAX_CAUSE)
            logger.warning("Dropped a self-taught entry that cannot be used (%s). No lesson is affected.", said)

    @contextlib.contextmanager
    def on_error(self, kind: str) -> Iterator[None]:
        """Whatever goes wrong with such an entry must not stand between the operator and a lesson."""
        try:
            yield
        except Exception as error:
            self.note(kind, error)
