"""E-mail: IMAP in, SMTP out."""

import asyncio
import smtplib
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import formatdate
from types import ModuleType
from typing import Annotated, Any

import msgspec

from mudbug import plugins
from mudbug.channels.mail import letters
from mudbug.channels.markup import PLAIN
from mudbug.config.schema import SECRET, ChannelSettings, Mail, doc
from mudbug.core.channel import (
    CATCH_UP_SECONDS,
    Arrival,
    BadCredentials,
    Capabilities,
    Channel,
    Guide,
    NotSent,
    Outgoing,
    RemoteFile,
    Skipped,
    Undeliverable,
)
from mudbug.core.errors import MudbugError
from mudbug.tasks import backoff

BATCH = 20
BROKEN = ("A letter cannot be read, and stays in the mailbox.", "有一封邮件无法解析，仍留在邮箱里。")


class EmailSettings(ChannelSettings, kw_only=True):
    address: Annotated[str, doc("An address for Mudbug alone.")]
    password: Annotated[str, SECRET, doc("Often an app password (授权码).")]
    imap: Annotated[str, doc("imaps://host, or imap://host:143 for STARTTLS.")]
    smtp: Annotated[str, doc("smtps://host, or smtp://host:587 for STARTTLS.")]
    authserv_id: Annotated[str, doc("The first word of the provider's Authentication-Results, as mx.google.com.")]
    user: Annotated[str, doc("The login; the address when empty.")] = ""


class Place(msgspec.Struct):
    validity: int
    uid: int
    began: float  # nothing older is ever answered


