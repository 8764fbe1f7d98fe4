import base64

from aiohttp import web

from tests.fakes.platforms.base import SECRET, Platform, Refused


class OneBot(Platform):
    name, bold = "onebot", "bold"
    catches_up = has_bots = tells_wait = False
    online = True
    as_strings = False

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
        if request.headers.get("Authorization") != f"Bearer {SECRET}":
            raise web.HTTPUnauthorized
        async with self.socket(request) as (socket, frames, feed):
            feed(len(self.log), lambda _, message: socket.send_json(self.event(message)))
            async for frame in frames:
                call = frame.json()
                try:
                    answer = {"status": "ok", "retcode": 0, "data": self._act(request, call["action"], call["params"])}
                except Refused:
                    answer = {"status": "failed", "retcode": 1200, "data": None, "message": "not a friend"}
                if request.transport and not request.transport.is_closing():
                    await socket.send_json(answer | {"echo": call["echo"]})
        return socket

    def _act(self, request, action, params):
        if action in ("get_status", "get_login_info"):
            return {"online": self.online, "good": True, "user_id": int(self.me), "nickname": "Mudbug"}
        chat, segments = params["group_id" if action == "send_group_msg" else "user_id"], params["message"]
        self.must(isinstance(segments, list), "a string would be read for CQ codes")
        self.must({s["type"] for s in segments} <= {"text", "image", "reply"}, "an unexpected segment")
        images = [
            base64.b64decode(s["data"]["file"].removeprefix("base64://")) for s in segments if s["type"] == "image"
        ]
        sent, lost = self.take(
            str(chat), "".join(s["data"].get("text", "") for s in segments), file=next(iter(images), None)
        )
        if lost:
            request.transport.close()
        return {"message_id": int(sent.id)}

    def event(self, m):
        segments = [("reply", {"id": m.reply_to})] * bool(m.reply_to) + [("at", {"qq": m.mention})] * bool(m.mention)
        if m.file:
            segments.append(("record" if m.file[0].endswith(".ogg") else "file", {"url": f"{self.url}/files/{m.id}"}))
        escaped = m.text.replace("&", "&amp;").replace("[", "&#91;").replace("]", "&#93;")
        codes = "".join(f"[CQ:{kind},{name}={value}]" for kind, data in segments for name, value in data.items())
        array = [{"type": kind, "data": data} for kind, data in [*segments, ("text", {"text": m.text})]]
        return {
            "time": 1,
            "self_id": int(self.me),
            "post_type": "message",
            "message_type": "group" if m.group else "private",
            "message_id": int(m.id),
            "user_id": int(m.user),
            "message": codes + escaped if self.as_strings else array,
            "sender": {"user_id": int(m.user), "nickname": f"User {m.user}"},
        } | ({"group_id": int(m.chat)} if m.group else {})
