"""Why the gate would allow or deny a request, and why it denied one."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flygate.cli.decisions import lesson_in_words
from flygate.cli.memory import Memory, gate_to_read, location_of
from flygate.cli.output import JsonFlag, date_text, print_json, print_lines, print_table, report
from flygate.errors import InputError
from flygate.memory.ledger import LIMITS

if TYPE_CHECKING:
    from flygate.web.admin.answers import Explanation, Listed


def explain(
    path: Annotated[str | None, typer.Argument(metavar="[PATH]", help="A path or a whole URL.")] = None,
    denial: Annotated[str | None, typer.Option("--id", help="Instead, look up the id that a denial showed.")] = None,
    user_agent: Annotated[
        str, typer.Option(help="The request's User-Agent. By default none, which smells of a scanner.")
    ] = "",
    method: Annotated[str, typer.Option(help="The request's method.")] = "GET",
    client: Annotated[str, typer.Option(metavar="ADDR", help="Use the record of this address or visitor.")] = "",
    site: Annotated[str | None, typer.Option(metavar="HOST", help="By default the URL's, or the default site.")] = None,
    memory: Memory = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what the gate would do with a request, and why."""
    if denial and path is None:
        return _report_denial(denial, memory, as_json)
    if denial or path is None:
        raise InputError("explain takes either a PATH or --id")
    from flygate.web.admin import inputs, teaching

    with inputs.validating():
        question = inputs.Question(path=path, user_agent=user_agent, method=method, client=client, site=site)
    answer = teaching.explain(gate_to_read(memory), question)
    return print_json(answer.model_dump()) if as_json else _print_explanation(answer, user_agent)


def _print_explanation(answer: "Explanation", user_agent: str) -> None:
    from flygate.web.denial.notices import in_words

    where = f" on {answer.site}" if answer.site else ""
    verdict = f"{answer.verdict} {answer.pattern}{where} ({answer.reason})"
    missing = "Referer or cookie" if user_agent else "User-Agent, Referer or cookie"
    client = f"Client: {answer.client['standing']}, with no {missing}."
    causes = _lesson_lines(answer.decided_by) if answer.decided_by else [answer.explanation]
    if answer.caveat:
        causes.append(answer.caveat)
    if answer.retry_after:
        causes.append(f"The hold ends in {in_words(answer.retry_after)}. `flygate forget ADDRESS` lifts it.")
    print_lines(*dict.fromkeys([verdict, answer.sentence, *causes]), client, "")
    title = f"Score {answer.score:+.2f}, against a threshold of {answer.threshold:+.2f}"
    if answer.certain:
        title += ". It did not decide, since the answer is certain"
    print_table(title, ["term", "share"], [(term.label, f"{term.share:+.2f}") for term in answer.terms])
    if answer.whiffs:
        whiffs = [(w.text, w.kind, w.memory, f"{w.response:+.2f}") for w in answer.whiffs]
        print_table("How the fly smells it", ["whiff", "kind", "strongest memory", "MBON response"], whiffs)


def _find_denial(quoted: str, memory: str | None) -> dict[str, Any]:
    from flygate.memory.location import open_store
    from flygate.web.admin.inputs import denial_id_in

    reference = denial_id_in(quoted)
    with closing(open_store(location_of(memory), create=False)) as store:
        for entry in store.scan("denial", LIMITS["denial"]):
            if entry.key == reference:
                return dict(entry.value)
    raise InputError(f"no denial has the id {reference}. The memory keeps only the newest")


def _report_denial(quoted: str, memory: str | None, as_json: bool) -> None:
    found = _find_denial(quoted, memory)
    done = "Let through by shadow mode, but judged a denial," if found.get("enforced") is False else "Denied"
    where = f" on {found['site']}" if found.get("site") else ""
    request = f"{found['method']} {found['pattern']}{where} by {found['user_agent']}, client {found['client']}"
    headline = f"{done} {date_text(found['time'])} ({found['reason']}): {request}"
    report(as_json, found, headline, *_causes_of_denial(found, memory))


def _causes_of_denial(found: dict[str, Any], memory: str | None) -> list[str]:
    """Only a lesson's words need a gate, which is slow to start."""
    if found.get("retry_after"):
        return [found["explanation"], f"Lift the hold with: flygate forget {found['client']}"]
    if not found.get("lesson"):
        return [found["explanation"]]
    from flygate.web.admin.reports import deciding_lesson

    lesson = deciding_lesson(gate_to_read(memory), found["lesson"])
    return [found["explanation"], *(_lesson_lines(lesson) if lesson else ["That lesson has been undone."])]


def _lesson_lines(lesson: "Listed") -> list[str]:
    return [lesson_in_words(lesson), f"Undo it with: flygate lessons undo {lesson.id}"]
