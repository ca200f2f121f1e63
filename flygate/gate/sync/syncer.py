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
from flygate.gate import tuning
from flygate.gate.sync import background
from flygate.gate.sync.journal import Journal
from flygate.gate.sync.lesson_entries import LESSON_KINDS
from flygate.gate.sync.replica import Replica
from flygate.gate.sync.reports import is_sound_report
from flygate.gate.sync.setup import Setup
from flygate.gate.sync.site_entries import KINDS
from flygate.memory.ledger import IN_PROCESS, UNSTORABLE, Changes, Entry, Store, as_stored, unusable

logger = logging.getLogger("flygate")


class Syncer:
    def __init__(self, replica: Replica, store: Store, setup: Setup) -> None:
        self.replica = replica
        self.store = store
        self.setup = setup
        self.journal = Journal(replica.dropped)
        self.lock = threading.RLock()  # One thread at a time uses the store.
        self.stopped = threading.Event()
        self.is_shared = store.location != IN_PROCESS  # Otherwise nobody would read what this worker learns.
        self.in_background = False
        self.trouble: str | None = None  # Why the last sync failed.
        self.risk_of_loss: str | None = None
        self._identity = ""  # Of the store, once it has been read.
        self._cursor = 0
        self._undone: dict[str, Entry] = {}  # In case the store loses them.
        self._unsent: list[Entry] = []  # A write that failed. Until it succeeds, the rest waits in bounded queues.
        self._pages_per_tick = tuning.PAGES_PER_SYNC  # This worker's share.
        self._compact_at = time.monotonic() + tuning.COMPACT_AT_LEAST_EVERY
        self._report_at = -math.inf
        self._written = secrets.randbelow(
            tuning.COMPACT_EVERY
        )  # By chance, so that short-lived workers do their share.
        self._write_failed = False
        self._must_reread = False
        self._is_closed = False
        self._is_ending = False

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
        if self.created is None or not 0 <= time.time() - self.created < tuning.MEMORY_IS_NEW_FOR:
            return None
        location = self.store.location
        return f"The memory {location} is new. If you expected earlier lessons, point `memory` at the old one."

    def sync(self, entries: Sequence[Entry] = (), clear: Collection[str] = (), gently: bool = False) -> None:
        """Store what this worker has learned, and any `entries`. Then learn what the others have stored.

        `gently` leaves some of the storing for later, to spare the requests.
        """
        with self.lock:
            try:
                self._exchange(entries, clear, gently)
            except Exception as error:
                self._note_trouble(error)
                raise
            finally:
                self._settle()
                if self._identity and not self.replica.is_read:  # Only now, when the lessons are in force.
                    self.replica.is_read = True
                    self._settle()
            if self.trouble:
                logger.warning("The memory %s is back.", self.store.location)
                self.trouble = None

    def copy_from(self, store: Store) -> None:
        """Take in another store's entries, but none of its reports."""
        with self.lock:
            self.replica.is_read = False  # A switch counts as it does for a gate that starts.
            Syncer(self.replica, store, self.setup)._follow()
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
            entries = self.store.scan(kind, min(limit, self.replica.limits[kind]))
            return [entry for entry in entries if is_sound_report(entry, self.replica.dropped)]

    def start(self) -> None:
        # Where the app has not set logging up, Python shows only warnings.
        level = logging.WARNING if self.is_shared and not logger.hasHandlers() else logging.INFO
        logger.log(level, "The memory is %s (flygate keeps what it learns there).", self.store.location)
        self.in_background = True
        self.journal.prepare()
        background.start(self)

    def stop(self) -> None:
        self.stopped.set()

    def close(self) -> None:
        self.stop()
        with self.lock:
            if not self._is_closed:
                self._is_closed = True
                self._is_ending = True
                with contextlib.closing(self.store):
                    self.sync()

    def tick(self) -> None:
        self.sync(gently=True)

    def renew(self) -> None:
        """Let go of the locks and connections that belong to another thread."""
        self.lock = threading.RLock()
        self.stopped = threading.Event()
        self.replica.lock = threading.RLock()
        self.store.after_fork()

    def after_fork(self) -> None:
        """What was on its way to the store is the parent's to send."""
        self.renew()
        self.journal = Journal(self.replica.dropped)
        self._unsent = []
        self.replica.after_fork()

    def before_exit(self) -> None:
        self.stop()
        self._is_ending = True
        with self.lock, self.replica.lock:
            self._unsent += self._storable(self.replica.take_entries(time.time()))
        has_reports = self.journal.denials or self.journal.continues
        if self._unsent or has_reports or self.replica.has_unstored_pages:
            self.sync()

    def _note_trouble(self, error: Exception) -> None:
        if not isinstance(error, StorageError):
            self.trouble = f"syncing has failed with {type(error).__name__}, and the log says more"
            return
        if self.in_background and not self.trouble:
            knows = "keeps judging by what it knows" if self.replica.is_read else "denies only named secrets"
            logger.error("%s. The gate %s, and will catch up.", error, knows)
        self.trouble = str(error)

    def _exchange(self, given: Sequence[Entry], clear: Collection[str], gently: bool) -> None:
        now = time.time()
        is_first = not self._identity
        if is_first or self.trouble:  # Never write to a store that cannot be read.
            self._follow()
            self.check_durability()
        if is_first and self.in_background:
            self._log_surprises()
        if self._write_failed:  # It may only lack room.
            self._compact_if_due(now)
        if self._unsent:
            self._write(self._unsent)
        self._unsent = self._storable(self._take_entries(now, gently))
        self._write([*(entry for entry in self._unsent if entry.kind not in clear), *given], clear)
        self._unsent = []
        self._follow()
        if not given:  # No operator waits for it.
            self._compact_if_due(now)

    def _log_surprises(self) -> None:
        if self.newness and not self.replica.book.by_id:
            logger.warning("%s", self.newness)
        mode = self.replica.mode
        if mode.current != mode.configured:
            logger.warning("The mode is %s, not %s: an operator switched it.", mode.current, mode.configured)

    def _take_entries(self, now: float, gently: bool) -> list[Entry]:
        replica = self.replica
        with replica.lock:
            if self.in_background:
                self.setup.announce()
            entries = replica.take_entries(now)
            if self.is_shared:
                most = self._pages_per_tick if gently else sys.maxsize
                entries += replica.take_learned(now, most, may_wait=self.in_background and not self._is_ending)
            else:
                entries = []
            if self.in_background:
                entries += self.journal.take_denials(now)
                if not gently or time.monotonic() >= self._report_at:
                    self._report_at = time.monotonic() + tuning.REPORT_EVERY
                    entries += self.journal.take_report(replica.sites_served, replica.digest, now)
        return entries

    def _storable(self, entries: list[Entry]) -> list[Entry]:
        """One that cannot be stored would fail every later write too."""
        with contextlib.suppress(*UNSTORABLE):
            return as_stored(entries)
        storable = []
        for entry in entries:
            with self.replica.dropped.on_error(entry.kind):
                storable += as_stored([entry])
        return storable

    def _write(self, entries: list[Entry], clear: Collection[str] = ()) -> None:
        if self._write_failed and not entries:  # A read-only store must not pass for healthy.
            entries = [Entry("setting", "written", time.time())]
        if not entries:
            return
        self._write_failed = True
        self.store.write(entries, clear)
        self._write_failed = False
        self._written += len(entries)

    def _compact_if_due(self, now: float) -> None:
        has_grown = self._written >= tuning.COMPACT_EVERY
        if has_grown:
            self._written = 0
        if has_grown or time.monotonic() >= self._compact_at:
            self._compact_at = time.monotonic() + tuning.COMPACT_AT_LEAST_EVERY
            self._undone = {key: entry for key, entry in self._undone.items() if (entry.expires or 0) > now}
            self.store.compact(now, self.replica.limits if has_grown else {})  # Counting costs more than expiring.
            self.check_durability()

    def _follow(self) -> None:
        """Learn what the ledger has gained."""
        changes = self.store.read(self._cursor)
        has_lost_entries = changes.set_back or changes.identity != self._identity
        if self._cursor and has_lost_entries:
            self._refill(changes)
            self._must_reread = True
        if self._must_reread:
            changes = self.store.read(0)
        with self.replica.lock:
            if changes.identity != self._identity:
                self.replica.identify(changes.identity)
            self._apply(changes.entries)
            is_new_memory = not changes.cursor and not self._identity
            if is_new_memory and self.is_shared:
                self.replica.note("setting", "created", time.time())
            self._identity = changes.identity
            self._cursor = changes.cursor
            self._must_reread = False
        self._share_pages(changes.entries)

    def _share_pages(self, read: list[Entry]) -> None:
        """Each worker's share shrinks or grows until all together write `PAGES_PER_SYNC`."""
        written_by_all = sum(entry.kind.startswith(KINDS) for entry in read)
        growth = min(tuning.PAGES_PER_SYNC / max(written_by_all, 1), 2)
        self._pages_per_tick = min(math.ceil(self._pages_per_tick * growth), tuning.PAGES_PER_SYNC)

    def _apply(self, entries: list[Entry]) -> None:
        try:
            self.replica.apply(entries)
        except ValueError as error:
            raise unusable(self.store.location, f"an entry is damaged: {error}") from None
        for entry in entries:
            if entry.kind not in LESSON_KINDS:
                continue
            if entry.value is None:
                self._undone[entry.key] = entry
            else:
                self._undone.pop(entry.key, None)

    def _refill(self, since: Changes) -> None:
        """The store was emptied or has returned to an older copy, so it gets from us whatever it has lost."""
        stored = {(entry.kind, entry.key): entry.value for entry in self.store.read(0).entries}
        newer = {(entry.kind, entry.key) for entry in since.entries} - {("setting", "created")}
        lost = [entry for entry in self._undone.values() if stored.get((entry.kind, entry.key), True) is not None]
        with self.replica.lock:
            held = self.replica.all_entries(time.time())
        for entry in held:
            name = entry.kind, entry.key
            ours_is_later = entry.kind in (*LESSON_KINDS, "setting") and name not in newer
            if name not in stored or (ours_is_later and stored[name] != entry.value):
                lost.append(entry)
        self._write(self._storable(lost))
        logger.warning("The memory %s had lost entries. This worker gave %d back.", self.store.location, len(lost))

    def _settle(self) -> None:
        # Without the background, the caller's clock rules, and that may be a log's.
        now = time.time() if self.in_background else self.replica.clock
        if now < self.replica.clock - tuning.CLOCK_SET_BACK:  # What faded under a wrong clock may still be stored.
            self._must_reread = True
        self.replica.settle(now)
        if self.in_background:
            with self.replica.lock:
                for site in self.replica.sites.values():
                    site.read_pages_again(now)
