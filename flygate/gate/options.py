"""Options, and the `FLYGATE_*` variables that stand in for them."""

import os
from collections.abc import Iterable, Mapping
from ipaddress import IPv4Network, IPv6Network
from typing import TypedDict

from flygate.errors import InputError
from flygate.gate.addresses.networks import UNIX, Networks
from flygate.gate.request.hosts import HostTable, parse_sites
from flygate.gate.request.spelling import decode, resolve

MODES = ("enforce", "shadow", "off")

ListOption = str | Iterable[object] | None
PathOption = str | os.PathLike[str] | None
SitesOption = str | Mapping[str, str | Iterable[str] | None] | Iterable[str] | None


class GateOptions(TypedDict, total=False):
    """What an operator can set, on a `Gate` or through the middleware. None leaves it to the variable."""

    mode: str | None
    memory: PathOption
    allow: ListOption
    trusted_proxies: ListOption
    sites: SitesOption
    user_content: ListOption
    weights: PathOption
    verify_robots: bool | None
    robot_ranges: Mapping[str, str | os.PathLike[str]] | PathOption | ListOption
    dns_servers: ListOption
    list_addresses: bool | None
    hold_guessers: bool | None


def check_names(given: GateOptions) -> None:
    if unknown := [name for name in given if name not in GateOptions.__annotations__]:
        raise TypeError(f"got an unexpected keyword argument {unknown[0]!r}")


def setting(name: str, given: PathOption, default: str = "") -> str:
    """An option wins over its variable. An empty variable counts as unset."""
    if not isinstance(given, str | bytes | os.PathLike | None):  # YAML reads `off` as False.
        raise InputError(f"{name} must be text, not a value of type {type(given).__name__}")
    return os.fspath(given) if given is not None else os.environ.get(f"FLYGATE_{name.upper()}") or default


def list_setting(name: str, given: object) -> list[str]:
    """A list, one string with commas or spaces, or one item, such as a `Path`."""
    if given is None or isinstance(given, str):
        return setting(name, given).replace(",", " ").split()
    if isinstance(given, IPv4Network | IPv6Network) or not isinstance(given, Iterable):  # Not each of its addresses.
        return [str(given)]
    return [str(item).strip() for item in given]


def mode_setting(given: str | None) -> str:
    mode = setting("mode", given, "enforce").strip().lower()
    if mode not in MODES:
        raise InputError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    return mode


def flag_setting(name: str, given: bool | None, default: bool = False) -> bool:
    """A word such as "off" means the same in the option as in its variable."""
    text = setting(name, None if given is None else str(given), str(default)).strip().lower()
    if text not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InputError(f"{name} (FLYGATE_{name.upper()}) must be true or false, not {text!r}")
    return text in ("1", "true", "yes", "on")


def sites_setting(given: SitesOption) -> HostTable:
    return parse_sites(setting("sites", None) if given is None else given)


def prefixes_setting(name: str, given: ListOption) -> tuple[str, ...]:
    """Path prefixes, each closed by a slash."""
    items = list_setting(name, given)
    if wrong := [item for item in items if not item.startswith("/")]:
        raise InputError(f"{name} takes path prefixes, such as /files, not {wrong[0]!r}")
    if wrong := [item for item in items if "*" in item]:
        raise InputError(_no_wildcards(name, wrong[0]))
    return tuple(f"{resolve(decode(item)).lower().removesuffix('/')}/" for item in items)


def _no_wildcards(name: str, item: str) -> str:
    """Taken as text, it would match nothing, and nobody would notice."""
    cause = f"{name} takes no wildcards, so {item!r} would match only a real *"
    if not item.startswith("/"):
        return f"{name} takes no wildcards, such as {item!r}. Write a network as 203.0.113.0/24, or a prefix as /files"
    directory = item.partition("*")[0].rpartition("/")[0]
    return f"{cause}. A prefix covers all that is below it, as {directory or '/files'} does"


def split_allowed(allow: list[str]) -> tuple[Networks, tuple[str, ...]]:
    """The networks, and the path prefixes."""
    if any(item.lower().rstrip(":") == UNIX for item in allow):
        raise InputError("allow takes /prefixes and networks. `unix` belongs in trusted_proxies")
    if wrong := [item for item in allow if "*" in item]:
        raise InputError(_no_wildcards("allow", wrong[0]))
    networks = Networks([item for item in allow if not item.startswith("/")], "allow takes /prefixes and networks")
    return networks, prefixes_setting("allow", [item for item in allow if item.startswith("/")])
