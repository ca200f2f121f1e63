"""One site's tables and synapses, and what it has learned that is still to be stored."""

from collections import OrderedDict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from flygate.brain.blocks import HUGE_PAGE, Block
from flygate.gate import tuning
from flygate.gate.request.innate import CACHE_LINE, Nose
from flygate.gate.request.paths import MAX_PATTERN
from flygate.gate.site import events, kernels
from flygate.gate.site.kernels import PathState
from flygate.gate.site.tables import (
    ALL_NAMES_BYTES,
    BUCKET_BYTES,
    FIRST_BUCKETS,
    KNOWN,
    PAGE_LASTS,
    ROUTE,
    SHARED,
    WAYS,
    Name,
    Tables,
)
from flygate.gate.site.visitors import Visitors

MAX_UNSTORED = 60_000  # As many as the ledger keeps.
_NAMES_START = -Tables.dtype.itemsize % CACHE_LINE
_NEVER_FORGOTTEN = ("nose", "clients", "weights", "lessons", "names", "buckets")

State = NDArray[np.void]
_OddAnswers = dict[str, str]  # By pattern: the path as it was spelled, or nothing if it was not served.


class Site:
    def __init__(
        self, nose: Nose, weights: NDArray[np.float32], visitors: Visitors, suspect: Callable[[str, str, float], None]
    ) -> None:
        """`suspect(target, pattern, time)` hears of what may be a leak."""
        self.nose = nose
        self.visitors = visitors
        self.suspect = suspect
        self.unstored_pages: dict[str, None] = {}  # Ordered sets of patterns.
        self.unstored_probes: dict[str, None] = {}
        self._weights = weights
        # Any thread may change it, which cachetools does not allow.
        self._watched: OrderedDict[tuple[str, bytes], _OddAnswers] = OrderedDict()

        self.block = Block(Tables, _NAMES_START + ALL_NAMES_BYTES)
        self.block.use_huge_pages(HUGE_PAGE)  # Only a large site comes so far.
        self.block.bytes[: Tables.dtype.itemsize + FIRST_BUCKETS * BUCKET_BYTES] = 0  # So no request waits for memory.
        self.address = self.block.address
        self._names = self.block.spare[_NAMES_START:].view(Name.dtype)
        fields = self.block.fields
        fields["nose"] = nose.address
        fields["clients"] = visitors.address
        fields["weights"] = weights.ctypes.data
        fields["names"] = self._names.ctypes.data
        fields["buckets"] = FIRST_BUCKETS

    def act_on(self, happened: int, target: str, pattern: str, client: str, agent: bytes, now: float) -> None:
        """`happened` is the events of one request."""
        if happened & events.PAGE_CHANGED:
            self.note_page(pattern)
        if happened & events.PROBE_CHANGED:
            _add_unstored(self.unstored_probes, pattern)
        if happened & events.SUSPECTED:
            self.suspect(target, pattern, now)
        if happened & events.CAUGHT:
            self._retract(self._watched.pop((client, agent), {}), now)
        elif happened & events.CLEARED:
            self._confirm(self._watched.pop((client, agent), {}), now)
        if happened & events.WATCHED:
            answers = self._watched.setdefault((client, agent), {})
            if len(answers) < tuning.MAX_WATCHED_PAGES:
                answers[pattern] = "" if happened & events.MISSED else target.partition("?")[0][:MAX_PATTERN]
            if len(self._watched) > tuning.MAX_WATCHED:
                self._watched.popitem(last=False)

    def note_page(self, pattern: str) -> None:
        """The ledger should hear of it."""
        _add_unstored(self.unstored_pages, pattern)

    def look_up(self, pattern: str, now: float) -> State:
        state = np.zeros((), PathState.dtype)
        kernels.look_up(self.address, pattern, now, state.ctypes.data)
        return state

    def change(self, action: int, pattern: str, now: float, teaches: float = 0.0, **fields: object) -> bool:
        state = np.zeros((), PathState.dtype)
        for name, value in fields.items():
            state[name] = value
        return kernels.change(self.address, action, pattern, state.ctypes.data, teaches, now)

    def is_known(self, pattern: str, now: float) -> bool:
        return bool(self.look_up(pattern, now)["marks"] & KNOWN)

    def count_known(self, now: float) -> int:
        names = self._names_in_use()
        is_fresh = (now - names["page_time"] < PAGE_LASTS) | (names["marks"] & ROUTE > 0)
        return int(np.count_nonzero(is_fresh & (names["marks"] & KNOWN > 0)))

    def public_part(self, pattern: str, now: float) -> str:
        """The pattern, or if only one address has been served it, the directories that others have been served in."""
        state = self.look_up(pattern, now)
        if state["marks"] & SHARED or pattern == "/":
            return pattern
        shared_directories = pattern.split("/")[: 1 + state["shared_depth"]]
        return "/".join([*shared_directories, "…"])

    def forget(self) -> None:
        self._names_in_use()[:] = 0
        for name in Tables.dtype.names or ():
            if name not in _NEVER_FORGOTTEN:
                self.block.fields[name] = 0
        self.unstored_pages = {}
        self.unstored_probes = {}
        self._watched.clear()

    def _names_in_use(self) -> NDArray[np.void]:
        return self._names[: WAYS * self.block.fields["buckets"]]

    def _confirm(self, answers: _OddAnswers, now: float) -> None:
        """The client went on to read, so the odd things that it asked for are the site's own."""
        for pattern, served_path in [*answers.items()]:
            self.change(kernels.ADD_PAGE, pattern, now, float(bool(served_path)), marks=KNOWN)
            self.note_page(pattern)

    def _retract(self, answers: _OddAnswers, now: float) -> None:
        """The client went on to scan, so the odd things that it was served are no pages."""
        for pattern, served_path in [*answers.items()]:
            if served_path and self.change(kernels.RETRACT_PAGE, pattern, now):
                self.suspect(served_path, pattern, now)
            self.note_page(pattern)


def _add_unstored(patterns: dict[str, None], pattern: str) -> None:
    if len(patterns) < MAX_UNSTORED:
        patterns[pattern] = None
