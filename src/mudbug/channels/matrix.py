"""Matrix, by /sync. Its token and its transaction ids make both directions exact. Encrypted rooms are not read."""

import json
import math
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any
from urllib.parse import quote

from yarl import URL

from mudbug.channels.markup import HTML
from mudbug.channels.web import Json, WebChannel, present, tolerant
from mudbug.config.schema import SECRET, ChannelSettings, Url, doc
from mudbug.core.channel import (
    Arrival,
    Capabilities,
    Guide,
    Outgoing,
    Received,
    RemoteFile,
    Skipped,
    Undeliverable,
    Upload,
)
from mudbug.core.messages import Address
from mudbug.net import bearer

EVENTS = {"types": ["m.room.message", "m.room.encrypted", "m.room.member"]}
NOTHING: Json = {"types": []}
FILTER = {"presence": NOTHING, "account_data": NOTHING, "room": {"timeline": EVENTS | {"limit": 50}, "state": NOTHING}}
SEALED = (
    "A message was in an encrypted room. Its sender is told to use one without encryption.",
    "有消息来自加密房间，已请对方改用不加密的房间。",
)
ENCRYPTED = (
    "I cannot read encrypted rooms. Invite me to one without encryption. 我无法读取加密房间，请新建一个不加密的房间。"
)


class MatrixSettings(ChannelSettings, kw_only=True):
    api_base: Annotated[Url, doc("The homeserver, such as https://matrix.org.")]
    token: Annotated[str, SECRET, doc("The access token of the bot's own account.")]


