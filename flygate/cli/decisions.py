"""What the gate has lately allowed and denied."""

from typing import TYPE_CHECKING, Annotated

import typer

from flygate.cli.memory import Memory, Site, live_gate
from flygate.cli.output import JsonFlag, date_text, print_lines, report

if TYPE_CHECKING:
    from flygate.web.admin.answers import Decision, Listed


def decisions(
    verdict: Annotated[str | None, typer.Option(metavar="allow|deny", help="Only passes, or only denials.")] = None,
    reason: Annotated[str | None, typer.Option(help="Only this reason, such as password-guessing.")] = None,
    client: Annotated[str | None, typer.Option(metavar="ADDR", help="An address, or a decision's client.")] = None,
    search: Annotated[str, typer.Option(help="Text to find in the path, User-Agent, explanation or id.")] = "",
    lesson: Annotated[str | None, typer.Option(metavar="ID", help="Only those that this lesson decided.")] = None,
    review: Annotated[
        str | None, typer.Option(metavar="novel|borderline", help="Those worth a look, one for each path.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="ISO 8601 (UTC by default) or seconds since 1970.")
    ] = None,
    limit: Annotated[int, typer.Option(help="Only the newest, up to 1,000.")] = 10,
    site: Site = None,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """List recent denials and a sample of recent passes, newest first."""
    from flygate.web.admin import inputs, reports

    about = {"verdict": verdict, "reason": reason, "client": client, "q": search, "lesson": lesson, "site": site}
    with inputs.validating():
        wanted = inputs.DecisionFilter.model_validate(about | {"review": review, "since": since, "limit": limit})
    with live_gate(memory) as gate:
        found = reports.decisions(gate, wanted).decisions
    if as_json or not found:
        report(as_json, [each.model_dump() for each in found], "No recent decision matches.")
        return
    print_lines(*(line for each in found for line in _describe(each)))


def lesson_in_words(lesson: "Listed") -> str:
    until = f", until {date_text(lesson.expires)}" if lesson.expires else ""
    note = f" Your note: {lesson.note}" if lesson.note else ""
    return f"You {lesson.kind}ed {lesson.description}{until}.{note}"


def _describe(decision: "Decision") -> list[str]:
    """In lines and not in a table, which would fold a path or an id that is to be copied."""
    is_shadowed = decision.verdict == "deny" and decision.enforced is False
    verdict = "would deny" if is_shadowed else decision.verdict
    where = f" on {decision.site}" if decision.site else ""
    lesson = [f"    {lesson_in_words(decision.decided_by)}"] if decision.decided_by else []
    return [
        f"{date_text(decision.time)} {verdict} {decision.method} {decision.pattern}{where} ({decision.reason})",
        f"    {decision.explanation}",
        *lesson,
        f"    id {decision.id}, client {decision.client}, {decision.user_agent or 'no User-Agent'}",
    ]
