"""Real storage of each kind, and the ways in which it can fail. Each fault is a context."""

import contextlib
import resource
import signal
import sqlite3

import pytest

from tests import servers

FAULTS = ("down", "full", "read_only", "damaged", "newer_format")


class File:
    def __init__(self, folder):
        self.path = folder / "state" / "memory.db"
        self.location = str(self.path)

    def close(self):
        pass

    def contents(self):
        return self.path.read_bytes()

    def run(self, statement):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None, timeout=30)) as db:
            return db.execute(statement).fetchall()

    def size(self):
        return self.run("SELECT count(*) FROM ledger")[0][0]

    def cut_short(self, kind):
        """Its entries are no JSON any more."""
        self.run(f"UPDATE ledger SET entry = substr(entry, 1, length(entry) - 3) WHERE kind = '{kind}'")

    def back_up(self):
        self.backup = self.contents()

    def restore(self):
        self.path.write_bytes(self.backup)

    def empty(self):
        self.path.unlink()

    @contextlib.contextmanager
    def replaced_by(self, contents):
        sound = self.contents()
        self.path.write_bytes(contents)
        yield
        assert self.contents() == contents, "a file that cannot be used was changed"
        self.path.write_bytes(sound)

    @contextlib.contextmanager
    def down(self):
        """As if its volume were gone: the folder cannot be made again."""
        folder = self.path.parent
        away = folder.rename(folder.with_name("away"))
        folder.touch()
        yield
        folder.unlink()
        away.rename(folder)

    @contextlib.contextmanager
    def full(self):
        """The kernel refuses to write past a file's first kilobyte."""
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    def read_only(self):
        """Permissions do not bind root. A write version that SQLite does not know binds everyone."""
        return self.replaced_by(self.contents()[:18] + b"\x03" + self.contents()[19:])

    def damaged(self):
        return self.replaced_by(self.contents()[: len(self.contents()) // 2])

    def newer_format(self):
        return self.replaced_by(self.contents()[:63] + b"\x02" + self.contents()[64:])

    @contextlib.contextmanager
    def stuck(self):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None, timeout=30)) as db:
            db.execute("BEGIN EXCLUSIVE")
            yield


class Server:
    def __init__(self, folder):
        redis = pytest.importorskip("redis")
        self.folder, self.port, self.stack = folder, servers.free_port(), contextlib.ExitStack()
        self.location = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.location)
        self.start()

    def start(self, *options):
        command = [servers.need("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", "", *options]
        self.process = self.stack.enter_context(servers.running(command, self.port, cwd=self.folder))
        servers.wait_until(lambda: not self.client.info("persistence")["loading"])

    def close(self):
        self.client.close()
        self.process.kill()
        self.stack.close()

    def contents(self):
        return repr([self.client.keys(), self.client.hgetall("flygate:entries")]).encode()

    def size(self):
        size = self.client.hlen("flygate:entries")
        assert size == sum(map(self.client.zcard, self.client.keys("flygate:kind:*")))
        assert max(self.client.zcard("flygate:order"), self.client.zcard("flygate:expiry")) <= size
        return size

    def cut_short(self, kind):
        for name in self.client.zrange(f"flygate:kind:{kind}", 0, -1):
            self.client.hset("flygate:entries", name, self.client.hget("flygate:entries", name)[:-3])

    def back_up(self):
        self.client.save()

    def restore(self):
        """It crashes, and comes back with its last snapshot."""
        self.close()
        self.start()

    def empty(self):
        (self.folder / "dump.rdb").unlink(missing_ok=True)
        self.restore()

    @contextlib.contextmanager
    def between(self, command, reverse):
        self.client.execute_command(*command.split())
        yield
        self.client.execute_command(*reverse.split())

    @contextlib.contextmanager
    def down(self):
        self.back_up()
        self.close()
        yield
        self.start()

    def full(self):
        return self.between("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0")

    def read_only(self):
        return self.between("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0")

    def newer_format(self):
        return self.between("HSET flygate:about version 2", "HSET flygate:about version 1")

    @contextlib.contextmanager
    def damaged(self):
        with self.between("RENAME flygate:about away", "RENAME away flygate:about"):
            self.client.set("flygate:about", "someone else's")
            yield
            assert self.client.get("flygate:about") == b"someone else's"

    @contextlib.contextmanager
    def stuck(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
