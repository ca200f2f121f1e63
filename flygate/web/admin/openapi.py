"""The OpenAPI document, made from the models that check requests."""

import functools
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from flygate.web.admin.answers import Problem
from flygate.web.admin.inputs import MAX_BODY
from flygate.web.admin.operations import OPERATIONS, Operation

_REFUSALS = {
    400: "The body is not JSON.",
    401: "The token is missing or wrong.",
    404: "There is no such lesson or exposure.",
    409: "The lesson would do more than it seems to, and needs `force`.",
    413: f"The body is over {MAX_BODY:,} bytes.",
    422: "A field or a parameter is missing, unknown or wrong.",
    503: "The memory cannot be used just now.",
}

Schemas = dict[str, Any]


@functools.cache
def document() -> dict[str, Any]:
    schemas: Schemas = {}
    paths: dict[str, dict[str, Any]] = {}
    for operation in OPERATIONS:
        path = operation.path.removeprefix("/_flygate")
        paths.setdefault(path, {})[operation.method.lower()] = _describe(operation, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "flygate admin API", "version": version("flygate")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _describe(operation: Operation, schemas: Schemas) -> dict[str, Any]:
    parameters = []
    for name, schema in _schema(operation.query, schemas)["properties"].items():
        in_path = f"{{{name}}}" in operation.path
        parameters.append({"name": name, "in": "path" if in_path else "query", "required": in_path, "schema": schema})
    responses = {"200": {"description": "Done.", **_content(operation.answer, schemas)}}
    for_a_body = (400, 413) if operation.body else ()
    for status in sorted([401, 422, *operation.refusals, *for_a_body]):
        responses[str(status)] = {"description": _REFUSALS[status], **_content(Problem, schemas)}
    described: dict[str, Any] = {"operationId": operation.name, "summary": operation.summary, "parameters": parameters}
    if operation.body:
        body = operation.body | operation.list_body if operation.list_body else operation.body
        described["requestBody"] = {"required": True, **_content(body, schemas)}
    return described | {"responses": responses}


def _content(kind: Any, schemas: Schemas) -> dict[str, Any]:
    if kind is bytes:
        return {"content": {"text/plain": {"schema": {"type": "string"}}}}
    return {"content": {"application/json": {"schema": _schema(kind, schemas)}}}


def _schema(kind: Any, schemas: Schemas) -> dict[str, Any]:
    """Models that it refers to are added to `schemas`."""
    schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
    schemas.update(schema.pop("$defs", {}))
    return schema
