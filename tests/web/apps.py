"""The same small site in three frameworks, each mounted as its users would."""

import asyncio
import contextlib

from flygate import FlyGate


async def two_chunks():
    yield b"first\n"
    await asyncio.sleep(60)
    yield b"second\n"


def starlette_routes():
    from starlette.responses import PlainTextResponse, StreamingResponse
    from starlette.routing import Route, WebSocketRoute

    async def echo(request):
        return PlainTextResponse(await request.body())

    async def socket(websocket):
        await websocket.accept()
        await websocket.send_text(await websocket.receive_text())
        await websocket.close()

    return [
        Route("/verdict", lambda request: PlainTextResponse(request.scope["flygate"].reason)),
        Route("/started", lambda request: PlainTextResponse(request.state.started)),
        Route("/stream", lambda _: StreamingResponse(two_chunks())),
        Route("/echo", echo, methods=["POST"]),
        Route("/broken", lambda _: 1 / 0),
        Route("/.env", lambda _: PlainTextResponse("PASSWORD=1")),
        WebSocketRoute("/{anything:path}", socket),
    ]


@contextlib.asynccontextmanager
async def lifespan(_):
    yield {"started": "yes"}


def starlette():
    from starlette.applications import Starlette

    return FlyGate(Starlette(routes=starlette_routes(), lifespan=lifespan))


def fastapi():
    from fastapi import FastAPI

    app = FastAPI(routes=starlette_routes(), lifespan=lifespan)
    app.add_middleware(FlyGate)
    return app


def django():
    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.http import HttpResponse, StreamingHttpResponse
    from django.urls import path

    routes = (
        path("verdict", lambda request: HttpResponse(request.scope["flygate"].reason)),
        path("stream", lambda _: StreamingHttpResponse(two_chunks())),
        path("echo", lambda request: HttpResponse(request.body)),
        path("broken", lambda _: 1 / 0),
        path(".env", lambda _: HttpResponse("PASSWORD=1")),
    )
    settings.configure(ROOT_URLCONF=routes, ALLOWED_HOSTS=["127.0.0.1"], SECRET_KEY="test")
    return FlyGate(get_asgi_application())
