import aiohttp
import httpx
import pytest

from tests.harness import TOKEN

OPEN = {"/healthz", "/openapi.json"}


def test_loopback_earns_no_trust(gateway):
    described = gateway.get("/openapi.json")["paths"]
    with httpx.Client(verify=False) as anonymous:
        for path, operations in described.items():
            for method, operation in operations.items():
                if not operation["security"]:
                    assert path in OPEN or not path.startswith(("/api/", "/v1/"))
                    continue
                for headers in ({}, {"X-Forwarded-For": "127.0.0.1"}, {"Authorization": "Bearer wrong"}):
                    response = anonymous.request(method, gateway.url + path, headers=headers)
                    assert (response.status_code, response.json()["error"]["code"]) == (401, "unauthorized"), path
        assert {anonymous.get(gateway.url + path).status_code for path in OPEN} == {200}


def test_there_is_always_a_token(fresh):
    gateway = fresh.configure(gateway={"token": ""}).start()
    token = gateway.cli("config", "get", "gateway.token").stdout.strip()
    assert len(token) >= 32
    assert gateway.url.startswith("http://127.0.0.1:")
    assert gateway.request("GET", "/api/status", headers={"Authorization": "Bearer"}).status_code == 401
    assert gateway.request("GET", "/api/status", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert (gateway.home / "state/token").stat().st_mode & 0o077 == 0


async def test_a_foreign_page_is_refused_at_the_handshake(gateway):
    foreign = [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "rebound.example"}]
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}", "User-Agent": "Mudbug"}) as http:
        for headers in foreign:
            with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
                await http.ws_connect(f"{gateway.url}/api/ws", headers=headers)
            assert refusal.value.status == 403
        for headers in ({}, {"Origin": gateway.url}):
            async with http.ws_connect(f"{gateway.url}/api/ws", headers=headers) as socket:
                assert not socket.closed


def test_bad_requests_get_a_reason(gateway):
    cases = [
        (b"{", 400),
        (b'{"message": 3}', 400),
        (b'{"message": "  "}', 400),
        (b'{"message": "\\ud800"}', 400),
        (b'{"message": "\xff"}', 400),
        (b'{"message": "hi", "x": ' + b"[" * 100_000, 400),
        (b'{"message": "hi", "session": "a\\nb"}', 400),
        (b'{"message": "hi", "attachments": ["../config.toml"]}', 403),
        (b'{"message": "%s"}' % (b"x" * 400_001), 413),
        (b"x" * (26 * 2**20), 413),
    ]
    for body, status in cases:
        response = gateway.request("POST", "/api/chat", content=body)
        assert response.status_code == status, body[:50]
        assert response.json()["error"]["message"]
    assert gateway.request("GET", "/api/sessions/nope/messages").status_code == 404
    assert gateway.request("GET", "/api/nope").json()["error"]["code"] == "not_found"
    assert gateway.request("GET", "/api/sessions?limit=-1").status_code == 400
    assert gateway.get("/api/sessions")["sessions"] == []
