"""The ledger in a SQLite file.

Each use opens the file anew, with a rollback journal. So a fork inherits no connection, a replaced or damaged file is
noticed before anything is written to it, and a copy of the one file is a whole backup.
"""

import contextlib
import os
import secrets
import sqlite3
import threading
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import orjson

from flygate.errors import StorageError
from flygate.memory.ledger import FORMAT_VERSION, IN_PROCESS, LIMITS, REPORTS, TIMEOUT, Changes, Entry

APPLICATION_ID = int.from_bytes(b"flyg")
_SCHEMA = (
    "CREATE TABLE identity (id TEXT NOT NULL)",
    """CREATE TABLE ledger (seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, key TEXT NOT NULL,
                            value BLOB NOT NULL, expires REAL, UNIQUE (kind, key))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SELECT = "SELECT kind, key, value, expires FROM ledger WHERE "


class SqliteStore:
    def __init__(self, location: str, create: bool = True) -> None:
        in_process = location == IN_PROCESS
        self.location = location if in_process else os.path.abspath(os.path.expanduser(location))
        self._create, self._sound = create or in_process, False
        self._kept = sqlite3.connect(location, isolation_level=None, check_same_thread=False) if in_process else None
        self._lock = threading.Lock()

    def write(self, entries: Sequence[Entry], clear: Collection[str] = ()) -> None:
        rows = [(kind, key, orjson.dumps(value), expires) for kind, key, value, expires in entries]
        with self._transaction("IMMEDIATE") as db:
            db.executemany("DELETE FROM ledger WHERE kind = ?", [(kind,) for kind in clear])
            db.executemany("INSERT OR REPLACE INTO ledger (kind, key, value, expires) VALUES (?, ?, ?, ?)", rows)

    def read(self, after: int) -> Changes:
        with self._transaction("DEFERRED") as db:
            identity, cursor = db.execute("SELECT id, (SELECT seq FROM sqlite_sequence) FROM identity").fetchone()
            rows = db.execute(f"{_SELECT} seq > ? AND kind NOT IN {REPORTS} ORDER BY seq", (after,))
            return Changes(identity, cursor or 0, _entries(rows))

    def scan(self, kind: str) -> list[Entry]:
        with self._transaction("DEFERRED") as db:
            return _entries(db.execute(f"{_SELECT} kind = ? ORDER BY seq DESC LIMIT ?", (kind, LIMITS[kind])))

    def compact(self, now: float) -> None:
        surplus = "SELECT seq FROM ledger WHERE kind = ? ORDER BY seq DESC LIMIT -1 OFFSET ?"
        with self._transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM ledger WHERE expires < ?", (now,))
            db.executemany(f"DELETE FROM ledger WHERE seq IN ({surplus})", LIMITS.items())

    def close(self) -> None:
        if self._kept:
            self._kept.close()

    @contextlib.contextmanager
    def _transaction(self, locking: str) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connect() as db, db:
                self._prepare(db)
                db.execute(f"BEGIN {locking}")
                yield db
        except (sqlite3.Error, OSError, orjson.JSONDecodeError) as error:
            self._sound = False
            raise StorageError(f"cannot use the memory {self.location}: {error}") from None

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
        db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=TIMEOUT, isolation_level=None)
        return contextlib.closing(db)

    def _prepare(self, db: sqlite3.Connection) -> None:
        """Lay out an empty file, and refuse any other that is not a sound ledger."""
        describe = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
        if db.execute(describe).fetchone() == (0, 0, 0) and self._create:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if db.execute(describe).fetchone() == (0, 0, 0):
                    for statement in _SCHEMA:
                        db.execute(statement)
                    db.execute("INSERT INTO identity VALUES (?)", (secrets.token_hex(16),))
        application, version, _ = db.execute(describe).fetchone()
        if application != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a flygate memory")
        if version != FORMAT_VERSION:
            raise sqlite3.DatabaseError(f"its format is version {version}, and this flygate reads {FORMAT_VERSION}")
        if not self._sound and (damage := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(f"it is damaged: {damage}")
        self._sound = True


def _entries(rows: sqlite3.Cursor) -> list[Entry]:
    return [Entry(kind, key, orjson.loads(value), expires) for kind, key, value, expires in rows]
