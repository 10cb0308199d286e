"""Messages between the grader and a child: a length, then plain data."""

from typing import Any

from chainrule import codec

LARGEST_REPLY = 32 << 20


def pack(message: Any) -> bytes:
    body = codec.encode(message)
    return len(body).to_bytes(4, "little") + body


def length(header: bytes) -> int:
    return int.from_bytes(header[:4], "little")
