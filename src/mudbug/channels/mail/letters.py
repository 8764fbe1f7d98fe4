"""Reading a letter. `From` can be forged, so one counts only if the provider has vouched for it."""

import re
from email.message import EmailMessage

from mudbug.core.channel import Arrival, Received, RemoteFile, Skipped

_QUOTE = re.compile(r"^(?:>|On .*\n?.*wrote:$|在.*写道[：:]|-{3,} ?(?:Original Message|原始邮件))", re.MULTILINE)


def read(letter: EmailMessage, uid: int, validity: int, server: str, me: str) -> Arrival:
    from mudbug import mailbox  # which needs the extra

    senders = [address for header in letter.get_all("From", []) for address in header.addresses]
    if len(senders) != 1 or not vouched(letter, server, senders[0].domain.lower()):
        reason = (
            f"A letter was ignored, because {server} does not vouch for its sender.",
            f"有一封邮件被忽略，因为 {server} 没有证实它的发件人。",
        )
        return Skipped(reason, f"From: {letter['From']}; Authentication-Results: {letter['Authentication-Results']}")
    sender, subject, replied = senders[0].addr_spec.lower(), str(letter["Subject"] or ""), letter["In-Reply-To"]
    text = mailbox.text_of(letter).replace("\r\n", "\n")
    cut = _QUOTE.search(text) if replied else None
    own, quoted = (text[: cut.start()], text[cut.start() :]) if cut and text[: cut.start()].strip() else (text, "")
    files = enumerate(letter.iter_attachments())
    return Received(
        id=str(letter["Message-ID"] or f"{validity}:{uid}").strip(),
        user=sender,
        chat=sender,
        text=(own if replied or own.startswith("/") else f"{subject}\n\n{own}").strip(),
        user_name=senders[0].display_name,
        thread=re.sub(r"^(?:(?:re|回复)[:：]\s*)+", "", subject, flags=re.IGNORECASE)[:200],
        reply_to=replied and str(replied).strip(),
        quoted=quoted,
        files=[RemoteFile(f"{uid}:{index}", part.get_filename() or "file") for index, part in files],
        bot=_is_automatic(letter) or sender == me.lower(),
    )


def vouched(letter: EmailMessage, server: str, domain: str) -> bool:
    """Only the topmost verdict is the provider's own. Its quotes and comments may hold the sender's words."""
    verdict = str(letter["Authentication-Results"] or "").lower()
    origin, *results = re.sub(r'"(?:\\.|[^"\\])*"|\((?:\\.|[^()\\])*\)', "", verdict).split(";")
    passed = (
        rf"\s*(?:dmarc=pass\s(?:.*\s)?header\.from=|dkim=pass\s(?:.*\s)?header\.(?:d=|i=\S*@)){re.escape(domain)}(?!\S)"
    )
    return origin.split()[:1] == [server.lower()] and any(re.match(passed, result) for result in results)


def _is_automatic(letter: EmailMessage) -> bool:
    bulk = (
        str(letter["Precedence"]).lower() in ("bulk", "list", "junk") or letter["List-Id"] or letter["List-Unsubscribe"]
    )
    return bool(bulk) or str(letter["Auto-Submitted"] or "no").lower() != "no" or letter["Return-Path"] == "<>"
