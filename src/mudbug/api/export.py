"""A conversation as Markdown."""

from collections.abc import Iterable
from datetime import tzinfo

from mudbug.api.chat import Message


def as_markdown(title: str, messages: Iterable[Message], zone: tzinfo) -> str:
    blocks = [f"# {title}"]
    for message in messages:
        speaker = "Assistant" if message.role == "assistant" else f"User ({message.sender})"
        blocks += [f"## {speaker} · {message.at.astimezone(zone).isoformat(timespec='seconds')}", message.text]
        blocks += [f"📎 `{file.path}`" for file in message.attachments]
        blocks += [f"> `{line.tool}` {line.summary} ({line.status})" for line in message.receipt]
    return "\n\n".join(blocks)
