"""llama.ipynb: RMSNorm, rotary positions, SwiGLU and grouped queries."""

import numpy as np

from assignments.a7_transformer.blocks import Params
from assignments.a7_transformer.gpt_model import single
from autograder.exercise import Inputs, Pair, Rng

rmsnorm = Pair("rmsnorm", loop_free=("N", "T", "D"), returns=["dx", "dgamma"], keeps_inputs=True)


def norm_inputs(rng: Rng, N: int, T: int, D: int, *eps: float) -> Inputs:
    return 2 * rng.normal(size=(N, T, D)) + 1, rng.normal(size=D), *eps, rng.normal(size=(N, T, D))


@rmsnorm.case("ordinary vectors")
def _(rng: Rng, N: int = 2, T: int = 4, D: int = 5) -> Inputs:
    return norm_inputs(rng, N, T, D)


@rmsnorm.case("a large eps", hint="Here `eps` is large enough to matter. It goes inside the root.")
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, 3, 2, 6, 0.7)


@rmsnorm.case("a vector of zeros", visible=False, hint="One vector here is all zeros, so only `eps` is left.")
def _(rng: Rng) -> Inputs:
    x, *rest = norm_inputs(rng, 1, 3, 3, 0.1)
    x[0, 1] = 0
    return x, *rest


rmsnorm.mistake(
    "divided by the standard deviation",
    "(x**2).mean(axis=-1, keepdims=True)",
    "x.var(axis=-1, keepdims=True)",
    hint="The variance subtracts the mean before squaring. The root mean square does not.",
)
rmsnorm.mistake(
    "put eps outside the root", " + eps)", ") + eps", hint="eps was added after the root, not before it."
)
rmsnorm.mistake(
    "treated the root as a constant",
    " - x_hat * (dx_hat * x_hat).mean(axis=-1, keepdims=True)",
    "",
    hint="dx has the direct path alone. The root mean square depends on x too.",
)
rmsnorm.mistake(
    "kept layer norm's term for the mean",
    "(dx_hat - x_hat",
    "(dx_hat - dx_hat.mean(axis=-1, keepdims=True) - x_hat",
    hint="This is layer norm's backward pass. Here no mean was subtracted, so there is one path fewer.",
)
rmsnorm.mistake(
    "took gamma outside the sum",
    "dx_hat = dout * gamma",
    "dx_hat = dout",
    also=[("return dx,", "return dx * gamma,")],
    hint="gamma was applied last. It differs along the axis that the sum runs over.",
)
rmsnorm.mistake(
    "changed the default of eps",
    "1e-5",
    "1e-6",
    hint="The default of `eps` is not the one that the signature came with.",
)
rmsnorm.alternative(
    "in terms of x",
    code="""
    def rmsnorm_forward(x, gamma, eps=1e-5):
        scale = (np.einsum("ntd,ntd->nt", x, x)[..., None] / x.shape[2] + eps) ** -0.5
        return x * scale * gamma, (x, scale, gamma)

    def rmsnorm_backward(dout, cache):
        x, scale, gamma = cache
        dscale = np.sum(dout * gamma * x, axis=2, keepdims=True)
        return dout * gamma * scale - dscale * scale**3 * x / x.shape[2], (dout * x * scale).sum(0).sum(0)
    """,
)

rotary = Pair("rotary", loop_free=("N", "H", "T", "half"), returns=["dx"], keeps_inputs=True)


@rotary.case("from position 0")
def _(rng: Rng, N: int = 2, H: int = 3, T: int = 5, half: int = 4) -> Inputs:
    x, dout = rng.normal(size=(2, N, H, T, 2 * half))
    return x, 0, dout


@rotary.case("from a later position", hint="Here `start` is not 0, and `base` is another number.")
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 1, 2, 2, 6))
    return x, int(rng.integers(3, 50)), 1000.0, dout


@rotary.case(
    "float32",
    dtype="exact",
    hint="These inputs are float32, and the results must be too. "
    "Sines and cosines in float64 would widen them, but the angles are too large for float32.",
)
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 2, 1, 4, 4))
    return single((x, 1_000_003, 100.0, dout))


