"""The failures at one address, and the holds that follow from them."""

import math
from typing import NamedTuple

import msgspec

from flygate.gate import tuning
from flygate.gate.guessing.events import NO_CREDENTIALS, UNKNOWN_CREDENTIALS, Attempt, Proof, Served, Sign

# For each address: pairs of a visitor and a door, and visitors that were served.
MAX_TALLIES = 16
MAX_SERVED = 64


class _Pace(NamedTuple):
    quick_within: float  # An attempt so soon after the last is a whole failure.
    slow_weight: float
    forgive_every: float


_PACES = {
    Sign.PLAIN: _Pace(tuning.QUICK_SIGN_IN, 1.0, tuning.FORGIVE_PLAIN_EVERY),
    Sign.PASSWORD: _Pace(tuning.QUICK_SIGN_IN, 1.0, tuning.FORGIVE_PASSWORD_EVERY),
    Sign.DOUBTFUL: _Pace(tuning.QUICK_SIGN_IN, tuning.SLOW_FAILURE, tuning.FORGIVE_DOUBTFUL_EVERY),
    Sign.MAYBE_SUCCESS: _Pace(tuning.QUICK_SIGN_IN, 0.0, tuning.FORGIVE_DOUBTFUL_EVERY),
    Sign.POLL: _Pace(tuning.QUICK_POLL, 0.0, tuning.FORGIVE_DOUBTFUL_EVERY),
}


class Tally(msgspec.Struct, gc=False):
    since: float = 0.0
    failures: float = 0.0
    holds: int = 0
    held_until: float = 0.0
    failures_while_held: int = 0
    last: Attempt | None = None
    refused: tuple[int, ...] = ()
    success: Attempt | None = None  # An answer that has turned out to be one.

    def wait(self, now: float) -> int:
        """In seconds. A clock that was wrong holds nobody for long."""
        left = self.held_until - now
        return math.ceil(left) if 0 < left <= 2 * tuning.LONGEST_HOLD else 0

    def count(self, attempt: Attempt) -> None:
        is_success = self.success is not None and _is_same_answer(attempt, self.success)
        if is_success or attempt.credentials in self.refused:
            return
        if self.wait(attempt.time):
            self.failures_while_held += 1
            return
        if attempt.credentials >= 0:
            self.refused = (attempt.credentials, *self.refused)[: tuning.STALE_CREDENTIALS]
        if not self.failures:
            self.since = attempt.time
        self.failures = max(self.failures + self._change_by(attempt), 0.0)
        self.last = attempt
        if round(self.failures) >= tuning.FAILURES_TO_HOLD:
            self._hold(attempt.time)

    def _change_by(self, attempt: Attempt) -> float:
        if self.last is None:
            return 1.0
        pace = _PACES[attempt.sign]
        pause = abs(attempt.time - max(self.last.time, self.held_until))
        forgiven = min(pause / pace.forgive_every, self.failures)
        if not _is_same_answer(attempt, self.last):  # It may be a success.
            return -1 - forgiven
        return 1.0 if pause <= pace.quick_within else pace.slow_weight - forgiven

    def _hold(self, now: float) -> None:
        self.held_until = now + min(tuning.FIRST_HOLD * tuning.HOLD_GROWTH**self.holds, tuning.LONGEST_HOLD)
        self.holds = min(self.holds + 1, tuning.FAILURES_TO_HOLD)
        self.failures = tuning.FAILURES_TO_HOLD  # So the next failure earns the next hold.


class AddressTallies:
    """Each visitor has a tally at each door. The `crowd` counts the first attempt of every such pair.

    So the crowd catches a guesser that keeps changing its User-Agent or its door, and one that does not never
    troubles its colleagues.
    """

    def __init__(self) -> None:
        self.last_attempt = 0.0
        self.crowd = Tally()
        self.tallies: dict[tuple[str, str], Tally] = {}  # By visitor and door.
        self._proofs: dict[str, Proof] = {}  # By visitor.

    @property
    def is_empty(self) -> bool:
        return not (self.tallies or self.crowd.failures or self.crowd.holds)

    @property
    def guesser(self) -> str:
        """The visitor that was held last, or an empty key."""
        held = [(tally.held_until, visitor) for (visitor, _), tally in self.tallies.items() if tally.held_until]
        return max(held)[1] if held else ""

    def crowd_wait(self, visitor: str, now: float) -> int:
        """It is for strangers. Opening the form makes a visitor no stranger, until too many such have failed."""
        if not self.crowd.held_until:
            return 0
        is_form_abused = self.crowd.failures_while_held >= tuning.FAILURES_TO_HOLD
        needed = Proof.PAGE if is_form_abused else Proof.FORM
        return 0 if self._proofs.get(visitor, 0) >= needed else self.crowd.wait(now)

    def count(self, attempt: Attempt) -> None:
        self.last_attempt = attempt.time
        key = (attempt.visitor, attempt.door)
        if key not in self.tallies:
            if len(self.tallies) >= MAX_TALLIES:
                del self.tallies[min(self.tallies, key=lambda each: self.tallies[each].held_until)]
            self.tallies[key] = Tally()
            if attempt.credentials != UNKNOWN_CREDENTIALS:
                self.crowd.count(attempt)
        self.tallies[key].count(attempt)

    def is_changed_by(self, served: Served) -> bool:
        return self._is_new_proof(served) or bool(self._cleared_by(served))

    def serve(self, served: Served) -> None:
        if self._is_new_proof(served):
            self._proofs[served.visitor] = served.proof
            if len(self._proofs) > MAX_SERVED:
                del self._proofs[next(iter(self._proofs))]
        for key in self._cleared_by(served):
            tally = self.tallies.pop(key)
            if _shows_success(served, tally):  # Its calls and its sign-ins may reach different workers.
                self.tallies[key] = Tally(success=tally.last)
            elif tally.holds:  # So that the next one is still longer.
                self.tallies[key] = Tally(holds=tally.holds)
            self.crowd.failures = 0.0
            self.crowd.failures_while_held = 0

    def _is_new_proof(self, served: Served) -> bool:
        has_crowd = self.crowd.failures >= tuning.CROWD_NOTICED_AT or self.crowd.holds > 0
        return has_crowd and served.proof > self._proofs.get(served.visitor, 0)

    def _cleared_by(self, served: Served) -> list[tuple[str, str]]:
        own = (key for key in self.tallies if key[0] == served.visitor)
        return [key for key in own if _clears(served, key[1], self.tallies[key])]


def _clears(served: Served, door: str, tally: Tally) -> bool:
    """Being served something else shows that a POST may have succeeded, but a mere page lifts no hold."""
    if tally.last is None:
        return False
    if door == served.accepted_at or _shows_success(served, tally):
        return True
    is_of_form = tally.last.credentials == NO_CREDENTIALS
    return is_of_form and served.proof > Proof.FORM and not tally.wait(served.time)


def _shows_success(served: Served, tally: Tally) -> bool:
    return served.proof is Proof.CALL and tally.last is not None and tally.last.sign is Sign.MAYBE_SUCCESS


def _is_same_answer(attempt: Attempt, last: Attempt) -> bool:
    if attempt.status in (401, 403) and last.status in (401, 403):  # A failure, whatever its words.
        return True
    return attempt.status == last.status and abs(attempt.size - last.size) <= tuning.SAME_SIZE_WITHIN * last.size
