"""The adapter for the made-up platform in tests/fakes/pigeon.py, installed as a plugin is."""

from mudbug.channels.markup import MARKDOWN
from mudbug.channels.web import WebChannel
from mudbug.config.schema import ChannelSettings
from mudbug.core.channel import Capabilities, Guide, Received


class Pigeon(WebChannel):
    Settings = ChannelSettings
    capabilities = Capabilities(markup=MARKDOWN, max_length=100)
    guide = Guide(title="Pigeon", steps=[("Open the loft.", "打开鸽舍。")])

    async def check(self):
        return "pigeon"

    async def listen(self):
        offset = await self.intake.cursor() or "0"
        self.intake.alive()
        while True:
            updates = (await self.request("GET", f"{self.base}/updates", params={"offset": offset})).check().json
            offset = str(int(offset) + len(updates))
            await self.intake.accept([Received(**update) for update in updates], offset)

    async def send(self, part):
        (await self.request("POST", f"{self.base}/send", json={"chat": part.address.chat, "text": part.text})).check()
        return ""
