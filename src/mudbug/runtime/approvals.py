"""Answering approvals: through the API, by /approve and /deny, or with a plain yes or no."""

from dataclasses import dataclass
from functools import partial

from mudbug.core.approval import ANSWERS, PHRASES, Answer, Approval, Decision, answer_in
from mudbug.core.errors import Forbidden, MudbugError, NotFound
from mudbug.core.events import TurnEnded
from mudbug.core.language import say
from mudbug.core.messages import Incoming
from mudbug.core.turn import Turn
from mudbug.plugins import Services
from mudbug.runtime.commands import Command, Commands
from mudbug.runtime.lanes import Lanes
from mudbug.safety.people import People
from mudbug.store import approvals
from mudbug.store.database import Database, Transaction


@dataclass
class Approvals:
    services: Services

    async def answer(self, id: str, answer: Answer, identity: str) -> Approval:
        """Decide as this identity, and let the turn go on. A chat platform's button sends /approve."""

        def decide(tx: Transaction) -> Approval:
            approval = approvals.open_by_id(tx, id)
            if approval is None:
                raise NotFound(
                    say(
                        f"No approval {id} is waiting: it was answered, or has expired.",
                        f"没有等待中的审批 {id}：它已被处理，或已过期。",
                    )
                )
            if not self._entitled(identity, approval):
                raise Forbidden(
                    say(
                        "This approval is not yours to answer. The owner can answer it.",
                        "你无权处理这个审批，请让主人处理。",
                    )
                )
            self._close(tx, approval, answer, identity)
            return approval

        return await self.services[Database].write(decide, durable=True)

    def overhear(self, tx: Transaction, message: Incoming) -> str | None:
        """If the message answers its session's question, the turn that asked. Other words decline it."""
        approval = approvals.open_in(tx, message.session) if message.origin == "person" else None
        if approval is None:
            return None
        answer = answer_in(message.text)
        asker = (person := self.services[People].known(message.sender)) and person.id == approval.person
        if answer and (self._entitled(message.sender, approval) or (asker and answer == "deny")):
            self._close(tx, approval, answer, message.sender)
            return approval.turn
        command = self.services[Commands].find(message)
        if asker and not answer and not (command and command[0].aside):
            self._close(tx, approval, "superseded", message.sender)
        return None

    def turn_ended(self, tx: Transaction, turn: Turn, ended: TurnEnded) -> None:
        if ended.receipt:
            approvals.close(tx, turn.scope.session.key, "cancelled")

    async def command(self, default: Answer, turn: Turn, words: str) -> str:
        id, _, how = words.lower().partition(" ")
        if not id or id in PHRASES:
            waiting = await approvals.pending(self.services[Database])
            here = turn.scope.session
            visible = [a for a in waiting if here.situation != "group" or a.session == here.key]
            texts = [approval.text for approval in visible if self._entitled(turn.message.sender, approval)]
            return "\n\n".join(texts) or say("Nothing is waiting for your approval.", "没有需要你批准的操作。")
        if how and (how not in PHRASES or default == "deny"):
            raise MudbugError("/approve ID [once | session | always], /deny ID")
        answer = ANSWERS.get(f"/approve {how}", "deny") if how else default
        await self.answer(id, answer, turn.message.sender)
        return say("Declined.", "已拒绝。") if answer == "deny" else say("Approved.", "已批准。")

    def _entitled(self, identity: str, approval: Approval) -> bool:
        person = self.services[People].known(identity)
        if person is None or person.role == "guest":
            return False
        return person.role == "owner" or (person.id == approval.person and not approval.owner_only)

    def _close(self, tx: Transaction, approval: Approval, decision: Decision, by: str) -> None:
        approvals.close(tx, approval.session, decision, by)
        if decision in ("session", "always"):
            approvals.grant(tx, approval.person, "" if decision == "always" else approval.session, approval.permissions)
        tx.after(lambda: self.services[Lanes].wake(approval.session, approval.lane))


def commands(services: Services) -> list[Command]:
    run = services[Approvals].command
    return [
        Command(
            name="approve", help=("Allow a waiting action", "批准等待中的操作"), run=partial(run, "once"), aside=True
        ),
        Command(
            name="deny", help=("Decline a waiting action", "拒绝等待中的操作"), run=partial(run, "deny"), aside=True
        ),
    ]
