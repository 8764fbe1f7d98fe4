"""Typed routes: a handler's signature validates its requests and describes it in the OpenAPI document.

A handler takes a `Call`, its path's parameters as strings, and optionally a `query` and a `body` struct.
It returns a struct, or an aiohttp response of the media type that its route declares.
"""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiohttp import web

from mudbug import net
from mudbug.api.chat import MAX_FILE_BYTES
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.plugins import Services

T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])

SERVICES = web.AppKey("services", Services)
MAX_BODY_BYTES = MAX_FILE_BYTES
MAX_JSON_BYTES = 5 * 2**20  # decoded, it can take thirty times as much


@dataclass(frozen=True)
class Call:
    request: web.Request

    @property
    def services(self) -> Services:
        return self.request.app[SERVICES]

    def __getitem__(self, kind: type[T]) -> T:
        return self.services[kind]

    async def read(self, limit: int = MAX_BODY_BYTES) -> bytes:
        if self.request.headers.get("Content-Encoding", "identity") != "identity":
            raise MudbugError("A request cannot be compressed. Send it with no Content-Encoding.")
        return await net.read(self.request, limit, say("This request", "这个请求"))


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    status: int = 200
    public: bool = False  # needs no token: it is open, or it checks a secret of its own
    admit: Callable[[Call], None] | None = None  # that check, made before the body is read
    max_bytes: int = MAX_JSON_BYTES
    produces: str = "application/json"
    consumes: str | None = None  # the media type of a body that the handler reads for itself
    payload: Any = None  # the type of what a handler that returns a response puts in it

    async def handle(self, request: web.Request) -> web.StreamResponse:
        call, types = Call(request), self.handler.__annotations__
        if self.admit:
            self.admit(call)
        arguments: dict[str, Any] = dict(request.match_info)
        try:
            if "query" in types:
                given = {name: value for name, value in request.query.items() if value or name == "q"}
                arguments["query"] = msgspec.convert(given, types["query"], strict=False)
            if "body" in types:
                arguments["body"] = msgspec.json.decode(await call.read(self.max_bytes), type=types["body"])
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise MudbugError(f"The request is not valid: {error}. /openapi.json gives its shape.") from None
        result = await self.handler(call, **arguments)
        return result if isinstance(result, web.StreamResponse) else json_response(result, self.status)


class Routes(list[Route]):
    def __call__(self, method: str, path: str, **options: Any) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(method, path, handler, **options))
            return handler

        return register


def all_routes() -> list[Route]:
    package = importlib.import_module("mudbug.server.routes")
    modules = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return [route for module in modules for route in importlib.import_module(module.name).routes]


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")
