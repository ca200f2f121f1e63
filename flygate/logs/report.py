"""A replay's report as sentences and tables, for the terminal and the web page alike."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

Report = dict[str, Any]
GROUPS = {"reason": "By reason", "status": "By the site's answer", "category": "By category", "bot": "By robot"}


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def share(part: int, whole: int) -> str:
    """Never rounds a few requests to none, or most of them to all."""
    if 0 < part * 1000 < whole:
        return "<0.1%"
    return ">99.9%" if 0 < (whole - part) * 1000 < whole else f"{part / (whole or 1):.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def totals(report: Report) -> str:
    period = f" from {report['first']} to {report['last']}" if report["first"] else ""
    return (
        f"{counted(report['requests'], 'request')}{period}: {report['allowed']:,} allowed, "
        f"{report['denied']:,} denied ({share(report['denied'], report['requests'])})."
    )


def harm(report: Report) -> str:
    if not report["by_status"]:
        return "The log has no statuses, so the gate learned nothing, and wrong denials cannot be told from right ones."
    served = f"{counted(report['served'], 'request')} that the site served (2xx or 304)"
    if not report["served_denied"]:
        return f"Of {served}, none would have been denied."
    return (
        f"Of {served}, {report['served_denied']:,} would have been denied. "
        "Each is a reader turned away, a secret that the site gave out, or a page that answers to any path."
    )


def served_section(report: Report, most: int) -> Iterator[Section]:
    paths = report["served_denied_paths"][:most]
    rows = [(each["path"], each["requests"], each["status"], each["first"], each["explanation"]) for each in paths]
    if rest := report["served_denied"] - sum(each["requests"] for each in paths):
        rows.append(("(other paths)", rest, "", "", ""))
    if rows:
        yield Section("Denied, though the site served them", ("Path", "Requests", "Status", "First", "Why"), rows)


def count_sections(report: Report) -> Iterator[Section]:
    for name, title in GROUPS.items():
        rows = [
            (label, count["allowed"], count["denied"], share(count["denied"], count["allowed"] + count["denied"]))
            for label, count in report[f"by_{name}"].items()
        ]
        if rows:
            yield Section(title, (name.capitalize(), "Allowed", "Denied", "Share denied"), rows)
    if paths := [(each["path"], each["requests"]) for each in report["most_denied"]]:
        yield Section(
            "Most denied paths", ("Path", "Requests" if report["most_denied_is_exact"] else "At least"), paths
        )


def input_remarks(account: Report) -> Iterator[str]:
    if account["malformed"]:
        yield f"Skipped {counted(account['malformed'], 'malformed line')}:"
        yield from map("  {file}:{line}: {problem}: {text}".format_map, account["malformed_examples"])
    if account["server_messages"]:
        yield f"Skipped {counted(account['server_messages'], 'server message')}."
    yield from account["remarks"]
