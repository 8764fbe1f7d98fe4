"""MCP servers and plugins."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field


class McpTool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool = False
    open_world: bool = True


class Offer(Struct):
    """What a server had when it last ran."""

    tools: list[McpTool]
    resources: bool


class McpServerInfo(Struct):
    name: str
    target: Annotated[str, Meta(description="Its command line or URL, without secrets.")]
    state: Literal["running", "idle", "failed", "disabled"]
    error: str | None
    tools: list[McpTool]


class McpServers(Struct):
    servers: list[McpServerInfo]


class AddServers(Struct):
    """The JSON that other MCP clients use."""

    servers: dict[str, dict[str, Any]] = field(name="mcpServers")


class Delivery(Struct):
    session: str
    text: Annotated[str, Meta(min_length=1)]


class PluginInfo(Struct):
    package: str
    version: str
    provides: list[str]
    errors: list[str]


class Plugins(Struct):
    plugins: list[PluginInfo]
