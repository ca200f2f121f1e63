"""Put a log's requests before a gate."""

import mmap
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, TextIO

from flygate.logs.denials import CostlyDenials
from flygate.logs.leaks import leak_entries
from flygate.logs.losses import Losses
from flygate.logs.order import SortedRows
from flygate.logs.passes import Passes
from flygate.logs.report import Report
from flygate.logs.row import Headers, Row
from flygate.logs.tally import Tally
from flygate.logs.timeline import Timeline

if TYPE_CHECKING:
    from flygate.gate import Gate, Verdict
    from flygate.logs.confirm import Confirmer

BATCH = 1024
VERDICTS_HEADER = "verdict\treason\n"
OWN_PREFIX = "/_flygate/"
OWN_REASON = "allowed-path"


def headers_for(row: Row) -> Headers:
    """To the gate, a Referer that is a bare path is the site's own."""
    return ((b"referer", row.referer.encode()), *row.headers) if row.referer else row.headers


def judge(gate: "Gate", row: Row, vouch: Callable[["Verdict"], bool] | None = None) -> "Verdict":
    client = gate.client_address(row.client, row.forwarded_for) if row.forwarded_for else row.client
    return gate.judge(row.path, row.user_agent, client, row.method, row.time, headers_for(row), row.host, vouch)


def play(gate: "Gate", row: Row, vouch: Callable[["Verdict"], bool] | None = None) -> "Verdict":
    """Judge a row, and then learn from its answer as the live gate would."""
    verdict = judge(gate, row, vouch)
    if verdict.denied:  # It would not have reached the site, so its answer teaches nothing.
        if row.status in Row.SERVED:
            gate.audit(verdict, row.status, row.known_size)
    elif verdict.instructive and row.status:
        gate.observe(verdict, row.status, row.known_size)
    return verdict


def is_own(row: Row) -> bool:
    """A request to flygate's console or its Continue button, which a live gate answers and never judges."""
    path = row.path.partition("?")[0]
    is_own_path = path.startswith(OWN_PREFIX) or path.endswith(f"{OWN_PREFIX}continue")
    return is_own_path and 200 <= row.status < 400 and ".." not in path


def play_batch(
    gate: "Gate", rows: list[Row], passes: Passes, denials: CostlyDenials
) -> tuple[list[Row], list["Verdict"]]:
    """The rows that are not flygate's own, and their verdicts."""
    judged = []
    verdicts = []
    for row in rows:
        if OWN_PREFIX in row.path and is_own(row):
            passes.note(row)
            continue
        vouch = passes.vouch_for(row) if row.time < passes.last_end else None
        verdict = play(gate, row, vouch)
        denials.note(row, verdict)  # At once: a verdict tells whether a link was followed by what the gate knows now.
        if vouch:
            denials.note_pass(row, verdict)
        judged.append(row)
        verdicts.append(verdict)
    denials.end_batch(judged)
    return judged, verdicts


def replay(
    gate: "Gate",
    rows: SortedRows,
    verdicts_out: TextIO | None = None,
    on_progress: Callable[[float], object] = lambda share: None,
    confirmer: "Confirmer | None" = None,
) -> Report:
    tally = Tally()
    losses = Losses(gate)
    timeline = Timeline()
    passes = Passes(gate)
    remaining = iter(rows)
    played = 0
    own = 0
    with in_input_order(len(rows), verdicts_out) as note_verdicts:
        while batch := list(islice(remaining, BATCH)):
            played += len(batch)
            judged, verdicts = play_batch(gate, batch, passes, losses.denials)
            own += len(batch) - len(judged)
            denied = [verdict.denied for verdict in verdicts]
            tally.add(judged, verdicts, denied)
            timeline.add(judged, denied)
            losses.stay_bounded()
            note_verdicts(judged, verdicts)
            on_progress(played / len(rows))
    if own:
        tally.reasons[False, OWN_REASON] += own
    report = tally.report() | timeline.report() | losses.report() | {"own_requests": own}
    return {"exposures": leak_entries(gate, losses.exposures, confirmer, has_times=bool(report["first"])), **report}


@contextmanager
def in_input_order(count: int, out: TextIO | None) -> Iterator[Callable[[Iterable[Row], Iterable["Verdict"]], None]]:
    """Takes verdicts in any order, keeps a byte for each in a temporary file, and writes them out at the end."""
    if out is None:
        yield lambda rows, verdicts: None
        return
    codes: dict[tuple[bool, str], int] = {(False, OWN_REASON): 0}
    with tempfile.TemporaryFile(prefix="flygate-") as file:
        file.truncate(count + 1)
        with mmap.mmap(file.fileno(), 0) as places:

            def note(rows: Iterable[Row], verdicts: Iterable["Verdict"]) -> None:
                for row, verdict in zip(rows, verdicts, strict=True):
                    places[row.number] = codes.setdefault((verdict.denied, verdict.reason), len(codes))

            yield note
            lines = [f"{'deny' if denied else 'allow'}\t{reason!s}\n" for denied, reason in codes]
            out.write(VERDICTS_HEADER)
            for start in range(0, count, BATCH):
                out.write("".join(map(lines.__getitem__, places[start : min(start + BATCH, count)])))
