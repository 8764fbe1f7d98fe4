"""The long connection's frames. An event may come in several, in any order."""

from typing import Any

from mudbug.channels.feishu import protobuf

SEQ_ID, LOG_ID, SERVICE, METHOD, HEADER, PAYLOAD = 1, 2, 3, 4, 5, 8  # a frame's fields


def ping(service: int) -> bytes:
    header = protobuf.encode([(1, b"type"), (2, b"ping")])
    return protobuf.encode([(SEQ_ID, 0), (LOG_ID, 0), (SERVICE, service), (METHOD, 0), (HEADER, header)])


def acknowledgement(frame: bytes) -> bytes:
    kept = [field for field in protobuf.decode(frame) if field[0] != PAYLOAD]
    return protobuf.encode([*kept, (PAYLOAD, b'{"code":200}')])


class Assembler:
    def __init__(self) -> None:
        self._pieces: dict[bytes, dict[int, bytes]] = {}

    def add(self, frame: bytes) -> bytes | None:
        """The whole event, if this is its last piece."""
        decoded: list[tuple[int, Any]] = protobuf.decode(frame)
        pairs: list[dict[int, Any]] = [dict(protobuf.decode(value)) for number, value in decoded if number == HEADER]
        headers, fields = {pair[1]: pair.get(2, b"") for pair in pairs}, dict(decoded)
        if not fields.get(METHOD):  # a pong
            return None
        pieces = self._pieces.setdefault(headers[b"message_id"], {})
        pieces[int(headers.get(b"seq", 0))] = fields.get(PAYLOAD, b"")
        if len(pieces) < int(headers.get(b"sum", 1)):
            return None
        return b"".join(piece for _, piece in sorted(self._pieces.pop(headers[b"message_id"]).items()))
