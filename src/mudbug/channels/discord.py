"""Discord: its gateway in, its REST API out, and a backfill whenever a session cannot be resumed."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import aiohttp

from mudbug import __version__
from mudbug.channels.backfill import backfill
from mudbug.channels.markup import MARKDOWN, defuser, utf16_units
from mudbug.channels.opcodes import ResumableChannel
from mudbug.channels.web import Json, form, present, tolerant
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    Arrival,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Rate,
    Received,
    RemoteFile,
)
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address

INTENTS = 1 << 9 | 1 << 12 | 1 << 15  # messages in servers, direct messages, and their content
SPOKEN = (0, 19)  # the types of a plain message and of a reply
VOICE_NOTE = 1 << 13
PAGE = 100
EPOCH = 1_420_070_400  # ids count milliseconds from it, in their upper bits


class DiscordSettings(ChannelSettings, kw_only=True):
    token: Annotated[str, SECRET, doc("The bot's token.")]


class Discord(ResumableChannel[DiscordSettings]):
    Settings = DiscordSettings
    default_base = "https://discord.com/api/v10"
    capabilities = Capabilities(
        markup=replace(MARKDOWN, escape_code=defuser("`(?=``)")),  # it knows no fence longer than three
        max_length=2000,
        measure=utf16_units,
        edits=True,
        buttons=5,
        image_bytes=10 * 2**20,
        file_bytes=10 * 2**20,
        voice=True,
        threads=True,
        rates=[Rate(50, 1, "bot")],  # each answer's headers give its chat's own
        key_seconds=120,
    )
    guide = Guide(
        title="Discord",
        steps=[
            (
                "At discord.com/developers, make an application. Under Bot, copy its token.",
                "在 discord.com/developers 创建应用，在 Bot 页复制 token。",
            ),
            ("On that page, turn on Message Content Intent.", "在同一页开启 Message Content Intent。"),
            (
                "Invite it to a server: the scope bot, with Send Messages, Attach Files and Read Message History.",
                "用 bot 范围邀请它进服务器，勾选发送消息、添加附件和阅读历史消息。",
            ),
        ],
    )
    fatal_closes: ClassVar = {4004: "The token was refused.", 4014: "Turn on Message Content Intent for the bot."}
    fatal_closes.update(dict.fromkeys(range(4010, 4014), "Discord refused this kind of connection."))
    session_closes: ClassVar = {4007, 4009}
    _quiet_until = 0.0

    @classmethod
    def account(cls, settings: DiscordSettings) -> str:
        return settings.token.rpartition(".")[0].partition(".")[0]

    async def check(self) -> str:
        self._me: Json = await self._call("GET", "/users/@me")
        return str(self._me["username"])

    async def entrance(self, resume_url: str) -> tuple[str, Json]:
        gateway = await self._call("GET", "/gateway/bot")
        if not resume_url and (limit := gateway["session_start_limit"])["remaining"] < 5:
            raise NotSent("Today's connections are used up; more would reset the token.", limit["reset_after"] / 1000)
        properties = {"os": "linux", "browser": "mudbug", "device": "mudbug"}
        identity = {"token": self.settings.token, "intents": INTENTS, "properties": properties}
        return f"{resume_url or gateway['url']}?v=10&encoding=json", identity

    async def read(self, kind: str, event: Json) -> list[Arrival]:
        if kind == "READY":  # the new session is stored only after this, so a crash repeats it
            await backfill(self.intake, self._since, self._joined, lists_all=False)
        if kind == "RESUMED":
            await self.intake.caught_up()
        if kind == "INTERACTION_CREATE":
            return _press(event)
        return self._message(event, event.get("guild_id", "")) if kind == "MESSAGE_CREATE" else []

    async def handled(self, kind: str, event: Json) -> None:
        if kind == "INTERACTION_CREATE":
            with suppress(MudbugError, aiohttp.ClientError):  # it only stops the button's spinner
                await self._call("POST", f"/interactions/{event['id']}/{event['token']}/callback", json={"type": 6})

    async def send(self, part: Outgoing) -> str:
        body = _content(part) | {"nonce": part.key, "enforce_nonce": True}
        if (part.quote or "").isdigit():
            body["message_reference"] = {"message_id": part.quote, "fail_if_not_exists": False}
        if part.buttons:
            row = [{"type": 2, "style": 2, "label": b.label, "custom_id": b.command} for b in part.buttons]
            body["components"] = [{"type": 1, "components": row}]
        options = {"data": form({"payload_json": body}, "files[0]", part.file)} if part.file else {"json": body}
        return str((await self._call("POST", f"/channels/{part.address.chat}/messages", **options))["id"])

    async def edit(self, id: str, part: Outgoing) -> None:
        await self._call("PATCH", f"/channels/{part.address.chat}/messages/{id}", json=_content(part))

    async def typing(self, address: Address, group: bool) -> None:
        await self._call("POST", f"/channels/{address.chat}/typing")

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        await asyncio.sleep(self._quiet_until - time.monotonic())
        headers = {"Authorization": f"Bot {self.settings.token}", "User-Agent": f"DiscordBot (mudbug, {__version__})"}
        answer = await self.request(method, self.base + path, headers=headers, **options)
        if answer.headers.get("X-RateLimit-Remaining") == "0" and path.endswith("/messages"):
            self._quiet_until = time.monotonic() + float(answer.headers.get("X-RateLimit-Reset-After", 1))
        if answer.status >= 300:
            answer.check(answer.json.get("message"), answer.json.get("retry_after"))
        return answer.json

    async def _joined(self, at: float) -> dict[str, str]:
        after = int((at - EPOCH) * 1000) << 22
        return {
            chat["id"]: f"{guild['id']}:{after}"
            for guild in await self._call("GET", "/users/@me/guilds")
            for chat in await self._call("GET", f"/guilds/{guild['id']}/channels")
            if int(chat.get("last_message_id") or 0) > after
        }

    async def _since(self, address: Address, position: str) -> list[Arrival]:
        (guild, after), path, found = position.split(":"), f"/channels/{address.chat}/messages", list[Arrival]()
        while page := await self._call("GET", path, params={"after": after, "limit": PAGE}):
            self.intake.alive()
            found += [message for entry in reversed(page) for message in self._message(entry, guild)]
            after = page[0]["id"]
        return found

    @tolerant
    def _message(self, message: Json, guild: str) -> Received:
        author, replied, me = message["author"], message.get("referenced_message") or {}, self._me["id"]
        named = [user["id"] for user in message.get("mentions", [])]
        voice = bool(message.get("flags", 0) & VOICE_NOTE)
        return Received(
            id=message["id"],
            user=author["id"],
            chat=message["channel_id"],
            text=re.sub(f"<@!?{me}>", "", message["content"]).strip(),
            user_name=author.get("global_name") or author["username"],
            group=bool(guild),
            addressed=me in named or me == replied.get("author", {}).get("id"),
            mentions=[user for user in named if user != me],
            reply_to=replied.get("id"),
            quoted=replied.get("content", ""),
            files=[RemoteFile(file["url"], file["filename"], voice) for file in message.get("attachments", [])],
            bot=author.get("bot", False) or message.get("type", 0) not in SPOKEN,
            position=f"{guild}:{message['id']}",
        )


@tolerant
def _press(event: Json) -> Received | None:
    if not (command := event.get("data", {}).get("custom_id")):
        return None
    user, where = event.get("member", event)["user"], {"chat": event["channel_id"], "group": "guild_id" in event}
    return Received(id=event["id"], user=user["id"], text=command, addressed=True, pressed=True, **where)


def _content(part: Outgoing) -> Json:
    """No mention takes effect, and no link is fetched for a preview."""
    return present(content=part.text) | {"allowed_mentions": {"parse": []}, "flags": 1 << 2}
