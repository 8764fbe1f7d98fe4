"""Mermaid as SVG or PNG, drawn by Mermaid itself in a Chromium that has no network."""

import asyncio
import re
from pathlib import Path
from typing import TYPE_CHECKING

from mudbug import chromium
from mudbug.core.errors import MudbugError, Unavailable

if TYPE_CHECKING:
    from playwright.async_api import Page

CONSOLE_ASSETS = Path(__file__).parent.parent / "static/console/assets"
SECONDS = 60
_FENCED = re.compile(r"^```mermaid\s*\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Labels are SVG text rather than HTML, which only browsers would show.
_DRAW = """async source => {
  mermaid.initialize({
    startOnLoad: false, securityLevel: 'strict', theme: 'neutral', htmlLabels: false,
    fontFamily: '"Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", sans-serif',
  })
  try { document.body.innerHTML = (await mermaid.render('diagram', source)).svg }
  catch (error) { return { error: error.message } }
  const svg = document.querySelector('svg'), { width, height } = svg.viewBox.baseVal
  svg.setAttribute('width', width)
  svg.setAttribute('height', height)
  svg.style.background = 'white'
  return { svg: new XMLSerializer().serializeToString(svg) }
}"""


async def render(source: str, format: str) -> bytes:
    options = chromium.launch_options("Exporting a diagram")
    from playwright.async_api import Error, async_playwright

    try:
        async with async_playwright() as playwright, asyncio.timeout(SECONDS):
            browser = await playwright.chromium.launch(**options, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
            page = await browser.new_page(offline=True, device_scale_factor=2)
            return await _draw(page, fenced[1] if (fenced := _FENCED.search(source)) else source, format)
    except (Error, TimeoutError) as error:
        raise Unavailable(f"Chromium could not draw it: {str(error)[:500] or 'it took too long'}") from None


async def _draw(page: "Page", source: str, format: str) -> bytes:
    await page.add_script_tag(path=next(CONSOLE_ASSETS.glob("mermaid.min-*.js")))
    drawn: dict[str, str] = await page.evaluate(_DRAW, source)
    if "error" in drawn:
        raise MudbugError(f"Mermaid cannot read it: {drawn['error'][:600]}\nEdit the file, and export it again.")
    return drawn["svg"].encode() if format == "svg" else await page.locator("body > svg").screenshot()
