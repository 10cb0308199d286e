"""generalization.ipynb: penalties, max-norm, and noise on units and weights."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng
from chainrule.probes.generalization import is_independent_dropout, plain_dropout_draws


def some_zeros(rng: Rng, *shape: int) -> np.ndarray:
    W = rng.normal(size=shape)
    W.flat[::3] = 0
    return W


l1_penalty = Exercise("l1_penalty", loop_free=("D", "K"), returns=["the penalty", "dW"])


@l1_penalty.case("a matrix")
def _(rng: Rng, D: int = 6, K: int = 5) -> Inputs:
    return rng.normal(size=(D, K)), 0.7


@l1_penalty.case(
    "weights that are zero", hint="Some weights are exactly 0 here, where the gradient is taken to be 0."
)
def _(rng: Rng) -> Inputs:
    return some_zeros(rng, 4, 7), 1.3


@l1_penalty.case("three axes", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 4, 3)), rng.uniform(0.2, 0.8)


l1_penalty.mistake(
    "left reg out of the gradient",
    "reg * np.sign(W)",
    "np.sign(W)",
    hint="The gradient does not change with `reg`, though the penalty does.",
)
l1_penalty.mistake(
    "gave zero weights a gradient",
    "np.sign(W)",
    "np.where(W >= 0, 1, -1)",
    hint="A weight that is exactly zero is being pushed. See the convention for the kink.",
)
l1_penalty.mistake(
    "averaged the penalty", ".sum()", ".mean()", hint="The penalty was divided by the number of weights."
)
l1_penalty.alternative("with comparisons", "np.sign(W)", "(1.0 * (W > 0) - (W < 0))")

elastic_net = Exercise("elastic_net", loop_free=("D", "K"), returns=["the penalty", "dW"])


@elastic_net.case("both penalties")
def _(rng: Rng, D: int = 6, K: int = 5) -> Inputs:
    return rng.normal(size=(D, K)), 0.7, 1.3


@elastic_net.case("L2 alone")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 4)), 0.0, 0.8


@elastic_net.case("a vector with zeros", visible=False)
def _(rng: Rng) -> Inputs:
    return some_zeros(rng, 8), rng.uniform(1.2, 2), rng.uniform(0.2, 0.8)


elastic_net.mistake(
    "lost the 2 in the L2 gradient",
    "2 * l2 * W",
    "l2 * W",
    hint="The L2 part of the gradient is half of what it should be. Differentiate the square again.",
)
elastic_net.mistake(
    "halved the L2 penalty",
    "l2 * np.sum",
    "0.5 * l2 * np.sum",
    also=[("2 * l2 * W", "l2 * W")],
    hint="Some texts put 1/2 in front of the L2 penalty. This course does not.",
)
elastic_net.alternative("with a dot product", "np.sum(W**2)", "np.vdot(W, W)")

soft_threshold = Exercise("soft_threshold", loop_free=("D", "K"))


@soft_threshold.case("large and small weights")
def _(rng: Rng, D: int = 8, K: int = 5) -> Inputs:
    return rng.normal(size=(D, K)), 0.6


@soft_threshold.case("a vector with zeros", visible=False)
def _(rng: Rng) -> Inputs:
    return 2 * some_zeros(rng, 40), rng.uniform(1.1, 1.5)


soft_threshold.mistake(
    "let weights cross zero",
    "np.maximum(np.abs(W) - t, 0)",
    "(np.abs(W) - t)",
    hint="Small weights come out with the opposite sign: they did not stop.",
)
soft_threshold.mistake(
    "only zeroed the small weights",
    "np.sign(W) * np.maximum(np.abs(W) - t, 0)",
    "W * (np.abs(W) > t)",
    hint="The small weights are right, but the large ones have not moved.",
)
soft_threshold.mistake(
    "lost the signs", "np.sign(W) * ", "", hint="The sizes are right, but negative weights came out positive."
)
soft_threshold.alternative("with clip", "np.sign(W) * np.maximum(np.abs(W) - t, 0)", "W - W.clip(-t, t)")

max_norm = Exercise("max_norm", loop_free=("D", "K"))


def columns(rng: Rng, D: int, lengths: np.ndarray) -> np.ndarray:
    W = rng.normal(size=(D, len(lengths)))
    return W / np.linalg.norm(W, axis=0) * rng.permutation(lengths)


@max_norm.case("long and short columns")
def _(rng: Rng, D: int = 4, K: int = 6) -> Inputs:
    return columns(rng, D, np.linspace(0.5, 4, K)), 1.4  # with lengths between its root and its square


@max_norm.case("a column of zeros", hint="One column has length 0, and must stay all zeros.")
def _(rng: Rng) -> Inputs:
    return columns(rng, 5, np.array([0, 1.5, 3])), 2.0


@max_norm.case("a limit below 1", visible=False)
def _(rng: Rng) -> Inputs:
    return columns(rng, 7, np.array([0.1, 0.3, 0.5, 0.6, 2])), 0.4


max_norm.mistake(
    "limited the rows",
    "axis=0",
    "axis=1, keepdims=True",
    hint="The rows were limited. Where in W are the weights that come into one unit?",
)
max_norm.mistake(
    "limited the whole matrix",
    ", axis=0",
    "",
    hint="Every column shrank by the same factor. Each unit has its own length.",
)
max_norm.mistake(
    "stretched the short columns too",
    "np.maximum(lengths, limit)",
    "lengths",
    hint="Every column was brought to the limit, the short ones too.",
)
max_norm.mistake(
    "clipped each weight",
    "W * (limit / np.maximum(lengths, limit))",
    "W.clip(-limit, limit)",
    hint="Single weights were clipped. The limit is on a column's length, and its direction should stay.",
)
max_norm.mistake(
    "compared the squared length with the limit",
    "(limit / np.maximum(lengths, limit))",
    "np.divide(limit, lengths, out=np.ones_like(lengths), where=lengths**2 > limit)",
    hint="The columns that get rescaled are those whose squared length is above `limit`. "
    "The limit is on the length itself.",
)
max_norm.alternative(
    "in place, on the long columns",
    code="""
    def max_norm(W, limit):
        lengths = np.sqrt((W**2).sum(axis=0))
        W[:, lengths > limit] *= limit / lengths[lengths > limit]
        return W
    """,
)

plain_dropout = Exercise("plain_dropout", loop_free=("N", "D"), keeps_inputs=True)


def nonzero(rng: Rng, *shape: int) -> np.ndarray:
    return (rng.uniform(0.5, 2, shape) * rng.choice([-1, 1], shape)).astype(np.float32)


@plain_dropout.case("training", probe=plain_dropout_draws, judge=is_independent_dropout)
def _(rng: Rng, N: int = 30, D: int = 50) -> Inputs:
    return nonzero(rng, N, D), 0.3, True, rng


@plain_dropout.case("test time")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(4, 5)), 0.2, False, rng


@plain_dropout.case(
    "training, with three axes", visible=False, probe=plain_dropout_draws, judge=is_independent_dropout
)
def _(rng: Rng) -> Inputs:
    return nonzero(rng, 9, 11, 13), 0.8, True, rng


@plain_dropout.case(
    "training, at a rate of 0", hint="At a rate of 0 every entry is kept as it is.", visible=False
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(6, 7)), 0.0, True, rng


@plain_dropout.case("test time, on a vector", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=9), rng.uniform(0.6, 0.9), False, rng


plain_dropout.mistake(
    "scaled by the drop probability",
    "x * (1 - rate)",
    "x * rate",
    hint="At test time this scales by the chance of being dropped. How much of x survives on average?",
)
plain_dropout.mistake(
    "kept units with probability rate",
    ">= rate",
    "< rate",
    hint="Each entry must be dropped with the chance `rate`. A comparison gives that chance "
    "only if the draw is uniform from 0 to 1, and the comparison is the right way round.",
)
plain_dropout.mistake(
    "wrote inverted dropout",
    "x * (1 - rate)",
    "x",
    also=[(">= rate)", ">= rate) / (1 - rate)")],
    hint="This looks like inverted dropout. In the plain form, all the scaling happens at test time.",
)
plain_dropout.mistake(
    "used one mask for the whole batch",
    "rng.random(x.shape)",
    "rng.random(x.shape[1:])",
    hint="Each entry needs a draw of its own. Check the shape that you ask `rng` for.",
)
plain_dropout.mistake(
    "dropped a fixed number of entries",
    "rng.random(x.shape)",
    "rng.permutation(x.size).reshape(x.shape) / x.size",
    hint="Each entry needs a toss of its own, so the number that are dropped varies.",
)
plain_dropout.alternative(
    "with binomial draws",
    "x * (rng.random(x.shape) >= rate)",
    "np.where(rng.binomial(1, rate, x.shape), 0, x)",
)

dropconnect = Pair("dropconnect", loop_free=("N", "D", "K"), returns=["dx", "dW", "db"])


def masked_layer(rng: Rng, N: int, D: int, K: int, rate: float) -> Inputs:
    mask = (rng.permutation(N * D * K).reshape(N, D, K) >= rate * N * D * K).astype(float)
    x, W, b = rng.normal(size=(N, D)), rng.normal(size=(D, K)), rng.normal(size=K)
    return x, W, b, mask, rate, rng.normal(size=(N, K))


@dropconnect.case("a mask for each example")
def _(rng: Rng, N: int = 4, D: int = 6, K: int = 3) -> Inputs:
    return masked_layer(rng, N, D, K, 0.3)


@dropconnect.case("nothing dropped")
def _(rng: Rng) -> Inputs:
    return masked_layer(rng, 3, 2, 5, 0.0)


@dropconnect.case("most weights dropped", visible=False)
def _(rng: Rng) -> Inputs:
    return masked_layer(rng, 5, 7, 4, 0.8)


@dropconnect.case("one example", hint="N is 1 here, and every result keeps its usual axes.", visible=False)
def _(rng: Rng) -> Inputs:
    return masked_layer(rng, 1, 5, 6, 0.4)


dropconnect.mistake(
    "did not scale the kept weights",
    "mask / (1 - rate)",
    "mask",
    hint="Nothing makes up for the dropped weights, so the output is too small on average.",
)
dropconnect.mistake(
    "scaled in the forward pass only",
    "(x, W, gain)",
    "(x, W, mask)",
    hint="The forward pass scales the kept weights. That factor belongs in the gradients too.",
)
dropconnect.mistake(
    "gave dropped weights a gradient",
    'np.einsum("ndk,nd->dk", dproducts, x)',
    "x.T @ dout",
    hint="`dW` is that of an ordinary affine layer. A dropped weight had no effect on that example.",
)
dropconnect.mistake(
    "scaled the bias",
    "+ b,",
    "+ b / (1 - rate),",
    hint="The bias was scaled along with the weights, though it is never dropped.",
)
dropconnect.mistake(
    "used the batch's mean mask in dW",
    'np.einsum("ndk,nd->dk", dproducts, x)',
    "x.T @ dout * gain.mean(axis=0)",
    hint="`dW` is masked after the sum over the examples. Each example's share goes through its own mask.",
)
dropconnect.alternative(
    "with stacked matrix products",
    code="""
    def dropconnect_forward(x, W, b, mask, rate):
        kept = mask * W / (1 - rate)
        return (x[:, None] @ kept)[:, 0] + b, {"x": x, "kept": kept, "mask": mask, "rate": rate}

    def dropconnect_backward(dout, cache):
        dW = (cache["x"][:, :, None] * dout[:, None] * cache["mask"]).sum(axis=0) / (1 - cache["rate"])
        return (cache["kept"] @ dout[:, :, None])[:, :, 0], dW, dout.sum(axis=0)
    """,
)
