"""As much of Protocol Buffers as a frame of numbers and byte strings needs."""

from collections.abc import Iterable
from io import BytesIO

Field = tuple[int, int | bytes]


def decode(data: bytes) -> list[Field]:
    stream, fields = BytesIO(data), list[Field]()
    while stream.tell() < len(data):
        tag, value = _read(stream), _read(stream)
        if tag & 7 not in (0, 2):
            raise ValueError("A frame holds a field of an unknown kind.")
        fields.append((tag >> 3, stream.read(value) if tag & 7 else value))
    return fields


def encode(fields: Iterable[Field]) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _read(stream: BytesIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read(stream) << 7


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
