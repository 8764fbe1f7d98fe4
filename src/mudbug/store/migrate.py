"""The database's format version is the number of migrations that it has had."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mudbug.core.errors import MudbugError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def migrate(db: sqlite3.Connection, path: Path, migrations: list[Path] = MIGRATIONS) -> None:
    """Back up, then migrate in one transaction. Newer data is refused untouched."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > len(migrations):
        raise MudbugError(
            f"{path} has format {version}, and this Mudbug reads up to {len(migrations)}. Upgrade Mudbug."
        )
    if version == len(migrations):
        return
    if version:
        with closing(sqlite3.connect(path.with_suffix(f".v{version}.bak"))) as backup:
            db.backup(backup)
    steps = "\n".join(migration.read_text("utf-8") for migration in migrations[version:])
    try:
        db.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {len(migrations)};\nCOMMIT;")
    finally:
        db.rollback()
