"""Probes for functions that take a distance function."""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np


def largest_gap(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A distance that is no exercise's answer: the largest difference in any one coordinate."""
    return np.abs(A[:, None] - B).max(axis=2)


def predict_with_largest_gap(predict: Callable, X_train: Any, y_train: Any, X: Any, k: int) -> Any:
    return predict(X_train, y_train, X, k, largest_gap)


def uphill_gap(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A step up from the query costs more than a step down, so that the order of the arguments shows."""
    steps = B - A[:, None]
    return np.maximum(3 * steps, -steps).max(axis=2)


def predict_with_uphill_gap(predict: Callable, X_train: Any, y_train: Any, X: Any, k: int) -> Any:
    return predict(X_train, y_train, X, k, uphill_gap)


def validate_with_largest_gap(cross_validate: Callable, X: Any, y: Any, ks: Any, folds: Any) -> Any:
    return cross_validate(X, y, ks, folds, largest_gap)


def _tallied_gap(tally: Path, gap: Callable, A: np.ndarray, B: np.ndarray) -> np.ndarray:
    with tally.open("ab") as file:
        file.write(b".")
    return gap(A, B)


def count_distance_calls(
    cross_validate: Callable, X: Any, y: Any, ks: Any, folds: Any, uphill: bool = False
) -> tuple[Any, int]:
    """The tally is a file, so that calls from a pool of processes count too."""
    with tempfile.TemporaryDirectory() as folder:
        (tally := Path(folder, "calls")).touch()
        distance = functools.partial(_tallied_gap, tally, uphill_gap if uphill else largest_gap)
        return cross_validate(X, y, ks, folds, distance), tally.stat().st_size
