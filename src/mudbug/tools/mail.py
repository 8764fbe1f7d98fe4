"""The owner's mail: search, read, sort, draft and send."""

import asyncio
from dataclasses import dataclass
from datetime import date
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from mudbug import plugins
from mudbug.config.live import Settings
from mudbug.config.schema import Mail
from mudbug.core.errors import MudbugError, TooLarge
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, describe, serially, store_upload
from mudbug.plugins import Services
from mudbug.tools.conversion import MAX_BYTES, Converter
from mudbug.tools.paging import MAIL_FILES, spill

if TYPE_CHECKING:
    from email.message import EmailMessage

Line = Annotated[str, Meta(pattern=r"^[^\r\n]*(?!\n)$")]
Address = Annotated[str, Meta(pattern=r"^[^\r\n@]+@[^\r\n@]+(?!\n)$")]


class Search(Struct, forbid_unknown_fields=True):
    query: Line = ""
    sender: Line = ""
    unread: bool = False
    since: date | None = None
    folder: Line = "INBOX"
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class Read(Struct, forbid_unknown_fields=True):
    id: Annotated[int, Meta(ge=1)]
    folder: Line = "INBOX"
    save_attachments: bool = False


class Sort(Struct, forbid_unknown_fields=True):
    ids: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=100)]
    folder: Line = "INBOX"
    to: Annotated[Line, Meta(description="a folder to move them to; made if it is new")] = ""
    read: bool | None = None
    starred: bool | None = None

    @property
    def summary(self) -> str:
        marks = {"read": self.read, "starred": self.starred}
        changes = [self.to, *(name if on else f"un{name}" for name, on in marks.items() if on is not None)]
        return f"{self.folder} ({len(self.ids)}) → {', '.join(filter(None, changes))}"


class Letter(Struct, forbid_unknown_fields=True, omit_defaults=True):
    to: Address | Annotated[list[Address], Meta(min_length=1)]
    subject: Line
    body: str
    cc: list[Address] = []
    attachments: Annotated[list[str], Meta(description="paths in the workspace")] = []
    in_reply_to: Annotated[Line, Meta(description="a Message-ID")] = ""

    @property
    def headers(self) -> dict[str, str]:
        to = self.to if isinstance(self.to, str) else ", ".join(self.to)
        headers = {"To": to, "Cc": ", ".join(self.cc), "Subject": self.subject}
        headers |= dict.fromkeys(("In-Reply-To", "References"), self.in_reply_to)
        return {name: value for name, value in headers.items() if value}


@dataclass
class Mailer:
    services: Services

    async def search(self, arguments: Search, _: Turn) -> Output:
        keys = {"TEXT": arguments.query, "FROM": arguments.sender, "SINCE": arguments.since}
        criteria = [part for pair in keys.items() if pair[1] for part in pair] + ["UNSEEN"] * arguments.unread
        mailbox, account = self.open()
        found = await asyncio.to_thread(mailbox.search, account, arguments.folder, criteria, arguments.limit)
        lines = await asyncio.to_thread(lambda: [f"{id}{' (unread)' * new} | {_envelope(m)}" for id, new, m in found])
        return Output("\n".join(lines) or "No mail matches.", untrusted=bool(lines))

    async def read(self, arguments: Read, turn: Turn) -> Output:
        mailbox, account = self.open()
        message = await asyncio.to_thread(mailbox.read, account, arguments.folder, arguments.id)
        lines, files, body = await asyncio.to_thread(_opened, message, arguments.save_attachments)
        for name, data in files:
            keep = partial(store_upload, Folder(turn.scope.workspace), name, data, MAIL_FILES)
            lines.append(f"Attachment: {(await serially(keep)).path if arguments.save_attachments else name}")
        if body:
            lines += ["", await self.services[Converter].page(*body, "")]
        return Output(await spill("\n".join(lines), turn, "mail"), untrusted=True)

    async def sort(self, arguments: Sort, _: Turn) -> Output:
        mailbox, account = self.open()
        flags = {r"\Seen": arguments.read, r"\Flagged": arguments.starred}
        await asyncio.to_thread(mailbox.sort, account, arguments.folder, arguments.ids, arguments.to, flags)
        return Output(f"Done: {arguments.summary}.")

    async def sort_stakes(self, arguments: Sort, _: Turn) -> Stakes:
        """People approve mails by sender and subject, not by id."""
        if not arguments.to and arguments.read is None and arguments.starred is None:
            raise MudbugError("Give `to`, `read` or `starred`.")
        mailbox, account = self.open()
        criteria = ["UID", ",".join(map(str, arguments.ids))]
        found = await asyncio.to_thread(mailbox.search, account, arguments.folder, criteria, len(arguments.ids))
        lines = await asyncio.to_thread(lambda: [_envelope(message) for _, _, message in found])
        return Stakes(detail="\n".join([arguments.summary, *lines]), question="mailbox")

    async def draft(self, letter: Letter, turn: Turn) -> Output:
        mailbox, account = self.open()
        folder = await asyncio.to_thread(lambda: mailbox.draft(account, _compose(letter, account, turn)))
        return Output(f"Saved in {folder}. Nothing was sent.")

    async def send(self, letter: Letter, turn: Turn) -> Output:
        mailbox, account = self.open()
        refused = await asyncio.to_thread(lambda: mailbox.send(account, _compose(letter, account, turn)))
        return Output(f"Sent, except to {', '.join(refused)}, which the server refused." if refused else "Sent.")

    async def stakes(self, letter: Letter, turn: Turn) -> Stakes:
        files = [describe(Folder(turn.scope.workspace), path) for path in letter.attachments]
        lines = [f"{name}: {value}" for name, value in {"From": self.open()[1].address, **letter.headers}.items()]
        lines += [f"Attachment: {file.path} ({file.size} bytes)" for file in files]
        return Stakes(detail="\n".join([*lines, "", letter.body]))

    def open(self) -> tuple[ModuleType, Mail]:
        plugins.require("mail", "imapclient", "Mail")
        from mudbug import mailbox

        account = self.services[Settings].config.mail
        if not account.address:
            raise MudbugError("Mail is not set up. The owner sets address, password, imap and smtp under [mail].")
        return mailbox, account


