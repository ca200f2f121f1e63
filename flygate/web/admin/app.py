"""The admin API and the console as one ASGI app: the token, the limits, and errors as statuses."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

import anyio
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from flygate.errors import ConflictError, InputError, StorageError
from flygate.gate import Gate, MisplacedError, setting
from flygate.web.admin import metrics, openapi
from flygate.web.admin.access import Token
from flygate.web.admin.inputs import MAX_BODY, causes, validating
from flygate.web.admin.operations import OPERATIONS, Call, Operation
from flygate.web.admin.teaching import NotFoundError

THREADS = 4  # Our own, so that slow storage takes none from the app, and a busy app none from the operator.

HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_STATUSES = {NotFoundError: 404, InputError: 422, ConflictError: 409, StorageError: 503, ClientDisconnect: 400}

Endpoint = Callable[[Request], Awaitable[Response]]


def admin_app(gate: Gate, token: str) -> ASGIApp:
    """Serves everything under `/_flygate/`, inside the middleware or on its own. Refuses a weak token."""
    key = Token(token)
    threads = anyio.CapacityLimiter(THREADS)
    routes = [Route(op.path, _endpoint(op, gate, key, threads), methods=[op.method]) for op in OPERATIONS]
    routes += [Route("/", _to_console), Route("/_flygate", _to_console), Route("/_flygate/openapi.json", _openapi)]
    routes.append(Route("/_flygate/session", _session(key), methods=["POST"]))
    routes += _console_files()

    async def refuse(request: Request, error: Exception) -> Response:
        return _refusal(error if key.admits(request.scope["headers"]) else _unauthorised())  # Also for a 404 or 405.

    app = Starlette(routes=routes, exception_handlers=dict.fromkeys([HTTPException, *_STATUSES], refuse))
    app.router.redirect_slashes = False  # It would build the address from the Host header.
    return app


def create_app() -> ASGIApp:
    """The admin app alone, set up by `FLYGATE_*`: `uvicorn --factory flygate.web.admin:create_app`."""
    if not (token := setting("admin_token", None)):
        raise InputError("set FLYGATE_ADMIN_TOKEN, and FLYGATE_MEMORY to the memory of the gate to administer")
    return admin_app(Gate(), token)


def _console_files() -> Iterator[Route]:
    for file in files(__package__).joinpath("console").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            name = file.name.removesuffix("index.html")
            yield Route(f"/_flygate/{name}", _fixed(file.read_bytes(), media_type))


def _endpoint(operation: Operation, gate: Gate, key: Token, threads: anyio.CapacityLimiter) -> Endpoint:
    def answer(parameters: dict[str, Any], raw: bytes, author: str) -> Response:
        with validating():
            query = operation.query.model_validate(parameters)
        body = _parse(operation, raw) if operation.body else None
        result = operation.run(Call(gate, query, body, author))
        if isinstance(result, bytes):
            return Response(result, headers=HEADERS, media_type=metrics.CONTENT_TYPE)
        return _json(result)

    async def endpoint(request: Request) -> Response:
        if not key.admits(request.scope["headers"]):
            raise _unauthorised()
        if len(request.query_params) < len(request.query_params.multi_items()):
            raise InputError("a query parameter is given twice")
        raw = await _read(request) if operation.body else b""
        parameters = {**request.query_params, **request.path_params}
        author = "console" if key.has_ticket(request.scope["headers"]) else "api"
        if request.scope.get("flygate.wsgi"):  # The request has a thread of its own, and no event loop.
            return answer(parameters, raw, author)
        return await anyio.to_thread.run_sync(answer, parameters, raw, author, limiter=threads)

    return endpoint


def _session(key: Token) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        if not key.is_in(request.scope["headers"]):  # Not `admits`: a ticket must not renew itself.
            raise _unauthorised()
        return _json({"ticket": key.new_ticket()})

    return endpoint


async def _read(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is too large: the limit is {MAX_BODY:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > MAX_BODY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise too_large
    return bytes(body)


def _parse(operation: Operation, raw: bytes) -> Any:
    """The first character picks the type, so that an error speaks only of the one that was meant."""
    kind: Any = operation.list_body if operation.list_body and raw.lstrip().startswith(b"[") else operation.body
    try:
        return TypeAdapter(kind).validate_json(raw)
    except ValidationError as error:
        is_json = error.error_count() > 1 or error.errors(include_input=False)[0]["type"] != "json_invalid"
        raise HTTPException(422 if is_json else 400, causes(error)) from None


def _unauthorised() -> HTTPException:
    return HTTPException(401, "send the admin token as `Authorization: Bearer`", {"www-authenticate": "Bearer"})


def _refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    problem = {"error": str(error)}
    if isinstance(error, MisplacedError):
        problem["field"] = error.field
    return _json(problem, status, {"retry-after": "1"} if isinstance(error, StorageError) else None)


def _json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, {**HEADERS, **(headers or {})}, "application/json")


def _fixed(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, headers=HEADERS, media_type=media_type)

    return endpoint


async def _to_console(request: Request) -> Response:
    return RedirectResponse("_flygate/", headers=HEADERS)  # Relative, so it holds behind any proxy.


async def _openapi(request: Request) -> Response:
    servers = [{"url": quote(f"{request.scope.get('root_path', '').rstrip('/')}/_flygate")}]
    return _json(openapi.document() | {"servers": servers})
