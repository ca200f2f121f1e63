"""What workers tell each other about sign-ins. Each adds up the same events, and so comes to the same holds.

A `visitor` is a keyed hash of the address and then one of the User-Agent. A `door` is a keyed hash too.
"""

import enum
from typing import Annotated

import msgspec

ADDRESS_DIGITS = 16  # With which a visitor's key begins.
NO_CREDENTIALS = -1
UNKNOWN_CREDENTIALS = -2  # A log says only that there were some.


class Sign(enum.StrEnum):
    """How much an answer that is given again looks like a failure."""

    PLAIN = "plain"  # The form again, for a client that only poses as a browser.
    PASSWORD = "password"  # A refused password in a header.
    DOUBTFUL = "doubtful"  # A failure that a person or a sound program may have.
    MAYBE_SUCCESS = "maybe-success"  # A redirect, or an answer as small as a token.
    POLL = "poll"  # A refusal where programs wait for a token.


class Proof(enum.IntEnum):
    """What a visitor was served, from the least telling to the most."""

    FORM = 1
    PAGE = 2
    CALL = 3  # Something that it asked for with credentials.


class _Event(msgspec.Struct, frozen=True, array_like=True, gc=False, tag=str.lower):
    time: Annotated[float, msgspec.Meta(ge=0, le=1e12)]
    visitor: str

    @property
    def address(self) -> str:
        return self.visitor[:ADDRESS_DIGITS]


class Attempt(_Event, frozen=True):
    """An answer at a door that may be a failure."""

    door: str
    sign: Sign
    status: int
    size: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0
    credentials: int = NO_CREDENTIALS  # A little of their keyed hash.


class Served(_Event, frozen=True):
    proof: Proof
    accepted_at: str = ""  # The door, if it has accepted credentials that were new.


class Forgotten(_Event, frozen=True):
    """An operator has lifted all that was held against the address."""


Event = Attempt | Served | Forgotten
