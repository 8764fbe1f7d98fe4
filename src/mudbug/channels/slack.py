"""Slack: Socket Mode in, the Web API out, and a backfill on every connection."""

import html
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec

from mudbug.channels.markup import PLAIN, between
from mudbug.channels.web import Json, WebChannel, every, or_nothing, present
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    BadCredentials,
    Capabilities,
    Guide,
    Markup,
    NotSent,
    Outgoing,
    Received,
    RemoteFile,
    Undeliverable,
    Upload,
)
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address

ERRORS: dict[str, type[MudbugError]] = {
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "account_inactive", "team_disabled", "token_revoked"), BadCredentials
    ),
    **dict.fromkeys(("ratelimited", "service_unavailable"), NotSent),
    **dict.fromkeys(("internal_error", "fatal_error", "request_timeout"), MudbugError),
}
SPOKEN = (None, "file_share", "thread_broadcast", "me_message")  # subtypes


def _escape(text: str) -> str:
    return html.escape(text, quote=False)


MRKDWN = Markup(
    {
        "bold": between("*"),
        "heading": between("*"),
        "italic": between("_"),
        "strike": between("~"),
        "quote": PLAIN.wrap["quote"],
        "code": between("`"),
        "block": between("```\n", "\n```"),
        "link": lambda text, url: f"<{_escape(url)}|{text}>",
    },
    _escape,
    _escape,
)


class SlackSettings(ChannelSettings, kw_only=True):
    bot_token: Annotated[str, SECRET, doc("The Bot User OAuth Token, xoxb-….")]
    app_token: Annotated[str, SECRET, doc("The app-level token, xapp-….")]


