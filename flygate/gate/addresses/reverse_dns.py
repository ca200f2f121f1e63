"""Forward-confirmed reverse DNS."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from flygate.errors import InputError
from flygate.gate.addresses.networks import canonical, packed
from flygate.gate.tuning import DNS_TIMEOUT

if TYPE_CHECKING:
    from dns.resolver import Resolver

# Names of one address that are followed back. Its owner chooses how many it has.
MAX_NAMES = 4


class ReverseDns:
    """Asks `servers`, such as `192.0.2.53` or `[::1]:5353`, and no others. Without any, it asks the system's."""

    def __init__(self, servers: Iterable[str] = ()) -> None:
        self._servers = list(map(_address_and_port, servers))

    def confirms(self, address: str, domains: tuple[str, ...]) -> bool | None:
        """Whether the address has a name in one of the domains that leads back to it. None if DNS did not say."""
        import dns.exception
        import dns.name
        import dns.resolver

        parents = [dns.name.from_text(domain) for domain in domains]
        try:
            resolver = self._resolver()
            names = [record.target for record in resolver.resolve_address(address)]
            in_domains = [name for name in names if any(map(name.is_subdomain, parents))]
            for name in in_domains[:MAX_NAMES]:
                records = resolver.resolve(name, "AAAA" if ":" in address else "A", raise_on_no_answer=False)
                if any(packed(record.address) == packed(address) for record in records):
                    return True
        except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
            return False
        except (dns.exception.DNSException, OSError):
            return None
        return False

    def _resolver(self) -> "Resolver":
        from dns.nameserver import Do53Nameserver
        from dns.resolver import Resolver

        resolver = Resolver(configure=not self._servers)
        resolver.lifetime = DNS_TIMEOUT
        if self._servers:
            resolver.nameservers = [Do53Nameserver(*server) for server in self._servers]
        return resolver


def _address_and_port(server: str) -> tuple[str, int]:
    has_port = server.count(":") == 1 or "]:" in server
    port = server.rpartition(":")[2] if has_port else "53"
    address = canonical(server)
    is_port = port.isdecimal() and 0 < int(port) < 65536
    if not (address and is_port):
        raise InputError(f"dns_servers takes addresses, such as 192.0.2.53 or [::1]:5353, not '{server}'")
    return address, int(port)
