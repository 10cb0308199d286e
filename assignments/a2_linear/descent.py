"""linear.ipynb: numerical gradients, SGD and the search for its settings."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.linear import (
    descend_a_bowl,
    gradient_at_transpose,
    gradient_of_ripple,
    is_epoch,
    search_a_table,
)
from chainrule.probes.splits import three_draws

numerical_gradient = Exercise(
    "numerical_gradient", probe=gradient_of_ripple, returns=["the gradient", "x after the call"]
)


@numerical_gradient.case("a vector")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=5), 1e-5


@numerical_gradient.case("a matrix and a large step")
def _(rng: Rng) -> Inputs:
    x = rng.normal(size=(3, 4))
    x[1, 2] = x[2, 0] = 0
    return x, rng.uniform(0.1, 0.3)


@numerical_gradient.case(
    "a transposed matrix",
    hint="This x is a transposed view: if you flatten it, you get a copy. "
    "And no h is passed, so its default must be the one that the signature came with.",
    probe=gradient_at_transpose,
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 3)), 1000


@numerical_gradient.case("three axes", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 4, 3)), 1e-3


numerical_gradient.mistake(
    "took a one-sided difference",
    "x[index] = old - h",
    "x[index] = old",
    also=[("(2 * h)", "h")],
    hint="The error is of order h, as with a one-sided difference. Look on both sides of x.",
)
numerical_gradient.mistake(
    "divided by h instead of 2h",
    "(2 * h)",
    "h",
    hint="How far apart are the two points at which f is evaluated?",
)
numerical_gradient.mistake(
    "did not put x back",
    "below = f(x)\n        x[index] = old",
    "below = f(x)",
    hint="Each entry stays nudged while the later ones are measured, and after the call.",
)
numerical_gradient.mistake(
    "ignored h",
    "gradient = np.zeros_like(x)",
    "gradient, h = np.zeros_like(x), 1e-5",
    hint="The step is always the default one, whatever `h` is.",
)
numerical_gradient.mistake(
    "nudged a flattened copy",
    code="""
    def numerical_gradient(f, x, h=1e-5):
        flat, gradient = x.ravel(), np.zeros(x.size)
        for j, old in enumerate(flat.copy()):
            flat[j] = old + h
            above = f(x)
            flat[j] = old - h
            gradient[j] = (above - f(x)) / (2 * h)
            flat[j] = old
        return gradient.reshape(x.shape)
    """,
    hint="f never saw the nudge. Flattening this array made a copy of it.",
)
numerical_gradient.mistake(
    "skipped the entries that are 0",
    "(above - below) / (2 * h)",
    "(above - below) / (2 * h) if old else 0",
    hint="The gradient is 0 wherever x is 0. Such an entry has a slope too, and needs the same nudge.",
)
numerical_gradient.mistake(
    "changed the default of h",
    "1e-5",
    "1e-4",
    hint="When no `h` is passed, the step is not the default that the signature came with.",
)
numerical_gradient.alternative(
    "without touching x",
    code="""
    def numerical_gradient(f, x, h=1e-5):
        steps = h * np.eye(x.size).reshape(-1, *x.shape)
        return np.reshape([(f(x + step) - f(x - step)) / h / 2 for step in steps], x.shape)
    """,
)
numerical_gradient.alternative(
    "stepping back and forth",
    "x[index] = old - h",
    "x[index] -= 2 * h",
    also=[("below = f(x)\n        x[index] = old", "below = f(x)\n        x[index] += h")],
)

minibatches = Exercise("minibatches", probe=three_draws, judge=is_epoch)


@minibatches.case("equal batches")
def _(rng: Rng) -> Inputs:
    return 96, 8, rng


@minibatches.case(
    "a smaller last batch",
    hint="The batch size does not divide N here. The examples that are left over make a smaller last batch.",
)
def _(rng: Rng) -> Inputs:
    return 122, 10, rng


@minibatches.case("a batch larger than the data", visible=False)
def _(rng: Rng) -> Inputs:
    return int(rng.integers(20, 30)), 32, rng


@minibatches.case("one example left over", visible=False)
def _(rng: Rng) -> Inputs:
    return 7 * int(rng.integers(12, 16)) + 1, 7, rng


minibatches.mistake(
    "did not shuffle",
    "rng.permutation(N)",
    "np.arange(N)",
    hint="The order does not depend on `rng`. "
    "The indices that you return must be shuffled, and by that generator.",
)
minibatches.mistake(
    "drew with replacement",
    "rng.permutation(N)",
    "rng.choice(N, N)",
    hint="Some index is repeated or out of range. "
    "Between them, the batches must use each entry of one shuffle of 0 to N - 1 once.",
)
minibatches.mistake(
    "ignored rng",
    "rng.permutation(N)",
    "np.random.permutation(N)",
    hint="The randomness comes from somewhere other than the `rng` argument.",
)
minibatches.mistake(
    "dropped the last batch",
    "range(0, N, batch_size)",
    "range(0, N - batch_size + 1, batch_size)",
    hint="Some examples are never used when `batch_size` does not divide N. "
    "Those left over after the last full batch make a batch too.",
)
minibatches.mistake(
    "added an empty batch",
    "range(0, N, batch_size)",
    "range(0, N + 1, batch_size)",
    hint="There is an empty batch when `batch_size` divides N. "
    "Nothing is left over then, so the last batch is a full one.",
)
minibatches.mistake(
    "evened out the batches",
    "[order[start : start + batch_size] for start in range(0, N, batch_size)]",
    "np.array_split(order, -(-N // batch_size))",
    hint="Only the last batch may be short, and none may be longer than `batch_size`. "
    "If you give `np.array_split` a count, it evens the sizes out.",
)
minibatches.alternative(
    "by sorting random keys",
    code="""
    def minibatches(N, batch_size, rng):
        return np.split(np.argsort(rng.random(N)), np.arange(batch_size, N, batch_size))
    """,
)

sgd = Exercise(
    "sgd",
    probe=descend_a_bowl,
    returns=["W", "losses", "the caller's W", "the number of calls of `objective`"],
)


def run(rng: Rng, N: int, sizes: list[int]) -> Inputs:
    batches = [rng.choice(N, size, replace=False) for size in sizes]
    X, y = rng.normal(size=(N, 4)), rng.integers(3, size=N)
    return rng.normal(size=(4, 3)), X, y, batches, rng.uniform(0.002, 0.006), 100


@sgd.case("one step")
def _(rng: Rng) -> Inputs:
    return run(rng, 9, [5])


@sgd.case("several steps")
def _(rng: Rng) -> Inputs:
    return run(rng, 14, [5, 5, 4])


@sgd.case("more than one epoch", visible=False)
def _(rng: Rng) -> Inputs:
    return run(rng, 7, [6, 1, 6, 1, 6, 1])


sgd.mistake("stepped uphill", "W - lr", "W + lr", hint="The gradient points the way in which the loss rises.")
sgd.mistake(
    "changed the caller's weights",
    "W = W - lr * dW",
    "W -= lr * dW",
    hint="The steps are right, but they were taken in the caller's own array.",
)
sgd.mistake(
    "used all the data at every step",
    "X[batch], y[batch]",
    "X, y",
    hint="`objective` got the whole training set. It should get the rows that the batch names.",
)
sgd.mistake(
    "divided the gradient by the batch size",
    "lr * dW",
    "lr * dW / len(batch)",
    hint="The steps are too short. The gradient that you get is a mean already.",
)
sgd.mistake(
    "measured the loss after the step",
    "losses.append(loss)",
    "losses.append(objective(W, X[batch], y[batch])[0])",
    hint="The weights are right. The loss to keep is the one that came with the gradient.",
)
sgd.mistake(
    "overwrote the data with a batch",
    "loss, dW = objective(W, X[batch], y[batch])",
    "X, y = X[batch], y[batch]\n        loss, dW = objective(W, X, y)",
    hint="After the first step, a batch's indices are used on too few rows. "
    "Do `X` and `y` still name the whole training set?",
)
sgd.mistake(
    "clipped the gradient",
    "lr * dW",
    "lr * dW.clip(-5, 5)",
    hint="Where the gradient is large, the step is too short. It should be `lr` times the whole gradient.",
)
sgd.alternative(
    "in place, on a copy",
    code="""
    def sgd(objective, W, X, y, batches, lr):
        W, losses = W.copy(), np.zeros(len(batches))
        for step, rows in enumerate(batches):
            losses[step], dW = objective(W, X.take(rows, axis=0), y.take(rows))
            W -= lr * dW
        return W, losses
    """,
)

grid_search = Exercise(
    "grid_search",
    probe=search_a_table,
    returns=["table", "best_lr", "best_reg", "the number of calls of `evaluate`"],
)


def grid(rng: Rng, accuracies: np.ndarray) -> Inputs:
    L, R = accuracies.shape
    lrs, regs = rng.uniform(1, 2) * 0.3 ** rng.permutation(L), rng.uniform(3, 4) * 0.1 ** rng.permutation(R)
    return lrs.tolist(), regs.tolist(), accuracies


@grid_search.case("one winner", draws=2)
def _(rng: Rng) -> Inputs:
    accuracies = rng.uniform(0.1, 0.8, (3, 5))
    accuracies[rng.integers(1, 3), rng.integers(3, 5)] = 0.9
    accuracies[0, 1] = 0.8998  # close, which is no tie
    return grid(rng, accuracies)


@grid_search.case(
    "runs that blew up", hint="This table holds NaN, which must stay in it and must never be chosen."
)
def _(rng: Rng) -> Inputs:
    accuracies = rng.uniform(0.1, 0.8, (4, 3))
    accuracies[0] = accuracies[3, 2] = np.nan
    return grid(rng, accuracies)


@grid_search.case("a tie", hint="Several pairs tie here. Take the first, reading the table row by row.")
def _(rng: Rng) -> Inputs:
    accuracies = rng.uniform(0.1, 0.8, (4, 5))
    accuracies[[1, 1, 1, 2, 3], [2, 3, 4, 0, 1]] = 0.85
    lrs, regs, _ = grid(rng, accuracies)
    # The first of the best has neither the smallest nor the largest of their settings.
    return np.sort(lrs)[[3, 1, 0, 2]].tolist(), np.sort(regs)[[1, 3, 2, 4, 0]].tolist(), accuracies


@grid_search.case("a single learning rate", visible=False)
def _(rng: Rng) -> Inputs:
    return grid(rng, rng.uniform(0.1, 0.8, (1, 6)))


grid_search.mistake(
    "chose a run that blew up",
    "np.nanargmax",
    "np.argmax",
    hint="The chosen pair is one whose accuracy is NaN.",
)
grid_search.mistake(
    "chose the lowest accuracy",
    "np.nanargmax",
    "np.nanargmin",
    hint="Another pair has a higher accuracy. The settings that you return must be those of the highest.",
)
grid_search.mistake(
    "returned positions instead of values",
    "lrs[i], regs[j]",
    "i, j",
    hint="These are the winner's row and column, not its settings.",
)
grid_search.mistake(
    "gave a tie to the last pair",
    "np.nanargmax(table)",
    "table.size - 1 - np.nanargmax(table.ravel()[::-1])",
    hint="This is a later pair than the first of the best. "
    "Of equal accuracies, the first wins, reading the table row by row.",
)
grid_search.mistake(
    "gave a tie to the smallest settings",
    "np.unravel_index(np.nanargmax(table), table.shape)",
    "min(np.argwhere(table == np.nanmax(table)), key=lambda at: (lrs[at[0]], regs[at[1]]))",
    hint="This pair ties for the best, but is not the first such pair in the table, read row by row.",
)
grid_search.alternative(
    "keeping the best so far",
    code="""
    def grid_search(evaluate, lrs, regs):
        table, best, chosen = np.empty((len(lrs), len(regs))), -1, None
        for i, lr in enumerate(lrs):
            for j, reg in enumerate(regs):
                table[i, j] = evaluate(lr=lr, reg=reg)
                if table[i, j] > best:
                    best, chosen = table[i, j], (lr, reg)
        return table, *chosen
    """,
)
