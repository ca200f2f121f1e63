"""A replay's report as one web page, with no scripts and nothing to fetch."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

from flygate.logs.report import Report, Section, count_sections, harm, input_remarks, served_section, share, totals
from flygate.logs.times import iso_time
from flygate.text import printable

UNITS = {"day": 86_400, "hour": 3600, "minute": 60}
MAX_SERVED_ROWS = 1000
MAX_FILE_NAMES = 5


def render(report: Report) -> str:
    names = [file["name"] for file in report["files"]]
    more = f" and {len(names) - MAX_FILE_NAMES:,} more" if len(names) > MAX_FILE_NAMES else ""
    return Template(files(__package__).joinpath("page.html").read_text("utf-8")).substitute(
        files=text(", ".join(names[:MAX_FILE_NAMES]) + more),
        totals=text(totals(report)),
        requests=f"{report['requests']:,}",
        denied=f"{report['denied']:,}",
        denied_share=text(share(report["denied"], report["requests"])),
        served_denied=f"{report['served_denied']:,}" if report["by_status"] else "unknown",
        mood="good" if report["by_status"] and not report["served_denied"] else "bad",
        harm=text(harm(report)),
        served=tables(served_section(report, MAX_SERVED_ROWS)),
        timeline=timeline(report) if report["timeline"] else "",
        counts=tables(count_sections(report)),
        remarks="\n".join(map(text, input_remarks(report))),
    )


def text(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else escape(printable(str(value), 1000))


def tables(sections: Iterable[Section]) -> str:
    return "\n".join(map(table, sections))


def table(section: Section) -> str:
    has_bars = section.header[1] == "Allowed"
    kinds = [' class="number"' if isinstance(cell, int) or str(cell)[-1:] == "%" else "" for cell in section.rows[0]]
    kinds[0] = ' class="name"'
    lines = ["".join(f"<th{kind}>{text(name)}</th>" for kind, name in zip(kinds, section.header, strict=True))]
    for row in section.rows:
        cells = "".join(f"<td{kind}>{text(cell)}</td>" for kind, cell in zip(kinds, row, strict=True))
        lines.append(cells + (bar(row[1], row[2]) if has_bars else ""))
    rows = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return f'<section><h2>{text(section.title)}</h2><div class="scroll"><table>{rows}</table></div></section>'


def bar(allowed: object, denied: object) -> str:
    parts = f'<i class="denied" style="flex:{denied}"></i><i class="allowed" style="flex:{allowed}"></i>'
    return f'<td><div class="bar">{parts}</div></td>'


def timeline(report: Report) -> str:
    bars, step = report["timeline"], report["timeline_step"]
    places = [round((iso_time(each["start"]) - iso_time(bars[0]["start"])) / step) for each in bars]
    peak = max(each["allowed"] + each["denied"] for each in bars)
    shapes = "".join(
        f"<g><title>{each['start']}: {each['allowed']:,} allowed, {each['denied']:,} denied</title>"
        f'<rect class="allowed" x="{place}.1" width=".8" y="{peak - each["allowed"]}" height="{each["allowed"]}"/>'
        f'<rect class="denied" x="{place}.1" width=".8" y="{peak - each["allowed"] - each["denied"]}" '
        f'height="{each["denied"]}"/></g>'
        for place, each in zip(places, bars, strict=True)
    )
    unit, seconds = next((unit, seconds) for unit, seconds in UNITS.items() if step >= seconds)
    period = unit if step == seconds else f"{step // seconds} {unit}s"
    return (
        f"<section><h2>Requests per {period}</h2>"
        f'<p class="axis"><span>{peak:,} at most</span>'
        '<span><i class="allowed"></i> allowed <i class="denied"></i> denied</span></p>'
        f'<svg role="img" aria-label="Allowed and denied requests over time" viewBox="0 0 {places[-1] + 1} {peak}" '
        f'preserveAspectRatio="none">{shapes}</svg>'
        f'<p class="axis"><span>{report["first"]}</span><span>{report["last"]}</span></p></section>'
    )
