"""backprop.ipynb: the small graph, the affine layer and the activations."""

import numpy as np

from autograder.exercise import Exercise, Generator, Inputs, Pair, Rng
from chainrule.probes.networks import backward_after_another

GLOBAL = "The backward pass used something from a later forward call. Only the cache may carry it."


def used_twice(pair: Pair, draw: Generator) -> None:
    pair.case(
        "backward, after another forward call",
        probe=backward_after_another,
        hint="Here the forward function runs again, on other inputs, before the first call's backward pass.",
    )(draw)


graph_gradients = Exercise("graph_gradients", returns=["f", "dx", "dy", "dz"])


@graph_gradients.case("y is larger than z")
def _(rng: Rng) -> Inputs:
    return rng.uniform(2, 3), rng.uniform(4, 5), rng.uniform(-3, -2)


@graph_gradients.case("z is larger than y")
def _(rng: Rng) -> Inputs:
    return rng.uniform(-3, -2), rng.uniform(0.2, 0.8), rng.uniform(4, 5)


@graph_gradients.case("negative inputs", visible=False, draws=2)
def _(rng: Rng) -> Inputs:
    return tuple(rng.uniform(-5, -2, 3).tolist())


graph_gradients.mistake(
    "kept only one route of a value that is used twice",
    "dtotal * x + dlarger * (y > z)",
    "dtotal * x",
    also=[("dtotal + dlarger * (z > y)", "dtotal")],
    hint="Count the arrows that leave y and z in the picture. A gradient comes back along each.",
)
graph_gradients.mistake(
    "sent the maximum's gradient to both inputs",
    " * (y > z)",
    "",
    also=[(" * (z > y)", "")],
    hint="A small nudge to the loser of a maximum changes nothing. What gradient should it get from there?",
)
graph_gradients.mistake(
    "gave a factor its own value as its gradient",
    "dtotal, dlarger = larger, total",
    "dtotal, dlarger = total, larger",
    hint="Look at the last product again: each factor's gradient comes from the other factor.",
)
graph_gradients.alternative(
    "by differentiating each branch",
    code="""
    def graph_gradients(x, y, z):
        if y > z:
            return [x * y**2 + y * z, y**2, 2 * x * y + z, y]
        return [x * y * z + z**2, y * z, x * z, x * y + 2 * z]
    """,
)

affine = Pair("affine", loop_free=("N", "D", "M"), returns=["dx", "dW", "db"])


def affine_inputs(rng: Rng, N: int = 4, D: int = 5, M: int = 3) -> Inputs:
    return tuple(rng.normal(size=shape) for shape in [(N, D), (D, M), (M,), (N, M)])


affine.case("a batch")(affine_inputs)
affine.case("square matrices")(lambda rng: affine_inputs(rng, 4, 4, 4))
affine.case("one example", visible=False)(lambda rng: affine_inputs(rng, 1, 3, 6))
affine.case("one output", visible=False)(lambda rng: affine_inputs(rng, 7, 2, 1))
used_twice(affine, affine_inputs)

affine.mistake(
    "left out the bias", "x @ W + b", "x @ W", hint="One of the three inputs has no effect on `out`."
)
affine.mistake(
    "averaged the gradients over the batch again",
    "x.T @ dout, dout.sum(axis=0)",
    "x.T @ dout / len(x), dout.mean(axis=0)",
    hint="The parameters' gradients are N times too small. `dout` carries the loss's 1/N already.",
)
affine.mistake(
    "averaged the bias's gradient",
    "dout.sum(",
    "dout.mean(",
    hint="The bias is used once for each example. What is the rule for a value used several times?",
)
affine.mistake(
    "summed the bias's gradient over the outputs",
    "axis=0",
    "axis=1",
    hint="`db` needs an entry for each output. Which axis of `dout` has to go?",
)
affine.mistake(
    "transposed the weights' gradient",
    "x.T @ dout",
    "dout.T @ x",
    hint="A gradient is laid out like its variable, and W has a row for each input.",
)
affine.mistake(
    "kept the cache in a global variable",
    "    return x @ W + b, (x, W)",
    "    global kept\n    kept = x, W\n    return x @ W + b, None",
    also=[("x, W = cache", "x, W = kept")],
    hint=GLOBAL,
)
affine.alternative(
    "with einsum and a dict for a cache",
    code="""
    def affine_forward(x, W, b):
        return np.einsum("nd,dm->nm", x, W) + b[None], {"x": x, "W": W, "b": b}

    def affine_backward(dout, cache):
        dx, dW = np.einsum("nm,dm->nd", dout, cache["W"]), np.einsum("nd,nm->dm", cache["x"], dout)
        return dx, dW, np.ones(len(dout)) @ dout
    """,
)


