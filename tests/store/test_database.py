import asyncio
import sqlite3
from contextlib import closing

import pytest

from mudbug.core.errors import SessionLost
from mudbug.core.events import UserMessage
from mudbug.core.messages import Incoming
from mudbug.store import events, sessions
from mudbug.store.database import Database
from mudbug.store.migrate import MIGRATIONS, migrate
from mudbug.store.sqlite import SQLite


def test_migrations_are_numbered_without_gaps():
    assert [int(migration.name[:3]) for migration in MIGRATIONS] == list(range(1, len(MIGRATIONS) + 1))


def test_a_migration_backs_up_first_and_is_all_or_nothing(tmp_path):
    steps = ["CREATE TABLE a (x); INSERT INTO a VALUES (1);", "UPDATE a SET x = 2;", "SELECT nonsense;"]
    files = [tmp_path / f"{n}.sql" for n in range(3)]
    for file, step in zip(files, steps, strict=True):
        file.write_text(step)
    path = tmp_path / "data.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        migrate(db, path, files[:1])
        with pytest.raises(sqlite3.OperationalError):
            migrate(db, path, files)
        assert db.execute("SELECT x, user_version FROM a, pragma_user_version").fetchall() == [(1, 1)]
        migrate(db, path, files[:2])
        assert db.execute("SELECT x, user_version FROM a, pragma_user_version").fetchall() == [(2, 2)]
    with closing(sqlite3.connect(tmp_path / "data.v1.bak")) as backup:
        assert backup.execute("SELECT x FROM a").fetchall() == [(1,)]


def test_newer_data_is_refused_untouched(gateway):
    gateway.stop()
    path = gateway.home / "state/mudbug.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    assert "has format 999" in gateway.cli("serve", ok=False).stderr
    assert path.read_bytes() == before


async def test_a_writer_that_lost_its_session_fails_alone(tmp_path):
    with closing(SQLite(tmp_path / "data.db")) as engine:
        db = Database(engine)
        await db.write(lambda tx: sessions.touch(tx, Incoming(session="s", sender="a:1", text="hi")))
        old, new = [await db.write(lambda tx: sessions.take(tx, "s")) for _ in range(2)]

        def append(session, text):
            return db.write(lambda tx: events.append(tx, "s", [UserMessage(text=text)], session.writer))

        lost, kept = await asyncio.gather(append(old, "stale"), append(new, "fresh"), return_exceptions=True)
        assert isinstance(lost, SessionLost)
        assert kept is None
        assert [(event.seq, event.text) for event in await events.after(db, "s", 0, 10)] == [(1, "fresh")]


async def test_a_scan_holds_up_no_read(tmp_path):
    counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000000) SELECT MAX(i) FROM n"
    with closing(SQLite(tmp_path / "mudbug.db")) as engine:
        reads = [asyncio.create_task(read) for read in (engine.scan(counting), engine.read("SELECT 1"))]
        assert [await first for first in asyncio.as_completed(reads)] == [[(1,)], [(3_000_000,)]]
