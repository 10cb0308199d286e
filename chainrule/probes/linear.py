"""Probes for functions that take a function, and the property of an epoch.

The functions passed in are smooth toys, and none is a loss that a student has to write.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def ripple(x: np.ndarray) -> float:
    """Every entry has a slope of its own, which depends on the others."""
    phase = np.arange(x.size).reshape(x.shape)
    return float(np.sin(2 * x + phase).sum() + np.cos(x.sum()))


def gradient_of_ripple(numerical_gradient: Callable, x: np.ndarray, h: float) -> tuple[Any, np.ndarray]:
    return numerical_gradient(ripple, x, h), x


def gradient_at_transpose(
    numerical_gradient: Callable, x: np.ndarray, speed: float = 1
) -> tuple[Any, np.ndarray]:
    """Stored inputs are always contiguous, so the view is made here. A high `speed` makes the step show."""
    return numerical_gradient(lambda x: ripple(speed * x), x.T), x.T


def wave_loss(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    angles = scores + y[:, None]
    return float(np.sin(angles).mean()), np.cos(angles) / angles.size


def with_wave_loss(linear_loss: Callable, W: Any, X: Any, y: Any, reg: float) -> Any:
    return linear_loss(W, X, y, reg, wave_loss)


def descend_a_bowl(
    sgd: Callable, W: np.ndarray, X: Any, y: Any, batches: Any, lr: float, steepness: float = 1
) -> Any:
    """The batch sets the bowl's centre. Returns the two results, the caller's W, and the calls made."""
    calls = []

    def objective(W: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        calls.append(len(X))
        gap = W - np.mean(X * np.cos(y)[:, None], axis=0)[:, None]
        return steepness * float(np.log(np.cosh(gap)).sum()), steepness * np.tanh(gap)

    result = sgd(objective, W, X, y, batches, lr)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("sgd returns two things: (W, losses)")
    return *result, W, len(calls)


def search_a_table(grid_search: Callable, lrs: list[float], regs: list[float], accuracies: np.ndarray) -> Any:
    """`evaluate` looks its answer up in `accuracies`. Returns the three results, and the calls made."""
    pairs = {(lr, reg): float(accuracies[i, j]) for i, lr in enumerate(lrs) for j, reg in enumerate(regs)}
    calls = []

    def evaluate(lr: float, reg: float) -> float:
        if (lr, reg) not in pairs:
            raise ValueError("evaluate takes a value from `lrs`, then a value from `regs`")
        calls.append((lr, reg))
        return pairs[lr, reg]

    result = grid_search(evaluate, lrs, regs)
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise TypeError("grid_search returns three things: (table, best_lr, best_reg)")
    return *result, len(calls)


def is_epoch(draws: Any, want: Any, N: int, batch_size: int, rng: Any) -> str | None:
    """For `splits.three_draws`: two epochs from one state of `rng`, then one from another."""
    first, again, other = ([np.asarray(batch) for batch in draw] for draw in draws)
    if any(batch.size == 0 for batch in first):
        return "a batch is empty"
    if any(batch.ndim != 1 or batch.dtype.kind not in "iu" for batch in first):
        return "each batch should be a vector of integers"
    order = np.concatenate(first) if first else np.array([])
    if len(order) < N:
        return "some examples are in no batch"
    if not np.array_equal(np.sort(order), np.arange(N)):
        return "every index from 0 to N - 1 should appear exactly once"
    if any(len(batch) != batch_size for batch in first[:-1]) or len(first[-1]) > batch_size:
        return "every batch should hold `batch_size` indices, but for a smaller last one"
    if not np.array_equal(order, np.concatenate(again)):
        return "the same `rng` state gave two different epochs"
    if np.array_equal(order, np.concatenate(other)):
        return "another `rng` state gave the same epoch"
    if len(first) > 1 and set(map(frozenset, first)) == set(map(frozenset, other)):
        return "another `rng` state put the same examples together"
    return None


def labels_under(make_weights: Callable, centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Many matrices make the same classifier, so only its predictions are compared."""
    W = np.asarray(make_weights(centres.copy()), float)
    if W.shape != (shape := (centres.shape[1] + 1, len(centres))):
        raise ValueError(f"W has the shape {W.shape}, and should have {shape}: its last row is the biases")
    return (points @ W[:-1] + W[-1]).argmax(axis=1)
