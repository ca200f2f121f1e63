"""The commands that teach the gate, and make it forget."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from flygate.cli.memory import Memory, gate_to_read, is_missing, live_gate
from flygate.cli.output import JsonFlag, date_text, print_json, print_table, report
from flygate.errors import InputError
from flygate.text import printable

if TYPE_CHECKING:
    from flygate.web.admin.answers import Taught

Paths = Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="One lesson for each.")]
Robot = Annotated[str | None, typer.Option("--user-agent", help="Robots' names. With a path, they are not learned.")]
Clients = Annotated[
    list[str] | None, typer.Option("--client", metavar="ADDR", help="An address or a network. Repeatable.")
]
Groups = Annotated[
    list[str] | None, typer.Option("--group", metavar="NAME", help="One of `flygate groups`. Repeatable.")
]
ForSite = Annotated[str | None, typer.Option(metavar="HOST", help="The lesson's site. By default all sites.")]
Note = Annotated[str, typer.Option(help="Why, for whoever reads the lesson later.")]
Expires = Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601 (UTC by default) or seconds since 1970.")]
ExpiresIn = Annotated[float | None, typer.Option(metavar="SECONDS", help="How long the lesson lasts.")]
Force = Annotated[bool, typer.Option("--force", help="Teach it even if it does more than it seems to.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]


@contextmanager
def _naming_the_option() -> Iterator[None]:
    """For a subject that was given as another kind of thing, such as an address as a path."""
    from flygate.gate import MisplacedError

    try:
        yield
    except MisplacedError as error:
        option = error.field.replace("_", "-")
        value = shlex.quote(error.value) if error.value else "NETWORK"
        raise InputError(f"{error}. Did you mean --{option} {value}?") from None


def _teaching_command(kind: Literal["punish", "reward"], summary: str) -> Any:
    def command(
        paths: Paths = None,
        user_agent: Robot = None,
        clients: Clients = None,
        groups: Groups = None,
        site: ForSite = None,
        note: Note = "",
        expires: Expires = None,
        expires_in: ExpiresIn = None,
        force: Force = False,
        dry_run: DryRun = False,
        memory: Memory = None,
        as_json: JsonFlag = False,
    ) -> None:
        from flygate.web.admin import inputs, teaching

        subjects: list[dict[str, str | None]] = [{"path": path, "user_agent": user_agent} for path in paths or ()]
        if user_agent and not paths:
            subjects.append({"user_agent": user_agent})
        subjects += [{"client": client} for client in clients or ()]
        subjects += [{"group": group} for group in groups or ()]
        terms = {"site": site, "note": note, "expires": expires, "expires_in": expires_in}
        with inputs.validating():
            lessons = [inputs.NewLesson.model_validate(subject | terms) for subject in subjects or [{}]]
        is_fresh = dry_run and is_missing(memory)
        opened = nullcontext(gate_to_read(memory)) if is_fresh else live_gate(memory, create=not dry_run)
        with opened as gate, _naming_the_option():
            taught = teaching.teach(gate, kind, lessons, inputs.Flags(dry_run=dry_run, force=force), author="cli")
        report_taught(taught, as_json)

    command.__name__ = kind
    command.__doc__ = summary
    return command


punish = _teaching_command("punish", "Deny a path and its lookalikes, a robot, a group of robots, or a network.")
reward = _teaching_command("reward", "Let in a path, a robot, a group of robots, or a network.")


def forget(
    client: Annotated[
        str | None, typer.Argument(metavar="[CLIENT]", help="An address, or a decision's client.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that was self-taught. Lessons stay.")] = False,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """Drop one client's record and lift its hold, or drop all that the gate taught itself."""
    from flygate.web.admin import inputs, teaching

    with inputs.validating():
        what = inputs.Forget(client=client, all=everything)
    with live_gate(memory) as gate:
        answer = teaching.forget(gate, what)
    done = "Forgot all that was self-taught. Lessons stay." if everything else f"Forgot the record of {client}."
    report(as_json, answer.model_dump(), done if answer.found else f"The gate has no record of {client}.")


def groups(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="List this group's robots.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the groups of robots that `--group` takes."""
    from flygate.gate import group_name
    from flygate.web.admin import reports

    found = {group.name: group for group in reports.groups().groups}
    if name:
        group = found[group_name(name)]
        report(as_json, group.model_dump(), *group.robots)
    elif as_json:
        print_json([group.model_dump() for group in found.values()])
    else:
        rows = [(group.name, len(group.robots), group.description) for group in found.values()]
        print_table("Groups of robots", ["name", "robots", "what they are"], rows)


def report_taught(taught: list["Taught"], as_json: bool) -> None:
    answers = [each.model_dump() for each in taught]
    report(as_json, answers if len(answers) > 1 else answers[0], *chain.from_iterable(map(_account, taught)))
    for warning in dict.fromkeys(warning for each in taught for warning in each.warnings):
        print(f"flygate: {printable(warning, 2000)}", file=sys.stderr)


def _account(taught: "Taught") -> Iterator[str]:
    subject = taught.description + (f", until {date_text(taught.expires)}" if taught.expires else "")
    if taught.dry_run:
        yield f"Would {taught.kind} {subject}."
    else:
        done = f"Already {taught.kind}ed" if taught.repeated else f"{taught.kind.capitalize()}ed"
        yield f"{done} {subject}. Undo it with: flygate lessons undo {taught.id}"
    yield from (f"  overrides lesson {earlier}" for earlier in taught.overrides)
    force = "needs --force" if taught.dry_run else "forced"
    yield from (f"  {force}: {conflict}" for conflict in taught.conflicts)
    yield from (f"  would {r.would}: {r.site}{r.pattern} ({r.user_agent})" for r in taught.recent_requests)
