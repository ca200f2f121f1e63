"""How a command reaches a gate: through its memory, which the workers follow within a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flygate.errors import InputError
from flygate.memory.ledger import DEFAULT_LOCATION, IN_PROCESS
from flygate.text import printable

if TYPE_CHECKING:
    from flygate.gate import Gate

Memory = Annotated[
    str | None, typer.Option(help=f"A SQLite path or a redis:// URL. By default FLYGATE_MEMORY, or {DEFAULT_LOCATION}.")
]
Site = Annotated[str | None, typer.Option(metavar="HOST", help="Only this site, or '' for the default one.")]


def location_of(memory: str | None) -> str:
    from flygate.gate import setting

    return setting("memory", memory, DEFAULT_LOCATION)


def is_missing(memory: str | None) -> bool:
    location = location_of(memory)
    return "://" not in location and not Path(location).expanduser().exists()


def gate_to_read(memory: str | None) -> "Gate":
    """A copy, which neither creates nor changes a memory."""
    from flygate.gate import Gate, setting

    if not setting("memory", memory) and is_missing(memory):
        print(f"flygate: there is no memory at {DEFAULT_LOCATION}, so this is a fresh gate.", file=sys.stderr)
        memory = IN_PROCESS
    return Gate.copy_of(location_of(memory))


@contextmanager
def live_gate(memory: str | None, create: bool = False) -> Iterator["Gate"]:
    """A gate on the memory itself, which can teach, and can read the workers' reports."""
    from flygate.gate import Gate

    location = location_of(memory)
    if location == IN_PROCESS:
        raise InputError(f"{IN_PROCESS} lives inside one process, so a command cannot reach it. Use the admin API")
    is_new = is_missing(memory)
    if is_new and not create:
        raise InputError(f"there is no memory at {location}. Name the gate's with --memory")
    with Gate(memory=location, background=False) as gate:
        if is_new:
            print(f"flygate: started a new memory at {printable(gate.location, 4096)}", file=sys.stderr)
        yield gate


def pass_on(context: typer.Context, **options: object) -> bool:
    """Whether a subcommand follows. Options before it count as its own, or it would quietly use another memory."""
    if context.invoked_subcommand:
        context.default_map = {context.invoked_subcommand: options}
    return bool(context.invoked_subcommand)
