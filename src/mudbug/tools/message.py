"""`message`: writing to another chat. It goes through that chat's inbox, and so enters its conversation."""

from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any

from msgspec import Meta, Struct

from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError, NotFound
from mudbug.core.messages import Incoming
from mudbug.core.scope import CHILD, LOCAL_OWNER, Session, chat_of, identity_prefix, root_key
from mudbug.core.taint import tainted
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, describe, serially, store_upload
from mudbug.plugins import Services
from mudbug.runtime.inbox import Inbox
from mudbug.safety.people import People
from mudbug.store import sessions
from mudbug.store.database import Database


class Message(Struct, forbid_unknown_fields=True):
    text: str = ""
    to: Annotated[str, Meta(description="channel:id of a person or a group; this chat when empty")] = ""
    files: Annotated[list[str], Meta(max_length=10, description="paths in the workspace")] = []


@dataclass
class Messenger:
    services: Services

    async def stakes(self, message: Message, turn: Turn) -> Stakes:
        if not (message.text.strip() or message.files):
            raise MudbugError("Give `text` or `files`.")
        if "MEDIA:" in message.text or "![" in message.text:  # they would name files of the recipient's
            raise MudbugError("Put files in `files`, not in the text.")
        chat, folder = await self._find(message.to, turn), Folder(turn.scope.workspace)
        files = [f"📎 {describe(folder, path).path}" for path in message.files]
        identity, situation = chat_of(chat.key)
        own = situation == "private" and self.services[People].known(identity) == turn.scope.person
        here = chat.key == root_key(turn.scope.session.key)
        detail = "\n".join([f"To: {_name(chat)}", *files, "", message.text])
        return Stakes(detail=detail, recipients=() if own or here else (_name(chat),))

    async def send(self, message: Message, turn: Turn) -> Output:
        chat, folder = await self._find(message.to, turn), Folder(turn.scope.workspace)
        identity, situation = chat_of(chat.key)
        theirs = Folder(self.services[People].workspace_of(identity, chat.key, situation))
        paths = [await serially(partial(_hand_over, folder, theirs, path)) for path in message.files]
        text = "\n".join([message.text, *(f"MEDIA:{path}" for path in paths)]).strip()
        untrusted = tainted(turn) or turn.scope.person.role != "owner"
        await self.services[Inbox].submit(
            Incoming(session=chat.key, sender=turn.message.sender, text=text, origin="delivered", untrusted=untrusted)
        )
        if chat.address is None:
            return Output("It is in the console. A terminal shows only your reply, so give any paths there too.")
        return Output(f"It is in the outbox for {_name(chat)}.")

    async def _here(self, turn: Turn) -> str:
        """A job that belongs to no conversation writes where its result goes."""
        key = root_key(turn.scope.session.key)
        if key == identity_prefix(LOCAL_OWNER):
            return await self.services[Database].write(self.services[Inbox].owners_session)
        return key

    async def _find(self, to: str, turn: Turn) -> Session:
        db, configured = self.services[Database], self.services[Settings].config.channels
        if not to:
            return await sessions.get(db, await self._here(turn))
        chats = [
            s
            for s in await sessions.on_platforms(db)
            if s.address and s.address.channel in configured and CHILD not in s.key
        ]
        if found := next((chat for chat in chats if to in (chat.key, _name(chat))), None):
            return found
        may_see = turn.scope.person.role == "owner" and turn.scope.session.situation != "group"
        known = "".join(f"\n{_name(chat)} ({chat.situation})" for chat in chats[:30] if may_see)
        raise NotFound(f"{to} is not a known chat. Someone there must write to Mudbug first.{known}")


def _name(chat: Session) -> str:
    identity, situation = chat_of(chat.key)
    return f"{chat.address.channel}:{chat.address.chat}" if chat.address and situation == "group" else identity


def _hand_over(ours: Folder, theirs: Folder, path: str) -> str:
    if ours.root == theirs.root:
        return describe(ours, path).path
    theirs.root.mkdir(parents=True, exist_ok=True)
    return store_upload(theirs, PurePath(path).name, ours.read(path)).path


def tools(services: Services) -> list[Tool[Any]]:
    messenger = Messenger(services)
    return [
        Tool(
            name="message",
            description="Send a message or files to this chat, or to another known chat or group.",
            keywords="send tell notify forward attach file 发消息 发送 通知 转告 告诉 发文件 群",
            arguments=Message,
            effect="send",
            run=messenger.send,
            stakes=messenger.stakes,
            summary=lambda message: " ".join([message.to or "here", *message.files]),
        )
    ]
