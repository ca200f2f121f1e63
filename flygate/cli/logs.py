"""The commands that read access logs: replay, learn and anonymize."""

import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO

import typer

from flygate.cli.output import JsonFlag, print_json, print_table, progress_bar
from flygate.errors import InputError

if TYPE_CHECKING:
    from flygate.gate import Gate
    from flygate.logs.account import Account
    from flygate.logs.confirm import Confirmer
    from flygate.logs.follow import Follower
    from flygate.logs.read import Logs

ROWS_SHOWN = 20
OBJECTS_BETWEEN_COLLECTIONS = 20_000  # Python's 700 would walk each batch of verdicts several times.

LogPaths = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Files, folders, or - for standard input.")]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026 in a table that does not show it.")
]
Allow = Annotated[list[str] | None, typer.Option(help="A network or a path prefix that always passes.")]
TrustedProxies = Annotated[list[str] | None, typer.Option(help="A network whose X-Forwarded-For is believed.")]
Sites = Annotated[
    list[str] | None, typer.Option(metavar="HOST[=ALIAS...]", help="A site with pages and lessons of its own.")
]
UserContent = Annotated[list[str] | None, typer.Option(help="A path prefix under which users choose the names.")]
Weights = Annotated[Path | None, typer.Option(help="A file made by `flygate circuit train`.")]
LogFormat = Annotated[str | None, typer.Option(help="An nginx log_format or Apache LogFormat, in single quotes.")]
Confirm = Annotated[
    str | None, typer.Option(metavar="ORIGIN", help="Fetch each suspected leak from here, such as https://example.com.")
]


def replay(
    paths: LogPaths,
    full: Annotated[bool, typer.Option("--full", help="Print every table, and not only one screen.")] = False,
    confirm: Confirm = None,
    verdicts: Annotated[Path | None, typer.Option(help="Write a TSV with each request's verdict and reason.")] = None,
    html: Annotated[Path | None, typer.Option(help="Write the report as one web page, with charts.")] = None,
    memory: Annotated[str | None, typer.Option(help="Start from a copy of this memory instead of afresh.")] = None,
    allow: Allow = None,
    trusted_proxies: TrustedProxies = None,
    sites: Sites = None,
    find_sites: Annotated[bool, typer.Option(help="If no sites are named, judge the log's hosts apart.")] = True,
    user_content: UserContent = None,
    weights: Weights = None,
    reflexes: Annotated[bool, typer.Option(help="Deny named secrets.")] = True,
    circuit: Annotated[bool, typer.Option(help="Judge by smell.")] = True,
    client_records: Annotated[bool, typer.Option(help="Weigh what each client has done so far.")] = True,
    log_format: LogFormat = None,
    date_order: DateOrder = None,
    as_json: JsonFlag = False,
) -> None:
    """Show what the gate would have done with a log, and whether it is safe to switch on. Changes no stored memory."""
    from flygate.logs.next_steps import replay_steps
    from flygate.logs.outputs import writing
    from flygate.logs.read import read_logs

    if verdicts and html and verdicts.resolve() == html.resolve():
        raise InputError("--verdicts and --html name the same file")
    confirmer = confirmer_for(confirm)
    logs = read_logs(paths, date_order or "either", log_format)
    inputs = [file.path for file in logs.files] + [Path(each) for each in (memory, weights) if each]
    options = gate_options(allow, trusted_proxies, sites, user_content, weights)
    options |= {"reflexes": reflexes, "circuit": circuit, "client_records": client_records}
    with ExitStack() as stack:
        verdicts_out = stack.enter_context(writing(verdicts, inputs)) if verdicts else None
        html_out = stack.enter_context(writing(html, inputs)) if html else None
        result = replay_logs(logs, memory, options, find_sites, verdicts_out, confirmer)
        result["options"] |= {"find_sites": find_sites, "log_format": log_format, "date_order": date_order}
        result["options"]["confirm"] = confirm
        result["logs"] = as_arguments(paths)
        result["next_steps"] = [step._asdict() for step in replay_steps(result)]
        if html_out:
            from flygate.logs import page

            html_out.write(page.render(result))
    if as_json:
        print_json(result)
    else:
        print_report(result, full)


