"""Probes that run an optimizer, a schedule or a stopping rule for several steps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def _step(optimizer: Callable, w: Any, dw: np.ndarray, state: Any, *settings: float) -> tuple[Any, Any]:
    result = optimizer(w, dw.copy(), state, *settings)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("an optimizer returns two things: (w, state)")
    return result[0], result[1]


def several_steps(
    optimizer: Callable,
    w: np.ndarray,
    dws: np.ndarray,
    lrs: Sequence[float | None],
    settings: Sequence[float],
) -> list[np.ndarray]:
    """Return the weights after each step. The state goes from call to call unseen.

    A rate of None leaves every setting at its default.
    """
    state: Any = {}
    path = []
    for dw, lr in zip(dws, lrs, strict=True):
        w, state = _step(optimizer, w, dw, state, *([] if lr is None else [lr, *settings]))
        path.append(np.array(w))
    return path


def arrays_in_turn(
    optimizer: Callable, ws: list[np.ndarray], dws: np.ndarray, lr: float, settings: Sequence[float]
) -> list[np.ndarray]:
    """Update several arrays at each step, as in a network, and return where they end."""
    states: list[Any] = [{} for _ in ws]
    for step in dws:
        for i, dw in enumerate(step):
            ws[i], states[i] = _step(optimizer, ws[i], dw, states[i], lr, *settings)
    return ws


def rate_by_epoch(schedule: Callable, lr0: float, epochs: int, settings: Sequence[float]) -> np.ndarray:
    return np.array([schedule(lr0, t, *settings) for t in range(epochs)])


def rate_by_losses(
    schedule: Callable, lr0: float, val_losses: list[float], factor: float, patience: int
) -> np.ndarray:
    """Entry t is the rate after the first t losses."""
    return np.array([schedule(lr0, val_losses[:t], factor, patience) for t in range(len(val_losses) + 1)])


def after_each_epoch(rule: Callable, val_losses: list[float], patience: int) -> tuple[np.ndarray, np.ndarray]:
    """Entry i is the answer for the losses up to and including `val_losses[i]`."""
    stops, bests = zip(*(rule(val_losses[: i + 1], patience) for i in range(len(val_losses))), strict=True)
    return np.array(stops), np.array(bests)
