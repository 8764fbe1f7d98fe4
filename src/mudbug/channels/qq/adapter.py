"""A reply on QQ cites its message, and each part has a number that makes repeating it safe."""

import hashlib
import re
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

from yarl import URL

from mudbug.channels.markup import MARKDOWN, defused, defuser
from mudbug.channels.opcodes import ResumableChannel
from mudbug.channels.qq import events
from mudbug.channels.web import Json, present
from mudbug.config.schema import SECRET, ChannelSettings, doc
from mudbug.core.channel import (
    RESENT,
    Arrival,
    BadCredentials,
    BadMarkup,
    Button,
    Capabilities,
    Guide,
    NotSent,
    Outgoing,
    Rate,
    Undeliverable,
    Upload,
)
from mudbug.core.messages import Address

INTENTS = 1 << 25
TEXT, RICH, TYPING, MEDIA = 0, 2, 6, 7
MENTION = "<(?=@|qqbot-)|@(?=everyone)"
LABEL_CHARACTERS = 10
NUMBERS = 32_000
HASHED_START = 10_002_432  # bytes of a file that have a checksum of their own

# Error codes
WRONG_CREDENTIALS = (10004, 100007, 100016)
STALE_TOKEN = (11243, 11244)
LATER = (40034004, 40034100, 40054006, 40093001, 50055001, 50055002)
DUPLICATE = 40054005
REPLIES_SPENT = (22009, 304103, 40034005, 40034024, 40034128)
NO_LINKS = (304003, 40054010)

_defuse = defuser(MENTION)


class Refused(Undeliverable):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.number = code


class QQSettings(ChannelSettings, kw_only=True):
    app_id: Annotated[str | int, doc("The bot's AppID.")]
    app_secret: Annotated[str, SECRET, doc("Its AppSecret.")]


