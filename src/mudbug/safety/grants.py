"""What the owner has allowed for good or for a session: in config.toml, or by answering a question."""

from dataclasses import dataclass
from pathlib import Path

from mudbug.config.live import Settings
from mudbug.core.errors import Forbidden
from mudbug.core.scope import Scope
from mudbug.safety.egress import Reach, domain
from mudbug.store import approvals
from mudbug.store.database import Database


@dataclass
class Grants:
    settings: Settings
    db: Database

    async def held(self, scope: Scope) -> set[str]:
        """Permissions such as "exec", "domain:example.org" and "folder:/data"."""
        sandbox = self.settings.config.sandbox
        held = {f"domain:{domain(name)}" for name in sandbox.domains}
        if scope.person.role == "owner":
            held |= {f"folder:{Path(folder).expanduser().resolve()}" for folder in sandbox.folders}  # noqa: ASYNC240
        return held | await approvals.permissions(self.db, scope.person.id, scope.session.key)

    async def reach(self, scope: Scope, public: bool = False) -> Reach:
        configured = [*map(domain, self.settings.config.sandbox.domains)]
        return Reach(granted=await self._subjects(scope, "domain:"), configured=configured, public=public)

    async def folders(self, scope: Scope) -> list[Path]:
        """A path that has since become a link is dropped, as it no longer leads to what was granted."""
        granted = [] if scope.session.situation == "group" else await self._subjects(scope, "folder:")
        return [path for path in map(Path, granted) if path.resolve() == path and self._may_grant(path)]

    def folder(self, name: str) -> str:
        """The real path of a folder that could be granted."""
        path = Path(name).expanduser().resolve()
        if not name.startswith(("/", "~")) or not self._may_grant(path):
            raise Forbidden(
                f"{name} cannot be granted. Give the full path of a folder that exists, "
                "and neither holds nor is inside Mudbug's home or the workspace."
            )
        return str(path)

    def _may_grant(self, path: Path) -> bool:
        ours = (self.settings.home.root, self.settings.home.shared, self.settings.workspace)
        return path.is_dir() and not any(path.is_relative_to(own) or own.is_relative_to(path) for own in ours)

    async def _subjects(self, scope: Scope, prefix: str) -> list[str]:
        return sorted(name.removeprefix(prefix) for name in await self.held(scope) if name.startswith(prefix))
