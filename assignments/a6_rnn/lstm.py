"""rnn.ipynb: the LSTM."""

import numpy as np

from autograder.exercise import Inputs, Pair, Rng


def weights(rng: Rng, D: int, H: int) -> Inputs:
    return tuple(0.5 * rng.normal(size=shape) for shape in ((D, 4 * H), (H, 4 * H), 4 * H))


def step(rng: Rng, N: int, D: int, H: int) -> Inputs:
    h, c, dh, dc = rng.normal(size=(4, N, H))
    return rng.normal(size=(N, D)), np.tanh(h), c, *weights(rng, D, H), (dh, dc)


lstm_step = Pair("lstm_step", loop_free=("N", "D", "H"), returns=["dx", "dh", "dc", "dWx", "dWh", "db"])


@lstm_step.case("a small batch")
def _(rng: Rng, N: int = 2, D: int = 5, H: int = 3) -> Inputs:
    return step(rng, N, D, H)


@lstm_step.case(
    "one sequence with inputs in the thousands",
    hint="Some entries of `a` are in the thousands here, where `np.exp` overflows.",
)
def _(rng: Rng) -> Inputs:
    x, *others = step(rng, 3, 4, 5)
    x[0] *= 3000
    return x, *others


@lstm_step.case("one sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return step(rng, 1, 3, 6)


lstm_step.mistake(
    "took the gates in the order i, f, o, g",
    "a_i, a_f, a_g, a_o = np",
    "a_i, a_f, a_o, a_g = np",
    also=[("[da_i, da_f, da_g, da_o]", "[da_i, da_f, da_o, da_g]")],
    hint="The last two blocks of columns are swapped. Check their order against the table.",
)
lstm_step.mistake(
    "swapped the input and forget gates",
    "a_i, a_f, a_g, a_o = np",
    "a_f, a_i, a_g, a_o = np",
    also=[("[da_i, da_f, da_g, da_o]", "[da_f, da_i, da_g, da_o]")],
    hint="The first two blocks of columns are swapped. Check their order against the table.",
)
lstm_step.mistake(
    "joined the gates' gradients in another order",
    "[da_i, da_f, da_g, da_o]",
    "[da_i, da_f, da_o, da_g]",
    hint="The backward pass joins the four blocks in another order than the forward pass cut them.",
)
lstm_step.mistake(
    "squashed the candidate with a sigmoid",
    "np.tanh(a_g)",
    "sigmoid(a_g)",
    also=[("(1 - g**2)", "g * (1 - g)")],
    hint="The candidate is never negative. It is not a gate, and has another activation.",
)
lstm_step.mistake(
    "dropped the cell's gradient from the next step",
    "dc_next + dh_next",
    "dh_next",
    hint="`dc_next` has no effect on the results. Two gradients arrive at the new cell, and they add up.",
)
lstm_step.mistake(
    "dropped the cell's gradient through h",
    "dc_next + dh_next * o * (1 - shown**2)",
    "dc_next",
    hint="The new cell also feeds the new hidden state, and that part of its gradient is missing.",
)
lstm_step.mistake(
    "used the new cell for the forget gate's gradient",
    "dc_whole * c * f",
    "dc_whole * (f * c + i * g) * f",
    hint="The forget gate's gradient uses the wrong cell. Which one did the gate multiply?",
)
lstm_step.mistake(
    "passed the cell's gradient back without the forget gate",
    "dc_whole * f, x.T",
    "dc_whole, x.T",
    hint="`dc` equals the new cell's whole gradient. "
    "The old cell was multiplied by something on its way into the new one.",
)
lstm_step.mistake(
    "wrote a tanh that overflows",
    "np.tanh(a_g)",
    "(np.exp(a_g) - np.exp(-a_g)) / (np.exp(a_g) + np.exp(-a_g))",
    hint="An exponential overflowed, and infinity over infinity is NaN. NumPy has a safe tanh.",
)
lstm_step.mistake(
    "dealt the columns out to the gates in turn",
    "np.split(x @ Wx + h @ Wh + b, 4, axis=1)",
    "(x @ Wx + h @ Wh + b).reshape(len(x), -1, 4).transpose(2, 0, 1)",
    also=[
        (
            "np.concatenate([da_i, da_f, da_g, da_o], axis=1)",
            "np.stack([da_i, da_f, da_g, da_o], axis=2).reshape(len(x), -1)",
        )
    ],
    hint="Each gate got every fourth column. A gate's columns stand side by side, in one block.",
)
lstm_step.mistake(
    "put the candidate through a sigmoid before its tanh",
    "np.tanh(a_g)",
    "np.tanh(sigmoid(a_g))",
    hint="The candidate is squashed twice. Only the three gates go through the sigmoid.",
)
lstm_step.mistake(
    "gave the candidate a sigmoid's slope",
    "(1 - g**2)",
    "g * (1 - g)",
    hint="Going backward, the candidate is treated like a gate. Its activation has another slope.",
)
lstm_step.alternative(
    "with all the gates in one array",
    code="""
    def lstm_step_forward(x, h, c, Wx, Wh, b):
        a = (x @ Wx + h @ Wh + b).reshape(len(x), 4, -1)
        gates = 1 / (1 + np.exp(-a))
        gates[:, 2] = np.tanh(a[:, 2])
        i, f, g, o = gates.swapaxes(0, 1)
        c_new = f * c + i * g
        return (o * np.tanh(c_new), c_new), dict(x=x, h=h, c=c, c_new=c_new, W=(Wx, Wh), gates=gates)

    def lstm_step_backward(dout, cache):
        dh, dc = dout
        gates, squashed = cache["gates"], np.tanh(cache["c_new"])
        i, f, g, o = gates.swapaxes(0, 1)
        dc += dh * o * (1 - squashed**2)
        slopes = gates * (1 - gates)
        slopes[:, 2] = 1 - g**2
        da = (np.stack([dc * g, dc * cache["c"], dc * i, dh * squashed], 1) * slopes).reshape(len(dh), -1)
        Wx, Wh = cache["W"]
        return da @ Wx.T, da @ Wh.T, dc * f, cache["x"].T @ da, cache["h"].T @ da, da.sum(0)
    """,
)


def sequence(rng: Rng, N: int, T: int, D: int, H: int) -> Inputs:
    h0, c0 = rng.normal(size=(2, N, H))
    return rng.normal(size=(N, T, D)), np.tanh(h0), c0, *weights(rng, D, H), rng.normal(size=(N, T, H))


lstm = Pair("lstm", loop_free=("N", "D"), returns=["dx", "dh0", "dc0", "dWx", "dWh", "db"])


@lstm.case("five steps")
def _(rng: Rng, N: int = 2, D: int = 4) -> Inputs:
    return sequence(rng, N, 5, D, 3)


@lstm.case("a single step", hint="T is 1 here, and the output and `dx` keep their time axis.")
def _(rng: Rng) -> Inputs:
    return sequence(rng, 3, 1, 5, 2)


@lstm.case("one longer sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return sequence(rng, 1, 7, 2, 5)


lstm.mistake(
    "dropped the hidden state's gradient from the next step",
    "dout[:, t] + dh",
    "dout[:, t]",
    hint="Each hidden state got only the gradient from above. The next step's gates use it as well.",
)
lstm.mistake(
    "dropped the gradient from above",
    "dout[:, t] + dh",
    "dh if dxs else dout[:, t]",
    hint="Only the last step's `dout` is used. Every hidden state is an output.",
)
lstm.mistake(
    "did not carry the cell's gradient back",
    "+ dh, dc)",
    "+ dh, 0)",
    hint="Every step is handed a zero gradient for its cell. That is right for the last step only.",
)
lstm.mistake(
    "did not carry the cell forward",
    "x[:, t], h, c,",
    "x[:, t], h, c0,",
    hint="The hidden state is carried along, but every step starts from the first cell.",
)
lstm.mistake(
    "ignored c0",
    "= h0, c0, [], []",
    "= h0, np.zeros_like(c0), [], []",
    hint="The cell starts at zero, and not from the one that was passed in.",
)
lstm.mistake(
    "overwrote the weights' gradients at each step",
    "dWx + dWx_t, dWh + dWh_t, db + db_t",
    "dWx_t, dWh_t, db_t",
    hint="The weights' gradients come from one step alone, though the weights are used at every step.",
)
lstm.alternative(
    "summing at the end",
    code="""
    def lstm_backward(dout, cache):
        dh, dc = np.zeros((2, *dout[:, 0].shape))
        steps = []
        for t in range(dout.shape[1])[::-1]:
            dx, dh, dc, *rest = lstm_step_backward((dh + dout[:, t], dc), cache[t])
            steps.insert(0, (dx, *rest))
        dx, *rest = (np.array(column) for column in zip(*steps))
        return dx.swapaxes(0, 1), dh, dc, *(column.sum(axis=0) for column in rest)
    """,
)
