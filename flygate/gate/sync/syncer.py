"""Keeps a worker's replica and the shared ledger in step, away from requests."""

import contextlib
import logging
import math
import secrets
import sys
import threading
import time
from collections.abc import Collection, Sequence

from flygate.errors import StorageError
from flygate.gate.sync import background
from flygate.gate.sync.journal import Journal
from flygate.gate.sync.lesson_entries import LESSON_KINDS
from flygate.gate.sync.replica import Replica
from flygate.gate.sync.site_entries import KINDS
from flygate.memory.ledger import IN_PROCESS, Changes, Entry, Store, unusable

# The thread shares the interpreter with requests, and each worker follows all the others. So this is for all together.
PAGES_PER_TICK = 100
COMPACT_EVERY = 4_000  # Entries written.
REPORT_EVERY = 1.0
HOUR = 3600.0
NEW_FOR = 86_400.0

logger = logging.getLogger("flygate")


class Syncer:
    """`sets_mode` says that the gate was given a mode. Without one, it may be only a script that gives a lesson."""

    def __init__(self, replica: Replica, store: Store, sets_mode: bool = False) -> None:
        self.replica, self.store, self.journal = replica, store, Journal()
        self.lock, self.stopped = threading.RLock(), threading.Event()  # One thread at a time uses the store.
        self.trouble: str | None = None  # Why the last use of the store failed.
        self.risk_of_loss: str | None = None
        self.in_background = False
        self.is_shared = store.location != IN_PROCESS  # Otherwise nobody would read what this worker learns.
        self._is_closed = False
        self._sets_mode, self._announced = sets_mode, set[str]()
        self._identity, self._cursor = "", 0
        self._undone: dict[str, Entry] = {}  # In case the store loses them.
        self._unsent: list[Entry] = []  # A write that failed. Until it succeeds, the rest waits in bounded queues.
        self._allowance = PAGES_PER_TICK  # This worker's share.
        self._compact_at, self._report_at = time.monotonic() + HOUR, -math.inf
        self._written = secrets.randbelow(COMPACT_EVERY)  # By chance, so that short-lived workers do their share.
        self._write_failed = self._reread = False

    @property
    def state_lock(self) -> threading.RLock:
        return self.replica.lock

    @property
    def is_durable(self) -> bool:
        return self.is_shared and not self.risk_of_loss

    @property
    def created(self) -> float | None:
        return self.replica.notes.get(("setting", "created"))

    @property
    def newness(self) -> str | None:
        """A sentence, while a memory that should last is new. A deploy to another folder may have lost the old one."""
        if self.created is None or not 0 <= time.time() - self.created < NEW_FOR:
            return None
        return (
            f"The memory {self.store.location} is new. If you expected earlier lessons, point `memory` at the old one."
        )

    def sync(self, entries: Sequence[Entry] = (), clear: Collection[str] = (), gently: bool = False) -> None:
        """Store what this worker has learned, and any `entries`. Then learn what the others have stored.

        `gently` leaves some of the storing for later, to spare the requests.
        """
        with self.lock:
            try:
                self._exchange(entries, clear, gently)
            except StorageError as error:
                if self.in_background and not self.trouble:
                    knows = "keeps judging by what it knows" if self.replica.is_read else "denies only named secrets"
                    logger.error("%s. The gate %s, and will catch up.", error, knows)
                self.trouble = str(error)
                raise
            finally:
                self._settle()
                if self._identity and not self.replica.is_read:  # Only now, when the lessons are in force.
                    self.replica.is_read = True
                    self._settle()
            if self.trouble:
                logger.warning("The memory %s is back.", self.store.location)
                self.trouble = None

    def follow(self) -> None:
        """Learn what the ledger has gained."""
        changes, replica = self.store.read(self._cursor), self.replica
        if self._cursor and (changes.set_back or changes.identity != self._identity):
            self._refill(changes)
            self._reread = True
        if self._reread:
            changes = self.store.read(0)
        with replica.lock:
            if changes.identity != self._identity:
                replica.identify(changes.identity)
            self._apply(changes.entries)
            if not changes.cursor and not self._identity and self.is_shared:
                replica.note("setting", "created", time.time())
            self._identity, self._cursor, self._reread = changes.identity, changes.cursor, False
        learned = sum(entry.kind.startswith(KINDS) for entry in changes.entries)
        growth = min(PAGES_PER_TICK / max(learned, 1), 2)
        self._allowance = min(math.ceil(self._allowance * growth), PAGES_PER_TICK)

    def copy_from(self, store: Store) -> None:
        """Take in another store's entries, but none of its reports."""
        with self.lock:
            self.replica.is_read = False  # A switch counts as it does for a gate that starts.
            Syncer(self.replica, store).follow()
            self.replica.is_read = True
            self._settle()

    def check_durability(self) -> None:
        """A server's settings can change at any time. If it does not answer, the last answer stands."""
        try:
            with self.lock:
                risk = self.store.risk_of_loss()
        except StorageError:
            return
        if risk and risk != self.risk_of_loss and self.in_background:
            logger.warning("%s", risk)
        self.risk_of_loss = risk

    def reports(self, kind: str, limit: int = sys.maxsize) -> list[Entry]:
        """What all workers have reported, newest first."""
        with self.lock:
            return self.store.scan(kind, min(limit, self.replica.limits[kind]))

    def start(self) -> None:
        # Where the app has not set logging up, Python shows only warnings.
        level = logging.INFO if logger.hasHandlers() or self.store.location == IN_PROCESS else logging.WARNING
        logger.log(level, "The memory is %s (flygate keeps what it learns there).", self.store.location)
        self.in_background, _ = True, self.journal.novelty  # Compiled now, so that no request waits for that.
        background.start(self)

    def stop(self) -> None:
        self.stopped.set()

    def close(self) -> None:
        self.stop()
        with self.lock:
            if not self._is_closed:
                self._is_closed = True
                with contextlib.closing(self.store):
                    self.sync()

    def tick(self) -> None:
        self.sync(gently=True)

    def after_fork(self) -> None:
        """What was on its way to the store is the parent's to send."""
        self.lock, self.stopped, self.journal, self._unsent = threading.RLock(), threading.Event(), Journal(), []
        self.replica.after_fork()
        self.store.after_fork()
        background.start(self)

    def before_exit(self) -> None:
        self.stop()
        with self.lock, self.replica.lock:
            self._unsent += self.replica.take_entries(time.time())
        has_reports = self.journal.denials or self.journal.continues
        if self._unsent or has_reports or self.replica.has_unstored_pages:
            self.sync()

    def _exchange(self, given: Sequence[Entry], clear: Collection[str], gently: bool) -> None:
        now, is_first = time.time(), not self._identity
        if is_first or self.trouble:  # Never write to a store that cannot be read.
            self.follow()
            self.check_durability()
        if is_first and self.in_background and self.newness and not self.replica.book.by_id:
            logger.warning("%s", self.newness)
        if is_first and self.in_background and (mode := self.replica.mode).current != mode.configured:
            logger.warning("The mode is %s, not %s: an operator switched it.", mode.current, mode.configured)
        if self._write_failed:  # It may only lack room.
            self._compact_if_due(now)
        if self._unsent:
            self._write(self._unsent)
        self._unsent = self._take_entries(now, gently)
        self._write([*(entry for entry in self._unsent if entry.kind not in clear), *given], clear)
        self._unsent = []
        self.follow()
        if not given:  # No operator waits for it.
            self._compact_if_due(now)

    def _take_entries(self, now: float, gently: bool) -> list[Entry]:
        replica, journal = self.replica, self.journal
        with replica.lock:
            if self.in_background:
                self._announce()
            entries = replica.take_entries(now)
            if self.is_shared:
                entries += replica.take_learned(now, self._allowance if gently else sys.maxsize)
            else:
                entries = []
            if self.in_background:
                entries += journal.take_denials(now)
                if not gently or time.monotonic() >= self._report_at:
                    self._report_at = time.monotonic() + REPORT_EVERY
                    entries += journal.take_report(replica.sites_served, replica.digest, now)
        return entries

    def _announce(self) -> None:
        """Store the gate's options, once. A default counts as the operator's choice only in a gate that serves."""
        replica, serves = self.replica, bool(self.replica.sites_served)
        if "mode" not in self._announced and (serves or self._sets_mode):
            self._announced.add("mode")
            if ended := replica.mode.end_of_switch():
                replica.note("setting", "mode", ended)
        if "sites" not in self._announced and (serves or replica.configured_hosts):
            self._announced.add("sites")
            if replica.notes.get(("setting", "sites"), {}) != replica.configured_hosts.aliases:
                replica.note("setting", "sites", replica.configured_hosts.aliases)

    def _compact_if_due(self, now: float) -> None:
        if time.monotonic() >= self._compact_at:
            self._compact_at = time.monotonic() + HOUR
            self._undone = {key: entry for key, entry in self._undone.items() if (entry.expires or 0) > now}
            self.store.compact(now, self.replica.limits)
            self.check_durability()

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
            self.replica.apply(entries)
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise unusable(self.store.location, f"an entry is damaged: {error}") from None
        for entry in entries:
            if entry.kind in LESSON_KINDS:
                if entry.value is None:
                    self._undone[entry.key] = entry
                else:
                    self._undone.pop(entry.key, None)

    def _refill(self, since: Changes) -> None:
        """The store was emptied or has returned to an older copy, so it gets from us whatever it has lost."""
        stored = {(kind, key): value for kind, key, value, _ in self.store.read(0).entries}
        newer = {(kind, key) for kind, key, _, _ in since.entries} - {("setting", "created")}
        lost = [entry for entry in self._undone.values() if stored.get(entry[:2], True) is not None]
        with self.replica.lock:
            held = self.replica.all_entries(time.time())
        for entry in held:
            name = entry.kind, entry.key
            ours_is_later = entry.kind in (*LESSON_KINDS, "setting") and name not in newer
            if name not in stored or (ours_is_later and stored[name] != entry.value):
                lost.append(entry)
        self._write(lost)
        logger.warning("The memory %s had lost entries. This worker gave %d back.", self.store.location, len(lost))

    def _settle(self) -> None:
        # Without the background, the caller's clock rules, and that may be a log's.
        now = time.time() if self.in_background else self.replica.clock
        self._reread |= now < self.replica.clock - HOUR  # What faded under a wrong clock may still be stored.
        self.replica.settle(now)
