"""Whether a worker has what it needs, for a monitor and for the log."""

import asyncio
import time
from collections.abc import Awaitable

from starlette.types import Scope, Send

from flygate.gate import Gate
from flygate.web.gateway.answers import answer, logger


def answer_health(gate: Gate | None, scope: Scope, send: Send) -> Awaitable[None]:
    """503 only if asked for: a gate without its memory or feed still serves, and a balancer must not take it out."""
    troubles = _troubles(gate) if gate else []
    is_strict = scope["query_string"].partition(b"=")[0] == b"strict"
    return answer(send, 503 if troubles and is_strict else 200, "\n".join(troubles) or "ok")


def _troubles(gate: Gate) -> list[str]:
    """Anyone can read these, so they name no place and quote no error."""
    health = gate.health()
    troubles = []
    if not health["storage"]["ok"]:
        troubles.append("memory: it cannot be read or written")
    if not health["fed"]:
        troubles.append("feed: `flygate learn --follow` is not supplying responses")
    return troubles


async def report_feed(gate: Gate) -> None:
    was_fed = None
    while True:
        if (fed := gate.is_fed(time.time())) != was_fed:
            if fed:
                logger.info("The gate is fed by `flygate learn --follow`, and enforces all that it has learned.")
            else:
                logger.warning(
                    "The gate is unfed: it sees no responses, so it denies only named secrets and your lessons. "
                    "Run `flygate learn --follow ACCESS_LOG` on the same memory."
                )
        was_fed = fed
        await asyncio.sleep(1)
