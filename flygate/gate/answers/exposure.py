"""An exposure, as its owner is told of it."""

from typing import Literal, NamedTuple

from flygate.gate.answers.places import is_secret_name

_ONLY_REVEALING = (".ds_store", ".htaccess", ".gitconfig", "/known_hosts", "/authorized_keys")


class Exposure(NamedTuple):
    site: str
    path: str  # As it was spelled, with private values masked.
    count: int  # type: ignore[assignment]  # How often somebody got it.
    first: float
    last: float
    state: Literal["open", "closed", "public"] = "open"
    stopped: int = 0  # How often the gate kept it from somebody.
    confirmed: bool = False  # Otherwise only its name, status and size were seen.
    grade: Literal["secret", "revealing", "unknown"] = "unknown"
    what: str = ""  # Such as "a database dump". Empty unless it is confirmed.
    lesson: str | None = None  # The id of the one that closed it, or made it public.

    @property
    def summary(self) -> str:
        """What it is and who had it, in words for the site's owner."""
        nature = f"It is {self.what}." if self.confirmed else "It is only suspected: the gate has not seen the file."
        served = f"It was served {_times(self.count)}." if self.count else "The gate has seen nobody get it."
        stopped = f" The gate stopped it {_times(self.stopped)}." if self.stopped else ""
        return f"{nature} {served}{stopped}"


def worst_first(exposure: Exposure) -> tuple[int, bool, float, str]:
    """A key to sort by. Among equals, what somebody got comes first, and then the latest."""
    return _rank(exposure), not exposure.count, -exposure.last, exposure.path


def _rank(exposure: Exposure) -> int:
    if exposure.confirmed:
        return 0 if exposure.grade == "secret" else 2
    path = exposure.path.lower()
    if not is_secret_name(path):
        return 4
    return 3 if path.endswith(_ONLY_REVEALING) else 1


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"
