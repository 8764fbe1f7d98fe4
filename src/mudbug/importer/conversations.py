"""Finding conversations, in JSONL files and in SQLite, and storing them."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from mudbug.core.errors import MudbugError
from mudbug.core.events import TurnEnded, UserMessage
from mudbug.core.messages import Incoming
from mudbug.core.scope import session_key
from mudbug.files import read_path, too_large
from mudbug.importer.places import Place, Places
from mudbug.importer.plan import Plan
from mudbug.importer.source import MAX_RECORD_BYTES, Source, read_json
from mudbug.importer.transcripts import Converter, Entry, active_branch
from mudbug.safety.secrets import Secrets
from mudbug.store import events, imported, said, sessions
from mudbug.store.database import Transaction

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Windows = Callable[[], list[list[Entry]]]  # a session's transcripts, oldest first: each /new began another


@dataclass
class Conversations:
    source: Source
    places: Places
    plan: Plan
    secrets: Secrets
    memory_of: Callable[[Place], str]  # the name of the workspace whose search finds what was said there

    def move(self, agent: str) -> None:
        found = {session[0]: session for session in [*self._in_files(agent), *self._in_database(agent)]}
        for key, entry, windows in found.values():
            if self.plan.is_new("conversation", key):
                with self.plan.trying("conversation", key):
                    self._move(key, agent, entry, windows)

    def _move(self, key: str, agent: str, entry: dict[str, Any] | None, windows: Windows) -> None:
        """An archive has no entry to say whose it was, so it is kept but enters nobody's memory."""
        archive = Place(session_key(f"openclaw-{agent}-{key.partition('/')[2][:8]}"))
        place = archive if entry is None else self.places.of_session(agent, key, entry)
        messages = sum(isinstance(event, UserMessage) for event in _convert(windows, place).events)
        if not messages:
            raise MudbugError("it has no messages")
        self.plan.move("conversation", key, partial(self._store, place, windows, entry is not None))

    def _store(self, place: Place, windows: Windows, searchable: bool, tx: Transaction) -> None:
        converted = _convert(windows, place)
        while imported.session_exists(tx, place.session):  # the user has begun their own there
            place = replace(place, session=f"{place.session}-openclaw")
        first = next(event for event in converted.events if isinstance(event, UserMessage))
        opening = Incoming(
            session=place.session,
            sender=place.identity,
            text=self.secrets.redact(first.text),
            situation=place.situation,
            address=place.address,
        )
        writer = sessions.touch(tx, opening).writer
        for _, run in groupby(map(self.secrets.scrub, converted.events), lambda event: event.turn):
            *body, last = run
            events.append(tx, place.session, body, writer)
            asked = [event for event in body if isinstance(event, UserMessage) and event.origin == "person"]
            if searchable and asked and isinstance(last, TurnEnded):
                said.add(tx, self.memory_of(place), asked, "hearsay" if last.reply else None)
            events.append(tx, place.session, [last], writer)
        events.move_context(tx, place.session, converted.context_from + 1)
        imported.backdate(tx, place.session, first.at, converted.events[-1].at)

    def _in_files(self, agent: str) -> Iterator[tuple[str, dict[str, Any] | None, Windows]]:
        folder = self.source.root / f"agents/{agent}/sessions"
        files = {file for file in folder.glob("*.jsonl*") if file.suffix == ".jsonl" or ".jsonl.reset." in file.name}
        files -= set(folder.glob("*.trajectory.*")) | set(folder.glob("*.zst"))
        with self.plan.trying("conversation", f"{agent}/sessions.json"):
            for key, entry in (
                read_json(folder / "sessions.json").items() if (folder / "sessions.json").exists() else ()
            ):
                file = folder / Path(entry.get("sessionFile") or f"{entry.get('sessionId')}.jsonl").name
                files.discard(file)
                yield key, entry, partial(_read_lines, file)
        yield from ((f"{agent}/{file.name}", None, partial(_read_lines, file)) for file in sorted(files))

    def _in_database(self, agent: str) -> Iterator[tuple[str, dict[str, Any] | None, Windows]]:
        rows = partial(self.source.rows, self.source.agent_database(agent))

        def transcript(id: str) -> list[Entry]:
            stored = rows(
                "SELECT seq, event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq", id
            )
            entries = {seq: json.loads(text or _decompressed(packed)) for seq, text, packed in stored}
            sql = "SELECT event_seq FROM session_transcript_active_events WHERE session_id = ? ORDER BY active_position"
            return [entries[seq] for (seq,) in rows(sql, id)] or active_branch(list(entries.values()))

        def windows(key: str, current: str) -> list[list[Entry]]:
            sql = "SELECT session_id FROM session_windows WHERE session_key = ? AND session_id != ? ORDER BY created_at"
            return [*(transcript(id) for (id,) in rows(sql, key, current)), transcript(current)]

        for key, current, entry in rows("SELECT session_key, current_session_id, entry_json FROM session_nodes"):
            with self.plan.trying("conversation", key):
                yield key, json.loads(entry or "{}"), partial(windows, key, current)


def _convert(windows: Windows, place: Place) -> Converter:
    converter = Converter(place.identity)
    for window in windows():
        converter.reset()
        for entry in window:
            converter.add(entry)
    converter.end_turn()
    return converter


def _read_lines(file: Path) -> list[list[Entry]]:
    entries = []
    for line in read_path(file, MAX_RECORD_BYTES).split(b"\n"):
        with suppress(ValueError, RecursionError):  # a line that a crash cut short
            entries.append(json.loads(line))
    return [active_branch([entry for entry in entries if isinstance(entry, dict)])]


def _decompressed(packed: bytes) -> bytes:
    try:
        with zstd.open(io.BytesIO(packed)) as file:
            data: bytes = file.read(MAX_RECORD_BYTES + 1)
    except (zstd.ZstdError, EOFError) as error:
        raise MudbugError(f"one of its compressed rows cannot be read: {error}") from None
    if len(data) > MAX_RECORD_BYTES:
        raise too_large("One of its rows", MAX_RECORD_BYTES)
    return data