class Matrix(WebChannel[MatrixSettings]):
    Settings = MatrixSettings
    capabilities = Capabilities(
        markup=replace(HTML, escape=lambda text: HTML.escape(text).replace("\n", "<br>")),
        max_length=28_000,  # an event holds 65,536 bytes, and the text twice
        measure=lambda text: len(json.dumps(text)),
        edits=True,
        image_bytes=5 * 10**7,
        file_bytes=5 * 10**7,
        voice=True,
        threads=True,
        key_seconds=math.inf,
        silence_seconds=60,
    )
    guide = Guide(
        title="Matrix",
        steps=[
            (
                "Make an account for the bot, and copy its access token. Do not sign that session out.",
                "为机器人注册账号，复制访问令牌，不要退出该会话。",
            ),
            ("After saving, invite it to a room without encryption.", "保存后，邀请它进入一个未加密的房间。"),
        ],
    )
    _me = ""

    @classmethod
    def account(cls, settings: MatrixSettings) -> str:
        return URL(settings.api_base).host or ""

    async def check(self) -> str:
        self._me = str((await self._call("GET", "account/whoami"))["user_id"])
        return self._me

    async def listen(self) -> None:
        await self.check()
        since, wait = await self.intake.cursor(), 0
        while True:
            sync = await self._call("GET", "sync", params=present(since=since, timeout=wait, filter=json.dumps(FILTER)))
            self.intake.alive()
            rooms, messages = sync.get("rooms", {}), []
            for room in rooms.get("invite", {}):
                with suppress(Undeliverable):  # the invitation was taken back
                    await self._call("POST", f"{_room(room)}/join", json={})
            for room, news in rooms.get("join", {}).items() if since else ():  # the first sync is history
                with suppress(Undeliverable):  # we have been put out of it since
                    messages += await self._news(room, news.get("timeline", {}), str(since))
            await self.intake.accept(messages, None if sync["next_batch"] == since else sync["next_batch"])
            since, wait = sync["next_batch"], int(self.intake.patience * 500)

    async def send(self, part: Outgoing) -> str:
        content, to = await self._upload(part.file, part.plain) if part.file else _text(part), part.address
        shown = part.quote if (part.quote or "").startswith("$") else None
        above = shown or (to.thread and (to.reply_to or to.thread))  # for a client that knows no threads
        relation: Json = {"m.in_reply_to": {"event_id": above}} if above else {}
        if to.thread:
            relation |= {"rel_type": "m.thread", "event_id": to.thread, "is_falling_back": not shown}
        return await self._put(to.chat, part.key, content | present(**{"m.relates_to": relation}))

    async def edit(self, id: str, part: Outgoing) -> None:
        change = {"m.new_content": _text(part), "m.relates_to": {"rel_type": "m.replace", "event_id": id}}
        fallback = {"msgtype": "m.text", "body": f"* {part.plain[:200]}"}
        await self._put(part.address.chat, f"{part.key}-edit", fallback | change)

    async def typing(self, address: Address, group: bool) -> None:
        path = f"{_room(address.chat)}/typing/{quote(self._me, safe='')}"
        await self._call("PUT", path, json={"typing": True, "timeout": 6000})

    async def download(self, file: RemoteFile) -> bytes:
        if not (found := re.fullmatch(r"mxc://(\w[\w.:-]*/[\w-]+)", file.ref)):
            raise Undeliverable("It is not on a Matrix server.")
        return await self.fetch(
            f"{self.base}/_matrix/client/v1/media/download/{found[1]}", headers=bearer(self.settings.token)
        )

    async def _upload(self, file: Upload, caption: str) -> Json:
        url = f"{self.base}/_matrix/media/v3/upload"
        answer = await self.request(
            "POST", url, data=file.data, headers=bearer(self.settings.token) | {"Content-Type": file.media_type}
        )
        return {
            "msgtype": "m.image" if file.picture else "m.file",
            "body": caption + file.name,
            "filename": file.name,
            "url": answer.check().json["content_uri"],
            "info": {"mimetype": file.media_type, "size": len(file.data)},
        }

    async def _put(self, room: str, key: str, content: Json) -> str:
        """With `m.mentions` there and empty, no words in the text notify anyone."""
        sent = await self._call("PUT", f"{_room(room)}/send/m.room.message/{key}", json=content | {"m.mentions": {}})
        return str(sent["event_id"])

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        answer = await self.request(
            method, f"{self.base}/_matrix/client/v3/{path}", headers=bearer(self.settings.token), **options
        )
        body: Json = answer.json
        answer.check(body.get("error"), body.get("retry_after_ms", 0) / 1000)
        return body

    async def _news(self, room: str, timeline: Json, since: str) -> list[Arrival]:
        events, back = timeline.get("events", []), timeline.get("limited") and timeline.get("prev_batch")
        while back and not any(map(self._invites_us, events)):
            query = {"dir": "b", "from": back, "to": since, "limit": 100, "filter": json.dumps(EVENTS)}
            page = await self._call("GET", f"{_room(room)}/messages", params=query)
            events, back = [*reversed(page["chunk"]), *events], page["chunk"] and page.get("end")
        invited = max((index for index, event in enumerate(events) if self._invites_us(event)), default=-1)
        events = [event for event in events[invited + 1 :] if event["sender"] != self._me]
        sealed = [Skipped(SEALED, f"{e['sender']} · {room}") for e in events if e["type"] == "m.room.encrypted"]
        if sealed:
            with suppress(Undeliverable):  # the key makes it once an hour
                await self._put(room, f"sealed-{time.time() // 3600:.0f}", {"msgtype": "m.notice", "body": ENCRYPTED})
        spoken = [e for e in events if e["type"] == "m.room.message" and isinstance(e["content"].get("body"), str)]
        members = (await self._call("GET", f"{_room(room)}/joined_members"))["joined"] if spoken else {}
        return [*sealed, *(message for event in spoken for message in self._message(room, event, members))]

    def _invites_us(self, event: Json) -> bool:
        return event.get("state_key") == self._me and event["content"].get("membership") == "invite"

    @tolerant
    def _message(self, room: str, event: Json, members: Json) -> Received:
        content, relation = event["content"], event["content"].get("m.relates_to", {})
        named = content.get("m.mentions", {}).get("user_ids", [])
        replied = None if relation.get("is_falling_back") else relation.get("m.in_reply_to", {}).get("event_id")
        quoted = re.match(r"(?:> .*\n)*" if replied else "", content["body"])
        text, name = content["body"][quoted.end() if quoted else 0 :], content.get("filename", content["body"])
        us = filter(None, [self._me, members.get(self._me, {}).get("display_name")])
        said = re.sub(f"^(?:{'|'.join(map(re.escape, us))}):", "", text).strip()
        return Received(
            id=event["event_id"],
            user=event["sender"],
            chat=room,
            text="" if "url" in content and text == name else said,
            user_name=members.get(event["sender"], {}).get("display_name") or "",
            group=not members.keys() <= {self._me, event["sender"]},
            thread=relation["event_id"] if relation.get("rel_type") == "m.thread" else None,
            addressed=self._me in named or self._me in text,
            mentions=[user for user in named if user != self._me],
            reply_to=replied,
            quoted=quoted[0] if quoted else "",
            files=[RemoteFile(content["url"], name, content["msgtype"] == "m.audio")] if "url" in content else [],
            bot=content["msgtype"] == "m.notice" or relation.get("rel_type") == "m.replace",
        )


def _room(id: str) -> str:
    return f"rooms/{quote(id, safe='')}"


def _text(part: Outgoing) -> Json:
    return {"msgtype": "m.text", "body": part.plain, "format": "org.matrix.custom.html", "formatted_body": part.text}