rotary.mistake(
    "paired neighbouring coordinates",
    "a, b = np.split(x, 2, axis=-1)",
    "a, b = x[..., ::2], x[..., 1::2]",
    also=[
        (
            "np.concatenate([a * cos - b * sin, a * sin + b * cos], axis=-1)",
            "np.stack([a * cos - b * sin, a * sin + b * cos], axis=-1).reshape(x.shape)",
        )
    ],
    hint="Coordinate 0 was paired with coordinate 1. Its partner is half a vector away.",
)
rotary.mistake(
    "ignored start",
    "np.arange(start, start + T)",
    "np.arange(T)",
    hint="The first vector was treated as position 0, whatever `start` says.",
)
rotary.mistake(
    "lost the 2 in the exponent",
    "np.arange(0, d, 2)",
    "np.arange(d // 2)",
    hint="The frequencies fall too slowly. The exponent is -2i / d, where i counts pairs.",
)
rotary.mistake(
    "turned the gradient the same way",
    "da * cos + db * sin, db * cos - da * sin",
    "da * cos - db * sin, db * cos + da * sin",
    hint="The backward pass repeats the forward rotation. It needs that matrix's transpose.",
)
rotary.mistake(
    "rounded the angles to float32",
    "    cos, sin = np.cos(",
    "    angles = angles.astype(x.dtype)\n    cos, sin = np.cos(",
    hint="The angles lose digits in float32. Convert their sines and cosines, and not the angles.",
)
rotary.mistake(
    "changed the default of base",
    "100_000.0",
    "10_000.0",
    hint="The default of `base` is not the one that the signature came with.",
)
rotary.alternative(
    "with complex numbers",
    code="""
    def rotary_forward(x, start, base=100_000.0):
        half = x.shape[3] // 2
        turn = np.exp(1j * np.outer(start + np.arange(x.shape[2]), 1 / base ** (np.arange(half) / half)))
        z = (x[..., :half] + 1j * x[..., half:]) * turn
        return np.concatenate([z.real, z.imag], -1).astype(x.dtype), turn

    def rotary_backward(dout, turn):
        half = turn.shape[1]
        z = (dout[..., :half] + 1j * dout[..., half:]) / turn
        return np.concatenate([z.real, z.imag], -1).astype(dout.dtype)
    """,
)

swiglu = Pair("swiglu", loop_free=("N", "T"), returns=["dx", "grads"], keeps_inputs=True)


def random_matrices(rng: Rng, **shapes: tuple[int, int]) -> Params:
    return {name: rng.normal(size=shape) / max(shape[0], 1) ** 0.5 for name, shape in shapes.items()}


def gated_layers(rng: Rng, D: int, F: int) -> Params:
    return random_matrices(rng, Wgate=(D, F), Wup=(D, F), Wdown=(F, D))


@swiglu.case("ordinary vectors")
def _(rng: Rng, N: int = 2, T: int = 5) -> Inputs:
    return rng.normal(size=(N, T, 3)), gated_layers(rng, 3, 7), rng.normal(size=(N, T, 3))


@swiglu.case(
    "gates in the thousands",
    hint="Some gates' inputs are in the thousands here, of either sign, where `np.exp` can overflow.",
)
def _(rng: Rng) -> Inputs:
    params = gated_layers(rng, 4, 6)
    params["Wgate"][:, :2] *= 3000
    return rng.normal(size=(3, 2, 4)), params, rng.normal(size=(3, 2, 4))


@swiglu.case(
    "square matrices, and other entries in params",
    visible=False,
    hint="Here N is 1, F equals D, and `params` has an entry that must get no gradient.",
)
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 1, 6, 5))
    return x, gated_layers(rng, 5, 5) | random_matrices(rng, Wq=(5, 5)), dout


