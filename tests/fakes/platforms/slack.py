import html
import json
import re
import time

from aiohttp import web

from tests.fakes.platforms.base import SECRET, Platform, fields_of


class Slack(Platform):
    """What comes while no socket is open can be had only from the history."""

    name, bold = "slack", "*bold*"
    me, owner, member, stranger, room = "U900", "U1001", "U2002", "U3003", "C5005"
    has_buttons = has_edits = has_threads = True
    has_quotes = False
    upload = None

    def new_id(self):
        return f"{int(time.time())}.{super().new_id()}"

    def chat_with(self, user):
        return f"D{user}"

    def table(self):
        return {"bot_token": f"xoxb-{SECRET}", "app_token": f"xapp-{SECRET}", "api_base": f"{self.url}/api"}

    def routes(self):
        own = [web.get("/socket", self._socket), web.get("/files/{id}", self._file), web.post("/upload", self._upload)]
        return [*own, web.route("*", "/api/{method}", self._api)]

    def refuse(self, why):
        return super().refuse(why) if why == "limit" else web.json_response({"ok": False, "error": "channel_not_found"})

    async def _file(self, request):
        self.must(request.headers.get("Authorization") == f"Bearer xoxb-{SECRET}", "a file needs the token")
        return await self.file(request)

    async def _upload(self, request):
        self.upload = await request.read()
        return web.Response(text="OK")

    async def _api(self, request):
        method, fields = request.match_info["method"], await fields_of(request)
        if (
            request.headers.get("Authorization")
            != f"Bearer {'xapp' if method.startswith('apps.') else 'xoxb'}-{SECRET}"
        ):
            return web.json_response({"ok": False, "error": "invalid_auth"})
        self.must(not re.search("<[!@]", fields.get("text", "")), "the text holds a mention")
        self.must(len(fields.get("text", "").encode()) <= 4000, "the text is longer than an edit may be")
        if method == "chat.postMessage":
            return self._post(request, fields)
        if method == "files.completeUploadExternal":
            return self.answer_send(
                request, fields["channel_id"], "", lambda _: {"ok": True, "files": []}, file=self.upload
            )
        return web.json_response({"ok": True, **self._answer(method, fields)})

    def _post(self, request, fields):
        blocks = fields.get("blocks", [])
        blocks = json.loads(blocks) if isinstance(blocks, str) else blocks
        sections = [block["text"] for block in blocks if block["type"] == "section"]
        self.must(all(s["verbatim"] and len(s["text"]) <= 3000 for s in sections), "a section is parsed or too long")
        buttons = [button["value"] for block in blocks for button in block.get("elements", [])]
        more = {"buttons": buttons, "thread": fields.get("thread_ts")}
        return self.answer_send(request, fields["channel"], fields["text"], lambda id: {"ok": True, "ts": id}, **more)

    def _answer(self, method, fields):
        match method:
            case "auth.test":
                return {"user_id": self.me, "user": "mudbug"}
            case "apps.connections.open":
                return {"url": f"ws://127.0.0.1:{self.port}/socket"}
            case "users.conversations":
                self.must({"im", "public_channel"} <= set(fields["types"].split(",")), "only some kinds are asked for")
                return {"channels": [{"id": chat} for chat in {m.chat for m in self.log}]}
            case "users.info":
                return {"user": {"real_name": f"User {fields['user']}"}}
            case "files.getUploadURLExternal":
                return {"upload_url": f"{self.url}/upload", "file_id": "F1"}
            case "conversations.history" | "conversations.replies":
                here = [m for m in self.history(fields["channel"]) if (m.thread or m.reply_to) == fields.get("ts")]
                later, start = (
                    [m for m in reversed(here) if m.id > fields.get("oldest", "")],
                    int(fields.get("cursor", 0)),
                )
                more = {"next_cursor": str(start + 15) if later[start + 15 :] else ""}
                return {"messages": [self._message(m) for m in later[start : start + 15]], "response_metadata": more}
        self.must(method == "chat.update", f"no method {method}")
        self.edit(fields["ts"], fields["text"])
        return {}

    async def _socket(self, request):
        async with self.socket(request) as (socket, frames, feed):

            async def push(index, m):
                event = self._message(m) | {"channel": m.chat}
                payloads = [
                    {"event": event | {"type": kind}}
                    for kind in ("message", "app_mention")[: 1 + (m.mention == self.me)]
                ]
                if m.pressed:
                    action = {"value": m.text, "action_ts": m.id}
                    payloads = [
                        {
                            "type": "block_actions",
                            "user": {"id": m.user},
                            "channel": {"id": m.chat},
                            "actions": [action],
                        }
                    ]
                for payload in payloads:
                    kind = "interactive" if m.pressed else "events_api"
                    await socket.send_json(
                        {"envelope_id": str(index), "type": kind, "retry_attempt": 0, "payload": payload}
                    )

            feed(len(self.log), push)
            await socket.send_json({"type": "hello"})
            async for frame in frames:
                self.must("envelope_id" in frame.json(), "only acknowledgements go up the socket")
                self.reach("acked")
        return socket

    def _message(self, m):
        text = f"<@{m.mention}> " * bool(m.mention) + html.escape(m.text, quote=False)
        message = {"type": "message", "ts": m.id, "user": m.user, "text": text}
        if m.file:
            voice = {"subtype": "slack_audio"} if m.file[0].endswith(".ogg") else {}
            message |= {
                "subtype": "file_share",
                "files": [{"name": m.file[0], "url_private": f"{self.url}/files/{m.id}"} | voice],
            }
        if replies := [other.id for other in self.log if other.thread == m.id]:
            message |= {"latest_reply": max(replies), "thread_ts": m.id}
        thread = m.thread or m.reply_to
        return message | ({"bot_id": "B1"} if m.bot else {}) | ({"thread_ts": thread} if thread else {})
