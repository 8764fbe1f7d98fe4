"""`mudbug setup`: choosing the model."""

import asyncio

import aiohttp
import click

from mudbug.config import edit, form
from mudbug.config.live import Settings
from mudbug.core.language import say
from mudbug.home import Home
from mudbug.models.resolve import Resolver
from mudbug.models.target import Provider, Target


@click.command()
def setup() -> None:
    """Choose the model. A running gateway takes it up at once."""
    choose_model(Settings(Home.locate()))


def choose_model(settings: Settings) -> None:
    providers, found = asyncio.run(_survey(settings))
    names = [name for name, row in providers.items() if row.model or name == found.provider_name]
    click.secho(say("Which model should Mudbug use?\n", "小龙虾该用哪个模型？\n"), bold=True)
    for number, name in enumerate(names, 1):
        click.echo(f"{number:>3}. {providers[name].title} {click.style(_remark(providers[name]), dim=True)}")
    other = say("Another provider (any OpenAI-compatible API)", "其他服务商（任何兼容 OpenAI 的接口）")
    click.echo(f"{len(names) + 1:>3}. {other}")
    default = names.index(found.provider_name) + 1
    number = click.prompt(say("\nYour choice", "\n请选择"), default, type=click.IntRange(1, len(names) + 1))
    if number > len(names):
        model = _describe_provider(settings)
    else:
        name = names[number - 1]
        _ask_for_key(settings, providers[name])
        model = found.name if name == found.provider_name else f"{name}/{providers[name].model}"
    edit.save(settings, edit.edited(settings, {"model": model}))
    click.echo(say(f"Using {model}. `mudbug setup` changes it.\n", f"已选用 {model}。`mudbug setup` 可以更换。\n"))


def _describe_provider(settings: Settings) -> str:
    """Saved under the name that the console gives it. Returns its model."""
    address = click.prompt(
        say("Its address, such as http://127.0.0.1:8000/v1", "接口地址，如 http://127.0.0.1:8000/v1")
    )
    asking = say("Its API key, if it has one (hidden as you paste)", "API 密钥，没有则留空（粘贴时不显示）")
    key = click.prompt(asking, "", hide_input=True, show_default=False)
    model = click.prompt(say("The model's name", "模型名称"))
    form.save(settings, {"providers.custom.base_url": address.strip(), "providers.custom.api_key": key.strip() or None})
    return f"custom/{model.strip()}"


def _ask_for_key(settings: Settings, provider: Provider) -> None:
    if provider.key_variables and not provider.api_key:
        key = click.prompt(
            say(
                f"Your {provider.title} API key (hidden as you paste)",
                f"你的 {provider.title} API 密钥（粘贴时不显示）",
            ),
            hide_input=True,
        ).strip()
        edit.save_variable(settings, provider.key_variables[0], key)


async def _survey(settings: Settings) -> tuple[dict[str, Provider], Target]:
    async with aiohttp.ClientSession() as http:
        resolver = Resolver(settings, http)
        return resolver.providers(), await resolver.discover()


def _remark(provider: Provider) -> str:
    if provider.api == "builtin":
        return say(
            "(free and private; a 3 GB download, and slow without a GPU)",
            "（免费且私密；需下载 3 GB，没有 GPU 时较慢）",
        )
    if provider.key_variables:
        return (
            say("(key found)", "（已找到密钥）") if provider.api_key else say("(needs an API key)", "（需要 API 密钥）")
        )
    return f"(at {provider.base_url})"
