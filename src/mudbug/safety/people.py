"""Who an identity is, and which workspace their turn runs in."""

from pathlib import Path
from urllib.parse import quote

from mudbug.api.safety import AuditEntry, PersonChange, PersonInfo, Standing
from mudbug.config.live import Settings
from mudbug.core.errors import NotFound
from mudbug.core.events import now
from mudbug.core.language import say
from mudbug.core.messages import Situation
from mudbug.core.scope import LOCAL_OWNER, Person, Scope, Session, root_key
from mudbug.store import audit, pairings
from mudbug.store.database import Database

OWNER = Person("owner", "owner")


class People:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def owner_identities(self) -> list[str]:
        return [LOCAL_OWNER, *self._settings.config.people.owner]

    async def identify(self, identity: str) -> Person | None:
        return self.known(identity)

    def known(self, identity: str) -> Person | None:
        """None for someone who is blocked, and for a stranger unless strangers are guests."""
        config = self._settings.config
        if identity in config.people.blocked:
            return None
        if identity in self.owner_identities():
            return OWNER
        channel, _, user = identity.partition(":")
        if user in map(str, config.channels.get(channel, {}).get("allow_from", [])):
            return Person(identity, "member")
        return Person(identity, "guest") if config.people.strangers == "guest" else None

    def may_pair(self, identity: str) -> bool:
        people = self._settings.config.people
        return people.strangers == "pair" and identity not in people.blocked

    def listed(self) -> list[PersonInfo]:
        config = self._settings.config
        members = [f"{name}:{user}" for name, table in config.channels.items() for user in table.get("allow_from", [])]
        roles: dict[str, Standing] = dict.fromkeys(members, "member")
        roles.update(dict.fromkeys(config.people.owner, "owner"))
        roles.update(dict.fromkeys(config.people.blocked, "blocked"))
        return [PersonInfo(identity, role, config.people.granted.get(identity, [])) for identity, role in roles.items()]

    async def decide(self, db: Database, who: str, change: PersonChange, by: str) -> str:
        """Change an identity, or whoever has a pairing code, on the record. Returns the identity."""
        identity = next((p.identity for p in await pairings.waiting(db) if p.code == who.upper()), who)
        self.change(identity, change)
        await pairings.remove(db, identity)
        summary = " ".join([identity, change.role or "granted", *(change.granted or ())])
        await db.write(lambda tx: audit.add(tx, AuditEntry(now(), by, "", "people", summary, "allowed", "ok")))
        return identity

    def change(self, identity: str, change: PersonChange) -> None:
        """People are kept in config.toml, where the owner can read and edit them."""
        from mudbug.config import edit

        config, (channel, _, user) = self._settings.config, identity.partition(":")
        if not user or channel not in config.channels:
            raise NotFound(
                say(
                    f"{identity} is neither a waiting code nor channel:id of a channel that is set up.",
                    f"{identity} 既不是等待中的配对码，也不是已接入渠道的 channel:id。",
                )
            )
        lists = {
            "people.owner": ("owner", identity, config.people.owner),
            "people.blocked": ("blocked", identity, config.people.blocked),
            f"channels.{channel}.allow_from": ("member", user, config.channels[channel].get("allow_from", [])),
        }
        changes: dict[str, object] = {
            key: [other for other in listed if str(other) != name] + [name] * (role == change.role)
            for key, (role, name, listed) in lists.items()
            if change.role and (name in map(str, listed)) != (role == change.role)
        }
        if change.granted is not None:
            granted = config.people.granted | {identity: change.granted}
            changes["people.granted"] = {who: what for who, what in granted.items() if what} or None
        edit.save(self._settings, edit.edited(self._settings, changes))

    async def scope(self, session: Session, identity: str) -> Scope:
        person = await self.identify(identity) or Person(identity, "guest")
        return Scope(session, person, self._workspace(session.key, session.situation, person))

    def owners_workspace(self, session: str, situation: Situation) -> Path:
        return self._workspace(session, situation, OWNER)

    def workspace_of(self, identity: str, session: str, situation: Situation) -> Path:
        return self._workspace(session, situation, self.known(identity) or Person(identity, "guest"))

    def _workspace(self, session: str, situation: Situation, person: Person) -> Path:
        home = self._settings.home.shared
        if situation == "group":
            return home / "groups" / quote(root_key(session), safe="")
        return self._settings.workspace if person == OWNER else home / "people" / quote(person.id, safe="")
