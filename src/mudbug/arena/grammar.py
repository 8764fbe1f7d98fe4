"""The words that the parser knows. Every repetition is bounded, which keeps parsing linear."""

import re
from dataclasses import dataclass

from mudbug.arena.tree import Language

Pattern = re.Pattern[str]


def _re(pattern: str) -> Pattern:
    return re.compile(pattern, re.I | re.A)  # ASCII, so that \b also falls between English and Chinese


# One character for one, so that a position in the folded text is a position in the original.
FOLD = str.maketrans(
    "會說預測覺認為爲賭問誰麼嗎這樣們妳將準備來話計經還對絕沒敗謝講錯棄輸贊讚誇駁槓歡層環圈題換遊戲腦暈無窮遞歸繞"
    "個幾裡裏兒麽別聲斷應該實廝佢厲確給開過著幹嘛當見囉喲鐘號’，。！？：；…～",
    "会说预测觉认为为赌问谁么吗这样们你将准备来话计经还对绝没败谢讲错弃输赞赞夸驳杠欢层环圈题换游戏脑晕无穷递归绕"
    "个几里里儿么别声断应该实厮他厉确给开过着干嘛当见啰哟钟号',.!?:;.~",
)
HAN = re.compile(r"[\u3400-\u9fff]")
QUOTATION = _re(
    r"""["“”„「『«《【＂]([^"“”„「」『』«»《》【】＂]{1,80})["“”」』»》】＂]|(?<![a-z])['‘`](.{1,80}?)['`](?![a-z])"""
)


@dataclass(frozen=True)
class Grammar:
    clause: Pattern  # who, mods, verb: one level of predicting
    subject: Pattern  # who, mods: the start of the deed
    start: Pattern
    nominal: Pattern  # "your prediction", in place of a clause
    passive: Pattern  # the same, as in "your prediction was predicted"
    open_ending: Pattern  # what may follow a clause that leaves the deed unsaid
    say: Pattern
    vague: Pattern  # a deed that only points at something
    future: Pattern
    sure: Pattern  # makes a prediction of a sentence that has no "I predict"
    firm: Pattern  # verbs that can only mean predicting, unlike "think"
    negation: Pattern
    padding: Pattern  # at the end of a deed, and no part of it


def _grammar(*, who: str, mod: str, verb: str, after: str, gap: str, **rest: str) -> Grammar:
    mods = f"(?P<mods>(?:{mod}){{0,8}})"
    clause = f"(?P<who>{who})?{mods}{gap}(?P<verb>{verb})(?P<after>(?:{after}){{0,5}})"
    start = f"(?:{who}){gap}|(?:{who})?(?:{mod}){{0,8}}{gap}(?:{verb})|(?:{who})(?:{mod})"
    patterns = {name: _re(pattern) for name, pattern in rest.items()}
    return Grammar(_re(clause), _re(f"(?P<who>{who}){mods}{gap}"), _re(start), **patterns)


_ZH_NEXT = "下一?句话?|下一步|下一秒|下面|接下来|接着|等一?下|等会儿?|待会儿?|一会儿?|马上|立刻|迟早|即将"
_ZH_SURE = "肯定|一定|必然|必定|绝对|铁定|八成|多半|准保|大概率|百分百|指定"
_ZH_FUTURE = f"{_ZH_NEXT}|会(?!不会|的|议)|要(?![不是多少]|好好|求(?!饶))|将|准备|打算|敢|得(?=[说问来])"
_ZH_FUTURE += "|想(?![你我他她的了着起到念象法多太得错])"
_ZH_FIRM = "猜测|猜想|猜(?![谜拳])|预判|预测|预料|预言|预见|有?预感|打?赌|料[到定想]|算[到准定]|看[穿透]|断定|押"
_EN_FUTURE = (
    r"(?:ll|d(?! better)|will|would|won'?t|wouldn'?t|gonna|gon|going|about|bound|next (?:line|words?|message|move))\b"
)
_EN_FIRM = (
    r"predict(?:ed|ing|ion|s)?|guess(?:ed|ing)?|bet(?:cha|ting)?|wager|expect(?:ed|ing)?|anticipated?"
    r"|fores(?:ee|aw|een)|call(?:ed|ing) (?:it|that)|(?:bucks|dollars|money) says"
)

