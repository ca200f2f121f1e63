"""A report as sentences and tables, for the terminal and the web page, and for `replay` and `learn` alike."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from flygate.text import printable

Report = dict[str, Any]
FEW_SERVED = 200
HARMLESS_ROWS = 5
NAMED_LEAKS = 2  # in the headline
GROUPS = {
    "reason": "By reason",
    "site": "By site",
    "status": "By the site's answer",
    "category": "By category",
    "bot": "By robot",
}
# Who asked for something that the site served and the gate would have denied: a title, and what it means.
KINDS = {
    "people": ("Likely people who would have been denied", "Let them in before you switch on."),
    "robots": (
        "Robots and programs that would have been denied",
        "Some may be scanners that got an answer. Let in your own programs, and the robots that you want.",
    ),
    "exposures": ("Requests for leaked files that would have been denied", "This is what the gate is for."),
    "guessers": ("Password guessers that would have been denied", "Many sites answer a wrong password with 200."),
    "scanners": (
        "Scanners that would have been denied, though the site answered",
        "Mostly a page that answers to any path, or a redirect. No harm is done.",
    ),
    "punished": ("Denied by your own lessons, though the site answered", "You asked for these denials."),
}
# For one line of the terminal. Any other reason is shown with the gate's whole sentence.
BRIEF_REASONS = {
    "secret": "named a file of passwords, keys or data",
    "exposure": "asked for a leaked file",
    "smell": "looked like a scanner's guess",
    "foreign-stack": "asked for software that your site does not run",
    "doubted": "looked like one more guess, after some misses",
    "suspect": "came from a client that was caught scanning",
    "word-list": "came from a client that was trying a list of words",
    "password-guessing": "came from a client that kept failing to sign in",
}
MASKS = {
    "{id}": "any number or id",
    "[token]": "a hidden code",
    "[value]": "a hidden value",
    "[name]": "a hidden name",
    "[email]": "a hidden mailbox",
    "[ip]": "a hidden address",
    "[host]": "a hidden host",
    "[cut]": "the rest of a long path",
}
LEAK_ADVICE = "Remove what is not meant to be public, and change any password or key in it."
METHOD = (
    "A denial counts as a loss if your site served the request, or if a redirect or the page's own scripts show that "
    "it led somewhere. A likely person is a browser that followed a link on your site, loaded the page's styles or "
    "scripts, was signed in, or had been browsing. A client that mostly asked for what your site does not have is a "
    "scanner, whatever it calls itself."
)


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


class Askers(NamedTuple):
    """The denied paths of one kind of asker, and how many more requests are not listed."""

    kind: str
    title: str
    advice: str
    entries: list[Report]
    unlisted: int


def share(part: int, whole: int) -> str:
    """Never rounds a few requests to none, or most of them to all."""
    if 0 < part * 1000 < whole:
        return "<0.1%"
    return ">99.9%" if 0 < (whole - part) * 1000 < whole else f"{part / (whole or 1):.1%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def when(time: str | None) -> str:
    return time[:19].replace("T", " ") if time else ""


def conclusion(report: Report) -> Report:
    """`safe` and `safety` say whether to switch on. In `answer`, a leak comes before that."""
    safe, safety = whether_safe(report)
    headline = leak_headline(leaks(report))
    return {"safe": safe, "answer": f"{headline} {safety}".lstrip(), "safety": safety}


def whether_safe(report: Report) -> tuple[str, str]:
    people = report["by_asker"]["people"]
    robots = report["by_asker"]["robots"]
    if people["requests"]:
        who = counted(people["visitors"], "likely person", "likely people")
        what = counted(people["requests"], "request")
        return "no", f"It is not yet safe to switch on: {who} would have been denied {what}."
    if robots["requests"]:
        what = counted(robots["requests"], "request")
        return (
            "check",
            f"Check before you switch on: robots or programs would have lost {what} that your site answered.",
        )
    if report["served"] <= report["served_denied"]:
        cause = "no reader was served in it" if report["by_status"] else "it has no statuses"
        return "unknown", f"This log cannot tell whether it is safe to switch on, because {cause}."
    return "yes", "It is safe to switch on: no person or program in this log would have lost a page."


def caveats(report: Report) -> Iterator[str]:
    if report["safe"] == "yes" and report["served"] < FEW_SERVED:
        yield f"That rests on only {counted(report['served'], 'served request')}, so try a longer log too."
    if report["safe"] in ("no", "check") and not report["has_referers"]:
        yield "This log shows no Referers. A live gate sees them, and spares visitors who followed a link."


def totals(report: Report) -> str:
    period = f" {days(report['first'], report['last'])}" if report["first"] else ""
    return (
        f"{counted(report['requests'], 'request')}{period}: {report['allowed']:,} allowed, "
        f"{report['denied']:,} denied ({share(report['denied'], report['requests'])})."
    )


def days(first: str, last: str) -> str:
    return f"on {first[:10]}" if first[:10] == last[:10] else f"from {first[:10]} to {last[:10]}"


def denials_by_reason(report: Report) -> list[tuple[int, str, str]]:
    """Each count with its reason and what that means, the largest first."""
    counts = [(each["denied"], reason) for reason, each in report["by_reason"].items() if each["denied"]]
    meanings = report["reasons"] | BRIEF_REASONS
    return [(count, reason, meanings[reason]) for count, reason in sorted(counts, reverse=True)]


def leaks(report: Report) -> list[Report]:
    return [each for each in report["exposures"] if each["state"] != "public"]


def leak_headline(found: list[Report]) -> str:
    """Names the first, which are the worst. Empty if there are none."""
    confirmed = [each for each in found if each["confirmed"]]
    suspected = [each for each in found if not each["confirmed"]]
    if suspected and not confirmed and not any(each["names_secret"] for each in suspected):
        return f"Your site gave scanners {naming(suspected)}, which may not be meant for them."
    claims = [f"is leaking {naming(confirmed)}"] if confirmed else []
    if suspected:
        claims.append(f"may have leaked {naming(suspected)}")
    return f"Your site {', and '.join(claims)}." if claims else ""


def naming(found: list[Report]) -> str:
    *names, last = (printable(each["site"] + each["path"], 60) for each in found[:NAMED_LEAKS])
    if len(found) > NAMED_LEAKS:
        names.append(last)
        last = counted(len(found) - NAMED_LEAKS, "other file")
    return f"{', '.join(names)} and {last}" if names else last


def certainty(leak: Report) -> str:
    return "confirmed" if leak["confirmed"] else "suspected"


def leak_story(leak: Report) -> str:
    """What it is, who got it, and what came of fetching it."""
    if leak["count"]:
        period = f" {days(leak['first'], leak['last'])}" if leak["first"] else ""
        times = "once" if leak["count"] == 1 else f"{leak['count']:,} times"
        served = f"served {times}{period}"
    else:
        served = "the gate has seen nobody get it"
    return "; ".join(filter(None, [leak["what"], served, leak["fetch"]]))


def denied_entries(report: Report, kind: str) -> list[Report]:
    entries = report["served_denied_paths"] + report["followed_denied_paths"]
    return sorted((entry for entry in entries if entry["asker"] == kind), key=lambda entry: -entry["requests"])


def request_line(entry: Report) -> str:
    return f"{entry['method']} {entry['site']}{entry['logged_path']}"


def askers(report: Report, most: int) -> Iterator[Askers]:
    for kind, (title, advice) in KINDS.items():
        listed = denied_entries(report, kind)[: HARMLESS_ROWS if kind in ("scanners", "guessers") else most]
        if listed and kind != "exposures":
            unlisted = report["by_asker"][kind]["requests"] - sum(entry["requests"] for entry in listed)
            yield Askers(kind, title, advice, listed, unlisted)


def legend(paths: Iterable[str]) -> Iterator[str]:
    """What the masks in these paths stand for."""
    text = " ".join(paths)
    if used := [f"{mask} is {meaning}" for mask, meaning in MASKS.items() if mask in text]:
        yield f"In these paths, {', '.join(used)}."


def all_paths(report: Report) -> Iterator[str]:
    yield from (each["path"] for each in report["exposures"] + report["most_denied"])
    yield from (each["logged_path"] for each in report["served_denied_paths"] + report["followed_denied_paths"])


def finding_sections(report: Report, most: int) -> Iterator[Section]:
    if found := leaks(report):
        rows = [(each["site"] + each["path"], certainty(each), leak_story(each)) for each in found]
        yield Section("Leaks, the worst first", ("Path", "Certainty", "What is known"), rows)
    for each in askers(report, most):
        denials = [
            (request_line(e), e["requests"], e["visitors"], e["status"], e["user_agent"], e["evidence"], e["reason"])
            for e in each.entries
        ]
        if each.unlisted:
            denials.append(("(other paths)", each.unlisted, "", "", "", "", ""))
        header = "Request", "Requests", "Visitors", "Status", "First asked by", "That visitor", "Denied as"
        yield Section(f"{each.title}. {each.advice}", header, denials)


def count_sections(report: Report) -> Iterator[Section]:
    for name, title in GROUPS.items():
        header = [name.capitalize(), "Allowed", "Denied"]
        rows = [[label, count["allowed"], count["denied"]] for label, count in report[f"by_{name}"].items()]
        header.append("Meaning" if name == "reason" else "Share denied")
        for row in rows:
            row.append(report["reasons"][row[0]] if name == "reason" else share(row[2], row[1] + row[2]))
        if rows:
            yield Section(title, header, rows)
    if paths := [(each["path"], each["requests"]) for each in report["most_denied"]]:
        count = "Requests" if report["most_denied_is_exact"] else "At least"
        yield Section("Most denied paths", ("Path", count), paths)


def notes(report: Report) -> Iterator[str]:
    yield METHOD
    yield from legend(all_paths(report))
    if own := report["own_requests"]:
        yield f"{counted(own, 'request')} to flygate itself, which it never judges, counted as allowed-path."
    if report["untimed"]:
        yield f"{counted(report['untimed'], 'request')} had no time. The gate took them to be about a second apart."
    options = printable(shlex.join(option_words(report["options"])), 2000)
    yield f"Options: {options or 'the defaults'}"


def option_words(options: Report) -> list[str]:
    words = []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if value is False:
            words.append(f"--no-{flag}")
        elif value and value is not True:
            words += [f"--{flag}", value]
    return words


def input_remarks(account: Report, examples: int | None = None) -> Iterator[str]:
    if account["malformed"]:
        yield f"Skipped {counted(account['malformed'], 'malformed line')}:"
        yield from map("  {file}:{line}: {problem}: {text}".format_map, account["malformed_examples"][:examples])
    if account["server_messages"]:
        yield f"Skipped {counted(account['server_messages'], 'server message')}."
    yield from account["remarks"]
