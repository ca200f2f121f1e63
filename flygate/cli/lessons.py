"""The commands that list, undo, export and import lessons."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flygate.cli.memory import Memory, Site, gate_to_read, live_gate, pass_on
from flygate.cli.output import JsonFlag, date_text, print_table, report
from flygate.cli.teach import Force

if TYPE_CHECKING:
    from flygate.web.admin.answers import Listed

app = typer.Typer(help="List, undo, export and import lessons. Without a command, list them.")

Search = Annotated[str, typer.Option(help="Text to find in the pattern, the note or the id.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Only the newest. By default 100 in a table, and all as JSON.")]

TABLE_ROWS = 100


@app.callback(invoke_without_command=True)
def _lessons(
    context: typer.Context,
    search: Search = "",
    limit: Limit = None,
    site: Site = None,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    if not pass_on(context, search=search, limit=limit, site=site, memory=memory, as_json=as_json):
        list_lessons(search, limit, site, memory, as_json)


@app.command("list")
def list_lessons(
    search: Search = "", limit: Limit = None, site: Site = None, memory: Memory = None, as_json: JsonFlag = False
) -> None:
    """List the lessons, newest first. A site's include those for all sites."""
    from flygate.web.admin import reports, teaching

    gate = gate_to_read(memory)
    found = teaching.find_lessons(gate, search, site=site)
    default_limit = None if as_json else TABLE_ROWS
    shown = [reports.as_listed(gate, lesson) for lesson in found[: limit or default_limit]]
    if as_json or not shown:
        nothing = "No lesson matches." if search else "There are no lessons."
        report(as_json, [each.model_dump() for each in shown], nothing)
    else:
        header = ["id", "kind", "about", "given", "ends", "by", "note"]
        print_table(f"{len(shown):,} of {len(found):,} lessons, newest first", header, map(_row, shown))


def _row(lesson: "Listed") -> list[str]:
    overridden = lesson.overridden_by and f"overridden by {lesson.overridden_by}"
    end = "expired" if lesson.expired else overridden or date_text(lesson.expires)
    return [lesson.id, lesson.kind, lesson.description, date_text(lesson.time), end, lesson.author, lesson.note]


@app.command()
def undo(
    lesson_id: Annotated[str, typer.Argument(metavar="ID")], memory: Memory = None, as_json: JsonFlag = False
) -> None:
    """Leave the gate as if a lesson had never been given."""
    from flygate.web.admin import inputs, teaching

    with live_gate(memory) as gate, inputs.validating():
        answer = teaching.undo(gate, inputs.Undo(id=lesson_id))
    report(as_json, answer.model_dump(), f"Undid lesson {lesson_id}.", answer.explanation or "")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new file, or - for standard output.")] = Path("-"),
    site: Site = None,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the lessons as JSON Lines, oldest first."""
    from flygate.web.admin.transfer import export_lines

    held = gate_to_read(memory).lessons(site)
    if file == Path("-"):
        sys.stdout.buffer.writelines(export_lines(held))
        return
    with file.open("xb") as out:  # Never over another file: it may be the only backup, or the memory itself.
        try:
            out.writelines(export_lines(held))
            out.flush()
        except BaseException:
            file.unlink()
            raise
    report(as_json, {"exported": len(held)}, f"Lessons written to {file}: {len(held):,}.")


@app.command("import")
def import_lessons(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="JSON Lines, or - for standard input.")],
    force: Force = False,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """Add the lessons in a file: all of them or, after any error, none."""
    from flygate.web.admin.transfer import import_lines, read_lines

    lines = read_lines(file)
    with live_gate(memory, create=True) as gate:
        new = import_lines(gate, lines, force)
    report(as_json, {"read": len(lines), "imported": new}, f"Lessons read: {len(lines):,}. New: {new:,}.")
