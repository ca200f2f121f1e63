"""A made-up site behind a gate, with a clock of its own."""

import itertools
import string
import time
import zlib
from unittest import mock

from flygate import Gate

CHROME = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"
)
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
NAMES = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, "aeiou", "lmnrst", "aeiou")]
BLOG = ["/", "/about", "/css/site.css", *(f"/blog/{name}" for name in NAMES[:20])]
SCAN = [
    "/.env", "/wp-login.php", "/xmlrpc.php", "/shell.php", "/admin.php", "/backup.sql", "/phpmyadmin/index.php",
    "/wp-admin/", "/wp-includes/wlwmanifest.xml", "/cgi-bin/test.cgi",
]  # fmt: skip
HOUR, DAY = 3600, 86_400


class Site:
    def __init__(self, pages=BLOG, otherwise=404, shadow=False, **options):
        self.gate = Gate(memory=":memory:", background=False, **options)
        self.answers = dict.fromkeys(pages, 200)
        self.sizes = {}
        self.otherwise, self.shadow, self.now = otherwise, shadow, time.time()
        self._addresses = (f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in itertools.count(1))

    def stranger(self):
        return next(self._addresses)

    def get(self, path, client=None, agent=CHROME, method="GET", headers=()):
        """The status, or "denied". Without `client`, it is somebody's very first request."""
        self.now += 1
        self.verdict = self.gate.judge(path, agent, client or self.stranger(), method, self.now, headers)
        if self.verdict.denied and not self.shadow:
            return "denied"
        status = self.answers.get(path, self.otherwise)
        size = 2000 + zlib.crc32(path.encode()) % 90_000 if path in self.answers and path != "/" else 1000
        self.gate.observe(self.verdict, status, self.sizes.get(path, size), headers)
        return status

    def publish(self, *paths):
        self.answers |= dict.fromkeys(paths, 200)

    def reader(self, client=None, agent=CHROME, pages=3):
        """A client that has read the first few pages."""
        client = client or self.stranger()
        assert [self.get(path, client, agent) for path in list(self.answers)[:pages]] == [200] * pages
        return client

    def read_all(self):
        client = self.stranger()
        assert "denied" not in [self.get(path, client) for path in list(self.answers)]
        return self

    def settle(self):
        """It has had a few readers, and a few scanners."""
        for _ in range(5):
            self.read_all()
        self.scan(scanners=5)
        return self

    def explain(self, path, client="", agent=CHROME):
        with mock.patch("time.time", return_value=self.now):
            return self.gate.explain(path, agent, client)

    def is_known(self, path):
        return self.explain(path)["known_page"]

    def scan(self, paths=SCAN, scanners=1, client=None, agent=CHROME, method="GET"):
        for _ in range(scanners):
            address = client or self.stranger()
            for path in paths:
                self.get(path, address, agent, method)
        return address


def assert_sound(gate):
    """The records that stand for everything unknown are still blank, and every sum is a number."""
    clients = gate._replica.clients
    for site in gate._replica.sites.values():
        assert not any(site.block.fields["blank_name"].tobytes() + site.block.fields["blank_probe"].tobytes())
    assert not any(clients.records[-1:].tobytes())
    held = clients.records[:-1][clients.keys != 0]
    assert all(((held[name] >= 0) & (held[name] <= 30)).all() for name in ("probing", "history", "reading", "misses"))
