"""Plays examples through the gate's own kernels, and notes the evidence behind each score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flygate.gate.addresses.networks import household
from flygate.gate.learning.learn import learn
from flygate.gate.learning.outcomes import DENIAL
from flygate.gate.request.flags import ASKER_READ, HAS_TOKEN, METHODS, OTHER_METHOD, SIGNED_IN
from flygate.gate.request.innate import Nose
from flygate.gate.request.target import Targets
from flygate.gate.request.tokens import has_token
from flygate.gate.scoring.decision import decide
from flygate.gate.scoring.terms import Report
from flygate.gate.site import events, packed
from flygate.gate.site.site import Site
from flygate.gate.site.visitors import Visitors
from flygate.gate.training.examples import Example

_TARGETS = {reflexes: Targets(reflexes=reflexes) for reflexes in (True, False)}
_EVENTS = events.CLEARED | events.CAUGHT | events.WATCHED


class _Asked(NamedTuple):
    """A request, as both kernels take it."""

    agent: bytes
    pattern: str
    client: str
    referer: str
    flags: int
    now: float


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
        source: str = "variant",
    ) -> None:
        self.source = source  # A log's name, "variant" or "situation".
        self.rows = rows
        self.labels = np.array([row.label for row in rows])
        self.weights = weight * np.array([row.weight for row in rows])
        self._nose = nose
        self._visits = visits
        self._requests = [self._asked(row, _TARGETS[reflexes], flags) for row in rows]

    def play(self, weights: NDArray[np.float32], visitors: Visitors, skipped_guards: int = 0) -> Played:
        """`skipped_guards` has a bit for each guard to leave out."""
        visitors.start_afresh()
        site = Site(self._nose, weights, visitors, lambda *_: None)
        site.block.fields["visits"] = self._visits
        site.block.fields["skipped_guards"] = skipped_guards
        reports = np.zeros(len(self.rows), Report.dtype)
        outs = range(reports.ctypes.data, reports.ctypes.data + reports.nbytes, reports.itemsize)
        denied = [_play_one(site, *each) for each in zip(self._requests, self.rows, outs, strict=True)]
        return Played(reports, np.array(denied, bool))

    def _asked(self, row: Example, targets: Targets, flags: int) -> _Asked:
        pattern, path_flags = targets.read(row.path)
        flags |= path_flags | METHODS.get(row.method, OTHER_METHOD) | ASKER_READ
        flags |= SIGNED_IN * row.is_signed_in | HAS_TOKEN * has_token(row.path, pattern)
        referer = targets.read(row.referer)[0] if row.referer else ""
        return _Asked(self._nose.agent(row.user_agent), pattern, household(row.client), referer, flags, row.time)


def _play_one(site: Site, asked: _Asked, row: Example, report: int) -> bool:
    judgement = decide(site.address, *asked, report)
    is_denied = judgement & packed.DENIED != 0
    happened = events.CLEARED if judgement & packed.CLEARED else 0
    if is_denied or (row.status and judgement & packed.INSTRUCTIVE):
        happened |= learn(site.address, *asked, judgement, DENIAL if is_denied else row.status, row.size or -1)
    if happened & _EVENTS:
        site.act_on(happened, row.path, asked.pattern, asked.client, asked.agent, asked.now)
    return is_denied
