"""Feishu and Lark: the long connection in, cards out, and a backfill on every connection."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from yarl import URL

from mudbug.channels import protobuf
from mudbug.channels.markup import MARKDOWN, defuser
from mudbug.channels.web import Json, Socket, WebChannel, every, form, or_nothing
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    BadCredentials,
    BadMarkup,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Received,
    RemoteFile,
    Undeliverable,
    Upload,
)
from mudbug.core.errors import MudbugError

SEQ_ID, LOG_ID, SERVICE, METHOD, HEADER, PAYLOAD = 1, 2, 3, 4, 5, 8  # a frame's fields
THROTTLED = (230020, 99991400)
STALE_TOKEN = (99991661, 99991663)
FILES = {"audio": "voice.ogg", "media": "video.mp4", "file": "file"}
MESSAGES = "/im/v1/messages"

_defuse = defuser(r"(?i)<(?=\s*at\b)")


def _escape(text: str) -> str:
    return re.sub(r"(https?://[^\s<>\[\]]+)|[*_~`\[\]<>#&]", lambda found: found[1] or f"&#{ord(found[0])};", text)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class FeishuSettings(ChannelSettings, kw_only=True):
    app_id: Annotated[str, doc("The App ID, cli_….")]
    app_secret: Annotated[str, SECRET, doc("The App Secret.")]


class Feishu(WebChannel[FeishuSettings]):
    Settings = FeishuSettings
    default_base = "https://open.feishu.cn"
    capabilities = Capabilities(
        markup=replace(MARKDOWN, escape=_escape, escape_code=_defuse),
        max_length=26_000,
        measure=lambda text: len(json.dumps(_json(text))),  # of the request, where it is JSON within JSON
        edits=True,
        buttons=4,
        image_bytes=10**7,
        file_bytes=3 * 10**7,
        voice=True,
        threads=True,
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
                "Grant im:message, im:message.p2p_msg:readonly, im:message.group_msg and im:resource.",
                "开通 im:message、im:message.p2p_msg:readonly、im:message.group_msg、im:resource 权限。",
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
        url, pieces = endpoint["data"]["URL"], dict[bytes, dict[int, bytes]]()
        service, header = int(URL(url).query["service_id"]), protobuf.encode([(1, b"type"), (2, b"ping")])
        ping = protobuf.encode([(SEQ_ID, 0), (LOG_ID, 0), (SERVICE, service), (METHOD, 0), (HEADER, header)])
        async with self.socket(url) as socket, every(self.intake.patience / 3, lambda: socket.send_bytes(ping)):
            await self._backfill()
            async for frame in self.frames(socket):
                self.intake.alive()
                await self._handle(socket, protobuf.decode(frame), pieces)

    async def send(self, part: Outgoing) -> str:
        try:
            return await self._send(part)
        except Undeliverable as error:  # cards are refused under many codes, such as for too many tables
            raise BadMarkup(str(error)) if part.formatted and not part.file else error from None

    async def _send(self, part: Outgoing) -> str:
        kind, content = await self._upload(part.file) if part.file else _content(part)
        body, to = {"msg_type": kind, "content": _json(content), "uuid": part.key}, part.address
        if target := (to.reply_to if part.group else None) or to.thread:
            with suppress(Undeliverable):  # the message has been recalled
                return str((await self._call("POST", f"{MESSAGES}/{target}/reply", json=body))["data"]["message_id"])
        sent = await self._call("POST", f"{MESSAGES}?receive_id_type=chat_id", json=body | {"receive_id": to.chat})
        return str(sent["data"]["message_id"])

    async def edit(self, id: str, part: Outgoing) -> None:
        await self._call("PATCH", f"{MESSAGES}/{id}", json={"content": _json(_content(part)[1])})

    async def download(self, file: RemoteFile) -> bytes:
        url = f"{self.base}/open-apis{MESSAGES}/{file.ref}"
        return await self.fetch(url, headers={"Authorization": f"Bearer {await self.token()}"})

    async def _upload(self, file: Upload) -> tuple[str, Json]:
        kind = "image" if file.picture else "file"
        fields = {"image_type": "message"} if file.picture else {"file_type": "stream", "file_name": file.name}
        return kind, (await self._call("POST", f"/im/v1/{kind}s", data=form(fields, kind, file)))["data"]

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        headers = {"Authorization": f"Bearer {await self.token()}"}
        answer = await self.request(method, f"{self.base}/open-apis{path}", headers=headers, **options)
        body: Json = answer.json
        code, reason = body.get("code", 0), f"{body.get('msg')} (code {body.get('code')})"
        if code in STALE_TOKEN:
            raise self.token_expired(reason)
        if code in THROTTLED:
            raise NotSent(reason, float(answer.headers.get("x-ogw-ratelimit-reset", 1)))
        if code and answer.status < 500:
            raise Undeliverable(reason)
        answer.check()
        return body

    async def _handle(self, socket: Socket, frame: list[protobuf.Field], pieces: dict[bytes, dict[int, bytes]]) -> None:
        pairs: list[dict[int, Any]] = [
            dict(protobuf.decode(v)) for n, v in frame if n == HEADER and isinstance(v, bytes)
        ]
        headers, fields = {pair[1]: pair.get(2, b"") for pair in pairs}, dict[int, Any](frame)
        if not fields.get(METHOD):
            return
        found = pieces.setdefault(headers[b"message_id"], {})
        found[int(headers.get(b"seq", 0))] = fields[PAYLOAD]
        if len(found) == int(headers.get(b"sum", 1)):
            del pieces[headers[b"message_id"]]
            await self.intake.accept(self._read(json.loads(b"".join(piece for _, piece in sorted(found.items())))))
            ack = [field for field in frame if field[0] != PAYLOAD] + [(PAYLOAD, b'{"code":200}')]
            await socket.send_bytes(protobuf.encode(ack))

    async def _backfill(self) -> None:
        for address, position in (await self.intake.positions()).items():
            with suppress(Undeliverable):  # the chat has gone, or the app may not read its history
                await self.intake.accept([message async for message in self._since(address.chat, position)])

    async def _since(self, chat: str, position: str) -> AsyncIterator[Received]:
        kind, _, after = position.partition(":")
        query = {"container_id_type": "chat", "container_id": chat, "start_time": after[:-3], "page_size": "50"}
        while True:
            page = (await self._call("GET", MESSAGES, params=query))["data"]
            for item in page.get("items") or []:
                if not item.get("deleted") and int(item["create_time"]) >= int(after):
                    named = [who | {"id": {"open_id": who["id"]}} for who in item.get("mentions") or []]
                    as_event = {"chat_type": kind, "message_type": item["msg_type"], "mentions": named, **item["body"]}
                    sender = item["sender"] | {"sender_id": {"open_id": item["sender"]["id"]}}
                    for message in self._message(item | as_event, sender):
                        yield message
            if not page.get("has_more"):
                return
            query["page_token"] = page["page_token"]

    def _read(self, body: Json) -> list[Received]:
        kind, event = body.get("header", {}).get("event_type"), body.get("event", {})
        if kind == "card.action.trigger" and "command" in (value := event["action"].get("value") or {}):
            who = {
                "user": event["operator"]["open_id"],
                "chat": event["context"]["open_chat_id"],
                "group": value["group"],
            }
            return [Received(id=body["header"]["event_id"], text=value["command"], addressed=True, pressed=True, **who)]
        if kind != "im.message.receive_v1":
            return []
        return self._message(event["message"], event["sender"])

    @or_nothing
    def _message(self, message: Json, sender: Json) -> Received:
        user, sender_type = sender["sender_id"]["open_id"], sender["sender_type"]
        text, files = _parts(message) if sender_type == "user" else ("", [])
        named = {who["key"]: who for who in message.get("mentions") or []}
        ids = [who["id"]["open_id"] for who in named.values()]
        names = {key: "" if who["id"]["open_id"] == self._me else f"@{who['name']}" for key, who in named.items()}
        return Received(
            id=message["message_id"],
            user=user,
            chat=message["chat_id"],
            text=re.sub(r"@_user_\d+", lambda found: names.get(found[0], found[0]), text).strip(),
            group=message["chat_type"] != "p2p",
            thread=message.get("root_id") if message.get("thread_id") else None,
            addressed=self._me in ids,
            mentions=[id for id in ids if id != self._me],
            reply_to=message.get("parent_id") or None,
            files=files,
            bot=sender_type != "user",
            position=f"{message['chat_type']}:{message['create_time']}",
        )


class Lark(Feishu):
    default_base = "https://open.larksuite.com"
    guide = replace(Feishu.guide, title="Lark")


def _parts(message: Json) -> tuple[str, list[RemoteFile]]:
    kind, resources = message["message_type"], f"{message['message_id']}/resources"
    if kind not in ("text", "post", "image", *FILES):
        return f"[A message of the kind {kind}, which cannot be read.]", []
    content = json.loads(message["content"])
    if kind in FILES:
        name = content.get("file_name", FILES[kind])
        return "", [RemoteFile(f"{resources}/{content['file_key']}?type=file", name, kind == "audio")]
    rows = [[{"text": content.get("title", "")}], *content["content"]] if kind == "post" else [[content]]
    text = "\n".join("".join(e.get("text", e.get("user_id", "")) + _href(e) for e in row) for row in rows)
    keys = [element["image_key"] for row in rows for element in row if "image_key" in element]
    return text, [RemoteFile(f"{resources}/{key}?type=image", "photo.jpg") for key in keys]


def _href(element: Json) -> str:
    return f" ({element['href']})" if element.get("href", element.get("text")) != element.get("text") else ""


def _content(part: Outgoing) -> tuple[str, Json]:
    if not part.formatted:
        return "text", {"text": _defuse(part.plain)}
    buttons = [
        {
            "tag": "button",
            "text": {"tag": "plain_text", "content": button.label},
            "behaviors": [{"type": "callback", "value": {"command": button.command, "group": part.group}}],
        }
        for button in part.buttons
    ]
    elements = [{"tag": "markdown", "content": part.text}, *buttons]
    config = {"update_multi": True, "summary": {"content": _defuse(part.plain[:60])}}
    return "interactive", {"schema": "2.0", "config": config, "body": {"elements": elements}}
