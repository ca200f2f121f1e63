"""How often the gate may ask the app about a path of its own accord."""

import threading
from collections import deque

from cachetools import LRUCache

from flygate.gate import tuning

MAX_REMEMBERED = 20_000  # Paths. Scanners' word lists have a few thousand names of secrets.


class AskingLimit:
    """Once a day for each path, and so many a minute. Each worker has its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked_at: LRUCache[int, float] = LRUCache(MAX_REMEMBERED)
        self._latest: deque[float] = deque(maxlen=tuning.ASKS_IN_A_MINUTE)

    def is_used_up(self, now: float) -> bool:
        latest = self._latest
        return len(latest) == latest.maxlen and abs(now - latest[0]) < tuning.MINUTE

    def take(self, host: str, path: str, now: float) -> bool:
        """A wrong Host, or another spelling, may get a 404. So neither uses up the turn of the right one."""
        key = hash((host, path))
        with self._lock:
            asked_at = self._asked_at.get(key)
            is_fresh = asked_at is not None and abs(now - asked_at) < tuning.ASK_AGAIN_AFTER
            if is_fresh or self.is_used_up(now):
                return False
            self._asked_at[key] = now
            self._latest.append(now)
            return True