class Email(Channel[EmailSettings]):
    Settings = EmailSettings
    capabilities = Capabilities(markup=PLAIN, max_length=200_000, file_bytes=15 * 10**6, threads=True)
    guide = Guide(
        title="E-mail",
        steps=[
            (
                "Make a mailbox for Mudbug alone, with IMAP, SMTP and an app password.",
                "为小龙虾单独注册邮箱，开启 IMAP 和 SMTP，并获取授权码。",
            ),
            (
                "Write to it, view that letter's source, and copy the first word of its Authentication-Results.",
                "给它发一封邮件，查看邮件原文，复制 Authentication-Results 的第一个词。",
            ),
        ],
    )

    @classmethod
    def account(cls, settings: EmailSettings) -> str:
        return settings.address

    @property
    def _mail(self) -> tuple[ModuleType, Mail]:
        plugins.require("mail", "imapclient", "The e-mail channel")
        from mudbug import mailbox

        return mailbox, Mail(**{name: getattr(self.settings, name) for name in Mail.__struct_fields__})

    async def check(self) -> str:
        (await asyncio.to_thread(self._open_imap)).shutdown()
        (await asyncio.to_thread(self._open_smtp)).close()
        return self.settings.address

    async def listen(self) -> None:
        """IDLE can miss a letter that comes just as it starts, so each is short, and shortest after a letter."""
        imap, longest = await asyncio.to_thread(self._open_imap), min(15, self.intake.patience / 4)
        try:
            place = await asyncio.to_thread(_start, imap, await self.intake.cursor())
            waits = backoff(0.2, longest)
            while True:
                before = place.uid
                messages = await asyncio.to_thread(self._fetch, imap, place)
                await self.intake.accept(messages, msgspec.json.encode(place).decode())
                self.intake.alive()
                if place.uid == before:
                    await asyncio.to_thread(_wait, imap, next(waits))
                else:
                    waits = backoff(0.2, longest)
        finally:
            with suppress(OSError):
                imap.socket().shutdown(socket.SHUT_RDWR)  # frees a thread that waits on it, as closing would not

    async def send(self, part: Outgoing) -> str:
        id, to = f"<{part.key}@{self.settings.address.rpartition('@')[2]}>", part.address
        letter = EmailMessage()
        headers = {
            "From": self.settings.address,
            "To": to.chat,
            "Subject": f"Re: {to.thread}" if to.thread else "Mudbug",
        }
        headers |= {"Message-ID": id, "Date": formatdate(localtime=True), "Auto-Submitted": "auto-replied"}
        if answered := next((id for id in (part.quote, to.reply_to) if id and id.startswith("<")), None):
            headers |= dict.fromkeys(("In-Reply-To", "References"), answered)
        for name, value in headers.items():
            letter[name] = " ".join(value.split())
        letter.set_content(part.text, cte="quoted-printable")
        if part.file:
            letter.add_attachment(part.file.data, *part.file.media_type.split("/"), filename=part.file.name)
        await asyncio.to_thread(self._post, letter)
        return id

    async def download(self, file: RemoteFile) -> bytes:
        (mailbox, account), (uid, index) = self._mail, map(int, file.ref.split(":"))
        part = list((await asyncio.to_thread(mailbox.read, account, "INBOX", uid)).iter_attachments())[index]
        return bytes(part.get_payload(decode=True) or part.as_bytes())

    def _open_imap(self) -> Any:
        mailbox, account = self._mail
        from imapclient.exceptions import LoginError

        try:
            return mailbox.open_imap(account)
        except LoginError as error:
            kind = NotSent if "UNAVAILABLE" in str(error) else BadCredentials
            raise kind(f"The IMAP login was refused: {error}") from None

    def _open_smtp(self) -> Any:
        mailbox, account = self._mail
        try:
            return mailbox.open_smtp(account)
        except OSError as error:
            raise NotSent(f"The SMTP server did not let Mudbug in: {error}") from None

    def _post(self, letter: EmailMessage) -> None:
        smtp = self._open_smtp()
        try:
            smtp.send_message(letter)
        except (smtplib.SMTPResponseException, smtplib.SMTPRecipientsRefused) as error:
            code = (
                error.smtp_code
                if isinstance(error, smtplib.SMTPResponseException)
                else max(error.recipients.values())[0]
            )
            raise (Undeliverable if code >= 500 else NotSent)(f"The mail server refused it: {error}") from None
        finally:
            smtp.close()

    def _fetch(self, imap: Any, place: Place) -> list[Arrival]:
        """Moves the place. A search for `n:*` finds the last letter even if it is below n."""
        since = datetime.fromtimestamp(max(place.began, time.time() - CATCH_UP_SECONDS), UTC)
        rescan = [] if place.uid else ["SINCE", (since - timedelta(days=1)).date()]
        uids = sorted(uid for uid in imap.search(["UID", f"{place.uid + 1}:*", *rescan]) if uid > place.uid)[:BATCH]
        messages, mailbox, settings = list[Arrival](), self._mail[0], self.settings
        for uid, found in sorted(imap.fetch(uids, ["INTERNALDATE"]).items()):
            try:
                if found[b"INTERNALDATE"].timestamp() >= place.began - 120:  # the server's clock may differ
                    letter = mailbox.fetch(imap, uid)
                    messages.append(letters.read(letter, uid, place.validity, settings.authserv_id, settings.address))
            except (MudbugError, ValueError, LookupError, AttributeError) as error:
                messages.append(Skipped(BROKEN, f"UID {uid}: {error!r}"))
        place.uid = max(uids, default=place.uid)
        return messages


def _start(imap: Any, cursor: str | None) -> Place:
    """If the mailbox has been renumbered, it is read again, and Message-IDs tell what is new."""
    folder = imap.select_folder("INBOX", readonly=True)
    validity = folder[b"UIDVALIDITY"]
    if cursor is None:
        return Place(validity, max(imap.search(["UID", "*"]), default=0), time.time())
    place = msgspec.json.decode(cursor, type=Place)
    return place if place.validity == validity else Place(validity, 0, place.began)


def _wait(imap: Any, seconds: float) -> None:
    if imap.has_capability("IDLE"):
        imap.idle()
        imap.idle_check(seconds)
        imap.idle_done()
    else:
        time.sleep(min(seconds, 5))
        imap.noop()
