"""Initializers, dropout and random search, judged by the statistics of what they draw.

Every tolerance is five or more standard errors wide at the sizes that the cases use.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.probes import backward_pass, forward_pass
from chainrule.probes.splits import three_draws

Summary = dict[str, Any]
# Among hundreds of independent tosses, this many calls give one count less than once in 10**8 runs.
COUNTS = 7
FIXED_COUNT = "every call drops the same number of entries, so they are not dropped independently"


def drops_a_fixed_count(draw: Callable, rng: np.random.Generator) -> bool:
    return len({np.count_nonzero(draw(rng)) for _ in range(COUNTS)}) == 1


def _use_of_rng(first: Any, again: Any, other: Any) -> Summary:
    return {"repeats": np.array_equal(first, again), "varies": not np.array_equal(first, other)}


def _ignores_rng(got: Summary) -> str | None:
    if not got["repeats"]:
        return "the same `rng` state gave two different results"
    return None if got["varies"] else "another `rng` state gave the same result"


def weight_statistics(init: Callable, shape: tuple[int, ...], rng: np.random.Generator) -> Summary:
    draws = three_draws(init, shape, rng)
    w = np.asarray(draws[0], dtype=float)
    kurtosis = np.mean(np.square((w - w.mean()) ** 2)) / w.var() ** 2
    return {"shape": w.shape, "mean": w.mean(), "var": w.var(), "kurtosis": kurtosis} | _use_of_rng(*draws)


def _wrong_variance(ratio: float, shape: tuple[int, ...]) -> str:
    for factor, words in (
        (1 / 4, "a quarter of what it should be, as with draws half as wide"),
        (1 / 3, "a third of what it should be"),
        (1 / 2, "half of what it should be"),
        (2, "twice what it should be"),
        (3, "three times what it should be"),
        (shape[-2] / shape[-1], "what the fan-out would give in place of the fan-in"),
        (np.prod(shape[:-2]), "what the last two axes alone would give"),
    ):
        if abs(ratio / factor - 1) < 0.06:
            return f"the variance is about {words}"
    size = "large" if ratio > 1 else "small"
    return f"the variance is too {size}: check the fans, the root, and the width of the draws"


def same_distribution(got: Summary, want: Summary, shape: tuple[int, ...], rng: Any) -> str | None:
    if got["shape"] != want["shape"]:
        return "the weights do not have the shape that was asked for"
    if not abs(got["mean"]) <= 0.04 * got["var"] ** 0.5:
        return "the mean of the weights is not 0"
    ratio = got["var"] / want["var"]
    if not abs(ratio - 1) < 0.06:
        return _wrong_variance(ratio, shape)
    if not abs(got["kurtosis"] - want["kurtosis"]) < 0.3:
        return "the variance is right, but the weights come from another kind of distribution"
    return _ignores_rng(got)


def _scales(after: Any, before: np.ndarray) -> Summary:
    """By what the entries that were not dropped have been multiplied."""
    if np.shape(after) != before.shape:
        raise ValueError("the result should have the shape of the input")
    scales = np.asarray(after) / before
    kept = scales[scales != 0]
    extremes = [kept.min(), kept.max()] if kept.size else [0.0, 0.0]
    return {"dropped": 1 - kept.size / before.size, "scales": np.array(extremes)}


def dropout_outputs(
    forward: Callable, backward: Callable, x: np.ndarray, rate: float, rng: np.random.Generator
) -> Summary:
    def draw(rng: np.random.Generator) -> Any:
        return forward_pass(forward, backward, x.copy(), rate, rng, True)

    draws = three_draws(draw, rng)
    summary, zero = _scales(draws[0], x), np.asarray(draws[0]) == 0
    shared = any((zero == zero.take([0], axis)).all() for axis in range(x.ndim))
    return summary | {"shared": shared, "fixed count": drops_a_fixed_count(draw, rng)} | _use_of_rng(*draws)


def is_dropout(got: Summary, want: Summary, x: np.ndarray, rate: float, rng: Any) -> str | None:
    if got["shared"] and 0 < got["dropped"] < 1:
        return "the same pattern of zeros is repeated along an axis"
    if not abs(got["dropped"] - rate) < 0.05:
        if abs(got["dropped"] - (1 - rate)) < 0.05:
            return "the fraction of entries that is kept is about `rate`"
        return (
            "the fraction of entries that is dropped is not about `rate`: check what the mask is drawn from"
        )
    if not np.allclose(got["scales"], want["scales"]):
        unscaled = np.allclose(got["scales"], 1)
        return f"the entries that are kept are {'not scaled' if unscaled else 'scaled by the wrong factor'}"
    return _ignores_rng(got) or (FIXED_COUNT if got["fixed count"] else None)


def dropout_gradients(
    forward: Callable, backward: Callable, x: np.ndarray, rate: float, rng: Any, dout: np.ndarray
) -> Summary:
    out, cache = forward(x.copy(), rate, rng, True)
    dropped, shows = np.asarray(out) == 0, x != 0  # an input of 0 gives 0, dropped or not
    forward(x.copy(), rate, rng, True)  # as the next layer would, before this one's backward pass
    dx = backward(dout.copy(), cache)
    summary, stopped = _scales(dx, dout), np.asarray(dx) == 0
    return summary | {
        "same entries": np.array_equal(stopped[shows], dropped[shows]),
        "zeros alike": shows.all() or abs(stopped[~shows].mean() - stopped[shows].mean()) < 0.1,
    }


def is_dropout_gradient(got: Summary, want: Summary, *inputs: Any) -> str | None:
    if not got["same entries"] or not got["dropped"]:
        return "dx should be zero exactly where the forward pass dropped an entry"
    if not got["zeros alike"]:
        return "inputs that are exactly 0 should pass a gradient back as often as the others do"
    if not np.allclose(got["scales"], want["scales"]):
        return "where an entry was kept, dx is not dout times the factor that such an entry should get"
    return None


def dropout_both_ways(
    forward: Callable, backward: Callable, x: np.ndarray, rate: float, rng: Any, training: bool, dout: Any
) -> tuple[Any, Any]:
    """For the settings at which nothing is random."""
    out = forward_pass(forward, backward, x.copy(), rate, rng, training)
    return out, backward_pass(forward, backward, x, rate, rng, training, dout)


def is_masked_dout(got: Any, want: Any, x: Any, rate: float, *others: Any) -> str | None:
    """For `dx` alone, whichever entries were dropped."""
    dout = others[-1]
    if np.shape(got) != dout.shape:
        return "dx should have the shape of dout"
    dropped, kept = np.asarray(got) == 0, np.isclose(got, dout / (1 - rate))
    if not (dropped.any() and kept.any() and (dropped | kept).all()):
        return "dx is not dout times the factors that the forward pass uses"
    return None


def _spread(values: np.ndarray, low: float, high: float) -> Summary:
    """The share of the values in each fifth of the range, on a log scale."""
    counts = np.histogram(values, np.geomspace(low, high, 6))[0]
    inside = (values > low * (1 - 1e-6)) & (values < high * (1 + 1e-6))
    return {"inside": inside.all(), "shares": counts / values.size}


def spread_of_draws(draw: Callable, low: float, high: float, size: int, rng: np.random.Generator) -> Summary:
    draws = three_draws(draw, low, high, size, rng)
    values = np.asarray(draws[0], dtype=float)
    summary = {"shape": values.shape, "distinct": np.unique(values).size}
    summary["fixed"] = (np.diff(values.ravel()) >= 0).all() or np.isin(values, draws[2]).mean() > 0.9
    return summary | _spread(values, low, high) | _use_of_rng(*draws)


def is_log_uniform(got: Summary, want: Summary, low: float, high: float, size: int, rng: Any) -> str | None:
    if got["shape"] != (size,):
        return "the result should have the shape (size,)"
    if not got["inside"]:
        return "some values are not between `low` and `high`"
    if got["distinct"] < size / 2:
        return "the same few values come up again and again"
    if not np.abs(got["shares"] - 0.2).max() < 0.02:
        return "the values are not spread evenly on a log scale"
    fixed = "the values are sorted, or the same in every call, so they are not independent draws"
    return _ignores_rng(got) or (fixed if got["fixed"] else None)


def search_on_a_toy(
    search: Callable, ranges: dict[str, tuple[float, float]], trials: int, kind: str, rng: Any
) -> Summary:
    """Search with a made-up `evaluate`, whose losses are "distinct", "tied" or sometimes "not finite"."""
    losses = np.random.default_rng(0).uniform(0.5, 3, trials)
    if kind == "tied":
        losses = losses.round() - 1  # a loss of 0 is finite too
    elif kind == "not finite":
        losses[1::3], losses[2::7] = np.nan, np.inf
    calls: list[tuple[float, dict[str, float]]] = []

    def evaluate(settings: dict[str, float]) -> float:
        if len(calls) == trials:
            raise RuntimeError("`evaluate` was called more than `trials` times")
        calls.append((float(losses[len(calls)]), dict(settings)))
        return calls[-1][0]

    results = search(evaluate, dict(ranges), trials, rng)
    return {"calls": calls, "results": results}


def is_random_search(got: Summary, want: Any, ranges: dict, trials: int, kind: str, rng: Any) -> str | None:
    calls, results = got["calls"], got["results"]
    if len(calls) != trials:
        return "`evaluate` should be called once for each trial"
    if any(settings.keys() != ranges.keys() or any(map(np.ndim, settings.values())) for _, settings in calls):
        return "`settings` should hold one number for each name in `ranges`"
    drawn = np.array([[settings[name] for _, settings in calls] for name in ranges], dtype=float)
    for values, (low, high) in zip(drawn, ranges.values(), strict=True):
        spread = _spread(values, low, high)
        if np.unique(values).size < trials / 2:
            return "the same values are tried again and again"
        if not spread["inside"] or spread["shares"].max() > 0.55:
            return "the values tried are not spread over their ranges on a log scale"
    if len(np.unique(drawn.argsort(axis=1), axis=0)) < len(ranges):
        return "the hyperparameters rise and fall together, so they are not drawn independently"
    return _lists_the_trials(results, calls)


def _lists_the_trials(results: Any, calls: Any) -> str | None:
    losses = np.array([loss for loss, _ in results], dtype=float)
    if not np.isfinite(losses).all():
        return f"{'a NaN' if np.isnan(losses).any() else 'an infinite'} loss is among the results"
    returned, tried = (
        sorted((loss, sorted(settings.items())) for loss, settings in pairs if np.isfinite(loss))
        for pairs in (results, calls)
    )
    if returned != tried:
        return "each trial with a finite loss should appear once, with the settings that it was run with"
    if (np.diff(losses) < 0).any():
        return (
            "the highest loss comes first" if (np.diff(losses) <= 0).all() else "the results are not sorted"
        )
    return None
