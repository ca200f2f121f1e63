"""A site for the gateway to guard, which reports what reached it."""

import asyncio
import base64
import contextlib
import gzip
import hashlib

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Route, WebSocketRoute

METHODS = ["GET", "POST", "PUT", "DELETE", "OPTIONS"]
events = []
checks = []


async def echo(request):
    digest = hashlib.sha256()
    size = 0
    async for chunk in request.stream():
        digest.update(chunk)
        size += len(chunk)
    scope = request.scope
    return JSONResponse(
        {
            "method": request.method,
            "target": (scope["raw_path"] + b"?" + scope["query_string"]).decode().removesuffix("?"),
            "headers": [[name.decode(), value.decode()] for name, value in scope["headers"]],
            "client": request.client.host,
            "scheme": scope["scheme"],
            "size": size,
            "sha256": digest.hexdigest(),
        }
    )


async def page(request):
    """Like most sites, it runs no PHP, unless the query says that the page is real."""
    is_missing = request.url.path.endswith(".php") and "real" not in request.query_params
    return PlainTextResponse("Not Found", 404) if is_missing else await echo(request)


async def check(request):
    checks.append(request.headers.items())
    return Response(status_code=204)


async def sign_in(request):
    """Like most forms, it answers a wrong password with the form again."""
    if await request.body() == b"password=right":
        return RedirectResponse("/about", 303)
    return HTMLResponse("<form method=post><input name=password></form>" + "<p>Sign in." * 200)


async def staff(request):
    if request.headers.get("Authorization") == "Basic " + base64.b64encode(b"ann:right").decode():
        return PlainTextResponse("the rota")
    return PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": 'Basic realm="staff"'})


async def cookies(request):
    response = PlainTextResponse("baked", headers={"Connection": "X-Private", "X-Private": "1", "Keep-Alive": "x"})
    response.set_cookie("a", "1", expires="Wed, 21 Oct 2099 07:28:00 GMT")
    response.set_cookie("b", "2")
    return response


async def drip(request):
    async def drops():
        try:
            for _ in range(int(request.query_params["drops"])):
                yield b"drop\n"
                await asyncio.sleep(0.05)
        finally:
            events.append(f"drip {request.query_params.get('name')} ended")

    return StreamingResponse(drops())


async def flood(request):
    async def megabytes():
        for _ in range(int(request.query_params["megabytes"])):
            yield bytes(2**20)

    return StreamingResponse(megabytes())


async def late(request):
    await asyncio.sleep(1)
    return await echo(request)


async def then_work(request):
    async def work():
        while "release" not in events:
            await asyncio.sleep(0.02)
        events.append(f"worked for {request.state.owner}")

    return PlainTextResponse("accepted", background=BackgroundTask(work))


async def release(request):
    events.append("release")
    return PlainTextResponse("released")


async def socket(websocket):
    if location := websocket.query_params.get("redirect"):
        return await websocket.send_denial_response(RedirectResponse(location))
    await websocket.accept(next(reversed(websocket.scope["subprotocols"]), None), [(b"set-cookie", b"ws=1")])
    while (message := await websocket.receive())["type"] == "websocket.receive":
        if message.get("text") == "bye":
            return await websocket.close(4001, "as you wish")
        await websocket.send(message | {"type": "websocket.send"})
    return events.append(f"socket closed {message['code']} {message.get('reason')}")


@contextlib.asynccontextmanager
async def lifespan(app):
    events.append("started")
    yield {"owner": "the lifespan"}
    print("origin stopped", flush=True)


async def without_lifespan(scope, receive, send):
    if scope["type"] != "http":
        raise ValueError("only HTTP, like Django")
    await app(scope, receive, send)


app = Starlette(
    lifespan=lifespan,
    routes=[
        Route("/check", check),
        Route("/checks", lambda request: JSONResponse(checks)),
        Route("/login", sign_in, methods=METHODS),
        Route("/staff/{path:path}", staff),
        Route("/cookies", cookies),
        Route("/drip", drip),
        Route("/events", lambda request: JSONResponse(events)),
        Route("/flood", flood),
        Route("/late", late, methods=METHODS),
        Route("/then-work", then_work),
        Route("/release", release),
        Route("/overlong", lambda request: Response(b"wholeHTTP/1.1 200 OK", headers={"Content-Length": "5"})),
        Route("/gzip", lambda request: Response(gzip.compress(b"small"), headers={"Content-Encoding": "gzip"})),
        Route("/redirect", lambda request: RedirectResponse(request.query_params["to"])),
        Route("/forbidden", lambda request: PlainTextResponse("members only", 403)),
        WebSocketRoute("/socket", socket),
        Route("/{path:path}", page, methods=METHODS),
    ],
)
