import asyncio
import subprocess

import aiohttp
import pytest
from aiohttp.test_utils import TestServer

from mudbug.arena.protocol import Limits
from mudbug.arena.server import Arena
from tests.harness import MUDBUG, PATIENCE


class Client:
    def __init__(self, socket):
        self.socket = socket

    async def send(self, type, **fields):
        await self.socket.send_json({"type": type, **fields})

    async def next(self, *types):
        while (frame := await self.socket.receive_json(timeout=PATIENCE))["type"] not in types and types:
            pass
        return frame

    async def ask(self, type, answer, **fields):
        await self.send(type, **fields)
        return await self.next(answer)

    async def say(self, text, **fields):
        return await self.ask("CHAT_MESSAGE", "MESSAGE_ACK", text=text, **fields)

    async def refusal(self, type, **fields):
        return (await self.ask(type, "ERROR", **fields))["code"]

    async def add_lobsters(self, count):
        return [(await self.ask("ADD_AGENT", "AGENT_ADDED"))["agentId"] for _ in range(count)]

    async def lines(self, count):
        return [await self.next("NEW_MESSAGE", "MESSAGE_ACK") for _ in range(count)]


@pytest.fixture
async def http():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield session


@pytest.fixture
def join(http):
    async def join(url, room="pond", **fields):
        client = Client(await http.ws_connect(f"{url}ws/"))
        await client.send("JOIN_SESSION", sessionId=room, **fields)
        client.joined = await client.next()
        client.id = client.joined.get("userId")
        return client

    return join


@pytest.fixture
async def limited():
    """An arena in this process, for limits that the command line does not set."""
    servers = []

    async def start(**limits):
        servers.append(TestServer(Arena(Limits(**{"rate": 1e6, **limits})).app))
        await servers[-1].start_server()
        return str(servers[-1].make_url("/"))

    yield start
    for server in servers:
        await server.close()


async def test_people_and_lobsters_share_one_gapless_order(start_arena, join):
    url = start_arena("--rate-limit", "1000").url
    ann, bob, outsider = await join(url, nickname="Ann"), await join(url), await join(url, "elsewhere")
    assert [member["name"] for member in bob.joined["members"]] == ["Ann", "#2"]
    assert (await ann.next())["userId"] == bob.id
    lobsters = await ann.add_lobsters(2)
    for _ in range(20):
        await asyncio.gather(*(player.send("CHAT_MESSAGE", text="我早知道你会猜我会笑") for player in (ann, bob)))
    seen = [await player.lines(120) for player in (ann, bob)]
    for player, lines in zip((ann, bob), seen, strict=True):
        assert [line["sequenceId"] for line in lines] == list(range(1, 121))
        assert all((line.pop("type") == "MESSAGE_ACK") == (line["sender"] == player.id) for line in lines)
    assert seen[0] == seen[1]
    assert {(line["senderType"], line["intent"], line["depth"]) for line in seen[0][::3]} == {
        ("USER", "COUNTER_PREDICTION", 2)
    }
    assert [line["sender"] for line in seen[0] if line["senderType"] == "AGENT"] == lobsters * 40
    await bob.socket.close()
    assert await ann.next() == {"type": "USER_LEFT", "userId": bob.id}
    await outsider.send("PING")
    assert await outsider.next() == {"type": "PONG"}


async def test_a_class_fits_behind_one_address(start_arena, join):
    url = start_arena().url
    pupils = [await join(url) for _ in range(41)]
    assert len(pupils[-1].joined["members"]) == 41


async def test_a_player_comes_back_with_their_score_and_what_they_missed(limited, join):
    url = await limited(history=300)
    ann, bob = await join(url, nickname="Ann"), await join(url)
    await ann.say("我猜你会笑", to=bob.id, clientId="one")
    await ann.socket.close()
    assert (await bob.say("哈哈"))["verdicts"] == [{"predictor": ann.id, "hit": True, "points": 2, "score": 2}]
    for number in range(248):
        await bob.say(str(number))
    back = await join(url, token=ann.joined["token"], sequenceId=1)
    assert back.id == ann.id
    assert {"id": ann.id, "kind": "USER", "name": "Ann", "score": 2} in back.joined["members"]
    assert back.joined["record"] == {"holder": ann.id, "depth": 1}
    rest = await back.ask("GET_HISTORY", "HISTORY", after=201)
    assert [line["sequenceId"] for line in back.joined["messages"] + rest["messages"]] == list(range(2, 251))
    assert (await back.say("我猜你会笑", clientId="one"))["sequenceId"] == 1
    for number in range(100):
        await bob.say(str(number))
    for asked, expected in [({"before": 54}, [51, 52, 53]), ({"before": 9}, []), ({"limit": 2}, [349, 350]),
                            ({"after": 2**62}, [])]:  # fmt: skip
        page = await back.ask("GET_HISTORY", "HISTORY", **asked)
        assert ([line["sequenceId"] for line in page["messages"]], page["oldest"]) == (expected, 51)


