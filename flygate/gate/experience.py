"""What the gate has learned by itself: the site's pages, and the smell of probes.

The synapses depend only on which pages and probes are held, so workers that hold the same ones agree.
"""

from collections import Counter
from collections.abc import Iterable

from flygate.brain.bank import Bank
from flygate.brain.fly import shipped_fly
from flygate.gate import reflexes
from flygate.gate.parts import ORDINARY_ENDINGS, ORDINARY_LANDMARKS, directories_of, ending_of, landmarks

DAY = 86_400
MAX_PAGES, PAGE_DAYS = 20_000, 30
MAX_PROBES, PROBE_DAYS = 5_000, 14

AVOIDANCE_MBONS = ("MBON20", "MBON21", "MBON22", "MBON29", "MBON30", "MBON32")
APPROACH_MBONS = ("MBON01", "MBON23", "MBON24", "MBON35")
AVOIDED_LANDMARKS, FAVOURED_LANDMARKS = 96, 96  # More would blur the answers to whiffs that were never taught.
LANDMARK_ONSET = 8
SHARED_BY = 3  # Different probes that must share a landmark before it is punished.
SHARED_BY_IF_PLAUSIBLE = 8  # The same, for a kind of file that the site may well have.


class Experience:
    def __init__(self) -> None:
        self.pages: dict[str, float] = {}  # When each pattern was last served.
        self.probes: dict[str, tuple[float, bool]] = {}  # When, and whether the site itself answered with a miss.
        self.site_landmarks: Counter[str] = Counter()
        self.site_directories: Counter[str] = Counter()
        self.stacks_served: Counter[str] = Counter()
        self.stacks_missed: Counter[str] = Counter()
        self._probe_landmarks: Counter[str] = Counter()
        self._stale = {"avoidance", "approach"}
        self.consolidate()

    def add_page(self, pattern: str, time: float) -> None:
        if pattern not in self.pages:
            self._count_page(pattern, 1)
        self.pages[pattern] = time

    def remove_page(self, pattern: str) -> None:
        if self.pages.pop(pattern, None) is not None:
            self._count_page(pattern, -1)

    def add_probe(self, pattern: str, time: float, missed: bool) -> str | None:
        """Returns the oldest probe, if it had to make room."""
        if earlier := self.probes.pop(pattern, None):
            self.stacks_missed[reflexes.stack_of(pattern)] -= earlier[1]
        else:
            self._count_probe(pattern, 1)
        self.probes[pattern] = time, missed
        self.stacks_missed[reflexes.stack_of(pattern)] += missed
        if len(self.probes) <= MAX_PROBES:
            return None
        self.remove_probe(oldest := next(iter(self.probes)))
        return oldest

    def remove_probe(self, pattern: str) -> None:
        if earlier := self.probes.pop(pattern, None):
            self.stacks_missed[reflexes.stack_of(pattern)] -= earlier[1]
            self._count_probe(pattern, -1)

    def fade(self, now: float) -> None:
        """Drop what has not been renewed. Time counts in whole days, on which workers agree."""
        today = now // DAY
        for pattern in [page for page, time in self.pages.items() if today - time // DAY > PAGE_DAYS]:
            self.remove_page(pattern)
        for pattern in [probe for probe, (time, _) in self.probes.items() if today - time // DAY > PROBE_DAYS]:
            self.remove_probe(pattern)

    def lacks(self, stack: str) -> bool:
        """The site has served other pages, has missed this stack's, and has never served one."""
        if self.stacks_served[stack] or len(self.pages) < 3:
            return False
        base = reflexes.BUILT_ON.get(stack, stack)
        family = [other for other in reflexes.STACKS if reflexes.BUILT_ON.get(other, other) == base]
        misses = self.stacks_missed[stack] if self.stacks_served[base] else sum(self.stacks_missed[s] for s in family)
        return misses * len(self.pages) >= 9

    def unfamiliar(self, pattern: str) -> list[str]:
        """The landmarks to which the fly has not habituated: those that no page of the site has."""
        return [
            mark for mark in landmarks(pattern) if mark not in self.site_landmarks and mark not in ORDINARY_LANDMARKS
        ]

    def consolidate(self) -> bool:
        """Rebuild the synapses where what they should hold has changed. Returns whether the site's smell has."""
        stale, self._stale = self._stale, set()
        if "avoidance" in stale:
            shared = [(mark, count) for mark, count in self._probe_landmarks.items() if count >= SHARED_BY]
            avoided = _commonest([(mark, n) for mark, n in shared if self._is_telling(mark, n)], AVOIDED_LANDMARKS)
            self.avoidance = Bank(_adapted_fly(), AVOIDANCE_MBONS, LANDMARK_ONSET, dict.fromkeys(avoided, 1.0))
        if "approach" in stale:
            places = [(mark, count) for mark, count in self.site_landmarks.items() if count > 1 and "/" in mark]
            favoured = _commonest(places, FAVOURED_LANDMARKS)
            self.approach = Bank(_adapted_fly(), APPROACH_MBONS, LANDMARK_ONSET, dict.fromkeys(favoured, 1.0))
        return "background" in stale

    def _is_telling(self, mark: str, probes: int) -> bool:
        if mark in self.site_landmarks or mark in ORDINARY_LANDMARKS:
            return False
        is_place = "/" in mark
        ending = mark.partition("/")[0] if is_place else mark.strip("*$").rpartition(".")[2]
        if ending in ORDINARY_ENDINGS or f"*.{ending}*" in self.site_landmarks:
            common = is_place and mark.split("/")[1] in reflexes.COMMON_DIRECTORIES
            return probes >= SHARED_BY_IF_PLAUSIBLE and not common and (is_place or ending in ORDINARY_ENDINGS)
        return True

    def _count_page(self, pattern: str, step: int) -> None:
        stack = reflexes.stack_of(pattern)
        if stack:
            for running in {stack, reflexes.BUILT_ON.get(stack, stack)}:
                self.stacks_served[running] += step
        marks = landmarks(pattern)
        if stack and ending_of(pattern) == "php":
            # WordPress serves a few fixed scripts. That is no reason to expect others.
            if reflexes.WORDPRESS_ENTRANCE.search(pattern) and pattern != "/index.php":
                return
            if stack == "WordPress":
                marks.remove("*.php*")
        for directory in directories_of(pattern):
            if _tally(self.site_directories, directory, step) == 1:
                self._stale.add("background")
        for mark in marks:
            count = _tally(self.site_landmarks, mark, step)
            if count == 1 and (mark in self._probe_landmarks or mark[0] == "*"):
                self._stale |= {"avoidance", "background"}
            elif count > 1 and _is_round(count):
                self._stale.add("approach")

    def _count_probe(self, pattern: str, step: int) -> None:
        for mark in landmarks(pattern):
            count = _tally(self._probe_landmarks, mark, step)
            if count == SHARED_BY or (count > SHARED_BY and _is_round(count)):
                self._stale.add("avoidance")


def _tally(counts: Counter[str], key: str, step: int) -> int:
    """Count one up or down, and return the larger of the old and new counts."""
    count = counts.get(key, 0) + step
    if count:
        counts[key] = count
    else:
        del counts[key]
    return max(count, count - step)


def _is_round(count: int) -> bool:
    return count & (count - 1) == 0


def _commonest(counts: Iterable[tuple[str, int]], limit: int) -> list[str]:
    """Counts are compared by their power of two, so the choice seldom changes."""
    return [mark for _, mark in sorted((-count.bit_length(), mark) for mark, count in counts)[:limit]]


def _adapted_fly():
    return shipped_fly()
