"""The one decision on whether an action may run. It reads only its arguments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from yarl import URL

from mudbug.config.schema import Config
from mudbug.core.scope import Scope
from mudbug.core.standing import is_permanent, is_standing
from mudbug.core.taint import supplied, tainted
from mudbug.core.tool import Refusal, Stakes, Tool
from mudbug.core.turn import Turn


@dataclass(frozen=True)
class Rule:
    """A reason to ask first."""

    english: str
    chinese: str
    members_answer: bool = False  # for themselves; the owner answers everything


RULES = {
    "exec": Rule("Run a command in the sandbox", "在沙箱中运行命令", members_answer=True),
    "unconfined": Rule("Run a command UNCONFINED, with all your rights", "不经沙箱（无任何隔离）运行命令"),
    "delete": Rule("Delete a file", "删除文件", members_answer=True),
    "forget": Rule("Forget these", "忘掉以下内容", members_answer=True),
    "erase": Rule("Delete something that /undo cannot bring back", "删除 /undo 无法恢复的内容"),
    "send": Rule("Send this", "发送以下内容"),
    "mailbox": Rule("Move or mark these mails", "移动或标记这些邮件"),
    "recipient": Rule("Write to {}", "向 {} 发送消息"),
    "configure": Rule("Change the settings", "修改设置"),
    "private": Rule("Show the model something private", "让模型看到私密内容"),
    "skill": Rule("Save this skill", "保存这个技能"),
    "mcp": Rule("Use the MCP tool {}", "使用 MCP 工具 {}"),
    "mcp_after": Rule("Use the MCP tool {}", "使用 MCP 工具 {}"),
    "domain": Rule("Reach {}", "访问 {}"),
    "folder": Rule("Read and change the folder {}", "读写文件夹 {}"),
    "site": Rule("Send data to {}", "向 {} 发送数据"),
    "standing": Rule("Change standing instructions", "修改长期指令"),
}
WARY = (
    ", after reading untrusted content (a page, a mail or a stranger's words; /new starts clean)",
    "（本对话读过网页、邮件或陌生人的话等不可信内容；/new 可重新开始）",
)


@dataclass(frozen=True)
class Question:
    rule: str
    subject: str = ""
    lasting: bool = False  # an answer can stand for the session, or for always
    wary: bool = False  # it is asked, or cannot be remembered, because of untrusted content

    @property
    def permission(self) -> str:
        """The name under which a lasting answer is kept."""
        return f"{self.rule}:{self.subject}" if self.subject else self.rule

    def words(self, scope: Scope) -> str:
        rule = RULES[self.rule]
        return scope.say(rule.english, rule.chinese).format(self.subject) + scope.say(*WARY) * self.wary


def decide(tool: Tool[Any], stakes: Stakes, turn: Turn, config: Config) -> Refusal | list[Question]:
    """Deny, ask these, or, with no question, allow."""
    if reason := barred(tool, turn.scope, config) or _forbidden(tool, stakes, turn.scope, config):
        return Refusal(reason)
    taint = tainted(turn)
    questions = [*_by_effect(tool, stakes, turn.scope, config, taint), *_by_reach(stakes, taint)]
    return [*questions, *_by_taint(stakes, turn)] if taint else questions


def barred(tool: Tool[Any], scope: Scope, config: Config) -> str | None:
    """Why this person cannot use this tool here at all."""
    if scope.person.role == "guest":
        return scope.say("Guests can chat but cannot use tools.", "访客只能聊天，不能使用工具。")
    if tool.effect == "configure" and (scope.person.role != "owner" or scope.session.situation == "group"):
        return scope.say(
            "Only the owner changes settings, and not in a group.", "只有主人能修改设置，且不能在群里修改。"
        )
    return personal_bar(tool.personal, scope, config) if tool.personal else None


def personal_bar(name: str, scope: Scope, config: Config) -> str | None:
    """Why this person cannot use something of the owner's here, such as "mail" or "secrets"."""
    if scope.session.situation == "group":
        return scope.say(
            f"The owner's {name} cannot be used in a group. Ask in a private chat.",
            f"群聊中不能使用主人的 {name}，请私聊。",
        )
    if scope.person.role != "owner" and name not in config.people.granted.get(scope.person.id, ()):
        return scope.say(
            f"This needs the owner's {name}. They can grant it: mudbug people grant {scope.person.id} {name}",
            f"这需要主人的 {name}。主人可以授权：mudbug people grant {scope.person.id} {name}",
        )
    return None


def _forbidden(tool: Tool[Any], stakes: Stakes, scope: Scope, config: Config) -> str | None:
    if tool.effect == "execute" and config.approvals.exec == "deny":
        return scope.say(
            'Commands are turned off. The owner can turn them on: mudbug config set approvals.exec "ask"',
            '运行命令已被关闭。主人可以开启：mudbug config set approvals.exec "ask"',
        )
    if any(is_permanent(scope.workspace, path) for path in stakes.paths):
        return scope.say(
            "IDENTITY.md and SOUL.md are permanent: no tool changes them. The user can, in an editor.",
            "IDENTITY.md 和 SOUL.md 是永久文件，任何工具都不能修改。用户可以用编辑器修改。",
        )
    if stakes.folders and scope.session.situation == "group":
        return scope.say(
            "A group reaches only its own workspace. Ask in a private chat.", "群聊只能访问群自己的工作区，请私聊。"
        )
    return None


def _by_effect(tool: Tool[Any], stakes: Stakes, scope: Scope, config: Config, taint: bool) -> list[Question]:
    if stakes.question:
        return [Question(stakes.question, lasting=stakes.question == "mailbox")]
    match tool.effect:
        case "execute" if not stakes.sandboxed:
            return [Question("unconfined")]
        case "execute" if config.approvals.exec == "ask":
            return [Question("exec", lasting=True)]
        case "delete":
            inside = stakes.paths and all(path.is_relative_to(scope.workspace) for path in stakes.paths)
            return [Question("delete", lasting=True) if inside else Question("erase")]
        case "send" if stakes.mcp:
            return [] if taint else [Question("mcp", stakes.mcp, lasting=True)]
        case "write" if stakes.skill:
            return [Question("skill")]
        case "send" if stakes.recipients is None:
            return [Question("send")]
        case "send":
            return [Question("recipient", name, lasting=not taint, wary=taint) for name in stakes.recipients or ()]
        case "configure":
            return [Question("configure")]
    return [Question("private")] if stakes.private else []


def _by_reach(stakes: Stakes, taint: bool) -> Iterator[Question]:
    yield from (Question("domain", domain, lasting=not taint, wary=taint) for domain in stakes.domains)
    yield from (Question("folder", folder, lasting=True) for folder in stakes.folders)


def _by_taint(stakes: Stakes, turn: Turn) -> Iterator[Question]:
    if stakes.url and (stakes.submits or not supplied(stakes.url, turn)):
        host = URL(stakes.url if "://" in stakes.url else f"//{stakes.url}").host
        yield Question("site", host or stakes.url, lasting=True, wary=True)
    if stakes.mcp:
        yield Question("mcp_after", stakes.mcp, lasting=True, wary=True)
    if stakes.standing or any(is_standing(turn.scope.workspace, path) for path in stakes.paths):
        yield Question("standing", wary=True)