def activation(name: str, *settings: float) -> Pair:
    """The cases that every entry-wise activation shares. `settings` follow `x` in the call."""
    pair = Pair(name, loop_free=("N", "D"), returns=["dx"], keeps_inputs=True)

    @pair.case("a matrix")
    def _(rng: Rng, N: int = 4, D: int = 7) -> Inputs:
        return 2 * rng.normal(size=(N, D)), *settings, rng.normal(size=(N, D))

    @pair.case("four axes")
    def _(rng: Rng) -> Inputs:
        return rng.normal(size=(2, 3, 5, 4)), *settings, rng.normal(size=(2, 3, 5, 4))

    used_twice(pair, lambda rng: (rng.normal(size=(3, 5)), *settings, rng.normal(size=(3, 5))))
    return pair


def thousands(rng: Rng) -> Inputs:
    x = np.concatenate([rng.uniform(1000, 5000, 3), rng.uniform(-5000, -1000, 3), rng.normal(size=4)])
    return rng.permutation(x), rng.normal(size=10)


def with_zeros(rng: Rng) -> np.ndarray:
    sizes = np.tile([1e-9, 1, 1, 1], 3) * rng.uniform(0.1, 9, 12)  # tiny is not 0
    return rng.permutation(np.repeat([-1, 0, 1], 4) * sizes)


NO_UPSTREAM = "This is the local derivative alone. The chain rule has a second factor."
LARGE = (
    "These inputs are in the thousands, of either sign, where `np.exp` gives infinity or 0. "
    "The results must be finite."
)
AT_ZERO = "Some of these inputs are tiny, and some are exactly 0, which belongs to the negative side."
OVERFLOW = "An exponential overflowed, and infinity was divided by infinity."

sigmoid = activation("sigmoid")
sigmoid.case("inputs in the thousands", hint=LARGE)(thousands)
sigmoid.mistake("left out the upstream gradient", "dout * out", "out", hint=NO_UPSTREAM)
sigmoid.mistake(
    "let the exponential overflow",
    "0.5 + 0.5 * np.tanh(0.5 * x)",
    "np.exp(x) / (1 + np.exp(x))",
    hint=OVERFLOW,
)
sigmoid.mistake(
    "let the derivative overflow",
    "return out, out",
    "return out, np.exp(-x)",
    also=[("out * (1 - out)", "out / (1 + out) ** 2")],
    hint="For very negative inputs, this derivative is infinity over infinity. Write it with the output.",
)
sigmoid.mistake(
    "put the input into the derivative's formula",
    "return out, out",
    "return out, x",
    hint="This form of the derivative is in terms of the sigmoid's output. What is in your cache?",
)
sigmoid.mistake(
    "lost the minus sign in the exponent",
    "0.5 + 0.5 *",
    "0.5 - 0.5 *",
    hint="This curve falls from 1 to 0. Check the sign in the exponent.",
)
sigmoid.mistake(
    "applied the sigmoid twice",
    "out = cache",
    "out = 1 / (1 + np.exp(-cache))",
    hint="The slope is taken at the output, as if that were the input. What is in your cache?",
)
sigmoid.mistake(
    "mirrored the positive side",
    "0.5 * x",
    "0.5 * np.abs(x)",
    hint="A negative input gets the output of its absolute value, so nothing is below 1/2. "
    "If you treat the two signs apart, each needs a formula of its own.",
)
sigmoid.alternative("by the plain formula", "0.5 + 0.5 * np.tanh(0.5 * x)", "1 / (1 + np.exp(-x))")
sigmoid.alternative(
    "clipping the input", "0.5 + 0.5 * np.tanh(0.5 * x)", "1 / (1 + np.exp(-x.clip(-50, 50)))"
)

