"""Slow work that no request may wait for, such as asking DNS."""

import logging
import os
import threading
from collections.abc import Callable

from flygate.gate.tuning import DNS_THREADS

MAX_WAITING = 256

logger = logging.getLogger("flygate")


class Errands:
    """A bounded queue without repeats. Its threads last only while there is work, and a forked child starts afresh."""

    def __init__(self) -> None:
        self._start_afresh()

    def add(self, key: object, errand: Callable[[], None]) -> None:
        if self._process != os.getpid():
            self._start_afresh()
        with self._lock:
            if key in self._waiting or key in self._running or len(self._waiting) >= MAX_WAITING:
                return
            if len(self._running) >= DNS_THREADS:
                self._waiting[key] = errand
                return
            threading.Thread(target=self._work, args=(key, errand), name="flygate-robots", daemon=True).start()
            self._running.add(key)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._waiting: dict[object, Callable[[], None]] = {}
        self._running: set[object] = set()
        self._process = os.getpid()

    def _work(self, key: object, errand: Callable[[], None]) -> None:
        while True:
            try:
                errand()
            except Exception:
                logger.exception("Verifying a robot failed.")
            with self._lock:
                self._running.remove(key)
                if not self._waiting:
                    return
                key = next(iter(self._waiting))
                errand = self._waiting.pop(key)
                self._running.add(key)
