"""Discord and QQ, which share a socket protocol."""

import hashlib
import json
import time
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
                    await self.refuse_resume(socket)
            if socket.close_code in (1000, 1001) and socket.closed and request.transport:
                self.session = None
        return socket

    async def refuse_resume(self, socket):
        await socket.send_json({"op": 9, "d": False})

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

    def new_id(self):
        return str((int(time.time() * 1000) - 1_420_070_400_000) << 22 | int(super().new_id()))

    def chat_with(self, user):
        return f"7{user}"

    def routes(self):
        return [
            web.get("/socket", self._socket),
            web.get("/files/{id}", self.file),
            web.route("*", "/api/v10/{path:.*}", self._admitted),
        ]

    def ready(self):
        return super().ready() | {"v": 10, "guilds": [], "application": {"id": self.me, "flags": 0}}

    def refuse(self, why):
        if why == "limit":
            return web.json_response(
                {"message": "Slow down", "retry_after": RETRY_SECONDS, "global": False}, status=429
            )
        return web.json_response({"message": "Cannot send messages to this user", "code": 50007}, status=403)

    async def _admitted(self, request):
        if request.headers.get("Authorization") != f"Bot {self.socket_token}":
            return web.json_response({"message": "401: Unauthorized", "code": 0}, status=401)
        response = await self._api(request)
        response.headers["Content-Type"] = "application/json"  # with no charset
        return response

    async def _api(self, request):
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
            case "GET", ["users", "@me", "guilds"]:
                return web.json_response([{"id": "4004"}])
            case "GET", ["guilds", "4004", "channels"]:
                latest = next((m.id for m in reversed(self.history(self.room))), None)
                return web.json_response([{"id": "1", "type": 4}, {"id": self.room, "last_message_id": latest}])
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
        more["quote"] = body.get("message_reference", {}).get("message_id")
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
    name = "qq"
    has_buttons = True
    access = "access-1"
    token_limits = 0  # requests for a token that are refused as too frequent
    refuses = None  # or "markdown" or "links"
    BLOCK = 100

    def __init__(self):
        super().__init__()
        self.replies, self.blocks, self.unprompted = Counter(), {}, 0

    @property
    def socket_token(self):
        return f"QQBot {self.access}"

    def index_of(self, id):
        return f"REFIDX_{id}=="

    def table(self):
        return {"app_id": 102000, "app_secret": SECRET, "api_base": self.url}

    def routes(self):
        own = [web.get("/socket", self._socket), web.get("/files/{id}", self.file), web.put("/put/{index}", self._put)]
        return [*own, web.post("/app/getAppAccessToken", self._token), web.route("*", "/{path:.*}", self._api)]

    async def refuse_resume(self, socket):
        await socket.close(code=4009)

    def refuse(self, why):
        return super().refuse(why) if why == "limit" else error(40054013, "用户拒收消息")

    async def _token(self, request):
        if await request.json() != {"appId": "102000", "clientSecret": SECRET}:
            return web.json_response({"code": 100016, "message": "invalid appid or secret"})
        if self.token_limits:
            self.token_limits -= 1
            return web.json_response({"code": 100001, "message": "Too many requests"})
        return web.json_response({"access_token": self.access, "expires_in": "7200"})

    async def _put(self, request):
        self.blocks[int(request.match_info["index"])] = await request.read()
        return web.Response()

    async def _api(self, request):
        if request.headers.get("Authorization") != self.socket_token:
            return error(11244, "token not exist or expire", 500)
        body = await fields_of(request)
        match request.match_info["path"].split("/"):
            case ["users", "@me"]:
                return web.json_response(self.user(self.me, True))
            case ["gateway"]:
                return web.json_response({"url": self.ready()["resume_gateway_url"]})
            case ["v2", kind, chat, "messages"]:
                self.must((kind == "groups") == (chat == self.room), "the wrong kind of chat")
                return self._send(request, chat, body)
            case ["v2", _, _, step]:
                return web.json_response(self._upload(step, body))
        raise web.HTTPNotFound

    def _upload(self, step, body):
        if step == "upload_prepare":
            self.blocks, self.checksum = {}, body["md5"]
            indexes = range(1, -(-int(body["file_size"]) // self.BLOCK) + 1)
            parts = [{"index": index, "presigned_url": f"{self.url}/put/{index}"} for index in indexes]
            return {"upload_id": "u", "block_size": str(self.BLOCK), "parts": parts}
        if step == "upload_part_finish":
            self.must(hashlib.md5(self.blocks[body["part_index"]]).hexdigest() == body["md5"], "a block's checksum")
            return {}
        self.upload = b"".join(block for _, block in sorted(self.blocks.items()))
        self.must(hashlib.md5(self.upload).hexdigest() == self.checksum, "the file's checksum")
        return {"file_info": "info", "file_uuid": "u", "ttl": 0}

    def _send(self, request, chat, body):
        text, cited = body.get("markdown", body).get("content", ""), body.get("msg_id")
        self.must(len(text) <= 4000 and "<qqbot-at-everyone" not in text, "too long, or it calls everyone")
        self.must(
            ("markdown" in body) == (body["msg_type"] == 2) and not (body.get("content") and "markdown" in body),
            "the type",
        )
        buttons = [b for row in body.get("keyboard", {}).get("content", {}).get("rows", []) for b in row["buttons"]]
        self.must(all(len(button["render_data"]["label"]) <= 10 for button in buttons), "a label is too long")
        key = cited and (cited, body.get("msg_seq", 1))
        if key in self._keys:
            return error(40054005, "消息被去重")
        if self.replies[cited] >= (5 if chat == self.room else 4):
            return error(40034128, "被动回复时间或次数超限")
        if self.refuses == "markdown" and "markdown" in body:
            self._keys[key] = None  # whether QQ does so is not known
            return error(304036, "无Markdown模板权限")
        if self.refuses == "links" and "://" in text:
            return error(40054010, "不允许发送URL")
        if body["msg_type"] == 6:
            self.must(chat != self.room, "a group has no typing sign")
            self._keys[key], self.typing = None, self.typing + 1
            return web.json_response({})
        more = {"buttons": [button["action"]["data"] for button in buttons]}
        more["file"] = self.upload if body["msg_type"] == 7 else None
        more["quote"] = body.get("message_reference", {}).get("message_id")

        def answer(id):
            return {"id": id, "timestamp": 1, "ext_info": {"ref_idx": self.index_of(id)}}

        response = self.answer_send(request, chat, text, answer, key, **more)
        self.replies[cited] += bool(cited) and response.status == 200
        self.unprompted += not cited
        return response

    def event(self, m):
        """A button types its command, so a press is a message like any other."""
        author = self.user(m.user, m.bot) | {"member_openid" if m.group else "user_openid": m.user}
        event = {"id": m.id, "author": author, "content": f" {m.text}", "timestamp": "2027-01-01T08:00:00+08:00"}
        event["message_scene"] = {"source": "default", "ext": [f"msg_idx={self.index_of(m.id)}"]}
        if m.reply_to:
            event["message_scene"]["ext"].append(f"ref_msg_idx={self.index_of(m.reply_to)}")
            event |= {"message_type": 103, "msg_elements": [{"content": self.find(m.reply_to).text}]}
        if m.file:
            file = {"content_type": "file", "filename": m.file[0], "url": f"{self.url}/files/{m.id}"}
            voice = m.file[0].endswith(".ogg") and {"content_type": "voice", "asr_refer_text": m.file[1].decode()}
            event["attachments"] = [file | (voice or {})]
        if not m.group:
            return "C2C_MESSAGE_CREATE", event
        if m.mention:
            event["content"] = f"<@{m.mention}> {m.text}"
            event["mentions"] = [self.user(m.mention) | {"is_you": m.mention == self.me}]
        return "GROUP_MESSAGE_CREATE", event | {"group_openid": m.chat}


def error(code, message, status=400):
    return web.json_response({"err_code": code, "message": message}, status=status)
