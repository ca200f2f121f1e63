"""Times as servers and spreadsheets spell them. Without a zone they are UTC."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter

from flygate.errors import FlygateError

DAY = 86_400
LATEST = 7_258_118_400  # the year 2200
SPREADSHEET_DAYS_TO_1970 = 25_569
EPOCH = datetime(1970, 1, 1)
NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
DAY_AND_MONTH = re.compile(r"(?<![\d/-])(\d\d?)([/-])(\d\d?)\2(\d{4}|\d\d)(?![\d/-])")
TIME_OF_DAY = re.compile(r"(?: @)?[ T](\d\d?:\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([AaPp])\.?[Mm]\.?)?")


class AmbiguousDate(FlygateError):
    """A date such as 01/02/2026, in a file that does not show which number is the month."""


def iso_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return checked(moment.timestamp() if moment.tzinfo else (moment - EPOCH).total_seconds())


def common_log_time(text: str) -> float:
    """Read `29/Jan/2025:00:09:32 +0000`."""
    seconds, _, zone = text[18:].partition(" ")
    if not 0 <= (second := float(seconds)) < 61:
        raise ValueError("no time of day")
    return midnight(text[:11], zone) + since_midnight(text[12:17]) + second


@lru_cache(4096)
def since_midnight(hour_and_minute: str, half: str = "") -> int:
    """`half` is the A or P of a twelve-hour clock."""
    hour, minute = map(int, hour_and_minute.split(":"))
    if not (0 <= hour <= 24 and 0 <= minute < 60):
        raise ValueError("no time of day")
    if half:
        hour = hour % 12 + (12 if half in "Pp" else 0)
    return hour * 3600 + minute * 60


def numeric_time(number: float) -> float:
    """Read a spreadsheet's day number, or a Unix time in any unit from seconds to nanoseconds."""
    if 30_000 < number < 80_000:
        return round((number - SPREADSHEET_DAYS_TO_1970) * DAY, 3)
    for unit in (1, 1e3, 1e6):
        if number < LATEST * unit:
            return checked(number / unit)
    return checked(number / 1e9)


def checked(seconds: float) -> float:
    if not 0 <= seconds < LATEST:
        raise ValueError("the time is out of range")
    return seconds


def spell(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


@lru_cache(1024)
def midnight(date: str, zone: str = "", day_first: bool = False) -> float:
    from dateutil import parser

    if len(date) + len(zone) > 60 or len(re.findall(r"\d+|[A-Za-z]{3,}", date)) < 3:
        raise ValueError("no date")
    # dateutil reads GMT+2 as POSIX does, with the sign reversed; people do not.
    zone = re.sub(r"(?:GMT|UTC)(?=[+-])", "", zone)
    try:
        moment = parser.parse(f"{date} 00:00:00 {zone}", dayfirst=day_first, tzinfos=zone_offset)
    except OverflowError as error:
        raise ValueError("no date") from error
    return iso_time(moment.isoformat())


def zone_offset(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError(f"the zone {name} has several meanings; write an offset such as +02:00")
    return offset or 0


class TableTimes:
    """Reads one table's time cells. `is_day_first` is asked, once, if a date needs it."""

    def __init__(self, is_day_first: Callable[[str], bool]) -> None:
        self._is_day_first = is_day_first
        self._day_first: bool | None = None
        self._midnight = lru_cache(1024)(self._read_date)

    def read_all(self, cells: Sequence[str]) -> list[float]:
        with suppress(ValueError):
            moments = list(map(datetime.fromisoformat, cells))
            if all(map(attrgetter("tzinfo"), moments)):
                times = list(map(datetime.timestamp, moments))
                checked(min(times))
                checked(max(times))
                return times
        return list(map(self.read, map(str.strip, cells)))

    def read(self, text: str) -> float:
        if text[:1] == "[":
            text = text.strip("[]")
        if text[4:5] == "-":
            try:
                return iso_time(text)
            except ValueError:
                pass
        date, _, clock = text.partition(" ")
        if 6 < len(clock) < 9 and clock[-6::3] == "::":  # the commonest shape, read without a regex
            return self._midnight(date, "") + since_midnight(clock[:-3]) + int(clock[-2:])
        if text[6:12:5] == "/:":
            return common_log_time(text)
        if ":" not in text and NUMBER.fullmatch(text):
            return numeric_time(float(text.replace(",", ".")))
        parts = TIME_OF_DAY.split(text, 1)
        if len(parts) == 1:
            return self._midnight(text, "")
        date, minute, second, half, zone = parts
        return (
            self._midnight(date, zone)
            + since_midnight(minute, half)
            + (float(second.replace(",", ".")) if second else 0)
        )

    def _read_date(self, date: str, zone: str) -> float:
        if not DAY_AND_MONTH.search(date):
            return midnight(date, zone, day_first=bool(re.match(r"\d\d?\.", date)))
        if self._day_first is None:
            self._day_first = self._is_day_first(date)
        return midnight(date, zone, self._day_first)


def shown_day_first(cells: Iterable[str]) -> bool | None:
    """Whether a column's dates put the day first, or None if they do not show it."""
    firsts = set()
    seconds = set()
    for cell in cells:
        if date := DAY_AND_MONTH.search(cell):
            first = int(date[1])
            second = int(date[3])
            if max(first, second) > 12:
                return first > 12
            firsts.add(first)
            seconds.add(second)
    if len(firsts) != len(seconds):  # A log runs from day to day, not from month to month.
        return len(firsts) > len(seconds)
    return True if len(firsts) == 1 and firsts == seconds else None
