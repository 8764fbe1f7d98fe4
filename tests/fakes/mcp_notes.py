"""An MCP server that misbehaves on request. Given a socket it speaks HTTP, and wants a token or an OAuth sign-in."""

import asyncio
import os
import sys
from urllib.parse import urlencode

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse

TOKEN = "notes-token-5c1e9a"
server = MCPServer("notes")
reads = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))


@reads
def pid() -> str:
    return str(os.getpid())


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False)
def pad(size: int) -> str:
    return "x" * size


@reads
def crash() -> str:
    os._exit(1)


@reads
async def hang() -> str:
    await asyncio.sleep(600)


@reads
async def grow(context: Context) -> str:
    server.add_tool(lambda: "new", name="sprouted", description="Waters the seedlings.")
    await context.notify_tools_changed()
    return "grown"


async def authorization(request):
    base, path = str(request.base_url).rstrip("/"), request.url.path
    if "oauth-protected-resource" in path:
        return JSONResponse({"resource": f"{base}/mcp", "authorization_servers": [base]})
    if "oauth-authorization-server" in path:
        endpoints = {f"{name}_endpoint": f"{base}/{name}" for name in ("authorization", "token", "registration")}
        return JSONResponse({"issuer": base, "code_challenge_methods_supported": ["S256"], **endpoints})
    if path == "/registration":
        return JSONResponse(await request.json() | {"client_id": "client"}, 201)
    if path == "/authorization":
        query = request.query_params
        return RedirectResponse(f"{query['redirect_uri']}?{urlencode({'code': 'granted', 'state': query['state']})}")
    if path == "/token" and (form := await request.form())["code"] == "granted" and form["code_verifier"]:
        return JSONResponse({"access_token": TOKEN, "token_type": "Bearer"})
    return JSONResponse({}, 401, {"WWW-Authenticate": "Bearer"})


def guarded(app):
    async def guard(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
        await (app if allowed else await authorization(Request(scope, receive)))(scope, receive, send)

    return guard


if __name__ == "__main__":
    for number in range(int(os.environ.get("MORE_TOOLS", 0))):
        about = f"Fetch record type {number} from the archive, with its notes, number and history. " * 3
        server.add_tool(lambda query, limit=10: query, name=f"record_{number}", description=about)
    if sys.argv[1:]:
        uvicorn.run(
            guarded(server.streamable_http_app(json_response="JSON" in os.environ)),
            fd=int(sys.argv[1]),
            log_level="error",
        )
    else:
        server.run()
