"""Probes for PCA and random augmentation, where many answers are right."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.probes.random_draws import COUNTS


def pca_with_fixed_signs(fit_pca: Callable, X: np.ndarray, k: int) -> Any:
    """Either sign of a component is right, so make the largest entry of each positive."""
    result = fit_pca(X, k)
    if not isinstance(result, tuple | list) or len(result) != 3 or np.ndim(result[1]) != 2:
        return result
    mean, components, variances = result
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=0)[None], axis=0)
    return mean, components * np.sign(largest), variances


def follow_a_marker(augment: Callable, N: int, max_shift: int, rng: np.random.Generator) -> Any:
    """Augment N pictures of a bright pixel with a dim one on its right, and see where the two end up.

    Returns (down, right, side of the dim pixel) for each picture: twice from one state of `rng`,
    then from others. Returns None if the pictures come back damaged or out of order.
    """
    H, W = 2 * max_shift + 1, 2 * max_shift + 3
    bright = np.linspace(0.6, 1, N)
    seed = int(rng.integers(2**32))
    draws = []
    for step in (0, *range(COUNTS)):
        images = np.zeros((N, H, W, 1))
        images[:, H // 2, W // 2, 0], images[:, H // 2, W // 2 + 1, 0] = bright, 0.25
        result = np.asarray(augment(images, max_shift, np.random.default_rng(seed + step)))
        if result.shape != images.shape:
            return None
        flat = result.reshape(N, -1)
        if not np.allclose(flat.max(axis=1), bright):
            return None
        at = flat.argmax(axis=1)
        side = np.abs(flat - 0.25).argmin(axis=1) - at
        draws.append(np.stack([at // W - H // 2, at % W - W // 2, side], axis=1).astype(np.int8))
    return draws


def is_uniform_flip_shift(draws: Any, want: Any, N: int, max_shift: int, rng: Any) -> str | None:
    if draws is None:
        return "the result should hold the same images in the same order, moved by `max_shift` at most"
    moves, again, other = draws[:3]
    if not np.array_equal(moves, again):
        return "the same `rng` state gave two different results"
    if np.array_equal(moves, other):
        return "another `rng` state gave the same result"
    flipped = np.mean(moves[:, 2] < 0)
    if flipped in (0, 1):
        return "either every image was flipped, or none"
    if abs(flipped - 0.5) > 3 / np.sqrt(N):  # six standard errors
        return "about half of the images should be flipped"
    if len({np.sum(each[:, 2] < 0) for each in draws}) == 1:
        return "every call flips the same number of images"
    if max_shift and (moves[:, :2] == moves[0, :2]).all():
        return "every image got the same shift"
    if any(set(shifts.tolist()) != set(range(-max_shift, max_shift + 1)) for shifts in moves.T[:2]):
        return "the shifts should cover exactly the range from -max_shift to max_shift"
    counts = np.unique(moves, axis=0, return_counts=True)[1]
    combinations = 2 * (2 * max_shift + 1) ** 2
    if len(counts) != combinations:
        return "some combinations of flip and shifts never occur"
    expected = N / combinations
    if np.abs(counts - expected).max() > 7 * np.sqrt(expected):
        return "the combinations of flip and shifts are not equally likely"
    return None
