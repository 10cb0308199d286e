"""Probes for dropout scaled at test time, cyclic schedules and snapshots."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.probes.random_draws import FIXED_COUNT, drops_a_fixed_count
from chainrule.probes.splits import three_draws


def plain_dropout_draws(dropout: Callable, x: np.ndarray, rate: float, training: bool, rng: Any) -> tuple:
    draws = three_draws(dropout, x, rate, training, rng)
    return *draws, drops_a_fixed_count(lambda rng: dropout(x, rate, training, rng), rng)


def is_plain_dropout(draws: Any, want: Any, x: np.ndarray, rate: float, *others: Any) -> str | None:
    """For `splits.three_draws`, on an `x` of a thousand entries or more, none of them zero."""
    out, again, other = map(np.asarray, draws)
    if out.shape != x.shape:
        return "the result should have the shape of `x`"
    kept = out != 0
    if not np.allclose(out[kept], x[kept], rtol=1e-5):
        return "in training, each entry should be either zero or unchanged"
    if not np.array_equal(out, again):
        return "the same `rng` state gave two different results, or `x` was changed in place"
    if np.array_equal(out, other):
        return "another `rng` state gave the same result"
    if any((kept == kept.take([0], axis)).all() for axis in range(x.ndim)):
        return "the same mask is repeated along an axis"
    if abs(1 - kept.mean() - rate) > 6 * np.sqrt(rate * (1 - rate) / x.size):
        return "the fraction of entries dropped is far from `rate`"
    return None


def is_independent_dropout(draws: Any, *others: Any) -> str | None:
    """For `plain_dropout_draws`."""
    return is_plain_dropout(draws[:3], *others) or (FIXED_COUNT if draws[3] else None)


def rates_over_cycles(cyclic_rate: Callable, steps: int, max_lr: float, cycle_length: int) -> np.ndarray:
    return np.array([cyclic_rate(t, max_lr, cycle_length) for t in range(steps)])


def snapshots_of_a_drift(
    train_snapshots: Callable, params: dict, max_lr: float, cycle_length: int, num_cycles: int
) -> tuple[np.ndarray, Any]:
    """Train with a `step` that notes its rate, and adds it to every parameter in place."""
    rates = []

    def step(params: dict, lr: float) -> None:
        rates.append(lr)
        for value in params.values():
            value += lr

    snapshots = train_snapshots(params, step, max_lr, cycle_length, num_cycles)
    for value in params.values():
        value += 1  # as further training would, which must not reach the last snapshot
    return np.array(rates), snapshots
