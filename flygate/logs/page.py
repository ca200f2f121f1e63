"""A replay's report as one web page, with no scripts and nothing to fetch."""

import functools
import math
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup

from flygate.logs import report as words
from flygate.logs.report import Report
from flygate.logs.times import DAY, iso_time
from flygate.text import printable

UNITS = {"day": DAY, "hour": 3600, "minute": 60}
MAX_ROWS = 200  # of each kind; the JSON has more
MAX_TICKS = 5
WEEKS = [7 * DAY << doubling for doubling in range(14)]
TICK_SECONDS = (60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, DAY, 2 * DAY, 4 * DAY, *WEEKS)


@functools.cache
def _template() -> Template:
    environment = Environment(autoescape=True, finalize=shown, undefined=StrictUndefined, trim_blocks=True)
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))


def render(report: Report) -> str:
    return _template().render(
        report=report, words=words, max_rows=MAX_ROWS, chart=chart(report) if report["timeline"] else None
    )


def shown(value: object) -> object:
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.2f}"
    return value if isinstance(value, Markup) else printable(str(value), 2000)


def tick_spelling(span: float, tick: int) -> str:
    if span <= DAY:
        return "%H:%M"
    if tick < DAY:
        return "%d %b %H:%M"
    return "%d %b" if span < 300 * DAY else "%b %Y"


def chart(report: Report) -> Report:
    """Places are percentages of the plot, so that it can take any width while its labels keep their size."""
    bars = report["timeline"]
    step = report["timeline_step"]
    begin = iso_time(bars[0]["start"])
    span = iso_time(bars[-1]["start"]) + step - begin
    peak = max(bar["allowed"] + bar["denied"] for bar in bars)
    rise = next(n * 10**power for power in range(19) for n in (1, 2, 5) if n * 10**power * MAX_TICKS >= peak)
    top = math.ceil(peak / rise) * rise
    tick = next(seconds for seconds in TICK_SECONDS if seconds >= step and seconds * MAX_TICKS > span)
    spelling = tick_spelling(span, tick)
    unit, seconds = next((unit, seconds) for unit, seconds in UNITS.items() if step >= seconds)
    return {
        "period": unit if step == seconds else f"{step // seconds} {unit}s",
        "days": " to ".join(dict.fromkeys(bar["start"][:10] for bar in (bars[0], bars[-1]))),
        "width": 80 * step / span,
        "bars": [
            bar
            | {
                "x": 100 * (iso_time(bar["start"]) - begin + step / 10) / span,
                "allowed_height": 100 * bar["allowed"] / top,
                "denied_height": 100 * bar["denied"] / top,
            }
            for bar in bars
        ],
        "levels": [(100 - 100 * level / top, level) for level in range(0, top + 1, rise)],
        "ticks": [
            (100 * (time - begin) / span, datetime.fromtimestamp(time, UTC).strftime(spelling).rsplit(" ", 1))
            for time in range(math.ceil(begin / tick) * tick, int(begin + span) + 1, tick)
        ],
    }
