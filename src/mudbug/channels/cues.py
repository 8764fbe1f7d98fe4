"""The cheap rules by which words in a group are judged, in English and Chinese, before any model is asked."""

import re

from mudbug.core.channel import Received

SUMMARY = re.compile(
    r"(?:(?:please|(?:can|could) (?:you|someone|anyone)) )?(?:summari[sz]e|sum up|recap)"
    r"(?: (?:this|that|it|the (?:chat|above|discussion|thread|conversation)))?(?:,? please)?\W*"
    r"|(?:summary|tl;?dr)(?:,? please)?\W*|what did i miss\W*|catch me up\W*"
    r"|(?:请|麻烦|谁能?|能)?(?:帮我|帮忙)?(?:总结|汇总|概括)(?:一?下)?(?:(?:上面|以上|刚才|今天|群里)的?)?"
    r"(?:内容|讨论|消息|聊天记录|群聊)?[吧吗]?\W*",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"[?？]|\b(?:anyone|how (?:do|to|can)|help|error)\b|怎么|如何|为什么|请问|有人|有谁|报错", re.I)
_RISK = re.compile(
    r"rm -rf|chmod 777|drop table|force.push|password|verification code|wire|\bdose|\d ?mg\b|bleach|deadline"
    r"|密码|验证码|转账|剂量|删库|截止",
    re.IGNORECASE,
)
_SMALL_TALK = re.compile(
    r"how(?: are|'s| is| was) (?:you|it|every|your)|what's up|lunch|dinner|lol|haha"
    r"|吃了[吗没]|吃什么|在吗|哈哈|早上好|晚安",
    re.IGNORECASE,
)
ASSENT = re.compile(
    r"\W*(?:(?:yes|yeah|yep|ok|okay|sure|right|agreed|correct|exactly|that's right"
    r"|是的?|对的?|没错|好的?|可以|同意)\W*)*",
    re.IGNORECASE,
)


def worth_a_look(message: Received) -> bool:
    """What is said to someone else is theirs to answer."""
    text = message.text
    if message.mentions or message.reply_to or len(text.encode()) < 15 or _SMALL_TALK.search(text):
        return False
    return bool(_QUESTION.search(text) or _RISK.search(text))
