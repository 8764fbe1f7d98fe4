"""E-mail is no fake: real Dovecot, behind a relay that can go silent, and real aiosmtpd."""

import asyncio
import imaplib
from contextlib import ExitStack, suppress
from email import message_from_bytes, policy
from email.message import EmailMessage

from aiohttp import web

from tests.fakes.mailservers import PASSWORD, dovecot, smtp_server
from tests.fakes.platforms.base import Platform, Refused


class Post(Platform):
    name, bold, long = "email", "bold", 210_000
    me, owner, member, stranger = "me@home.invalid", "owner@far.invalid", "member@far.invalid", "who@far.invalid"
    has_groups = tells_wait = False

    def __enter__(self):
        self._stack, self.letters = ExitStack(), []
        self.imap = self._stack.enter_context(dovecot())
        self._smtp = self._stack.enter_context(smtp_server(self))
        super().__enter__()
        self._relay = self.call(asyncio.start_server(self._carry, "127.0.0.1", 0))
        return self

    def __exit__(self, *details):
        self.call(self._close_relay())
        super().__exit__(*details)
        self._stack.close()

    def routes(self):
        return []

    def table(self):
        imap = f"imap://127.0.0.1:{self._relay.sockets[0].getsockname()[1]}"
        return {
            "address": self.me,
            "password": PASSWORD,
            "imap": imap,
            "smtp": self._smtp,
            "authserv_id": "mx.home.invalid",
        }

    def new_id(self):
        return f"<{super().new_id()}@far.invalid>"

    def letter(self, m):
        letter = EmailMessage()
        letter["Authentication-Results"] = "mx.home.invalid; spf=pass; dmarc=pass (p=reject) header.from=far.invalid"
        letter["From"], letter["Message-ID"], letter["Subject"] = m.user, m.id, "Re: Errands"
        letter["In-Reply-To"], letter["Auto-Submitted"] = (
            m.reply_to or "<0@far.invalid>",
            "auto-replied" if m.bot else "no",
        )
        letter.set_content(f"{m.text}\n\nOn Friday, Mudbug wrote:\n> earlier words" if m.text else "")
        if m.file:
            letter.add_attachment(m.file[1], "application", "octet-stream", filename=m.file[0])
        return letter

    def push(self, message):
        self.imap.append("INBOX", None, None, self.letter(message).as_bytes())
        return super().push(message)

    def renumber(self):
        """As after a restore from a backup. Returns UIDVALIDITY before and after."""
        before = self.imap.status("INBOX", "(UIDVALIDITY)")[1]
        self.imap.logout()
        for path in self.imap.maildir.glob("dovecot*"):
            path.unlink()
        (self.imap.maildir / "dovecot-uidlist").write_text("3 V7 N1\n")
        (self.imap.maildir / "dovecot-uidlist").chmod(0o666)
        self.imap = self._stack.enter_context(imaplib.IMAP4("127.0.0.1", self.imap.port))
        self.imap.login(self.me, PASSWORD)
        return before, self.imap.status("INBOX", "(UIDVALIDITY)")[1]

    async def handle_DATA(self, server, _session, envelope):
        letter = message_from_bytes(envelope.content, policy=policy.default)
        file = next((part.get_payload(decode=True) for part in letter.iter_attachments()), None)
        try:
            sent, lost = self.take(
                envelope.rcpt_tos[0], letter.get_body().get_content().replace("\r", "").strip(), file=file
            )
        except Refused as refusal:
            return "550 No such user" if refusal.args[0] == "closed" else "451 Try again later"
        sent.id, sent.quote = str(letter["Message-ID"]), letter["In-Reply-To"]
        self.letters.append(letter)
        if lost:
            server.transport.close()
        return "250 OK"

    async def _close_relay(self):
        self._relay.close()
        for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _carry(self, reader, writer):
        async def copy(source, sink):
            try:
                while data := await source.read(65536):
                    await self.hang_if_dead(connection)
                    sink.write(data)
                    if b"BODY[]" in data:
                        self.reach("served")
            finally:
                sink.close()

        with suppress(web.HTTPBadGateway, ConnectionError, asyncio.CancelledError):
            connection = self.admit()
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.imap.port)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
        writer.close()
