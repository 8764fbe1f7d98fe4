"""Telegram's Bot API, by long polling. Asking for a later offset acknowledges all before it."""

import re
from contextlib import suppress
from typing import Annotated, Any

import aiohttp

from mudbug.channels.markup import HTML, utf16_units
from mudbug.channels.web import Json, WebChannel, form, present, tolerant, unreadable
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import BadMarkup, Capabilities, Guide, Outgoing, Rate, Received, RemoteFile
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Address

FILES = {
    "document": "file",
    "audio": "audio.mp3",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "voice": "voice.ogg",
}
OTHER_KINDS = ("sticker", "contact", "poll", "dice", "story")
NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}


class TelegramSettings(ChannelSettings, kw_only=True):
    token: Annotated[str, SECRET, doc("The bot's token, from @BotFather.")]


class Telegram(WebChannel[TelegramSettings]):
    Settings = TelegramSettings
    default_base = "https://api.telegram.org"
    capabilities = Capabilities(
        markup=HTML,
        max_length=4096,
        measure=utf16_units,
        edits=True,
        drafts=True,
        buttons=4,
        image_bytes=10**7,
        file_bytes=5 * 10**7,
        voice=True,
        threads=True,
        rates=[Rate(5, 5, "chat"), Rate(20, 60, "group"), Rate(30, 1, "bot")],  # one a second, with short bursts
        silence_seconds=65,
    )
    guide = Guide(
        title="Telegram",
        steps=[
            ("Send /newbot to @BotFather, and copy the token.", "向 @BotFather 发送 /newbot，复制得到的 token。"),
            (
                "For groups, send it /setprivacy and choose Disable, before you add the bot to one.",
                "如需群聊，先发送 /setprivacy 并选择 Disable，再把机器人拉进群。",
            ),
        ],
    )

    @classmethod
    def account(cls, settings: TelegramSettings) -> str:
        return settings.token.rpartition(":")[0]

    async def check(self) -> str:
        self._me: Json = await self._call("getMe")
        return f"@{self._me['username']}"

    async def listen(self) -> None:
        await self.check()
        offset, wait = await self.intake.cursor(), 0
        while True:
            query = {"timeout": wait, "allowed_updates": ["message", "callback_query"], **present(offset=offset)}
            updates = await self._call("getUpdates", query)
            self.intake.alive()
            # Once an offset has been used it is dropped, because after an idle week ids may start again lower.
            after = str(updates[-1]["update_id"] + 1) if updates else ""
            messages = [message for update in updates for message in self._read(update)]
            await self.intake.accept(messages, None if after == offset else after)
            offset, wait = after, max(1, min(50, int(self.intake.patience * 0.77)))
            for press in filter(None, (update.get("callback_query") for update in updates)):
                with suppress(MudbugError, aiohttp.ClientError):  # it only stops the button's spinner
                    await self._call("answerCallbackQuery", {"callback_query_id": press["id"]})

    async def send(self, part: Outgoing) -> str:
        fields = _place(part.address)
        if (target := part.quote or "").isdigit():
            fields["reply_parameters"] = {"message_id": int(target), "allow_sending_without_reply": True}
        if part.buttons:
            rows = [[{"text": button.label, "callback_data": button.command}] for button in part.buttons]
            fields["reply_markup"] = {"inline_keyboard": rows}
        if part.file:
            kind = "photo" if part.file.picture and part.formatted else "document"
            upload = form(fields | present(caption=part.plain), kind, part.file)
            sent = await self._call(f"send{kind.title()}", data=upload)
        else:
            sent = await self._call("sendMessage", fields | _text(part) | NO_PREVIEW)
        return str(sent["message_id"])

    async def edit(self, id: str, part: Outgoing) -> None:
        fields = {"chat_id": part.address.chat, "message_id": int(id), **NO_PREVIEW}
        await self._call("editMessageText", fields | _text(part))

    async def draft(self, part: Outgoing) -> None:
        await self._call("sendMessageDraft", _place(part.address) | _text(part) | {"draft_id": part.number})

    async def typing(self, address: Address, group: bool) -> None:
        await self._call("sendChatAction", _place(address) | {"action": "typing"})

    async def download(self, file: RemoteFile) -> bytes:
        path = (await self._call("getFile", {"file_id": file.ref}))["file_path"]
        return await self.fetch(f"{self.base}/file/bot{self.settings.token}/{path}")

    async def _call(self, method: str, fields: Json | None = None, data: aiohttp.FormData | None = None) -> Any:
        answer = await self.request("POST", f"{self.base}/bot{self.settings.token}/{method}", json=fields, data=data)
        body = answer.json
        reason, hints = body.get("description", ""), body.get("parameters", {})
        if "message is not modified" in reason:
            return None
        if re.search("can't parse entities|PHOTO_INVALID|IMAGE_PROCESS_FAILED", reason):
            raise BadMarkup(reason)
        if fields and (moved := hints.get("migrate_to_chat_id")):
            return await self._call(method, fields | {"chat_id": moved})
        answer.check(reason, hints.get("retry_after"))
        return body["result"]

    @tolerant
    def _read(self, update: Json) -> Received | None:
        press = update.get("callback_query", {})
        message = press.get("message") or update.get("message")
        if not message or not (sender := (press or message).get("from")):
            return None
        text = press.get("data") or message.get("text") or message.get("caption") or _other(message)
        me = re.compile(rf"@{self._me['username']}\b", re.IGNORECASE)
        entities = message.get("entities") or message.get("caption_entities") or []
        named = [str(entity["user"]["id"]) for entity in entities if entity["type"] == "text_mention"]
        thread = message.get("message_thread_id") if message.get("is_topic_message") else None
        replied = message.get("reply_to_message", {})
        replied = {} if press or replied.get("message_id") == thread else replied
        return Received(
            id=f"press-{press['id']}" if press else str(message["message_id"]),
            user=str(sender["id"]),
            chat=str(message["chat"]["id"]),
            text=re.sub("^/start(?: |$)", "/help " * (text == "/start"), me.sub("", text)).strip() or text,
            user_name=sender.get("first_name", ""),
            handle=f"@{sender['username'].lower()}" if "username" in sender else "",
            group=message["chat"]["type"] != "private",
            thread=thread and str(thread),
            addressed=bool(press or me.search(text)) or self._me["id"] == replied.get("from", {}).get("id"),
            mentions=[*named, *re.findall(r"@\w{4,}", me.sub("", text).lower())],
            reply_to=str(replied["message_id"]) if replied else None,
            quoted=replied.get("text") or replied.get("caption") or "",
            files=[] if press else _files(message),
            bot=sender.get("is_bot", False),
            pressed=bool(press),
        )


def _other(message: Json) -> str:
    if place := message.get("location"):
        return f"[A location: {place['latitude']}, {place['longitude']}]"
    kind = next((kind for kind in OTHER_KINDS if kind in message), None)
    return (message[kind].get("emoji") or unreadable(kind)) if kind else ""


def _files(message: Json) -> list[RemoteFile]:
    return [RemoteFile(size["file_id"], "photo.jpg") for size in message.get("photo", [])[-1:]] + [
        RemoteFile(message[kind]["file_id"], message[kind].get("file_name", name), kind == "voice")
        for kind, name in FILES.items()
        if kind in message
    ]


def _place(address: Address) -> Json:
    return present(chat_id=address.chat, message_thread_id=address.thread and int(address.thread))


def _text(part: Outgoing) -> Json:
    return {"text": part.text, "parse_mode": "HTML"} if part.formatted else {"text": part.plain}
