"""The exposures as a part of the ledger."""

from flygate.gate.site.exposures import Exposures
from flygate.memory.ledger import LIMITS, Entry

FADE_EVERY = 3600.0  # Seconds. Fading looks at every exposure.


class StoredExposures:
    def __init__(self, exposures: Exposures) -> None:
        self.limits = {"exposure": LIMITS["exposure"]}
        self._exposures = exposures
        self._faded_at = 0.0

    def apply(self, entry: Entry) -> None:
        self._exposures.apply(entry.key, entry.value, entry.expires)

    def take_entries(self, now: float) -> list[Entry]:
        if abs(now - self._faded_at) >= FADE_EVERY:
            self._faded_at = now
            self._exposures.fade(now)
        return self._exposures.take_entries(now)

    def all_entries(self, now: float) -> list[Entry]:
        return self._exposures.all_entries(now)

    def forget(self, client: str | None) -> list[Entry]:
        if client is None:
            self._exposures.forget()
        return []

    def after_fork(self) -> None:
        self._exposures.after_fork()
