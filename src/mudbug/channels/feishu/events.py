"""What comes in, from the long connection or from a chat's history."""

import json
import re

from mudbug.channels.web import Json, tolerant, unreadable
from mudbug.core.channel import Received, RemoteFile

FILES = {"audio": "voice.ogg", "media": "video.mp4", "file": "file"}


@tolerant
def of_socket(payload: bytes, me: str) -> Received | None:
    body = json.loads(payload)
    header, event = body.get("header", {}), body.get("event", {})
    if header.get("event_type") == "im.message.receive_v1":
        return _message(event["message"], event["sender"], me)
    if header.get("event_type") != "card.action.trigger":
        return None
    value = event["action"]["value"]
    return Received(
        id=header["event_id"],
        user=event["operator"]["open_id"],
        chat=event["context"]["open_chat_id"],
        text=value["command"],
        group=value["group"],
        addressed=True,
        pressed=True,
    )


@tolerant
def of_history(item: Json, chat_type: str, me: str) -> Received | None:
    if item.get("deleted") or item["sender"]["sender_type"] != "user":
        return None
    named = [who | {"id": {"open_id": who["id"]}} for who in item.get("mentions") or []]
    as_event = {"chat_type": chat_type, "message_type": item["msg_type"], "mentions": named, **item["body"]}
    return _message(item | as_event, item["sender"] | {"sender_id": {"open_id": item["sender"]["id"]}}, me)


def _message(message: Json, sender: Json, me: str) -> Received | None:
    if sender["sender_type"] != "user":
        return None
    text, files = _contents(message)
    named = {who["key"]: who for who in message.get("mentions") or []}
    ids = [who["id"]["open_id"] for who in named.values()]
    names = {key: "" if who["id"]["open_id"] == me else f"@{who['name']}" for key, who in named.items()}
    thread = message.get("thread_id") or ""
    return Received(
        id=message["message_id"],
        user=sender["sender_id"]["open_id"],
        chat=message["chat_id"],
        text=re.sub(r"@_user_\d+", lambda found: names.get(found[0], found[0]), text).strip(),
        group=message["chat_type"] != "p2p",
        thread=(message.get("root_id") or message["message_id"]) if thread else None,  # one replies to its root
        addressed=me in ids,
        mentions=[id for id in ids if id != me],
        reply_to=message.get("parent_id") or None,
        files=files,
        position=f"{message['chat_type']}:{message['create_time']}:{thread}",
    )


def _contents(message: Json) -> tuple[str, list[RemoteFile]]:
    kind, resources = message["message_type"], f"{message['message_id']}/resources"
    if kind not in ("text", "post", "image", *FILES):
        return unreadable(kind), []
    content = json.loads(message["content"])
    if kind in FILES:
        name = content.get("file_name", FILES[kind])
        return "", [RemoteFile(f"{resources}/{content['file_key']}?type=file", name, kind == "audio")]
    rows = _rows(content) if kind == "post" else [[content]]
    keys = [element["image_key"] for row in rows for element in row if "image_key" in element]
    text = "\n".join("".join(map(_written, row)) for row in rows)
    return text, [RemoteFile(f"{resources}/{key}?type=image", "photo.jpg") for key in keys]


def _rows(post: Json) -> list[list[Json]]:
    if "content" not in post and "content_v2" not in post:  # it is under its language
        post = next(iter(post.values()))
    return [[{"text": post.get("title") or ""}], *(post.get("content") or post.get("content_v2") or [])]


def _written(element: Json) -> str:
    if element.get("tag") == "at":
        return str(element["user_id"] if element["user_id"].startswith("@_") else f"@{element.get('user_name')}")
    text, address = element.get("text", ""), element.get("href")
    return f"{text} ({address})" if address and address != text else str(text)
