"""Moving a single machine's home into a cluster. Its own database and files are left as they are."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from psycopg import sql

from mudbug.cluster.connection import Connection
from mudbug.cluster.schema import WRITE_LOCK
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError
from mudbug.store.migrate import migrate

FOLDERS = ("people", "groups", "state/history.git", "state/unseen")


def refuse_if_unmoved(settings: Settings, db: Connection) -> None:
    """Once a cluster has conversations of its own, a home's can no longer be moved in."""
    if not settings.home.database.exists() or db.run("SELECT 1 FROM sessions LIMIT 1"):
        return
    with closing(sqlite3.connect(settings.home.database)) as source:
        if source.execute("SELECT 1 FROM sessions LIMIT 1").fetchall():
            raise MudbugError("This home has conversations that the cluster lacks. First run: mudbug cluster migrate")


def move_in(settings: Settings, db: Connection) -> dict[str, int]:
    """All or nothing. Returns how many rows each table has, on both sides."""
    home = settings.home
    if not home.database.exists():
        raise MudbugError(f"There is nothing to move: {home.database} does not exist. `mudbug serve` starts a node.")
    with closing(sqlite3.connect(home.database, isolation_level=None)) as source, db.raw.transaction():
        migrate(source, home.database)
        db.run("SELECT pg_advisory_xact_lock(?)", [WRITE_LOCK])
        if db.run("SELECT 1 FROM sessions LIMIT 1") or db.run("SELECT 1 FROM cluster_nodes WHERE alive"):
            raise Conflict("The cluster has conversations or running nodes already. Move into an empty database.")
        tables = [name for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1")]
        counts = {table: _copy_table(source, db, table) for table in tables if not table.startswith("sqlite_")}
        folders = {home.root / name: home.shared / name for name in FOLDERS}
        folders[(home.root / Path(settings.config.workspace).expanduser()).resolve()] = settings.workspace
        for here, there in folders.items():
            _copy_folder(here, there)
    return counts


def _copy_table(source: sqlite3.Connection, db: Connection, table: str) -> int:
    rows = source.execute(f'SELECT * FROM "{table}"')
    columns = [column for column, *_ in rows.description]
    db.run(f'DELETE FROM "{table}"')
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
        sql.Identifier(table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with db.raw.cursor().copy(statement) as copy:
        for row in rows:
            copy.write_row([value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in row])
    for column in columns:
        if (sequence := db.run("SELECT pg_get_serial_sequence(?, ?)", [table, column])[0][0]) is not None:
            db.run(f'SELECT setval(?, COALESCE(MAX("{column}"), 0) + 1, false) FROM "{table}"', [sequence])
    count = f'SELECT COUNT(*) FROM "{table}"'
    expected: int = source.execute(count).fetchone()[0]
    if (found := db.run(count)[0][0]) != expected:
        raise MudbugError(f"{table} has {expected} rows here but {found} in the cluster, so nothing was moved.")
    return expected


def _copy_folder(here: Path, there: Path) -> None:
    """Through a folder beside it, so that a copy which was cut short is never taken for a whole one."""
    if here == there or not here.exists():
        return
    draft = there.with_name(f"{there.name}.moving")
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(here, draft, symlinks=True)
    if there.exists():
        there.rename(there.with_name(f"{there.name}.before-{there.stat().st_mtime_ns}"))
    draft.rename(there)