GRAMMARS: dict[Language, Grammar] = {
    "zh": _grammar(
        who="[我你俺您他她]们?|本虾|老子",
        mod=f"{_ZH_SURE}|{_ZH_FUTURE}|已经|可能|大概|应该|真的|其实|绝|早已|可是|是(?:不是|(?=[要想会]))|这么|这样|那么|没有"
        "|[早就又也还都再才只盲先准不没 ]",
        verb=f"{_ZH_FIRM}|觉得|认为|以为|知道|晓得|感觉|估计|估摸|相信|想到|怀疑|确定|[想看](?=你)",
        after="不[到中着出]|[到了着中出过啊呀吧哈,: ]|一下|一手|(?<=[赌押])[^我你,.!?]{1,8}(?=,?[我你])",
        gap="",
        nominal="(?P<who>[我你])(?:的|对[我你]的)(?:预判|预测|猜测|预言|想法|心思|套路)",
        passive=f"(?P<who>[我你])的(?:预判|预测)[^被]{{0,4}}被[我你]?给?(?:{_ZH_FIRM})",
        open_ending=r"[我你]|[的啦呢哦嘛]?(?:$|[^\w\u3400-\u9fff])|(?<=[, ])|这[个一点]",
        say="(?:说|讲|回复|回(?![答去家来])|喊|是|来一?句|打出)(?:出|一句|一声)?[:, ]{0,2}",
        vague="(?:说|做|干|来)?(?:这|那|啥|什么)(?:一?[套招手]|个|么[说做]|样[说做]?)?$|^$",
        future=f"{_ZH_NEXT}|[会要将想敢得]|准备|打算",
        sure=f"{_ZH_SURE}|{_ZH_NEXT}|以为|又要|早|预判[了到]",
        firm=_ZH_FIRM,
        negation="不(?!是)|没",
        padding="(?:对吧|对不对|是吧|信不信|哈哈|[了吧的啦呢啊呀哦嘛 ]){1,6}$",
    ),
    "en": _grammar(
        who=r"\b(?:your?|ur|u|ya|i|me|my|he|she|they)",
        mod=rf"[' ]?{_EN_FUTURE}|'?(?:re|m|ve|e)\b| (?:are|am|were|was|have|had|do|did|don'?t|didn'?t|can'?t|couldn'?t"
        r"|can|could|not|never|just|already|totally|probably|prolly|definitely|surely|always|really|so|also|still|now"
        r"|pretty|kinda|actually|obviously|only|even|soon|likely|try|to|be(?= [\"“':]))\b",
        verb=rf"(?:{_EN_FIRM}|think|thought|know|knew|known|figured?|reckon(?:ed)?|suspect(?:ed)?|believe|assumed?"
        r"|sure|certain|saw|sense|doubt|feel like|(?:got )?a (?:feeling|hunch)|make a prediction)\b",
        after=r" (?:that|is|now|all along|you(?= (?:you|u|ur)\b)|\$?\w{1,6} (?:bucks|dollars)|anything)\b|[,: ]",
        gap=r" ?\b",
        nominal=r"(?P<who>your|ur|my) (?:prediction|guess|bet)\b",
        passive=r"\b(?P<who>your|my) (?:prediction|guess) (?:was|has been) (?:predicted|foreseen|expected)",
        open_ending=r"$|\W|(?<=, )|(?:this|it|so|too|lol|what|i|me|my|you)\b",
        say=r"(?:say|type|reply|write|shout|answer with|respond with|is|are|be(?= ?[\"“':]))\b(?: with)?[:, ]{0,2}",
        vague="(?:(?:say|do|try) )?(?:that|this|it|so|something|anything)$|^$",
        future=rf"(?:^|[' ]){_EN_FUTURE}",
        sure=rf"(?:^|[' ]){_EN_FUTURE}|thought|think|knew",
        firm=_EN_FIRM,
        negation=r"n'?t\b|\bnot\b|never|doubt",
        padding=r"(?: ?\b(?:next|now|again|soon|lol|lmao|haha|right|tho|bro)| ){1,6}$",
    ),
}


@dataclass(frozen=True)
class Act:
    named: Pattern  # how a prediction names it
    shown: Pattern  # how a line shows that it was done


def _act(named: str, shown: str) -> Act:
    return Act(_re(named), _re(shown))


