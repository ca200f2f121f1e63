"""Keeps a worker's mind and the shared ledger in step, away from requests."""

import contextlib
import gc
import logging
import math
import secrets
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence

import msgspec

from flygate.errors import StorageError
from flygate.gate import background
from flygate.gate.experience import Probe
from flygate.gate.journal import Journal
from flygate.gate.lessons import Lesson
from flygate.gate.mind import Mind
from flygate.memory.ledger import IN_PROCESS, LIMITS, Changes, Entry, Store, unusable

# Learning shares the interpreter with requests, and each worker follows all the others. So this is for all together.
EVENTS_PER_TICK = 200
REBUILD_SHARE, LONGEST_REST = 0.01, 5.0  # Of the time, for rebuilding self-taught synapses. Seconds.
COMPACT_EVERY = 4_000  # Entries written.
REPORT_EVERY = 1.0  # Unless there are denials. On a quiet site most syncs then write nothing.
HOUR = 3600.0
MAX_UNSENT = 5_000  # News and reports that wait for a store that takes no writes.

# The mind computes with these long after it has taken them in, so they are checked on the way.
_LESSON = msgspec.defstruct("Lesson", Lesson.__annotations__.items(), gc=False)
_SHAPES = {"lesson": _LESSON | None, "page": float | None, "probe": Probe}

logger = logging.getLogger("flygate")


