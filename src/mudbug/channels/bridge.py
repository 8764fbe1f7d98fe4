"""A bridge to an IM of one's own: signed JSON in, signed JSON out, under that IM's own field names."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal

import aiohttp
import msgspec

from mudbug.channels.hooks import HookChannel, signature, verify
from mudbug.channels.markup import HTML, MARKDOWN, PLAIN, defused
from mudbug.channels.web import Json, present
from mudbug.config.schema import SECRET, ChannelSettings, Url, doc
from mudbug.core.channel import Capabilities, Guide, Intake, Outgoing, Received, RemoteFile, Webhook
from mudbug.core.errors import MudbugError
from mudbug.net import bearer

Name = Literal[
    "message_id",
    "sender_id",
    "sender_name",
    "text",
    "group_id",
    "recipient_id",
    "mentions",
    "reply_to",
    "is_bot",
    "files",
]
MARKUPS = {"plain": PLAIN, "markdown": MARKDOWN, "html": HTML}
EVERYONE = r"(?i)@(?=(?:all|everyone|here|channel|room)\b|所有人|全体)"


class BridgeSettings(ChannelSettings, kw_only=True):
    secret: Annotated[str, msgspec.Meta(min_length=16), SECRET, doc("Signs both ways; 16 characters or more.")]
    send_url: Annotated[Url, doc("Where replies are posted.")]
    token: Annotated[str, SECRET, doc("Sent with them as a bearer token.")] = ""
    bot_id: Annotated[str, doc("Mudbug's own id in the IM, as `mentions` holds it.")] = "mudbug"
    fields: Annotated[dict[Name, str], doc('The IM\'s names for ours, such as text = "body.content".')] = msgspec.field(
        default_factory=dict
    )
    signature_header: Annotated[str, doc("Holds the HMAC-SHA256 of the body, in hex.")] = "X-Signature-256"
    markup: Annotated[Literal["plain", "markdown", "html"], doc("What the IM shows.")] = "plain"
    max_length: Annotated[int, msgspec.Meta(ge=100), doc("Characters in a message.")] = 4000
    max_file_mb: Annotated[int, msgspec.Meta(ge=0), doc("The largest file that it takes; 0 for none.")] = 20
    idempotent: Annotated[bool, doc("The IM drops a second post with the same Idempotency-Key.")] = False


class _File(msgspec.Struct):
    url: str
    name: str = "file"
    voice: bool = False


class _Message(msgspec.Struct):
    message_id: str | int
    sender_id: str | int
    text: str = ""
    sender_name: str = ""
    group_id: str | int = ""
    mentions: list[str | int] = []
    reply_to: str | int = ""
    is_bot: bool = False
    files: list[_File] = []


class Bridge(HookChannel[BridgeSettings]):
    Settings = BridgeSettings
    capabilities = Capabilities(markup=PLAIN, max_length=4000, file_bytes=20 * 10**6, voice=True, webhook=True)
    guide = Guide(
        title="Your own IM",
        steps=[
            (
                "Have the IM post each message as JSON to /hooks/channels/bridge, signed with a secret of your choice.",
                "让 IM 把每条消息以 JSON 发到 /hooks/channels/bridge，并用自选密钥签名。",
            ),
            ("Give the address at which the IM takes replies.", "填写 IM 接收回复的地址。"),
        ],
    )

    def __init__(self, settings: BridgeSettings, intake: Intake, http: aiohttp.ClientSession) -> None:
        super().__init__(settings, intake, http)
        self.capabilities = replace(
            self.capabilities,
            markup=defused(MARKUPS[settings.markup], EVERYONE),
            max_length=settings.max_length,
            file_bytes=settings.max_file_mb * 10**6,
            key_seconds=math.inf if settings.idempotent else 0,
        )

    async def check(self) -> str:
        """Posting would show in a chat, so this proves only that the server answers."""
        answer = await self.request("HEAD", self.settings.send_url, headers=bearer(self.settings.token))
        if answer.status in (401, 502, 503):
            answer.check()
        return self.settings.bot_id

    async def webhook(self, request: Webhook) -> str:
        shown = request.headers.get(self.settings.signature_header, "").lower().removeprefix("sha256=")
        verify(f"sha256={shown}", signature(self.settings.secret, request.body))
        try:
            body = msgspec.json.decode(request.body)
            messages = [self._read(entry) for entry in (body if isinstance(body, list) else [body])]
        except msgspec.DecodeError as error:
            raise MudbugError(f"{error}. If the IM has another name for it, set channels.bridge.fields.") from None
        await self.intake.accept(messages)
        return "ok"

    async def send(self, part: Outgoing) -> str:
        ours: dict[Any, Any] = {"message_id": part.key, "text": part.text}
        ours |= present(reply_to=part.quote or part.address.reply_to)
        ours["group_id" if part.group else "recipient_id"] = part.address.chat
        if file := part.file:  # the text is for an IM that shows no files
            ours["text"] += self.capabilities.markup.escape(f"📎 {file.name}")
            ours["files"] = [{"name": file.name, "media_type": file.media_type, "data": file.data}]  # in base64
        theirs: Json = {}
        for name, value in ours.items():
            *tables, last = self._path(name)
            node = theirs
            for table in tables:
                node = node.setdefault(table, {})
            node[last] = value
        data, settings = msgspec.json.encode(theirs), self.settings
        headers = {"Content-Type": "application/json", "Idempotency-Key": part.key, **bearer(settings.token)}
        headers[settings.signature_header] = signature(settings.secret, data)
        answer = (await self.request("POST", settings.send_url, data=data, headers=headers)).check()
        return str(self._pick(answer.json, "message_id") or part.key)

    def _path(self, name: Any) -> list[str]:
        return self.settings.fields.get(name, name).split(".")

    def _pick(self, node: Any, name: str) -> Any:
        for key in self._path(name):
            node = node.get(key) if isinstance(node, dict) else None
        return node

    def _read(self, entry: object) -> Received:
        found = {name: value for name in _Message.__struct_fields__ if (value := self._pick(entry, name)) is not None}
        message, me = msgspec.convert(found, _Message), self.settings.bot_id
        named = list(map(str, message.mentions))
        return Received(
            id=str(message.message_id),
            user=str(message.sender_id),
            chat=str(message.group_id or message.sender_id),
            text=message.text.replace(f"@{me}", "").strip(),
            user_name=message.sender_name,
            group=bool(message.group_id),
            addressed=me in named or f"@{me}" in message.text,
            mentions=[user for user in named if user != me],
            reply_to=str(message.reply_to) or None,
            files=[RemoteFile(file.url, file.name, file.voice) for file in message.files],
            bot=message.is_bot or str(message.sender_id) == me,
        )
