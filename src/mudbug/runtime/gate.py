"""What every action passes: the policy, then the grants, then a person."""

import asyncio
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import msgspec

from mudbug.config.live import Settings
from mudbug.core.approval import Answer, Approval, Decision, command_for
from mudbug.core.errors import MudbugError
from mudbug.core.events import ApprovalRequested, ApprovalResolved, now
from mudbug.core.scope import Scope
from mudbug.core.tool import Action, Refusal, Stakes
from mudbug.core.turn import Turn, Waiting
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.runtime.lanes import Lanes
from mudbug.runtime.outbox import Outbox
from mudbug.safety import policy
from mudbug.safety.grants import Grants
from mudbug.safety.policy import Question
from mudbug.store import approvals
from mudbug.store.database import Database, Transaction

DECLINED: dict[Decision, str] = {
    "deny": "The user said no. Do not try it another way.",
    "expired": "Nobody approved this in time, which counts as no.",
    "superseded": "The user wrote something else instead of approving. End this turn briefly; their message is next.",
    "cancelled": "The turn was stopped.",
}
# Characters by which an action could look like another: controls, zero-width ones and changes of direction.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2066-\u2069]")


@dataclass
class PolicyGate:
    services: Services

    async def __call__(self, action: Action, turn: Turn) -> Refusal | Waiting | None:
        config = self.services[Settings].config
        if reason := policy.barred(action.tool, turn.scope, config):
            return Refusal(reason)
        try:
            stakes = await action.tool.stakes(action.arguments, turn)
        except (MudbugError, OSError) as error:
            return Refusal(str(error))
        questions = policy.decide(action.tool, stakes, turn, config)
        if isinstance(questions, Refusal):
            return questions
        if any(question.lasting for question in questions):
            held = await self.services[Grants].held(turn.scope)
            questions = [q for q in questions if not (q.lasting and q.permission in held)]
        if not questions and all(asked.approval.call != action.call.id for asked in turn.all(ApprovalRequested)):
            return None
        if any(resolved.decision == "superseded" for resolved in turn.all(ApprovalResolved)):
            return Refusal(DECLINED["superseded"])
        return await self._ask(self._draft(action, stakes, questions, turn), turn)

    async def _ask(self, draft: Approval, turn: Turn) -> Refusal | Waiting | None:
        def find_or_add(tx: Transaction) -> tuple[Approval, Decision | None, str]:
            if found := approvals.of_call(tx, draft.session, draft.call):
                return found
            approvals.add(tx, draft)
            self.services[Outbox].ask(tx, turn, draft)
            return draft, None, ""

        approval, decision, by = await self.services[Database].write(find_or_add, durable=True)
        if all(asked.approval.id != approval.id for asked in turn.all(ApprovalRequested)):
            if not _answerable_here(turn.scope, approval.owner_only):
                await self.services[Inbox].tell_owner(
                    f"{turn.message.sender}, {draft.session}:\n{approval.text}", approval.id
                )
            await turn.journal.record(ApprovalRequested(approval=approval))
        if decision is None:
            left = (approval.expires_at - now()).total_seconds() + 0.05
            asyncio.get_running_loop().call_later(left, self.services[Lanes].wake, approval.session, approval.lane)
            return Waiting()
        await turn.journal.record(ApprovalResolved(id=approval.id, call=approval.call, decision=decision, by=by))
        if decision in DECLINED:
            return Refusal(DECLINED[decision])
        if not set(draft.rules) <= set(approval.rules):
            return Refusal("More is at stake now than when this was approved. Call it again to ask afresh.")
        return None

    def _draft(self, action: Action, stakes: Stakes, questions: Sequence[Question], turn: Turn) -> Approval:
        scope, id = turn.scope, os.urandom(4).hex()
        arguments = msgspec.to_builtins(action.arguments)
        exact = stakes.detail or f"{action.tool.name} {msgspec.json.format(msgspec.json.encode(arguments)).decode()}"
        detail = _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], exact)
        reasons = [question.words(scope) for question in questions]
        owner_only = not all(policy.RULES[question.rule].members_answer for question in questions)
        choices = _choices(questions, scope)
        return Approval(
            id=id,
            session=scope.session.key,
            lane=scope.session.lane,
            turn=turn.id,
            call=action.call.id,
            person=scope.person.id,
            tool=action.tool.name,
            arguments=arguments,
            reasons=reasons,
            detail=detail,
            choices=choices,
            rules=[question.permission for question in questions],
            permissions=[question.permission for question in questions if question.lasting and "always" in choices],
            owner_only=owner_only,
            expires_at=now() + timedelta(minutes=self.services[Settings].config.approvals.expire_minutes),
            text=_text(id, reasons, detail, choices, scope, _answerable_here(scope, owner_only)),
        )


def _answerable_here(scope: Scope, owner_only: bool) -> bool:
    return scope.session.lane == "main" and (scope.person.role == "owner" or not owner_only)


def _choices(questions: Sequence[Question], scope: Scope) -> dict[Answer, str]:
    say = scope.say
    lasting: dict[Answer, str] = {
        "session": say("For this session", "本会话内允许"),
        "always": say("Always", "始终允许"),
    }
    if [question.rule for question in questions] == ["exec"]:
        lasting["always"] = say("Always inside the sandbox", "沙箱内始终允许")
    if not all(question.lasting for question in questions):
        lasting = {}
    return {"once": say("Yes, once", "允许一次"), **lasting, "deny": say("No", "拒绝")}


def _text(id: str, reasons: list[str], detail: str, choices: dict[Answer, str], scope: Scope, here: bool) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", detail))])
    options = [f"- {label}: `{command_for(id, answer)}`" for answer, label in choices.items()]
    how = scope.say("Reply yes or no, or:", "回复“好”或“不行”，或者：")
    if not here:
        how = scope.say("The owner answers with:", "请主人回复：")
    title = scope.say("Approval needed: ", "需要批准：") + scope.say("; ", "；").join(reasons)
    return "\n".join([title, fence, detail, fence, how, *options])
