"""IMAP and SMTP. Everything here blocks, so it runs in a thread."""

import imaplib
import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from email import policy
from email.message import EmailMessage
from email.parser import BytesFeedParser
from functools import cache
from typing import Any

from imapclient import IMAPClient
from yarl import URL

from mudbug import net
from mudbug.config.schema import Mail
from mudbug.core.errors import MudbugError, NotFound, TooLarge, Unavailable
from mudbug.net import parse_url

SECONDS = 30
MAX_BYTES = 50 * 2**20
MAX_PARTS = 5000
MAX_CONTAINERS = 100  # parts that hold others, which the library follows by recursion
MAX_HEADER_CHARACTERS = 4000  # that are read of one header; the library's parser is quadratic
_tls = cache(ssl.create_default_context)
# Mail that is labelled GB2312 is routinely written in its superset.
_GB_LABEL = re.compile(rb'2312(?i:(?<=charset=gb2312)|(?<=charset="gb2312)|(?<==\?gb2312))')  # digits first, for speed
_CONTAINER = re.compile(rb"\ncontent-type:\s*(?:multipart|message)/", re.IGNORECASE)
_SPECIAL = {name.lower(): f"\\{name}".encode() for name in ("Archive", "Drafts", "Junk", "Sent", "Trash")}


def search(account: Mail, folder: str, criteria: list[Any], limit: int) -> list[tuple[int, bool, EmailMessage]]:
    """The latest first: each one's id, whether it is unread, and its headers."""
    with _imap(account) as imap:
        imap.select_folder(_named(imap, folder), readonly=True)
        ids = sorted(imap.search(criteria or ["ALL"], "UTF-8"), reverse=True)[:limit]
        found = imap.fetch(ids, ["FLAGS", "BODY.PEEK[HEADER]"])
        return [
            (id, rb"\Seen" not in found[id][b"FLAGS"], parse(found[id][b"BODY[HEADER]"])) for id in ids if id in found
        ]


def read(account: Mail, folder: str, id: int) -> EmailMessage:
    """It stays unread."""
    with _imap(account) as imap:
        imap.select_folder(_named(imap, folder), readonly=True)
        return fetch(imap, id)


def fetch(imap: Any, id: int) -> EmailMessage:
    if not (found := imap.fetch([id], ["RFC822.SIZE"]).get(id)):
        raise NotFound(f"There is no mail {id} in that folder. Search again.")
    if found[b"RFC822.SIZE"] > MAX_BYTES:
        raise TooLarge(f"That mail is over {MAX_BYTES >> 20} MB. Open it in a mail program.")
    return parse(imap.fetch([id], ["BODY.PEEK[]"])[id][b"BODY[]"])


def draft(account: Mail, message: EmailMessage) -> str:
    with _imap(account) as imap:
        folder = _made(imap, "Drafts")
        imap.append(folder, message.as_bytes(policy=policy.SMTP), [rb"\Draft"])
        return folder


def sort(account: Mail, folder: str, ids: list[int], to: str, flags: dict[str, bool | None]) -> None:
    """Set or clear the flags that are not None, and then move. A mail is removed only once it has been copied."""
    with _imap(account) as imap:
        imap.select_folder(_named(imap, folder))
        if missing := sorted(set(ids) - set(imap.search(["UID", ",".join(map(str, ids))]))):
            raise NotFound(f"There is no mail {missing[0]} in {folder}, so nothing was changed. Search again.")
        imap.add_flags(ids, [flag for flag, wanted in flags.items() if wanted])
        imap.remove_flags(ids, [flag for flag, wanted in flags.items() if wanted is False])
        if to:
            imap.copy(ids, _made(imap, to))
            imap.delete_messages(ids)
            if imap.has_capability("UIDPLUS"):  # a plain expunge would also erase what other clients have marked
                imap.uid_expunge(ids)


def send(account: Mail, message: EmailMessage) -> list[str]:
    """Returns the recipients that the server refused, if it took any."""
    with _explained("smtp"), open_smtp(account) as smtp:
        return list(smtp.send_message(message))


