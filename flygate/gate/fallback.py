"""Tells a real script from the catch-all page of a single-page app."""

import re
from collections.abc import Callable

from flygate.gate.route import Route

MAX_SIZES, MAX_SCRIPTS = 1024, 8
PROOF = 3  # Addresses with one size. Two may be the same page, or both say "OK".

_DEFAULT_DOCUMENT = re.compile(r"/(?:index|default|home|main|welcome)\.\w+$")


class FallbackDetector:
    """Such an app answers `/wp-login.php` with a body as long as that of its own routes, and never with a 404."""

    def __init__(self, retract: Callable[[str, float], None]) -> None:
        self._retract = retract  # For a script that was served before any page had shown its size.
        self._pages: dict[int, tuple[str, ...]] = {}  # By size, the first few addresses.
        self._scripts: dict[int, tuple[str, ...]] = {}
        self._home_size = 0
        self._ruled_out = False

    def missed(self, route: Route) -> None:
        """Only at the top: under `/api/`, such an app has 404s too."""
        self._ruled_out |= bool(route.stack) and route.pattern.count("/") == 1

    def is_fallback(self, route: Route, size: int, now: float) -> bool:
        """Whether this odd file may be just the catch-all page."""
        if self._ruled_out or (route.ending and not route.is_odd):
            return False
        if len(self._pages) + len(self._scripts) > MAX_SIZES:
            self._pages, self._scripts = {self._home_size: self._pages.get(self._home_size, ())}, {}
        pattern, alike = route.pattern, self._pages.get(size, ())
        if route.is_odd and not alike:
            self._scripts[size] = (*self._scripts.get(size, ())[1 - MAX_SCRIPTS :], pattern)
            return False
        if len(alike) < PROOF and pattern not in alike and not (route.is_odd and _DEFAULT_DOCUMENT.search(pattern)):
            self._pages[size] = (*alike, pattern)
        if pattern == "/":
            self._home_size = size
        for script in self._scripts.pop(size, ()):
            self._retract(script, now)
        return route.is_odd

    def is_proven(self, route: Route, size: int) -> bool:
        """Whether it is also sure that the site does not have it. `/u/ann.lee` may be one of the app's own routes."""
        shared = route.stack == "WordPress" or len(self._pages.get(size, ())) >= PROOF
        return shared and bool(route.stack) and not _DEFAULT_DOCUMENT.search(route.pattern)