def _opened(
    message: "EmailMessage", with_files: bool
) -> tuple[list[str], list[tuple[str, Any]], tuple[Any, str] | None]:
    """Its headers as lines, each attachment with its name, and its text with its type."""
    names = ("From", "To", "Cc", "Date", "Subject", "Message-ID")
    files = [
        (part.get_filename() or "attachment", with_files and (part.get_payload(decode=True) or part.as_bytes()))
        for part in message.iter_attachments()
    ]
    body = message.get_body(("plain", "html"))
    text = (
        (body.get_payload(decode=True), f"{body.get_content_type()}; charset={body.get_content_charset('utf-8')}")
        if body
        else None
    )
    return [f"{name}: {message[name]}" for name in names if message[name]], files, text


def _envelope(message: "EmailMessage") -> str:
    return " | ".join(str(message[name]) for name in ("Date", "From", "Subject") if message[name])


def _compose(letter: Letter, account: Mail, turn: Turn) -> "EmailMessage":
    from email import policy, utils
    from email.message import EmailMessage

    folder, message = Folder(turn.scope.workspace), EmailMessage(policy.default.clone(cte_type="7bit"))
    id = utils.make_msgid(domain=account.address.rpartition("@")[2])
    for name, value in {
        "From": account.address,
        "Date": utils.formatdate(),
        "Message-ID": id,
        **letter.headers,
    }.items():
        message[name] = value
    message.set_content(letter.body)
    files = [describe(folder, path) for path in letter.attachments]
    if sum(file.size for file in files) > MAX_BYTES:
        raise TooLarge(f"A mail's attachments hold up to {MAX_BYTES >> 20} MB. Send fewer, or a link.")
    for file in files:
        main, _, sub = file.media_type.partition("/")
        message.add_attachment(folder.read(file.path), main, sub, filename=file.path.rpartition("/")[2])
    return message


def tools(services: Services) -> list[Tool[Any]]:
    mailer = Mailer(services)
    tool = partial(Tool[Any], personal="mail")
    words = "email 邮件 邮箱"

    def letter(arguments: Letter) -> str:
        return f"{arguments.headers['To']}: {arguments.subject}"

    return [
        tool(
            name="mail_search",
            description="Search or list mail, the latest first.",
            keywords=f"{words} inbox unread 收件箱 未读 搜索",
            arguments=Search,
            effect="fetch",
            run=mailer.search,
            summary=lambda arguments: arguments.query or arguments.folder,
        ),
        tool(
            name="mail_read",
            description="Read one mail by its id. It stays unread.",
            keywords=f"{words} attachment 阅读 附件",
            arguments=Read,
            effect="fetch",
            run=mailer.read,
            summary=lambda arguments: f"{arguments.folder} {arguments.id}",
        ),
        tool(
            name="mail_sort",
            description="Move mails to a folder (also Archive, Junk or Trash), or mark them read or starred.",
            keywords=f"{words} tidy file triage flag delete 整理 归档 分类 移动 已读 星标 删除",
            arguments=Sort,
            effect="send",
            run=mailer.sort,
            stakes=mailer.sort_stakes,
            summary=lambda arguments: arguments.summary,
        ),
        tool(
            name="mail_draft",
            description="Save a mail among the drafts.",
            keywords=f"{words} 草稿",
            arguments=Letter,
            effect="write",
            run=mailer.draft,
            summary=letter,
        ),
        tool(
            name="mail_send",
            description="Send a mail. The user is asked first.",
            keywords=f"{words} reply 发送 发邮件 回复",
            arguments=Letter,
            effect="send",
            run=mailer.send,
            stakes=mailer.stakes,
            summary=letter,
        ),
    ]
