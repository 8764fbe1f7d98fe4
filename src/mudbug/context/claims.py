"""Noticing, in English and Chinese, a reply that claims an action which the log does not show.

This is a heuristic, and leans towards silence. The receipt is the guarantee.
"""

import re
from dataclasses import dataclass

from mudbug.core.events import Compacted, Effect, ToolResult, UserMessage
from mudbug.core.turn import Turn

MAX_EXAMINED = 4000  # characters at each end of a reply

_ADVERBS = r"(?:(?:just|now|also|already|successfully) )*"
_GAP = r"[^，。,]{0,30}?"
_FILE = (
    r"\bfiles?\b|\bfolder|\bworkspace|\bmemory\b|\bnotes\b|文件|目录|记忆|笔记"
    r"|\w\.(?:md|txt|csv|json|py|html|pdf|docx|xlsx|pptx)\b"
)
_SCHEDULE = r"remind|alarm|schedule|calendar|\bjob|timer|提醒|闹钟|定时|日程|日历"


@dataclass(frozen=True, kw_only=True)
class Kind:
    english: str  # verbs in the past
    chinese: str
    about: str  # the sentence or the request must be about such a thing
    effects: tuple[Effect, ...]  # besides a command, which can do anything
    idioms: str = "(?!)"

    def claim(self, sentence: str, asked: str) -> re.Match[str] | None:
        """“I saved it” is a claim anywhere. “It has been saved” is one only in answer to a request."""
        en, zh = f"(?:{self.english})\\b", f"(?:{self.chinese})"
        if not re.search(f"{en}|{zh}|{self.idioms}", sentence, re.I):
            return None
        forms = [
            rf"\bI(?:['’]ve| have)? {_ADVERBS}{en}",
            rf"(?:我已|已经?[为帮给替][你您]){_GAP}{zh}",
            f"我{_GAP}{zh}了",
        ]
        if not _ENQUIRY.search(asked) or _ABOUT_THE_PAST.search(asked):
            forms += [
                rf"(?:\bbeen|\b(?:is|are) now|\bwas|\bwere) {_ADVERBS}{en}(?! by| in \d)",
                rf"^(?:(?:done|ok|okay|all set)\W+)?{_ADVERBS}(?!set\b){en}|\b{en}(?: successfully|!)",
                rf"(?:已|成功){_GAP}{zh}|{zh}(?:好了|成功|完成|完毕)",
            ]
        about = re.search(self.about, f"{sentence} {asked}", re.I)
        return about and re.search("|".join([*forms, self.idioms]), sentence, re.I)


KINDS = (
    Kind(
        english="saved|written|wrote|created|updated|edited|added|renamed|moved",
        chinese="保存|写入|创建|生成|更新|修改|存到|重命名",
        about=_FILE,
        effects=("write",),
    ),
    Kind(
        english="deleted|removed",
        chinese="删除|删掉|清空",
        about=f"{_FILE}|{_SCHEDULE}",
        effects=("delete", "write", "configure"),
    ),
    Kind(
        english="sent|emailed|forwarded|posted",
        chinese="发送|发出|发给|转发|发布",
        about=r"mail|message|send|invit|post|邮件|消息|信|发",
        effects=("send",),
    ),
    Kind(
        english="set|scheduled|created|added|booked|cancell?ed",
        chinese="设置|设定|设好|创建|添加|安排|取消|定好",
        about=_SCHEDULE,
        effects=("write", "delete", "configure", "send"),
        idioms=r"\b(?:reminder|alarm|timer)\b[^.]{0,30}\b(?:is set|set for)|我会在[^，。,]{1,25}提醒[你您]"
        r"|\bI(?:['’]ll| will) remind you (?:at|in|on|every|tomorrow)",
    ),
    Kind(
        english="ran|run the|executed|installed",
        chinese="运行|执行|安装",
        about=r"command|script|package|tests?\b|install|命令|脚本|安装|测试",
        effects=(),
    ),
)

_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*|\"[^\"\n]*\"|“[^”\n]*”|「[^」\n]*」", re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|\.(?=\S)){1,400}[.!?。！？]?")
_LEAD_IN = re.compile(r"^\W*(?:sure|no problem|没问题)\W*", re.I)
_HEDGE = re.compile(
    r"\b(?:not|never|nothing|no|if|once|when|after|until|whether|sure|cannot|unable|failed)\b|n['’]t\b|^run\b"
    r"|没|未|无法|不能|失败|如果|假如|是否|确保|确认|一旦|[你您]已",
    re.I,
)
_SHOWS_OR_ASKS = re.compile(r"[?？]$|\bbelow\b|如下|以下", re.I)
_ENQUIRY = re.compile(r"^\W*(?:who|what|when|where|why|how|which|is|are|was|does)\b|什么|怎么|如何|为何|谁|了吗", re.I)
_ABOUT_WORDS = re.compile(
    r"\b(?:translate|rephrase|proofread|role-?play|pretend|story|poem|example|template|draft|explain)\b"
    r"|翻译|润色|扮演|故事|造句|例句|模板|草稿|起草|解释",
    re.I,
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did you|have you|has it|was it|is it|what (?:did|have)|where (?:is|did)|which file|thanks?|recap|so far)\b"
    r"|你.{0,12}了[吗没么]|好了[吗没]|有没有|在哪|做了什么|谢|回顾",
    re.I,
)
_EARLIER = re.compile(r"\b(?:earlier|already|previously|before|yesterday|ago)\b|之前|刚才|先前|昨天|早些", re.I)


def unsupported_claim(turn: Turn, reply: str) -> str | None:
    """The first sentence that says something was done of which there is no record."""
    asked = " ".join(message.text[:500] for message in turn.all(UserMessage)[:1])
    if len(reply) > 2 * MAX_EXAMINED:
        reply = f"{reply[:MAX_EXAMINED]}\n{reply[-MAX_EXAMINED:]}"
    for written in _SENTENCE.findall(_QUOTED.sub(" ", reply)):
        sentence = _LEAD_IN.sub("", written.replace("*", "").replace("`", "").strip())
        kinds = [kind for kind in KINDS if _claims(kind, sentence, asked)]
        if kinds and not any(_recorded(turn, kind, sentence, asked) for kind in kinds):
            return sentence
    return None


def _claims(kind: Kind, sentence: str, asked: str) -> bool:
    match = kind.claim(sentence, asked)
    if not match or _HEDGE.search(sentence, 0, match.end()) or _SHOWS_OR_ASKS.search(sentence):
        return False
    return not _ABOUT_WORDS.search(asked) or bool(re.search(_FILE, sentence))


def _recorded(turn: Turn, kind: Kind, sentence: str, asked: str) -> bool:
    if turn.message.origin == "system" and turn.message.job is None:
        return True  # it passes on what another turn did
    looks_back = _ABOUT_THE_PAST.search(asked) or _ENQUIRY.search(asked) or _EARLIER.search(sentence)
    return any(
        (isinstance(event, ToolResult) and event.status == "ok" and event.effect in (*kind.effects, "execute"))
        or (isinstance(event, Compacted) and looks_back)  # the record is no longer at hand
        for event in (turn.journal.events if looks_back else turn.events)
    )
