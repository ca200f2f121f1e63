"""A site's pages and probes as ledger entries, and back.

Text is stored only for a path that two addresses have asked for, and that holds nothing to mask. Any other page is
stored as a `sighting`, by its hashes. One that looks private is not stored at all, since a short code can be found
from its hash.
"""

import struct
from typing import Annotated, Any

import msgspec
import numpy as np
from cachetools import FIFOCache

from flygate.gate.request import flags
from flygate.gate.request.kinds import kind_of
from flygate.gate.request.paths import MAX_PATTERN
from flygate.gate.site.kernels import ADD_PAGE, ADD_PROBE, RETRACT_PAGE, restore_plain_page
from flygate.gate.site.keys import MAX_DEPTH, Keys
from flygate.gate.site.site import Site
from flygate.gate.site.tables import INCIDENTAL, KNOWN, LAST_SECOND, LEAKS, MAX_COUNT, SERVED, SHARED, TAUGHT
from flygate.gate.tuning import DAY, PAGE_DAYS, PROBE_DAYS, RENEWALS_WAIT, UNPROVEN
from flygate.masking import mask_path
from flygate.memory.ledger import LIMITS, Entry

KINDS = ("page", "sighting", "probe")
_PLAIN_PAGE = SERVED | KNOWN | SHARED | TAUGHT
_OWN_KEYS = 5  # Those of a page that are no directory's.
# Kernels work on raw memory, and trust what they are given.
Time = Annotated[float, msgspec.Meta(ge=0, le=LAST_SECOND)]
_Pattern = Annotated[str, msgspec.Meta(pattern="^/", max_length=MAX_PATTERN)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]
_Probe = tuple[_Pattern, tuple[Time, int]]


class _Page(msgspec.Struct, array_like=True, gc=False):
    """A class, since msgspec works out a bare tuple's type anew for each of them."""

    pattern: _Pattern
    time: Time


class Sighting(msgspec.Struct, array_like=True):
    time: Time
    marks: _Count
    asker: int
    innocents: _Count
    scanners: _Count
    size: int
    keys: str  # Of its type, its type in its directory, its type in its section, its section, and each directory.
    pattern: _Pattern | None


class SiteEntries:
    """Each site has kinds and limits of its own, so that a flood on one displaces nothing of another."""

    def __init__(self, site: Site, name: str) -> None:
        self._site = site
        # The default site's kinds are those that a memory had before there were several.
        self._suffix = f"@{name}" if name else ""
        self.limits = {kind + self._suffix: LIMITS[kind] for kind in KINDS}
        self._held = _nothing_held()  # For a store that loses them.
        self.renewals: set[str] = set()  # Stored pages whose new date waits, to be written with the others.
        self._renewed_at = 0.0

    def take(self, clock: float, now: float, most: int, may_wait: bool) -> list[Entry]:
        """What is learned ages from `now`, when it is stored, so an old log still makes a trained gate."""
        entries = []
        for pattern in _take(self._site.unstored_pages, most):
            entry = self._page(pattern, clock, now)
            if entry and self._is_renewal(entry, now):
                self.renewals.add(pattern)
            else:
                entries.append(entry)
        if not may_wait or abs(now - self._renewed_at) >= RENEWALS_WAIT:
            entries += [self._page(pattern, clock, now) for pattern in self.renewals]  # As they now stand.
            self.renewals.clear()
            self._renewed_at = now
        for pattern in _take(self._site.unstored_probes, most):
            refusals = int(self._site.look_up(pattern, clock)["refusals"])
            if refusals and mask_path(pattern) == pattern:
                entries.append(Entry("probe" + self._suffix, pattern, [now, refusals], _end(now, PROBE_DAYS)))
        return [entry for entry in entries if entry]

    def held(self, now: float) -> list[Entry]:
        return [entry for entries in self._held.values() for entry in entries.values() if (entry.expires or 0) > now]

    def apply(self, entry: Entry) -> None:
        """It may be this worker's own. A damaged one raises ValueError."""
        kind, key, value, _ = entry
        kind = kind.removesuffix(self._suffix)
        held = self._held[kind]
        if value is None:
            held.pop(key, None)
            return
        if kind == "page":
            marks = _PLAIN_PAGE | (INCIDENTAL if kind_of(key) & flags.MEDIA else 0)
            page = msgspec.convert((key, value), _Page)
            restore_plain_page(self._site.address, page.pattern, marks, page.time)
            self.renewals.discard(key)
        elif kind == "probe":
            pattern, (time, refusals) = msgspec.convert((key, value), _Probe)
            self._site.change(ADD_PROBE, pattern, time, refusals=refusals)
        else:
            self._apply_sighting(key, msgspec.convert(value, Sighting))
        held[key] = entry

    def forget(self) -> None:
        self._held = _nothing_held()

    def _is_renewal(self, entry: Entry, now: float) -> bool:
        """Of a page that is stored, and in no danger of expiring meanwhile."""
        stored = self._held["page"].get(entry.key)
        return stored is not None and (stored.expires or 0) > now + 2 * RENEWALS_WAIT

    def _page(self, pattern: str, clock: float, now: float) -> Entry | None:
        state: Any = self._site.look_up(pattern, clock).item()
        (page, *kinds, depth, trees), marks, asker, innocents, scanners, size, *_ = state
        may_be_stored = pattern in self._held["page"] or mask_path(pattern) == pattern
        if not marks or not may_be_stored:
            return None
        if marks & (_PLAIN_PAGE | LEAKS) == _PLAIN_PAGE:
            return Entry("page" + self._suffix, pattern, now, _end(now, PAGE_DAYS))
        keys = _as_hex([*kinds, *trees[:depth]])
        sighting = Sighting(now, marks, asker, innocents, scanners, size, keys, pattern if marks & SHARED else None)
        value = list(msgspec.structs.astuple(sighting))
        return Entry("sighting" + self._suffix, _as_hex([page]), value, _end(now, PAGE_DAYS))

    def _apply_sighting(self, key: str, sighting: Sighting) -> None:
        numbers = np.frombuffer(bytes.fromhex(key + sighting.keys), "<i8").tolist()
        kinds = numbers[:_OWN_KEYS]
        trees = numbers[_OWN_KEYS:]
        keys = np.array((*kinds, len(trees), trees + [0] * (MAX_DEPTH - len(trees))), Keys.dtype)
        fields = {name: getattr(sighting, name) for name in ("marks", "asker", "innocents", "scanners", "size")}
        belief = 1.0 if sighting.marks & KNOWN else UNPROVEN
        teaches = belief if sighting.marks & TAUGHT else 0.0
        if not sighting.innocents and not sighting.marks & KNOWN:  # Another worker has caught its only client.
            self._site.change(RETRACT_PAGE, sighting.pattern or "", sighting.time, keys=keys)
        self._site.change(ADD_PAGE, sighting.pattern or "", sighting.time, teaches, keys=keys, **fields)


def _nothing_held() -> dict[str, FIFOCache[str, Entry]]:
    return {kind: FIFOCache(LIMITS[kind]) for kind in KINDS}


def _as_hex(keys: list[int]) -> str:
    return struct.pack(f"<{len(keys)}q", *keys).hex()


def _take(patterns: dict[str, None], most: int) -> list[str]:
    """Requests may be adding to them."""
    return [patterns.popitem()[0] for _ in range(min(len(patterns), most))]


def _end(now: float, days: int) -> float:
    return (now // DAY + days + 1) * DAY
