"""One room. Nothing in it awaits, so every player sees everything in the same order."""

import asyncio
import secrets
import time
from collections import Counter
from itertools import count

from msgspec.structs import astuple

from mudbug.arena import protocol as frames
from mudbug.arena.agent import PERSONALITIES, ClawAgent, Reply
from mudbug.arena.broadcast import Broadcast
from mudbug.arena.connection import Connection
from mudbug.arena.history import History
from mudbug.arena.judge import Scoreboard
from mudbug.arena.parser import Reading, parse
from mudbug.arena.phrasing import phrasebook
from mudbug.arena.protocol import MAX_TEXT, PAGE, Limits, NewMessage, Refused, Tagged
from mudbug.arena.seats import Lobster, Player, nickname

MAX_ABSENT = 200  # players who may still come back as themselves


class Room:
    def __init__(self, name: str, limits: Limits) -> None:
        self.name, self._limits = name, limits
        self.empty_since: float | None = time.monotonic()
        self._epoch = secrets.token_hex(4)
        self._numbers = count(1)
        self._present: dict[str, Player] = {}  # by id
        self._absent: dict[str, Player] = {}  # by token, the longest gone first
        self._lobsters: dict[str, Lobster] = {}
        self._board = Scoreboard()
        self._history = History(limits.history)
        self._duel: asyncio.Task[None] | None = None
        self._out = Broadcast(self._present.values())

    # People

    def join(self, request: frames.JoinSession, connection: Connection) -> Player:
        name = nickname(request.nickname)
        player = next((player for player in self._present.values() if player.token == request.token), None)
        if not player and len(self._present) >= self._limits.players:
            raise Refused("room_full", f"This room has its {self._limits.players} players. Join another.")
        self._out.flush()
        if player and player.connection:
            player.connection.close(frames.Error("replaced", "You joined from somewhere else. Play on there."))
        player = player or self._absent.pop(request.token or "", None) or self._new_player()
        player.name, player.language = name or player.name, request.language or player.language
        player.connection, self._present[player.id], self.empty_since = connection, player, None
        # A sequenceId means nothing to a room that has been made anew since.
        after = request.sequence_id if request.token in (None, player.token) else None
        members: list[Player | Lobster] = [*self._present.values(), *self._lobsters.values()]
        joined = frames.SessionJoined(
            self.name, self._epoch, player.id, player.token, [self._describe(member) for member in members],
            self._history.latest, self._history.page(None, after, PAGE), self._history.oldest,
            self._duel is not None, self._board.record,
        )  # fmt: skip
        self._out.send(frames.UserJoined(player.id, self._describe(player)), instead=(player, joined))
        return player

    def leave(self, player: Player) -> None:
        self._out.flush()
        player.connection, self._absent[player.token] = None, self._present.pop(player.id)
        self.leave_seat(player)
        self._out.send(frames.UserLeft(player.id))
        if len(self._absent) > MAX_ABSENT:
            self._board.forget(self._absent.pop(next(iter(self._absent))).id)
        if not self._present:
            self.empty_since = time.monotonic()
            self.stop_duel()

    def rename(self, player: Player, typed: str) -> None:
        player.name = nickname(typed) or player.name
        self._out.send(frames.MemberChanged(self._describe(player)))

    def _new_player(self) -> Player:
        number = next(self._numbers)
        return Player(f"user-{number}", f"#{number}")

    # Lobsters

    def add_lobster(self, player: Player, personality: str | None) -> None:
        if len(self._lobsters) >= self._limits.lobsters:
            raise Refused("too_many_lobsters", f"A room holds {self._limits.lobsters} lobsters. Remove one first.")
        kinds = Counter(lobster.agent.personality for lobster in self._lobsters.values())
        try:
            agent = ClawAgent(None, personality or min(PERSONALITIES, key=kinds.__getitem__), player.language)
        except ValueError as error:
            raise Refused("bad_frame", str(error)) from None
        name = phrasebook(player.language)[f"name_{agent.personality}"][0]
        taken = {lobster.name for lobster in self._lobsters.values()}
        name = next(free for n in count(1) if (free := f"{name} {n}" if n > 1 else name) not in taken)
        lobster = Lobster(f"lobster-{next(self._numbers)}", name, agent)
        self._lobsters[lobster.id] = lobster
        self._out.send(frames.AgentAdded(lobster.id, self._describe(lobster)))

    def remove_lobster(self, agent_id: str) -> None:
        del self._lobsters[self._free_lobster(agent_id).id]
        self._board.forget(agent_id)
        self._out.send(frames.AgentRemoved(agent_id))
        if len(self._lobsters) < 2:
            self.stop_duel()

    def take_seat(self, player: Player, agent_id: str) -> None:
        lobster = self._free_lobster(agent_id)
        self.leave_seat(player)
        lobster.taken_by = player
        self._out.send(frames.MemberChanged(self._describe(lobster)))

    def leave_seat(self, player: Player) -> None:
        if lobster := self._seat_of(player):
            lobster.taken_by = None
            self._out.send(frames.MemberChanged(self._describe(lobster)))

    def _seat_of(self, player: Player) -> Lobster | None:
        return next((lobster for lobster in self._lobsters.values() if lobster.taken_by is player), None)

    def _free_lobster(self, agent_id: str) -> Lobster:
        if agent_id not in self._lobsters:
            raise Refused("not_found", "No lobster in this room has that agentId. Take one from the members.")
        if self._lobsters[agent_id].taken_by:
            raise Refused("seat_taken", "Somebody is playing that lobster. Wait until they leave its seat.")
        return self._lobsters[agent_id]

    def _free_lobsters(self) -> list[Lobster]:
        return [lobster for lobster in self._lobsters.values() if not lobster.taken_by]

    # Talk

    def chat(self, player: Player, request: frames.ChatMessage) -> None:
        text, seat = request.text.strip(), self._seat_of(player) or player
        if not text:
            raise Refused("empty", "The message is empty. Say something.")
        if len(text) > MAX_TEXT:
            raise Refused("too_long", f"A message has at most {MAX_TEXT} characters. Shorten it.")
        if request.client_id and (earlier := self._history.sent_before(player.id, request.client_id)):
            self.tell(player, frames.MessageAck(*astuple(earlier)))
            return
        if request.to and (request.to == seat.id or request.to not in self._present.keys() | self._lobsters):
            raise Refused("not_found", "Nobody else in this room has that id. Take `to` from the members.")
        line = parse(text)
        message = self._record(seat, text, line, request.to)
        message.client_id, message.played_by = request.client_id, None if seat is player else player.id
        self._out.send(message, instead=(player, frames.MessageAck(*astuple(message))))
        for lobster in self._free_lobsters():
            lobster.agent.language = player.language
            reply = lobster.agent.reply(line, seat.id, overheard=request.to not in (None, lobster.id))
            self._lobster_says(lobster, reply, seat.id)

    def history(self, player: Player, request: frames.GetHistory) -> None:
        page = self._history.page(request.before, request.after, request.limit)
        self.tell(player, frames.History(page, self._history.oldest))

    def _lobster_says(self, lobster: Lobster, reply: Reply, to: str) -> Reading:
        line = reply.reading
        message = self._record(lobster, reply.text, line, to)
        message.lobster = lobster.state
        self._out.send(message)
        return line

    def _record(self, seat: Player | Lobster, text: str, line: Reading, to: str | None) -> NewMessage:
        verdicts = self._board.hear(seat.id, line, to)
        message = NewMessage(
            self._history.latest + 1, seat.id, "USER", seat.name, text, line.intent, line.depth, to, line.tree, verdicts
        )
        if isinstance(seat, Lobster):
            message.sender_type, message.personality = "AGENT", seat.agent.personality
        self._history.add(message)
        return message

    # Duels

    def start_duel(self, player: Player, pace: float) -> None:
        if len(self._lobsters) < 2:
            raise Refused("need_lobsters", "A duel takes two lobsters. Add another.")
        if self._duel:
            raise Refused("duel_running", "A duel is already on. Join in, or stop it first.")
        for lobster in self._lobsters.values():
            lobster.agent.language = player.language
        self._duel = asyncio.create_task(self._run_duel(pace))
        self._out.send(frames.DuelStarted())

    def stop_duel(self) -> None:
        if self._duel:
            self._duel.cancel()
            self._duel = None
            self._out.send(frames.DuelStopped())

    async def _run_duel(self, pace: float) -> None:
        """Each lobster answers the one before it. While fewer than two are free, it waits for the people."""
        last: tuple[Lobster, Reading] | None = None
        for turn in range(self._limits.duel_lines):
            if len(free := self._free_lobsters()) > 1:
                speaker, listener = free[turn % len(free)], free[(turn + 1) % len(free)]
                if last and last[0] in free and last[0] is not speaker:
                    listener, reply = last[0], speaker.agent.reply(last[1], last[0].id)
                else:
                    reply = speaker.agent.open(listener.id)
                last = speaker, self._lobster_says(speaker, reply, listener.id)
            await asyncio.sleep(pace)
        self.stop_duel()

    def tell(self, player: Player, frame: Tagged) -> None:
        self._out.send(None, instead=(player, frame))

    def _describe(self, member: Player | Lobster) -> frames.Member:
        return member.describe(self._board.scores[member.id])