def replay_logs(
    logs: "Logs",
    memory: str | None,
    options: dict[str, Any],
    find_sites: bool,
    verdicts_out: TextIO | None,
    confirmer: "Confirmer | None" = None,
) -> dict[str, Any]:
    from flygate.logs.ahead import ReadAhead
    from flygate.logs.order import SortedRows
    from flygate.logs.read import CLOCK_START

    # A stored memory lives in real time.
    with SortedRows() as rows, ReadAhead(logs, rows, time.time() if memory else CLOCK_START) as ahead:
        with loading_quickly():
            from flygate.gate import Gate, Reason
            from flygate.logs.replay import replay as replay_rows
            from flygate.logs.report import conclusion
            from flygate.logs.survey import spell_sites

            fixed: dict[str, Any] = {"mode": "enforce", "background": False}
            gate = Gate.copy_of(memory, **fixed, **options) if memory else Gate(memory=":memory:", **fixed, **options)
        with progress("Reading") as on_progress:
            reading = ahead.wait(on_progress)
        account = reading.account
        has_sites = memory or gate.sites
        if find_sites and not has_sites and (found := reading.survey.sites()):
            gate.close()
            options = options | {"sites": spell_sites(found)}
            gate = Gate(memory=":memory:", **fixed, **options)
            account.remarks.append(
                f"The log's {len(found)} hosts were judged as separate sites, so give the gate the same `sites`. "
                "--no-find-sites judges them as one."
            )
        account.remarks += reading.survey.forwarding_remarks(gate.trusted_proxies.__contains__)
        with gate, progress("Replaying") as on_progress:
            result = replay_rows(gate, rows, verdicts_out, on_progress, confirmer)
    account.remarks += confirmer.remarks() if confirmer else []
    return {
        **conclusion(result),
        **result,
        **asdict(account),
        "reasons": {name: Reason(name).sentence for name in result["by_reason"]},
        "untimed": reading.untimed,
        "origin": reading.origin,
        "options": options_in_force(options, memory),
    }


def print_report(result: dict[str, Any], is_full: bool) -> None:
    from flygate.logs import report, terminal

    print(*terminal.summary(result), sep="\n")
    if is_full:
        print()
        for section in [*report.finding_sections(result, ROWS_SHOWN), *report.count_sections(result)]:
            print_table(*section)
        # The answer once more, since the start has left the screen.
        ending = [*report.input_remarks(result), *report.notes(result), "", result["answer"]]
    else:
        ending = [*report.input_remarks(result, examples=1), "--full shows the rest, and how visitors were told apart."]
    print(*ending, "", *terminal.closing(result), sep="\n")


