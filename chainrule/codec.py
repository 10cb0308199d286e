"""Plain data as bytes: arrays, numbers, strings and containers of them.

The grader decodes what students' code sends with this module, so it never unpickles or evaluates.
A message is the length of a JSON header, the header, and the arrays' raw bytes.
"""

import itertools
import json
import math
import numbers
from collections.abc import Iterator, KeysView, Mapping, ValuesView
from typing import Any

import numpy as np

MAX_DEPTH = 32
MAX_YIELDED = 1_000_000
DTYPES = {np.dtype(code).newbyteorder("<").str for code in "?bhiqBHIQefdFD"}
SCALARS = (str, int, float, type(None))
SEQUENCES = {"list": list, "tuple": tuple, "set": set}
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class NotPlain(ValueError):
    """A value that cannot be encoded, or bytes that no value encodes to."""


def encode(value: Any) -> bytes:
    body = bytearray()

    def store(raw: bytes) -> list[int]:
        body.extend(raw)
        return [len(body) - len(raw), len(body)]

    def walk(item: Any, depth: int) -> Any:
        if isinstance(item, SCALARS):
            return item
        if depth > MAX_DEPTH:
            raise NotPlain("containers nested too deeply")
        if isinstance(item, bytes):
            return ["bytes", *store(item)]
        if isinstance(item, Mapping):
            return ["dict", *([walk(k, depth + 1), walk(v, depth + 1)] for k, v in item.items())]
        if isinstance(item, list | tuple | set | frozenset):
            kind = "list" if isinstance(item, list) else "tuple" if isinstance(item, tuple) else "set"
            return [kind, *(walk(part, depth + 1) for part in item)]
        if isinstance(item, np.random.Generator):
            return ["rng", item.bit_generator.state]
        if hasattr(item, "__array__"):
            array = np.asarray(item)
            if array.dtype.str in DTYPES:
                return ["array", array.dtype.str, array.shape, *store(array.tobytes())]
            if array.dtype.kind in "USO":
                return walk(array.tolist(), depth + 1)
        if isinstance(item, range | Iterator | KeysView | ValuesView):
            return walk(list(itertools.islice(item, MAX_YIELDED)), depth)
        if isinstance(item, numbers.Real):
            return float(item)
        raise NotPlain(f"an object of type {type(item).__name__}")

    header = _to_json(walk(value, 0)).encode()
    return len(header).to_bytes(4, "little") + header + body


def holds_float32(message: bytes) -> bool:
    return b'["array","<f4",' in message[: 4 + int.from_bytes(message[:4], "little")]


def decode(message: bytes) -> Any:
    """Return a fresh copy of what was encoded. Any other bytes raise NotPlain."""
    end = 4 + int.from_bytes(message[:4], "little")
    body = memoryview(message)[end:]
    taken = 0

    def take(start: int, stop: int) -> memoryview:
        # In order and once only, so that a short message cannot decode to a huge value.
        nonlocal taken
        if not taken == start <= stop <= len(body):
            raise NotPlain("bytes out of place")
        taken = stop
        return body[start:stop]

    def walk(node: Any, depth: int) -> Any:
        if isinstance(node, SCALARS):
            return node
        if depth > MAX_DEPTH or isinstance(node, dict):
            raise NotPlain("malformed nesting")
        kind, *parts = node
        if kind == "array":
            dtype, shape, start, stop = parts
            if dtype not in DTYPES or math.prod(max(1, int(n)) for n in shape) > stop - start + MAX_YIELDED:
                raise NotPlain("malformed array")
            return np.frombuffer(take(start, stop), dtype).reshape(shape).copy()[()]
        if kind == "bytes":
            return bytes(take(*parts))
        if kind == "dict":
            return {walk(k, depth + 1): walk(v, depth + 1) for k, v in parts}
        if kind == "rng":
            rng = np.random.default_rng(0)
            rng.bit_generator.state = parts[0]
            return rng
        return SEQUENCES[kind](walk(part, depth + 1) for part in parts)

    try:
        return walk(json.loads(message[4:end].decode()), 0)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise NotPlain(f"not a valid message ({type(error).__name__})") from None
