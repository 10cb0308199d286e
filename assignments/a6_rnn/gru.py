"""rnn.ipynb: the GRU, which students derive from its forward pass alone."""

import numpy as np

from autograder.exercise import Inputs, Pair, Rng


def step(rng: Rng, N: int, D: int, H: int) -> Inputs:
    weights = (0.5 * rng.normal(size=shape) for shape in ((D, 3 * H), (H, 3 * H), 3 * H))
    return rng.normal(size=(N, D)), np.tanh(rng.normal(size=(N, H))), *weights, rng.normal(size=(N, H))


gru_step = Pair("gru_step", loop_free=("N", "D", "H"), returns=["dx", "dh", "dWx", "dWh", "db"])


@gru_step.case("a small batch")
def _(rng: Rng, N: int = 2, D: int = 5, H: int = 4) -> Inputs:
    return step(rng, N, D, H)


@gru_step.case(
    "one sequence with inputs in the thousands",
    hint="Some inputs are in the thousands here, where `np.exp` overflows.",
)
def _(rng: Rng) -> Inputs:
    x, *others = step(rng, 3, 4, 5)
    x[0] *= 3000
    return x, *others


@gru_step.case("one sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return step(rng, 1, 2, 7)


gru_step.mistake(
    "applied the reset gate after the product",
    "(r * h) @ Wh_g",
    "r * (h @ Wh_g)",
    hint="The reset gate is applied after the product with the weights. It should scale the old state first.",
)
gru_step.mistake(
    "swapped z and 1 - z",
    "z * h + (1 - z) * g",
    "(1 - z) * h + z * g",
    hint="The update gate is the wrong way round. Here it is the share of the old state that is kept.",
)
gru_step.mistake(
    "left out the direct route to the old state",
    "dout * z + ",
    "",
    hint="`dh` lacks one of its four routes: the old state is also part of the new one.",
)
gru_step.mistake(
    "left out the route through the candidate",
    " + dm * r",
    "",
    hint="`dh` lacks one of its four routes: the candidate sees the old state too.",
)
gru_step.mistake(
    "counted only one use of the update gate",
    "(h - g)",
    "h",
    hint="The update gate is used twice: on the old state, and on the candidate.",
)
gru_step.mistake(
    "left the reset gate out of dWh",
    "(r * h).T",
    "h.T",
    hint="In `dWh`, only the last block is wrong. What did those weights multiply?",
)
gru_step.alternative(
    "with two affine layers",
    code="""
    def gru_step_forward(x, h, Wx, Wh, b):
        W, H = np.vstack([Wx, Wh]), len(Wh)
        a, first = affine_forward(np.hstack([x, h]), W[:, : 2 * H], b[: 2 * H])
        gates = sigmoid(a)
        a, second = affine_forward(np.hstack([x, gates[:, H:] * h]), W[:, 2 * H :], b[2 * H :])
        g = np.tanh(a)
        return g + gates[:, :H] * (h - g), (first, second, gates, g, h)

    def gru_step_backward(dout, cache):
        first, second, gates, g, h = cache
        (z, r), H = np.hsplit(gates, 2), h.shape[1]
        din2, dW2, db2 = affine_backward((dout - dout * z) * (1 - g * g), second)
        dgates = np.hstack([dout * (h - g), din2[:, -H:] * h])
        din1, dW1, db1 = affine_backward(dgates * (gates - gates**2), first)
        dW, dh = np.hstack([dW1, dW2]), dout * z + din1[:, -H:] + din2[:, -H:] * r
        return (din1 + din2)[:, :-H], dh, dW[:-H], dW[-H:], np.append(db1, db2)
    """,
)
