"""The adapter for the made-up platform in tests/fakes/pigeon.py, installed as a plugin is."""

import aiohttp

from mudbug.config.schema import ChannelSettings
from mudbug.core.channel import Capabilities, Received, Undeliverable


class Pigeon:
    Settings = ChannelSettings
    capabilities = Capabilities(max_length=100)

    def __init__(self, settings, services):
        self.base = settings.api_base
        self.http = services[aiohttp.ClientSession]

    async def listen(self, intake):
        offset = await intake.cursor() or "0"
        while True:
            async with self.http.get(f"{self.base}/updates", params={"offset": offset}) as response:
                updates = await response.json()
            offset = str(int(offset) + len(updates))
            await intake.accept([Received(**update) for update in updates], offset)

    async def send(self, part):
        async with self.http.post(f"{self.base}/send", json={"chat": part.address.chat, "text": part.text}) as response:
            if response.status == 403:
                raise Undeliverable("The chat is closed.")
            response.raise_for_status()
