"""A OneBot 11 client that behaves as NapCat does."""

import asyncio
import base64
import time
from contextlib import suppress

import aiohttp
from aiohttp import web

from tests.fakes.platforms.base import SECRET, Platform, Refused
from tests.harness import free_port


class OneBot(Platform):
    name, bold = "onebot", "bold"
    has_bots = tells_wait = as_strings = False
    online = has_history = True

    def table(self):
        return {"url": f"ws://127.0.0.1:{self.port}/", "token": SECRET}

    def routes(self):
        return [web.get("/", self._socket), web.get("/files/{id}", self.file)]

    def take(self, *arguments, **more):
        """The protocol has no way to say "later"."""
        while self.faults and self.faults[0] != "lost":
            self.faults.popleft()
        return super().take(*arguments, **more)

    async def _socket(self, request):
        async with self.socket(request) as (socket, frames, feed):
            if request.headers.get("Authorization") == f"Bearer {SECRET}":
                await self.serve(socket, frames, feed)
            else:
                await socket.send_json({"status": "failed", "retcode": 1403, "data": None, "echo": None})
        return socket

    async def serve(self, socket, frames, feed):
        """Returning drops the connection."""
        hello = {"post_type": "meta_event", "meta_event_type": "lifecycle", "sub_type": "connect"}
        await socket.send_json({"time": int(time.time()), "self_id": int(self.me), **hello})
        feed(len(self.log), lambda _, message: socket.send_json(self.event(message)))
        async for frame in frames:
            call = frame.json()
            try:
                answer = {"status": "ok", "retcode": 0, "data": self._act(call["action"], call["params"])}
            except Refused as refusal:
                answer = {"status": "failed", "retcode": 1200, "data": None, "message": refusal.args[0]}
            if answer["data"] == "lost":
                return
            await socket.send_json(answer | {"echo": call["echo"]})

    def _act(self, action, params):
        chat = str(params.get("group_id") or params.get("user_id"))
        match action:
            case "get_status" | "get_login_info":
                return {"online": self.online, "good": True, "user_id": int(self.me), "nickname": "Mudbug"}
            case "get_recent_contact" if self.has_history:
                last = {m.chat: m for m in sorted(self.log, key=lambda m: m.at)}.values()
                return [{"peerUin": m.chat, "chatType": 1 + m.group, "msgTime": str(int(m.at))} for m in last]
            case "get_group_msg_history" | "get_friend_msg_history" if self.has_history:
                return {"messages": [self.event(m) for m in self.history(chat)[-params["count"] :]]}
            case "get_record":
                return {"base64": base64.b64encode(self.find(params["file"]).file[1]).decode()}
            case "upload_group_file" | "upload_private_file":
                return self._send(chat, "", file=decoded(params["file"]))
            case "send_group_msg" | "send_private_msg" | "send_msg":
                self.must(("group" in action) == ("group_id" in params) or action == "send_msg", "the kind of chat")
                self.must(isinstance(params["message"], list), "a string would be read for CQ codes")
                found = {segment["type"]: segment["data"] for segment in params["message"]}
                self.must(found.keys() <= {"text", "image", "reply"}, "an unexpected segment")
                file = decoded(found["image"]["file"]) if "image" in found else None
                text, quote = found.get("text", {}).get("text", ""), found.get("reply", {}).get("id")
                return self._send(chat, text, file=file, quote=quote)
        raise Refused("no such action")

    def _send(self, chat, text, **more):
        sent, lost = self.take(chat, text, **more)
        return "lost" if lost else {"message_id": int(sent.id)}

    def event(self, m):
        segments = [("reply", {"id": m.reply_to})] * bool(m.reply_to) + [("at", {"qq": m.mention})] * bool(m.mention)
        if m.file and m.file[0].endswith(".ogg"):
            segments.append(("record", {"file": m.id, "url": "/app/voice.amr"}))
        elif m.file:
            segments.append(("file", {"file": m.file[0], "file_id": m.id, "url": f"{self.url}/files/{m.id}"}))
        escaped = m.text.replace("&", "&amp;").replace("[", "&#91;").replace("]", "&#93;")
        codes = "".join(f"[CQ:{kind},{','.join(map('='.join, data.items()))}]" for kind, data in segments)
        array = [{"type": kind, "data": data} for kind, data in [*segments, ("text", {"text": m.text})]]
        return {
            "time": int(m.at),
            "self_id": int(self.me),
            "post_type": "message",
            "message_type": "group" if m.group else "private",
            "sub_type": "normal" if m.group else "friend",
            "message_id": int(m.id),
            "user_id": int(m.user),
            "message": codes + escaped if self.as_strings else array,
            "raw_message": codes + escaped,
            "font": 14,
            "sender": {"user_id": int(m.user), "nickname": f"User {m.user}"},
        } | ({"group_id": int(m.chat)} if m.group else {})


class ReverseOneBot(OneBot):
    token = SECRET

    def table(self):
        return {"url": self.door, "token": SECRET, "reverse": True}

    async def _start(self):
        await super()._start()
        self.door = f"ws://127.0.0.1:{free_port()}/onebot/v11/ws"
        self.dial(self._keep_calling())

    async def _keep_calling(self):
        """The connection before may be dead without its knowing, so it never waits for that one to end."""
        async with aiohttp.ClientSession() as http, asyncio.TaskGroup() as calls:
            while True:
                calls.create_task(self._call(http))
                await asyncio.sleep(0.1)

    async def _call(self, http):
        headers = {"Authorization": f"Bearer {self.token}", "X-Self-ID": self.me, "X-Client-Role": "Universal"}
        with suppress(aiohttp.ClientError, ConnectionError, web.HTTPException):
            async with (
                http.ws_connect(self.door, headers=headers, autoping=False, max_msg_size=0) as socket,
                self.carrying(socket, self.admit()) as (frames, feed),
            ):
                await self.serve(socket, frames, feed)


def decoded(file):
    return base64.b64decode(file.removeprefix("base64://"))
