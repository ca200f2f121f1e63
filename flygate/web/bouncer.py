"""The listed addresses, as plain text and by the protocol of CrowdSec's bouncers. Its key opens nothing else."""

import math
import time
from ipaddress import ip_network
from typing import TYPE_CHECKING, Any

import msgspec
from cachetools import LRUCache
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from flygate.errors import InputError
from flygate.gate import Gate, ListedAddress, Networks, canonical
from flygate.web.admin.access import Token

if TYPE_CHECKING:
    from starlette.datastructures import QueryParams
    from starlette.types import Receive, Scope, Send

BOUNCER_PREFIX = "/_flygate/v1/"
ORIGIN = "flygate"
SCENARIO = "flygate/http-probing"
# Seconds for which changes are repeated, because an answer may be lost and two bouncers may look alike.
OVERLAP = 90.0
MAX_BOUNCERS = 1000


class BouncerApp:
    """A poll gets what has changed since this worker last answered that bouncer, which is never less than it lacks.

    So workers share nothing about bouncers, and one that a worker has not met gets everything.
    """

    def __init__(self, gate: Gate, key: str, admin_token: str = "") -> None:
        self._gate = gate
        self._key = Token(key, "bouncer_key")
        if key.strip() == admin_token.strip():
            raise InputError("bouncer_key must differ from admin_token, or every bouncer could teach the gate")
        gate.announce_bouncers()
        self._answered: LRUCache[int, float] = LRUCache(MAX_BOUNCERS)
        self._routes = {
            "addresses": self._plain_text,
            "decisions": self._decisions,
            "decisions/stream": self._stream,
        }

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close", "code": 1008})
        response = self._answer(Request(scope))
        response.headers["cache-control"] = "no-store"
        return await response(scope, receive, send)

    def _answer(self, request: Request) -> Response:
        route = request.scope["path"].rpartition("/v1/")[2].rstrip("/")
        key = request.headers.get("x-api-key", "").strip().encode("latin-1")
        if not (self._key.matches(key) or self._key.is_in(request.scope["headers"])):
            return _json({"message": "send the bouncer_key as X-Api-Key"}, 403)
        if route == "usage-metrics" and request.method == "POST":  # Newer bouncers report, and log any refusal.
            return Response(status_code=201)
        if route not in self._routes:
            return _json({"message": f"the routes are {', '.join(self._routes)}"}, 404)
        if request.method not in ("GET", "HEAD"):
            return _json({"message": "the list can only be read"}, 405, {"allow": "GET, HEAD"})
        if request.method == "HEAD":  # A health check, which is no poll.
            return Response()
        try:
            return self._routes[route](request)
        except InputError as error:
            return _json({"message": str(error)}, 400)

    def _plain_text(self, request: Request) -> Response:
        return PlainTextResponse("".join(f"{listing.address}\n" for listing in self._gate.listed_addresses()))

    def _decisions(self, request: Request) -> Response:
        query = request.query_params
        address = query.get("ip") or query.get("value")
        if address:
            if "ip" in query and not canonical(address):
                raise InputError("ip is not an address")
            found = self._gate.listed_address(address)
            listings = [found] if found else []
        else:
            listings = self._gate.listed_addresses()
        if network := query.get("range"):
            within = Networks([network], "range")
            # Unless told otherwise, it asks for decisions that contain the range, and ours are single addresses.
            fits = query.get("contains") == "false" or ip_network(network, strict=False).num_addresses == 1
            listings = [listing for listing in listings if fits and listing.address in within]
        now = time.time()
        decisions = [_decision(listing, listing.expires - now) for listing in listings if _wants_ours(query)]
        # With no decisions, the nginx bouncer expects exactly `null`.
        return _json(decisions or None)

    def _stream(self, request: Request) -> Response:
        query = request.query_params
        self._gate.announce_bouncers()
        bouncer = _fingerprint(request)
        last_answered = -math.inf if query.get("startup") == "true" else self._answered.get(bouncer, -math.inf)
        self._answered[bouncer] = time.monotonic()
        wanted = self._gate.address_changes() if _wants_ours(query) else []
        changes = [change for change in wanted if change.noticed >= last_answered - OVERLAP]
        now = time.time()
        new = [_decision(listing, listing.expires - now) for listing, ended, _ in changes if not ended]
        deleted = [_decision(listing, None) for listing, ended, _ in changes if ended]
        return _json({"new": new or None, "deleted": deleted or None})


def _fingerprint(request: Request) -> int:
    """Bouncers share the key, and have no names."""
    address = request.client.host if request.client else None
    filters = [item for item in request.query_params.multi_items() if item[0] != "startup"]
    return hash((address, request.headers.get("x-forwarded-for"), request.headers.get("user-agent"), *filters))


def _wants_ours(query: "QueryParams") -> bool:
    """All our decisions have the same scope, type, origin and scenario, so a filter takes all or none."""

    def words(*names: str) -> list[str]:
        return [word for name in names for word in query.get(name, "").lower().split(",") if word]

    ours = {("scope", "scopes"): "ip", ("type",): "ban", ("origins",): ORIGIN}
    if any(words(*names) and value not in words(*names) for names, value in ours.items()):
        return False
    has_wanted_word = any(word in SCENARIO for word in words("scenarios_containing") or [""])
    has_unwanted_word = any(word in SCENARIO for word in words("scenarios_not_containing"))
    return has_wanted_word and not has_unwanted_word


def _decision(listing: ListedAddress, seconds_left: float | None) -> dict[str, Any]:
    """To nftables and nginx, a ban of no seconds is a ban for ever."""
    seconds = 0 if seconds_left is None else max(math.ceil(seconds_left), 1)
    return {
        "id": listing.id,
        "origin": ORIGIN,
        "scenario": SCENARIO,
        "type": "ban",
        "scope": "Ip",
        "value": listing.address,
        "duration": f"{seconds // 3600}h{seconds // 60 % 60}m{seconds % 60}s",
    }


def _json(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")
