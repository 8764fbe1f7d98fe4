"""From a turn's events to what is shown. Live and replayed events take this one path."""

from collections.abc import Iterator
from dataclasses import dataclass

from mudbug.channels.parts import read
from mudbug.core import events
from mudbug.core.approval import Approval, Decision
from mudbug.desktop.conversation import Turn
from mudbug.desktop.look import say
from mudbug.desktop.markdown import Code, Prose, blocks


@dataclass(frozen=True)
class Said:
    text: str
    note: str = ""


@dataclass(frozen=True)
class Note:
    text: str
    tone: str = "muted"


@dataclass(frozen=True)
class Fold:
    title: str
    body: str
    status: str = ""  # of a call


@dataclass(frozen=True)
class Question:
    approval: Approval
    decision: Decision | None


@dataclass(frozen=True)
class Document:
    path: str
    mine: bool = False


@dataclass(frozen=True)
class Footer:
    ending: events.TurnEnded


Part = Said | Prose | Code | Note | Fold | Question | Document | Footer


def parts(turn: Turn) -> list[Part]:
    first, ending = turn.events[0], turn.ending
    if isinstance(first, events.UserMessage) and first.text == "/stop":  # the stopped turn says so itself
        return []
    if first is ending and not first.reply:  # a message that was removed from the queue
        return []
    if turn.host or (turn.is_notice and not ending):
        return []
    in_order = sorted([*turn.events, *turn.notices], key=lambda event: event.seq)
    found = [part for event in in_order for part in _of_event(event, turn)]
    return [*found, *(_ended(ending) if ending else _unfinished(turn))]


def _of_event(event: events.StoredEvent, turn: Turn) -> Iterator[Part]:
    match event:
        case events.UserMessage() if event.origin != "system":
            yield from (Document(file.path, mine=True) for file in event.attachments)
            yield from [Said(event.text, event.sender_name)] if event.text else []
        case events.TurnEnded() if event.turn != turn.id:
            notice = read(event.reply)
            yield from (*blocks(notice.text), *map(Document, notice.files))
        case events.AssistantMessage():
            yield from _step(event, turn)
        case events.ApprovalRequested(approval=approval):
            answers = (
                e.decision for e in turn.events if isinstance(e, events.ApprovalResolved) and e.id == approval.id
            )
            yield Question(approval, next(answers, "cancelled" if turn.ending else None))
        case events.PlanSet() if not any(isinstance(e, events.PlanSet) and e.seq > event.seq for e in turn.events):
            yield Note(event.text, "")
        case events.Compacted():
            yield Fold(say("Earlier messages were summarised", "较早的消息已压缩为摘要"), event.summary)


def _step(step: events.AssistantMessage, turn: Turn) -> Iterator[Part]:
    if step.reasoning:
        yield Fold(say("Reasoning", "思考过程"), step.reasoning)
    ending = turn.ending
    if not ending or (step.calls and step.text not in ending.reply):
        yield from blocks(step.text)
    latest = {e.call: e for e in turn.events if isinstance(e, events.ToolStarted | events.ToolResult)}
    for call in step.calls:
        match latest.get(call.id):
            case events.ToolResult() as result:
                yield Fold(f"{result.tool}  {result.summary}", result.text, result.status)
                yield from (Document(file.path) for file in result.attachments)
            case events.ToolStarted() as started:
                yield Fold(f"{started.tool}  {started.summary}", call.arguments, "unknown" if ending else "running")
            case _:
                yield Fold(call.name, call.arguments, "skipped" if ending else "waiting")


def _unfinished(turn: Turn) -> Iterator[Part]:
    yield from turn.draft.blocks()
    match turn.activity:
        case events.CallDelta(tool=tool):
            yield Note(say(f"Preparing {tool}…", f"正在准备 {tool}…"))
        case events.Progress() as progress:
            yield Note(progress.label + (f" {progress.done / progress.total:.0%}" if progress.total else ""))
        case None if not turn.draft.text and not isinstance(
            turn.events[-1], events.ApprovalRequested | events.ToolStarted
        ):
            yield Note(say("Thinking…", "思考中…"))


def _ended(ending: events.TurnEnded) -> Iterator[Part]:
    reply = read(ending.reply)
    yield from [Note(ending.reply, "bad")] if ending.outcome == "failed" else blocks(reply.text)
    if ending.outcome == "stopped":
        yield Note(say("Stopped", "已停止"))
    written = (line.summary for line in ending.receipt if line.tool in ("write", "edit") and line.status == "ok")
    yield from map(Document, dict.fromkeys([*written, *reply.files]))
    if ending.reply or ending.receipt:
        yield Footer(ending)
