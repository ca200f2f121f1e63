"""An address, a robot or a group that was given as something else. Such a lesson would quietly do the wrong thing."""

import re
from typing import Literal

from flygate.errors import InputError
from flygate.gate.addresses.groups import group_name, robot_groups
from flygate.gate.addresses.networks import canonical
from flygate.text import printable

_HOST_AND_PATH = re.compile(r"(?i)(?:[a-z\d-]+\.)+(?!php|asp|jsp|cgi)[a-z]{2,}(?::\d+)?/")
_NAME_OR_USER_AGENT = re.compile(r"[\w -]+(?:$|/\d)")
_PART_OF_AN_ADDRESS = re.compile(r"\d{1,3}(?:\.(?:\d{1,3}|[*x])){2,3}\.?")
_BETWEEN_ADDRESSES = re.compile(r"[\s,-]")
_AFTER_AN_ADDRESS = re.compile(r"[\s,-]|/[\d.]*$")


class MisplacedError(InputError):
    """`field` is where the text belongs, and `value` what to give there: nothing, if it must be written anew."""

    def __init__(self, message: str, field: Literal["client", "group", "user_agent"] = "client", value: str = ""):
        super().__init__(message)
        self.field = field
        self.value = value


def check_path(text: str) -> None:
    """For a text without a leading slash. An address would be `/{id}`, and so every page that is named by a number."""
    _refuse_address(text, "path")
    shown = printable(text)
    otherwise = f"If it is a path, write /{shown}"
    if _is_group(text):
        raise MisplacedError(f"{shown} is a group of robots. {otherwise}", "group", text)
    if _HOST_AND_PATH.match(text):
        raise InputError(f"{shown} starts with a host. Write https://{shown}. {otherwise}")
    if _NAME_OR_USER_AGENT.match(text) and is_robot(text):
        raise MisplacedError(f"{shown} is a robot. {otherwise}", "user_agent", text)


def check_robot(text: str) -> None:
    _refuse_address(text, "robot")
    if _is_group(text):
        raise MisplacedError(f"{printable(text)} is a group, not a robot", "group", text)


def is_robot(text: str) -> bool:
    return any(group.matches(text) for group in robot_groups())


def _refuse_address(text: str, taken_for: str) -> None:
    first = _AFTER_AN_ADDRESS.split(text, maxsplit=1)[0]
    cause = f"{printable(text)} is an address, not a {taken_for}"
    if canonical(first) and not _BETWEEN_ADDRESSES.search(text):
        raise MisplacedError(cause, "client", text)
    if canonical(first) or _PART_OF_AN_ADDRESS.fullmatch(first):
        raise MisplacedError(f"{cause}. Write several as a network, such as 203.0.113.0/24", "client")


def _is_group(text: str) -> bool:
    try:
        return bool(group_name(text))
    except InputError:
        return False
