"""From the text of config.toml and .env to checked settings."""

import io
import ipaddress
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from mudbug import plugins
from mudbug.config.problems import BadKey, Key, closest, convert, line_of, suggest
from mudbug.config.schema import Config
from mudbug.core.errors import MudbugError
from mudbug.core.language import say
from mudbug.home import Home

MAX_DEPTH = 32
TOO_DEEP = f"Settings nest up to {MAX_DEPTH} deep, and none needs so many. Remove the one that goes deeper."
# Looked for before parsing, as tomllib is quadratic in the parts of a key.
_DEEP_KEY = re.compile(r"""(?<![\w-])(?:(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+') *+\. *+){%d}""" % MAX_DEPTH)  # noqa: UP031
_REFERENCE = re.compile(r"\$(\$?)\{(\w+)\}")


class ConfigError(MudbugError):
    code = "bad_config"


@dataclass(frozen=True)
class Source:
    toml: str
    env: str


@dataclass(frozen=True)
class Parsed:
    source: Source
    config: Config
    variables: Mapping[str, str]  # the environment, then .env
    workspace: Path


def parse(source: Source, home: Home, generated_token: str) -> Parsed:
    variables = _dotenv(source.env, home.env) | {name: value for name, value in os.environ.items() if value}
    variables["MUDBUG_TOKEN"] = variables.get("MUDBUG_TOKEN") or generated_token
    if _DEEP_KEY.search(source.toml):
        raise ConfigError(f"{home.config}: {TOO_DEEP}")
    try:
        config = convert(_expand(tomllib.loads(source.toml), variables, ()), Config)
        config.gateway.token = config.gateway.token or variables["MUDBUG_TOKEN"]
        _check(config, home)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{home.config}: {error}. {_syntax_hint(error, source.toml)}") from None
    except BadKey as error:
        line = line_of(error.key, source.toml)
        raise ConfigError(
            say(f"{home.config}, line {line}: {error}", f"{home.config}，第 {line} 行：{error}")
        ) from None
    except RecursionError:
        raise ConfigError(f"{home.config}: {TOO_DEEP}") from None
    return Parsed(source, config, variables, workspace_path(config, home))


def workspace_path(config: Config, home: Home) -> Path:
    volume = Path(config.cluster.volume if config.cluster.database_url else "").expanduser()
    return (home.root / volume / Path(config.workspace).expanduser()).resolve()


def volume_path(config: Config, home: Home) -> Path | None:
    if not config.cluster.database_url:
        return None
    if config.cluster.volume:
        return (home.root / Path(config.cluster.volume).expanduser()).resolve()
    workspace = workspace_path(config, home)
    return None if workspace.is_relative_to(home.root) else workspace.with_name(f"{workspace.name}.shared")


def _syntax_hint(error: Exception, text: str) -> str:
    place = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("[“”‘’＝，［］【】\u3000\u00a0]", line):
        return say(
            "That line has a curly quote or a full-width character where TOML needs the plain one.",
            "这一行有中文引号或全角字符，TOML 只认半角的。",
        )
    if "\\" in line:
        return say("Put a value with backslashes in 'single quotes'.", "含反斜杠的值请放在 '单引号' 里。")
    return say(
        'A setting is written key = "value", once in its table.', '设置要写成 key = "value"，且在同一个表里只写一次。'
    )


def _dotenv(text: str, path: Path) -> dict[str, str]:
    if not text:
        return {}
    from dotenv.parser import parse_stream

    bindings = list(parse_stream(io.StringIO(text)))
    for binding in bindings:
        if binding.error or (binding.key and (binding.value is None or not binding.key.isascii())):
            written = binding.original.string
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise ConfigError(
                say(
                    f"{path}, line {line}: write one NAME=value on each line.",
                    f"{path}，第 {line} 行：每行请只写一个 NAME=value。",
                )
            )
    return {binding.key: binding.value for binding in bindings if binding.key and binding.value is not None}


def _expand(value: Any, variables: Mapping[str, str], key: Key) -> Any:
    def substitute(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if name not in variables:
            raise BadKey(
                key,
                say(
                    f"${{{name}}} is not set. Add {name}=… to the .env beside this file.",
                    f"${{{name}}} 未设置。请在同目录的 .env 中加上 {name}=…",
                ),
            )
        return variables[name]

    if len(key) > MAX_DEPTH:
        raise BadKey(key[:1], TOO_DEEP)
    match value:
        case str():
            return _REFERENCE.sub(substitute, value)
        case list():
            return [_expand(item, variables, key) for item in value]
        case dict():
            return {name: _expand(item, variables, (*key, name)) for name, item in value.items()}
    return value


def _check(config: Config, home: Home) -> None:
    if config.timezone is not None:
        _check_zone(config.timezone)
    _check_heartbeat(config)
    _check_proxies(config.gateway.trusted_proxies)
    if config.cluster.database_url and not config.cluster.redis_url.startswith(("redis://", "rediss://", "unix://")):
        raise BadKey(("cluster", "redis_url"), "a node needs one, such as redis://127.0.0.1:6379.")
    if config.hooks.token and config.hooks.token == config.gateway.token:
        raise BadKey(("hooks", "token"), "it must differ from gateway.token, which would give callers everything.")
    workspace, roots = workspace_path(config, home), (home.root, volume_path(config, home) or home.root)
    if any(root.is_relative_to(workspace) or workspace.is_relative_to(root / "state") for root in roots):
        raise BadKey(("workspace",), "tools could reach Mudbug's keys from there. Name a folder of its own.")
    for name, provider in config.providers.items():
        if provider.api is not None:
            _installed("protocols", provider.api, ("providers", name, "api"))
    for name, table in config.channels.items():
        convert(table, _installed("channels", name, ("channels", name)).load().Settings, ("channels", name))


def _check_heartbeat(config: Config) -> None:
    try:
        if 0 < config.heartbeat.interval.total_seconds() < 1:
            raise MudbugError("it cannot be less than a second.")
    except MudbugError as error:
        raise BadKey(("heartbeat", "every"), str(error)) from None


def _check_proxies(networks: list[str]) -> None:
    for network in networks:
        try:
            ipaddress.ip_network(network)
        except ValueError:
            raise BadKey(("gateway", "trusted_proxies"), f"write {network!r} like 127.0.0.1 or 10.0.0.0/24.") from None


def _check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = closest(name, available_timezones()) or say(
            "Write it like Asia/Shanghai.", "请写成 Asia/Shanghai 这样的形式。"
        )
        raise BadKey(("timezone",), say(f"{name!r} is not a time zone. {hint}", f"{name!r} 不是时区。{hint}")) from None


def _installed(kind: str, name: str, key: Key) -> Any:
    points = plugins.registered(kind)
    if name not in points:
        raise BadKey(
            key,
            say(
                f"{name!r} is not among the installed {kind}. {suggest(name, points)}",
                f"已安装的 {kind} 中没有 {name!r}。{suggest(name, points)}",
            ),
        )
    return points[name]
