"""The entry point, and the list of commands."""

import io
import sys
from typing import Annotated

import typer

from flygate.cli import (
    addresses,
    circuit,
    decisions,
    experiments,
    explain,
    exposures,
    lab,
    lessons,
    logs,
    serve,
    status,
    teach,
)
from flygate.errors import FlygateError
from flygate.text import printable

app = typer.Typer(
    help="Keep scanners off a website with a fruit fly's sense of smell.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(logs.replay)
app.command()(logs.learn)
app.command()(serve.serve)
app.command()(logs.anonymize)
app.command()(status.status)
app.command()(status.mode)
app.command()(decisions.decisions)
app.add_typer(exposures.app, name="exposures")
app.command()(exposures.continues)
app.command()(explain.explain)
app.command()(teach.punish)
app.command()(teach.reward)
app.command()(teach.forget)
app.command()(teach.groups)
app.command()(addresses.addresses)
app.add_typer(lessons.app, name="lessons")
app.add_typer(circuit.app, name="circuit")
lab.app.command()(experiments.experiments)
app.add_typer(lab.app, name="lab")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"flygate {version('flygate')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal's encoding may lack a letter in a path.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (FlygateError, OSError) as error:
        sys.exit(f"flygate: {printable(str(error), limit=2000)}")
