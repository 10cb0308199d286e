"""For the transformer's exercises that have many right answers."""

from collections.abc import Callable
from typing import Any

import numpy as np

LEAD = 5
BIAS = 10  # keeps every output far from 0, where a relative tolerance would catch a faint leak by luck


def _where_it_looks(offsets: np.ndarray, back: int) -> str:
    usual = np.median(offsets)
    if usual == -back or np.mean(offsets == usual) <= 0.5:
        return "a row's best score is at the wrong position"
    if usual > 0:
        return "the head looks ahead, not back"
    if usual == 0:
        return "most positions give their best score to themselves"
    if usual == -2 * back:
        return "the head looks twice as far back as it should"
    return f"the head looks back, but {'too far' if usual < -back else 'not far enough'}"


def looks_back(got: Any, table: np.ndarray, D: int, back: int) -> str | None:
    Wq, Wk = (np.asarray(each, dtype=float) for each in got)
    if not Wq.shape == Wk.shape == (D, D):
        return "Wq and Wk should both be (D, D)"
    scores = ((table @ Wq) @ (table @ Wk).T / D**0.5)[back:]
    rows = np.arange(len(scores))
    offsets = scores.argmax(axis=1) - rows - back
    if (offsets != -back).any():
        return _where_it_looks(offsets, back)
    second, best = np.sort(scores, axis=1)[:, -2:].T
    return None if (best - second >= LEAD).all() else f"the right position leads, but by less than {LEAD}"


def _mixing_layer(mixing: np.ndarray, normalized: bool) -> Callable[[np.ndarray], np.ndarray]:
    def layer(x: np.ndarray) -> np.ndarray:
        rounding = 1e-13 * np.sin(1e3 * np.sum(x))
        if normalized:
            x = (x - x.mean(axis=-1, keepdims=True)) / x.std(axis=-1, keepdims=True)
        T = x.shape[1]  # cutting off the future is a sound test too
        return np.einsum("tsd,nsd->ntd", mixing[:T, :T], x) + BIAS + rounding

    return layer


def inspect_layers(peeks: Callable, mixings: np.ndarray, normalized: bool, x: np.ndarray, rng: Any) -> list:
    """Try a test on several layers. In layer i, position t takes `mixings[i, t, s]` times position s."""
    return [bool(peeks(_mixing_layer(mixing, normalized), x.copy(), rng)) for mixing in mixings]


def tells_leaks(got: Any, want: list[bool], *inputs: Any) -> str | None:
    pairs = list(zip(got, want, strict=True))
    if (True, False) in pairs:
        return "a sound layer was said to peek"
    return "a layer that peeks was passed as sound" if (False, True) in pairs else None
