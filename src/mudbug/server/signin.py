"""How a browser gets in: a link that works once becomes a cookie. Changing the gateway's token ends them all."""

import hmac
import ipaddress
import secrets
from dataclasses import dataclass
from typing import Literal

from aiohttp import web

from mudbug.config.live import Settings
from mudbug.plugins import Services
from mudbug.store import passes
from mudbug.store.database import Database

LINK_SECONDS = 3600
COOKIE_SECONDS = 30 * 24 * 3600
COOKIE_PATH = "/api"


@dataclass(frozen=True)
class SignIn:
    services: Services

    async def link(self) -> str:
        """A path on the gateway."""
        return f"/signin?code={await self._issue('code', LINK_SECONDS)}"

    async def redeem(self, code: str, request: web.Request, response: web.Response) -> bool:
        if not await passes.use_up(self.services[Database], self._digest("code", code)):
            return False
        response.set_cookie(
            self._cookie_name,
            await self._issue("cookie", COOKIE_SECONDS),
            max_age=COOKIE_SECONDS,
            path=COOKIE_PATH,
            httponly=True,
            samesite="Strict",
            secure=self._scheme(request) == "https",
        )
        return True

    async def admits(self, request: web.Request) -> bool:
        # To SameSite, a page on another port is the same site, and its images and scripts send no Origin.
        if request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            return False
        cookie = request.cookies.get(self._cookie_name)
        return cookie is not None and await passes.holds(self.services[Database], self._digest("cookie", cookie))

    async def end(self, request: web.Request, response: web.Response) -> None:
        await passes.use_up(self.services[Database], self._digest("cookie", request.cookies.get(self._cookie_name, "")))
        response.del_cookie(self._cookie_name, path=COOKIE_PATH)

    def _scheme(self, request: web.Request) -> str:
        proxies = map(ipaddress.ip_network, self.services[Settings].config.gateway.trusted_proxies)
        trusted = request.remote and any(ipaddress.ip_address(request.remote) in network for network in proxies)
        return request.headers.get("X-Forwarded-Proto", request.scheme) if trusted else request.scheme

    @property
    def _cookie_name(self) -> str:
        """Cookies ignore ports, so two gateways on one host need two names."""
        return f"mudbug-{self._digest('name', '')[:8]}"

    async def _issue(self, kind: Literal["code", "cookie"], seconds: float) -> str:
        secret = secrets.token_urlsafe(24)
        await passes.add(self.services[Database], self._digest(kind, secret), seconds)
        return secret

    def _digest(self, kind: str, secret: str) -> str:
        token = self.services[Settings].config.gateway.token
        return hmac.digest(token.encode(), f"{kind}:{secret}".encode(errors="replace"), "sha256").hex()
