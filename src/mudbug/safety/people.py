"""Who an identity is, and which workspace their turn runs in."""

from pathlib import Path
from urllib.parse import quote

from mudbug.config.live import Settings
from mudbug.core.messages import Situation
from mudbug.core.scope import LOCAL_OWNER, Person, Scope, Session

OWNER = Person("owner", "owner")


class People:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def owner_identities(self) -> list[str]:
        return [LOCAL_OWNER, *self._settings.config.people.owner]

    async def identify(self, identity: str) -> Person | None:
        """None for a stranger, or someone who is blocked."""
        config = self._settings.config
        if identity in config.people.blocked:
            return None
        if identity in self.owner_identities():
            return OWNER
        channel, _, user = identity.partition(":")
        if user in map(str, config.channels.get(channel, {}).get("allow_from", [])):
            return Person(identity, "member")
        return None

    async def scope(self, session: Session, identity: str) -> Scope:
        person = await self.identify(identity) or Person(identity, "guest")
        return Scope(session, person, self._workspace(session.key, session.situation, person))

    def owners_workspace(self, session: str, situation: Situation) -> Path:
        return self._workspace(session, situation, OWNER)

    def _workspace(self, session: str, situation: Situation, person: Person) -> Path:
        home = self._settings.home.root
        if situation == "group":
            return home / "groups" / quote(session, safe="")
        return self._settings.workspace if person == OWNER else home / "people" / quote(person.id, safe="")
