"""Discord and QQ, which share a socket protocol."""

import base64
import json
from collections import Counter

from aiohttp import web

from tests.fakes.platforms.base import RETRY_SECONDS, SECRET, Message, Platform, fields_of, units


class Resumable(Platform):
    keyed = True
    session, identified = None, 0

    def forget_session(self):
        self.session = None

    async def _socket(self, request):
        async with self.socket(request) as (socket, frames, feed):

            async def dispatch(index, message):
                kind, event = self.event(message)
                await socket.send_json({"op": 0, "s": index + 2, "t": kind, "d": event, "id": f"{kind}:{index}"})

            await socket.send_json({"op": 10, "d": {"heartbeat_interval": 300}})
            async for frame in frames:
                op, data = frame.json()["op"], frame.json()["d"]
                if op == 1:
                    await socket.send_json({"op": 11})
                elif data["token"] != self.socket_token:
                    await socket.close(code=4004)
                elif op == 2:
                    self.identified += 1
                    self.session, start = f"session-{self.identified}", len(self.log)
                    await socket.send_json({"op": 0, "s": start + 1, "t": "READY", "d": self.ready()})
                    feed(start, dispatch)
                elif data["session_id"] == self.session:
                    await socket.send_json({"op": 0, "s": data["seq"], "t": "RESUMED", "d": {}})
                    feed(data["seq"] - 1, dispatch)
                else:
                    await socket.send_json({"op": 9, "d": False})
            if socket.close_code in (1000, 1001) and socket.closed and request.transport:
                self.session = None
        return socket

    def ready(self):
        url = f"ws://127.0.0.1:{self.port}/socket"
        return {"session_id": self.session, "resume_gateway_url": url, "user": self.user(self.me, True)}

    def user(self, id, bot=False):
        return {"id": id, "username": f"user{id}", "discriminator": "0", "avatar": None, "bot": bot}


class Discord(Resumable):
    name = "discord"
    has_buttons = has_edits = True
    socket_token = f"OTAw.x.{SECRET}"

    def table(self):
        return {"token": self.socket_token, "api_base": f"{self.url}/api/v10"}

    def chat_with(self, user):
        return f"7{user}"

    def routes(self):
        return [
            web.get("/socket", self._socket),
            web.get("/files/{id}", self.file),
            web.route("*", "/api/v10/{path:.*}", self._without_charset),
        ]

    def ready(self):
        return super().ready() | {"v": 10, "guilds": [], "application": {"id": self.me, "flags": 0}}

    def refuse(self, why):
        if why == "limit":
            return web.json_response(
                {"message": "Slow down", "retry_after": RETRY_SECONDS, "global": False}, status=429
            )
        return web.json_response({"message": "Cannot send messages to this user", "code": 50007}, status=403)

    async def _without_charset(self, request):
        response = await self._api(request)
        response.headers["Content-Type"] = "application/json"
        return response

    async def _api(self, request):
        if request.headers.get("Authorization") != f"Bot {self.socket_token}":
            return web.json_response({"message": "401: Unauthorized", "code": 0}, status=401)
        self.must(request.headers["User-Agent"].startswith("DiscordBot"), "the User-Agent")
        fields = await fields_of(request)
        match request.method, request.match_info["path"].split("/"):
            case "GET", ["users", "@me"]:
                return web.json_response(self.user(self.me, True))
            case "GET", ["oauth2", "applications", "@me"]:
                blank = dict.fromkeys(
                    ("name", "description", "icon", "bot_public", "bot_require_code_grant", "verify_key")
                )
                return web.json_response({"id": self.me, "owner": self.user(self.owner), **blank})
            case "GET", ["gateway", "bot"]:
                limit = {"total": 1000, "remaining": 1000 - self.identified, "reset_after": 1000, "max_concurrency": 1}
                return web.json_response(
                    {"url": self.ready()["resume_gateway_url"], "shards": 1, "session_start_limit": limit}
                )
            case "GET", ["channels", chat, "messages"]:
                page = [m for m in self.history(chat) if int(m.id) > int(fields["after"])][: int(fields["limit"])]
                return web.json_response([self._message(message) for message in reversed(page)])
            case "POST", ["channels", chat, "messages"]:
                return self._send(request, chat, json.loads(fields.get("payload_json", "{}")) | fields)
            case "PATCH", ["channels", _, "messages", id]:
                self.edit(id, self._content(fields))
                return web.json_response({"id": id})
            case "POST", ["channels", _, "typing"] | ["interactions", _, _, "callback"]:
                self.typing += 1
                return web.Response(status=204)
        raise web.HTTPNotFound

    def _content(self, body):
        self.must(body.get("allowed_mentions", {}).get("parse") == [], "mentions in the text would take effect")
        self.must(units(body.get("content", "")) <= 2000, "the content is too long")
        return body.get("content", "")

    def _send(self, request, chat, body):
        self.must(len(str(body.get("nonce", ""))) <= 25, "the nonce is too long")
        buttons = [button["custom_id"] for row in body.get("components", []) for button in row["components"]]
        key, more = body.get("enforce_nonce") and body["nonce"], {"buttons": buttons, "file": body.get("files[0]")}
        return self.answer_send(
            request, chat, self._content(body), lambda id: self._message(Message(id, "", self.me, chat)), key, **more
        )

    def event(self, m):
        guild = {"guild_id": "4004"} if m.group else {}
        if not m.pressed:
            return "MESSAGE_CREATE", self._message(m) | guild
        who = {"member": {"user": self.user(m.user)}} if m.group else {"user": self.user(m.user)}
        press = {"id": m.id, "type": 3, "token": "t", "channel_id": m.chat, "data": {"custom_id": m.text}}
        return "INTERACTION_CREATE", press | who | guild

    def _message(self, m):
        original = m.reply_to and self.find(m.reply_to)
        file = m.file and {
            "id": m.id,
            "filename": m.file[0],
            "size": 1,
            "url": f"{self.url}/files/{m.id}",
            "proxy_url": "",
        }
        return {
            "id": m.id,
            "embeds": [],
            "type": 19 if original else 0,
            "channel_id": m.chat,
            "author": self.user(m.user, m.bot),
            "content": f"<@{m.mention}> {m.text}" if m.mention else m.text,
            "mentions": [self.user(m.mention)] if m.mention else [],
            "attachments": [file] if file else [],
            "flags": 8192 if file and m.file[0].endswith(".ogg") else 0,
            "referenced_message": original
            and {"id": original.id, "content": original.text, "author": self.user(getattr(original, "user", self.me))},
        }