class Keeper:
    def __init__(self, mind: Mind, store: Store) -> None:
        self.mind, self.store, self.journal = mind, store, Journal()
        self.lock, self.stopped = threading.RLock(), threading.Event()
        self.trouble: str | None = None  # Why the last use of the store failed.
        self.in_background = False
        self._identity, self._cursor = "", 0
        self._undone: dict[str, Entry] = {}  # In case the store loses them.
        self._unsent: list[Entry] = []
        self._allowance = EVENTS_PER_TICK  # This worker's share.
        self._compact_at, self._rebuild_at, self._report_at = time.monotonic() + HOUR, -math.inf, -math.inf
        self._written = secrets.randbelow(COMPACT_EVERY)  # By chance, so that short-lived workers do their share.
        self._write_failed = self._reread = False

    def sync(self, entries: Sequence[Entry] = (), clear: Collection[str] = (), gently: bool = False) -> None:
        """Store what this worker has learned, and any `entries`. Then learn what the others have stored.

        `gently` leaves some of the learning for later, to spare the requests.
        """
        with self.lock, contextlib.nullcontext() if self._identity or self.trouble else _without_collection():
            try:
                self._learn(self._allowance if gently else sys.maxsize, rebuild=False)
                self._exchange(entries, clear, gently)
            except StorageError as error:
                if self.in_background and not self.trouble:
                    logger.error("%s. The gate keeps judging by what it knows, and will catch up.", error)
                self.trouble = str(error)
                raise
            finally:
                self._learn(0, rebuild=not gently or time.monotonic() >= self._rebuild_at)
            if self.trouble:
                logger.warning("The memory %s is back.", self.store.location)
                self.trouble = None

    def follow(self) -> None:
        """Learn what the ledger has gained."""
        changes = self.store.read(self._cursor)
        if self._cursor and (changes.set_back or changes.identity != self._identity):
            self._refill(changes)
            self._reread = True
        if self._reread:
            changes = self.store.read(0)
        if changes.identity != self._identity:
            self.mind.clients.salt = changes.identity.encode()
        self._apply(changes.entries)
        learned = sum(entry.kind in ("page", "probe") for entry in changes.entries)
        growth = min(EVENTS_PER_TICK / max(learned, 1), 2)
        self._allowance = min(math.ceil(self._allowance * growth), EVENTS_PER_TICK)
        if changes.entries and (self._reread or not self._cursor):
            self.mind.due = -math.inf  # Some may have expired since the last compaction.
        self._identity, self._cursor, self._reread = changes.identity, changes.cursor, False

    def reports(self, kind: str, limit: int = sys.maxsize) -> list[Entry]:
        """What all workers have reported, newest first."""
        with self.lock:
            return self.store.scan(kind, min(limit, LIMITS[kind]))

    def start(self) -> None:
        # Where the app has not set logging up, Python shows only warnings.
        level = logging.INFO if logger.hasHandlers() or self.store.location == IN_PROCESS else logging.WARNING
        logger.log(level, "The memory is %s (flygate keeps what it learns there).", self.store.location)
        self.in_background = True
        background.start(self)

    def stop(self) -> None:
        self.stopped.set()

    def tick(self) -> None:
        self.sync(gently=True)

    def after_fork(self) -> None:
        self.lock, self.stopped, self.journal, self._unsent = threading.RLock(), threading.Event(), Journal(), []
        background.start(self)

    def before_exit(self) -> None:
        self.stop()
        if self.mind.unwritten or self.mind.feedback.events or self.journal.denials:
            self.sync()

    def _exchange(self, given: Sequence[Entry], clear: Collection[str], gently: bool) -> None:
        mind, now = self.mind, time.time()
        if not self._identity or self.trouble:  # Never write to a store that cannot be read.
            self.follow()
        if self._write_failed:  # It may only lack room.
            self._compact_if_due(now)
        if self.store.location == IN_PROCESS:  # Nobody else would read what this worker has learned.
            mind.unwritten.clear()
            mind.feedback.news.clear()
        pending = list(mind.unwritten)
        self._unsent += mind.client_news(now)
        if self.in_background and (not gently or self.journal.denials or time.monotonic() >= self._report_at):
            self._report_at = time.monotonic() + REPORT_EVERY
            self._unsent += self.journal.report(mind.digest(), now)
        entries = [entry for entry in mind.entries(pending, now) + self._unsent if entry.kind not in clear]
        del self._unsent[:-MAX_UNSENT]
        self._write([*entries, *given], clear)
        self._unsent = []
        for name in pending:
            mind.unwritten.pop(name, None)
        self.follow()
        if not given:  # No operator waits for it.
            self._compact_if_due(now)

    def _compact_if_due(self, now: float) -> None:
        if time.monotonic() >= self._compact_at:
            self._compact_at = time.monotonic() + HOUR
            self._undone = {key: entry for key, entry in self._undone.items() if (entry.expires or 0) > now}
            self.store.compact(now)

    def _write(self, entries: list[Entry], clear: Collection[str] = ()) -> None:
        if self._write_failed and not entries:  # A read-only store must not pass for healthy.
            entries = [Entry("setting", "written", time.time())]
        if entries:
            self._write_failed = True
            self.store.write(entries, clear)
            self._write_failed = False
            self._written += len(entries)
            if self._written >= COMPACT_EVERY:
                self._written, self._compact_at = 0, -math.inf

    def _apply(self, entries: list[Entry]) -> None:
        try:
            for kind, shape in _SHAPES.items():
                msgspec.convert([entry.value for entry in entries if entry.kind == kind], list[shape])  # type: ignore[valid-type]
            self.mind.apply(entries)
        except (TypeError, ValueError, AttributeError) as error:
            raise unusable(self.store.location, f"an entry is damaged: {error}") from None
        self._undone |= {entry.key: entry for entry in entries if entry.value is None and entry.kind == "lesson"}
        for key in [key for key in self._undone if key in self.mind.lessons]:
            del self._undone[key]

    def _refill(self, since: Changes) -> None:
        """The store was emptied or has returned to an older copy, so it gets from us whatever it has lost."""
        stored = {(kind, key): value for kind, key, value, _ in self.store.read(0).entries}
        newer = {(kind, key) for kind, key, _, _ in since.entries}
        lost = [entry for key, entry in self._undone.items() if stored.get(("lesson", key), True) is not None]
        for entry in self.mind.entries(self.mind.everything(), time.time()):
            name = entry.kind, entry.key
            ours_is_later = entry.kind in ("lesson", "setting") and name not in newer
            if name not in stored or (ours_is_later and stored[name] != entry.value):
                lost.append(entry)
        self._write(lost)
        logger.warning("The memory %s had lost entries. This worker gave %d back.", self.store.location, len(lost))

    def _learn(self, most_events: int, rebuild: bool) -> None:
        # Without the background, the caller's clock rules, and that may be a log's.
        now = time.time() if self.in_background else self.mind.clock
        self._reread |= now < self.mind.clock - HOUR  # What faded under a wrong clock may still be stored.
        start = time.thread_time()
        self.mind.learn(now, most_events, rebuild=rebuild)
        if rebuild:
            self._rebuild_at = time.monotonic() + min((time.thread_time() - start) / REBUILD_SHARE, LONGEST_REST)


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """A ledger holds no cycles, and searching it for some would double the time that the first read takes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
