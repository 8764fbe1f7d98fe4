"""From the `mcpServers` JSON of other clients to our settings."""

import json
import re
from typing import Any

from mudbug.config import edit
from mudbug.config.live import Settings
from mudbug.core.errors import Conflict, MudbugError
from mudbug.safety.secrets import SECRET_NAME

KEPT = ("command", "args", "env", "cwd", "url", "headers")


def add(settings: Settings, servers: dict[str, dict[str, Any]]) -> list[str]:
    """Returns their names. Secrets go to .env, so that config.toml only names them."""
    tables = {re.sub(r"[^\w-]+", "-", name).strip("-"): _table(name, given) for name, given in servers.items()}
    if taken := [name for name in tables if name in settings.config.mcp]:
        raise Conflict(f"There is a server {taken[0]} already. Remove it first: mudbug mcp remove {taken[0]}")
    changes = {f"mcp.{name}": table for name, table in tables.items()}
    edit.edited(settings, changes)  # so that a bad one leaves .env alone
    for name, table in tables.items():
        for values in (table.get("env", {}), table.get("headers", {})):
            for key in [key for key, value in values.items() if SECRET_NAME.search(key) and "${" not in value]:
                variable = re.sub(r"\W", "_", ascii(f"MCP_{name}_{key}")[1:-1]).upper()
                edit.save_variable(settings, variable, values[key])
                values[key] = f"${{{variable}}}"
    edit.save(settings, edit.edited(settings, changes))
    return list(tables)


def _table(name: str, given: dict[str, Any]) -> dict[str, Any]:
    if given.get("type") == "sse":
        raise MudbugError(f"{name} uses the retired SSE transport. Give its streamable HTTP address, often /mcp.")
    given = {"url": given.get("serverUrl") or given.get("httpUrl")} | given
    table = {key: given[key] for key in KEPT if given.get(key)}
    if isinstance(table.get("env"), dict):
        table["env"] = {key: v if isinstance(v, str) else json.dumps(v) for key, v in table["env"].items()}
    return table | ({"enabled": False} if given.get("disabled") else {})
