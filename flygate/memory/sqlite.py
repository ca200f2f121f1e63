"""The ledger in a SQLite file.

Each use opens the file anew, with a rollback journal. So a fork inherits no connection, a replaced or damaged file is
noticed before anything is written to it, and a copy of the one file is a whole backup.

Each read or write is one statement, with all its entries in one value. Python gives up the GIL for every statement
and row, and with a busy app it would wait 5 ms each time to get it back, while holding the file's lock.
"""

import contextlib
import os
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import json

from flygate.errors import StorageError
from flygate.memory.ledger import (
    CURSORS_KEPT,
    FORMAT_VERSION,
    IN_PROCESS,
    LIMITS,
    REPORTS,
    TIMEOUT,
    Changes,
    Entry,
    parse_entries,
    unusable,
)

# A fork waits for one attempt to end, so an attempt waits only briefly for a locked file, and is then made again.
ATTEMPT = 0.05
BETWEEN_ATTEMPTS = 0.005
SETTLED_AFTER = 2.0  # File times are coarse, so only an older one proves that nothing has been written since.
CHECK_EVERY = 10.0  # Seconds after which even a file that seems unchanged is opened.

Result = TypeVar("Result")

# A child that inherited an open connection would find the file locked for ever.
_in_use = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_in_use.acquire, after_in_parent=_in_use.release, after_in_child=_in_use.release)

