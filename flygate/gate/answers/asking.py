"""How often the gate may ask the app about a path of its own accord."""

import functools
import math
import threading
from collections import deque

import msgspec

from flygate.gate import tuning
from flygate.gate.answers.places import is_safe_to_fetch

MAX_REMEMBERED = 20_000  # Paths. Scanners' word lists have a few thousand names of secrets.


class _Turn(msgspec.Struct, gc=False):
    taken_at: float = -math.inf


class AskingLimit:
    """Once a day for each path, and so many a minute. Each worker has its own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turn_of = functools.lru_cache(MAX_REMEMBERED)(lambda key: _Turn())
        self._latest = deque([-math.inf] * tuning.ASKS_IN_A_MINUTE, maxlen=tuning.ASKS_IN_A_MINUTE)

    def is_used_up(self, now: float) -> bool:
        return abs(now - self._latest[0]) < tuning.MINUTE

    def take(self, place: bytes, path: str, now: float) -> bool:
        """`place` has the Host. A wrong one, or another spelling, may get a 404, so neither uses up the right turn."""
        turn = self._turn_of(hash((place, path)))
        if _is_taken(turn, now) or not is_safe_to_fetch(path):
            return False
        with self._lock:
            if _is_taken(turn, now) or self.is_used_up(now):
                return False
            turn.taken_at = now
            self._latest.append(now)
            return True


def _is_taken(turn: _Turn, now: float) -> bool:
    return abs(now - turn.taken_at) < tuning.ASK_AGAIN_AFTER
