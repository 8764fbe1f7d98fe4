"""The OpenAPI document, made from the routes' own types."""

import inspect
import re
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web

from mudbug import __version__
from mudbug.api.chat import ErrorBody
from mudbug.server.routing import Route


def document(routes: list[Route]) -> dict[str, Any]:
    types = list({kind for route in routes for kind in _types(route)} | {ErrorBody})
    references, components = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    schemas = dict(zip(types, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        path = re.sub(r"\{(\w+):[^}]*\}", r"{\1}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _operation(route, path, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Mudbug", "version": __version__},
        "paths": paths,
        "components": {
            "schemas": dict(sorted(components.items())),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _result(route: Route) -> Any:
    returned = route.handler.__annotations__["return"]
    return route.payload if isinstance(returned, type) and issubclass(returned, web.StreamResponse) else returned


def _query(route: Route) -> tuple[msgspec.structs.FieldInfo, ...]:
    query = route.handler.__annotations__.get("query")
    return msgspec.structs.fields(query) if query else ()


def _types(route: Route) -> list[Any]:
    kinds = [
        _result(route),
        route.handler.__annotations__.get("body"),
        *(field.type for field in _query(route)),
    ]
    return [kind for kind in kinds if kind is not None]


def _operation(route: Route, path: str, schemas: dict[Any, Any]) -> dict[str, Any]:
    def content(media_type: str, kind: Any) -> dict[str, Any]:
        return {"content": {media_type: {"schema": schemas.get(kind, {})}}}

    in_path = [{"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
               for name in re.findall(r"\{(\w+)\}", path)]  # fmt: skip
    in_query = [{"name": field.name, "in": "query", "required": field.required, "schema": schemas[field.type]}
                for field in _query(route)]  # fmt: skip
    success = {} if route.status in (204, 303) else content(route.produces, _result(route))
    operation = {
        "operationId": f"{route.handler.__module__.rpartition('.')[2]}_{route.handler.__name__}",
        "description": inspect.getdoc(route.handler) or "",
        "parameters": in_path + in_query,
        "security": [] if route.public else [{"token": []}],
        "responses": {
            str(route.status): {"description": HTTPStatus(route.status).phrase, **success},
            "default": {
                "description": "The cause, and the next step",
                **content("application/json", ErrorBody),
            },
        },
    }
    body = route.handler.__annotations__.get("body")
    if body or route.consumes:
        operation["requestBody"] = {"required": True, **content(route.consumes or "application/json", body)}
    return operation
