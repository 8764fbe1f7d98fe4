"""The shared volume: the settings that all nodes keep there, and one change to it at a time."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import psycopg

from mudbug.cluster.connection import Connection, down
from mudbug.cluster.outage import outlast
from mudbug.cluster.schema import FILES_LOCK
from mudbug.core.errors import Conflict, DatabaseDown
from mudbug.core.messages import new_id
from mudbug.files import Editor, write_new
from mudbug.home import Home

T = TypeVar("T")


def share_settings(home: Home) -> None:
    """Make config.toml and .env links to the volume's, so that whoever is barred on one node is barred on all."""
    for own in (home.config, home.env):
        shared = home.shared / "state" / own.name
        if own.resolve() == shared:
            continue
        written = own.read_bytes() if own.exists() else b""
        write_new(shared, written)
        if written and written != shared.read_bytes():
            raise Conflict(
                f"{own} differs from the cluster's. Use that one, with a ${{VARIABLE}} for whatever differs between "
                f"nodes: ln -sf {shared} {own}"
            )
        link = own.with_name(f".mudbug-{new_id()}.link")
        link.symlink_to(shared)
        link.replace(own)


class SharedEditor(Editor):
    """A file lock would stay with a frozen node. PostgreSQL's does not."""

    def __init__(self, url: str, node: str) -> None:
        super().__init__()
        self._db = Connection(url, node)
        self._node = node

    async def run(self, change: Callable[[], T]) -> T:
        in_thread = super().run
        return await outlast(lambda: in_thread(lambda: self._locked(change)))

    def _locked(self, change: Callable[[], T]) -> T:
        try:
            self._db.query("SELECT pg_advisory_lock(?)", FILES_LOCK)
            if not self._db.run("SELECT 1 FROM cluster_nodes WHERE id = ? AND alive", [self._node]):
                raise DatabaseDown("This node was taken for dead, so it changes no files.")
            return change()
        except psycopg.OperationalError as error:
            raise down(error) from None
        finally:
            with suppress(psycopg.OperationalError):
                self._db.run("SELECT pg_advisory_unlock_all()")
