"""Feishu and Lark: the long connection in, cards out, and a backfill on every connection."""

import json
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote

from yarl import URL

from mudbug.channels.backfill import backfill
from mudbug.channels.feishu import cards, events, framing
from mudbug.channels.sockets import connect, every, frames
from mudbug.channels.web import Json, WebChannel, form
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    CATCH_UP_SECONDS,
    Arrival,
    BadCredentials,
    BadMarkup,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Rate,
    Received,
    RemoteFile,
    Undeliverable,
    Upload,
)
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address
from mudbug.net import bearer

THROTTLED = (11232, 230020, 99991400)
STALE_TOKEN = (99991661, 99991663)
SCOPES = (
    "im:message, im:message.p2p_msg:readonly, im:message.group_at_msg:readonly, im:message.group_msg, im:resource, "
    "im:chat:readonly, im:chat.members:read"
)
MESSAGES = "/im/v1/messages"


class FeishuSettings(ChannelSettings, kw_only=True):
    app_id: Annotated[str, doc("The App ID, cli_….")]
    app_secret: Annotated[str, SECRET, doc("The App Secret.")]


class Feishu(WebChannel[FeishuSettings]):
    Settings = FeishuSettings
    default_base = "https://open.feishu.cn"
    capabilities = Capabilities(
        markup=cards.MARKUP,
        max_length=26_000,
        measure=lambda text: len(json.dumps(cards.encoded(text))),  # of the request, where it is JSON within JSON
        edits=True,
        buttons=4,
        image_bytes=10**7,
        file_bytes=3 * 10**7,
        voice=True,
        threads=True,
        rates=[Rate(5, 1, "chat"), Rate(50, 1, "bot"), Rate(1000, 60, "bot")],
        key_seconds=3600,
    )
    guide = Guide(
        title="Feishu",
        steps=[
            (
                "In the developer console, make a custom app with a bot, and copy its App ID and App Secret.",
                "在开发者后台创建企业自建应用，添加机器人，复制 App ID 和 App Secret。",
            ),
            (
                f"Grant these scopes: {SCOPES}.",
                f"开通这些权限：{SCOPES}。",
            ),
            (
                "Once Mudbug is connected, choose the long connection for the event im.message.receive_v1 and the "
                "callback card.action.trigger, and publish a version.",
                "连接成功后，用长连接订阅事件 im.message.receive_v1 和回调 card.action.trigger，然后发布版本。",
            ),
        ],
    )

    @classmethod
    def account(cls, settings: FeishuSettings) -> str:
        return settings.app_id

    async def check(self) -> str:
        bot = (await self._call("GET", "/bot/v3/info"))["bot"]
        self._me: str = bot["open_id"]
        return str(bot.get("app_name", self._me))

    async def new_token(self) -> tuple[str, float]:
        credentials = {"app_id": self.settings.app_id, "app_secret": self.settings.app_secret}
        url = f"{self.base}/open-apis/auth/v3/tenant_access_token/internal"
        answer = await self.request("POST", url, json=credentials)
        if answer.json.get("code") in (10003, 10014, 10015):
            raise BadCredentials(f"The App ID or App Secret was refused: {answer.json.get('msg')}")
        if "tenant_access_token" not in answer.check().json:
            raise NotSent(f"No access token: {answer.json.get('msg')}")
        return answer.json["tenant_access_token"], answer.json["expire"]

    async def listen(self) -> None:
        await self.check()
        credentials = {"AppID": self.settings.app_id, "AppSecret": self.settings.app_secret}
        endpoint = (await self.request("POST", f"{self.base}/callback/ws/endpoint", json=credentials)).check().json
        if endpoint["code"]:
            raise MudbugError(f"The long connection was refused: {endpoint['msg']} (code {endpoint['code']})")
        url, assembler = endpoint["data"]["URL"], framing.Assembler()
        ping = framing.ping(int(URL(url).query["service_id"]))
        async with connect(self.http, url) as socket, every(self.intake.patience / 3, lambda: socket.send_bytes(ping)):
            await backfill(self.intake, self._since, self._joined, lists_all=False)
            async for frame in frames(socket):
                self.intake.alive()
                if payload := assembler.add(frame):
                    await self.intake.accept(events.of_socket(payload, self._me))
                    await socket.send_bytes(framing.acknowledgement(frame))

    async def send(self, part: Outgoing) -> str:
        try:
            return await self._send(part)
        except Undeliverable as error:  # cards are refused under many codes, such as for too many tables
            raise BadMarkup(str(error)) if part.formatted and not part.file else error from None

    async def _send(self, part: Outgoing) -> str:
        kind, content = await self._upload(part.file) if part.file else cards.content(part)
        body, to = {"msg_type": kind, "content": cards.encoded(content), "uuid": part.key}, part.address
        for target in filter(None, (part.quote, to.thread)):
            with suppress(Undeliverable):  # the message has been recalled
                path, reply = f"{MESSAGES}/{quote(target, safe='')}/reply", body | {"reply_in_thread": bool(to.thread)}
                return str((await self._call("POST", path, json=reply))["data"]["message_id"])
        sent = await self._call("POST", f"{MESSAGES}?receive_id_type=chat_id", json=body | {"receive_id": to.chat})
        return str(sent["data"]["message_id"])

    async def edit(self, id: str, part: Outgoing) -> None:
        await self._call("PATCH", f"{MESSAGES}/{id}", json={"content": cards.encoded(cards.content(part)[1])})

    async def name_of(self, message: Received) -> str:
        query = {"member_id_type": "open_id", "page_size": "100"}
        async for member in self._items(f"/im/v1/chats/{message.chat}/members", query):
            if member["member_id"] == message.user:
                return str(member["name"])
        return ""

    async def download(self, file: RemoteFile) -> bytes:
        url = f"{self.base}/open-apis{MESSAGES}/{file.ref}"
        return await self.fetch(url, headers=bearer(await self.token()))

    async def _upload(self, file: Upload) -> tuple[str, Json]:
        kind = "image" if file.picture else "file"
        fields = {"image_type": "message"} if file.picture else {"file_type": "stream", "file_name": file.name}
        return kind, (await self._call("POST", f"/im/v1/{kind}s", data=form(fields, kind, file)))["data"]

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        headers = bearer(await self.token())
        answer = await self.request(method, f"{self.base}/open-apis{path}", headers=headers, **options)
        body: Json = answer.json
        code, reason = body.get("code", 0), f"{body.get('msg')} (code {body.get('code')})"
        if code in STALE_TOKEN:
            raise self.token_expired(reason)
        if code in THROTTLED or answer.status == 429:
            raise NotSent(reason, float(answer.headers.get("x-ogw-ratelimit-reset", 1)))
        if code and answer.status < 500:
            raise Undeliverable(reason)
        answer.check()
        return body

    async def _joined(self, at: float) -> dict[str, str]:
        groups = self._items("/im/v1/chats", {"page_size": "100"})
        return {group["chat_id"]: f"group:{at * 1000:.0f}:" async for group in groups}

    async def _since(self, address: Address, position: str) -> list[Arrival]:
        """Newest first, since a thread's history cannot be asked for from a time."""
        kind, after, thread = position.split(":")
        query = {"container_id_type": "chat", "container_id": address.chat}
        if address.thread:
            query = {"container_id_type": "thread", "container_id": thread}
        items, oldest = list[Json](), max(int(after), (time.time() - CATCH_UP_SECONDS) * 1000)
        async for item in self._items(MESSAGES, query | {"sort_type": "ByCreateTimeDesc", "page_size": "50"}):
            if int(item["create_time"]) <= oldest:
                break
            self.intake.alive()
            items.append(item)
        return [message for item in reversed(items) for message in events.of_history(item, kind, self._me)]

    async def _items(self, path: str, query: dict[str, str]) -> AsyncIterator[Json]:
        while True:
            page = (await self._call("GET", path, params=query))["data"]
            for item in page.get("items") or []:
                yield item
            if not page.get("has_more"):
                return
            query["page_token"] = page["page_token"]


class Lark(Feishu):
    default_base = "https://open.larksuite.com"
    guide = replace(Feishu.guide, title="Lark")
