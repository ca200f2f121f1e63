"""A site that says which process answered. `FLYGATE_*` sets the gate up."""

import os

from flygate import FlyGate
from server.demo_blog import blog

gated = FlyGate(blog)


async def app(scope, receive, send):
    async def signed(message):
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (b"x-process", b"%d" % os.getpid())]
        await send(message)

    await gated(scope, receive, signed)
