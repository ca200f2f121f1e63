"""Which denials say something about an address, and which addresses may stand for more than one scanner."""

from collections.abc import Iterable
from typing import Protocol

from flygate.gate.addresses.networks import Networks, canonical, household
from flygate.gate.request import flags
from flygate.gate.request.asker import Asker
from flygate.gate.request.headers import NAME_THE_VISITOR

# Not the ranges for documentation: they carry no traffic, and people try things out with them.
PRIVATE = Networks(
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 "
    "198.18.0.0/15 224.0.0.0/3 ::/96 64:ff9b:1::/48 fc00::/7 fe80::/9 ff00::/8".split(),
    "private networks",
)
# As published at cloudflare.com/ips. Other CDNs show themselves by their headers.
CLOUDFLARE = Networks(
    "103.21.244.0/22 103.22.200.0/22 103.31.4.0/22 104.16.0.0/13 104.24.0.0/14 108.162.192.0/18 131.0.72.0/22 "
    "141.101.64.0/18 162.158.0.0/15 172.64.0.0/13 173.245.48.0/20 188.114.96.0/20 190.93.240.0/20 197.234.240.0/22 "
    "198.41.128.0/17 2400:cb00::/32 2405:8100::/32 2405:b500::/32 2606:4700::/32 2803:f800::/32 2a06:98c0::/29 "
    "2c0f:f248::/32".split(),
    "Cloudflare's networks",
)
# Entries at the end of a forwarding header that are read. Proxies append, so these are theirs.
MAX_HOPS_READ = 8

_NAME_A_PREFETCH = frozenset({b"sec-purpose", b"purpose", b"x-purpose", b"x-moz"})


class Denial(Protocol):
    """What is needed of a `Verdict`."""

    client: str
    user_agent: str
    pattern: str
    method: str
    time: float
    flags: int
    denied: bool  # False for a secret that the site was asked for, and did not have.

    @property
    def reason(self) -> str: ...
    @property
    def finding(self) -> object: ...
    @property
    def headers(self) -> Iterable[tuple[bytes, bytes]]: ...
    @property
    def guessed(self) -> bool: ...
    @property
    def asker(self) -> Asker: ...
    @property
    def signed_in(self) -> bool: ...
    @property
    def invited(self) -> bool: ...


def is_certain(denial: Denial) -> bool:
    return denial.reason in ("secret", "exposure") or not denial.denied


def is_probe(denial: Denial) -> bool:
    """What only a lesson denied does not count, since undoing the lesson must undo all that it did."""
    return is_certain(denial) or (denial.guessed and denial.reason != "lookalike")


def is_held_guess(denial: Denial) -> bool:
    return denial.reason == "password-guessing"


def credentials_of(held_guess: Denial) -> int | None:
    """A hash by which to notice an app that only repeats its password. None if that may be in the body."""
    sent = tuple(value for name, value in held_guess.headers if name.lower() == b"authorization")
    return hash(sent) if sent and held_guess.method != "POST" else None


def may_be_own_file(denial: Denial) -> bool:
    """The site might serve it to this signed-in client, such as the owner of a repository with dotfiles."""
    if not denial.signed_in:
        return False
    if not denial.denied:  # A program may look for such a file among its own.
        return denial.invited
    was_withheld = denial.finding is not None
    if was_withheld or denial.asker.authorization:  # A file server may have a home folder at its root.
        return True
    is_at_top = bool(denial.flags & flags.TOP_SECRET) or denial.pattern.count("/") == 1
    return not is_at_top


def suspected_address(denial: Denial) -> str:
    """The public address that the denial speaks against, or ""."""
    speaks_against = is_held_guess(denial) or (is_probe(denial) and not may_be_own_file(denial))
    if not speaks_against:
        return ""
    address = canonical(denial.client)
    return "" if address in PRIVATE else address


def may_be_induced(denial: Denial) -> bool:
    """A page may have made a reader's browser ask. Browsers own up to that only over HTTPS."""
    headers = {name.lower(): value for name, value in denial.headers}
    if not _NAME_A_PREFETCH.isdisjoint(headers):  # Its Sec-Fetch-Site is `none`, whichever page asked for it.
        return True
    if b"sec-fetch-site" in headers:
        return headers[b"sec-fetch-site"] != b"none"
    if headers.get(b"accept", b"").startswith(b"image/"):
        return True
    if denial.method == "POST" and b"origin" not in headers:  # A browser sends that with every POST.
        return False
    is_like_browser = b"accept-language" in headers and denial.user_agent.startswith("Mozilla/")
    return is_like_browser and headers.get(b"x-forwarded-proto") != b"https"


def is_relayed(denial: Denial) -> bool:
    """The address is that of a CDN or a proxy which is not in `trusted_proxies`.

    Such a one names a public visitor. Scanners claim a private one, in the hope of being trusted.
    """
    client = canonical(denial.client)
    return bool(_named_visitors(client, denial.headers)) or client in CLOUDFLARE


def visitor_behind_proxy(client: str, headers: Iterable[tuple[bytes, bytes]]) -> str:
    """Whom a proxy speaks for, if it surely is one but is not in `trusted_proxies`. Otherwise ""."""
    client = canonical(client)
    visitors = _named_visitors(client, headers) if client in PRIVATE or client in CLOUDFLARE else []
    return household(visitors[-1]) if visitors else ""


def _named_visitors(client: str, headers: Iterable[tuple[bytes, bytes]]) -> list[str]:
    values = [value.decode("latin-1") for name, value in headers if name.lower() in NAME_THE_VISITOR]
    return [hop for value in values for hop in _hops_before(client, value) if hop and hop not in PRIVATE]


def _hops_before(client: str, header: str) -> list[str]:
    """Those after it are the site's own proxies."""
    hops = [_address_in(hop) for hop in header.rsplit(",", MAX_HOPS_READ)[-MAX_HOPS_READ:]]
    if client not in hops:
        return hops
    last = len(hops) - 1 - hops[::-1].index(client)
    return [hop for hop in hops[:last] if hop != client]


def _address_in(hop: str) -> str:
    """Also in a `Forwarded` header: `proto=https;for="[2001:db8::1]:4711"`."""
    named = hop.lower().rpartition("for=")[2].partition(";")[0]
    return canonical(named.strip(' \t"'))
