"""WhatsApp's Cloud API, and an IM with field names of its own."""

import base64
import hmac
import json

from aiohttp import web

from tests.fakes.platforms.base import SECRET, Caller, fields_of


def signed(body):
    return hmac.new(SECRET.encode(), body, "sha256").hexdigest()


class WhatsApp(Caller):
    name, bold = "whatsapp", "*bold*"
    has_buttons = True
    member = "US.2002"  # has a username, and shows no number
    has_groups = has_bots = False
    upload = None

    def new_id(self):
        return f"wamid.{super().new_id()}"

    def table(self):
        secrets = {"token": f"EAA{SECRET}", "app_secret": SECRET, "verify_token": "open-sesame"}
        return {"phone_number_id": 77, "api_base": f"{self.url}/v24.0", **secrets}

    def routes(self):
        return [web.route("*", "/{version}/{path:.*}", self._api)]

    def refuse(self, why):
        return web.json_response({"error": {"code": 130429 if why == "limit" else 131026, "message": why}}, status=400)

    async def _api(self, request):
        if request.headers.get("Authorization") != f"Bearer EAA{SECRET}":
            return web.json_response({"error": {"code": 190, "message": "Invalid OAuth access token"}}, status=401)
        body = await fields_of(request)
        match request.match_info["path"].split("/"):
            case ["77"]:
                return web.json_response({"id": "77", "display_phone_number": "+1 555 0100"})
            case ["77", "media"]:
                self.upload = body["file"]
                return web.json_response({"id": "media"})
            case ["77", "messages"] if body.get("status") == "read":
                return web.json_response({"success": True})
            case ["77", "messages"]:
                return self._send(request, body)
            case ["download", id]:
                return web.Response(body=self.find(id).file[1])
            case [id]:
                return web.json_response({"url": f"{self.url}/files/download/{id}"})

    def _send(self, request, body):
        self.must(body["messaging_product"] == "whatsapp", "messaging_product")
        chat = body.get("to") or body["recipient"]
        self.must(("." in chat) != bool(body.get("to")), "a user id goes in recipient, and a number in to")
        kind, content = body["type"], body[body["type"]]
        buttons = [button["reply"] for button in content.get("action", {}).get("buttons", [])]
        text = content["body"]["text"] if buttons else content.get("body", "")
        self.must(len(buttons) <= 3 and all(len(button["title"]) <= 20 for button in buttons), "the buttons")
        self.must(len(text) <= (1024 if buttons else 4096), "the text is too long")
        more = {"buttons": [b["id"] for b in buttons], "file": self.upload if kind in ("image", "document") else None}
        more["quote"] = body.get("context", {}).get("message_id")

        def answer(id):
            return {"contacts": [{"input": chat, "wa_id": chat, "user_id": chat}], "messages": [{"id": id}]}

        return self.answer_send(request, chat, text, answer, **more)

    def envelope(self, **value):
        value |= {"messaging_product": "whatsapp", "metadata": {"phone_number_id": "77", "display_phone_number": "1"}}
        entry = {"id": "1", "changes": [{"field": "messages", "value": value}]}
        body = json.dumps({"object": "whatsapp_business_account", "entry": [entry]}).encode()
        return body, {"X-Hub-Signature-256": f"sha256={signed(body)}"}

    def webhook(self, m):
        kind, content = "text", {"body": m.text}
        if m.pressed:
            kind, content = "interactive", {"type": "button_reply", "button_reply": {"id": m.text, "title": "Yes"}}
        if m.file:
            kind = "audio" if m.file[0].endswith(".ogg") else "document"
            content = {"id": m.id, "filename": m.file[0], "caption": m.text}
        message = {"id": m.id, "from": m.user, "timestamp": "1800000000", "type": kind, kind: content}
        message |= {"context": {"id": m.reply_to, "from": self.me}} if m.reply_to else {}
        if "." in m.user:
            message["from_user_id"] = message.pop("from")
        return self.envelope(
            contacts=[
                {
                    "wa_id": message.get("from", ""),
                    "user_id": f"US.{m.user.removeprefix('US.')}",
                    "profile": {"name": f"User {m.user}"},
                }
            ],
            messages=[message],
        )


class Bridge(Caller):
    name, bold = "bridge", "bold"
    keyed = True

    def table(self):
        fields = {"sender_id": "from.uid", "text": "body.content", "group_id": "gid", "recipient_id": "to"}
        return {
            "secret": SECRET,
            "token": SECRET,
            "send_url": f"{self.url}/send",
            "bot_id": self.me,
            "fields": fields,
            "idempotent": True,
        }

    def routes(self):
        return [web.route("*", "/send", self._send), web.get("/files/{id}", self.file)]

    async def _send(self, request):
        if request.headers.get("Authorization") != f"Bearer {SECRET}":
            raise web.HTTPUnauthorized
        if request.method != "POST":
            raise web.HTTPMethodNotAllowed(request.method, ["POST"])
        self.must(request.headers["X-Signature-256"] == f"sha256={signed(await request.read())}", "the signature")
        body, key = await request.json(), request.headers["Idempotency-Key"]
        text = body["body"]["content"]
        self.must(len(text) <= 4000 and "@everyone" not in text, "too long, or it calls everyone")
        file = next((base64.b64decode(file["data"]) for file in body.get("files", [])), None)
        chat, more = body.get("gid") or body["to"], {"file": file, "quote": body.get("reply_to")}
        return self.answer_send(request, chat, text, lambda id: {"message_id": id}, key, **more)

    def webhook(self, m):
        message = {"message_id": m.id, "from": {"uid": int(m.user)}, "body": {"content": m.text}, "is_bot": m.bot}
        message["sender_name"] = f"User {m.user}"
        message |= {"gid": m.chat if m.group else None, "mentions": m.mention and [m.mention], "reply_to": m.reply_to}
        if m.file:
            message["files"] = [
                {"url": f"{self.url}/files/{m.id}", "name": m.file[0], "voice": m.file[0].endswith(".ogg")}
            ]
        body = json.dumps(message).encode()
        return body, {"X-Signature-256": signed(body)}
