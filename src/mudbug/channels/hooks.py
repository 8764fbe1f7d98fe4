"""For platforms that call us: signed webhooks."""

import asyncio
import hmac

from mudbug.channels.web import S, WebChannel
from mudbug.core.errors import Forbidden


class HookChannel(WebChannel[S]):
    """The platform calls us, so all that can be watched is whether it still takes our credentials."""

    async def listen(self) -> None:
        while True:
            await self.check()
            self.intake.alive()
            await asyncio.sleep(self.intake.patience * 0.8)


def signature(secret: str, signed: bytes) -> str:
    return f"sha256={hmac.new(secret.encode(), signed, 'sha256').hexdigest()}"


def verify(shown: str, expected: str) -> None:
    if not hmac.compare_digest(shown.encode(errors="replace"), expected.encode()):
        raise Forbidden("The signature or token does not match this channel's.")
