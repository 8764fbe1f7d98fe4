"""Slack: Socket Mode in, the Web API out, and a backfill on every connection."""

import html
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

import msgspec

from mudbug.channels.backfill import backfill
from mudbug.channels.markup import PLAIN, between, utf8_bytes
from mudbug.channels.sockets import connect, every, frames
from mudbug.channels.web import Json, WebChannel, present, tolerant
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    CATCH_UP_SECONDS,
    Arrival,
    BadCredentials,
    Capabilities,
    Guide,
    Markup,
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

ERRORS: dict[str, type[MudbugError]] = {
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "account_inactive", "team_disabled", "token_revoked"), BadCredentials
    ),
    **dict.fromkeys(("ratelimited", "service_unavailable"), NotSent),
    **dict.fromkeys(("internal_error", "fatal_error", "request_timeout"), MudbugError),
}
SCOPES = "chat:write, files:read, files:write, users:read, channels:read, groups:read, im:read, mpim:read"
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
        max_length=3000,  # a section's characters, and within the 4,000 bytes of an edit
        measure=utf8_bytes,
        edits=True,
        buttons=5,
        image_bytes=5 * 10**7,
        file_bytes=5 * 10**7,
        voice=True,
        threads=True,
        rates=[Rate(5, 5, "chat")],  # one a second, with short bursts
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
                f"Add the scopes {SCOPES}. Install it; copy the bot token.",
                f"添加这些权限：{SCOPES}。安装后复制 bot token。",
            ),
        ],
    )

    async def check(self) -> str:
        me = await self._call("auth.test")
        self._me = me["user_id"]
        self._url = (await self._call("apps.connections.open", token=self.settings.app_token))["url"]
        return str(me["user"])

    async def listen(self) -> None:
        await self.check()
        async with connect(self.http, self._url) as socket, every(self.intake.patience / 3, socket.ping):
            async for frame in frames(socket, self.intake.alive):
                if frame["type"] == "disconnect":
                    return
                if frame["type"] == "hello":
                    await backfill(self.intake, self._since, self._joined, lists_all=True)
                await self.intake.accept(self._read(frame.get("payload", {})))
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

    async def name_of(self, message: Received) -> str:
        return str((await self._call("users.info", {"user": message.user}))["user"].get("real_name", ""))

    async def download(self, file: RemoteFile) -> bytes:
        return await self.fetch(file.ref, headers=bearer(self.settings.bot_token))

    async def _upload(self, file: Upload) -> str:
        slot = await self._call("files.getUploadURLExternal", {"filename": file.name, "length": len(file.data)})
        (await self.request("POST", slot["upload_url"], data=file.data)).check()
        return str(slot["file_id"])

    async def _call(self, method: str, fields: Json | None = None, token: str = "") -> Json:
        data = {k: v if isinstance(v, str) else msgspec.json.encode(v).decode() for k, v in (fields or {}).items()}
        headers = bearer(token or self.settings.bot_token)
        body: Json = (await self.request("POST", f"{self.base}/{method}", data=data, headers=headers)).check().json
        if not body["ok"]:
            raise ERRORS.get(body["error"], Undeliverable)(f"Slack refused {method}: {body['error']}")
        return body

    async def _joined(self, at: float) -> dict[str, str]:
        fields = {"types": "public_channel,private_channel,mpim,im", "exclude_archived": True, "limit": 200}
        pages = self._pages("users.conversations", fields)
        return {chat["id"]: f"{at:.6f}" async for page in pages for chat in page["channels"]}

    async def _since(self, address: Address, position: str) -> list[Arrival]:
        """A chat's history leaves replies out, but its latest page tells which threads have new ones."""
        chat, after = address.chat, max(position, f"{time.time() - CATCH_UP_SECONDS:.6f}")
        events = await self._history(chat, address.thread, after)
        for parent in [event for event in events if event.get("latest_reply", "") > after and not address.thread]:
            events += await self._history(chat, parent["ts"], after)
        missed = sorted((event for event in events if event["ts"] > after), key=lambda event: event["ts"])
        return [message for event in missed for message in self._message(event, chat)]

    async def _history(self, chat: str, thread: str | None, after: str) -> list[Json]:
        method = "conversations.replies" if thread else "conversations.history"
        fields, events = present(channel=chat, ts=thread, oldest=thread and after, limit=200), list[Json]()
        async with aclosing(self._pages(method, fields)) as pages:
            async for page in pages:
                events += page["messages"]
                if not thread and any(event["ts"] <= after for event in page["messages"]):
                    break
        return events

    async def _pages(self, method: str, fields: Json) -> AsyncGenerator[Json, None]:
        cursor = None
        while cursor != "":
            page = await self._call(method, fields | present(cursor=cursor))
            self.intake.alive()
            yield page
            cursor = page.get("response_metadata", {}).get("next_cursor") or ""

    def _read(self, payload: Json) -> list[Arrival]:
        if payload.get("type") == "block_actions":
            return _press(payload)
        event = payload.get("event", {})
        return self._message(event, event.get("channel")) if event.get("type") in ("message", "app_mention") else []

    @tolerant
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


@tolerant
def _press(payload: Json) -> Received:
    action, chat = payload["actions"][0], payload["channel"]["id"]
    return Received(
        id=action["action_ts"],
        user=payload["user"]["id"],
        chat=chat,
        text=action["value"],
        group=not chat.startswith("D"),
        thread=payload.get("message", {}).get("thread_ts"),
        addressed=True,
        pressed=True,
    )


def _blocks(part: Outgoing) -> list[Json]:
    """Without `verbatim`, Slack would turn a plain @channel into a mention."""
    buttons = [
        {"type": "button", "text": {"type": "plain_text", "text": button.label}, "value": button.command}
        for button in part.buttons
    ]
    section = {"type": "section", "text": {"type": "mrkdwn", "text": part.text, "verbatim": True}}
    return [section, {"type": "actions", "elements": buttons}] if buttons else []
