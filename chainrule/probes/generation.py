"""For the exercises on pretrained language models that take a function, or have many right answers."""

from collections.abc import Callable
from typing import Any

import numpy as np


def write_with_table(write: Callable, table: np.ndarray, prompt: list[int], length: int, stop: int) -> Any:
    """Write with a made-up model, whose logits depend on the number and order of all the tokens so far."""
    fed = []

    def step(ids: list[int], pasts: tuple[int, int] | None) -> tuple[np.ndarray, tuple[int, int]]:
        count, place = pasts or (0, 0)
        for token in ids:
            fed.append(token)
            count, place = count + 1, (3 * place + int(token)) % table.shape[1]
        return table[count % len(table), place].copy(), (count, place)

    size = len(prompt)
    written = write(step, prompt, length, lambda logits: int(np.argmin(logits)), stop)
    if isinstance(written, list | np.ndarray) and len(fed) > size + len(written) + 1:
        raise ValueError("`step` was given some tokens twice. Its caches hold all that it has read")
    return written


def chat_with_bytes(chat_ids: Callable, messages: list[tuple[str, str]]) -> Any:
    """The made-up tokenizer gives each byte plus 3, and then 0, which shows where the text was cut."""
    return chat_ids(messages, lambda text: [*(byte + 3 for byte in text.encode()), 0])


def can_learn(got: Any, want: Any, Din: int, Dout: int, r: int, rng: Any) -> str | None:
    A, B = map(np.asarray, got)
    if (A.shape, B.shape) != ((Din, r), (r, Dout)):
        return "A should be (Din, r), and B (r, Dout)"
    if not A.dtype == B.dtype == np.float32:
        return "both arrays should be float32"
    both = np.vstack([A, B.T])
    if not (np.abs(both) <= 1).all():
        return "an entry is larger than 1 in size"
    if np.abs(A @ B).max() > 1e-7 * np.abs(A).max() * np.abs(B).max():
        return "the new adapter changes the layer's output"
    if not both.any():
        return "neither matrix would ever get a gradient"
    return None if np.linalg.matrix_rank(both) == r else "the adapter could never use all r directions"
