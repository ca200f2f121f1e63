"""What `flygate serve` was asked to do. Workers are new processes, so the options travel as `FLYGATE_*` variables."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from flygate.errors import InputError
from flygate.gate import HostTable
from flygate.gate.options import list_setting, setting, sites_setting
from flygate.web.gateway.forward_auth import PROXIES
from flygate.web.gateway.upstream import Origin

TARGETS = ("app", "upstream", "forward_auth")
LOOPBACK = ("127.0.0.1", "::1")
MAX_WORKERS = 256

# Kubernetes sets FLYGATE_PORT like this in every pod beside a Service named flygate, and so do Docker's links.
_SERVICE_LINK = re.compile(r"(tcp|udp|sctp)://.*")
_SITE_AND_URL = re.compile(r"(?:([^=/]+)=)?(.*)")


def export(given: Mapping[str, object]) -> None:
    """An option wins over its variable, and a target or a port on the command line over any in the environment."""
    if any(given.get(target) for target in TARGETS):
        given = {**given, **{target: given.get(target) or "" for target in TARGETS}}
    if given.get("host") or given.get("port"):
        if given.get("uds"):
            raise InputError("serve listens either on --uds or on --host and --port")
        given = {**given, "uds": ""}
    for name, value in given.items():
        if value is not None:
            os.environ[f"FLYGATE_{name.upper()}"] = ",".join(value) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Options:
    app: str
    upstreams: dict[str, Origin]  # by site, with "" for the default
    sites: HostTable
    forward_auth: str
    host: str
    port: int
    uds: str
    workers: int
    timeout: float
    grace: float
    trusted_proxies: list[str]

    @classmethod
    def from_environment(cls) -> Self:
        targets = [setting(target, None).strip() for target in TARGETS]
        app, _, forward_auth = targets
        if sum(map(bool, targets)) != 1:
            raise InputError("serve takes exactly one of MODULE:APP, --upstream URL and --forward-auth PROXY")
        if forward_auth and forward_auth.lower() not in PROXIES:
            raise InputError(f"forward-auth must be one of {', '.join(PROXIES)}, not {forward_auth!r}")
        sites, upstreams = _sites_and_upstreams()
        options = cls(
            app=app,
            upstreams=upstreams,
            sites=sites,
            forward_auth=forward_auth.lower(),
            host=setting("host", None, "127.0.0.1").strip("[] "),
            port=int(_number("port", 8080, 1, 65_535, int)),
            uds=setting("uds", None),
            workers=int(_number("workers", 1, 1, MAX_WORKERS, int)),
            timeout=_number("timeout", 60, 0.1, 86_400, float),
            grace=_number("grace", 8, 0, 86_400, float),  # Docker kills after 10 s.
            # A subrequest comes from a proxy by definition. Elsewhere a loopback peer may be a tunnel for anyone.
            trusted_proxies=[*list_setting("trusted_proxies", None), *(LOOPBACK if forward_auth else ())],
        )
        for origin in upstreams.values():
            if options._is_own_address(origin):
                raise InputError(f"the upstream {origin} is the gateway's own address: choose another --port or --uds")
        return options

    @property
    def address(self) -> str:
        return f"unix:{self.uds}" if self.uds else f"{self.host} port {self.port}"

    def _is_own_address(self, origin: Origin) -> bool:
        if self.uds:
            return origin == Origin("unix", os.path.abspath(self.uds))
        hosts = {origin.host, self.host}
        is_same_host = len(hosts) == 1 or hosts <= {"localhost", "127.0.0.1", "0.0.0.0"}
        return is_same_host and origin.port == self.port


def _sites_and_upstreams() -> tuple[HostTable, dict[str, Origin]]:
    """A host that is given an upstream is a site, whether or not `sites` names it."""
    given = [_SITE_AND_URL.findall(item)[0] for item in list_setting("upstream", None)]
    named = sites_setting(None)
    sites = sites_setting({host: [] for host, _ in given if host and not named.site_of(host)} | named.aliases)
    upstreams: dict[str, Origin] = {}
    for host, url in given:
        site = sites.site_of(host)
        origin = Origin.parse(url)
        if upstreams.setdefault(site, origin) != origin:
            raise InputError(f"{site or 'the default site'} has two upstreams: name each one's site, as in HOST=URL")
    has_no_default = upstreams and "" not in upstreams
    missing = sorted(sites.aliases.keys() - upstreams.keys())
    if missing and has_no_default:
        raise InputError(f"{missing[0]} has no upstream: add --upstream {missing[0]}=URL, or a plain --upstream URL")
    return sites, upstreams


def _number(name: str, default: int, lowest: float, highest: float, kind: type[int] | type[float]) -> float:
    text = setting(name, None, str(default))
    if name == "port" and _SERVICE_LINK.fullmatch(text):
        return default
    try:
        number = kind(text)
    except ValueError:
        number = math.nan
    if not lowest <= number <= highest:
        raise InputError(
            f"--{name} or FLYGATE_{name.upper()} must be a {'whole ' if kind is int else ''}number "
            f"from {lowest} to {highest}, not {text!r}"
        )
    return number
