"""A report as lines for the terminal: on about one screen, and ending with what to do next."""

from collections.abc import Iterable, Iterator, Sequence

from flygate.logs import report as words
from flygate.logs.report import Report
from flygate.text import printable

ROWS = 3  # of leaks, and of denied paths
MAX_PATH = 60  # characters
INDENT = "  "


def leak_lines(report: Report) -> Iterator[str]:
    leaks = words.leaks(report)
    if not leaks:
        return
    yield words.leak_headline(leaks)
    rows = [
        (words.certainty(each), shown(each["site"] + each["path"]), words.leak_story(each)) for each in leaks[:ROWS]
    ]
    yield from columns(rows)
    if len(leaks) > ROWS:
        yield f"{INDENT}and {len(leaks) - ROWS:,} more"
    yield words.LEAK_ADVICE
    yield ""


def summary(report: Report) -> Iterator[str]:
    yield from leak_lines(report)
    yield report["safety"]
    kind = "people" if report["safe"] == "no" else "robots"
    entries = words.denied_entries(report, kind)[:ROWS]
    yield from columns([(f"{each['requests']:,} ×", shown(words.request_line(each)), why(each)) for each in entries])
    if unlisted := report["by_asker"][kind]["requests"] - sum(each["requests"] for each in entries):
        yield f"{INDENT}and {words.counted(unlisted, 'more request')}"
    yield from words.caveats(report)
    yield from words.legend(
        [*(each["logged_path"] for each in entries), *(e["path"] for e in words.leaks(report)[:ROWS])]
    )
    yield ""
    yield words.totals(report)
    denials = words.denials_by_reason(report)
    width = max((len(f"{count:,}") for count, _, _ in denials), default=0)
    yield from columns([(f"{count:{width},}", reason, meaning) for count, reason, meaning in denials])


def closing(report: Report) -> Iterator[str]:
    for step in report["next_steps"]:
        yield step["purpose"]
        yield from (INDENT + command for command in step["commands"])


def why(entry: Report) -> str:
    if entry["asker"] == "people":
        asker = f"the visitor {entry['evidence']}"
    else:
        asker = f"asked by {shown(entry['user_agent']) or 'a client with no User-Agent'}"
    return f"{asker}; denied as {entry['reason']}"


def shown(path: str) -> str:
    return printable(path, MAX_PATH)


def columns(rows: Sequence[Sequence[str]]) -> Iterable[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [INDENT + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
