"""How a running gate is doing, and its mode."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from flygate.cli import exposures
from flygate.cli.memory import Memory, Site, live_gate
from flygate.cli.output import JsonFlag, date_text, report
from flygate.errors import StorageError

if TYPE_CHECKING:
    from flygate.web.admin.answers import Exposure, Stats

EXPOSURES_SHOWN = 5
BUSY_WITHIN = 300  # Seconds. An idle worker sends no report, so it cannot be told from one that has stopped.

_MODES = {
    "enforce": "The gate turns away the requests that it denies.",
    "shadow": "The gate judges and learns, but denies nothing, not even secrets.",
    "off": "The gate does nothing.",
}


def status(site: Site = None, memory: Memory = None, as_json: JsonFlag = False) -> None:
    """Show the gate's mode, health and counts, and the open exposures."""
    from flygate.web.admin import inputs, reports

    with inputs.validating():
        wanted = inputs.ExposureFilter(site=site, state="open")
    with live_gate(memory) as gate:
        stats = reports.stats(gate, site)
        still_open = reports.exposures(gate, wanted).exposures
    if not stats.storage.ok:  # The figures would be those of this command alone.
        raise StorageError(stats.storage.error)
    stats.workers = [worker for worker in stats.workers if worker.requests]  # This command is none.
    as_data = stats.model_dump() | {"ok": stats.fed, "exposures": [each.model_dump() for each in still_open]}
    lines = [_mode_line(stats.mode), *_health_lines(stats), *_count_lines(stats), *_exposure_lines(still_open)]
    report(as_json, as_data, *lines)


def mode(
    wanted: Annotated[
        str | None, typer.Argument(metavar="[enforce|shadow]", help="Switch every worker to it.", show_default=False)
    ] = None,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """Show the gate's mode, or switch it. A switch lasts until a gate starts with another configured mode."""
    from flygate.web.admin import inputs, teaching

    with inputs.validating():
        switch = None if wanted is None else inputs.Mode.model_validate({"mode": wanted})
    with live_gate(memory) as gate:
        current = teaching.switch_mode(gate, switch).mode if switch else gate.mode
    report(as_json, {"mode": current}, _mode_line(current))


def _mode_line(name: str) -> str:
    return f"Mode: {name}. {_MODES[name]}"


def _health_lines(stats: "Stats") -> Iterator[str]:
    if stats.fed:
        yield "Health: ok."
    else:
        yield "Health: no log is feeding this gate, so it denies only secrets and lessons. Check `flygate learn`."
    yield f"Memory: {stats.storage.location}"
    yield from (f"  {warning}" for warning in stats.storage.warnings)
    if stats.storage.dropped:
        yield f"  Damaged entries that were left out: {stats.storage.dropped:,}. The gate learns them again."
    if not stats.workers:
        yield "Workers: none has reported a request to this memory."
        return
    busy = sum(stats.time - worker.time < BUSY_WITHIN for worker in stats.workers)
    latest = max(worker.time for worker in stats.workers)
    yield f"Workers: {busy:,} busy in the last {BUSY_WITHIN // 60} minutes. The last report came {date_text(latest)}."


def _count_lines(stats: "Stats") -> Iterator[str]:
    where = "" if stats.site is None else f" on {stats.site or 'the default site'}"
    counts = f"{stats.allowed:,} allowed, {stats.denied - stats.unenforced:,} denied"
    shadowed = f", {stats.unenforced:,} let through only by shadow mode" if stats.unenforced else ""
    yield ""
    yield f"Requests{where}: {stats.requests:,} ({counts}{shadowed})"
    denials = [(count, reason) for reason, count in stats.reasons.items() if count and reason in stats.denying_reasons]
    width = len(f"{stats.denied:,}")
    for count, reason in sorted(denials, reverse=True):
        yield f"  {count:>{width},} {reason}: {stats.sentences[reason]}"
    yield f"Uses of Continue: {stats.continued:,}. Known pages: {stats.known_pages:,}. Lessons: {stats.lessons:,}."


def _exposure_lines(still_open: list["Exposure"]) -> Iterator[str]:
    yield ""
    yield f"Open exposures: {len(still_open):,}"
    for each in still_open[:EXPOSURES_SHOWN]:
        yield from exposures.describe(each)
    if len(still_open) > EXPOSURES_SHOWN:
        yield f"  These are the worst {EXPOSURES_SHOWN}. `flygate exposures` lists them all."
    if still_open:
        yield exposures.ADVICE
