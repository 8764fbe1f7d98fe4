"""Text goes as segments, so it can never be read as a CQ code. Nothing is replayed, so history fills the gaps."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from msgspec import Meta

from mudbug.channels.markup import PLAIN
from mudbug.channels.onebot import events
from mudbug.channels.onebot.link import Door, Link
from mudbug.channels.sockets import Socket, connect
from mudbug.channels.web import Json, WebChannel
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    CATCH_UP_SECONDS,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Rate,
    RemoteFile,
    Undeliverable,
)
from mudbug.core.errors import MudbugError
from mudbug.net import bearer

CHAT_TYPES = {1: "private", 2: "group"}
RECENT_CHATS = 100
HISTORY_COUNTS = (20, 200, 2000)
DISORDER_SECONDS = 10  # by which a message may be reported after a later one


class OneBotSettings(ChannelSettings, kw_only=True):
    url: Annotated[str, Meta(pattern=r"^wss?://\S+$"), doc("The WebSocket's address, such as ws://127.0.0.1:3001.")]
    token: Annotated[str, SECRET, doc("Its access token.")]
    reverse: Annotated[bool, doc("Mudbug listens at that address, and the client connects to it.")] = False


class OneBot(WebChannel[OneBotSettings]):
    Settings = OneBotSettings
    capabilities = Capabilities(
        markup=PLAIN,
        max_length=3000,
        image_bytes=10**7,
        file_bytes=3 * 10**7,  # in base64, within a frame of 50 MB
        voice=True,
        rates=[Rate(5, 5, "chat")],  # none is documented, but QQ bans accounts that write in floods
    )
    guide = Guide(
        title="QQ (OneBot 11)",
        steps=[
            (
                "Sign in to a spare account in a OneBot 11 client, such as NapCat. QQ may ban it.",
                "在 NapCat 等 OneBot 11 客户端登录一个小号（有封号风险）。",
            ),
            ("Turn on its WebSocket server, with an access token.", "开启正向 WebSocket（服务器），并设置 token。"),
            (
                "Or point its reverse WebSocket at the url that you give here, and turn `reverse` on: under More "
                "settings, or with `mudbug channels add onebot reverse=true`.",
                "也可以让它的反向 WebSocket（客户端）连到这里填写的 url，并在“更多设置”里打开反向连接，"
                "或运行 `mudbug channels add onebot reverse=true`。",
            ),
        ],
    )
    _link: Link | None = None

    async def check(self) -> str:
        if self.settings.reverse:  # the client may not call until this is saved
            door = Door(self.settings.url, self.settings.token)
            if self.settings.url not in Door.open_at:
                async with door.opened():
                    pass
            return f"a listener at {self.settings.url}"
        async with self._socket() as socket, asyncio.TaskGroup() as group:
            reading = group.create_task((link := Link(socket)).read())
            me = await link.call("get_login_info")
            reading.cancel()
        return str(me["nickname"])

    async def listen(self) -> None:
        async with self._socket() as socket, asyncio.TaskGroup() as group:
            self._link = link = Link(socket)
            try:
                group.create_task(self._watch(link))
                group.create_task(self._receive(link, group))
                await link.read()
            finally:
                self._link = None

    async def send(self, part: Outgoing) -> str:
        kind, target = ("group", "group_id") if part.group else ("private", "user_id")
        link, to, file = self._linked(), {target: int(part.address.chat)}, part.file
        data = f"base64://{base64.b64encode(file.data).decode()}" if file else ""
        if file and not file.picture:
            await link.call(f"upload_{kind}_file", **to, file=data, name=part.text + file.name)
            return ""
        quote = part.quote if (part.quote or "").removeprefix("-").isdigit() else None
        pieces = [("reply", "id", quote), ("text", "text", part.text), ("image", "file", data)]
        segments = [{"type": type, "data": {field: value}} for type, field, value in pieces if value]
        return str((await link.call(f"send_{kind}_msg", **to, message=segments)).get("message_id", ""))

    async def download(self, file: RemoteFile) -> bytes:
        """A voice note is in QQ's own format unless the client converts it."""
        url, _, name = file.ref.partition(" ")
        if file.voice or not url:
            action, options = ("get_record", {"out_format": "mp3"}) if file.voice else ("get_file", {})
            with suppress(Undeliverable, KeyError):
                return base64.b64decode((await self._linked().call(action, file=name, **options))["base64"])
        if not url:
            raise Undeliverable("The OneBot client does not hand it over. In NapCat, turn on enableLocalFile2Url.")
        return await self.fetch(url)

    def _linked(self) -> Link:
        if self._link is None:
            raise NotSent("The OneBot client is not connected.")
        return self._link

    @asynccontextmanager
    async def _socket(self) -> AsyncIterator[Socket]:
        settings = self.settings
        if settings.reverse:
            async with (door := Door(settings.url, settings.token)).opened():
                yield await door.client(self.intake.patience * 0.7)
        else:
            async with connect(self.http, settings.url, headers=bearer(settings.token)) as socket:
                yield socket

    async def _watch(self, link: Link) -> None:
        """The client may be running while QQ has signed it out, so the sign of life is its own status."""
        while (await link.call("get_status")).get("online") is not False:
            self.intake.alive()
            await asyncio.sleep(self.intake.patience / 3)
        raise MudbugError("The OneBot client is running, but signed out of QQ. Sign in again.")

    async def _receive(self, link: Link, group: asyncio.TaskGroup) -> None:
        """The cursor is the time from which messages may be missing. It moves only once the gap is filled."""
        if cursor := await self.intake.cursor():
            since = max(int(cursor), int(time.time()) - CATCH_UP_SECONDS)
            await self._catch_up(link, since)
            group.create_task(self._catch_up_again(link, since))
        else:
            await self.intake.accept([], str(since := int(time.time())))
        while event := await link.messages.get():
            since = max(since, int(event.get("time") or 0) - DISORDER_SECONDS)
            await self.intake.accept(events.message(event), str(since))

    async def _catch_up_again(self, link: Link, since: int) -> None:
        """A client that has just signed in is still fetching what it missed itself, and reports none of that."""
        await asyncio.sleep(self.intake.patience / 3)
        await self._catch_up(link, since, tell=False)

    async def _catch_up(self, link: Link, since: int, tell: bool = True) -> None:
        chats, whole = await self._chats(link, since)
        for kind, chat in chats:
            found, reached = await _history(link, kind, chat, since)
            await self.intake.accept([message for event in found for message in events.message(event)])
            whole &= reached
        if tell and not whole:
            await self.intake.missed()

    async def _chats(self, link: Link, since: int) -> tuple[list[tuple[str, str]], bool]:
        """Those that may have had messages, and whether that is surely all of them."""
        try:
            recent = await link.call("get_recent_contact", count=RECENT_CHATS)
        except MudbugError:  # not every client has it
            known = await self.intake.positions(RECENT_CHATS)
            return [(kind, address.chat) for address, kind in known.items()], False
        active = [one for one in recent if one["chatType"] in CHAT_TYPES and int(one["msgTime"] or 0) >= since]
        return [(CHAT_TYPES[one["chatType"]], one["peerUin"]) for one in active], len(active) < RECENT_CHATS


async def _history(link: Link, kind: str, chat: str, since: int) -> tuple[list[Json], bool]:
    """Its messages since then, and whether those are all. Clients page differently, but all give the latest."""
    action, target = ("get_group_msg_history", "group_id") if kind == "group" else ("get_friend_msg_history", "user_id")
    found, reached = list[Json](), False
    with suppress(MudbugError):
        for count in HISTORY_COUNTS:
            before, found = found, (await link.call(action, **{target: int(chat)}, count=count))["messages"]
            if reached := len(found) == len(before) or any(event["time"] < since for event in found):
                break
    return sorted((event for event in found if event["time"] >= since), key=lambda event: event["time"]), reached
