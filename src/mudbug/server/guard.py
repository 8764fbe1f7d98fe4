"""What every request passes: the Host, the Origin, and the token or the console's cookie. Loopback earns no trust."""

import hmac
import ipaddress
import logging
from collections.abc import Awaitable, Callable

from aiohttp import web

from mudbug.api.chat import ErrorBody, Problem
from mudbug.config.live import Settings
from mudbug.config.schema import Gateway
from mudbug.core import errors
from mudbug.core.language import language_named, say, spoken
from mudbug.net import parse_url
from mudbug.server.routing import SERVICES, Route, json_response
from mudbug.server.signin import SignIn

log = logging.getLogger(__name__)

Next = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Unauthorized(errors.MudbugError):
    code = "unauthorized"


STATUSES: dict[type, int] = {
    errors.MudbugError: 400,
    Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.QueueFull: 429,
    errors.ModelError: 502,
    errors.Unavailable: 503,
    errors.StorageFailed: 507,
    errors.DatabaseDown: 503,
}


@web.middleware
async def guard(request: web.Request, handler: Next) -> web.StreamResponse:
    spoken.set(language_named(request.headers.get("Accept-Language", "")))
    try:
        await _admit(request, request.app[SERVICES][Settings].config.gateway)
        return await handler(request)
    except errors.MudbugError as error:
        status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
        return error_response(status, error.code, str(error))
    except web.HTTPError as error:
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        code = error.reason.lower().replace(" ", "_")
        return error_response(error.status, code, f"{error.text}. /openapi.json describes the API.", allowed)
    except ConnectionError:
        return web.Response()  # the client has gone
    except Exception:
        log.exception("%s %s crashed", request.method, request.path)
        return error_response(
            500,
            "internal",
            say("Mudbug hit an error of its own. The log has the details.", "小龙虾内部出错，详情见日志。"),
        )


def error_response(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return json_response(ErrorBody(Problem(code, message)), status, headers)


def same_secret(shown: str, secret: str) -> bool:
    return hmac.compare_digest(shown.encode(errors="replace"), secret.encode())


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def _admit(request: web.Request, gateway: Gateway) -> None:
    host = request.headers.get("Host", "").lower()
    if not _is_our_name(host, gateway):
        raise errors.Forbidden(
            say(
                "The gateway does not answer to that host name. Add it to gateway.allowed_hosts.",
                "网关不接受这个主机名。请把它加入 gateway.allowed_hosts。",
            )
        )
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
        raise errors.Forbidden("Pages from another origin cannot use the gateway. Open its own address.")
    route = getattr(request.match_info.handler, "__self__", None)
    if (isinstance(route, Route) and route.public) or same_secret(bearer(request), gateway.token):
        return
    if not await request.app[SERVICES][SignIn].admits(request):
        raise Unauthorized(
            say(
                "Send `Authorization: Bearer TOKEN`. `mudbug config get gateway.token` prints it.",
                "令牌缺失或不正确。运行 `mudbug config get gateway.token` 可以查看它。",
            )
        )


def _is_our_name(host: str, gateway: Gateway) -> bool:
    """Any address will do: only a name can be rebound to this machine by someone else's DNS."""
    try:
        name = parse_url(f"//{host}").host or ""
        return name in ("localhost", *map(str.lower, gateway.allowed_hosts)) or bool(ipaddress.ip_address(name))
    except (ValueError, errors.MudbugError):
        return False
