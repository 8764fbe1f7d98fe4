"""QQ's official bot platform. A reply cites its message, and each part has a number that makes repeating it safe."""

import base64
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from mudbug.channels.markup import PLAIN, defuser
from mudbug.channels.opcodes import ResumableChannel
from mudbug.channels.web import Answer, Json, or_nothing, present
from mudbug.config.schema import SECRET, ChannelSettings, Url, doc
from mudbug.core.channel import (
    RESENT,
    BadCredentials,
    Capabilities,
    Guide,
    Outgoing,
    Received,
    RemoteFile,
    Undeliverable,
)

INTENTS = 1 << 25
MESSAGES = {"C2C_MESSAGE_CREATE": True, "GROUP_AT_MESSAGE_CREATE": True, "GROUP_MESSAGE_CREATE": False}  # to us?

_defuse = defuser("<(?=@|qqbot-)|@(?=everyone)")


class QQSettings(ChannelSettings, kw_only=True):
    app_id: Annotated[str | int, doc("The bot's AppID.")]
    app_secret: Annotated[str, SECRET, doc("Its AppSecret.")]
    token_url: Annotated[Url, doc("Where access tokens come from.")] = "https://bots.qq.com/app/getAppAccessToken"
    duplicate_codes: Annotated[tuple[int, ...], doc("Errors that mean: it has arrived already.")] = (40054005,)
    reply_spent_codes: Annotated[tuple[int, ...], doc("Those that mean: no more replies.")] = (
        22009,
        40034005,
        40034128,
    )


class QQ(ResumableChannel[QQSettings]):
    Settings = QQSettings
    default_base = "https://api.sgroup.qq.com"
    capabilities = Capabilities(
        markup=replace(PLAIN, escape=_defuse, escape_code=_defuse),
        max_length=4000,
        image_bytes=10**7,
        file_bytes=10**7,
        voice=True,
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
                "Add this machine to its IP allow-list, and yourself to its sandbox.",
                "把本机公网 IP 加入白名单，并把自己加入沙箱。",
            ),
        ],
    )
    fatal_closes: ClassVar = dict.fromkeys((4013, 4014), "The bot may not receive messages.")
    fatal_closes.update({4914: "The bot has been taken off the platform.", 4915: "The bot is banned."})
    session_closes: ClassVar = {4006, 4007, *range(4900, 4914)}

    @classmethod
    def account(cls, settings: QQSettings) -> str:
        return str(settings.app_id)

    async def check(self) -> str:
        return str((await self._call("GET", "/users/@me")).check().json["username"])

    async def new_token(self) -> tuple[str, float]:
        credentials = {"appId": str(self.settings.app_id), "clientSecret": self.settings.app_secret}
        body = (await self.request("POST", self.settings.token_url, json=credentials)).check().json
        if "access_token" not in body:
            raise BadCredentials(f"The AppID or AppSecret was refused: {body.get('message')}")
        return body["access_token"], float(body["expires_in"])

    async def entrance(self, resume_url: str) -> tuple[str, Json]:
        url = (await self._call("GET", "/gateway")).check().json["url"]
        return url, {"token": f"QQBot {await self.token()}", "intents": INTENTS, "shard": [0, 1]}

    async def read(self, kind: str, event: Json) -> list[Received]:
        if kind == "READY":
            await self.intake.missed()
        return self._message(kind, event) if kind in MESSAGES else []

    @or_nothing
    def _message(self, kind: str, event: Json) -> Received:
        author = event["author"]
        user = author.get("user_openid") or author["member_openid"]
        return Received(
            id=event["id"],
            user=user,
            chat=event.get("group_openid", user),
            text=event.get("content", "").strip(),
            user_name=author.get("username", ""),
            group="group_openid" in event,
            addressed=MESSAGES[kind] or any(who.get("is_you") for who in event.get("mentions", [])),
            quoted="\n".join(element.get("content", "") for element in event.get("msg_elements") or []),
            files=[_file(attachment) for attachment in event.get("attachments") or []],
            bot=author.get("bot", False),
        )

    async def send(self, part: Outgoing) -> str:
        path = f"/v2/{'groups' if part.group else 'users'}/{part.address.chat}"
        body: Json = {"msg_type": 0, "content": part.text, "msg_seq": part.number}
        if part.file:
            data, kind = base64.b64encode(part.file.data).decode(), 1 if part.file.picture else 4
            upload = {"file_type": kind, "file_data": data, "file_name": part.file.name, "srv_send_msg": False}
            info = (await self._call("POST", f"{path}/files", json=upload)).check().json["file_info"]
            body |= {"msg_type": 7, "media": {"file_info": info}}
        if part.address.reply_to:
            answer = await self._call("POST", f"{path}/messages", json=body | present(msg_id=part.address.reply_to))
            if answer.json.get("code") in self.settings.duplicate_codes:
                return ""
            if answer.json.get("code") not in self.settings.reply_spent_codes:
                return _sent(answer)
        body["content"] = RESENT * part.again + part.text  # citing no message, it has no key
        return _sent(await self._call("POST", f"{path}/messages", json=body))

    async def _call(self, method: str, path: str, **options: Any) -> Answer:
        headers = {"Authorization": f"QQBot {await self.token()}"}
        answer = await self.request(method, self.base + path, headers=headers, **options)
        if answer.status == 401 or answer.json.get("code") == 11244:
            raise self.token_expired(answer.json.get("message"))
        return answer


def _sent(answer: Answer) -> str:
    body = answer.check(answer.json.get("message")).json
    if "id" not in body:
        raise Undeliverable(f"{body.get('message')} (code {body.get('code')})")
    return str(body["id"])


def _file(attachment: Json) -> RemoteFile:
    url = attachment.get("voice_wav_url") or attachment["url"]
    name = "voice.wav" if attachment.get("voice_wav_url") else attachment.get("filename", "file")
    return RemoteFile(
        url if "://" in url else f"https://{url.lstrip('/')}", name, attachment["content_type"] == "voice"
    )
