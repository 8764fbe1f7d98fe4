"""Starting Mudbug and its peers on the scripted model, and giving each a turn."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

TOKEN = "bench-token-0123456789abcdef0123456789abcdef"


@dataclass
class Contender:
    folder: Path  # where it is installed
    home: Path
    model_url: str
    port: int

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    async def turn(self, http, session, text, more_headers=()):
        url = f"http://127.0.0.1:{self.port}/v1/chat/completions"
        body = {
            "model": self.package.replace("_", "-"),
            "user": session,
            "messages": [{"role": "user", "content": text}],
        }
        headers = {"Authorization": f"Bearer {TOKEN}", "X-Hermes-Session-Id": session, **dict(more_headers)}
        async with http.post(url, json=body, headers=headers, raise_for_status=True) as reply:
            return (await reply.json())["choices"][0]["message"]["content"]


class Mudbug(Contender):
    package = "mudbug"

    def prepare(self):
        provider = f'base_url = "{self.model_url}"\napi_key = "k"'
        gateway = f'port = {self.port}\ntoken = "{TOKEN}"'
        self.write(".mudbug/config.toml", f'model = "m/big"\n[gateway]\n{gateway}\n[providers.m]\n{provider}')
        return [self.folder / "bin/mudbug", "serve"], {}


class OpenClaw(Contender):
    package = "openclaw"

    def prepare(self):
        model = {"id": "big", "name": "big", "contextWindow": 128000, "maxTokens": 4096}
        provider = {"baseUrl": self.model_url, "apiKey": "k", "api": "openai-completions", "models": [model]}
        endpoints = {"endpoints": {"chatCompletions": {"enabled": True}}}
        config = {
            "models": {"providers": {"m": provider}, "catalogRefresh": {"enabled": False}},
            "agents": {"defaults": {"model": {"primary": "m/big"}}},
            "gateway": {"mode": "local", "auth": {"mode": "token", "token": TOKEN}, "http": endpoints},
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
        }
        self.write(".openclaw/openclaw.json", config)
        return [self.folder / "node_modules/.bin/openclaw", "gateway", "run", "--port", str(self.port)], {}


class Hermes(Contender):
    package = "hermes_agent"

    def prepare(self):
        model = {"provider": "custom", "default": "big", "base_url": self.model_url, "api_key": "k"}
        config = {
            "model": model | {"context_length": 128000},
            "model_catalog": {"enabled": False},
            "security": {"allow_lazy_installs": False, "tirith_enabled": False},
        }
        self.write(".hermes/config.yaml", config)
        self.write(".hermes/models_dev_cache.json", {"m": {"models": {}}})
        server = {"ENABLED": "true", "HOST": "127.0.0.1", "PORT": str(self.port), "KEY": TOKEN}
        return [self.folder / "bin/hermes", "gateway", "run"], {f"API_SERVER_{k}": v for k, v in server.items()}


class Nanobot(Contender):
    package = "nanobot_ai"

    def prepare(self):
        config = {
            "providers": {"custom": {"apiBase": self.model_url, "apiKey": "k"}},
            "agents": {"defaults": {"provider": "custom", "model": "big", "langfuseEnabled": False}},
            "channels": {"websocket": {"enabled": True, "port": self.port, "token": TOKEN}},
            "gateway": {"port": self.port + 100},
        }
        self.write(".nanobot/config.json", config)
        env = {"NANOBOT_TUI_NO_DOWNLOAD": "1", "TIKTOKEN_CACHE_DIR": str(self.folder.parent / "tiktoken")}
        if not Path(env["TIKTOKEN_CACHE_DIR"]).is_dir():
            sys.exit("nanobot would be slowed by failing downloads: put tiktoken's vocabularies in PEERS/tiktoken.")
        return [self.folder / "bin/nanobot", "gateway", "--foreground"], env

    async def turn(self, http, session, text):
        async with http.ws_connect(f"http://127.0.0.1:{self.port}/?client_id=c&token={TOKEN}") as socket:
            await socket.receive()
            await socket.send_json({"type": "message", "chat_id": session, "content": text})
            reply = ""
            while (event := await socket.receive_json())["event"] != "turn_end":
                reply += event["text"] if event["event"] == "delta" else ""
            return reply


CONTENDERS = {"mudbug": Mudbug, "nanobot": Nanobot, "hermes": Hermes, "openclaw": OpenClaw}
