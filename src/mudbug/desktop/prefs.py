"""What the client remembers. The token of a remote gateway is not here, but in the system's keyring."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from mudbug.files import write_atomic


class Prefs(Struct):
    url: str = ""  # empty for the gateway on this computer
    language: Literal["", "en", "zh"] = ""  # empty follows the system
    theme: Literal["", "light", "dark"] = ""
    session: str = ""
    geometry: bytes = b""
    unbegun: str = ""  # a new chat that has only a draft, and so is in no list
    drafts: dict[str, str] = {}

    @classmethod
    def read(cls, file: Path) -> "Prefs":
        try:
            return msgspec.json.decode(file.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return cls()

    def write(self, file: Path) -> None:
        write_atomic(file, msgspec.json.encode(self))
