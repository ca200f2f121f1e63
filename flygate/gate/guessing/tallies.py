"""The failures at one address, and the holds that follow from them."""

import math
from dataclasses import dataclass

from flygate.gate.guessing.events import NO_CREDENTIALS, UNKNOWN_CREDENTIALS, Accepted, Attempt, Served

# Failures before a hold: twice what a person who mistypes needs.
MAX_FAILURES = 10
# Seconds. The first hold costs a person little, and the fifth leaves a guesser a handful of tries a day.
FIRST_HOLD = 60.0
LONGEST_HOLD = 4 * 3600.0
HOLD_GROWTH = 4
# Seconds without an attempt for each failure that is forgiven, so that daily typing errors never add up.
FORGIVE_EVERY = 3600.0
# Of an answer's size. A page that is shown again differs by its tokens, the echoed name and their compression.
SAME_SIZE_WITHIN = 0.05
# Credentials. An app may take turns with several stale tokens.
REFUSALS_REMEMBERED = 8
# For each address: pairs of a visitor and a door, and visitors that were served. They bound the memory.
MAX_TALLIES = 16
MAX_SERVED = 32
# Failures of different visitors from which it is noted who else is served at the address.
CROWD_NOTICED_AT = 3


@dataclass(slots=True)
class Tally:
    failures: float = 0.0
    holds: int = 0
    held_until: float = 0.0
    failures_while_held: int = 0
    last: Attempt | None = None
    refused: tuple[int, ...] = ()

    @property
    def is_from_log(self) -> bool:
        """Then its failures may all be repeats of one stale token."""
        return self.last is not None and self.last.credentials == UNKNOWN_CREDENTIALS

    @property
    def is_of_form(self) -> bool:
        return self.last is not None and self.last.credentials == NO_CREDENTIALS

    def wait(self, now: float) -> int:
        """In seconds."""
        left = self.held_until - now
        return math.ceil(left) if 0 < left <= 2 * LONGEST_HOLD else 0  # A clock that was wrong holds nobody for long.

    def count(self, attempt: Attempt) -> None:
        if attempt.credentials in self.refused:
            return
        if self.wait(attempt.time):
            self.failures_while_held += 1
            return
        if attempt.credentials >= 0:
            self.refused = (attempt.credentials, *self.refused)[:REFUSALS_REMEMBERED]
        self.failures = max(self.failures + self._change_by(attempt), 0.0)
        self.last = attempt
        if self.failures >= MAX_FAILURES:
            self._hold(attempt.time)

    def _change_by(self, attempt: Attempt) -> float:
        if self.last is None:
            return attempt.quick_weight
        pause = abs(attempt.time - max(self.last.time, self.held_until))
        forgiven = min(pause // FORGIVE_EVERY, self.failures)
        if not _is_same_answer(attempt, self.last):  # It may be a success.
            return -1 - forgiven
        weight = attempt.quick_weight if pause <= attempt.quick_within else attempt.slow_weight
        return weight - forgiven

    def _hold(self, now: float) -> None:
        self.held_until = now + min(FIRST_HOLD * HOLD_GROWTH**self.holds, LONGEST_HOLD)
        self.holds = min(self.holds + 1, MAX_FAILURES)
        self.failures = MAX_FAILURES - 1  # The next failure earns the next hold.


class AddressTallies:
    """Each visitor has a tally at each door. The `crowd` counts the first attempt of every such pair.

    So the crowd catches a guesser that keeps changing its User-Agent or its door, and one that does not never
    troubles its colleagues.
    """

    def __init__(self) -> None:
        self.last_attempt = 0.0
        self.crowd = Tally()
        self.tallies: dict[tuple[str, str], Tally] = {}  # By visitor and door.
        self._served_only_the_form: dict[str, bool] = {}  # By visitor.

    @property
    def is_empty(self) -> bool:
        return not (self.tallies or self.crowd.failures or self.crowd.holds)

    def crowd_wait(self, visitor: str, now: float) -> int:
        """It is for strangers. Opening the form makes a visitor no stranger, until too many such have failed."""
        only_the_form = self._served_only_the_form.get(visitor)
        if only_the_form is None:
            return self.crowd.wait(now)
        is_form_abused = self.crowd.failures_while_held >= MAX_FAILURES
        return self.crowd.wait(now) if only_the_form and is_form_abused else 0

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

    def accept(self, accepted: Accepted) -> None:
        self._clear((accepted.visitor, accepted.door))

    def is_news(self, served: Served) -> bool:
        """Whether `serve` would change anything that matters."""
        return bool(self._cleared_by(served)) or self._raises_standing(served)

    def serve(self, served: Served) -> None:
        if self._raises_standing(served):
            self._served_only_the_form[served.visitor] = served.only_the_form
            if len(self._served_only_the_form) > MAX_SERVED:
                del self._served_only_the_form[next(iter(self._served_only_the_form))]
        for key in self._cleared_by(served):
            self._clear(key)

    def _raises_standing(self, served: Served) -> bool:
        if self.crowd.failures < CROWD_NOTICED_AT and not self.crowd.holds:
            return False
        only_the_form = self._served_only_the_form.get(served.visitor)
        return only_the_form is None or (only_the_form and not served.only_the_form)

    def _cleared_by(self, served: Served) -> list[tuple[str, str]]:
        """Being served something else shows that a POST may have succeeded. It lifts no hold."""
        if served.only_the_form:
            return []
        own = ((key, tally) for key, tally in self.tallies.items() if key[0] == served.visitor and tally.is_of_form)
        return [key for key, tally in own if not tally.wait(served.time)]

    def _clear(self, key: tuple[str, str]) -> None:
        tally = self.tallies.pop(key, None)
        if tally is None:
            return
        if tally.holds:  # So that the next one is still longer.
            self.tallies[key] = Tally(holds=tally.holds)
        self.crowd.failures = 0.0
        self.crowd.failures_while_held = 0


def _is_same_answer(attempt: Attempt, last: Attempt) -> bool:
    if {attempt.status, last.status} <= {401, 403}:  # A failure, whatever its words.
        return True
    return attempt.status == last.status and abs(attempt.size - last.size) <= SAME_SIZE_WITHIN * last.size