class QQ(ResumableChannel[QQSettings]):
    Settings = QQSettings
    default_base = "https://api.bot.qq.com"
    capabilities = Capabilities(
        markup=defused(replace(MARKDOWN, escape=str), MENTION),  # its Markdown documents no way to escape
        max_length=4000,
        buttons=5,
        image_bytes=2 * 10**7,
        file_bytes=5 * 10**7,
        voice=True,
        rates=[Rate(100, 1, "bot"), Rate(30, 60, "bot", unprompted=True), Rate(20, 60, "chat", unprompted=True)],
        key_seconds=300,
    )
    guide = Guide(
        title="QQ",
        steps=[
            (
                "At q.qq.com, make a bot, and copy its AppID and AppSecret.",
                "在 q.qq.com 创建机器人，复制 AppID 和 AppSecret。",
            ),
            (
                "If it has an IP allow-list, add this machine. Then add the bot as a friend.",
                "如果设置了 IP 白名单，把本机公网 IP 加进去；然后添加机器人为好友。",
            ),
            (
                "In a group, its owner can let the bot receive every message, and write unprompted.",
                "在群里，群主可以允许机器人接收全部消息、主动发言。",
            ),
        ],
    )
    fatal_closes: ClassVar = dict.fromkeys((4013, 4014), "The bot may not receive messages.")
    fatal_closes.update({4914: "The bot has been taken off the platform.", 4915: "The bot is banned."})
    session_closes: ClassVar = {4006, 4007, *range(4900, 4914)}

    @classmethod
    def account(cls, settings: QQSettings) -> str:
        return str(settings.app_id)

    @cached_property
    def _typed(self) -> dict[str, str]:
        return {}

    async def check(self) -> str:
        return str((await self._call("GET", "/users/@me"))["username"])

    async def new_token(self) -> tuple[str, float]:
        credentials = {"appId": str(self.settings.app_id), "clientSecret": self.settings.app_secret}
        answer = await self.request("POST", f"{self.base}/app/getAppAccessToken", json=credentials)
        if answer.json.get("code") in WRONG_CREDENTIALS:
            raise BadCredentials(f"The AppID or AppSecret was refused: {answer.json.get('message')}")
        if "access_token" not in answer.check().json:  # such as for asking too often
            raise NotSent(f"No access token: {answer.json.get('message')}")
        return answer.json["access_token"], float(answer.json["expires_in"])

    async def entrance(self, resume_url: str) -> tuple[str, Json]:
        url = (await self._call("GET", "/gateway"))["url"]
        return url, {"token": f"QQBot {await self.token()}", "intents": INTENTS, "shard": [0, 1]}

    async def read(self, kind: str, event: Json) -> list[Arrival]:
        if kind == "READY":
            await self.intake.missed()
        return events.message(kind, event)

    async def send(self, part: Outgoing) -> str:
        try:
            return await self._send(part)
        except Refused as error:
            if error.number in NO_LINKS and (bare := _without_links(part.plain)) != part.plain:
                return await self._send(replace(part, plain=bare, formatted=False))
            raise BadMarkup(str(error)) if part.formatted and not part.file else error from None

    async def typing(self, address: Address, group: bool) -> None:
        """Once for a message, since it may count among the few replies that one is allowed."""
        if not group and address.reply_to and self._typed.get(address.chat) != address.reply_to:
            self._typed[address.chat] = address.reply_to
            sign = {"msg_type": TYPING, "input_notify": {"input_type": 1, "input_second": 60}}
            await self._post(f"/v2/users/{address.chat}", sign | {"msg_id": address.reply_to, "msg_seq": 1})

    async def _send(self, part: Outgoing) -> str:
        chat = f"/v2/{'groups' if part.group else 'users'}/{part.address.chat}"
        body: Json = {}
        if part.file:
            body |= {"msg_type": MEDIA, "media": {"file_info": await self._upload(chat, part.file)}}
        if (part.quote or "").startswith("REFIDX"):
            body["message_reference"] = {"message_id": part.quote}
        if part.address.reply_to and (id := await self._reply(chat, _words(part, "") | body, part)) is not None:
            return id
        return await self._post(chat, _words(part, RESENT * part.again) | body)  # citing nothing, it has no key

    async def _reply(self, chat: str, body: Json, part: Outgoing) -> str | None:
        """None if the message takes no more replies. A refusal may use a number up, so a part has two."""
        first = part.number % NUMBERS + 2  # 1 is the typing sign's
        for number in (first, first + NUMBERS):
            try:
                return await self._post(chat, body | {"msg_id": part.address.reply_to, "msg_seq": number})
            except Refused as error:
                if error.number in REPLIES_SPENT:
                    break
                if error.number != DUPLICATE:
                    raise
                if part.again:
                    return ""
        return None

    async def _post(self, chat: str, body: Json) -> str:
        """A quotation names a message by its index, not its id."""
        sent = await self._call("POST", f"{chat}/messages", json=body)
        return str(sent.get("ext_info", {}).get("ref_idx") or sent.get("id", ""))

    async def _upload(self, chat: str, file: Upload) -> str:
        data, about = file.data, {"file_type": 1 if file.picture else 4, "file_name": file.name}
        sums = {"md5": _md5(data), "md5_10m": _md5(data[:HASHED_START]), "sha1": hashlib.sha1(data).hexdigest()}
        plan = await self._call("POST", f"{chat}/upload_prepare", json=about | sums | {"file_size": len(data)})
        size, upload = int(plan["block_size"]), {"upload_id": plan["upload_id"]}
        for number, slot in enumerate(sorted(plan["parts"], key=lambda slot: slot["index"])):
            block = data[number * size :][:size]
            (await self.request("PUT", URL(slot["presigned_url"], encoded=True), data=block)).check()
            done = {"part_index": slot["index"], "block_size": len(block), "md5": _md5(block)}
            await self._call("POST", f"{chat}/upload_part_finish", json=upload | done)
        return str((await self._call("POST", f"{chat}/files", json=upload))["file_info"])

    async def _call(self, method: str, path: str, **options: Any) -> Json:
        """An error may come under any HTTP status, so its code decides."""
        headers = {"Authorization": f"QQBot {await self.token()}"}
        answer = await self.request(method, self.base + path, headers=headers, **options)
        body: Json = answer.json or {}
        codes = [code for code in (body.get("err_code"), body.get("code")) if code]
        reason = f"{body.get('message')} (code {codes[0] if codes else None})"
        if answer.status == 401 or {*codes} & {*STALE_TOKEN}:
            raise self.token_expired(reason)
        if {*codes} & {*LATER}:
            raise NotSent(reason)
        if known := {*codes} & {DUPLICATE, *REPLIES_SPENT, *NO_LINKS}:
            raise Refused(reason, known.pop())
        if codes and answer.status != 429 and answer.status < 500:
            raise Refused(reason, codes[0])
        answer.check(codes and reason)
        return body


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _without_links(text: str) -> str:
    return re.sub(r"https?://[^\s)]+", "[QQ 不允许发送此链接 · link refused by QQ]", text)


def _words(part: Outgoing, mark: str) -> Json:
    if part.file or not part.formatted:
        return {"msg_type": TEXT, **present(content=mark + _defuse(part.plain))}
    rows = [{"buttons": [_button(number, button)]} for number, button in enumerate(part.buttons)]
    keyboard = {"keyboard": {"content": {"rows": rows}}} if rows else {}
    return {"msg_type": RICH, "markdown": {"content": mark + part.text}, **keyboard}


def _button(number: int, button: Button) -> Json:
    """It types its command as the person's own message, which can be replied to, and needs no further permission."""
    label = button.label if len(button.label) <= LABEL_CHARACTERS else button.command.split()[-1][:LABEL_CHARACTERS]
    action = {"type": 2, "data": button.command, "enter": True, "permission": {"type": 2}}
    return {"id": str(number), "render_data": {"label": label, "visited_label": label, "style": 1}, "action": action}