def learn(
    paths: LogPaths,
    memory: Annotated[
        str | None,
        typer.Option(help="A SQLite path or a redis:// URL.", show_default="FLYGATE_MEMORY, or .flygate/memory.db"),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep reading as the log grows and is rotated.")] = False,
    confirm: Confirm = None,
    allow: Allow = None,
    trusted_proxies: TrustedProxies = None,
    sites: Sites = None,
    user_content: UserContent = None,
    weights: Weights = None,
    log_format: LogFormat = None,
    date_order: DateOrder = None,
    as_json: JsonFlag = False,
) -> None:
    """Teach the stored memory from logs. Requests that it has learned before are skipped."""
    with loading_quickly():
        from flygate import Gate
    from flygate.logs import terminal
    from flygate.logs.follow import Follower, live_files
    from flygate.logs.leaks import leak_entries, open_exposures
    from flygate.logs.learn import Learner
    from flygate.logs.next_steps import confirm_steps
    from flygate.logs.read import read_logs

    confirmer = confirmer_for(confirm)
    live = live_files(paths) if follow else []
    logs = read_logs([path for path in paths if path not in live], date_order, log_format)
    options = gate_options(allow, trusted_proxies, sites, user_content, weights)
    with Gate(memory=memory, background=False, **options) as gate:
        learner = Learner(gate)
        if not live or logs.files:
            with progress("Learning") as on_progress:
                learner.learn(logs, on_progress)
        account = logs.account()
        if live:
            day_first = None if date_order is None else date_order == "dmy"
            keep_learning(Follower(live, learner, account, day_first, logs.log_format), gate, confirmer)
        exposures = leak_entries(gate, lambda: open_exposures(gate), confirmer)
        account.remarks += learner.remarks() + (confirmer.remarks() if confirmer else [])
    used = options_in_force(options, memory) | {"log_format": log_format, "date_order": date_order, "confirm": confirm}
    found = {"exposures": exposures, "logs": as_arguments(paths), "origin": learner.own_hosts.origin, "options": used}
    found["next_steps"] = [step._asdict() for step in confirm_steps("learn", found)]
    counts = learner.counts
    refused = counts.skipped_403 + counts.skipped_429
    summary = (
        f"Learned from {counts.learned:,} requests. Skipped {counts.already_learned:,} learned before, "
        f"{refused:,} answered 403 or 429 and {counts.without_status:,} without a status."
    )
    lines = [*terminal.leak_lines(found), summary, *terminal.closing(found)]
    finish(asdict(counts) | found, account, "\n".join(lines), as_json)


def keep_learning(follower: "Follower", gate: "Gate", confirmer: "Confirmer | None") -> None:
    import signal
    from threading import Event

    from flygate.logs.leaks import confirming
    from flygate.signals import survive_hangup

    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    survive_hangup(advice="")
    typer.echo("Following. Press Ctrl+C to stop.", err=True)
    with confirming(gate, confirmer) if confirmer else nullcontext():
        follower.run(stop)


def anonymize(
    paths: LogPaths,
    out: Annotated[Path, typer.Argument(metavar="OUT.tsv.gz", help="The table to write.")],
    skip_ip: Annotated[
        list[str] | None, typer.Option(metavar="PREFIX", help="Leave out these clients: 192.0.2. or 192.0.2.0/24.")
    ] = None,
    trusted_proxies: TrustedProxies = None,
    log_format: LogFormat = None,
    date_order: DateOrder = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a sample to share: no addresses, hosts, user names, mailboxes, query values or tokens."""
    from flygate.gate.options import list_setting
    from flygate.logs.anonymize import HEADER
    from flygate.logs.anonymize import anonymize as anonymize_rows
    from flygate.logs.outputs import writing
    from flygate.logs.read import read_logs

    logs = read_logs(paths, date_order, log_format)
    proxies = list_setting("trusted_proxies", joined(trusted_proxies))
    with writing(out, [file.path for file in logs.files], HEADER) as file, progress("Masking") as on_progress:
        counts, remarks = anonymize_rows(logs, file, skip_ip or (), proxies, on_progress)
    account = logs.account()
    account.remarks += remarks
    summary = (
        f"Wrote {counts['written']:,} requests, and left out {counts['skipped']:,} for --skip-ip. "
        "Read the paths before you share them: a name looks like any other word."
    )
    finish(counts, account, summary, as_json)


def finish(counts: dict[str, Any], account: "Account", summary: str, as_json: bool) -> None:
    from flygate.logs.report import input_remarks

    if as_json:
        print_json(counts | asdict(account))
    else:
        print(*input_remarks(asdict(account)), summary, sep="\n")


def gate_options(
    allow: list[str] | None,
    trusted_proxies: list[str] | None,
    sites: list[str] | None,
    user_content: list[str] | None,
    weights: Path | None,
) -> dict[str, Any]:
    lists = {"allow": allow, "trusted_proxies": trusted_proxies, "sites": sites, "user_content": user_content}
    return {name: joined(values) for name, values in lists.items()} | {"weights": weights}


def options_in_force(options: dict[str, Any], memory: str | None) -> dict[str, Any]:
    """With what the `FLYGATE_*` variables add, and without the memory's password."""
    from flygate.gate import setting
    from flygate.logs.next_steps import without_password

    used = {name: value if isinstance(value, bool) else setting(name, value) or None for name, value in options.items()}
    return used | {"memory": memory and without_password(memory)}


def as_arguments(paths: list[Path]) -> list[str]:
    return [f"./{name}" if name.startswith("-") and name != "-" else name for name in map(str, paths)]


def confirmer_for(origin: str | None) -> "Confirmer | None":
    if origin is None:
        return None
    from flygate.logs.confirm import Confirmer

    return Confirmer(origin)


def joined(values: list[str] | None) -> str | None:
    """None leaves the setting to its `FLYGATE_*` variable."""
    return ",".join(values) if values else None


@contextmanager
def loading_quickly() -> Iterator[None]:
    """Around the gate's first import. Each of these two spares up to a tenth of a replay's CPU time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread on each core, which spins idle.
    gc.disable()  # Collections, also later and at exit, would walk the compiler's objects.
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    with progress_bar() as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
