"""What the gateway says itself, to clients and to the operator."""

import ipaddress
import logging
import time

from starlette.types import Send

from flygate.gate import Headers, Networks

QUIET_SECONDS = 10.0
WATCHED_REQUESTS = 1000  # Enough to show that a proxy stands in front.

logger = logging.getLogger("flygate")


async def answer(send: Send, status: int, text: str) -> None:
    body = f"{text}\n".encode()
    headers = [
        (b"content-type", b"text/plain; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
    ]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


class Complaint:
    """Logs a trouble that comes with every request, without flooding the log."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, message: str, *blanks: object) -> None:
        if (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + QUIET_SECONDS
            logger.error(message, *blanks)


class UntrustedProxyWatch:
    """Warns once if the first requests come from what looks like a proxy of the operator's that is not trusted."""

    def __init__(self, trusted_proxies: Networks) -> None:
        self.is_on = True
        self._left = WATCHED_REQUESTS
        self._trusted_proxies = trusted_proxies

    def see(self, peer: str, headers: Headers) -> None:
        self._left -= 1
        self.is_on = self._left > 0
        if b"x-forwarded-for" not in dict(headers) or self._trusted_proxies.trusts(peer):
            return
        if not peer or ipaddress.ip_address(peer).is_private:
            self.is_on = False
            logger.warning(
                "X-Forwarded-For from %s is ignored. If that is your proxy, add it to --trusted-proxies: "
                "until then, all its visitors have its address.",
                peer or "unix",
            )
