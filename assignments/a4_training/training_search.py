"""training.ipynb: random search, and the challenge."""

import numpy as np

from assignments.staff_data import held_out_images
from autograder.exercise import Exercise, Inputs, Known, Rng
from chainrule.probes import accuracy_bands, noisy_labels
from chainrule.probes import random_draws as draws

log_uniform = Exercise("log_uniform", probe=draws.spread_of_draws, judge=draws.is_log_uniform)


@log_uniform.case("four factors of ten")
def _(rng: Rng) -> Inputs:
    return 1e-5, 0.1, 12_000, rng


@log_uniform.case("bounds that are not powers of ten", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.2, 0.4), rng.uniform(30, 60), 13_000, rng


log_uniform.mistake(
    "drew uniformly",
    "np.exp(rng.uniform(np.log(low), np.log(high), size))",
    "rng.uniform(low, high, size)",
    hint="It is the logarithms of the values that should be uniform, over the whole range. "
    "Check what is drawn, and between which ends.",
)
log_uniform.mistake(
    "mixed up two bases",
    "np.exp(",
    "10 ** (",
    hint="The exponents must lie between the logarithms of the two bounds, and the way back must undo "
    "those logarithms, in the same base.",
)
log_uniform.mistake(
    "drew whole exponents",
    "np.exp(rng.uniform(np.log(low), np.log(high), size))",
    "np.clip(10 ** rng.uniform(np.log10(low), np.log10(high), size).round(), low, high)",
    hint="Any value in the range should be possible. "
    "Each needs a draw of its own, and its exponent need not be a whole number.",
)
log_uniform.mistake(
    "shuffled a grid",
    "np.exp(rng.uniform(np.log(low), np.log(high), size))",
    "rng.permutation(np.geomspace(low, high, size))",
    hint="Each value needs a draw of its own, and they stay in the order in which they were drawn.",
)
log_uniform.alternative(
    "as a power of the ratio",
    "np.exp(rng.uniform(np.log(low), np.log(high), size))",
    "high * (low / high) ** rng.random(size)",
)

random_search = Exercise("random_search", probe=draws.search_on_a_toy, judge=draws.is_random_search)


@random_search.case("two hyperparameters")
def _(rng: Rng) -> Inputs:
    return {"lr": (1e-6, 1.0), "reg": (1e-8, 0.01)}, 70, "distinct", rng


@random_search.case(
    "some runs diverge",
    hint="There is one hyperparameter here, and some losses are NaN or infinite. "
    "Those trials are left out, and not repeated.",
)
def _(rng: Rng) -> Inputs:
    return {"lr": (1e-5, 10.0)}, 64, "not finite", rng


@random_search.case(
    "equal losses", hint="Some losses are equal here. Each such trial is still kept, with its own settings."
)
def _(rng: Rng) -> Inputs:
    return {"lr": (1e-7, 0.1), "eps": (1e-9, 1e-3)}, 66, "tied", rng


@random_search.case("three hyperparameters", visible=False)
def _(rng: Rng) -> Inputs:
    return {"a": (2.0, 3e6), "b": (1e-9, 1e-3), "c": (1e-3, 1e3)}, int(rng.integers(65, 80)), "distinct", rng


random_search.mistake(
    "kept the runs that diverged",
    "np.isfinite(loss)",
    "loss != np.nan",
    hint="A NaN loss gets through. Every such trial must go, even where several come in a row. "
    "If you test with `==`, `!=` or `np.isinf`, those cannot find it.",
)
random_search.mistake(
    "put the worst trial first",
    "result[0])",
    "result[0], reverse=True)",
    hint="`evaluate` returns a loss, so lower is better.",
)
random_search.mistake(
    "sorted the pairs without a key",
    ", key=lambda result: result[0]",
    "",
    hint="When two losses are equal, Python goes on to compare the dicts. Tell the sort what to look at.",
)
random_search.mistake(
    "searched on a linear scale",
    "log_uniform(low, high, 1, rng)[0]",
    "rng.uniform(low, high)",
    hint="Each setting must stay in its own range, where every factor of ten is equally likely. "
    "You wrote a function for this, which takes the bounds as they are.",
)
random_search.mistake(
    "reused one dict for every trial",
    "results = []",
    "results, settings = [], {}",
    also=[("settings = {name", "settings |= {name")],
    hint="The results do not match the trials that were run. "
    "Each finite loss must keep a dict of its own, which no later trial changes.",
)
random_search.mistake(
    "kept the infinite losses",
    "np.isfinite(loss)",
    "not np.isnan(loss)",
    hint="An infinite loss gets through. Every such trial must go, even where several come in a row. "
    "If you test only for NaN, that does not find it.",
)
random_search.alternative(
    "drawing everything first",
    code="""
    def random_search(evaluate, ranges, trials, rng):
        columns = [log_uniform(*bounds, trials, rng) for bounds in ranges.values()]
        tried = [dict(zip(ranges, row)) for row in zip(*columns)]
        losses = np.array([evaluate(settings) for settings in tried])
        return [(losses[i], tried[i]) for i in np.argsort(losses) if losses[i] < np.inf]
    """,
)

learn_from_bad_labels = Exercise("learn_from_bad_labels", judge=accuracy_bands, seconds=8)
BANDS = [0.70, 0.74, 0.77]
# The public test images are easier than the held-out ones by about this much.
PRACTICE_MARGIN = 0.02


@learn_from_bad_labels.case("a practice problem", hidden=False, probe=noisy_labels.on_practice_problem)
def _(rng: Rng) -> Known:
    bands = [band + PRACTICE_MARGIN for band in BANDS]
    return Known((0,), {"labels": noisy_labels.practice_problem(0)[3], "bands": bands})


@learn_from_bad_labels.case("unseen images", visible=False)
def _(rng: Rng) -> Known:
    X, y, X_test, y_test = noisy_labels.make_problem(*held_out_images(rng, 4000), rng)
    # Not `rng` itself, which a student could wind back to the disguise that it drew.
    return Known((X, y, X_test, np.random.default_rng(0)), {"labels": y_test, "bands": BANDS})


learn_from_bad_labels.alternative(
    "with momentum and a step schedule",
    code="""
    def learn_from_bad_labels(X, y, X_test, rng):
        net = Network([784, 200, 10], rng, rate=0.6)
        for epoch in range(12):
            train_epoch(net, X, y, nesterov, step_decay(0.02, epoch, 0.3, 5))
        return net.predict(X_test)
    """,
)
