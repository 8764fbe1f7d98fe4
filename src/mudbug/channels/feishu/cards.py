"""What goes out: Markdown and buttons in a card, or else plain text."""

import json
import re
from dataclasses import replace

from mudbug.channels.markup import MARKDOWN, defuser
from mudbug.channels.web import Json
from mudbug.core.channel import Outgoing

_defuse = defuser(r"(?i)<(?=\s*at\b)")


def _escape(text: str) -> str:
    return re.sub(r"(https?://[^\s<>\[\]]+)|[*_~`\[\]<>#&]", lambda found: found[1] or f"&#{ord(found[0])};", text)


MARKUP = replace(MARKDOWN, escape=_escape, escape_code=_defuse)


def encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def content(part: Outgoing) -> tuple[str, Json]:
    """The kind of message, and what it holds."""
    if not part.formatted:
        return "text", {"text": _defuse(part.plain)}
    buttons = [
        {
            "tag": "button",
            "text": {"tag": "plain_text", "content": button.label},
            "behaviors": [{"type": "callback", "value": {"command": button.command, "group": part.group}}],
        }
        for button in part.buttons
    ]
    elements = [{"tag": "markdown", "content": part.text}, *buttons]
    config = {"update_multi": True, "summary": {"content": _defuse(part.plain[:60])}}
    return "interactive", {"schema": "2.0", "config": config, "body": {"elements": elements}}
