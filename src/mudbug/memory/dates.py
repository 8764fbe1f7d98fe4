"""The days that a text speaks of, in Chinese or English: "3月5日", "上周", "last March", "2025-03-05"."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

Span = tuple[date, date]  # both days included

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_SMALL = "one two three four five six seven eight nine ten".split()  # noqa: SIM905
_NUMBERS = {word: n for words in (_SMALL, "一二三四五六七八九十") for n, word in enumerate(words, 1)} | {"两": 2}
_NUMBERS |= {"a": 1, "an": 1, "日": 7, "天": 7}
_DAYS = {"today": 0, "tonight": 0, "yesterday": -1, "last night": -1, "day before yesterday": -2, "tomorrow": 1}
_DAYS |= {"今天": 0, "今晚": 0, "昨天": -1, "昨晚": -1, "前天": -2, "大前天": -3, "明天": 1, "后天": 2}
_SHIFTS = {"this": 0, "last": -1, "past": -1, "next": 1, "这": 0, "本": 0, "今": 0, "上": -1, "去": -1}
_SHIFTS |= {"上上": -2, "前": -2, "下": 1, "明": 1}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_THIRDS = {"初": (1, 10), "上旬": (1, 10), "中": (11, 20), "下旬": (21, 31), "底": (21, 31), "末": (21, 31)}
_THIRDS |= {"early": (1, 10), "beginning of": (1, 10), "mid": (11, 20), "late": (21, 31), "end of": (21, 31)}

_N = r"\d{1,2}|[一二两三四五六七八九十]{1,3}"
_YEAR = r"(?:19|20)\d\d"
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may(?! (?:i|we|be|have|not)\b)|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_ISO = re.compile(rf"(?<!\d)({_YEAR})[-/._年]?(\d\d?)[-/._月](\d\d?)(?!\d)")
_HINT = re.compile(
    rf"\d{{4}}|[年月周期拜天晚]|day|night|tomorrow|week|month|year|\b(?:{'|'.join(MONTHS)})"
)  # a quick no
_THROUGH = re.compile(r"\s*(到|至|~|–|-|to|until|through)\s*")

Fields = dict[str, str]


def day_in(text: str) -> date | None:
    """A full date, as in a file's name or a heading."""
    with suppress(ValueError):
        if match := _ISO.search(text):
            return date(*map(int, match.groups()))
    return None


def spans(text: str, today: date, years: Iterable[int] = ()) -> list[Span]:
    """A date with no year stands for that date in each of `years`, or else in today's."""
    text, years = text.lower(), list(years) or [today.year]
    if not _HINT.search(text):
        return []
    found: list[tuple[int, int, list[Span]]] = []
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            if not any(start < match.end() and match.start() < end for start, end, _ in found):
                fields = {name: value for name, value in match.groupdict().items() if value}
                with suppress(ValueError, OverflowError):  # 2月31日
                    found.append((*match.span(), list(read(fields, today, years))))
    found.sort()
    ranges = [
        (first, min(last for _, last in later if last >= first))
        for (_, end, earlier), (start, _, later) in pairwise(found)
        if _THROUGH.fullmatch(text, end, start)
        for first, _ in earlier
        if later and later[-1][1] >= first
    ]
    return [span for _, _, some in found for span in some] + ranges


def _calendar(fields: Fields, today: date, years: list[int]) -> Iterator[Span]:
    name = fields["month"][:3]
    month = MONTHS.index(name) + 1 if name in MONTHS else _number(name)
    shift = fields.get("shift", "")
    if "year" in fields:
        years = [int(fields["year"])]
    elif shift == "last":
        years = [today.year - (month >= today.month)]
    elif shift in ("去", "前", "明"):
        years = [today.year + _SHIFTS[shift]]
    day = fields.get("day") or fields.get("early_day")
    first, last = (_number(day),) * 2 if day else _THIRDS.get(fields.get("third", ""), (1, 31))
    for year in years:
        with suppress(ValueError):  # not a leap year
            yield date(year, month, first), min(date(year, month, 1) + timedelta(last - 1), _month(year, month)[1])


