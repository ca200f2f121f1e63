"""Plays examples through the gate's own kernels, and notes the evidence behind each score."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flygate.gate.addresses.networks import household
from flygate.gate.learning.learn import learn
from flygate.gate.learning.outcomes import DENIAL
from flygate.gate.request.flags import METHODS, OTHER_METHOD
from flygate.gate.request.innate import Nose
from flygate.gate.request.target import Targets
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.terms import Report
from flygate.gate.site import events
from flygate.gate.site import judgement as judged
from flygate.gate.site.site import Site
from flygate.gate.site.visitors import Visitors
from flygate.gate.training.examples import Example

_TARGETS = {reflexes: Targets(reflexes=reflexes) for reflexes in (True, False)}


class Played(NamedTuple):
    reports: NDArray[np.void]
    denied: NDArray[np.bool_]


class Run:
    """One log for one fresh site. Like a live gate, it never sees the answer to a request that it denied."""

    def __init__(
        self,
        rows: Sequence[Example],
        nose: Nose,
        weight: float = 1,
        reflexes: bool = True,
        flags: int = 0,
        visits: int = 0,
    ) -> None:
        self.rows, self._nose, self._visits = rows, nose, visits
        self.labels, self.weights = (
            np.array([row.label for row in rows]),
            weight * np.array([row.weight for row in rows]),
        )
        self._requests = list(self._prepared(_TARGETS[reflexes], flags))

    def play(self, weights: NDArray[np.float32], visitors: Visitors) -> Played:
        visitors.start_afresh()
        site = Site(self._nose, weights, visitors, lambda *_: None)
        site.block.fields["visits"] = self._visits
        reports, denied = np.zeros(len(self.rows), Report.dtype), []
        outs = range(reports.ctypes.data, reports.ctypes.data + reports.nbytes, Report.dtype.itemsize)
        for (asked, status, size), out in zip(self._requests, outs, strict=True):
            judgement = decide(site.address, *asked, out)
            denied.append(is_denied := judgement & judged.DENIED)
            news = events.CLEARED if judgement & judged.CLEARED else 0
            if is_denied or (status and judgement & judged.INSTRUCTIVE):
                news |= learn(site.address, *asked, judgement, DENIAL if is_denied else status, size)
            if news & (events.CLEARED | events.CAUGHT | events.WATCHED):
                agent, pattern, client, _, now = asked
                site.act_on(news, pattern, client, agent, now)
        return Played(reports, np.array(denied, bool))

    def _prepared(self, targets: Targets, flags: int) -> Iterator[tuple[tuple[bytes, str, str, int, float], int, int]]:
        for row in self.rows:
            pattern, path_flags = targets.read(row.path)
            agent, client = self._nose.agent(row.user_agent), household(row.client)
            asked = agent, pattern, client, flags | path_flags | METHODS.get(row.method, OTHER_METHOD), row.time
            yield asked, row.status, row.size or -1
