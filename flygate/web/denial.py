"""The answer to a denied request. It repeats nothing that the client sent."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.types import Scope, Send

_BODY = b"Forbidden. If this is a mistake, open the home page and try again, or tell the site's owner this id: %s\n"


async def deny(scope: "Scope", send: "Send", reference: str) -> None:
    body = _BODY % reference.encode()
    headers = [
        (b"content-type", b"text/plain; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
        (b"x-flygate-id", reference.encode()),
    ]
    if scope["type"] == "websocket":
        await send({"type": "websocket.close", "code": 1008})  # Before an accept, the server sends a 403.
        return
    await send({"type": "http.response.start", "status": 403, "headers": headers})
    await send({"type": "http.response.body", "body": b"" if scope["method"] == "HEAD" else body})
