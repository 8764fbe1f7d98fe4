import json
from xml.etree import ElementTree

from aiohttp import web

from tests.fakes.platforms.base import RETRY_SECONDS, SECRET, Platform, fields_of, units

TAGS = {"x", "b", "i", "s", "u", "a", "code", "pre", "blockquote"}


def ok(result):
    return web.json_response({"ok": True, "result": result})


def failure(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description, "parameters": parameters}
    return web.json_response(body, status=status)


class Telegram(Platform):
    name, room, bold = "telegram", "-5005", "<b>bold</b>"
    has_buttons = has_edits = has_threads = True
    token = f"900:{SECRET}"
    confirmed = 0
    rejects_markup = False

    def table(self):
        return {"token": self.token, "api_base": self.url}

    def routes(self):
        return [
            web.route("*", "/bot{token}/{method}", self._method),
            web.get(f"/file/bot{self.token}/{{id}}", self.file),
        ]

    def refuse(self, why):
        if why == "limit":
            return failure(429, "Too Many Requests", retry_after=RETRY_SECONDS)
        return failure(403, "Forbidden: bot was blocked by the user")

    async def _method(self, request):
        if request.match_info["token"] != self.token:
            return failure(401, "Unauthorized")
        method, fields = request.match_info["method"], await fields_of(request)
        if "text" in fields and (problem := self._text_problem(fields)):
            return failure(400, problem)
        match method:
            case "getMe":
                return ok(self._user(self.me, True))
            case "getUpdates":
                return await self._updates(fields)
            case "getFile":
                return ok({"file_id": fields["file_id"], "file_unique_id": "u", "file_path": fields["file_id"]})
            case "sendMessage" | "sendPhoto" | "sendDocument":
                return self._send(request, fields)
            case "editMessageText":
                self.edit(str(fields["message_id"]), fields["text"])
            case "sendMessageDraft":
                self.must(int(fields["draft_id"]) and int(fields["chat_id"]) > 0, "drafts are for private chats")
                self.drafts.append(fields["text"])
            case _:
                self.must(method in ("sendChatAction", "answerCallbackQuery"), f"no method {method}")
                self.typing += method == "sendChatAction"
        return ok(True)

    def _text_problem(self, fields):
        text = fields["text"]
        if fields.get("parse_mode") == "HTML":
            if self.rejects_markup:
                return "Bad Request: can't parse entities"
            tree = ElementTree.fromstring(f"<x>{text}</x>")
            self.must({node.tag for node in tree.iter()} <= TAGS, "an unsupported tag")
            text = "".join(tree.itertext())
        return self.must(text.strip() and units(text) <= 4096, "the text is empty or too long")

    def _send(self, request, fields):
        markup, chat = fields.get("reply_markup", {}), str(fields["chat_id"])
        rows = (json.loads(markup) if isinstance(markup, str) else markup).get("inline_keyboard", [])
        buttons = [button["callback_data"] for row in rows for button in row]
        self.must(all(len(data.encode()) <= 64 for data in buttons), "callback_data is too long")

        def answer(id):
            return {"ok": True, "result": {"message_id": int(id), "date": 1, "chat": self._chat(chat)}}

        file = fields.get("photo") or fields.get("document")
        topic, reply = fields.get("message_thread_id"), fields.get("reply_parameters", {})
        quote = (json.loads(reply) if isinstance(reply, str) else reply).get("message_id")
        where = {"thread": topic and str(topic), "quote": quote and str(quote)}
        return self.answer_send(request, chat, fields.get("text", ""), answer, buttons=buttons, file=file, **where)

    async def _updates(self, fields):
        if int(fields.get("offset", 0)) > self.confirmed:
            self.confirmed = int(fields["offset"])
            self.reach("acked")
        await self.long_poll(lambda: len(self.log) > self.confirmed, float(fields.get("timeout", 0)))
        updates = [self._update(index, m) for index, m in enumerate(self.log[self.confirmed :][:100], self.confirmed)]
        if updates:
            self.loop.call_later(0.001, self.reach, "served")
        return ok(updates)

    def _user(self, id, bot=False):
        return {"id": int(id), "is_bot": bot, "first_name": f"User {id}", "username": f"user{id}"}

    def _chat(self, id):
        return {"id": int(id), "type": "supergroup" if id == self.room else "private"}

    def _update(self, index, m):
        message = {"message_id": int(m.id), "date": 1, "chat": self._chat(m.chat), "from": self._user(m.user, m.bot)}
        if m.pressed:
            press = {"id": m.id, "from": message["from"], "chat_instance": "1", "data": m.text}
            return {
                "update_id": index,
                "callback_query": press | {"message": message | {"from": self._user(self.me, True)}},
            }
        message["caption" if m.file else "text"] = f"@user{m.mention} {m.text}" if m.mention else m.text
        if m.file:
            file = {"file_id": m.id, "file_unique_id": m.id}
            voice = m.file[0].endswith(".ogg")
            message |= {"voice": file | {"duration": 1}} if voice else {"document": file | {"file_name": m.file[0]}}
        if m.thread:
            message |= {"message_thread_id": int(m.thread), "is_topic_message": True}
        if above := m.reply_to or m.thread:  # all in a topic comes as a reply to its start
            original = self.find(above)
            author = self._user(getattr(original, "user", self.me))
            message["reply_to_message"] = message | {
                "message_id": int(above),
                "from": author,
                "text": original.text,
            }
        return {"update_id": index, "message": message}
