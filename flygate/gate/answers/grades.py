"""How much harm an answer does in a stranger's hands."""

from enum import IntEnum


class Grade(IntEnum):
    """Higher is worse."""

    UNSEEN = 0
    """Nobody looked at the body, as in logs and forward auth."""
    ORDINARY = 1
    REVEALING = 2
    """A log, status page, listing or archive at an address that scanners guess."""
    SECRET = 3
    """Whoever gets it holds passwords, keys or the site's data."""
