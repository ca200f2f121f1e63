"""Keeps a worker's mind and the shared ledger in step, away from requests."""

import atexit
import contextlib
import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Collection, Sequence

from flygate.errors import StorageError
from flygate.gate.journal import Journal
from flygate.gate.mind import Mind
from flygate.memory.ledger import Entry, Store

TICK = 0.2
EVENTS_PER_TICK = 200  # Learning shares the interpreter with requests, so it takes a few percent at most.
RETRY_AFTER = 0.6
COMPACT_EVERY = 10_000  # Entries written.

logger = logging.getLogger("flygate")


class Keeper:
    def __init__(self, mind: Mind, store: Store) -> None:
        self.mind, self.store, self.journal = mind, store, Journal()
        self.lock = threading.RLock()
        self.trouble: str | None = None  # Why the last use of the store failed.
        self.in_background = False
        self._identity, self._cursor = "", 0
        self._written, self._compacted_at = 0, time.monotonic()
        self._write_failed = False
        self._stop = threading.Event()

    def sync(self, entries: Sequence[Entry] = (), clear: Collection[str] = (), most_events: int = sys.maxsize) -> None:
        """Store what this worker has learned, and any `entries`. Then learn what the others have stored."""
        with self.lock:
            try:
                self._learn(most_events)
                self._exchange(entries, clear)
            except StorageError as error:
                if self.in_background and not self.trouble:
                    logger.error("%s. The gate keeps judging by what it knows, and will catch up.", error)
                self.trouble = str(error)
                raise
            finally:
                self._learn(0)
            if self.trouble:
                logger.warning("The memory %s is back.", self.store.location)
                self.trouble = None

    def follow(self) -> None:
        """Learn what the ledger has gained."""
        mind = self.mind
        identity, cursor, entries = self.store.read(self._cursor)
        if self._cursor and (identity != self._identity or cursor < self._cursor):
            # The store was emptied or set back, so it gets from us whatever it lacks.
            identity, cursor, entries = self.store.read(0)
            stored = {(entry.kind, entry.key) for entry in entries}
            mind.unwritten |= {name: None for name in mind.everything() if name not in stored}
        if identity != self._identity:
            mind.clients.use_salt(identity.encode())
        try:
            mind.apply(entries)
        except (TypeError, ValueError, AttributeError) as error:
            raise StorageError(f"cannot use the memory {self.store.location}: an entry is damaged: {error}") from None
        self._identity, self._cursor = identity, cursor

    def start(self) -> None:
        self.in_background = True
        _running.add(self)
        threading.Thread(target=_run, args=(weakref.ref(self), self._stop), name="flygate", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()
        _running.discard(self)

    def _exchange(self, given: Sequence[Entry], clear: Collection[str]) -> None:
        mind, now = self.mind, time.time()
        if not self._identity or self.trouble:  # Never write to a store that cannot be read.
            self.follow()
        pending = list(mind.unwritten)
        entries = mind.entries(pending, now) + mind.client_news(now)
        if self.in_background:
            entries += self.journal.report(mind.digest(), now)
        entries = [entry for entry in entries if entry.kind not in clear] + list(given)
        if self._write_failed and not entries:  # A read-only store must not pass for healthy.
            entries = [Entry("setting", "written", now)]
        if entries:
            self._write_failed = True
            self.store.write(entries, clear)
            self._write_failed = False
            self._written += len(entries)
        for name in pending:
            mind.unwritten.pop(name, None)
        self.follow()
        if not given and (self._written > COMPACT_EVERY or time.monotonic() - self._compacted_at > 3600):
            self._written, self._compacted_at = 0, time.monotonic()
            self.store.compact(now)

    def _learn(self, most_events: int) -> None:
        # Without the background, the caller's clock rules, and that may be a log's.
        self.mind.learn(time.time() if self.in_background else self.mind.clock, most_events)

    def _after_fork(self) -> None:
        self.lock, self.journal, self._stop = threading.RLock(), Journal(), threading.Event()
        self.start()


def _run(reference: "weakref.ref[Keeper]", stop: threading.Event) -> None:
    """Holds the keeper only while it works, so that a dropped gate takes its thread with it."""
    pause = TICK
    while not stop.wait(pause) and (keeper := reference()):
        try:
            with keeper.lock:
                if not stop.is_set():
                    keeper.sync(most_events=EVENTS_PER_TICK)
            pause = TICK
        except StorageError:
            pause = RETRY_AFTER
        except Exception:
            logger.exception("Learning failed.")
            pause = 10 * RETRY_AFTER
        del keeper


_running: "weakref.WeakSet[Keeper]" = weakref.WeakSet()
_paused: list[Keeper] = []


def _before_fork() -> None:
    """A child must not inherit a mind that is half changed. Threads do not survive a fork, so it starts its own."""
    for keeper in list(_running):
        keeper.lock.acquire()
        _paused.append(keeper)


def _in_parent() -> None:
    while _paused:
        _paused.pop().lock.release()


def _in_child() -> None:
    while _paused:
        _paused.pop()._after_fork()


@atexit.register
def _store_the_rest() -> None:
    for keeper in list(_running):
        keeper.stop()
        if keeper.mind.unwritten or keeper.mind.feedback.events or keeper.journal.denials:
            with contextlib.suppress(StorageError):
                keeper.sync()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
