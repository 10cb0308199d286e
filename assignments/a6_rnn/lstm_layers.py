"""rnn.ipynb: LSTMs that are stacked, or run in both directions."""

import numpy as np

from assignments.a6_rnn.lstm import weights
from autograder.exercise import Exercise, Inputs, Pair, Rng


def stack(rng: Rng, N: int, T: int, widths: list[int]) -> Inputs:
    layers = [weights(rng, D, H) for D, H in zip(widths, widths[1:], strict=False)]
    return rng.normal(size=(N, T, widths[0])), layers, rng.normal(size=(N, T, widths[-1]))


stacked = Pair("stacked", loop_free=("N",), returns=["dx", "grads"])


@stacked.case("two layers of one width")
def _(rng: Rng, N: int = 2) -> Inputs:
    return stack(rng, N, 4, [3, 3, 3])


@stacked.case(
    "three layers of different widths", hint="Here there are three layers, and each has an H of its own."
)
def _(rng: Rng) -> Inputs:
    return stack(rng, 7, 3, [4, 5, 2, 6])


@stacked.case("one layer", visible=False)
def _(rng: Rng) -> Inputs:
    return stack(rng, 1, 4, [5, 2])


stacked.mistake(
    "returned the layers' gradients in reverse order",
    "grads[::-1]",
    "grads",
    hint="The first entry of `grads` belongs to the last layer, which the backward pass meets first.",
)
stacked.mistake(
    "fed x to every layer",
    "x, cache = lstm_forward",
    "out, cache = lstm_forward",
    also=[("return x, caches", "return out, caches")],
    hint="Every layer reads the original input. Each should read the layer below it.",
)
stacked.mistake(
    "went backward through the layers in forward order",
    "reversed(cache)",
    "cache",
    also=[("grads[::-1]", "grads")],
    hint="`dout` was handed to the first layer. Which layer produced the output?",
)
stacked.mistake(
    "gave dout to every layer",
    "dout, _, _, dWx",
    "dx, _, _, dWx",
    also=[("return dout,", "return dx,")],
    hint="Every layer gets the top's `dout`. "
    "A lower layer's output went into the layer above, and its gradient comes from there.",
)
stacked.alternative(
    "by recursion",
    code="""
    def stacked_forward(x, layers):
        if not layers:
            return x, None
        start = np.zeros((x.shape[0], layers[0][2].size // 4))
        h, mine = lstm_forward(x, start, start.copy(), *layers[0])
        out, above = stacked_forward(h, layers[1:])
        return out, (mine, above)

    def stacked_backward(dout, cache):
        if cache is None:
            return dout, []
        dh, above = stacked_backward(dout, cache[1])
        result = lstm_backward(dh, cache[0])
        return result[0], [result[3:], *above]
    """,
)


def some_lengths(rng: Rng, N: int, T: int) -> np.ndarray:
    """One sequence fills its row. The others have at least two real steps and two of padding."""
    return rng.permutation(np.append(T, rng.integers(2, T - 1, size=N - 1)))


reverse_within = Exercise("reverse_within", loop_free=("N", "D"), keeps_inputs=True)


@reverse_within.case("different lengths")
def _(rng: Rng, N: int = 4, D: int = 2) -> Inputs:
    return rng.normal(size=(N, 7, D)), some_lengths(rng, N, 7)


@reverse_within.case("no padding")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 4, 3)), np.full(2, 4)


