"""What the doctor found."""

from typing import Literal

from msgspec import Struct


class Check(Struct):
    name: str
    status: Literal["ok", "warning", "error"]
    finding: str
    fix: str = ""


class Checkup(Struct):
    checks: list[Check]
