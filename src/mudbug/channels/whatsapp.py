"""WhatsApp's Cloud API: signed webhooks in, the Graph API out. A send can still fail later, in a status."""

import json
from typing import Annotated, Any

from mudbug.channels.hooks import HookChannel, signature, verify
from mudbug.channels.markup import PLAIN, between
from mudbug.channels.web import Json, form, present, tolerant
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    BadCredentials,
    Capabilities,
    Guide,
    Markup,
    NotSent,
    Outgoing,
    Rate,
    Received,
    RemoteFile,
    Webhook,
)
from mudbug.core.messages import Address
from mudbug.net import bearer

THROTTLED = (4, 80007, 130429, 131056)
FILES = {"image": "photo.jpg", "document": "file", "audio": "voice.ogg", "video": "video.mp4"}
BUTTON_BODY, BUTTON_TITLE = 1024, 20

MARKUP = Markup(
    {
        **PLAIN.wrap,
        "bold": between("*"),
        "heading": between("*"),
        "italic": between("_"),
        "strike": between("~"),
        "code": between("`"),
        "block": between("```"),
    }
)


class WhatsAppSettings(ChannelSettings, kw_only=True):
    phone_number_id: Annotated[str | int, doc("The Phone number ID, which is not the number.")]
    token: Annotated[str, SECRET, doc("A system user's permanent access token.")]
    app_secret: Annotated[str, SECRET, doc("The app's secret, which signs webhooks.")]
    verify_token: Annotated[str, SECRET, doc("Any words of your choice; Meta asks for the same.")]


class WhatsApp(HookChannel[WhatsAppSettings]):
    Settings = WhatsAppSettings
    default_base = "https://graph.facebook.com/v24.0"
    capabilities = Capabilities(
        markup=MARKUP,
        max_length=4096,
        buttons=3,
        image_bytes=5 * 10**6,
        file_bytes=5 * 10**7,
        voice=True,
        rates=[Rate(45, 270, "chat"), Rate(20, 1, "bot")],
        webhook=True,
    )
    guide = Guide(
        title="WhatsApp",
        steps=[
            (
                "At developers.facebook.com, make a business app with WhatsApp, and a system user's token for it.",
                "在 developers.facebook.com 创建带 WhatsApp 的商业应用，并生成系统用户令牌。",
            ),
            (
                "Give the gateway a public HTTPS address, and add its host to gateway.allowed_hosts.",
                "为网关准备公网 HTTPS 地址，并把域名加入 gateway.allowed_hosts。",
            ),
            (
                "After saving, set the webhook to /hooks/channels/whatsapp there, and subscribe to messages.",
                "保存后，把 Webhook 设为该地址下的 /hooks/channels/whatsapp，并订阅 messages。",
            ),
        ],
    )

    async def check(self) -> str:
        return str((await self._call("GET", str(self.settings.phone_number_id)))["display_phone_number"])

    async def webhook(self, request: Webhook) -> str:
        if request.method == "GET":
            verify(request.query.get("hub.verify_token", ""), self.settings.verify_token)
            return request.query.get("hub.challenge", "")
        verify(request.headers.get("X-Hub-Signature-256", ""), signature(self.settings.app_secret, request.body))
        for value in (change["value"] for entry in json.loads(request.body)["entry"] for change in entry["changes"]):
            if value.get("metadata", {}).get("phone_number_id") == str(self.settings.phone_number_id):
                await self._take(value)
        return "ok"

    async def send(self, part: Outgoing) -> str:
        kind, content = "text", {"body": part.text}
        if part.file:
            upload = form({"messaging_product": "whatsapp", "type": part.file.media_type}, "file", part.file)
            media = await self._call("POST", f"{self.settings.phone_number_id}/media", data=upload)
            kind = "image" if part.file.picture else "document"
            content = present(id=media["id"], caption=part.text, filename=not part.file.picture and part.file.name)
        elif part.buttons and len(part.text) <= BUTTON_BODY:
            kind, content = "interactive", _buttons(part)
        to = {"recipient" if "." in part.address.chat else "to": part.address.chat}
        context = {"context": {"message_id": part.quote}} if (part.quote or "").startswith("wamid.") else {}
        return str((await self._post({**to, **context, "type": kind, kind: content}))["messages"][0]["id"])

    async def typing(self, address: Address, group: bool) -> None:
        if address.reply_to:
            await self._post({"status": "read", "message_id": address.reply_to, "typing_indicator": {"type": "text"}})

    async def download(self, file: RemoteFile) -> bytes:
        url = (await self._call("GET", file.ref))["url"]
        return await self.fetch(url, headers=bearer(self.settings.token))

    async def _take(self, value: Json) -> None:
        contacts = value.get("contacts", [])
        names = {who.get("wa_id") or who.get("user_id"): who.get("profile", {}).get("name", "") for who in contacts}
        await self.intake.accept([message for entry in value.get("messages", []) for message in _message(entry, names)])
        for status in value.get("statuses", []):
            if status["status"] == "failed":
                reason = "; ".join(f"{e.get('title')} (code {e['code']})" for e in status.get("errors", []))
                chat = status.get("recipient_id") or status["recipient_user_id"]
                await self.intake.bounced(chat, status["id"], reason or "WhatsApp gave no reason.")

    async def _post(self, body: Json) -> Json:
        path = f"{self.settings.phone_number_id}/messages"
        return await self._call("POST", path, json={"messaging_product": "whatsapp", **body})

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        headers = bearer(self.settings.token)
        answer = await self.request(method, f"{self.base}/{path}", headers=headers, **options)
        error = answer.json.get("error", {})
        if error.get("code") in THROTTLED:
            raise NotSent(error["message"], 1)
        if error.get("code") == 190:
            raise BadCredentials(f"The token was refused: {error['message']}")
        return dict(answer.check(error.get("message")).json)


def _buttons(part: Outgoing) -> Json:
    buttons = [{"type": "reply", "reply": {"id": b.command, "title": b.label[:BUTTON_TITLE]}} for b in part.buttons]
    return {"type": "button", "body": {"text": part.text}, "action": {"buttons": buttons}}


@tolerant
def _message(message: Json, names: dict[str, str]) -> Received:
    """Someone who hides their number behind a username has only a user id."""
    kind, user = message["type"], message.get("from") or message["from_user_id"]
    content = message.get(kind) if kind in ("text", "interactive", *FILES) else None
    if content is None and kind not in ("reaction", "system"):
        content = {"body": f"[A message of the kind {kind}: {json.dumps(message.get(kind), ensure_ascii=False)}]"}
    content = content or {}
    files = [RemoteFile(content["id"], content.get("filename", FILES[kind]), kind == "audio")] if kind in FILES else []
    return Received(
        id=message["id"],
        user=user,
        chat=user,
        text=content.get("button_reply", {}).get("id") or content.get("body") or content.get("caption", ""),
        user_name=names.get(user, ""),
        reply_to=message.get("context", {}).get("id"),
        files=files,
    )
