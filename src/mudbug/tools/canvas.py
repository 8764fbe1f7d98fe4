"""`export_slides` and `export_diagram`."""

import asyncio
from typing import Any, Literal

from msgspec import Struct

from mudbug.canvas import diagram, export
from mudbug.core.tool import Output, Stakes, Tool
from mudbug.core.turn import Turn
from mudbug.files import Folder, describe, serially
from mudbug.plugins import Services


class Slides(Struct, forbid_unknown_fields=True):
    path: str

    @property
    def target(self) -> str:
        return export.renamed(self.path, "pptx")


class Diagram(Struct, forbid_unknown_fields=True):
    path: str
    format: Literal["png", "svg"] = "png"

    @property
    def target(self) -> str:
        return export.renamed(self.path, self.format)


async def _slides(arguments: Slides, turn: Turn) -> Output:
    return await _save(arguments.target, await export.slides(Folder(turn.scope.workspace), arguments.path), turn)


async def _diagram(arguments: Diagram, turn: Turn) -> Output:
    source = await asyncio.to_thread(export.source, Folder(turn.scope.workspace), arguments.path)
    return await _save(arguments.target, await diagram.render(source, arguments.format), turn)


async def _save(path: str, data: bytes, turn: Turn) -> Output:
    workspace = Folder(turn.scope.workspace)
    await serially(lambda: workspace.write(path, data))
    return Output(f"Wrote {path}.", attachments=[describe(workspace, path)])


async def _stakes(arguments: Slides | Diagram, turn: Turn) -> Stakes:
    workspace = Folder(turn.scope.workspace)
    return Stakes(paths=(workspace.root / workspace.resolve(arguments.target),))


def tools(_: Services) -> list[Tool[Any]]:
    return [
        Tool(
            name="export_slides",
            description="Turn a .slides.md file into an editable .pptx beside it.",
            arguments=Slides,
            effect="write",
            run=_slides,
            stakes=_stakes,
            summary=lambda arguments: arguments.target,
        ),
        Tool(
            name="export_diagram",
            description="Turn a Mermaid .mmd file into a PNG or SVG beside it.",
            arguments=Diagram,
            effect="write",
            run=_diagram,
            stakes=_stakes,
            summary=lambda arguments: arguments.target,
        ),
    ]
