"""Zip files from outside, which may unpack to far more than they weigh."""

import io
import zipfile

from mudbug.core.errors import TooLarge
from mudbug.files import too_large

MAX_ENTRIES = 50_000


def check(data: bytes, limit: int) -> None:
    """By the sizes that it declares. Nothing is unpacked."""
    if data.count(b"PK\1\2") > MAX_ENTRIES:  # merely listing a million takes gigabytes
        raise TooLarge(f"The zip has over {MAX_ENTRIES:,} entries. Leave out what is not needed.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise too_large("What it unpacks to", limit)


def unpack(data: bytes, limit: int) -> list[tuple[zipfile.ZipInfo, bytes]]:
    """Never more of a file than it declares, which `zipfile` can keep to only with the usual compression."""
    check(data, limit)
    with zipfile.ZipFile(io.BytesIO(data), metadata_encoding="utf-8") as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise zipfile.BadZipFile("it uses an unusual compression")
        return [(member, archive.open(member).read(member.file_size + 1)) for member in members]
