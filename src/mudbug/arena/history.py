"""A room's latest messages, numbered without gaps."""

from collections import deque
from itertools import islice

from mudbug.arena.protocol import NewMessage


class History:
    def __init__(self, kept: int) -> None:
        self._messages: deque[NewMessage] = deque(maxlen=kept)
        self.latest = 0

    @property
    def oldest(self) -> int:
        return self.latest - len(self._messages) + 1

    def add(self, message: NewMessage) -> None:
        self._messages.append(message)
        self.latest = message.sequence_id

    def page(self, before: int | None, after: int | None, limit: int) -> list[NewMessage]:
        """The first messages after `after`, or without it the last ones before `before`."""
        end = self.latest + 1 if before is None else min(before, self.latest + 1)
        start = max(self.oldest, end - limit if after is None else min(after + 1, end))
        return list(islice(self._messages, start - self.oldest, max(0, min(end, start + limit) - self.oldest)))

    def sent_before(self, player_id: str, client_id: str) -> NewMessage | None:
        alike = (message for message in reversed(self._messages) if message.client_id == client_id)
        return next((message for message in alike if player_id in (message.sender, message.played_by)), None)