swiglu.mistake(
    "gated with the sigmoid alone",
    "hidden = a * gate * u",
    "hidden = gate * u",
    hint="The gate is the plain sigmoid. SiLU also multiplies by its own input.",
)
swiglu.mistake(
    "swapped the two matrices",
    'a, u = x @ params["Wgate"]',
    'u, a = x @ params["Wgate"]',
    hint="SiLU was applied to the wrong one of the two hidden vectors.",
)
swiglu.mistake(
    "lost half of the product rule",
    "(gate + a * gate * (1 - gate))",
    "a * gate * (1 - gate)",
    hint="SiLU's derivative has two terms, since its input appears both outside and inside the sigmoid.",
)
swiglu.mistake(
    "dropped one path into dx",
    ' + du @ params["Wup"].T',
    "",
    hint="dx has the gate's part alone. What else is computed from x?",
)
swiglu.mistake(
    "took the sigmoid's slope for SiLU's",
    "(gate + a * gate * (1 - gate))",
    "gate * (1 - gate)",
    hint="This is the slope of the sigmoid alone. SiLU is a product, of its input and that sigmoid.",
)
swiglu.alternative(
    "with the derivative in terms of SiLU",
    "(gate + a * gate * (1 - gate))",
    "(a * gate + gate * (1 - a * gate))",
)

grouped_attention = Pair(
    "grouped_attention", loop_free=("N", "G", "share", "T"), returns=["dq", "dk", "dv"], keeps_inputs=True
)


@grouped_attention.case("six heads in two groups")
def _(rng: Rng, N: int = 2, G: int = 2, share: int = 3, T: int = 4) -> Inputs:
    q, dout = rng.normal(size=(2, N, G * share, T, 5))
    return q, *rng.normal(size=(2, N, G, T + 3, 5)), np.tri(T, T + 3, 3, dtype=bool), dout


@grouped_attention.case("one group", hint="Here all heads share one set, and `dk` keeps its axis of size 1.")
def _(rng: Rng) -> Inputs:
    q, dout = rng.normal(size=(2, 2, 3, 4, 6))
    return q, *rng.normal(size=(2, 2, 1, 4, 6)), np.tri(4, dtype=bool), dout


@grouped_attention.case("as many groups as heads in each", visible=False)
def _(rng: Rng) -> Inputs:
    q, dout = rng.normal(size=(2, 1, 4, 3, 3))
    return q, *rng.normal(size=(2, 1, 2, 3, 3)), np.tri(3, dtype=bool), dout


grouped_attention.mistake(
    "dealt the heads out in turn",
    "k.repeat(share, axis=1), v.repeat(share, axis=1)",
    "np.tile(k, (1, share, 1, 1)), np.tile(v, (1, share, 1, 1))",
    hint="Heads 0 and 1 are in different groups, as `np.tile` puts them. A group's heads are consecutive.",
)
grouped_attention.mistake(
    "averaged the copies' gradients",
    "dk.reshape(groups).sum(axis=2), dv.reshape(groups).sum(axis=2)",
    "dk.reshape(groups).mean(axis=2), dv.reshape(groups).mean(axis=2)",
    hint="dk and dv are means over a group's heads. The gradients from several uses add up.",
)
grouped_attention.mistake(
    "summed across the groups",
    "(N, H // share, share, S, d)",
    "(N, share, H // share, S, d)",
    also=[
        (
            "dk.reshape(groups).sum(axis=2), dv.reshape(groups).sum(axis=2)",
            "dk.reshape(groups).sum(1), dv.reshape(groups).sum(1)",
        )
    ],
    hint="The backward pass adds up heads of different groups. Which of the two new axes changes faster?",
)
grouped_attention.mistake(
    "kept one copy's gradient",
    "dk.reshape(groups).sum(axis=2), dv.reshape(groups).sum(axis=2)",
    "dk[:, ::share], dv[:, ::share]",
    hint="dk and dv come from the first head of each group alone. "
    "Every head of the group used those keys and values.",
)
grouped_attention.alternative(
    "indexing by group",
    "k.repeat(share, axis=1), v.repeat(share, axis=1)",
    "k[:, np.arange(q.shape[1]) // share], v[:, np.arange(q.shape[1]) // share]",
    also=[("dk.reshape(groups).sum(axis=2)", "np.add.reduceat(dk, np.arange(0, H, share), axis=1)")],
)
