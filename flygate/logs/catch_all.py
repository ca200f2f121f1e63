"""Tell with hindsight that an answer was only the page that a site sends for any address."""

import re
from collections import deque
from typing import NamedTuple

from cachetools import LRUCache

MAX_BANDS = 10_000
HOME_SIZES = 4  # The latest ones: plain and compressed, say. Among many, one would match by chance.
SMALLEST_PAGE = 64  # Bytes. Shorter bodies, such as "OK", are alike by chance.
SAME_SIZE_NAMES = 3  # So many unrelated files do not have one size.
NEAR_SIZE_NAMES = 6  # The page may repeat the address, or carry a token.
BAND = 64  # Bytes. Sizes in the same or the next band are near.
MAX_NAMES = 64  # in one band
SMALLEST_NEAR = 1024  # bytes
WORD = re.compile(r"[a-z]+")


class Answer(NamedTuple):
    size: int
    names_secret: bool


class CatchAll:
    """One site's sizes: those of its home page, and those of denied requests that it answered with 200."""

    def __init__(self) -> None:
        self.home_sizes: deque[int] = deque(maxlen=HOME_SIZES)
        self._answers: LRUCache[int, dict[str, Answer]] = LRUCache(MAX_BANDS)  # by band, and by name

    def note_home(self, size: int) -> None:
        if size >= SMALLEST_PAGE and size not in self.home_sizes:
            self.home_sizes.append(size)

    def note_denied(self, pattern: str, size: int, names_secret: bool) -> None:
        """A name is a file's first word, since `.env` and `.env.bak` may well be copies."""
        word = WORD.search(pattern.rpartition("/")[2])
        answers = self._answers.setdefault(size // BAND, {})
        if len(answers) < MAX_NAMES:
            answers[word[0] if word else ""] = Answer(size, names_secret)

    def has_size(self, size: int) -> bool:
        if size in self.home_sizes:
            return True
        band = size // BAND
        sizes = [answer.size for answer in self._answers.get(band, {}).values()]
        stands_out = sizes.count(size) >= max(SAME_SIZE_NAMES, len(sizes) / 2)
        if size >= SMALLEST_PAGE and stands_out:
            return True
        # Real pages can be of nearly one size too, but none of them is called `.env`.
        near = self._answers.get(band - 1, {}) | self._answers.get(band, {}) | self._answers.get(band + 1, {})
        has_secret = any(answer.names_secret for answer in near.values())
        return size >= SMALLEST_NEAR and len(near) >= NEAR_SIZE_NAMES and has_secret