class Slack(WebChannel[SlackSettings]):
    Settings = SlackSettings
    default_base = "https://slack.com/api"
    capabilities = Capabilities(
        markup=MRKDWN,
        max_length=3000,
        edits=True,
        buttons=5,
        image_bytes=5 * 10**7,
        file_bytes=5 * 10**7,
        voice=True,
        threads=True,
    )
    guide = Guide(
        title="Slack",
        steps=[
            (
                "At api.slack.com/apps, make an app. Turn on Socket Mode and Interactivity, and copy the app token.",
                "在 api.slack.com/apps 创建应用，开启 Socket Mode 和 Interactivity，复制应用级 token。",
            ),
            (
                "Subscribe to message.im, message.channels, message.groups and message.mpim; allow the Messages tab.",
                "订阅 message.im、message.channels、message.groups、message.mpim，并开启 Messages 标签页。",
            ),
            (
                "Add the scopes chat:write, files:read, files:write and users:read. Install it; copy the bot token.",
                "添加 chat:write、files:read、files:write、users:read 权限，安装后复制 bot token。",
            ),
        ],
    )

    async def check(self) -> str:
        me = await self._call("auth.test")
        self._me, self._names = me["user_id"], dict[str, str]()
        self._url = (await self._call("apps.connections.open", token=self.settings.app_token))["url"]
        return str(me["user"])

    async def listen(self) -> None:
        await self.check()
        async with self.socket(self._url) as socket, every(self.intake.patience / 3, socket.ping):
            async for frame in self.frames(socket):
                if frame["type"] == "disconnect":
                    return
                if frame["type"] == "hello":
                    await self._backfill()
                await self.intake.accept(await self._read(frame["type"], frame.get("payload", {})))
                if "envelope_id" in frame:
                    await socket.send_json({"envelope_id": frame["envelope_id"]})

    async def send(self, part: Outgoing) -> str:
        thread = present(thread_ts=part.address.thread)
        if part.file:
            files = [{"id": await self._upload(part.file)}]
            fields = {"files": files, "channel_id": part.address.chat, **present(initial_comment=part.text)}
            await self._call("files.completeUploadExternal", fields | thread)
            return ""
        fields = {"channel": part.address.chat, "text": part.text, "unfurl_links": False, "unfurl_media": False}
        return str((await self._call("chat.postMessage", fields | thread | present(blocks=_blocks(part))))["ts"])

    async def edit(self, id: str, part: Outgoing) -> None:
        await self._call("chat.update", {"channel": part.address.chat, "ts": id, "text": part.text, "parse": "none"})

    async def download(self, file: RemoteFile) -> bytes:
        return await self.fetch(file.ref, headers={"Authorization": f"Bearer {self.settings.bot_token}"})

    async def _upload(self, file: Upload) -> str:
        slot = await self._call("files.getUploadURLExternal", {"filename": file.name, "length": len(file.data)})
        (await self.request("POST", slot["upload_url"], data=file.data)).check()
        return str(slot["file_id"])

    async def _call(self, method: str, fields: Json | None = None, token: str = "") -> Json:
        data = {k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in (fields or {}).items()}
        headers = {"Authorization": f"Bearer {token or self.settings.bot_token}"}
        body: Json = (await self.request("POST", f"{self.base}/{method}", data=data, headers=headers)).check().json
        if not body["ok"]:
            raise ERRORS.get(body["error"], Undeliverable)(f"Slack refused {method}: {body['error']}")
        return body

    async def _backfill(self) -> None:
        for address, position in (await self.intake.positions()).items():
            with suppress(Undeliverable):  # the chat has gone
                missed = sorted([event async for event in self._since(address, position)], key=lambda e: e["ts"])
                await self.intake.accept([m for event in missed for m in await self._named(event, address.chat)])

    async def _since(self, address: Address, position: str) -> AsyncIterator[Json]:
        method = "conversations.replies" if address.thread else "conversations.history"
        fields = present(channel=address.chat, ts=address.thread, oldest=position, limit=200)
        while True:
            page = await self._call(method, fields)
            for event in page["messages"]:
                if event["ts"] > position:
                    yield event
            if not (more := page.get("response_metadata", {}).get("next_cursor")):
                return
            fields["cursor"] = more

    async def _read(self, kind: str, payload: Json) -> list[Received]:
        if kind == "interactive" and payload["type"] == "block_actions":
            action, chat = payload["actions"][0], payload["channel"]["id"]
            press = Received(
                id=action["action_ts"],
                user=payload["user"]["id"],
                chat=chat,
                text=action["value"],
                group=not chat.startswith("D"),
                thread=payload.get("message", {}).get("thread_ts"),
                addressed=True,
                pressed=True,
            )
            return [press]
        event = payload.get("event", {})
        return await self._named(event, event["channel"]) if event.get("type") in ("message", "app_mention") else []

    async def _named(self, event: Json, chat: str) -> list[Received]:
        people = (message for message in self._message(event, chat) if not message.bot)
        return [msgspec.structs.replace(message, user_name=await self._name(message.user)) for message in people]

    @or_nothing
    def _message(self, event: Json, chat: str) -> Received:
        text, user = event.get("text", ""), event.get("user", "")
        bot = "bot_id" in event or event.get("subtype") not in SPOKEN or user in ("", self._me, "USLACKBOT")
        named = re.findall(r"<@(\w+)", text)
        thread = event.get("thread_ts") if event.get("thread_ts") != event["ts"] else None
        text = re.sub(r"<(?:mailto:)?([^@#!][^|>]*)(?:\|[^>]*)?>", r"\1", text.replace(f"<@{self._me}>", ""))
        files = [file for file in event.get("files", []) if "url_private" in file and not file.get("is_external")]
        return Received(
            id=event["ts"],
            user=user,
            chat=chat,
            text=html.unescape(text).strip(),
            group=not chat.startswith("D"),
            thread=thread,
            addressed=self._me in named,
            mentions=[user for user in named if user != self._me],
            reply_to=thread,
            files=[RemoteFile(f["url_private"], f["name"], f.get("subtype") == "slack_audio") for f in files],
            bot=bot,
            position=event["ts"],
        )

    async def _name(self, user: str) -> str:
        if user not in self._names:
            self._names[user] = ""
            with suppress(MudbugError):
                self._names[user] = (await self._call("users.info", {"user": user}))["user"].get("real_name", "")
        return self._names[user]


def _blocks(part: Outgoing) -> list[Json]:
    """Without `verbatim`, Slack would turn a plain @channel into a mention."""
    buttons = [
        {"type": "button", "text": {"type": "plain_text", "text": button.label}, "value": button.command}
        for button in part.buttons
    ]
    section = {"type": "section", "text": {"type": "mrkdwn", "text": part.text, "verbatim": True}}
    return [section, {"type": "actions", "elements": buttons}] if buttons else []
