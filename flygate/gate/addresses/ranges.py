"""The address ranges that robots' operators publish, from files."""

import logging
import os
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from flygate.errors import InputError
from flygate.gate.addresses.networks import Networks
from flygate.gate.request.agents import robot_name
from flygate.gate.tuning import READ_RANGES_EVERY

# Bytes. Published files have some tens of thousands.
MAX_FILE_SIZE = 16 << 20

# What owners and published files call a robot, and what it calls itself.
FULL_NAMES = {"adsbot": "adsbot-google", "storebot": "storebot-google", "searchbot": "oai-searchbot"}
# Google publishes one file for each family of its robots.
_COMMON_CRAWLERS = ("googlebot", "storebot-google", "googleother", "google-inspectiontool")
_FAMILIES = {
    "googlebot": _COMMON_CRAWLERS,
    "common-crawlers": _COMMON_CRAWLERS,
    "special-crawlers": ("adsbot-google", "mediapartners-google", "apis-google"),
}

RangeFiles = Mapping[str, str | os.PathLike[str]] | Iterable[object]

logger = logging.getLogger("flygate")


class _Prefix(msgspec.Struct):
    ipv4: str = msgspec.field(default="", name="ipv4Prefix")
    ipv6: str = msgspec.field(default="", name="ipv6Prefix")


class _Published(msgspec.Struct):
    prefixes: list[_Prefix]


class RangeFile:
    """A robot's networks, or a family's: the JSON that Google and Bing publish, or one network on each line."""

    def __init__(self, robot: str, path: str) -> None:
        words = robot_name(robot)
        if len(words) != 1 or "-" in words:
            raise InputError(f"robot_ranges: '{robot}' is not one robot's name. Write it as googlebot={path}")
        (name,) = words
        self.robots = _FAMILIES.get(name) or (FULL_NAMES.get(name, name),)
        self._path = Path(path).expanduser().absolute()
        self._looked_at = time.monotonic()
        self.networks = self._read()

    def is_due(self) -> bool:
        return time.monotonic() - self._looked_at > READ_RANGES_EVERY

    def refresh(self) -> None:
        """A download that failed leaves the last good ranges in force."""
        self._looked_at = time.monotonic()
        try:
            self.networks = self._read()
        except InputError as error:
            logger.warning("%s. The ranges that were read before stay in force.", error)

    def _read(self) -> Networks:
        option = f"robot_ranges: {self._path}"
        try:
            if self._path.stat().st_size > MAX_FILE_SIZE:
                raise ValueError(f"it is larger than {MAX_FILE_SIZE >> 20} MB")
            networks = _networks_in(self._path.read_text("utf-8-sig"))
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            raise InputError(f"{option}: {error}") from None
        if not networks:
            raise InputError(f"{option}: it holds no networks")
        return Networks(networks, option)


def _networks_in(text: str) -> list[str]:
    if text.lstrip().startswith("{"):
        return [prefix.ipv4 or prefix.ipv6 for prefix in msgspec.json.decode(text, type=_Published).prefixes]
    without_comments = " ".join(line.partition("#")[0] for line in text.splitlines())
    return without_comments.replace(",", " ").split()


def read_range_files(given: RangeFiles) -> list[RangeFile]:
    """From a mapping of robots to files, or from items such as `googlebot=crawlers.json` and `bingbot.json`."""
    if isinstance(given, Mapping):
        return [RangeFile(robot, os.fspath(path)) for robot, path in given.items()]
    return [_named_file(str(item)) for item in given]


def _named_file(item: str) -> RangeFile:
    robot, equals, path = item.partition("=")
    if equals:
        return RangeFile(robot, path)
    robot = Path(item).stem.lower()
    names_a_robot = robot in _FAMILIES or robot.endswith(("bot", "spider", "-user", "-google"))
    if not names_a_robot:  # It would verify nobody, and say nothing.
        raise InputError(f"robot_ranges: whose ranges are in {item}? Write it as googlebot={item}")
    return RangeFile(robot, item)
