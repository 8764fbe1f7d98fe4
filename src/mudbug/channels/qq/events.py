"""What comes in."""

import re

from mudbug.channels.web import Json, tolerant, unreadable
from mudbug.core.channel import Received, RemoteFile

MESSAGES = {"C2C_MESSAGE_CREATE": True, "GROUP_AT_MESSAGE_CREATE": True, "GROUP_MESSAGE_CREATE": False}  # to us?


@tolerant
def message(kind: str, event: Json) -> Received | None:
    if kind not in MESSAGES:
        return None
    author, mentions = event["author"], event.get("mentions") or []
    user = author.get("user_openid") or author["member_openid"]
    named = {who.get("member_openid") or who.get("id"): who for who in mentions}
    names = {
        id: "" if who.get("is_you") else f"@{who.get('nickname') or who.get('username')}" for id, who in named.items()
    }
    text = re.sub(r"<@!?(\w+)>", lambda found: names.get(found[1], found[0]), event.get("content") or "")
    attachments = event.get("attachments") or []
    spoken = [one["asr_refer_text"] for one in attachments if one.get("asr_refer_text")]  # QQ's own transcription
    scene = dict(entry.split("=", 1) for entry in (event.get("message_scene") or {}).get("ext") or [] if "=" in entry)
    return Received(
        id=event["id"],
        user=user,
        chat=event.get("group_openid") or user,
        text="\n".join([text, *spoken]).strip() or (unreadable("card") if event.get("ark_data") else ""),
        user_name=author.get("username") or "",
        group=bool(event.get("group_openid")),
        addressed=MESSAGES[kind] or any(who.get("is_you") for who in mentions),
        mentions=[id for id, name in names.items() if id and name],
        reply_to=scene.get("ref_msg_idx"),
        quoted="\n".join(element.get("content") or "" for element in event.get("msg_elements") or []),
        files=[_file(one) for one in attachments if not one.get("asr_refer_text")],
        bot=bool(author.get("bot")),
    )


def _file(attachment: Json) -> RemoteFile:
    url = attachment.get("voice_wav_url") or attachment["url"]
    name = "voice.wav" if attachment.get("voice_wav_url") else attachment.get("filename") or "file"
    voice = attachment.get("content_type") == "voice"
    return RemoteFile(url if "://" in url else f"https://{url.lstrip('/')}", name, voice)
