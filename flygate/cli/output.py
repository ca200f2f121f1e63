"""What all commands share: the `--json` flag, printing and progress bars."""

import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from flygate.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(value: object) -> None:
    import msgspec

    encoded = msgspec.json.encode(value, enc_hook=lambda numpy_value: numpy_value.tolist())
    print(msgspec.json.format(encoded, indent=2).decode())


def print_lines(*lines: str) -> None:
    print("\n".join(printable(line, 2000) for line in lines))


def report(as_json: bool, value: object, *lines: str) -> None:
    """Print `value` as JSON, or else the lines."""
    if as_json:
        print_json(value)
    else:
        print_lines(*lines)


def date_text(time: float | None) -> str:
    return "" if time is None else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%MZ}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose cells stay text: no markup and no control characters."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)
    console.print(title, style="bold")
    console.print(table)


def print_with_sites(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Each row ends with its site. That column is left out if all are the default site's."""
    if any(row[-1] for row in rows):
        print_table(title, [*header, "site"], rows)
    else:
        print_table(title, header, (row[:-1] for row in rows))


def progress_bar() -> "Progress":
    """A progress display on standard error, which leaves nothing behind."""
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
