"""Properties of shuffled splits, where many answers are right."""

from collections.abc import Callable
from typing import Any

import numpy as np


def three_draws(function: Callable, *inputs: Any) -> list[Any]:
    """Call a function whose last argument is `rng`: twice from one state, then from another."""
    *others, rng = inputs
    seed = int(rng.integers(2**32))
    return [function(*others, np.random.default_rng(seed + step)) for step in (0, 0, 1)]


def _indices(parts: Any) -> list[np.ndarray]:
    arrays = [np.asarray(part) for part in parts]
    if any(array.ndim != 1 or array.dtype.kind not in "iu" for array in arrays):
        raise TypeError
    return arrays


def _covers(parts: list[np.ndarray], N: int) -> bool:
    return np.array_equal(np.sort(np.concatenate(parts)), np.arange(N))


def _shuffled(draws: list[np.ndarray], N: int) -> str | None:
    first, again, other = (np.sort(draw) for draw in draws)
    if not np.array_equal(first, again):
        return "the same `rng` state gave two different splits"
    if np.array_equal(first, other):
        return "another `rng` state gave the same split"
    gaps = np.diff(first, append=first[0] + N)
    return "a validation set is one run of consecutive indices" if np.sum(gaps > 1) == 1 else None


def is_holdout(draws: Any, want: Any, N: int, num_val: int, rng: Any) -> str | None:
    train, val = _indices(draws[0])
    if len(val) != num_val:
        return "the second array should hold `num_val` indices"
    if not _covers([train, val], N):
        return "every index from 0 to N - 1 should appear exactly once"
    return _shuffled([draw[1] for draw in draws], N)


def is_kfold(draws: Any, want: Any, N: int, num_folds: int, rng: Any) -> str | None:
    folds = [_indices(fold) for fold in draws[0]]
    if len(folds) != num_folds:
        return "there should be `num_folds` pairs"
    vals = [val for _, val in folds]
    if not _covers(vals, N):
        return "every index should be in exactly one validation set"
    if max(map(len, vals)) - min(map(len, vals)) > 1:
        return "the validation sets differ in size by more than one"
    if any(len(train) + len(val) == N and np.isin(val, train).any() for train, val in folds):
        return "a training set has the right size, but shares indices with its validation set"
    if not all(_covers(fold, N) for fold in folds):
        return "a training set should hold exactly the indices that its validation set does not"
    return _shuffled([draw[0][1] for draw in draws], N)