APPLICATION_ID = int.from_bytes(b"flyg")
_SCHEMA = (
    "CREATE TABLE identity (id TEXT NOT NULL)",
    "CREATE TABLE cursors (seq INTEGER PRIMARY KEY)",
    "CREATE TABLE ledger (seq INTEGER PRIMARY KEY, kind TEXT NOT NULL, key TEXT NOT NULL, expires REAL,"
    " entry TEXT NOT NULL, UNIQUE (kind, key))",
    "CREATE INDEX by_kind ON ledger (kind)",
    "CREATE INDEX by_expiry ON ledger (expires)",  # An older file lacks it, and only compacts more slowly.
    "INSERT INTO cursors VALUES (0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_DESCRIBE = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
# A commit is the journal's removal, which only EXTRA makes safe from a power cut.
_WRITER = """PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;
    CREATE TEMP VIEW IF NOT EXISTS batch (entries, count, cleared, clock) AS VALUES (0, 0, 0, 0);
    CREATE TEMP TRIGGER IF NOT EXISTS write INSTEAD OF INSERT ON batch BEGIN
        DELETE FROM ledger WHERE kind IN (SELECT value FROM json_each(new.cleared));
        INSERT INTO cursors SELECT max(max(seq), new.clock) + new.count + 1 FROM cursors;
        INSERT OR REPLACE INTO ledger
            SELECT (SELECT max(seq) FROM cursors) - new.count + 1 + key,
                   json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[3]'), value
            FROM json_each(new.entries);
    END"""
_LINES = "SELECT CAST(coalesce(group_concat(entry, char(10)), '') AS BLOB) FROM (SELECT entry FROM ledger WHERE {})"
_READ = f"""SELECT id, (SELECT max(seq) FROM cursors), (SELECT max(seq) FROM cursors WHERE seq <= :after) != :after,
    ({_LINES.format(f"seq > :after AND kind NOT IN {REPORTS} ORDER BY seq")}) FROM identity"""
_SCAN = _LINES.format("kind = ? ORDER BY seq DESC LIMIT ?")
_TRIM = "DELETE FROM {0} WHERE {1} AND seq <= (SELECT seq FROM {0} WHERE {1} ORDER BY seq DESC LIMIT 1 OFFSET {2})"


class SqliteStore:
    def __init__(self, location: str, create: bool = True) -> None:
        in_process = location == IN_PROCESS
        self.location = location if in_process else os.path.abspath(os.path.expanduser(location))
        self._create = create or in_process
        self._is_checked = False  # Whether the whole file has been found sound, with no error since.
        self._kept = sqlite3.connect(location, isolation_level=None, check_same_thread=False) if in_process else None
        self._idle: tuple[object, Changes] | None = None  # The file's state at the last read, and what it still says.

    def write(self, entries: Sequence[Entry], clear: Collection[str] = ()) -> None:
        microseconds = int(time.time() * 1e6)
        batch = json.encode(entries).decode(), len(entries), json.encode(list(clear)).decode(), microseconds
        self._use(lambda db: db.executescript(_WRITER).execute("INSERT INTO batch VALUES (?, ?, ?, ?)", batch).close())

    def read(self, after: int) -> Changes:
        state = self._settled_state()
        if state and self._idle:
            idle_state, no_changes = self._idle
            if (idle_state, no_changes.cursor) == (state, after):
                return no_changes
        row = self._use(lambda db: db.execute(_READ, {"after": after}).fetchone())
        if not row or row[1] is None:
            raise unusable(self.location, "it is damaged: a table is empty")
        identity, cursor, set_back, entries = row
        changes = Changes(identity, cursor, parse_entries(entries, self.location), bool(set_back))
        self._idle = state, Changes(identity, cursor, [], False)
        return changes

    def scan(self, kind: str, limit: int) -> list[Entry]:
        return parse_entries(self._use(lambda db: db.execute(_SCAN, (kind, limit)).fetchone()[0]), self.location)

    def compact(self, now: float, limits: Mapping[str, int] = LIMITS) -> None:
        # A kind is a constant, or has a site's name in it, which cannot hold a quote.
        trims = [_TRIM.format("ledger", f"kind = '{kind}'", limit) for kind, limit in limits.items()]
        trims.append(_TRIM.format("cursors", "1", CURSORS_KEPT))
        script = f"DELETE FROM ledger WHERE expires < {now:f}; {'; '.join(trims)}"
        self._use(lambda db: db.executescript(f"PRAGMA secure_delete = ON; BEGIN IMMEDIATE; {script}; COMMIT").close())

    def risk_of_loss(self) -> str | None:
        return None

    def after_fork(self) -> None:
        """No connection is open during a fork."""

    def close(self) -> None:
        if self._kept:
            with _in_use:
                self._kept.close()

    def _settled_state(self) -> object:
        """Equal for as long as the file need not be opened again. None if that cannot be told."""
        try:
            file = None if self._kept else os.stat(self.location)
        except OSError:
            return None
        if file is None or time.time() - file.st_ctime < SETTLED_AFTER:
            return None
        return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns, time.monotonic() // CHECK_EVERY

    def _use(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """A transaction that is left open is committed, or after an error rolled back."""
        give_up_at = time.monotonic() + TIMEOUT
        while True:
            try:
                with _in_use, self._connect() as db, db:
                    self._prepare(db)
                    return work(db)
            except UnicodeDecodeError:  # SQLite's own error quotes the damaged schema.
                raise self._failure("it is damaged: its schema cannot be read") from None
            except (sqlite3.Error, OSError) as error:
                is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not is_busy or time.monotonic() >= give_up_at:
                    raise self._failure(error) from None
            time.sleep(BETWEEN_ATTEMPTS)

    def _failure(self, cause: object) -> StorageError:
        """After an error, nothing that was known of the file is trusted."""
        self._is_checked = False
        self._idle = None
        return unusable(self.location, cause)

    def _connect(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        if self._kept:
            return contextlib.nullcontext(self._kept)
        path = Path(self.location)
        if not path.exists():
            if not self._create:
                raise FileNotFoundError("there is no such file")
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):  # Another worker was first.
                path.touch(mode=0o600, exist_ok=False)
        db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=ATTEMPT, isolation_level=None)
        return contextlib.closing(db)

    def _prepare(self, db: sqlite3.Connection) -> None:
        """Lay out an empty file, and refuse any other that is not a sound ledger."""
        description = db.execute(_DESCRIBE).fetchone()
        if description == (0, 0, 0) and self._create:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if db.execute(_DESCRIBE).fetchone() == (0, 0, 0):
                    for statement in _SCHEMA:
                        db.execute(statement)
                    db.execute("INSERT INTO identity VALUES (?)", (secrets.token_hex(16),))
            description = db.execute(_DESCRIBE).fetchone()
        application, version, _ = description
        if application != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a flygate memory")
        if version != FORMAT_VERSION:
            raise sqlite3.DatabaseError(f"its format is version {version}, and this flygate reads {FORMAT_VERSION}")
        if not self._is_checked and (damage := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"it is damaged: {damage.splitlines()[-1]}")
        self._is_checked = True
