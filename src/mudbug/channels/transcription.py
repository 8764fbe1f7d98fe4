"""Writing a voice note out. It is paid for like a model call: refused past the daily cap, and counted towards it."""

from typing import Any

import aiohttp
import msgspec

from mudbug import net
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.messages import Usage
from mudbug.core.model import Request
from mudbug.core.scope import detached_session
from mudbug.models.target import Provider, Target
from mudbug.plugins import Services
from mudbug.runtime.budget import Budget
from mudbug.safety.people import People

PATIENCE_SECONDS = 120
BYTES_A_SECOND = 2000  # of compressed speech at its smallest, so that a guess errs towards more


async def transcribe(services: Services, sender: str, name: str, data: bytes) -> str:
    voice = services[Settings].config.transcription
    if not voice.base_url:
        raise MudbugError("Voice notes are not set up. The owner sets base_url and model under [transcription].")
    target = Target("transcription", Provider(base_url=voice.base_url, api_key=voice.api_key), voice.model)
    scope = await services[People].scope(detached_session("transcription"), sender)
    request = Request(scope=scope, system="", messages=[], tools=[])
    await services[Budget].check(request, target)
    form = aiohttp.FormData({"model": voice.model})
    form.add_field("file", data, filename=name)
    async with services[aiohttp.ClientSession].post(
        f"{voice.base_url.rstrip('/')}/audio/transcriptions",
        data=form,
        headers=target.bearer,
        proxy=net.proxy_for(voice.base_url),
        timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS),
        raise_for_status=True,
    ) as response:
        answer = msgspec.json.decode(await net.answer(response), type=dict[str, Any])
    usd = 0 if target.free else _seconds(answer, data) / 60 * voice.usd_per_minute
    await services[Budget].record(request, target, Usage(usd=usd))
    return str(answer["text"])


def _seconds(answer: dict[str, Any], data: bytes) -> float:
    told = (answer.get("usage") or {}).get("seconds") or answer.get("duration")
    return float(told or len(data) / BYTES_A_SECOND)