QUESTION = _re(
    r"\?|[吗呢][.! ]{0,3}$|什么|为啥|为何|怎么(?!都|也)|怎样|如何|[吃干做说是有叫玩]啥"
    r"|哪(?!怕|都)|谁(?!都|也)|多少|多[大久远高]"
    r"|几[点岁号个]|星期几|咋|是否|请问|^你猜|(?P<verb>[是会要能好对行有敢想])[不没](?P=verb)"
    r"|^(?:(?:so|and|but|hey|ok),? )?(?:(?:who|what|when|where|why|how|which|wat)(?:'?s)?\b(?! an? )"
    r"|guess (?:wh|how)|any(?:one|body)\b|(?:do|does|did|are|is|am|was|were|can|could|will|would|should|have|may)"
    r"(?:n'?t)? (?:you|u|i|we|it|he|she|they|this|that|there|the|your)\b)"
)
ACTS = {
    "laugh": _act(
        r"(?:哈哈)?[大偷狂发]?笑(?!话)|(?:laugh|giggle|chuckle|lol)\b",
        r"哈哈|嘿嘿|呵呵|嘻嘻|笑死|233|[😂🤣😆😄]|\b(?:a?ha ?ha|hehe|lol\b|lmf?ao|rofl|hhh)",
    ),
    "ask": Act(_re(r"提?问(?![好候])(?:一句|一下)?:?|ask\b:?"), QUESTION),
    "greet": _act(
        r"打个?招呼|问[好候]|(?:greet|wave hello)\b", r"[你您]好|大家好|哈[喽啰]|嗨|早上好|\b(?:hello|hi|hey|howdy)\b"
    ),
    "agree": _act(
        r"(?:表示)?同意|赞[同成]|点头|附和|agree\b",
        r"(?<!不)(?:同意|赞成)|没错|确实|有道理|说得对|^[对好是嗯行]{1,4}[的啊吧呀]?[.!]?$"
        r"|\b(?:yes|yeah|yep|(?<!t )agreed?|exactly|ok|okay)\b",
    ),
    "disagree": _act(
        r"反[驳对]|抬杠|否认|嘴硬|(?:disagree|argue|object|deny|protest)\b",
        r"不对|不同意|不可能|才不|反对|胡说|不是|\b(?:no|nope|nah|wrong|disagree|objection|nonsense)\b",
    ),
    "thank": _act(r"道谢|感?谢|(?:thank|give thanks)\b", r"谢谢|多谢|感谢|\b(?:thanks?|thx|ty)\b"),
    "apologise": _act(r"道歉|认错|apologi[sz]e\b", r"对不起|抱歉|不好意思|我错了|\b(?:sorry|apologi\w{1,3}|my bad)\b"),
    "concede": _act(
        r"认输|投降|放弃|求饶|(?:give up|surrender|concede|quit)\b",
        r"认输|投降|我输了|服了|你赢了|\b(?:give up|surrender|you win|concede|gg)\b",
    ),
    "praise": _act(
        r"夸|表扬|称赞|拍马屁|(?:praise|compliment|flatter|resort to flattery)\b",
        r"厉害|真棒|聪明|高手|真帅|666|牛[啊逼]|👍|\b(?:brilliant|genius|clever"
        r"|amazing|magnificent|well played|nice)\b",
    ),
}
ANY_QUESTION = _re(r"(?:[我你]|me |you )?(?:一?个?问题|an? (?:\w{1,12} )?question|something|questions)$")
ASKS_AHEAD = _re(r"\b(?:do|did|does|are|were|will|would|can|could|if|when|what|why|how|hope|whether|don'?t) $")
META = _re(
    r"套娃|套下去|没完|循环|递归|绕圈|绕晕|兜圈|[第几多][一二三四五六七八九十几少\d]{0,3}层(?!楼)|大气层"
    r"|换个?话题|别再?(?:猜|套|绕|预判)"
    r"|猜来猜去|这个?(?:游戏|对话)|我晕了|烧脑|脑子.{0,5}(?:不够|不过来|打结|烧)|无穷无尽|到此为止|打住"
    r"|\b(?:loop(?:s|ing)?|recursi\w{1,3}|infinite|endless|forever|in circles|never end\w{0,3}|all day|inception|meta"
    r"|(?:many|these|more) (?:layers|levels)|too deep|this (?:game|conversation)|mind games?|(?:brain|head) hurts"
    r"|(?:stop|quit|enough|no more) (?:predict|guess)\w{0,4}|change the (?:subject|topic))\b"
)
REACTION = _re(
    r"(?:好家伙|好的|收到|明白|知道|懂|确实|没错|可以|厉害|笑死我?|卧槽|我去|我靠|天哪|绝|服|谢谢你?|多谢|[你您]好|再见|晚安|拜拜"
    r"|不是|不会|不错|真的|没事|算|离谱|有道理|原来如此|对不起|抱歉"
    r"|[哈嘿呵嘻嗯哦噢喔啊呀哇额呃唉哎切嗨好行对是牛草吧了啦的嘛]"
    r"|\b(?:(?:ha|he){1,12}h?|lo{1,9}l|lmf?ao|rofl|ok(?:ay)?|k{1,3}|ye(?:s|ah|p|a)"
    r"|yup|no(?:pe)?|nah|way|sure|wow|whoa|omg|wtf"
    r"|oh|ah|hm{1,9}|huh|ugh|nice|one|cool|great|good|fine|true|right"
    r"|exactly|indeed|fair|enough|got it|i see|thanks?|you|thx"
    r"|ty|sorry|hello|hi|hey|bye|gg|damn|bruh|alright|agreed|well|played|same|h{3,9})\b|[\W\d_](?<![\u00c0-\u1fff\u3040-\ud7ff]))"
)
