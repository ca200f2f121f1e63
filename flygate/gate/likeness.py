"""How much a path smells like the operator's lessons."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from flygate.brain.bank import Bank
from flygate.brain.fly import Fly
from flygate.brain.nose import Levels
from flygate.gate.experience import Experience
from flygate.gate.parts import ORDINARY_ENDINGS, directories_of, ending_of, file_type, words_in
from flygate.gate.paths import ID
from flygate.gate.reflexes import COMMON_DIRECTORIES

LESSON_MBONS = ("MBON11", "MBON02", "MBON07", "MBON09", "MBON12", "MBON14", "MBON18")
ONSET = 4
MAX_WHIFFS = 600  # Older lessons still hold exactly, but no longer reach their lookalikes.
LOOKALIKE = 0.7

# What each part of a path counts for. A part that the site's own pages have counts against the likeness.
PAIR, NAME, WORDS, DIRECTORY = 2.0, 1.0, 1.5, 0.5
TYPE = 0.75  # Added on top, so it is enough alone.
TYPE_NEEDS_PAGES = 10  # Before that, the site has not shown which types it serves.
TYPE_NEEDS_SHARE = 0.05  # Of the lessons. Among hundreds, one odd file says little about its type.


class Likeness:
    """Taught with (pattern, 1 for a punishment or -1 for a reward), newest first."""

    def __init__(self, fly: Fly, site: Experience, lessons: Iterable[tuple[str, float]]) -> None:
        self._site = site
        self.sources: dict[str, str] = {}  # The pattern from which each whiff was learned.
        targets: dict[str, float] = {}
        types: Counter[str] = Counter()
        for pattern, valence in lessons:
            if len(targets) >= MAX_WHIFFS:
                break
            types[file_type(ending_of(pattern)).whiff] += 1
            for whiff in self.weights(pattern, with_type=valence > 0):
                targets.setdefault(whiff, valence)
                self.sources.setdefault(whiff, pattern)
        for whiff, count in types.items():
            if count < TYPE_NEEDS_SHARE * types.total():
                targets.pop(whiff, None)
        self.bank = Bank(fly, LESSON_MBONS, ONSET, targets)
        # Each whiff taught adds noise to all others, so the MBONs' threshold rises with the load.
        self.threshold = min(3.5 * math.sqrt(len(targets) / len(self.bank.change)), 0.85)

    def weights(self, pattern: str, with_type: bool = True) -> dict[str, float]:
        """The unfamiliar whiffs of a path. Its likeness is the sum of their responses, times these weights."""
        site, ending = self._site, ending_of(pattern)
        directories, name = directories_of(pattern), pattern.rpartition("/")[2]
        if name.startswith("index."):  # It stands for its directory.
            name = directories.pop() if directories else "^index"
        parent = directories[-1] if directories else ""
        words = words_in(f"{parent} {name}")
        parts = [
            (f"{name}<{parent}>", PAIR, False),
            (f"/{name}/", NAME, self._is_familiar(name)),
            *((f" {word} ", WORDS / len(words), word in _COMMON_WORDS or word in site.words) for word in words),
            *((f"/{directory}/", DIRECTORY, self._is_familiar(directory)) for directory in directories),
        ]
        # Familiar parts count half: a lookalike is often the same probe under one of the site's directories.
        total = sum(weight / (1 + familiar) for _, weight, familiar in parts)
        weights: dict[str, float] = {}
        for whiff, weight, familiar in parts:
            if not familiar:
                weights[whiff] = weights.get(whiff, 0) + weight / total
        alien = ending not in ORDINARY_ENDINGS and len(site.pages) >= TYPE_NEEDS_PAGES and not site.serves_type(ending)
        if with_type and alien and name not in site.segments:
            weights[file_type(ending).whiff] = TYPE
        return weights

    def fire(self, responses: Levels) -> Levels:
        return np.where(np.abs(responses) >= self.threshold, np.clip(responses, -1, 1), np.float32(0))

    def score(self, pattern: str, with_type: bool = True) -> tuple[float, str | None]:
        """1 smells wholly punished and -1 wholly rewarded. Also the taught pattern that accounts for most of it."""
        weights = self.weights(pattern, with_type)
        shares: dict[str, float] = {}
        total = 0.0
        for (whiff, weight), response in zip(weights.items(), self.bank.respond(list(weights)), strict=True):
            if abs(response) >= self.threshold:
                total += weight * max(-1, min(response, 1))
            if source := self.sources.get(whiff):
                shares[source] = shares.get(source, 0) + weight
        return total, max(shares, key=shares.__getitem__, default=None)

    def _is_familiar(self, segment: str) -> bool:
        return segment in COMMON_DIRECTORIES or segment in self._site.segments


_COMMON_WORDS = COMMON_DIRECTORIES | ORDINARY_ENDINGS | {ID}
