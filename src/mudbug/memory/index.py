"""One workspace's search index: SQLite under `cache/`, which can always be built again. Everything here blocks."""

import re
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from mudbug.core.messages import new_id
from mudbug.memory.passages import MAX_PART, Kind, Part, Passage
from mudbug.store.database import to_json
from mudbug.store.sqlite import CACHE_KIB
from mudbug.text import terms

FORMAT = 3  # raise it when the tables, the passages or the terms change
PLACE_BITS = 8  # a passage's id is its part's, then its place in that, so neighbours are found by arithmetic

SCHEMA = f"""
BEGIN;
CREATE TABLE state (key TEXT PRIMARY KEY, value);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp INTEGER, problem TEXT);
CREATE TABLE parts (id INTEGER PRIMARY KEY AUTOINCREMENT, path, digest, line, day, size);
CREATE INDEX parts_by_path ON parts (path);
CREATE TABLE passages (id INTEGER PRIMARY KEY, line, kind, text, terms, label, context);
CREATE VIRTUAL TABLE postings USING fts5 (terms, content='', detail=none, columnsize=0, tokenize='ascii');
CREATE TABLE counts (term TEXT PRIMARY KEY, passages INTEGER) WITHOUT ROWID;
CREATE TABLE vectors (seq INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER UNIQUE, vector BLOB, tokens BLOB);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

CONVERSATION = "conversation:"  # then the session's key; the "line" is the message's seq

# "我是谁" shares no word with "我叫张三", so both are given this term.
ABOUT_ME = "0aboutme"
_INTRODUCTION = re.compile(
    r"我叫|叫我|我姓|我的名字|我是一?[名个位]|我住在|我在.{1,12}(工作|上班)|用户(叫|是|名)"
    r"|\b(my name is|call me|i(['’]m| am) an? (?!bit|little)|i work (as|at|for|in)|i live in|user['’]s name)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"([^:：。.!?\n]{1,40})[:：]")


class PartInfo(NamedTuple):
    path: str
    line: int
    day: int | None  # an ordinal
    size: int


class Row(NamedTuple):
    id: int
    line: int  # from the part's first
    kind: Kind
    text: str
    terms: str
    label: str  # the terms ahead of a colon: a speaker, or a field's name
    context: str


class Index:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._prepare()
        except sqlite3.Error:
            self.db.close()
            raise

    def _prepare(self) -> None:
        self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        self.db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        (found,) = self.db.execute("PRAGMA user_version").fetchone()
        if found == 0:
            self.db.executescript(SCHEMA)
        elif found != FORMAT:
            raise sqlite3.DatabaseError("it is of another version")
        self.state: dict[str, Any] = dict(self.db.execute("SELECT key, value FROM state"))
        self.stamps: dict[str, int] = dict(self.db.execute("SELECT path, stamp FROM files"))
        self.parts = {
            id: PartInfo(*rest) for id, *rest in self.db.execute("SELECT id, path, line, day, size FROM parts")
        }
        self.size = sum(part.size for part in self.parts.values())
        self.noted = sum(part.size for part in self.parts.values() if not part.path.startswith(CONVERSATION))
        (self.embedded,) = self.db.execute("SELECT count(*) FROM vectors").fetchone()
        self._embedded_to = 0
        self._counts: Counter[str] = Counter()

    def counts(self, wanted: Collection[str]) -> dict[str, int]:
        """How many passages hold each of the terms that any does."""
        sql = "SELECT term, passages FROM counts WHERE term IN (SELECT value FROM json_each(?)) AND passages > 0"
        return dict(self.db.execute(sql, [to_json(list(wanted))]))

    def holding(self, term: str, limit: int) -> list[int]:
        """The latest passages with the term."""
        sql = "SELECT json_group_array(rowid) FROM (SELECT rowid FROM postings(?) ORDER BY rowid DESC LIMIT ?)"
        return msgspec.json.decode(self.db.execute(sql, [f'"{term}"', limit]).fetchone()[0], type=list[int])

    def rows(self, ids: Iterable[int]) -> dict[int, Row]:
        sql = "SELECT * FROM passages WHERE id IN (SELECT value FROM json_each(?))"
        return {row[0]: Row(*row) for row in self.db.execute(sql, [to_json(list(ids))])}

    def problems(self) -> list[str]:
        return [problem for (problem,) in self.db.execute("SELECT problem FROM files WHERE problem IS NOT NULL")]

    def replace(self, path: str, parts: Iterable[Part]) -> Iterator[int]:
        """Make these the path's parts. Yields the passages written, so that the caller can pause."""
        old: dict[bytes, list[int]] = {}
        for id, digest in self.db.execute("SELECT id, digest FROM parts WHERE path = ?", [path]).fetchall():
            old.setdefault(digest, []).append(id)
        self.note_file(path, 0)  # so that work cut short is taken up again, whatever the file does meanwhile
        for day, passages in parts:
            first = passages[0].line
            digest = blake2b(
                msgspec.json.encode([day, [(p[0] - first, *p[1:]) for p in passages]]), digest_size=12
            ).digest()
            if old.get(digest):
                self._move(old[digest].pop(), first)
                yield len(passages) // 16 + 1
            else:
                self._extend(self._new_part(path, digest, first, day), passages)
                yield len(passages)
        for id in [id for ids in old.values() for id in ids]:
            yield self._drop(id)

    def append(self, path: str, day: date, passages: list[Passage]) -> None:
        """Add to a conversation, which only ever grows."""
        (id,) = self.db.execute("SELECT max(id) FROM parts WHERE path = ?", [path]).fetchone()
        for start in range(0, len(passages), MAX_PART // 2):
            if id is None or self.parts[id].day != day.toordinal() or self.parts[id].size > MAX_PART // 4:
                id = self._new_part(path, b"", passages[start].line, day)
            self._extend(id, passages[start : start + MAX_PART // 2])

    def unembedded(self, model: str, limit: int) -> list[tuple[int, str, str]]:
        """Each id with its text and that of the passage before. Empty, too, once another model has taken over."""
        sql = """SELECT p.id, p.text, coalesce(b.text, '') FROM passages p LEFT JOIN passages b ON b.id = p.id - 1
                 WHERE p.id > ? AND NOT EXISTS (SELECT 1 FROM vectors v WHERE v.id = p.id) ORDER BY p.id LIMIT ?"""
        if self.state.get("embedder") != model or self.embedded >= self.size:
            return []
        found = list(self.db.execute(sql, [self._embedded_to, limit])) or list(self.db.execute(sql, [0, limit]))
        self._embedded_to = found[-1][0] if found else 0
        return found

    def add_vectors(self, model: str, vectors: list[tuple[int, str, bytes, bytes]]) -> None:
        """An id, its text (as the passage may have gone meanwhile), its vector and those of its tokens."""
        sql = """INSERT OR IGNORE INTO vectors (id, vector, tokens)
                 SELECT id, ?3, ?4 FROM passages WHERE id = ?1 AND text = ?2"""
        if self.state.get("embedder") == model:
            self.embedded += self.db.executemany(sql, vectors).rowcount
            self.commit()

    def clear_vectors(self, model: str | None) -> None:
        self.db.execute("DELETE FROM vectors")
        self.embedded = 0
        self.set("embedder", model)
        self.set("epoch", new_id())
        self.commit()

    def sample(self, count: int) -> list[str]:
        return [text for (text,) in self.db.execute("SELECT text FROM passages ORDER BY random() LIMIT ?", [count])]

    def paths_holding(self, text: str) -> list[str]:
        found = self.db.execute("SELECT id FROM passages WHERE instr(lower(text), lower(?))", [text])
        return sorted({self.parts[id >> PLACE_BITS].path for (id,) in found})

    def check(self) -> None:
        self.db.execute("INSERT INTO postings (postings) VALUES ('integrity-check')")
        self.commit()
        if (verdict := self.db.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)

    def scrub(self) -> None:
        """Leave no trace of deleted passages in the file."""
        self.db.execute("INSERT INTO postings (postings) VALUES ('optimize')")
        self.commit()
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def note_file(self, path: str, stamp: int | None, problem: str | None = None) -> None:
        if stamp is None:
            self.db.execute("DELETE FROM files WHERE path = ?", [path])
            self.stamps.pop(path, None)
        else:
            self.db.execute("REPLACE INTO files VALUES (?, ?, ?)", [path, stamp, problem])
            self.stamps[path] = stamp

    def set(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO state VALUES (?, ?)", [key, value])
        self.state[key] = value

    def commit(self) -> None:
        sql = "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET passages = passages + excluded.passages"
        self.db.executemany(sql, sorted(item for item in self._counts.items() if item[1]))
        gone = [(term,) for term, change in self._counts.items() if change < 0]
        self.db.executemany("DELETE FROM counts WHERE term = ? AND passages = 0", gone)
        self._counts.clear()
        self.db.commit()

    def _new_part(self, path: str, digest: bytes, line: int, day: date | None) -> int:
        part = PartInfo(path, line, day.toordinal() if day else None, 0)
        id = self.db.execute(
            "INSERT INTO parts (digest, path, line, day, size) VALUES (?, ?, ?, ?, ?)", [digest, *part]
        ).lastrowid
        assert id
        self.parts[id] = part
        return id

    def _move(self, id: int, line: int) -> None:
        if self.parts[id].line != line:
            self.db.execute("UPDATE parts SET line = ? WHERE id = ?", [line, id])
            self.parts[id] = self.parts[id]._replace(line=line)

    def _extend(self, id: int, passages: list[Passage]) -> None:
        part = self.parts[id]
        rows = [_row(at, p, part.line) for at, p in enumerate(passages, (id << PLACE_BITS) + part.size)]
        self.db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        self.db.executemany("INSERT INTO postings (rowid, terms) VALUES (?, ?)", self._counted(rows, 1))
        self.db.execute("UPDATE parts SET size = size + ? WHERE id = ?", [len(rows), id])
        self.parts[id] = part._replace(size=part.size + len(rows))
        self.noted += 0 if part.path.startswith(CONVERSATION) else len(rows)

    def _drop(self, id: int) -> int:
        part = self.parts.pop(id)
        self.noted -= 0 if part.path.startswith(CONVERSATION) else part.size
        ids = range(id << PLACE_BITS, (id << PLACE_BITS) + part.size)
        sql = "INSERT INTO postings (postings, rowid, terms) VALUES ('delete', ?, ?)"
        self.db.executemany(sql, self._counted(list(self.rows(ids).values()), -1))
        self.db.execute("DELETE FROM passages WHERE id >= ? AND id < ?", [ids.start, ids.stop])
        self.embedded -= self.db.execute("DELETE FROM vectors WHERE id >= ? AND id < ?", [ids.start, ids.stop]).rowcount
        self.db.execute("DELETE FROM parts WHERE id = ?", [id])
        return len(ids)

    def _counted(self, rows: list[Row], sign: int) -> list[tuple[int, str]]:
        postings = [(row.id, f"{row.terms} {row.context}") for row in rows]
        for _, text in postings:
            (self._counts.update if sign > 0 else self._counts.subtract)(set(text.split()))
        self.size += sign * len(rows)
        return postings


def _row(id: int, passage: Passage, first_line: int) -> Row:
    own = terms(passage.text) + [ABOUT_ME] * bool(
        passage.kind in ("note", "said") and _INTRODUCTION.search(passage.text)
    )
    label = _LABEL.match(passage.text)
    context = [term for term in terms(passage.context) if not term.isdigit()]
    joined = (" ".join(some) for some in (own, terms(label[1]) if label else [], context))
    return Row(id, passage.line - first_line, passage.kind, passage.text, *joined)
