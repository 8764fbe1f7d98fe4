import json
import sqlite3
import sys
from contextlib import closing

import pytest

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class OpenClawFolder:
    """Shaped like those that bench/openclaw_import.py has the real program make."""

    def __init__(self, gateway):
        self.gateway = gateway
        self.root = gateway.home.parent / ".openclaw"
        self.write("openclaw.json", {})

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def table(self, database, table, columns, rows):
        (self.root / database).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.root / database)) as db, db:
            db.execute(f"CREATE TABLE {table} ({columns})")
            db.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(columns.split(',')))})", rows)

    def conversations_in_files(self, conversations, agent="main"):
        index = {key: {"sessionId": f"s{n}"} for n, key in enumerate(conversations)}
        self.write(f"agents/{agent}/sessions/sessions.json", index)
        for n, entries in enumerate(conversations.values()):
            self.write(f"agents/{agent}/sessions/s{n}.jsonl", "".join(json.dumps(entry) + "\n" for entry in entries))

    def conversations_in_database(self, conversations):
        database = "agents/main/agent/openclaw-agent.sqlite"
        nodes = [(key, key, "{}") for key in conversations]
        self.table(database, "session_nodes", "session_key, current_session_id, entry_json", nodes)
        rows = [
            (key, seq, json.dumps(entry), None)
            if seq % 2
            else (key, seq, None, zstd.compress(json.dumps(entry).encode()))
            for key, entries in conversations.items()
            for seq, entry in enumerate(entries)
        ]
        self.table(database, "transcript_events", "session_id, seq, event_json, event_zstd", rows)

    def move_in(self, *options):
        """The account, as {(kind, status): {id: note}}."""
        account = {}
        for item in json.loads(self.gateway.cli("import", "openclaw", "--json", *options).stdout):
            account.setdefault((item["kind"], item["status"]), {})[item["id"]] = item["note"]
        return account

    def snapshot(self):
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in self.root.rglob("*")}


@pytest.fixture
def theirs(fresh):
    return OpenClawFolder(fresh)
