"""`mudbug config`."""

import click
import msgspec

from mudbug.cli.output import echo, echo_json, json_option
from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.config.parse import ConfigError
from mudbug.core.language import say
from mudbug.home import Home


@click.group()
def config() -> None:
    """Read, change and check config.toml. A running gateway follows within a second."""


@config.command()
@click.argument("key")
@json_option
def get(key: str, as_json: bool) -> None:
    """Print the value in force for KEY, such as lanes.main."""
    value = edit.lookup(Settings(Home.locate()), key)
    if as_json or isinstance(value, dict):
        return echo_json(value)
    return echo(value if isinstance(value, str) else msgspec.json.encode(value).decode())


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value")
def set_(key: str, value: str) -> None:
    """Set KEY to VALUE, if the result is valid. Comments are kept."""
    settings = Settings(Home.locate(), strict=False)
    edit.save(settings, edit.edited_as_typed(settings, key, value))


@config.command()
@click.argument("key")
def unset(key: str) -> None:
    """Remove KEY, so that its default applies."""
    settings = Settings(Home.locate(), strict=False)
    edit.save(settings, edit.edited(settings, {key: None}))


@config.command()
def check() -> None:
    """Say what is wrong with config.toml or .env, if anything is."""
    settings = Settings(Home.locate())
    if settings.error:
        raise ConfigError(settings.error)
    echo(say(f"{settings.home.config} is fine.", f"{settings.home.config} 没有问题。"))
