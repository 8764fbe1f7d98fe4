"""A receipt in words. It is made from the action log alone, never from what a model said."""

from mudbug.core.events import REPEATABLE, CallStatus, ReceiptLine

MARKS: dict[CallStatus, str] = {"ok": "✓", "error": "✗", "refused": "⊘", "skipped": "–", "unknown": "?"}
SHOWN_IN_BRIEF = 3


def describe(line: ReceiptLine, width: int = 200) -> str:
    summary = " ".join(line.summary.replace("`", "'").split())
    summary = summary if len(summary) <= width else f"{summary[: width - 1]}…"
    status = "" if line.status == "ok" else f" ({line.status})"
    return f"{MARKS[line.status]} `{f'{line.tool} {summary}'.strip()}`{status}"


def in_brief(receipt: list[ReceiptLine]) -> str:
    """One line about the calls that could change something; empty if there were none."""
    changes = list(dict.fromkeys(describe(line, 40) for line in receipt if line.effect not in REPEATABLE))
    more = [f"+{len(changes) - SHOWN_IN_BRIEF} /receipt"] if len(changes) > SHOWN_IN_BRIEF else []
    return " · ".join([*changes[:SHOWN_IN_BRIEF], *more])
