"""One logged request, whatever wrote it."""

from collections.abc import Callable
from typing import ClassVar

import msgspec


class Row(msgspec.Struct, gc=False):
    """What a log does not say is `""` or 0."""

    SERVED: ClassVar = frozenset([*range(200, 300), 304])

    time: float  # seconds since 1970
    method: str
    path: str  # the request target as sent, with its query
    status: int = 0
    client: str = ""  # an address or an opaque id
    user_agent: str = ""
    size: int = 0
    forwarded_for: str = ""
    category: str = ""
    bot: str = ""


# A parser raises ValueError for a line that it cannot read, and returns None for one that holds no data.
Parser = Callable[[str], Row | None]


class ServerMessage(ValueError):
    """A sound line that is no request, such as a note that the server has started."""
