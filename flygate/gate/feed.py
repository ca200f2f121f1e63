"""Whether the gate learns the site's answers. Under forward auth it sees none, unless a log supplies them."""

import time

from flygate.gate import tuning
from flygate.gate.sync.replica import Replica


class Feed:
    def __init__(self, replica: Replica, sees_responses: bool) -> None:
        self.sees_responses = sees_responses
        self.is_blind = not sees_responses  # As of the last `check`.
        self._replica = replica

    def announce(self) -> None:
        self._replica.note("setting", "fed", time.time())

    def is_fed(self, now: float) -> bool:
        return self.sees_responses or self.has_log(now)

    def has_log(self, now: float) -> bool:
        fed_at: float = self._replica.notes.get(("setting", "fed"), 0.0)
        return abs(now - fed_at) < tuning.FEED_LASTS

    def check(self, now: float) -> None:
        self.is_blind = not self.is_fed(now)
