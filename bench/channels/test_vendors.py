"""Checks of the fakes by the vendors' own SDKs, and of the adapters by servers that others wrote.

docs/channels.md gives the command.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.conftest import fresh as fresh
from tests.conftest import model as model
from tests.fakes.mailservers import serving
from tests.fakes.model import Say, echo, held
from tests.fakes.platforms import QQ, Discord, Feishu, OneBot, ReverseOneBot, Slack, Telegram, WhatsApp
from tests.fakes.platforms.base import SECRET
from tests.harness import free_port, need, wait_for

NONEBOT = """
    import nonebot, yarl
    from nonebot.adapters.onebot.v11 import Adapter, PrivateMessageEvent
    nonebot.init(onebot_access_token=table["token"], {settings})
    nonebot.get_driver().register_adapter(Adapter)
    matcher = nonebot.on_message()
    @matcher.handle()
    async def on_message(event: PrivateMessageEvent):
        await matcher.send("pong: " + event.get_plaintext())
    nonebot.run()
"""
# Each is a bot that answers "pong: TEXT", as its SDK's own guide would write it.
BOTS = {
    Telegram: """
        from telegram.ext import Application, MessageHandler
        app = Application.builder().token(table["token"]).base_url(table["api_base"] + "/bot").build()
        async def on_message(update, _):
            await update.message.reply_text("pong: " + update.message.text)
        async def main():
            await app.initialize()
            offset = None
            while True:
                for update in await app.bot.get_updates(offset, timeout=1):
                    offset = update.update_id + 1
                    await on_message(update, None)
        asyncio.run(main())
    """,
    Feishu: """
        import lark_oapi as lark
        from lark_oapi.api.im.v1 import CreateMessageRequest, CreateMessageRequestBody
        api = lark.Client.builder().app_id("cli_1").app_secret(table["app_secret"]).domain(table["api_base"]).build()
        def on_message(data):
            message = data.event.message
            content = json.dumps({"text": "pong: " + json.loads(message.content)["text"]})
            body = CreateMessageRequestBody.builder().receive_id(message.chat_id).msg_type("text").content(content)
            api.im.v1.message.create(
                CreateMessageRequest.builder().receive_id_type("chat_id").request_body(body.build()).build())
        handler = lark.EventDispatcherHandler.builder("", "").register_p2_im_message_receive_v1(on_message).build()
        lark.ws.Client("cli_1", table["app_secret"], event_handler=handler, domain=table["api_base"]).start()
    """,
    QQ: """
        os.environ.update(QQ_API_BASE=table["api_base"], QQ_TOKEN_URL=table["api_base"] + "/app/getAppAccessToken")
        import httpx, this
        from qqbot_agent_sdk.media_loader import MediaUploader
        from qqbot_agent_sdk.api_client import QQApiClient
        from qqbot_agent_sdk.event_parser import EventParser
        from qqbot_agent_sdk.websocket import QQWebSocket, WSCallbacks
        async def main():
            api = QQApiClient("102000", table["app_secret"])
            api.setup(httpx.AsyncClient())
            url, token = await api.get_gateway_url(), await api.ensure_token()
            async def on_message(kind, raw):
                event = EventParser().parse(kind, raw)
                await api.send_typing(event.chat_id, event.message_id)
                await MediaUploader(api, httpx.AsyncClient()).upload("c2c", event.chat_id, this.__file__, 4)
                body = api.build_text_body("pong: " + event.content, event.message_id)
                await api.post_c2c_message(event.chat_id, body)
            idle = lambda *_: None
            callbacks = WSCallbacks(
                on_message, idle, idle, idle, lambda: token, lambda: (None, None), idle, idle, idle, idle, lambda: url)
            QQWebSocket(callbacks).start(url, asyncio.get_running_loop())
            await asyncio.Event().wait()
        asyncio.run(main())
    """,
    OneBot: NONEBOT.format(settings="""driver="~aiohttp", onebot_ws_urls=[table["url"]]"""),
    ReverseOneBot: NONEBOT.format(settings="""driver="~fastapi", port=yarl.URL(table["url"]).port"""),
    Discord: """
        import discord, yarl
        discord.http.Route.BASE = table["api_base"]
        discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(table["api_base"]).with_path("/socket")
        client = discord.Client(intents=discord.Intents.default(), allowed_mentions=discord.AllowedMentions.none())
        @client.event
        async def on_message(message):
            await message.channel.send("pong: " + message.content)
        client.run(table["token"])
    """,
    Slack: """
        from slack_sdk import WebClient
        from slack_sdk.socket_mode import SocketModeClient
        web = WebClient(table["bot_token"], base_url=table["api_base"] + "/")
        client = SocketModeClient(table["app_token"], web_client=web)
        def on_request(_, request):
            client.send_socket_mode_response({"envelope_id": request.envelope_id})
            event = request.payload["event"]
            web.chat_postMessage(channel=event["channel"], text="pong: " + event["text"])
        client.socket_mode_request_listeners.append(on_request)
        client.connect()
        time.sleep(60)
    """,
}


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("kind", BOTS)
def test_the_sdk_converses_with_the_fake(kind):
    with kind() as platform:
        script = f"import asyncio, json, os, time\ntable = {platform.table()!r}\n{textwrap.dedent(BOTS[kind])}"
        with running([sys.executable, "-c", script]):
            wait_for(lambda: getattr(platform, "identified", platform.connections))
            platform.call(asyncio.sleep(0.3))
            platform.deliver("你好")
            assert wait_for(lambda: platform.texts) == ["pong: 你好"]
        assert platform.violations == []


def test_pywa_converses_with_the_fake():
    import pywa

    with WhatsApp() as platform:
        session = httpx.Client()
        client = pywa.WhatsApp("77", platform.table()["token"], session=session, app_secret=SECRET)
        session.base_url = client.api._base_url = platform.table()["api_base"]
        client.on_message()(lambda _, message: message.reply_text(f"pong: {message.text}"))
        platform._caller.cancel()
        body, headers = platform.webhook(platform.deliver("你好"))
        assert pywa.utils.webhook_updates_validator(SECRET, body, headers["X-Hub-Signature-256"])
        client.webhook_update_handler(body)
        assert platform.texts == ["pong: 你好"]


@contextmanager
def crabline(name, folder):
    script = f"""const {{start{name}Server: start}} = await import("@openclaw/crabline");
        console.log(JSON.stringify((await start({{recorderPath: {json.dumps(str(folder / "record"))}}})).manifest));"""
    command = [need("node"), "--input-type=module", "-e", script]
    with running(command, cwd=os.environ["CRABLINE"], stdout=subprocess.PIPE) as process:
        yield json.loads(process.stdout.readline())


def up(gateway, name):
    return wait_for(lambda: gateway.get("/api/status")["channels"][name]["state"] == "connected", "to connect")


@pytest.mark.parametrize("name", ["Telegram", "Discord", "Feishu"])
def test_the_adapter_converses_with_an_independent_emulator(fresh, model, tmp_path, name):
    channel, user, chat = name.lower(), *(f"1{'0' * (17 if name == 'Discord' else 8)}{n}" for n in (1, 2))
    with crabline(name, tmp_path) as server:
        table = {"api_base": server["endpoints"]["apiRoot"] if name == "Discord" else server["baseUrl"]}
        table |= (
            {"token": server["botToken"]}
            if "botToken" in server
            else {"app_id": server["appId"], "app_secret": server["appSecret"]}
        )
        table["api_base"] += "/v10" * (name == "Discord" and not table["api_base"].endswith("/v10"))
        fresh.configure(channels={channel: table}, people={"owner": [f"{channel}:{user}"]}).start()
        up(fresh, channel)
        model.script(Say("**Tea** & 茶。" * 1500, piece=5000))
        message = {"chatId": chat, "channelId": chat, "fromId": user, "senderId": user, "text": "hi", "content": "hi"}
        headers = {"x-crabline-admin-token": server["adminToken"]}
        httpx.post(
            server["endpoints"]["adminInboundUrl"], json=message | {"fragments": 3}, headers=headers
        ).raise_for_status()
        wait_for(lambda: (tmp_path / "record").read_text().count("茶") >= 1500)
        wait_for(lambda: fresh.get("/api/status")["channels"][channel]["waiting"] == 0)
        assert fresh.get("/api/deliveries")["deliveries"] == [] and len(model.requests) == 1


@contextmanager
def synapse(folder):
    port, lenient = free_port(), {"per_second": 1000, "burst_count": 1000}
    config = {
        "server_name": "home.invalid",
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": str(folder / "db")}},
        "media_store_path": str(folder / "media"),
        "signing_key_path": str(folder / "key"),
        "macaroon_secret_key": secrets.token_hex(),
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "report_stats": False,
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "rc_message": {"per_second": 30, "burst_count": 5},
        "rc_registration": lenient,
    }
    (folder / "synapse.yaml").write_text(json.dumps(config))
    command = [sys.executable, "-m", "synapse.app.homeserver", "-c", folder / "synapse.yaml"]
    subprocess.run([*command, "--generate-keys"], check=True)
    with serving(command, port):
        yield f"http://127.0.0.1:{port}"


class MatrixUser:
    def __init__(self, base, name):
        self.http = httpx.Client(base_url=f"{base}/_matrix/client/v3", timeout=30)
        body = {"username": name, "password": SECRET, "auth": {"type": "m.login.dummy"}}
        found = self.call("POST", "register", json=body)
        self.id, self.token = found["user_id"], found["access_token"]
        self.http.headers["Authorization"] = f"Bearer {self.token}"

    def call(self, method, path, **options):
        return (
            wait_for(lambda: (r := self.http.request(method, path, **options)).status_code != 429 and r)
            .raise_for_status()
            .json()
        )

    def say(self, room, text, **more):
        self.call(
            "PUT",
            f"rooms/{room}/send/m.room.message/{secrets.token_hex(8)}",
            json={"msgtype": "m.text", "body": text} | more,
        )

    def heard(self, room):
        events = self.call("GET", f"rooms/{room}/messages", params={"dir": "f", "limit": 1000})["chunk"]
        return [e["content"] for e in events if e["type"] == "m.room.message" and e["sender"] != self.id]


def test_matrix_on_real_synapse(fresh, model, tmp_path):
    with synapse(tmp_path) as base:
        bot, owner = MatrixUser(base, "mudbug"), MatrixUser(base, "owner")
        fresh.configure(
            channels={"matrix": {"api_base": base, "token": bot.token}}, people={"owner": [f"matrix:{owner.id}"]}
        )
        up(fresh.start(), "matrix")
        room = owner.call("POST", "createRoom", json={"invite": [bot.id], "preset": "private_chat"})["room_id"]
        Path(fresh.workspace, "menu.txt").write_text("Noodles")
        model.script(step := held("Half a **thought**.\nMEDIA:menu.txt\n\n"))
        owner.say(room, "first")
        wait_for(lambda: owner.heard(room))
        step.hold.set()
        _, edit, file = wait_for(lambda: (heard := owner.heard(room))[2:] and heard)
        assert edit["m.new_content"]["formatted_body"] == "Half a <b>thought</b>."
        owner.say(room, "menu.txt", msgtype="m.file", url=file["url"])
        wait_for(lambda: len(owner.heard(room)) == 4)
        assert [path.read_text() for path in fresh.workspace.glob("uploads/*/*")] == ["Noodles"]
        fresh.kill()
        model.respond = lambda request: Say(echo(request), piece=100)
        for number in range(70):  # more than one sync holds
            owner.say(room, f"m{number}")
        fresh.start()
        wait_for(lambda: len(owner.heard(room)) > 30)
        fresh.restart()
        wait_for(lambda: owner.heard(room)[-1]["body"] == "Echo: m69")
        assert [content["body"] for content in owner.heard(room)[4:]] == [f"Echo: m{number}" for number in range(70)]
