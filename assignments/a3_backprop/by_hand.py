"""backprop.ipynb: a layer derived from its Jacobian, and weights set by hand."""

import numpy as np

from assignments.a3_backprop.layers import used_twice
from autograder.exercise import Exercise, Inputs, Pair, Rng
from chainrule.probes.networks import curve_between_dots

unit_length = Pair("unit_length", loop_free=("N", "D"), returns=["dx"], keeps_inputs=True)
unit_length.memory(1_000_000, N=10, D=200)  # the Jacobians take 3.2 MB


def rows(rng: Rng, N: int = 4, D: int = 6) -> Inputs:
    return rng.uniform(0.3, 3, (N, 1)) * rng.normal(size=(N, D)), rng.normal(size=(N, D))


unit_length.case("a batch")(rows)
unit_length.case("as many rows as columns")(lambda rng: rows(rng, 5, 5))
unit_length.case("one example", visible=False)(lambda rng: rows(rng, 1, 9))
used_twice(unit_length, rows)


@unit_length.case(
    "short rows, with zeros in them", hint="These rows are very short, and each has an entry that is 0."
)
def _(rng: Rng) -> Inputs:
    x, dout = rows(rng, 3, 5)
    return 1e-6 * x * (1 - np.eye(3, 5)), dout


unit_length.mistake(
    "treated the length as a constant",
    "(dout - out * along)",
    "dout",
    hint="This is the direct route alone. An input also changes the length, and with it every output.",
)
unit_length.mistake(
    "kept only the Jacobian's diagonal",
    "np.sum(dout * out, axis=1, keepdims=True)",
    "dout * out",
    hint="Each input gets gradient from its own output only. It moves the other outputs of its row too.",
)
unit_length.mistake(
    "lost the minus sign of the route through the length",
    "dout - out * along",
    "dout + out * along",
    hint="Does an output grow or shrink when the length that divides it grows?",
)
unit_length.mistake(
    "took the length of the whole batch",
    "np.sum(x**2, axis=1, keepdims=True)",
    "np.sum(x**2)",
    hint="The whole matrix has a length of 1 now. Each row should.",
)
unit_length.mistake(
    "built the Jacobians",
    "(dout - out * along)",
    'np.einsum("nm,nmd->nd", dout, np.eye(out.shape[1]) - out[:, :, None] * out[:, None])',
    hint="Put the Jacobian's formula into the sum over the outputs, and simplify before you write code.",
)
unit_length.mistake(
    "lost the 1/2 of the square root",
    "out * along",
    "2 * out * along",
    hint="The route through the length counts twice as much as it should. "
    "Which factor does the square bring, and which the square root?",
)
unit_length.mistake(
    "summed the route through the length over the batch",
    "np.sum(dout * out, axis=1, keepdims=True)",
    "np.sum(dout * out)",
    hint="Each row's gradient depends on the other rows. A row's length divides only that row.",
)
unit_length.mistake(
    "added a small number to the length",
    "out = x / r",
    "r = r + 1e-8\n    out = x / r",
    hint="The lengths are a little too large. No row is all zeros, so they need nothing added.",
)
unit_length.alternative(
    "one node at a time",
    code="""
    def unit_length_forward(x):
        return x / np.linalg.norm(x, axis=1)[:, None], x

    def unit_length_backward(dout, x):
        squares = (x * x).sum(1)
        dinverse = (dout * x).sum(1)
        dsquares = -0.5 * squares**-1.5 * dinverse
        return dout * squares[:, None] ** -0.5 + 2 * x * dsquares[:, None]
    """,
)

# The parameters may be float32, as those of init_mlp are.
join_the_dots = Exercise(
    "join_the_dots",
    probe=curve_between_dots,
    returns=["the output at the dots", "the output between the dots"],
    tol=1e-3,
)


def dots(rng: Rng, N: int) -> Inputs:
    ys = rng.normal(size=N)
    ys[0] = rng.uniform(1, 2)
    return np.cumsum(rng.uniform(0.3, 0.8, N)) - 2, ys


join_the_dots.case("five dots")(lambda rng: dots(rng, 5))
join_the_dots.case("two dots")(lambda rng: dots(rng, 2))
join_the_dots.case("three dots", visible=False)(lambda rng: dots(rng, 3))
join_the_dots.case("twenty dots", visible=False)(lambda rng: dots(rng, 20))

join_the_dots.mistake(
    "gave each unit a whole slope",
    "np.diff(slopes, prepend=0)",
    "slopes",
    hint="The first stretch is right. On the second, the first unit is still adding its slope.",
)
join_the_dots.mistake(
    "started from a height of 0",
    "ys[:1]",
    "np.zeros(1)",
    hint="The shape is right, and the whole curve is too low. Which parameter lifts all of it?",
)
join_the_dots.mistake(
    "put the kinks at minus the dots",
    "-xs[:-1]",
    "xs[:-1]",
    hint="The curve is off from the first dot on. A unit must switch on at that dot, "
    "with its x + b equal to 0 there, and carry the first stretch's slope.",
)
join_the_dots.mistake(
    "took the dots to be 1 apart",
    " / np.diff(xs)",
    "",
    hint="Each stretch goes the right way, at the wrong slope. The dots are not evenly spaced.",
)
join_the_dots.mistake(
    "took the previous unit's weight for the slope so far",
    "changes = np.diff(slopes, prepend=0)",
    "changes = slopes.copy()\n    for j in range(1, len(slopes)): changes[j] -= changes[j - 1]",
    hint="The first two stretches are right. "
    "On the third, both earlier units are adding their slopes, not just the last.",
)
join_the_dots.alternative(
    "from the right, by solving for the output layer, in float32",
    code="""
    def join_the_dots(xs, ys):
        hidden = np.maximum(0, xs[1:] - xs[:, None])
        solved = np.linalg.solve(np.c_[hidden, np.ones(len(xs))], ys)
        params = {"W1": -np.ones((1, len(xs) - 1)), "b1": xs[1:], "W2": solved[:-1, None], "b2": solved[-1:]}
        return {name: value.astype(np.float32) for name, value in params.items()}
    """,
)
