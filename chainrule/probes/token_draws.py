"""Properties of random draws of tokens, where many answers are right."""

from collections.abc import Callable
from typing import Any

import numpy as np

DRAWS = 400
REPEATED = 30


def many_draws(sample: Callable, scores: np.ndarray, temperature: float, rng: Any) -> list[list[Any]]:
    """Draw many tokens, and then the first few again from the same state."""
    seed = int(rng.integers(2**32))
    runs = ((np.random.default_rng(seed), count) for count in (DRAWS, REPEATED))
    return [[sample(scores, temperature, source) for _ in range(count)] for source, count in runs]


def follows_probabilities(got: Any, want: np.ndarray, *inputs: Any) -> str | None:
    draws, again = map(np.asarray, got)
    if draws.shape != (DRAWS,) or draws.dtype.kind not in "iu" or not np.isin(draws, range(len(want))).all():
        return "the result should be one integer from 0 to V - 1"
    shares = np.bincount(draws.astype(int), minlength=len(want)) / DRAWS
    # Right answers stray this far less than once in a million runs.
    allowed = 6 * np.sqrt(want * (1 - want) / DRAWS) + 0.01
    excess = shares - want
    if (np.abs(excess) <= allowed).all():
        same = np.array_equal(draws[:REPEATED], again)
        return None if same else "the same `rng` state gave different tokens"
    if shares.max() >= 0.99:
        return "nearly every draw is the same token"
    best = want.argmax()
    if abs(excess[best]) > allowed[best]:
        how, like = ("often", "lower") if excess[best] > 0 else ("seldom", "higher")
        return f"the best token is drawn too {how}, as it would be at a {like} temperature"
    return "the tokens are not drawn as often as their probabilities say"


def is_random_walk(got: Any, want: np.ndarray, params: Any, prompt: Any, length: int, *_: Any) -> str | None:
    """Judge three texts, the first two from one state. `want[u, v]` says whether `v` can follow `u`."""
    first, again, other = map(np.asarray, got)
    if first.shape != (length,):
        return "the result should hold `length` ids"
    if not want[np.append(prompt[-1], first[:-1]), first].all():
        return "a token was written that cannot follow the one before it"
    if not np.array_equal(first, again):
        return "the same `rng` state gave two different texts"
    return "another `rng` state gave the same text" if np.array_equal(first, other) else None
