"""Messages between the grader and a child: a length, then the body. Only requests are ever unpickled."""

import os
import pickle
from typing import Any

from chainrule import codec

LARGEST_REPLY = 32 << 20


def _framed(body: bytes) -> bytes:
    return len(body).to_bytes(4, "little") + body


def pack_request(operation: str, arguments: dict[str, Any]) -> bytes:
    return _framed(pickle.dumps((operation, arguments)))


def pack_reply(message: Any) -> bytes:
    return _framed(codec.encode(message))


def note_statement(progress: int, index: int) -> None:
    """A child notes each statement before it runs. A file takes that without waking the grader."""
    os.pwrite(progress, index.to_bytes(4, "little", signed=True), 0)


def last_statement(progress: int) -> int | None:
    index = int.from_bytes(os.pread(progress, 4, 0), "little", signed=True)
    return index if index >= 0 else None


def length(header: bytes) -> int:
    return int.from_bytes(header[:4], "little")
