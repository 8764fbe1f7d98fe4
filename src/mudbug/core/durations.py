"""Lengths of time as people write them."""

import re
from datetime import timedelta

from mudbug.core.errors import MudbugError
from mudbug.core.language import say

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒钟"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours", "小时", "个小时"), 3600),
    **dict.fromkeys(("d", "day", "days", "天"), 86_400),
    **dict.fromkeys(("w", "week", "weeks", "周"), 604_800),
}
_PART = re.compile(r"(\d{1,7}(?:\.\d+)?)\s*([^\d\s]+)\s*")
LONGEST = timedelta(days=36_500)


def duration(text: str) -> timedelta:
    parts = _PART.findall(text.lower()[:100])
    if not parts or _PART.sub("", text[:100]).strip() or any(unit not in _SECONDS for _, unit in parts):
        raise MudbugError(
            say(
                f"{text[:40]!r} is not a length of time. Write it like 90s, 30m, 1h30m or 2d.",
                f"{text[:40]!r} 不是时长。请写成 90秒、30分钟、1h30m 或 2天 这样的形式。",
            )
        )
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if seconds > LONGEST.total_seconds():
        raise MudbugError(f"{text!r} is more than a hundred years. Choose something shorter.")
    return timedelta(seconds=seconds)
