"""Strict fakes of the chat platforms. `bench/channels` points the vendors' own SDKs at them."""

from tests.fakes.platforms.feishu import Feishu, Lark
from tests.fakes.platforms.hooks import Bridge, WhatsApp
from tests.fakes.platforms.matrix import Matrix
from tests.fakes.platforms.onebot import OneBot, ReverseOneBot
from tests.fakes.platforms.opcodes import QQ, Discord
from tests.fakes.platforms.post import Post
from tests.fakes.platforms.slack import Slack
from tests.fakes.platforms.telegram import Telegram
from tests.harness import wait_for

ALL = [Telegram, Feishu, QQ, OneBot, Discord, Slack, Bridge, WhatsApp, Matrix, Post]
VARIANTS = [Lark, ReverseOneBot]  # the same adapters, under another name or setting


def health(gateway, platform):
    return gateway.get("/api/status")["channels"][platform.name]


def connected(gateway, platform, after=None):
    """Once it is up, and has been heard from since `after`."""

    def up():
        now = health(gateway, platform)
        return now["state"] in ("connected", "listening") and (after is None or now["since"] != after["since"]) and now

    return wait_for(up, "for the channel to connect")


def connect(gateway, platform, **settings):
    platform.gateway = gateway
    table = platform.table() | {"allow_from": [platform.member], "rate_factor": 10_000} | settings
    owners = [*gateway.config.get("people", {}).get("owner", []), f"{platform.name}:{platform.owner}"]
    gateway.configure(channels={platform.name: table}, people={"owner": owners})
    if gateway.process is None:
        gateway.start()
    wait_for(lambda: platform.name in gateway.get("/api/status")["channels"])
    connected(gateway, platform)
    return platform


def ask(platform, text, **options):
    """The answer of the model that echoes, once it has come."""
    platform.deliver(text, **options)
    return wait_for(lambda: [s for s in platform.sent if s.text.endswith(f"Echo: {text}")], f"for {text!r}")[-1]
