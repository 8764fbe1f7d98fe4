"""What comes in. A client's history holds messages in the same form as its events."""

import html
import re

from mudbug.channels.web import Json, tolerant, unreadable
from mudbug.core.channel import Received, RemoteFile

FILES = {"image": "photo.jpg", "record": "voice.mp3", "video": "video.mp4", "file": "file"}
UNSPOKEN = ("at", "reply", *FILES)


@tolerant
def message(event: Json) -> Received:
    segments = event["message"] if isinstance(event["message"], list) else _segments(event["message"])
    me, group, sender = str(event["self_id"]), event["message_type"] == "group", event.get("sender") or {}
    named = [str(segment["data"]["qq"]) for segment in segments if segment["type"] == "at"]
    return Received(
        id=str(event["message_id"]),
        user=str(event["user_id"]),
        chat=str(event["group_id" if group else "user_id"]),
        text="".join(_words(segment) for segment in segments if segment["type"] not in UNSPOKEN).strip(),
        user_name=sender.get("card") or sender.get("nickname") or "",
        group=group,
        addressed=me in named,
        mentions=[user for user in named if user != me],
        reply_to=next((str(segment["data"]["id"]) for segment in segments if segment["type"] == "reply"), None),
        files=[_file(segment["type"], segment["data"]) for segment in segments if segment["type"] in FILES],
        bot=str(event["user_id"]) == me,
        position=event["message_type"],
    )


def _words(segment: Json) -> str:
    kind = segment["type"]
    return str(segment["data"]["text"]) if kind == "text" else "[emoji]" if kind == "face" else unreadable(kind)


def _file(kind: str, data: Json) -> RemoteFile:
    """Its reference is its address, if it has one, and after a space the client's own name for it."""
    url = data["url"] if re.fullmatch(r"https?://\S+", data.get("url") or "") else ""
    name = (data.get("file_name") or data.get("file")) if kind == "file" else None
    return RemoteFile(f"{url} {data.get('file_id') or data.get('file')}", name or FILES[kind], kind == "record")


def _segments(text: str) -> list[Json]:
    """For a client that is set to report messages as strings."""
    segments: list[Json] = []
    for index, piece in enumerate(re.split(r"\[CQ:([^\]]*)\]", text)):
        kind, *pairs = piece.split(",") if index % 2 else ("text", f"text={piece}")
        data = {name: html.unescape(value) for name, _, value in (pair.partition("=") for pair in pairs)}
        segments.append({"type": kind, "data": data})
    return segments
