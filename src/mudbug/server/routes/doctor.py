"""Checking an installation, with the fix for each thing that is wrong."""

import asyncio
import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from mudbug import chromium, net
from mudbug.api.doctor import Check, Checkup
from mudbug.config.live import Settings
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.core.events import UserMessage
from mudbug.core.language import say
from mudbug.core.model import Request
from mudbug.core.scope import Scope, detached_session
from mudbug.models.resolve import Resolver
from mudbug.models.router import Router
from mudbug.plugins import install_command
from mudbug.safety.people import OWNER
from mudbug.safety.sandbox.runner import Sandbox
from mudbug.safety.secrets import Secrets
from mudbug.server.routing import Call, Routes

routes = Routes()

EXTRAS = {"local": "mistralrs", "documents": "markitdown", "browser": "playwright", "mail": "imapclient"}
EXTRAS |= {"mcp": "mcp", "slides": "pptx"}
BUBBLEWRAP = (
    "Install bubblewrap (sudo apt install bubblewrap), allow it user namespaces, and unset sandbox.tier.",
    "请安装 bubblewrap（sudo apt install bubblewrap），允许它使用用户命名空间，并删除 sandbox.tier 设置。",
)


@routes("POST", "/api/doctor")
async def doctor(call: Call) -> Checkup:
    """Makes one small call to the model, unless that is the built-in one."""
    settings = call[Settings]
    config = (
        Check("config", "error", settings.error, say("Mend the file.", "请修改这个文件。"))
        if settings.error
        else Check("config", "ok", say("valid", "正确"))
    )
    checks = [config, await _model(call), _sandbox(await call[Sandbox].tier()), *_extras()]
    return Checkup(call[Secrets].scrub([*checks, _permissions(settings), *_exposure(settings.config)]))


async def _model(call: Call) -> Check:
    scope = Scope(detached_session("doctor"), OWNER, call[Settings].workspace)
    try:
        target = await call[Resolver].resolve(None)
        if target.provider.api == "builtin" and not find_spec(EXTRAS["local"]):
            return Check("model", "error", say("none is set up", "还没有设置模型"), "mudbug setup")
        if target.provider.api == "builtin":
            return Check(
                "model",
                "warning",
                say("the small built-in model is in use", "正在使用内置的小模型"),
                say("Choose a better one: mudbug setup", "换一个更好的：mudbug setup"),
            )
        request = Request(scope=scope, system="Reply OK.", messages=[UserMessage(text="Hello")], tools=[])
        answer = await asyncio.wait_for(call[Router].complete(request, lambda _: None), 60)
    except (MudbugError, TimeoutError) as error:
        return Check(
            "model",
            "error",
            str(error) or say("no answer in a minute", "一分钟内没有回答"),
            say("Check its key and address, or: mudbug setup", "请检查密钥和地址，或运行 mudbug setup"),
        )
    if answer.model != target.name:
        return Check(
            "model",
            "warning",
            say(f"{target.name} failed and {answer.model} answered", f"{target.name} 失败，由 {answer.model} 代为回答"),
            say("Check its key and address.", "请检查它的密钥和地址。"),
        )
    return Check("model", "ok", say(f"{target.name} answers", f"{target.name} 能正常回答"))


def _sandbox(tier: str) -> Check:
    if tier == "none":
        fix = say(*BUBBLEWRAP) if sys.platform == "linux" else "Check that sandbox-exec runs, and unset sandbox.tier."
        return Check(
            "sandbox",
            "warning",
            say("none, so every command asks and runs unconfined", "没有沙箱，每条命令都要批准，且不受隔离"),
            fix,
        )
    if tier == "landlock":
        return Check(
            "sandbox",
            "warning",
            say("landlock, where chmod does nothing and servers cannot listen", "landlock：chmod 无效，也不能监听端口"),
            say(*BUBBLEWRAP),
        )
    return Check("sandbox", "ok", tier)


def _extras() -> Iterator[Check]:
    if missing := [extra for extra, module in EXTRAS.items() if find_spec(module) is None]:
        yield Check("extras", "warning", say("missing: ", "缺少：") + ", ".join(missing), install_command(*missing))
    else:
        yield Check("extras", "ok", ", ".join(EXTRAS))
    if not chromium.find():
        yield Check(
            "browser",
            "warning",
            say("Chromium is not installed", "未安装 Chromium"),
            say("sudo apt install chromium, or install Chrome.", "sudo apt install chromium，或安装 Chrome。"),
        )


def _permissions(settings: Settings) -> Check:
    home = settings.home
    shared = [
        path for path in (home.root, home.state, home.config, home.env) if path.exists() and path.stat().st_mode & 0o077
    ]
    if not shared:
        return Check("permissions", "ok", say("only you can read the home folder", "只有你能读取主目录"))
    names = shlex.join(map(str, shared))
    return Check(
        "permissions",
        "warning",
        say(f"open to other users: {names}", f"其他用户可以访问：{names}"),
        f"chmod go-rwx {names}",
    )


def _exposure(config: Config) -> list[Check]:
    gateway = config.gateway
    risks = [
        (
            not net.is_loopback(gateway.host),
            say(f"the gateway listens on {gateway.host} without TLS", f"网关在 {gateway.host} 上监听，且没有 TLS"),
            say(
                "mudbug config set gateway.host 127.0.0.1, and put an HTTPS proxy or a VPN in front.",
                "运行 mudbug config set gateway.host 127.0.0.1，并在前面加 HTTPS 代理或 VPN。",
            ),
        ),
        (
            len(gateway.token) < 16,
            say("the token is short", "令牌太短"),
            "mudbug config unset gateway.token, to have one generated.",
        ),
        (
            config.people.strangers == "guest",
            say("anyone can chat, at your cost", "任何人都能聊天，费用由你承担"),
            "mudbug config unset people.strangers",
        ),
    ]
    found = [Check("exposure", "warning", finding, fix) for present, finding, fix in risks if present]
    return found or [
        Check("exposure", "ok", say("loopback only, and strangers get no model", "只监听本机，陌生人用不到模型"))
    ]
