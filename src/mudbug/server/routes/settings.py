"""Reading and changing the settings, and getting the first model to work."""

import aiohttp
import msgspec

from mudbug.api.console import ModelChoice, SettingsChange, SettingsForm, SetupState
from mudbug.api.safety import AuditEntry
from mudbug.api.usage import ModelTestResult
from mudbug.config import edit, form
from mudbug.config.live import Settings
from mudbug.core.errors import MudbugError
from mudbug.core.events import now
from mudbug.core.scope import LOCAL_OWNER
from mudbug.models.local.client import LocalProtocol
from mudbug.models.resolve import Resolver
from mudbug.safety.secrets import MASK, Secrets
from mudbug.server.routes.models import try_model
from mudbug.server.routing import Call, Routes
from mudbug.store import audit
from mudbug.store.database import Database

routes = Routes()


@routes("GET", "/api/settings")
async def read(call: Call) -> SettingsForm:
    """Every setting, with what the file says of it. A secret says only whether it is set."""
    groups = list(form.groups(call[Settings]))
    for field in (field for group in groups for field in group.fields):
        field.value = call[Secrets].scrub(field.value)  # one may sit in a header or an address
    return SettingsForm(groups)


@routes("PATCH", "/api/settings")
async def change(call: Call, body: SettingsChange) -> SettingsForm:
    """All of the changes or none. They are in force at once."""
    if MASK in msgspec.json.encode(body.changes).decode():
        raise MudbugError(f"{MASK} stands for a secret that is not shown. Type the secret in its place.")
    await _save(call, body.changes)
    return await read(call)


@routes("GET", "/api/setup")
async def setup_state(call: Call) -> SetupState:
    """Whether a model has still to be chosen, and how far the built-in one's download is."""
    return SetupState(await call[Resolver].unchosen(), call[LocalProtocol].progress)


@routes("POST", "/api/setup")
async def choose_model(call: Call, body: ModelChoice) -> ModelTestResult:
    """Try a model, and keep it and its key only if it works. The built-in one is downloaded first."""
    given = {"api_key": body.api_key.strip(), "base_url": body.base_url.strip()}
    changes: dict[str, object] = {f"providers.{body.provider}.{key}": value for key, value in given.items() if value}
    name = f"{body.provider}/{body.model.strip()}".removesuffix("/")
    if body.provider == "builtin":
        await call[LocalProtocol].prepare(body.model or "auto", lambda _: None)
        result = ModelTestResult(model=name, ok=True, calls_tools=not call[LocalProtocol].notice)
    else:
        supposed = call[Settings].supposing(edit.edited(call[Settings], changes))
        result = await try_model(call, Resolver(supposed, call[aiohttp.ClientSession]), name)
    if result.ok:
        await _save(call, changes | {"model": result.model})
    return result


async def _save(call: Call, changes: dict[str, object]) -> None:
    form.save(call[Settings], changes)
    entry = AuditEntry(now(), LOCAL_OWNER, "", "settings", ", ".join(changes), "allowed", "ok")
    await call[Database].write(lambda tx: audit.add(tx, entry))
