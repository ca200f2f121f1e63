"""What workers tell each other about sign-ins. Each adds up the same events, and so comes to the same holds.

A `visitor` is a keyed hash of the address and then one of the User-Agent. A `door` is a keyed hash too.
"""

from typing import Annotated

import msgspec

ADDRESS_DIGITS = 16  # With which a visitor's key begins.
NO_CREDENTIALS = -1
UNKNOWN_CREDENTIALS = -2  # A log says only that there were some.

Time = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Weight = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Event(msgspec.Struct, frozen=True, array_like=True, tag=str.lower):
    time: Time
    visitor: str

    @property
    def address(self) -> str:
        return self.visitor[:ADDRESS_DIGITS]


class Attempt(_Event, frozen=True):
    """An answer at a door that may be a failure."""

    door: str
    status: int
    size: int
    credentials: int  # Two bytes of a keyed hash: enough to notice a repeat, and too little to test a password by.
    quick_weight: Weight
    slow_weight: Weight
    quick_within: Time


class Accepted(_Event, frozen=True):
    """The door has accepted the visitor's credentials."""

    door: str


class Served(_Event, frozen=True):
    only_the_form: bool


class Forgotten(_Event, frozen=True):
    """An operator has lifted all that was held against the address."""


Event = Attempt | Accepted | Served | Forgotten
