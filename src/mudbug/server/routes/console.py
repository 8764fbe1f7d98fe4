"""The console's pages, and signing in to it."""

from pathlib import Path

from aiohttp import web
from msgspec import Struct

from mudbug.api.console import SignInLink
from mudbug.core.errors import NotFound
from mudbug.server.routing import Call, Routes
from mudbug.server.signin import LINK_SECONDS, SignIn

routes = Routes()

PAGES = Path(__file__).parents[2] / "static" / "console"
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'"
)
# What a model wrote runs here: with an origin of its own, and nothing to load or to send to.
FRAME_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
)
FRAME = """<!doctype html><script>
onmessage = ({ source, data }) => { if (source === parent) { document.write(data); document.close() } }
</script>"""


class CodeQuery(Struct):
    code: str = ""


@routes("POST", "/api/signin", status=201)
async def link(call: Call) -> SignInLink:
    """A link that signs one browser in to the console. It works once."""
    return SignInLink(await call[SignIn].link(), LINK_SECONDS)


@routes("DELETE", "/api/signin", status=204)
async def sign_out(call: Call) -> web.Response:
    """End the cookie that this request carries."""
    response = web.Response(status=204)
    await call[SignIn].end(call.request, response)
    return response


@routes("GET", "/signin", status=303, public=True, produces="text/html")
async def sign_in(call: Call, query: CodeQuery) -> web.Response:
    """Trades a link's code for a cookie, and goes to the console."""
    response = web.Response(status=303, headers={"Cache-Control": "no-store"})
    signed_in = await call[SignIn].redeem(query.code, call.request, response)
    response.headers["Location"] = "/" if signed_in else "/#/?link=spent"
    return response


@routes("GET", "/", public=True, produces="text/html")
async def page(call: Call) -> web.FileResponse:
    """The console."""
    return _file("index.html")


@routes("GET", "/frame", public=True, produces="text/html")
async def frame(call: Call) -> web.Response:
    """The sandbox in which the console runs a model's HTML."""
    return web.Response(text=FRAME, content_type="text/html", headers={"Content-Security-Policy": FRAME_POLICY})


@routes("GET", r"/{name:(?:assets/\w[\w.-]*|theme\.js|icon\.svg)}", public=True, produces="*/*")
async def asset(call: Call, name: str) -> web.FileResponse:
    """The console's scripts and styles."""
    return _file(name)


def _file(name: str) -> web.FileResponse:
    if not (PAGES / name).is_file():
        raise NotFound(f"The console has no {name}. Reload the page; if that does not help, install Mudbug again.")
    headers = {
        "Content-Security-Policy": POLICY,
        "Cache-Control": "max-age=31536000, immutable" if name.startswith("assets/") else "no-cache",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    response = web.FileResponse(PAGES / name, headers=headers)
    response.enable_compression()
    return response
