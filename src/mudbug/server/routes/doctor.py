"""Checking an installation, with the fix for each thing that is wrong."""

import asyncio
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from mudbug import net
from mudbug.api.doctor import Check, Checkup
from mudbug.config.live import Settings
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.core.events import UserMessage
from mudbug.core.model import Request
from mudbug.core.scope import Scope, detached_session
from mudbug.models.resolve import Resolver
from mudbug.models.router import Router
from mudbug.plugins import install_command
from mudbug.safety.people import OWNER
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.safety.secrets import Secrets
from mudbug.server.routing import Call, Routes
from mudbug.tools.browser import find_chromium

routes = Routes()

EXTRAS = {"local": "mistralrs", "documents": "markitdown", "browser": "playwright", "mail": "imapclient"}
EXTRAS |= {"mcp": "mcp", "slides": "pptx"}
BUBBLEWRAP = "Install bubblewrap (sudo apt install bubblewrap), allow it user namespaces, and unset sandbox.tier."


@routes("POST", "/api/doctor")
async def doctor(call: Call) -> Checkup:
    """Makes one small call to the model, unless that is the built-in one."""
    settings = call[Settings]
    config = (
        Check("config", "error", settings.error, "Mend the file.") if settings.error else Check("config", "ok", "valid")
    )
    checks = [config, await _model(call), _sandbox(await call[Sandbox].tier()), *_extras()]
    return Checkup(call[Secrets].scrub([*checks, _permissions(settings), *_exposure(settings.config)]))


async def _model(call: Call) -> Check:
    scope = Scope(detached_session("doctor"), OWNER, call[Settings].workspace)
    try:
        target = await call[Resolver].resolve(None)
        if target.provider.api == "builtin":
            return Check("model", "warning", "the small built-in model is in use", "Choose a better one: mudbug setup")
        request = Request(scope=scope, system="Reply OK.", messages=[UserMessage(text="Hello")], tools=[])
        answer = await asyncio.wait_for(call[Router].complete(request, lambda _: None), 60)
    except (MudbugError, TimeoutError) as error:
        return Check(
            "model", "error", str(error) or "no answer in a minute", "Check its key and address, or: mudbug setup"
        )
    if answer.model != target.name:
        return Check(
            "model", "warning", f"{target.name} failed and {answer.model} answered", "Check its key and address."
        )
    return Check("model", "ok", f"{target.name} answers")


def _sandbox(tier: str) -> Check:
    if tier == "none":
        fix = BUBBLEWRAP if sys.platform == "linux" else "Check that sandbox-exec runs, and unset sandbox.tier."
        return Check("sandbox", "warning", "none, so every command asks and runs unconfined", fix)
    if tier == "landlock":
        return Check("sandbox", "warning", "landlock, where chmod does nothing and servers cannot listen", BUBBLEWRAP)
    return Check("sandbox", "ok", tier)


def _extras() -> Iterator[Check]:
    if missing := [extra for extra, module in EXTRAS.items() if find_spec(module) is None]:
        yield Check("extras", "warning", f"missing: {', '.join(missing)}", install_command(*missing))
    else:
        yield Check("extras", "ok", ", ".join(EXTRAS))
    if not find_chromium():
        yield Check("browser", "warning", "Chromium is not installed", "sudo apt install chromium, or install Chrome.")


def _permissions(settings: Settings) -> Check:
    home = settings.home
    shared = [
        path for path in (home.root, home.state, home.config, home.env) if path.exists() and path.stat().st_mode & 0o077
    ]
    if not shared:
        return Check("permissions", "ok", "only you can read the home folder")
    names = shlex.join(map(str, shared))
    return Check("permissions", "warning", f"open to other users: {names}", f"chmod go-rwx {names}")


def _exposure(config: Config) -> list[Check]:
    gateway = config.gateway
    risks = [
        (
            not net.is_loopback(gateway.host),
            f"the gateway listens on {gateway.host} without TLS",
            "mudbug config set gateway.host 127.0.0.1, and put an HTTPS proxy or a VPN in front.",
        ),
        (len(gateway.token) < 16, "the token is short", "mudbug config unset gateway.token, to have one generated."),
        (config.people.strangers == "guest", "anyone can chat, at your cost", "mudbug config unset people.strangers"),
    ]
    found = [Check("exposure", "warning", finding, fix) for present, finding, fix in risks if present]
    return found or [Check("exposure", "ok", "loopback only, and strangers get no model")]
