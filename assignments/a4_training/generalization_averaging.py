"""generalization.ipynb: ensembles, snapshots and the running average of weights."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.generalization import rates_over_cycles, snapshots_of_a_drift

ensemble_average = Exercise("ensemble_average", loop_free=("N", "K"))


@ensemble_average.case("three models")
def _(rng: Rng, N: int = 5, K: int = 4) -> Inputs:
    return (2 * rng.normal(size=(3, N, K)),)


@ensemble_average.case(
    "scores in the thousands",
    hint="These logits are in the thousands, where `np.exp` gives infinity or 0, "
    "and each row has a level of its own.",
)
def _(rng: Rng) -> Inputs:
    return (rng.normal(size=(2, 4, 3)) + 1000 * rng.permutation(np.arange(-4, 4)).reshape(2, 4, 1),)


@ensemble_average.case(
    "scores far below 0",
    hint="All these logits are far below 0, where `np.exp` gives 0, unless they are shifted first.",
)
def _(rng: Rng) -> Inputs:
    return (rng.normal(size=(2, 4, 3)) - 3000,)


@ensemble_average.case("one model, many classes", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.normal(size=(1, 3, 13)),)


@ensemble_average.case(
    "one example", hint="N is 1 here, and the result still has the shape (N, K).", visible=False
)
def _(rng: Rng) -> Inputs:
    return (2 * rng.normal(size=(6, 1, 5)),)


MEAN = "np.mean([np.exp(log_softmax(member)) for member in scores], axis=0)"

ensemble_average.mistake(
    "averaged the scores",
    MEAN,
    "np.exp(log_softmax(scores.mean(axis=0)))",
    hint="The mean was taken before the softmax, which lets one very confident model overrule the rest.",
)
ensemble_average.mistake(
    "averaged log-probabilities",
    "np.exp(log_softmax(member))",
    "log_softmax(member)",
    hint="These values are negative, so they are not probabilities. What does `log_softmax` return?",
)
ensemble_average.mistake(
    "let the softmax overflow",
    "np.exp(log_softmax(member))",
    "np.exp(member) / np.exp(member).sum(axis=1, keepdims=True)",
    hint="The exponential of a large score overflowed. The provided function avoids that.",
)
ensemble_average.mistake(
    "took the geometric mean",
    MEAN,
    "np.exp(np.mean([log_softmax(member) for member in scores], axis=0))",
    hint="The rows add up to less than 1: the mean is taken of logarithms. "
    "It is the probabilities that are averaged.",
)
ensemble_average.alternative(
    "with no loop",
    MEAN,
    "np.exp(log_softmax(scores.reshape(-1, scores.shape[2]))).reshape(scores.shape).mean(axis=0)",
)

cyclic_rate = Exercise("cyclic_rate", probe=rates_over_cycles, returns=["rate_at_t"])


@cyclic_rate.case("the first cycle")
def _(rng: Rng) -> Inputs:
    return 8, rng.uniform(0.1, 0.9), 8


@cyclic_rate.case(
    "three cycles", hint="Here there are three cycles. Each later one repeats the first, from the top."
)
def _(rng: Rng) -> Inputs:
    return 15, rng.uniform(0.1, 0.9), 5


@cyclic_rate.case("short cycles", visible=False)
def _(rng: Rng) -> Inputs:
    return 11, rng.uniform(1.5, 3), int(rng.integers(2, 5))


cyclic_rate.mistake(
    "did not restart",
    "(t % cycle_length)",
    "t",
    hint="After the first cycle the rate climbs back slowly. It should jump.",
)
cyclic_rate.mistake(
    "used a whole period of the cosine",
    "np.pi",
    "2 * np.pi",
    hint="The rate is lowest in the middle of a cycle. It should be lowest at the end.",
)
cyclic_rate.mistake(
    "started at twice the rate",
    "max_lr / 2",
    "max_lr",
    hint="The first step has twice `max_lr`. Between which values does 1 + cos run?",
)
cyclic_rate.alternative(
    "as a squared cosine",
    code="""
    def cyclic_rate(t, max_lr, cycle_length):
        return max_lr * np.cos(np.pi / 2 * (t % cycle_length) / cycle_length) ** 2
    """,
)


def parameters(rng: Rng) -> dict[str, np.ndarray]:
    return {"W": rng.normal(size=(3, 2)), "b": rng.normal(size=2)}


train_snapshots = Exercise("train_snapshots", probe=snapshots_of_a_drift, returns=["rate_at_t", "snapshots"])


@train_snapshots.case("three cycles")
def _(rng: Rng) -> Inputs:
    return parameters(rng), rng.uniform(0.3, 0.9), 4, 3


@train_snapshots.case("one cycle")
def _(rng: Rng) -> Inputs:
    return parameters(rng), rng.uniform(0.3, 0.9), 5, 1


@train_snapshots.case("many short cycles, other names", visible=False)
def _(rng: Rng) -> Inputs:
    return {name: rng.normal(size=2) for name in ("W1", "W2", "gamma")}, rng.uniform(0.3, 0.9), 2, 5


train_snapshots.mistake(
    "did not copy the arrays",
    "{name: value.copy() for name, value in params.items()}",
    "params.copy()",
    hint="Every snapshot holds the final weights. `step` works in place, so each snapshot needs arrays "
    "of its own, which a copy of the dict alone does not give.",
)
train_snapshots.mistake(
    "took snapshots at the start of each cycle",
    "(t + 1) % cycle_length",
    "t % cycle_length",
    hint="The snapshots come just after the rate has jumped up. Which t is the last of the first cycle?",
)
train_snapshots.mistake(
    "counted steps from 1",
    "cyclic_rate(t,",
    "cyclic_rate(t + 1,",
    hint="The rates are one step ahead: the first step should have `max_lr`.",
)
train_snapshots.mistake(
    "did not copy the last snapshot",
    "return snapshots",
    "return [*snapshots[:-1], params]",
    hint="The last snapshot changes when `params` is trained further. It needs arrays of its own too.",
)
train_snapshots.alternative(
    "with two loops and deepcopy",
    code="""
    def train_snapshots(params, step, max_lr, cycle_length, num_cycles):
        import copy

        snapshots = []
        for _ in range(num_cycles):
            for t in range(cycle_length):
                step(params, lr=cyclic_rate(t, max_lr, cycle_length))
            snapshots.append(copy.deepcopy(params))
        return snapshots
    """,
)

average_weights = Exercise("average_weights", loop_free=("D",), keeps_inputs=True)


@average_weights.case("weights and biases")
def _(rng: Rng, D: int = 4) -> Inputs:
    average, params = ({"W": rng.normal(size=(D, 3)), "b": rng.normal(size=3)} for _ in range(2))
    return average, params, 0.9


@average_weights.case(
    "keys in another order",
    hint="The two dicts list their keys in different orders. Pair the arrays by name.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    names = ["W1", "W2", "gamma"]
    average, params = ({name: rng.normal(size=4) for name in order} for order in (names, names[::-1]))
    return average, params, rng.uniform(0.6, 0.8)


average_weights.mistake(
    "swapped the two weights",
    "decay * average[name] + (1 - decay) * params[name]",
    "(1 - decay) * average[name] + decay * params[name]",
    hint="A decay near 1 should change the average only a little. Here it is almost replaced.",
)
average_weights.mistake(
    "updated the average in place",
    code="""
    def average_weights(average, params, decay):
        for name in params:
            average[name] = decay * average[name] + (1 - decay) * params[name]
        return average
    """,
    hint="An input was written to. The result must be a new dict of new arrays: "
    "assigning to an entry changes a dict, and `+=` or `*=` an array.",
)
average_weights.alternative(
    "as a step towards the weights",
    "decay * average[name] + (1 - decay) * params[name]",
    "average[name] + (1 - decay) * (params[name] - average[name])",
)