def open_smtp(account: Mail) -> smtplib.SMTP:
    """Only a server on this machine, such as a bridge, is spoken to without TLS."""
    url = _server(account.smtp, "smtp")
    host, secure = url.host or "", url.scheme == "smtps"
    if secure:
        smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, "localhost", timeout=SECONDS, context=_tls())
    else:
        smtp = smtplib.SMTP(host, url.port or 587, "localhost", timeout=SECONDS)
    if not secure and not net.is_loopback(host):
        smtp.starttls(context=_tls())
    if account.password:
        smtp.login(account.user or account.address, account.password)
    return smtp


def open_imap(account: Mail) -> Any:
    url = _server(account.imap, "imap")
    secure = url.scheme == "imaps"
    imap = IMAPClient(url.host, url.port, ssl=secure, ssl_context=_tls(), timeout=SECONDS)
    if not secure and not net.is_loopback(url.host or ""):
        imap.starttls(_tls())
    imap.login(account.user or account.address, account.password)
    if imap.has_capability("ID"):
        imap.id_({"name": "Mudbug"})  # NetEase opens no folder without it
    return imap


@contextmanager
def _imap(account: Mail) -> Iterator[Any]:
    with _explained("imap"), open_imap(account) as imap:
        yield imap


def _named(imap: Any, folder: str) -> str:
    """A special folder goes by its English name, whatever the server calls it."""
    flag = _SPECIAL.get(folder.lower())
    return str((flag and imap.find_special_folder(flag)) or folder)


def _made(imap: Any, folder: str) -> str:
    if not imap.folder_exists(name := _named(imap, folder)):
        imap.create_folder(name)
    return name


def _server(written: str, protocol: str) -> URL:
    url = parse_url(written if "://" in written or not written else f"{protocol}s://{written}")
    if not url.host or url.scheme not in (protocol, f"{protocol}s"):
        raise MudbugError(f"Mail is not set up. The owner sets mail.{protocol}, like {protocol}s://{protocol}.qq.com.")
    return url


def text_of(message: EmailMessage) -> str:
    """What its sender wrote, line by line."""
    from w3lib import html

    if not (body := message.get_body(("plain", "html"))):
        return ""
    text = str(body.get_content())
    if body.get_content_subtype() == "plain":
        return text
    lines = re.sub(r"(?i)<(?:br|/p|/div|/li|/tr)\b[^>]*>", "\n", html.remove_tags_with_content(text, ("style", "head")))
    return html.replace_entities(html.remove_tags(lines))


class _Lenient(policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        """One bad header, which anyone can send, must not hide the rest of a mailbox."""
        short = value if len(value) <= MAX_HEADER_CHARACTERS else value[:MAX_HEADER_CHARACTERS]
        try:
            return super().header_fetch_parse(name, short)
        except (RecursionError, LookupError, AttributeError, ValueError, TypeError):
            return super().header_fetch_parse(name, "")


def parse(data: bytes) -> EmailMessage:
    if data.count(b"\n--") > MAX_PARTS or len(_CONTAINER.findall(data)) > MAX_CONTAINERS:
        raise TooLarge("That mail has too many parts, or nests them too deeply. Open it in a mail program.")
    lenient: Any = _Lenient()
    parser = BytesFeedParser(EmailMessage, policy=lenient)
    data = _GB_LABEL.sub(b"18030", data)
    for start in range(0, len(data), 2**16):  # all at once takes twice the memory
        parser.feed(data[start : start + 2**16])
    message: EmailMessage = parser.close()
    return message


@contextmanager
def _explained(protocol: str) -> Iterator[None]:
    try:
        yield
    except (OSError, imaplib.IMAP4.error) as error:
        raise Unavailable(
            f"The mail server failed: {error}. Check mail.{protocol}, mail.user and mail.password; "
            "many providers want an app password (授权码)."
        ) from None
