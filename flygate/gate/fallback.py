"""Tells a real script from the catch-all page of a single-page app."""

from collections.abc import Callable

from flygate.gate.route import Route

MAX_SIZES = 2048


class FallbackDetector:
    """Such an app answers `/wp-login.php` with a body as long as that of its own routes, and never with a 404."""

    def __init__(self, retract: Callable[[str, float], None]) -> None:
        self._retract = retract  # For a script that was served before any page had shown its size.
        self._pages: set[int] = set()
        self._scripts: dict[int, list[str]] = {}
        self._home_size = 0
        self._ruled_out = False

    def rule_out(self) -> None:
        self._ruled_out = True

    def is_fallback(self, route: Route, size: int, now: float) -> bool:
        if self._ruled_out:
            return False
        if len(self._pages) + len(self._scripts) > MAX_SIZES:
            self._pages, self._scripts = {self._home_size}, {}
        if route.is_odd:
            if size not in self._pages:
                self._scripts[size] = [*self._scripts.get(size, ())[-15:], route.pattern]
            return size in self._pages
        if not route.ending:
            self._pages.add(size)
            if route.pattern == "/":
                self._home_size = size
            for script in self._scripts.pop(size, ()):
                self._retract(script, now)
        return False
