"""Allowed and denied requests over time, in as many bars as a chart can show."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, compress

from flygate.logs.report import Report
from flygate.logs.row import Row
from flygate.logs.times import DAY, spell

MAX_BARS = 96
MAX_KEPT = 2000
STRAY_SHARE = 0.02
# Each is a multiple of the one before, so that bars can be joined.
BAR_SECONDS = (60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY, *(7 * DAY << doubling for doubling in range(9)))

Bars = dict[float, list[int]]  # [requests, denied], by start


class Timeline:
    """Takes rows in time order. Those whose time was made up are left out."""

    def __init__(self) -> None:
        self._first = 0.0
        self._last = 0.0
        self._step = BAR_SECONDS[0]
        self._bars: Bars = defaultdict(lambda: [0, 0])

    def add(self, rows: list[Row], denials: list[bool]) -> None:
        times = [row.time for row in rows if row.timed]
        if not times:
            return
        if len(times) < len(rows):
            denials = list(compress(denials, [row.timed for row in rows]))
        self._first = self._first or times[0]
        self._last = times[-1]
        start = 0
        while start < len(times):
            begin = times[start] - times[start] % self._step
            stop = bisect_left(times, begin + self._step, start + 1)
            bar = self._bars[begin]
            bar[0] += stop - start
            bar[1] += sum(denials[start:stop])
            start = stop
        while len(self._bars) > MAX_KEPT:
            self._step = BAR_SECONDS[BAR_SECONDS.index(self._step) + 1]
            self._bars = joined(self._bars, self._step)

    def report(self) -> Report:
        kept = without_strays(self._bars) if self._bars else {}
        span = max(kept, default=0) - min(kept, default=0)
        step = next(seconds for seconds in BAR_SECONDS if seconds >= self._step and span < seconds * (MAX_BARS - 1))
        return {
            "first": spell(int(self._first)) if kept else None,
            "last": spell(int(self._last)) if kept else None,
            "timeline_step": step,
            "timeline": [
                {"start": spell(start), "allowed": requests - denied, "denied": denied}
                for start, (requests, denied) in sorted(joined(kept, step).items())
            ],
            "timeline_strays": sum(bar[0] for start, bar in self._bars.items() if start not in kept),
        }


def joined(bars: Bars, step: int) -> Bars:
    wide: Bars = defaultdict(lambda: [0, 0])
    for start, (requests, denied) in bars.items():
        bar = wide[start - start % step]
        bar[0] += requests
        bar[1] += denied
    return wide


def without_strays(bars: Bars) -> Bars:
    """Leave out the few requests that lie further from all the rest than the rest is long."""
    starts = sorted(bars)
    before = list(accumulate(bars[start][0] for start in starts))
    total = before[-1]
    few = max(total * STRAY_SHARE, 2 if total >= 10 else int(total > 3))
    low = starts[bisect_left(before, few + 0.5)]
    high = starts[bisect_left(before, total - few)]
    reach = max(high - low, 6 * 3600)
    return {start: bars[start] for start in starts if low - reach <= start <= high + reach}
