"""Providers, their keys, and which model is used."""

import json
from collections.abc import Iterator
from typing import Any

from mudbug.core.errors import MudbugError
from mudbug.importer.plan import Plan
from mudbug.importer.settings import Draft
from mudbug.importer.source import Source, at, read_json
from mudbug.models.providers import PROVIDERS

NAMES = {"google": "gemini", "zai": "zhipu", "bigmodel": "zhipu", "volcengine": "doubao", "claude": "anthropic"}
NAMES |= dict.fromkeys(("dashscope", "modelstudio", "alibaba"), "qwen")
APIS = {
    "openai-completions": "openai-chat",
    "openai-responses": "openai-responses",
    "anthropic-messages": "anthropic",
    "ollama": "ollama",
}


class Models:
    def __init__(self, source: Source, draft: Draft, plan: Plan) -> None:
        self._source, self._draft, self._plan = source, draft, plan
        self._known = {*PROVIDERS, *draft.config.providers}

    def move(self) -> None:
        defaults = at(self._source.config, "agents.defaults", {})
        keys = dict(self._profile_keys())
        for name, provider in self._providers().items():
            with self._plan.trying("setting", f"providers.{name}"):
                self._provider(name, provider, keys.pop(name, ""))
        for name, key in keys.items():
            if variables := getattr(PROVIDERS.get(NAMES.get(name, name)), "key_variables", None):
                self._draft.secret(variables[0], key)
            else:
                self._plan.leave("key", name, "Mudbug knows no such provider: describe it under [providers]")
        chosen = (
            self._source.agents[self._source.default_agent].get("model") or defaults.get("model") or self._flat_model()
        )
        self._choose("model", chosen if isinstance(chosen, str) else at(chosen, "primary"))
        self._choose("fallbacks", at(chosen, "fallbacks", []))
        for name, options in at(defaults, "models", {}).items():
            if alias := at(options, "alias", ""):
                self._choose(f"aliases.{alias.replace('.', '-')}", name)

    def name(self, theirs: str) -> str:
        provider, slash, model = self._source.expand(theirs).partition("/")
        ours = provider if provider in self._known else NAMES.get(provider, provider)
        if ours not in self._known:
            raise MudbugError(f"the provider of {theirs} has not been moved: choose another model")
        return ours + slash + model

    def _choose(self, key: str, theirs: str | list[str] | None) -> None:
        with self._plan.trying("setting", key):
            if theirs:
                self._draft.set(key, self.name(theirs) if isinstance(theirs, str) else list(map(self.name, theirs)))

    def _providers(self) -> dict[str, Any]:
        providers: dict[str, Any] = dict(at(self._source.config, "models.providers", {}))
        file = self._source.root / f"agents/{self._source.default_agent}/agent/models.json"
        for name, kept in at(read_json(file) if file.exists() else {}, "providers", {}).items():
            providers[name] = kept | providers.get(name, {})
        if llm := at(self._source.config, "llm", {}):
            flat = {"baseUrl": llm.get("base_url") or llm.get("api_base"), "apiKey": llm.get("api_key")}
            providers[str(llm.get("provider", "custom")).lower()] = flat
        return providers

    def _flat_model(self) -> str | None:
        llm = at(self._source.config, "llm", {})
        return "/".join(filter(None, [str(llm.get("provider", "custom")).lower(), llm.get("model")])) if llm else None

    def _provider(self, theirs: str, provider: dict[str, Any], profile_key: str) -> None:
        name, api = theirs if provider.get("baseUrl") else NAMES.get(theirs, theirs), provider.get("api")
        if api and api not in APIS:
            raise MudbugError(f"Mudbug does not speak {api}")
        if name not in PROVIDERS and not provider.get("baseUrl"):
            raise MudbugError("Mudbug knows no such provider, and it has no base URL")
        key = self._source.expand(provider["apiKey"]) if provider.get("apiKey") else profile_key
        key = self._source.variables.get(key, key)  # it may be only a variable's name
        windows = [model["contextWindow"] for model in provider.get("models", []) if model.get("contextWindow")]
        table = {
            "api": api and APIS[api],
            "base_url": provider.get("baseUrl") and self._source.expand(provider["baseUrl"]),
            "api_key": key and self._draft.secret(f"{name}_API_KEY", key),
            "context_window": min(windows, default=None),
        }
        if self._draft.set(f"providers.{name}", {field: value for field, value in table.items() if value}):
            self._known.add(name)

    def _profile_keys(self) -> Iterator[tuple[str, str]]:
        source, agent = self._source, self._source.default_agent
        file = source.root / f"agents/{agent}/agent/auth-profiles.json"
        shared = "SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'"
        rows = [
            *source.rows(source.shared_database, shared),
            *source.rows(source.agent_database(agent), "SELECT store_json FROM auth_profile_store"),
        ]
        stores: list[Any] = [read_json(file)] if file.exists() else []
        for store in [*stores, *(json.loads(text) for (text,) in rows)]:
            for id, profile in at(store, "profiles", {}).items():
                with self._plan.trying("key", id):
                    if profile["type"] != "api_key":
                        raise MudbugError("it is a subscription's sign-in, and Mudbug takes API keys")
                    yield profile["provider"], source.expand(profile.get("keyRef") or profile["key"])
