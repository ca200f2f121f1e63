"""Where the gate or the site went wrong: what the site serves by mistake, and who had to press Continue."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from flygate.cli.memory import Memory, Site, gate_to_read, live_gate, pass_on
from flygate.cli.output import JsonFlag, date_text, print_lines, print_with_sites, report
from flygate.cli.teach import report_taught

if TYPE_CHECKING:
    from flygate.web.admin.answers import Exposure

ADVICE = (
    "Deny one to everyone with `flygate exposures close PATH`, then remove the file and change any secret in it. "
    "If it is meant to be public, use `flygate exposures publish PATH`."
)

app = typer.Typer(help="List the files that the site serves by mistake, and close one or mark it public.")

Exposed = Annotated[str, typer.Argument(metavar="PATH", help="As `flygate exposures` lists it.")]


@app.callback(invoke_without_command=True)
def _exposures(context: typer.Context, site: Site = None, memory: Memory = None, as_json: JsonFlag = False) -> None:
    if pass_on(context, site=site, memory=memory, as_json=as_json):
        return
    from flygate.web.admin import inputs, reports

    with inputs.validating():
        wanted = inputs.ExposureFilter(site=site)
    found = reports.exposures(gate_to_read(memory), wanted).exposures
    if as_json or not found:
        report(as_json, [each.model_dump() for each in found], "The gate knows of no exposure.")
        return
    still_open = sum(each.state == "open" for each in found)
    print_lines(f"Exposures, the worst first: {len(found):,}, of which {still_open:,} open", "")
    for each in found:
        print_lines(*describe(each), f"    First {date_text(each.first)}, last {date_text(each.last)}.")
        if each.lesson:
            print_lines(f"    Undo it with: flygate lessons undo {each.lesson}")
    if still_open:
        print_lines("", ADVICE)


def describe(exposure: "Exposure") -> tuple[str, str]:
    """In lines and not in a table, which would fold a path that is to be copied."""
    where = f" on {exposure.site}" if exposure.site else ""
    nature = f"confirmed, {exposure.grade}" if exposure.confirmed else "suspected"
    return f"  {exposure.path}{where} ({exposure.state}, {nature})", f"    {exposure.summary}"


@app.command()
def close(path: Exposed, site: Site = None, memory: Memory = None, as_json: JsonFlag = False) -> None:
    """Deny an exposure to everyone."""
    _settle("punish", path, site, memory, as_json)


@app.command()
def publish(path: Exposed, site: Site = None, memory: Memory = None, as_json: JsonFlag = False) -> None:
    """Mark an exposure as public, so that anyone may fetch it."""
    _settle("reward", path, site, memory, as_json)


def _settle(kind: Literal["punish", "reward"], path: str, site: str | None, memory: str | None, as_json: bool) -> None:
    from flygate.web.admin import inputs, teaching

    with inputs.validating():
        exposed = inputs.ExposedPath(path=path, site=site)
    with live_gate(memory) as gate:
        report_taught([teaching.settle_exposure(gate, kind, exposed, author="cli")], as_json)


def continues(site: Site = None, memory: Memory = None, as_json: JsonFlag = False) -> None:
    """List each use of Continue: people whom the gate had denied on a guess."""
    with live_gate(memory) as gate:
        found = gate.continues(site)
    if as_json or not found:
        report(as_json, found, "Nobody has used Continue.")
        return
    rows = [(date_text(u["time"]), u["pattern"], u["denial_id"], u["user_agent"], u["site"]) for u in found]
    print_with_sites(f"Uses of Continue, newest first: {len(found):,}", ["time", "path", "denial", "User-Agent"], rows)