@reverse_within.case(
    "a length of one, and no full row",
    hint="Here no sequence fills its row, and one has a single step. The result keeps all T steps.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 6, 1)), rng.permutation([1, 2, 4])


reverse_within.mistake(
    "flipped the padding to the front",
    "x[np.arange(N)[:, None], origin]",
    "x[:, ::-1]",
    hint="The whole time axis is flipped, so short sequences now begin with their padding.",
)
reverse_within.mistake(
    "reversed the padding too",
    "np.where(t < length, length - 1 - t, t)",
    "length - 1 - t",
    hint="The real steps are right, but the padding is reversed too, and should stay as it is. "
    "If an index goes below 0, it counts from the end.",
)
reverse_within.mistake(
    "set the padding to zero",
    "origin]",
    "origin] * (t < length)[:, :, None]",
    hint="The real steps are right, but the padding should keep its values.",
)
reverse_within.alternative(
    "with a loop over time",
    code="""
    def reverse_within(x, lengths):
        out = x.copy()
        for t in range(x.shape[1]):
            rows = np.flatnonzero(t < lengths)
            out[rows, t] = x[rows, lengths[rows] - 1 - t]
        return out
    """,
)
reverse_within.alternative(
    "with two masks",
    code="""
    def reverse_within(x, lengths):
        real = np.arange(x.shape[1]) < lengths[:, None]
        out = x.copy()
        out[real] = x[:, ::-1][real[:, ::-1]]
        return out
    """,
)


def both_ways(rng: Rng, lengths: np.ndarray, T: int, D: int, H: int) -> Inputs:
    x, dout = rng.normal(size=(len(lengths), T, D)), rng.normal(size=(len(lengths), T, 2 * H))
    return x, lengths, weights(rng, D, H), weights(rng, D, H), dout


bidirectional = Pair("bidirectional", loop_free=("N",), returns=["dx", "drightward", "dleftward"])


@bidirectional.case("padded sequences")
def _(rng: Rng, N: int = 3) -> Inputs:
    return both_ways(rng, some_lengths(rng, N, 5), 5, 6, 2)


@bidirectional.case("no padding")
def _(rng: Rng) -> Inputs:
    return both_ways(rng, np.full(2, 4), 4, 5, 3)


@bidirectional.case(
    "a length of one, and no full row",
    hint="Here no sequence fills its row, and one has a single step. The results keep all T steps.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return both_ways(rng, rng.permutation([1, 3]), 4, 3, 5)


bidirectional.mistake(
    "let the leftward LSTM begin with the padding",
    "reverse_within(x, lengths)",
    "x[:, ::-1]",
    also=[(f"reverse_within({name}, lengths)", f"{name}[:, ::-1]") for name in ("left", "dleft", "dx_left")],
    hint="The leftward LSTM reads the padding before the real steps of a short sequence.",
)
bidirectional.mistake(
    "did not reverse the leftward states back",
    "reverse_within(left, lengths)",
    "left",
    also=[("reverse_within(dleft, lengths)", "dleft")],
    hint="The leftward states are still in the order in which they were computed, last token first.",
)
bidirectional.mistake(
    "did not zero the output at the padding",
    "out * real, (",
    "out, (",
    also=[("dout * real", "dout")],
    hint="The real positions are right, but the padded ones still hold states. See step 4.",
)
bidirectional.mistake(
    "did not mask dout",
    "dout * real",
    "dout",
    hint="The gradient at padded positions flows in, although the output there was a constant.",
)
bidirectional.mistake(
    "did not reverse the leftward dx back",
    "reverse_within(dx_left, lengths)",
    "dx_left",
    hint="The two parts of `dx` are not in the same time order. "
    "In which order did the leftward LSTM read `x`?",
)
bidirectional.alternative(
    "as two stacks of one layer",
    code="""
    def bidirectional_forward(x, lengths, rightward, leftward):
        a, first = stacked_forward(x, [rightward])
        b, second = stacked_forward(reverse_within(x, lengths), [leftward])
        out = np.dstack([a, reverse_within(b, lengths)])
        padding = np.arange(x.shape[1]) >= lengths[:, None]
        out[padding] = 0
        return out, (first, second, lengths, padding)

    def bidirectional_backward(dout, cache):
        first, second, lengths, padding = cache
        dout[padding] = 0
        H = dout.shape[2] // 2
        da, (one,) = stacked_backward(dout[..., :H], first)
        db, (two,) = stacked_backward(reverse_within(dout[..., H:], lengths), second)
        return da + reverse_within(db, lengths), one, two
    """,
)
