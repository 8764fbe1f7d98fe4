"""The owner's skills."""

from mudbug.api.skills import GrantRequest, Installation, InstallRequest, NewSkill, SkillDetail, SkillList, Switch
from mudbug.server.routing import Call, Routes
from mudbug.skills.manager import Manager

routes = Routes()


@routes("GET", "/api/skills")
async def skills(call: Call) -> SkillList:
    """Every skill, usable or not."""
    return SkillList([entry.info for entry in call[Manager].listing().entries.values()])


@routes("POST", "/api/skills", status=201)
async def create(call: Call, body: NewSkill) -> SkillDetail:
    """Write a new skill into the workspace."""
    return await call[Manager].detail(await call[Manager].create(body))


@routes("POST", "/api/skills/install")
async def install(call: Call, body: InstallRequest) -> Installation:
    """Preview a skill. Sent again with the preview's hash, install exactly those files."""
    return await call[Manager].install(body)


@routes("GET", "/api/skills/{id}")
async def show(call: Call, id: str) -> SkillDetail:
    """Its instructions, its files, anything suspicious in them, and what it has been granted."""
    return await call[Manager].detail(call[Manager].listing().find(id))


@routes("DELETE", "/api/skills/{id}")
async def remove(call: Call, id: str) -> SkillList:
    """Delete its folder. The workspace's history can bring it back."""
    await call[Manager].remove(call[Manager].listing().find(id))
    return await skills(call)


@routes("POST", "/api/skills/{id}/grant")
async def grant(call: Call, id: str, body: GrantRequest) -> SkillDetail:
    """Set the variables and domains that its scripts get, until its files change. Empty lists revoke."""
    await call[Manager].grant(call[Manager].listing().find(id), body)
    return await show(call, id)


@routes("POST", "/api/skills/{id}/enabled")
async def switch(call: Call, id: str, body: Switch) -> SkillList:
    """Turn it on or off, through `skills.enabled`."""
    call[Manager].switch(call[Manager].listing().find(id), body.enabled)
    return await skills(call)