tanh = activation("tanh")
tanh.case("inputs in the thousands", hint=LARGE)(thousands)
tanh.mistake("left out the upstream gradient", "dout * (1", "(1", hint=NO_UPSTREAM)
tanh.mistake(
    "wrote a tanh that overflows",
    "np.tanh(x)",
    "(np.exp(x) - np.exp(-x)) / (np.exp(x) + np.exp(-x))",
    hint=OVERFLOW,
)
tanh.mistake(
    "applied tanh twice",
    "1 - out**2",
    "1 - np.tanh(out) ** 2",
    hint="The slope is taken at the output, as if that were the input. What is in your cache?",
)
tanh.mistake(
    "put the input into the derivative's formula",
    "return out, out",
    "return out, x",
    hint="The derivative squares the output of tanh. What is in your cache?",
)
tanh.mistake(
    "squared the whole bracket",
    "(1 - out**2)",
    "(1 - out) ** 2",
    hint="This slope differs at x and -x, and that of tanh does not. Check what is squared.",
)
tanh.alternative(
    "caching the input", "return out, out", "return out, x", also=[("* (1 - out**2)", "/ np.cosh(out) ** 2")]
)

relu = activation("relu")
relu.case("inputs of exactly 0", hint=AT_ZERO)(lambda rng: (with_zeros(rng), rng.normal(size=12)))
relu.mistake("left out the upstream gradient", "dout * (x > 0)", "1.0 * (x > 0)", hint=NO_UPSTREAM)
relu.mistake(
    "passed the gradient at 0", "x > 0", "x >= 0", hint="Only the entries where x is exactly 0 are wrong."
)
relu.mistake(
    "rectified the upstream gradient",
    "(x > 0)",
    "(dout > 0)",
    hint="The sign of `dout` decided what passes. It is the forward pass that opens or shuts the gate.",
)
relu.mistake(
    "multiplied by the output",
    "(x > 0)",
    "np.maximum(x, 0)",
    hint="The gradient was scaled by the ReLU's value. What is its slope on the positive side?",
)
relu.mistake(
    "changed the upstream gradient in place",
    "return dout * (x > 0)",
    "dout[x <= 0] = 0; return dout",
    hint="The caller's array was written to. A second name, as in `dx = dout` or `out = x`, makes no copy.",
)
relu.alternative(
    "with a mask and a copy",
    code="""
    def relu_forward(x):
        return np.where(x > 0, x, 0), x <= 0

    def relu_backward(dout, cache):
        dx = dout.copy()
        dx[cache] = 0
        return dx
    """,
)

