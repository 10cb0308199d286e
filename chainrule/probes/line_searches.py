"""A loss for a line search to work on."""

from collections.abc import Callable

import numpy as np


def _bowl(nan_above: float) -> Callable:
    """The loss is half the squared length of the point, or NaN where that is above `nan_above`."""

    def f(point: np.ndarray) -> float:
        loss = float(point @ point) / 2
        return np.nan if loss > nan_above else loss

    return f


def search_in_a_bowl(
    line_search: Callable,
    w: np.ndarray,
    direction: np.ndarray,
    c: float,
    shrink: float,
    tries: int,
    nan_above: float,
) -> float:
    f = _bowl(nan_above)
    return line_search(f, w, f(w), w.copy(), direction, c, shrink, tries)


def searches_with_defaults(line_search: Callable, w: np.ndarray, directions: np.ndarray) -> list[float]:
    """One search in the bowl for each direction, with `c`, `shrink` and `tries` left out."""
    f = _bowl(np.inf)
    return [line_search(f, w.copy(), f(w), w.copy(), direction) for direction in directions]
