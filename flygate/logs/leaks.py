"""Exposures as `replay` and `learn` report them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

from flygate.gate import Exposure, Gate, is_safe_to_fetch, is_secret_name, normalise
from flygate.logs.report import Report
from flygate.logs.times import spell

if TYPE_CHECKING:
    from flygate.logs.confirm import Confirmer

CONFIRM_EVERY = 10.0  # seconds

logger = logging.getLogger("flygate")


def leak_entries(
    gate: Gate, exposures: Callable[[], list[Exposure]], confirmer: "Confirmer | None", has_times: bool = True
) -> list[Report]:
    """`exposures` gives the gate's that are to be reported, the worst first. Confirming changes them."""
    if confirmer:
        confirmer.confirm(gate, [each for each in exposures() if each.state != "public"])
    return [
        {
            **each._asdict(),
            "first": spell(int(each.first)) if has_times else None,
            "last": spell(int(each.last)) if has_times else None,
            "names_secret": is_secret_name(normalise(each.path)),
            "can_be_confirmed": not each.confirmed and is_safe_to_fetch(each.path),
            "fetch": confirmer.outcome(gate, each) if confirmer and not each.confirmed else "",
        }
        for each in exposures()
    ]


def open_exposures(gate: Gate) -> list[Exposure]:
    return [each for each in gate.exposures() if each.state == "open"]


@contextmanager
def confirming(gate: Gate, confirmer: "Confirmer") -> Iterator[None]:
    """Confirm new suspicions from a thread, so that a slow site never holds up a followed log."""
    stop = Event()

    def keep_confirming() -> None:
        while not stop.wait(CONFIRM_EVERY):
            failure = confirmer.failure
            confirmer.confirm(gate, open_exposures(gate))
            if confirmer.failure not in ("", failure):
                logger.warning("%s", confirmer.failure)

    thread = Thread(target=keep_confirming, name="flygate-confirm", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