async def test_rejoining_replaces_a_connection_that_is_still_open(limited, join):
    url = await limited(players=1)
    old = await join(url)
    new = await join(url, token=old.joined["token"])
    assert (await old.next())["code"] == "replaced"
    await old.socket.close()
    assert (await new.say("still me"))["sender"] == old.id


async def test_a_duel_can_be_joined_and_a_seat_taken(limited, join):
    ann = await join(await limited(), language="en")
    assert await ann.refusal("START_DUEL") == "need_lobsters"
    first, second = await ann.add_lobsters(2)
    await ann.ask("START_DUEL", "DUEL_STARTED", pace=0.2)
    lines = await ann.lines(3)
    assert [(line["sender"], line["to"]) for line in lines] == [(first, second), (second, first), (first, second)]
    assert lines[0]["lobster"]["strategy"] == "PREDICT"
    assert (await ann.ask("TAKE_SEAT", "MEMBER_CHANGED", agentId=first))["member"]["takenBy"] == ann.id
    assert await ann.refusal("REMOVE_AGENT", agentId=first) == "seat_taken"
    said = await ann.say("I bet you'll laugh")
    assert (said["sender"], said["playedBy"], (await ann.next())["sender"]) == (first, ann.id, second)
    await ann.ask("LEAVE_SEAT", "MEMBER_CHANGED")
    await ann.lines(2)
    await ann.ask("STOP_DUEL", "DUEL_STOPPED")
    await ann.ask("START_DUEL", "DUEL_STARTED")
    await ann.ask("REMOVE_AGENT", "DUEL_STOPPED", agentId=first)


async def test_bad_frames_get_errors_and_take_no_number(limited, join):
    ann = await join(await limited(lobsters=1))
    deep = '{"x":' + "[" * 30000
    for frame in ["", "{", "[]", "null", '{"type":"DANCE"}', '{"type":"CHAT_MESSAGE","text":7}', deep,
                  '{"type":"CHAT_MESSAGE","text":"\\ud800"}', '{"type":"JOIN_SESSION","sessionId":""}']:  # fmt: skip
        await ann.socket.send_str(frame)
        assert (await ann.next())["code"] == "bad_frame"
    await ann.socket.send_bytes(b"{}")
    assert (await ann.next())["code"] == "bad_frame"
    assert await ann.refusal("CHAT_MESSAGE", text=" ") == "empty"
    assert await ann.refusal("CHAT_MESSAGE", text="虾" * 501) == "too_long"
    assert await ann.refusal("CHAT_MESSAGE", text="虾" * 100_000) == "too_long"
    assert await ann.refusal("CHAT_MESSAGE", text="hi", to="nobody") == "not_found"
    assert await ann.refusal("SET_NICKNAME", nickname="n" * 25) == "too_long"
    assert await ann.refusal("ADD_AGENT", personality="crab") == "bad_frame"
    await ann.add_lobsters(1)
    assert await ann.refusal("ADD_AGENT") == "too_many_lobsters"
    assert (await ann.say("虾" * 500))["sequenceId"] == 1


async def test_rooms_players_and_rate_are_limited(start_arena, join):
    url = start_arena("--rate-limit", "0.01", "--max-rooms", "1", "--max-players", "1").url
    ann = await join(url)
    assert await ann.refusal("CHAT_MESSAGE", text="hi") == "rate_limited"
    assert (await join(url)).joined["code"] == "room_full"
    assert (await join(url, "another")).joined["code"] == "too_many_rooms"


async def test_a_reader_that_stalls_is_dropped_and_the_room_plays_on(limited, join):
    url = await limited(unread_bytes=10_000)
    stalled, ann = await join(url), await join(url)
    stalled.socket._conn.transport.pause_reading()
    for _ in range(50_000):
        await ann.send("CHAT_MESSAGE", text="🦞" * 500)
        if (await ann.next())["type"] == "USER_LEFT":
            break
    else:
        pytest.fail("it was never dropped")
    assert await ann.say("still here")


async def test_a_silent_socket_is_pinged_and_its_empty_room_removed(limited, http):
    url = await limited(idle_seconds=0.05, ping_seconds=0.2)
    client = Client(await http.ws_connect(f"{url}ws/", autoping=False))
    assert await client.refusal("CHAT_MESSAGE", text="hi") == "not_joined"
    await client.ask("JOIN_SESSION", "SESSION_JOINED", sessionId="pond")
    assert (await client.socket.receive()).type is aiohttp.WSMsgType.PING
    async with asyncio.timeout(PATIENCE):
        while await (await http.get(f"{url}healthz")).json() != {"rooms": 0, "connections": 0}:
            await asyncio.sleep(0.02)


def mudbug(*arguments):
    return subprocess.run([*MUDBUG, "arena", *arguments], capture_output=True, text=True)


def test_a_port_in_use_is_explained(start_arena):
    done = mudbug("serve", "--port", str(start_arena().port))
    assert done.returncode == 1
    assert "Choose another --port" in done.stderr


def test_a_seed_repeats_a_duel():
    first, again, other = (mudbug("duel", "--seed", seed, "--lang", "en").stdout for seed in "112")
    assert first == again != other
    assert "[counter]" in first
    assert "Score: " in first