def _relative(fields: Fields, today: date, _: list[int]) -> Iterator[Span]:
    shift = _SHIFTS[fields["shift"]] if "shift" in fields else -_number(fields["count"])
    unit = _UNITS.get(fields["unit"], fields["unit"])
    monday = today + timedelta(7 * shift - today.weekday())
    if unit in WEEKDAYS:
        back = (today.weekday() - WEEKDAYS.index(unit) - 1) % 7 + 1
        yield _days(today - timedelta(back) if shift < 0 else monday + timedelta(WEEKDAYS.index(unit)))
    elif unit == "weekend" or fields.get("weekday") == "末":
        yield _days(monday + timedelta(5), 2)
    elif unit == "week":
        yield _days(monday + timedelta(_number(fields["weekday"]) - 1)) if "weekday" in fields else _days(monday, 7)
    elif unit == "month":
        yield _month(today.year, today.month + shift)
    else:
        yield _days(today + timedelta(shift)) if unit == "day" else _year(today.year + shift)


def _named_day(fields: Fields, today: date, _: list[int]) -> Iterator[Span]:
    yield _days(today + timedelta(_DAYS[fields["name"]]))


def _whole_year(fields: Fields, today: date, _: list[int]) -> Iterator[Span]:
    yield _year(int(fields["year"]))


def _days(first: date, count: int = 1) -> Span:
    return first, first + timedelta(count - 1)


def _month(year: int, month: int) -> Span:
    first, following = (date(year + (m - 1) // 12, (m - 1) % 12 + 1, 1) for m in (month, month + 1))
    return first, following - timedelta(1)


def _year(year: int) -> Span:
    return date(year, 1, 1), date(year, 12, 31)


def _number(word: str) -> int:
    if word in _NUMBERS:
        return _NUMBERS[word]
    tens, ten, ones = word.partition("十")
    return _NUMBERS.get(tens, 1) * 10 + _NUMBERS.get(ones, 0) if ten else int(word)


# Where two overlap, the first one counts.
_FORMS: list[tuple[re.Pattern[str], Callable[[Fields, date, list[int]], Iterator[Span]]]] = [
    (re.compile(rf"(?<!\d)(?P<year>{_YEAR})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)"), _calendar),
    (
        re.compile(
            rf"(?:(?:(?P<year>{_YEAR})|(?P<shift>[今去前明])) ?年的? ?)?(?P<month>{_N}) ?月份? ?"
            rf"(?:(?P<day>{_N}) ?[日号]|(?P<third>[初中底末]|[上下]旬))?"
        ),
        _calendar,
    ),
    (
        re.compile(
            r"\b(?:(?P<shift>last) |(?P<third>early|late|mid|end of|beginning of)[ -]"
            rf"|(?P<early_day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b"
            rf"(?:\.? (?P<day>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?:of )?(?P<year>{_YEAR}))?"
        ),
        _calendar,
    ),
    (re.compile(f"(?P<name>{'|'.join(_DAYS)})"), _named_day),
    (re.compile("(?P<shift>上上|[上下这本])个?(?P<unit>周|星期|礼拜|月)(?P<weekday>[一二三四五六日天末])?"), _relative),
    (re.compile("(?P<shift>[今去前明])(?P<unit>年)"), _relative),
    (re.compile(rf"(?P<count>{_N}) ?个?(?P<unit>天|周|星期|月|年)[之以]?前"), _relative),
    (
        re.compile(
            rf"\b(?P<shift>last|past|this|next) (?P<unit>weekend|week(?! of)|month|year|{'|'.join(WEEKDAYS)})\b"
        ),
        _relative,
    ),
    (re.compile(rf"\b(?P<count>\d\d?|an?|{'|'.join(_SMALL)}) (?P<unit>day|weekend|week|month|year)s? ago"), _relative),
    (re.compile(rf"(?<!\d)(?P<year>{_YEAR})(?!\d)"), _whole_year),
]