class QQ(Resumable):
    name, bold = "qq", "bold"
    has_replies = False
    access = "access-1"

    def __init__(self):
        super().__init__()
        self.replies, self.uploads, self.unprompted = Counter(), [], 0

    @property
    def socket_token(self):
        return f"QQBot {self.access}"

    def table(self):
        return {"app_id": 102000, "app_secret": SECRET, "api_base": self.url, "token_url": f"{self.url}/token"}

    def routes(self):
        own = [web.get("/socket", self._socket), web.get("/files/{id}", self.file), web.post("/token", self._token)]
        return [*own, web.route("*", "/{path:.*}", self._api)]

    async def _token(self, request):
        if await request.json() != {"appId": "102000", "clientSecret": SECRET}:
            return web.json_response({"code": 100016, "message": "invalid appid or secret"})
        return web.json_response({"access_token": self.access, "expires_in": "7200"})

    async def _api(self, request):
        if request.headers.get("Authorization") != self.socket_token:
            return web.json_response({"code": 11244, "message": "token not exist or expire"}, status=401)
        body = await fields_of(request)
        match request.match_info["path"].split("/"):
            case ["users", "@me"]:
                return web.json_response(self.user(self.me, True))
            case ["gateway"]:
                return web.json_response({"url": self.ready()["resume_gateway_url"]})
            case ["v2", _, _, "files"]:
                self.uploads.append(base64.b64decode(body["file_data"]))
                return web.json_response({"file_info": str(len(self.uploads) - 1)})
            case ["v2", kind, chat, "messages"]:
                self.must((kind == "groups") == (chat == self.room), "the wrong kind of chat")
                return self._send(request, chat, body)
        raise web.HTTPNotFound

    def _send(self, request, chat, body):
        text, cited = body.get("content", ""), body.get("msg_id")
        self.must(len(text) <= 4000 and "<qqbot-at-everyone" not in text, "too long, or it calls everyone")
        key = cited and (cited, body.get("msg_seq", 1))
        if key in self._keys:
            return web.json_response({"code": 40054005, "message": "消息被去重，请检查请求msgseq"}, status=400)
        if self.replies[cited] >= 5:
            return web.json_response({"code": 22009, "message": "msg limit exceed"}, status=400)
        file = self.uploads[int(body["media"]["file_info"])] if body["msg_type"] == 7 else None
        response = self.answer_send(request, chat, text, lambda id: {"id": id, "timestamp": 1}, key, file=file)
        self.replies[cited] += bool(cited) and response.status == 200
        self.unprompted += not cited
        return response

    def event(self, m):
        author = {"id": m.user, "member_openid" if m.group else "user_openid": m.user, "bot": m.bot}
        event = {"id": m.id, "author": author, "content": f" {m.text}", "timestamp": "2027-01-01T08:00:00+08:00"}
        if m.file:
            kind = "voice" if m.file[0].endswith(".ogg") else "file"
            event["attachments"] = [{"content_type": kind, "filename": m.file[0], "url": f"{self.url}/files/{m.id}"}]
        if not m.group:
            return "C2C_MESSAGE_CREATE", event
        return "GROUP_AT_MESSAGE_CREATE" if m.mention == self.me else "GROUP_MESSAGE_CREATE", event | {
            "group_openid": m.chat
        }
