"""What the gate has learned by itself: the site's pages, and the smell of probes.

The synapses depend only on which pages and probes are held, so workers that hold the same ones agree.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from flygate.brain.bank import Bank
from flygate.gate import reflexes
from flygate.gate.parts import Landmark, all_marks, directories_of, file_type, section, site_fly, words_in

DAY = 86_400
MAX_PAGES, PAGE_DAYS = 20_000, 30
MAX_PARTS = 45_000  # Of all pages together. It bounds memory where paths are long and share nothing.
MAX_PROBES, PROBE_DAYS = 5_000, 14
MAX_MISSES = 3
FEW_PAGES = 3  # With fewer, the site has not shown what it is.
RENEW_PAGE_AFTER, RENEW_PROBE_AFTER = 2 * DAY, 5 * DAY

AVOIDANCE_MBONS = ("MBON20", "MBON21", "MBON22", "MBON29", "MBON30", "MBON31", "MBON32")
APPROACH_MBONS = ("MBON01", "MBON23", "MBON24", "MBON35")
AVOIDED_LANDMARKS, FAVOURED_LANDMARKS = 128, 96  # More would blur the answers to whiffs that were never taught.
LANDMARK_ONSET = 8
PATIENCE = 32

# How many probes must share a landmark before it is punished.
SHARED_SECTION = 2
SHARED_ALIEN = 3
SHARED_PLAUSIBLE = 8  # For a type of file that the site has, or may well have.

Key = TypeVar("Key")


class Probe(NamedTuple):
    time: float
    misses: int  # How often the site itself answered with a miss. 0 if only the gate has refused it.


class Experience:
    def __init__(self) -> None:
        self.pages: dict[str, float] = {}  # When each pattern was last served.
        self.probes: dict[str, Probe] = {}
        self.site_landmarks: Counter[Landmark] = Counter()
        self.segments: Counter[str] = Counter()  # The names of its directories and pages.
        self.words: Counter[str] = Counter()  # The words in its directories' names.
        self.stacks_served: Counter[str] = Counter()
        self._stacks_missed: Counter[str] = Counter()
        self._probe_landmarks: Counter[Landmark] = Counter()
        self.avoidance = Bank(site_fly(), AVOIDANCE_MBONS, LANDMARK_ONSET, {})
        self.approach = Bank(site_fly(), APPROACH_MBONS, LANDMARK_ONSET, {})
        # Changes that each bank, and the site's smell, have yet to take in.
        self._to_avoid = self._to_approach = self._to_habituate = 0

    @property
    def has_room(self) -> bool:
        parts = len(self.site_landmarks) + len(self.segments) + len(self.words)
        return len(self.pages) < MAX_PAGES and parts < MAX_PARTS

    def add_page(self, pattern: str, time: float) -> None:
        if pattern not in self.pages:
            self._count_page(pattern, 1)
        self.pages[pattern] = time

    def remove_page(self, pattern: str) -> None:
        if self.pages.pop(pattern, None) is not None:
            self._count_page(pattern, -1)

    def is_news(self, pattern: str, missed: bool, time: float) -> bool:
        held = self.probes.get(pattern)
        if held is None or (missed and held.misses < MAX_MISSES):
            return True
        # Only the site's own answer renews a miss, or a denial would keep itself alive.
        return missed == bool(held.misses) and time - held.time > RENEW_PROBE_AFTER

    def add_probe(self, pattern: str, probe: Probe) -> str | None:
        """Returns the oldest probe, if it had to make room."""
        held = self.probes.pop(pattern, None)
        self.probes[pattern] = probe
        if held is None or held.misses != probe.misses:
            self._count_probe(pattern, held, probe)
        if len(self.probes) <= MAX_PROBES:
            return None
        self.remove_probe(oldest := next(iter(self.probes)))
        return oldest

    def remove_probe(self, pattern: str) -> None:
        if probe := self.probes.pop(pattern, None):
            self._count_probe(pattern, probe, None)

    def fade(self, now: float) -> None:
        """Drop what has not been renewed. Time counts in whole days, on which workers agree."""
        oldest_page, oldest_probe = ((now // DAY - days) * DAY for days in (PAGE_DAYS, PROBE_DAYS))
        for pattern in [pattern for pattern, time in self.pages.items() if time < oldest_page]:
            self.remove_page(pattern)
        for pattern in [pattern for pattern, probe in self.probes.items() if probe[0] < oldest_probe]:
            self.remove_probe(pattern)

    def lacks(self, stack: str) -> bool:
        """The site has served other pages, has missed this stack's, and has never served one."""
        if self.stacks_served.get(stack) or len(self.pages) < FEW_PAGES:
            return False
        if self._stacks_missed.get(stack, 0) * len(self.pages) >= 9:
            return True
        if stack in reflexes.PRODUCTS and len(self.pages) >= 10:
            return True
        return stack in reflexes.BUILT_ON and self.lacks(reflexes.BUILT_ON[stack])

    def serves_type(self, ending: str) -> bool:
        return file_type(ending) in self.site_landmarks

    def unfamiliar(self, marks: Iterable[Landmark]) -> Iterator[str]:
        """The fly has habituated to what the site's own pages smell of, so it smells only the rest."""
        return (mark.whiff for mark in marks if mark not in self.site_landmarks and not mark.is_common)

    def consolidate(self, patient: bool = False) -> bool:
        """Rebuild the synapses where what they should hold has changed. Returns whether the site's smell has.

        A `patient` call lets changes gather, the longer the more has been learned, so it is cheap enough for every row
        of a log.
        """
        if self._to_avoid and self._to_avoid > patient * _patience(self.avoidance, len(self.probes)):
            shared = [(mark, n) for mark, n in self._probe_landmarks.items() if n > 1 and self._is_telling(mark, n)]
            self.avoidance, self._to_avoid = self.avoidance.retaught(_commonest(shared, AVOIDED_LANDMARKS)), 0
        if self._to_approach and self._to_approach > patient * _patience(self.approach, len(self.pages)):
            places = [(mark, n) for mark, n in self.site_landmarks.items() if n > 1 and mark.kind == "place"]
            self.approach, self._to_approach = self.approach.retaught(_commonest(places, FAVOURED_LANDMARKS)), 0
        if changed := self._to_habituate > patient * len(self.pages) // PATIENCE:
            self._to_habituate = 0
        return changed

    def _is_telling(self, mark: Landmark, probes: int) -> bool:
        if mark in self.site_landmarks or mark.is_common:
            return False
        if mark.kind == "section":
            return probes >= SHARED_SECTION
        if not mark.has_ordinary_type and not self.serves_type(mark.ending):
            return probes >= SHARED_ALIEN
        # On a site that serves PHP, `login.php` is an ordinary page's name, and `/admin/` an ordinary place for it.
        if mark.kind == "name":
            return probes >= SHARED_PLAUSIBLE and mark.has_ordinary_type
        return probes >= SHARED_PLAUSIBLE and mark.name not in reflexes.COMMON_DIRECTORIES

    def _count_page(self, pattern: str, step: int) -> None:
        marks = list(all_marks(pattern))
        if stack := reflexes.stack_of(pattern):
            for running in reflexes.with_base(stack):
                self.stacks_served[running] += step
            # WordPress serves a few fixed scripts. That is no reason to expect others.
            if reflexes.ENTRANCE.search(pattern) and pattern != "/index.php":
                marks = [section(pattern)]
            elif stack == "WordPress" and file_type("php") in marks:
                marks.remove(file_type("php"))
        directories = directories_of(pattern)
        for segment in [*directories, pattern.rpartition("/")[2]]:
            _tally(self.segments, segment, step)
        for word in words_in(" ".join(directories)):
            _tally(self.words, word, step)
        self._to_habituate += 1
        for mark in marks:
            count = _tally(self.site_landmarks, mark, step)
            if count == 1 and (mark in self._probe_landmarks or mark.kind == "type"):
                self._to_avoid += 1
            elif count > 1 and mark.kind == "place" and _rank(count) != _rank(count - 1):
                self._to_approach += 1

    def _count_probe(self, pattern: str, old: Probe | None, new: Probe | None) -> None:
        was, now = old.misses if old else 0, new.misses if new else 0
        if was != now:
            for stack in reflexes.with_base(reflexes.stack_of(pattern)):
                self._stacks_missed[stack] += now - was
        # Several scanners that miss the same file speak against its type, but not against its name or place.
        once, weighted = bool(new) - bool(old), (now or bool(new)) - (was or bool(old))
        for mark in all_marks(pattern):
            if step := weighted if mark.kind in ("type", "section") else once:
                count = _tally(self._probe_landmarks, mark, step)
                if count > 1 and _rank(count) != _rank(count - abs(step)):
                    self._to_avoid += 1


def _tally(counts: Counter[Key], key: Key, step: int) -> int:
    """Count up or down, and return the larger of the old and new counts."""
    count = counts.get(key, 0) + step
    if count:
        counts[key] = count
    else:
        del counts[key]
    return max(count, count - step)


def _patience(bank: Bank, sources: int) -> int:
    return min(len(bank.targets) ** 2 // PATIENCE, sources // 2)


def _rank(count: int) -> int:
    """Counts are compared coarsely, so the choice of landmarks seldom changes. Each SHARED_… number begins a rank."""
    return count.bit_length() + (count >= SHARED_ALIEN)


def _commonest(counts: Iterable[tuple[Landmark, int]], limit: int) -> dict[str, float]:
    ranked = sorted([(-_rank(count), mark) for mark, count in counts])
    return dict.fromkeys(sorted([mark.whiff for _, mark in ranked[:limit]]), 1.0)
