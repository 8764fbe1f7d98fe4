"""Estimating tokens without a tokenizer. It errs on the high side for English and Chinese."""

from mudbug.core.events import AssistantMessage
from mudbug.core.model import ModelMessage, Request, ToolSpec

IMAGE = 1500


def in_text(text: str) -> int:
    """A token for every 3.5 ASCII characters, and about one for each Chinese character."""
    wide = 0 if text.isascii() else (len(text.encode(errors="replace")) - len(text)) // 2
    return wide + max(0, len(text) - wide) * 2 // 7 + 1


def in_message(message: ModelMessage) -> int:
    if isinstance(message, AssistantMessage):
        calls = sum(in_text(call.arguments) + 10 for call in message.calls)
        return 4 + in_text(message.text) + calls + (in_text(message.reasoning) if message.calls else 0)
    return (
        4 + in_text(message.text) + sum(IMAGE for file in message.attachments if file.media_type.startswith("image/"))
    )


def in_tools(tools: list[ToolSpec]) -> int:
    return sum(in_text(tool.description) + 15 * len(tool.parameters.get("properties", ())) + 25 for tool in tools)


def in_request(request: Request) -> int:
    return in_text(request.system) + in_tools(request.tools) + sum(map(in_message, request.messages))


def clip(text: str, limit: int) -> str:
    """At most about `limit` tokens of it: its start and its end, with a note of what is left out."""
    if len(text) <= limit or (size := in_text(text)) <= limit:
        return text
    keep = len(text) * limit // size
    left_out = f"\n[… {len(text) - keep} characters are left out here to fit the context …]\n"
    return text[: keep * 3 // 4] + left_out + text[len(text) - keep // 4 :]
