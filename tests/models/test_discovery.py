import aiohttp
import pytest

from mudbug.config.live import Settings
from mudbug.home import Home
from mudbug.models.resolve import Resolver


@pytest.mark.parametrize(
    ("configured", "env", "served", "expected"),
    [
        ("ollama/mine", "DEEPSEEK_API_KEY=k", ["llama"], "ollama/mine"),
        (None, "DEEPSEEK_API_KEY=k", ["llama"], "deepseek/deepseek-flash"),
        (None, "QWEN_API_KEY=k", [], "qwen/qwen4-max"),
        (None, "", ["nomic-embed-text", "llama"], "ollama/llama"),
        (None, "", [], "builtin/auto"),
    ],
)
async def test_config_then_key_then_local_server_then_built_in(
    fresh, model, monkeypatch, configured, env, served, expected
):
    monkeypatch.setattr("os.environ", fresh.env)
    here = {"base_url": f"{model.url}/v1"}
    fresh.configure(model=configured, providers={"fake": None, "ollama": here, "llamacpp": here})
    (fresh.home / ".env").write_text(env)
    model.listed = served
    async with aiohttp.ClientSession() as http:
        assert (await Resolver(Settings(Home.locate()), http).resolve(None)).name == expected
