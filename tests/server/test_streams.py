import json

import aiohttp
from openapi_spec_validator import validate

from tests.fakes.model import held
from tests.harness import TOKEN, wait_for


def ending(event):
    return event["type"] == "turn_ended"


def test_openapi_is_valid(gateway):
    document = gateway.get("/openapi.json")
    validate(document)
    assert {"/api/chat", "/api/sessions/{key}/events", "/v1/chat/completions"} <= document["paths"].keys()


def test_sse_resumes_after_the_last_event_id(gateway):
    first = gateway.ended(gateway.send("one"))
    gateway.ask("two")
    resumed = gateway.restart().events("main", ending, headers={"Last-Event-ID": str(first["seq"])})
    assert [event["type"] for event in resumed] == ["user", "assistant", "turn_ended"]
    assert [event["seq"] for event in resumed] == [first["seq"] + n for n in (1, 2, 3)]


def test_joining_in_mid_reply_gets_all_of_it_once(gateway, model):
    model.script(step := held("A reply in several pieces"))
    gateway.send("go")
    gateway.events("main", lambda event: event.get("text") == "eces")
    events = gateway.events("main", lambda event: step.hold.set() or ending(event))
    assert "".join(event["text"] for event in events if event["type"] == "text_delta") == step.text


def test_any_session_name_round_trips(gateway):
    name = "工作/2027 ?#%{x}"
    gateway.ask("你好，世界", name)
    (session,) = gateway.get("/api/sessions")["sessions"]
    assert (session["key"], session["title"]) == (f"local:owner:{name}", "你好，世界")
    assert gateway.replies(session["key"]) == gateway.replies(name) == ["Echo: 你好，世界"]


async def test_the_websocket_carries_files_and_events(gateway, model):
    content = bytes(range(256)) * 1000
    async with (
        aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
        http.ws_connect(f"{gateway.url}/api/ws") as socket,
    ):
        await socket.send_str("nonsense")
        assert (await socket.receive_json())["type"] == "error"
        await socket.send_bytes('{"name": "../../数据.bin"}\n'.encode() + content)
        path = (await socket.receive_json())["attachment"]["path"]
        assert (gateway.workspace / path).read_bytes() == content
        await socket.send_json({"type": "chat", "message": "look", "attachments": [path]})
        frames = [await socket.receive_json()]
        while not ending(frames[-1]):
            frames.append(await socket.receive_json())
        assert (frames[0]["type"], frames[-1]["reply"]) == ("accepted", "Echo: look")
        await socket.send_json({"type": "download", "path": path})
        header, _, data = (await socket.receive_bytes()).partition(b"\n")
        assert (json.loads(header)["name"], data) == (path, content)
    assert path in wait_for(lambda: model.requests)[0]["messages"][-1]["content"]
