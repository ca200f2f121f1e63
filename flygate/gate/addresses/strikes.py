"""The denials that a log's reader, such as fail2ban, may count against an address."""

import math
import threading

from cachetools import FIFOCache

from flygate.gate.addresses import evidence
from flygate.gate.addresses.bystanders import Bystanders
from flygate.gate.addresses.evidence import Denial
from flygate.gate.tuning import PROBES_WINDOW

MAX_STRIKES = 20_000  # Pairs of an address and a path.


class Strikes:
    def __init__(self, bystanders: Bystanders) -> None:
        self._bystanders = bystanders
        self._times: FIFOCache[int, float] = FIFOCache(MAX_STRIKES)
        self._lock = threading.Lock()

    def is_strike(self, denial: Denial) -> bool:
        """A repeated probe or password is none."""
        address = evidence.suspected_address(denial)
        if not address:
            return False
        tried = evidence.credentials_of(denial) if evidence.is_held_guess(denial) else denial.pattern
        key = hash((address, tried))
        with self._lock:
            is_repeat = abs(denial.time - self._times.get(key, -math.inf)) < PROBES_WINDOW
        if is_repeat and tried is not None:
            return False
        if evidence.may_be_induced(denial) or evidence.is_relayed(denial) or self._bystanders.are_at(address):
            return False
        if self._bystanders.may_be_robot(denial.user_agent, address, look_up=False) is not False:
            return False
        with self._lock:
            self._times[key] = denial.time
        return True

    def after_fork(self) -> None:
        self._lock = threading.Lock()
