"""One of OpenClaw's transcripts as Mudbug's events: the active branch, with every call paired to a result."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from mudbug.core.events import AssistantMessage, Compacted, Reset, StoredEvent, ToolResult, TurnEnded, UserMessage
from mudbug.core.messages import ToolCall, new_id

OWN_WORDS = ("read", "write", "edit", "apply_patch", "memory_search", "memory_get", "cron", "automations")
SILENCE = ("NO_REPLY", "HEARTBEAT_OK")

Entry = dict[str, Any]


def active_branch(entries: list[Entry]) -> list[Entry]:
    """Entries form a tree, and the last one written is the live leaf."""
    linked = [entry for entry in entries if entry.get("type") != "session"]
    if not all("parentId" in entry for entry in linked):
        return linked
    position = {entry.get("id"): index for index, entry in enumerate(linked)}
    branch, index = [], len(linked) - 1
    while index >= 0:
        branch.append(linked[index])
        parent = linked[index]["parentId"]  # if its line was damaged, go on from the one before
        index = -1 if parent is None else min(position.get(parent, index), index - 1)
    return branch[::-1]


class Converter:
    def __init__(self, sender: str) -> None:
        self.events: list[StoredEvent] = []
        self.context_from = 0  # an index into `events`
        self._sender = sender
        self._turn = ""
        self._turn_start = 0
        self._reply = ""
        self._at = datetime.fromtimestamp(0, UTC)
        self._open: dict[str, ToolCall] = {}  # by their own ids
        self._turn_starts: dict[str, int] = {}  # by entry id

    def add(self, entry: Entry) -> None:
        with suppress(KeyError, TypeError, ValueError):
            self._at = datetime.fromisoformat(entry["timestamp"]).astimezone(UTC)
        match entry:
            case {"type": "message", "message": {"role": "user", "content": content}}:
                self._begin(UserMessage(text=_text(content), sender=self._sender))
            case {"type": "custom_message", "content": content} | {"type": "branch_summary", "summary": content}:
                self._begin(UserMessage(text=_text(content), origin="system"))
            case {"type": "message", "message": {"role": "assistant", "content": content}}:
                self._step(content)
            case {"type": "message", "message": {"role": "toolResult", "toolCallId": id} as result} if id in self._open:
                self._result(
                    self._open.pop(id), _text(result.get("content")), "error" if result.get("isError") else "ok"
                )
            case {"type": "compaction", "summary": str(summary)}:
                self.context_from = self._turn_starts.get(entry.get("firstKeptEntryId", ""), len(self.events))
                self._append(Compacted(summary=summary, first_seq=self.context_from + 1))
            case {"type": "reset"}:
                self.reset()
        self._turn_starts[str(entry.get("id"))] = self._turn_start

    def reset(self) -> None:
        self.end_turn()
        if self.events:
            self.context_from = len(self.events)
            self._append(Reset())

    def end_turn(self) -> None:
        if self._turn:
            self._close_calls()
            self._append(
                TurnEnded(
                    outcome="answered" if self._reply else "stopped",
                    reply="" if self._reply in SILENCE else self._reply,
                )
            )
        self._turn = self._reply = ""

    def _begin(self, message: UserMessage) -> None:
        self.end_turn()
        self._turn, self._turn_start = new_id(), len(self.events)
        self._append(message)

    def _step(self, content: Any) -> None:
        if not self._turn:
            self._begin(UserMessage(text="[The conversation begins.]", origin="system"))
        self._close_calls()
        for block in content if isinstance(content, list) else ():
            if block.get("type") == "toolCall" and block.get("name"):
                name = "".join(c if c.isascii() and c.isalnum() else "_" for c in block["name"])[:64]
                self._open[block.get("id")] = ToolCall(f"call_{new_id()}", name, json.dumps(block.get("arguments", {})))
        text = _text(content).strip()
        self._reply = text or self._reply
        self._append(AssistantMessage(text=text, calls=list(self._open.values())))

    def _close_calls(self) -> None:
        while self._open:
            self._result(self._open.popitem()[1], "Outcome unknown: no result was stored.", "unknown")

    def _result(self, call: ToolCall, text: str, status: Any) -> None:
        self._append(
            ToolResult(call=call.id, tool=call.name, status=status, text=text, untrusted=call.name not in OWN_WORDS)
        )

    def _append(self, event: StoredEvent) -> None:
        event.turn, event.at = self._turn, self._at
        self.events.append(event)


def _text(content: Any) -> str:
    if isinstance(content, list):
        shown = ("[A picture.]" if block.get("type") == "image" else block.get("text") for block in content)
        content = "\n".join(filter(None, shown))
    return str(content or "").encode(errors="replace").decode()  # JavaScript's strings may be cut in mid-character
