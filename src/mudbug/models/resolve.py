"""From a model's name, or from none, to a provider and a model."""

import dataclasses
from contextlib import suppress

import aiohttp
import msgspec
from msgspec.structs import asdict, replace

from mudbug import plugins
from mudbug.config.live import Settings
from mudbug.config.problems import suggest
from mudbug.core.errors import ModelError, TooLarge
from mudbug.core.language import say
from mudbug.models.facts import look_up
from mudbug.models.target import Provider, Target
from mudbug.net import answer, bearer, proxy_for

LOCAL_SERVERS = ("ollama", "llamacpp")


class _Listed(msgspec.Struct):
    id: str


class _Listing(msgspec.Struct):
    data: list[_Listed]


class Resolver:
    def __init__(self, settings: Settings, http: aiohttp.ClientSession) -> None:
        self._settings = settings
        self._http = http
        self._targets: dict[str | None, Target] = {}
        settings.on_change(self._targets.clear)

    def providers(self) -> dict[str, Provider]:
        """The installed rows, overlaid with the config's, each with its key."""
        rows: dict[str, Provider] = {}
        for point in plugins.registered("providers").values():
            rows |= point.load()
        if host := self._settings.variables.get("OLLAMA_HOST"):
            rows["ollama"] = replace(rows["ollama"], base_url=_ollama_url(host))
        for name, section in self._settings.config.providers.items():
            given = {key: value for key, value in asdict(section).items() if value is not None}
            rows[name] = replace(rows.get(name, Provider(title=name)), **given)
        return {name: replace(row, api_key=row.api_key or self._key(row)) for name, row in rows.items()}

    async def resolve(self, name: str | None) -> Target:
        if name not in self._targets:
            wanted = name or self._settings.config.model
            self._targets[name] = await (self._named(wanted) if wanted else self.discover())
        return self._targets[name]

    async def describe(self, name: str | None) -> str:
        try:
            return (await self.resolve(name)).name
        except ModelError as error:
            return f"none: {error}"

    async def unchosen(self) -> bool:
        """Whether it would fall to the built-in model, which nobody has asked for."""
        return not self._settings.config.model and (await self.describe(None)).startswith("builtin/")

    async def discover(self) -> Target:
        """With no model set: a provider that is configured or has a key, a local server, the built-in model."""
        providers = self.providers()
        for name in [*self._settings.config.providers, *providers]:
            provider = providers[name]
            if provider.api_key or (provider.model and provider.base_url and not provider.key_variables):
                return await self._named(name)
        for name in [
            *(n for n in self._settings.config.providers if not providers[n].key_variables),
            *LOCAL_SERVERS,
        ]:
            with suppress(ModelError):
                return await self._named(name)
        return await self._named("builtin")

    async def _named(self, name: str) -> Target:
        """A direct `provider/model`, then an alias, then a provider."""
        providers, aliases, followed = self.providers(), self._settings.config.aliases, set()
        while name in aliases and name not in followed and not ("/" in name and name.split("/")[0] in providers):
            followed.add(name)
            name = aliases[name]
        provider_name, _, model = name.partition("/")
        provider = providers.get(provider_name)
        if provider is None:
            hint = suggest(provider_name, [*providers, *aliases])
            raise ModelError(
                "invalid",
                say(
                    f"No provider or alias is called {provider_name}. {hint}",
                    f"没有名为 {provider_name} 的服务商或别名。{hint}",
                ),
            )
        if provider.key_variables and not provider.api_key:
            variable, file = provider.key_variables[0], self._settings.home.env
            raise ModelError(
                "key",
                say(
                    f"There is no key for {provider_name}: set {variable} in {file}.",
                    f"还没有 {provider_name} 的密钥：请在 {file} 中设置 {variable}。",
                ),
            )
        if not provider.base_url and provider.api != "builtin":
            raise ModelError(
                "invalid",
                say(
                    f"{provider_name} has no address: set providers.{provider_name}.base_url.",
                    f"{provider_name} 还没有地址：请设置 providers.{provider_name}.base_url。",
                ),
            )
        model = model or provider.model or await self._served(provider_name, provider)
        facts = look_up(f"{provider_name}/{model}")
        priced = dataclasses.replace(facts, tiers=((0, provider.prices),)) if provider.prices else facts
        return Target(provider_name, replace(provider, base_url=provider.base_url.rstrip("/")), model, priced)

    async def _served(self, name: str, provider: Provider) -> str:
        """The first chat model that the server lists."""
        with suppress(aiohttp.ClientError, TimeoutError, TooLarge, msgspec.DecodeError, StopIteration):
            async with self._http.get(
                f"{provider.base_url.rstrip('/')}/models",
                headers=bearer(provider.api_key),
                proxy=proxy_for(provider.base_url),
                timeout=aiohttp.ClientTimeout(total=2),
            ) as response:
                listing = msgspec.json.decode(await answer(response), type=_Listing)
            return next(model.id for model in listing.data if "embed" not in model.id)
        raise ModelError(
            "invalid",
            say(
                f"{name} lists no model at {provider.base_url}: start it, or name one as {name}/MODEL.",
                f"{name} 在 {provider.base_url} 没有列出任何模型：请先启动它，或写成 {name}/模型名。",
            ),
        )

    def _key(self, provider: Provider) -> str:
        return next(filter(None, map(self._settings.variables.get, provider.key_variables)), "").strip()


def _ollama_url(host: str) -> str:
    """OLLAMA_HOST is written as Ollama takes it: the scheme and the port may be left out."""
    address = host if "://" in host else f"http://{host}{'' if ':' in host else ':11434'}"
    return f"{address.replace('//0.0.0.0', '//127.0.0.1').rstrip('/')}/v1"
