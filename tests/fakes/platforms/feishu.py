import json
import re

from aiohttp import web

from mudbug.channels.feishu import protobuf
from tests.fakes.platforms.base import EPOCH, RETRY_SECONDS, SECRET, Platform, fields_of


def ok(**fields):
    return web.json_response({"code": 0, "msg": "success", **fields})


def frame(method, headers, payload=b""):
    pairs = [(5, protobuf.encode([(1, name.encode()), (2, str(value).encode())])) for name, value in headers.items()]
    return protobuf.encode([(1, 7), (2, 2**63), (3, 1), (4, method), *pairs, (8, payload)])


class Feishu(Platform):
    """Events come in two pieces, the second first. What comes while no socket is open is only in the history."""

    name, long = "feishu", 40_000
    me, owner, member, stranger, room = "ou_900", "ou_1001", "ou_2002", "ou_3003", "oc_5005"
    keyed = has_buttons = has_edits = has_threads = True
    access, upload = "t-1", None

    def new_id(self):
        return f"om_{super().new_id()}"

    def chat_with(self, user):
        return f"oc_{user}"

    def table(self):
        return {"app_id": "cli_1", "app_secret": SECRET, "api_base": self.url}

    def routes(self):
        return [
            web.post("/open-apis/auth/v3/tenant_access_token/internal", self._token),
            web.post("/callback/ws/endpoint", self._endpoint),
            web.get("/socket", self._socket),
            web.route("*", "/open-apis/{path:.*}", self._admitted),
        ]

    def refuse(self, why):
        code, headers = (99991400, {"x-ogw-ratelimit-reset": str(RETRY_SECONDS)}) if why == "limit" else (230002, {})
        return web.json_response({"code": code, "msg": why}, status=400, headers=headers)

    async def _token(self, request):
        if json.loads(await request.read()) != {"app_id": "cli_1", "app_secret": SECRET}:
            return web.json_response({"code": 10014, "msg": "app secret invalid"})
        return ok(tenant_access_token=self.access, expire=7200)

    async def _endpoint(self, request):
        self.must(await request.json() == {"AppID": "cli_1", "AppSecret": SECRET}, "the endpoint's credentials")
        config = {"PingInterval": 120, "ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
        return ok(data={"URL": f"ws://127.0.0.1:{self.port}/socket?device_id=1&service_id=1", "ClientConfig": config})

    async def _admitted(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.access}":
            return web.json_response({"code": 99991663, "msg": "Invalid access token"}, status=400)
        return await self._api(request)

    async def _api(self, request):
        fields = await fields_of(request)
        match request.method, request.match_info["path"].split("/")[2:]:
            case "GET", ["info"]:
                return ok(bot={"open_id": self.me, "app_name": "Mudbug"})
            case "GET", ["messages"]:
                return ok(data=self._page(fields))
            case "GET", ["messages", id, "resources", _]:
                return web.Response(body=self.find(id).file[1])
            case "POST", ["images" | "files" as kind]:
                self.upload = fields[kind[:-1]]
                return ok(data={f"{kind[:-1]}_key": "key"})
            case "POST", ["messages"]:
                return self._send(request, fields["receive_id"], fields)
            case "POST", ["messages", id, "reply"]:
                above = self.find(id)
                thread = above.thread or (id if fields.get("reply_in_thread") else None)
                return self._send(request, above.chat, fields, quote=id, thread=thread)
            case "GET", ["chats"]:
                return ok(data={"items": [{"chat_id": self.room}], "has_more": False})
            case "GET", ["chats", _, "members"]:
                users, start = [self.owner, self.member, self.stranger], int(fields.get("page_token", 0))
                items = [{"member_id": user, "name": f"User {user}"} for user in users[start : start + 2]]
                return ok(data={"items": items, "has_more": not start, "page_token": "2"})
            case "PATCH", ["messages", id]:
                self.edit(id, json.loads(fields["content"])["body"]["elements"][0]["content"])
                return ok()
        raise web.HTTPNotFound

    def _send(self, request, chat, body, **more):
        content, card = json.loads(body["content"]), body["msg_type"] == "interactive"
        self.must(request.content_length <= (30_000 if card else 150_000), "the body is too large")
        first, *rest = content["body"]["elements"] if card else [{"content": content.get("text", "")}]
        self.must(not re.search("<at ", first["content"]), "the text holds a mention")
        more |= {"buttons": [button["behaviors"][0]["value"]["command"] for button in rest]}
        more["file"] = self.upload if body["msg_type"] in ("image", "file") else None

        def answer(id):
            return {"code": 0, "data": {"message_id": id}}

        return self.answer_send(request, chat, first["content"], answer, body.get("uuid"), **more)

    def _page(self, query):
        """A chat's history holds only the first message of a thread."""
        id, in_thread = query["container_id"], query["container_id_type"] == "thread"
        self.must(query["sort_type"] == "ByCreateTimeDesc" and "start_time" not in query, "a query that is not faked")
        here = [m for m in self.log if f"omt_{m.thread}" == id] if in_thread else self.history(id)
        later = sorted((m for m in here if bool(m.thread) == in_thread), key=self._time, reverse=True)
        start = int(query.get("page_token", 0))
        items = [self._item(m) for m in later[start : start + 50]]
        return {"items": items, "has_more": bool(later[start + 50 :]), "page_token": str(start + 50)}

    def _time(self, m):
        return EPOCH * 1000 + int(m.id[3:]) * 300

    def _item(self, m):
        message = self._message(m)
        sender = {"id": m.user, "id_type": "open_id", "sender_type": "app" if m.bot else "user"}
        named = [who | {"id": who["id"]["open_id"]} for who in message["mentions"]]
        own = {"msg_type": message.pop("message_type"), "body": {"content": message.pop("content")}}
        del message["chat_type"]
        return message | own | {"sender": sender, "mentions": named, "deleted": False}

    def _message(self, m):
        kind, content = "text", {"text": "@_user_1 " * bool(m.mention) + m.text}
        if "\n" in m.text:
            kind, content = "post", {"zh_cn": {"content": [[{"tag": "text", "text": t}] for t in m.text.split("\n")]}}
        if m.file:
            kind, content = (
                "audio" if m.file[0].endswith(".ogg") else "file",
                {"file_key": "key", "file_name": m.file[0]},
            )
        above = {"parent_id": m.reply_to} if m.reply_to else {}
        if m.thread:
            above = {"parent_id": m.thread, "root_id": m.thread, "thread_id": f"omt_{m.thread}"}
        return {
            "message_id": m.id,
            "create_time": str(self._time(m)),
            "chat_id": m.chat,
            "chat_type": "group" if m.group else "p2p",
            "message_type": kind,
            "content": json.dumps(content, ensure_ascii=False),
            "mentions": [{"key": "@_user_1", "id": {"open_id": m.mention}, "name": "Someone"}] * bool(m.mention),
        } | above

    def _event(self, m):
        sender = {"sender_id": {"open_id": m.user}, "sender_type": "bot" if m.bot else "user"}
        kind, event = "im.message.receive_v1", {"sender": sender, "message": self._message(m)}
        if m.pressed:
            who = {"operator": {"open_id": m.user}, "context": {"open_chat_id": m.chat}}
            kind, event = "card.action.trigger", who | {"action": {"value": {"command": m.text, "group": m.group}}}
        body = {"schema": "2.0", "header": {"event_id": f"e-{m.id}", "event_type": kind}, "event": event}
        return json.dumps(body, ensure_ascii=False).encode()

    async def _socket(self, request):
        async with self.socket(request) as (socket, frames, feed):

            async def push(index, message):
                data = self._event(message)
                for seq, piece in [(1, data[-41:]), (0, data[:-41])]:
                    headers = {"type": "event", "message_id": index, "trace_id": index, "sum": 2, "seq": seq}
                    await socket.send_bytes(frame(1, headers, piece))

            feed(len(self.log), push)
            async for received in frames:
                fields = dict(protobuf.decode(received.data))
                self.must({1, 2, 3, 4} <= fields.keys() and fields[3] == 1, "a frame lacks a required field")
                if fields[4]:
                    self.must(json.loads(fields[8])["code"] == 200, "an event was refused")
                    self.reach("acked")
                else:
                    await socket.send_bytes(frame(0, {"type": "pong"}))
        return socket


class Lark(Feishu):
    name = "lark"
