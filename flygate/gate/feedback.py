"""What a denial or a response says about the client, and what it should teach."""

from collections import deque
from collections.abc import Iterable

from flygate.gate.clients import SETTLED_PAGES, Record, Standing
from flygate.gate.decision import Decider
from flygate.gate.verdict import Reason, Verdict

MAX_WAITING = 4096  # Lessons and news that wait for the background. Past this, the oldest are dropped.
MAX_MISSES = 8
RENEW_AFTER = 3600.0
REDIRECT_WINDOW = 5.0
PLAIN_MISS = 0.25

Headers = Iterable[tuple[bytes, bytes]]
Event = tuple[str, str, float]  # "page", "fallback", "miss" or "probe"; a pattern; a time.


class Feedback:
    def __init__(self, decider: Decider) -> None:
        self.decider = decider
        self.events: deque[Event] = deque(maxlen=MAX_WAITING)
        self.news: deque[Record] = deque(maxlen=MAX_WAITING)
        self._page_sizes: dict[int, bool] = {}  # Sizes of recent pages' responses.
        self._script_sizes: dict[int, str] = {}
        self._answers_404 = False

    def denied(self, verdict: Verdict) -> None:
        if verdict.reason in (Reason.PUNISHED_ROBOT, Reason.TOO_LONG):
            return
        if verdict.reason is Reason.SECRET:
            verdict.record.tainted_at = verdict.time
        self._suspect(verdict, 0.0 if verdict.reason is Reason.SUSPECT and not verdict.route.is_odd else 1.0, False)

    def answered(self, verdict: Verdict, status: int, size: int | None, headers: Headers) -> None:
        route = verdict.route
        if route.secret or route.too_long:
            return
        if 200 <= status < 300 or status in (101, 304):
            if not (size and self._is_fallback(verdict, size)):
                self._served(verdict)
            elif not is_embedded(headers) and not route.pattern.endswith("/index.php"):
                self._missed(verdict)
        elif 300 <= status < 400:
            verdict.record.redirect = route.pattern, verdict.time
        elif status in (404, 410) or (status in (400, 403) and route.is_odd and not route.is_entrance):
            self._answers_404 |= status == 404 and route.is_odd
            if not is_embedded(headers):
                self._missed(verdict)

    def _served(self, verdict: Verdict) -> None:
        record, route, now = verdict.record, verdict.route, verdict.time
        known = verdict.reason is Reason.KNOWN_PAGE
        if record.pages < SETTLED_PAGES or record.score or now - record.read_at > RENEW_AFTER:
            if not known and record.standing(now) is Standing.SUSPECT and verdict.reason is Reason.SUSPECT:
                return
            if not route.is_odd or not record.score:
                record.served(route.pattern == "/" or route.is_courtesy, now)
                self.news.append(record)
        if record.is_tainted(now):
            return
        self._reward(route.pattern, now)
        if record.redirect:
            (source, time), record.redirect = record.redirect, None
            if now - time <= REDIRECT_WINDOW and route.pattern != "/":
                self._reward(source, now)

    def _reward(self, pattern: str, now: float) -> None:
        just_served = self.decider.just_served
        if now - (self.decider.experience.pages.get(pattern) or just_served.get(pattern, -1e18)) > RENEW_AFTER:
            if len(just_served) >= MAX_WAITING:
                just_served.clear()
            just_served[pattern] = now
            self.events.append(("page", pattern, now))

    def _missed(self, verdict: Verdict) -> None:
        route, record, site = verdict.route, verdict.record, self.decider.experience
        if route.is_media or route.is_courtesy or verdict.reason in (Reason.KNOWN_PAGE, Reason.ALLOWED_PATH):
            return
        if self.decider.aversion(route) or (route.is_odd and f"*.{route.ending}*" not in site.site_landmarks):
            self._suspect(verdict, 1.0, True)
        elif record.pages_read(verdict.time) < SETTLED_PAGES:
            self._suspect(verdict, PLAIN_MISS, True)

    def _suspect(self, verdict: Verdict, amount: float, missed: bool) -> None:
        """Count a miss against the client. Once it turns out to be probing, its misses are punishments."""
        record, pattern, now = verdict.record, verdict.route.pattern, verdict.time
        if (pattern, missed) in record.misses:  # Asking again is what a person does.
            return
        record.suspect(amount, now)
        record.misses = (*record.misses[1 - MAX_MISSES :], (pattern, missed))
        if record.score >= 3.5:
            record.tainted_at = now
        self.news.append(record)
        if record.standing(now) is Standing.SUSPECT or record.score >= 2:
            for earlier, was_missed in record.misses:
                self.events.append(("miss" if was_missed else "probe", earlier, now))

    def _is_fallback(self, verdict: Verdict, size: int) -> bool:
        """A single-page app answers `/wp-login.php` with the same page as its own routes, and never with a 404."""
        route = verdict.route
        if self._answers_404 or route.is_media:
            return False
        if len(self._page_sizes) + len(self._script_sizes) > MAX_WAITING:
            self._page_sizes, self._script_sizes = {s: True for s, home in self._page_sizes.items() if home}, {}
        if route.is_odd:
            self._script_sizes[size] = route.pattern
            return size in self._page_sizes
        if not route.ending:
            self._page_sizes[size] = route.pattern == "/"
            if script := self._script_sizes.pop(size, None):
                self.events.append(("fallback", script, verdict.time))
        return False


def is_embedded(headers: Headers) -> bool:
    """Another site's page made this browser ask, so the request is not the client's doing."""
    for name, value in headers:
        name = name.lower()
        if (name == b"sec-fetch-site" and value == b"cross-site") or (
            name == b"accept" and value.startswith(b"image/")
        ):
            return True
    return False