leaky_relu = activation("leaky_relu", 0.2)
leaky_relu.case("inputs of exactly 0", hint=AT_ZERO)(
    lambda rng: (with_zeros(rng), rng.uniform(0.3, 0.8), rng.normal(size=12))
)
leaky_relu.case("a slope of 0", visible=False)(lambda rng: (with_zeros(rng), 0.0, rng.normal(size=12)))
leaky_relu.mistake(
    "kept the slope in a global variable",
    "positive = x > 0",
    "global kept\n    positive, kept = x > 0, slope",
    also=[("slope * dout", "kept * dout")],
    hint=GLOBAL,
)
leaky_relu.mistake(
    "took a slope of 0 for a missing one",
    "positive = x > 0",
    "positive, slope = x > 0, slope or 0.01",
    hint="A slope of 0 was replaced by 0.01. In a condition, 0 counts as false.",
)
leaky_relu.mistake(
    "fixed the slope at 0.01",
    "positive = x > 0",
    "positive, slope = x > 0, 0.01",
    hint="The negative side has a slope of 0.01, whatever the argument says.",
)
leaky_relu.mistake(
    "put 0 on the positive side", "x > 0", "x >= 0", hint="Only the entries where x is exactly 0 are wrong."
)
leaky_relu.mistake(
    "left out the upstream gradient on the negative side",
    "slope * dout",
    "slope",
    hint="On the negative side, this is the local derivative alone. The chain rule has a second factor.",
)
leaky_relu.mistake(
    "blocked the gradient on the negative side",
    "slope * dout",
    "0",
    hint="This is the backward pass of a plain ReLU, but the leak carries gradient too. "
    "If its slope goes into an array of integers, it becomes 0.",
)
leaky_relu.alternative("as a maximum", "np.where(positive, x, slope * x)", "np.maximum(x, slope * x)")

maxout = Pair("maxout", loop_free=("N", "M"), returns=["dx"], keeps_inputs=True)


def maxout_inputs(rng: Rng, N: int = 5, M: int = 4, P: int = 3) -> Inputs:
    return rng.normal(size=(N, M * P)), P, rng.normal(size=(N, M))


maxout.case("three pieces")(maxout_inputs)


@maxout.case(
    "tied pieces", hint="Here pieces tie for the maximum. The first of them gets all of the gradient."
)
def _(rng: Rng) -> Inputs:
    pieces = rng.permuted(np.tile([0.0, 0.0, -1.0, -2.0], (6, 2, 1)), axis=2) + rng.normal(size=(6, 2, 1))
    return pieces.reshape(6, 8), 4, rng.normal(size=(6, 2))


maxout.case("one piece", visible=False)(lambda rng: maxout_inputs(rng, 3, 5, 1))
maxout.case("one example of two pieces", visible=False)(lambda rng: maxout_inputs(rng, 1, 9, 2))
used_twice(maxout, maxout_inputs)

maxout.mistake(
    "grouped columns that are not adjacent",
    "x.reshape(len(x), -1, P)",
    "x.reshape(len(x), P, -1).transpose(0, 2, 1)",
    hint="Each unit got columns that lie M apart. In a reshape, neighbours end up along the last axis.",
)
maxout.mistake(
    "gave a tied maximum's gradient to every winner",
    "(pieces.argmax(axis=2), P)",
    "(pieces == pieces.max(axis=2, keepdims=True), P)",
    also=[("winners[:, :, None] == np.arange(P)", "winners")],
    hint="Comparing with the maximum marks every piece that ties for it. Only one may get the gradient.",
)
maxout.mistake(
    "sent the gradient to every piece",
    "winners[:, :, None] == np.arange(P)",
    "np.ones(P)",
    hint="The losing pieces got gradient too, though a small nudge to them changes nothing.",
)
maxout.mistake(
    "took a winner's place in its unit for its column",
    code="""
    def maxout_backward(dout, cache):
        winners, P = cache
        dx = np.zeros((len(dout), dout.shape[1] * P))
        np.put_along_axis(dx, winners, dout, axis=1)
        return dx
    """,
    hint="All of the gradient lands in the first P columns. "
    "A winner's index counts from the start of its own unit.",
)
maxout.mistake(
    "tiled the upstream gradient",
    "(dout[:, :, None] * won)",
    "(np.tile(dout, P).reshape(won.shape) * won)",
    hint="The winners are right, but get other units' gradients. "
    "A unit's pieces are adjacent: compare `np.tile` with `np.repeat`.",
)
maxout.alternative(
    "with put_along_axis",
    code="""
    def maxout_backward(dout, cache):
        winners, P = cache
        dx = np.zeros((*dout.shape, P))
        np.put_along_axis(dx, winners[..., None], dout[..., None], axis=-1)
        return dx.reshape(len(dx), -1)
    """,
)
