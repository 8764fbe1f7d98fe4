"""OneBot 11, over a forward WebSocket. Text goes as segments, so it can never be read as a CQ code."""

import asyncio
import base64
import html
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from msgspec import Meta

from mudbug.channels.markup import PLAIN
from mudbug.channels.web import Json, Socket, WebChannel, every, or_nothing, present
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    BadCredentials,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Received,
    RemoteFile,
    Undeliverable,
)
from mudbug.core.errors import MudbugError

FILES = {"image": "photo.jpg", "record": "voice.amr", "video": "video.mp4", "file": "file"}


class OneBotSettings(ChannelSettings, kw_only=True):
    url: Annotated[str, Meta(pattern=r"^wss?://\S+$"), doc("Its WebSocket server, such as ws://127.0.0.1:3001.")]
    token: Annotated[str, SECRET, doc("That server's access token.")]


class OneBot(WebChannel[OneBotSettings]):
    Settings = OneBotSettings
    capabilities = Capabilities(markup=PLAIN, max_length=3000, image_bytes=10**7, voice=True)
    guide = Guide(
        title="QQ (OneBot 11)",
        steps=[
            (
                "Sign in to a spare account in a OneBot 11 client, such as NapCat. QQ may ban it.",
                "在 NapCat 等 OneBot 11 客户端登录一个小号（有封号风险）。",
            ),
            ("Turn on its WebSocket server, with an access token.", "开启正向 WebSocket 服务，并设置 token。"),
        ],
    )
    _link: "tuple[Socket, dict[str, asyncio.Future[Json | None]]] | None" = None

    async def check(self) -> str:
        async with self._connected() as socket:
            await socket.send_json({"action": "get_login_info", "params": {}, "echo": "check"})
            async for frame in self.frames(socket):
                if frame.get("echo") == "check":
                    return str(frame["data"]["nickname"])
        raise BadCredentials("The server closed the connection. Check its access token.")

    async def listen(self) -> None:
        """The client may be running while QQ has signed it out, so the sign of life is its own status."""
        waiting: dict[str, asyncio.Future[Json | None]] = {}
        status = {"action": "get_status", "params": {}, "echo": "status"}
        async with self._connected() as socket, every(self.intake.patience / 3, lambda: socket.send_json(status)):
            self._link = socket, waiting
            try:
                await self.intake.missed()
                async for frame in self.frames(socket):
                    await self._handle(frame, waiting)
            finally:
                self._link = None
                for answer in waiting.values():
                    if not answer.done():
                        answer.set_result(None)

    async def send(self, part: Outgoing) -> str:
        segments: list[Json] = [{"type": "text", "data": {"text": part.text}}] if part.text else []
        if part.file:
            segments.append(
                {"type": "image", "data": {"file": f"base64://{base64.b64encode(part.file.data).decode()}"}}
            )
        if part.group and part.address.reply_to:
            segments.insert(0, {"type": "reply", "data": {"id": part.address.reply_to}})
        action, target = ("send_group_msg", "group_id") if part.group else ("send_private_msg", "user_id")
        answer = await self._ask(action, {target: int(part.address.chat), "message": segments}, part.key)
        if answer["retcode"] not in (0, 1):
            raise Undeliverable(f"{answer.get('wording') or answer.get('message')} (code {answer['retcode']})")
        return str((answer.get("data") or {}).get("message_id", ""))

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Socket]:
        headers = present(Authorization=self.settings.token and f"Bearer {self.settings.token}")
        async with self.socket(self.settings.url, headers=headers) as socket:
            yield socket

    async def _ask(self, action: str, params: Json, echo: str) -> Json:
        if self._link is None:
            raise NotSent("The OneBot client is not connected.")
        socket, waiting = self._link
        waiting[echo] = asyncio.get_running_loop().create_future()
        try:
            await socket.send_json({"action": action, "params": params, "echo": echo})
            if answer := await waiting[echo]:
                return answer
        finally:
            del waiting[echo]
        raise MudbugError("The connection ended before the answer came.")

    async def _handle(self, frame: Json, waiting: "dict[str, asyncio.Future[Json | None]]") -> None:
        if frame.get("echo") == "status":
            if (frame.get("data") or {}).get("online") is False:
                raise MudbugError("The OneBot client is running, but signed out of QQ. Sign in again.")
            self.intake.alive()
        elif (answer := waiting.get(frame.get("echo") or "")) and not answer.done():
            answer.set_result(frame)
        elif frame.get("post_type") == "message":
            await self.intake.accept(_message(frame))


@or_nothing
def _message(event: Json) -> Received:
    segments = event["message"] if isinstance(event["message"], list) else _segments(event["message"])
    me, group, sender = str(event["self_id"]), event["message_type"] == "group", event.get("sender", {})

    def each(kind: str, field: str) -> list[str]:
        return [str(s["data"][field]) for s in segments if s["type"] == kind and field in s["data"]]

    return Received(
        id=str(event["message_id"]),
        user=str(event["user_id"]),
        chat=str(event["group_id" if group else "user_id"]),
        text="".join(each("text", "text")).strip(),
        user_name=sender.get("card") or sender.get("nickname", ""),
        group=group,
        addressed=me in each("at", "qq"),
        mentions=[user for user in each("at", "qq") if user != me],
        reply_to=next(iter(each("reply", "id")), None),
        files=[RemoteFile(url, name, kind == "record") for kind, name in FILES.items() for url in each(kind, "url")],
        bot=str(event["user_id"]) == me,
    )


def _segments(text: str) -> list[Json]:
    """For a client that is set to report messages as strings."""
    segments: list[Json] = []
    for index, piece in enumerate(re.split(r"\[CQ:([^\]]*)\]", text)):
        kind, *pairs = piece.split(",") if index % 2 else ("text", f"text={piece}")
        data = {name: html.unescape(value) for name, _, value in (pair.partition("=") for pair in pairs)}
        segments.append({"type": kind, "data": data})
    return segments
