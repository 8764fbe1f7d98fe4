"""The one decision on whether an action may run."""

from mudbug.core.tool import Action, Refusal
from mudbug.core.turn import Turn, Waiting


async def gate(action: Action, turn: Turn) -> Refusal | Waiting | None:
    if turn.scope.person.role == "guest":
        return Refusal("Guests can chat but cannot use tools.")
    return None
