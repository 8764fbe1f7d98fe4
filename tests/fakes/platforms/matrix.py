from aiohttp import web

from tests.fakes.platforms.base import RETRY_SECONDS, SECRET, Platform

TIMELINE = 5  # events that a sync holds of a room, so that gaps are common


class Matrix(Platform):
    name, bold, long = "matrix", "<b>bold</b>", 70_000
    me, owner, member, stranger = (f"@{name}:home.invalid" for name in ("mudbug", "owner", "member", "stranger"))
    room = "!room:home.invalid"
    keyed = has_edits = has_threads = True
    upload, since, encrypted = None, 0, False

    def new_id(self):
        return f"${super().new_id()}"

    def chat_with(self, user):
        return f"!{user[1:]}"

    def table(self):
        return {"api_base": self.url, "token": SECRET}

    def routes(self):
        return [web.route("*", "/_matrix/{area}/{version}/{path:.*}", self._api)]

    def refuse(self, why):
        if why == "limit":
            return web.json_response(
                {"errcode": "M_LIMIT_EXCEEDED", "retry_after_ms": RETRY_SECONDS * 1000}, status=429
            )
        return web.json_response({"errcode": "M_FORBIDDEN", "error": "Not in the room"}, status=403)

    async def _api(self, request):
        if request.headers.get("Authorization") != f"Bearer {SECRET}":
            return web.json_response({"errcode": "M_UNKNOWN_TOKEN", "error": "Invalid access token"}, status=401)
        match request.match_info["path"].split("/"):
            case ["account", "whoami"]:
                answer = {"user_id": self.me}
            case ["sync"]:
                answer = await self._sync(request.query)
            case ["upload"]:
                self.upload, answer = await request.read(), {"content_uri": "mxc://home.invalid/up"}
            case ["media", "download", _, id]:
                return web.Response(body=self.find(f"${id}").file[1])
            case ["rooms", room, "send", "m.room.message", key]:
                return self._send(request, room, key, await request.json())
            case ["rooms", room, *path]:
                answer = self._of_room(room, path[0], request.query)
        return web.json_response(answer)

    def _of_room(self, room, what, query):
        if what == "joined_members":
            members = [self.owner, self.member, self.stranger] if room == self.room else [f"@{room[1:]}"]
            return {
                "joined": {
                    user: {"display_name": "mud" if user == self.me else f"User {user}"} for user in [self.me, *members]
                }
            }
        if what == "messages":
            page = self._between(room, int(query["to"]), int(query["from"]))[::-1][:20]
            return {"chunk": [self._event(m) for _, m in page]} | ({"end": str(page[-1][0])} if page else {})
        self.typing += 1
        return {}

    def _between(self, room, start, end):
        return [(index, m) for index, m in enumerate(self.log[start:end], start) if m.chat == room]

    async def _sync(self, query):
        since = int(query.get("since", 0))
        if since > self.since:
            self.reach("acked")
        self.since = since
        await self.long_poll(lambda: len(self.log) > since, int(query.get("timeout", 0)) / 1000)
        end, rooms = len(self.log), {}
        for room in {m.chat for m in self.log[since:end]}:
            news = self._between(room, since, end)
            timeline = {"events": [self._event(m) for _, m in news[-TIMELINE:]], "limited": len(news) > TIMELINE}
            rooms[room] = {"timeline": timeline | {"prev_batch": str(news[-TIMELINE:][0][0])}}
            self.loop.call_later(0.001, self.reach, "served")
        return {"next_batch": str(end), "rooms": {"join": rooms}}

    def _send(self, request, room, key, content):
        self.must(request.content_length < 64_000, "the event is too large")
        self.must(content.get("m.mentions") == {}, "@room in the text would notify")
        if "m.new_content" in content:
            self.edit(content["m.relates_to"]["event_id"], content["m.new_content"]["formatted_body"])
            return web.json_response({"event_id": self.new_id()})
        file = self.upload if "url" in content else None
        relation, text = content.get("m.relates_to", {}), content.get("formatted_body", content["body"])
        quote = None if relation.get("is_falling_back") else relation.get("m.in_reply_to", {}).get("event_id")
        more = {"file": file, "thread": relation.get("event_id"), "quote": quote}
        return self.answer_send(request, room, text, lambda id: {"event_id": id}, (room, key), **more)

    def _event(self, m):
        if self.encrypted:
            return {"type": "m.room.encrypted", "event_id": m.id, "sender": m.user, "content": {"ciphertext": "x"}}
        content = {"msgtype": "m.notice" if m.bot else "m.text", "body": "mud: " * (m.mention == self.me) + m.text}
        content["m.mentions"] = {"user_ids": [m.mention] if m.mention else []}
        if m.reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": m.reply_to}}
        if m.thread:
            fallback = {"m.in_reply_to": {"event_id": m.thread}, "is_falling_back": True}
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": m.thread, **fallback}
        if m.file:
            kind = "m.audio" if m.file[0].endswith(".ogg") else "m.file"
            content |= {
                "msgtype": kind,
                "body": m.text or m.file[0],
                "filename": m.file[0],
                "url": f"mxc://home.invalid/{m.id[1:]}",
            }
        return {"type": "m.room.message", "event_id": m.id, "sender": m.user, "content": content}
