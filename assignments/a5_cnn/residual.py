"""resnet.ipynb: the residual block, its start, and the base."""

from typing import Any

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng
from chainrule.probes.hand_set import starts_as_copy


def conv(rng: Rng, size: int, C: int, F: int) -> Inputs:
    """The biases are mostly positive, so that no layer is dead."""
    bias = rng.permutation(np.linspace(-0.4, 0.8, F)) + 0.1 * rng.normal(size=F)
    return rng.normal(size=(size, size, C, F)) / np.sqrt(size * size * C), bias


def block(
    rng: Rng, C: int, hidden: int, F: int, projection: bool, sizes: tuple[int, int] = (3, 3)
) -> dict[str, np.ndarray]:
    params = {}
    params["w1"], params["b1"] = conv(rng, sizes[0], C, hidden)
    params["w2"], params["b2"] = conv(rng, sizes[1], hidden, F)
    if projection:
        params["w_skip"], params["b_skip"] = conv(rng, 1, C, F)
    return params


def network(rng: Rng, C: int, size: int, stages: list[tuple[int, int]], K: int = 3) -> dict[str, Any]:
    """A stem with filters of `size`, and a block for each (channels, stride) of `stages`."""
    net: dict[str, Any] = {"mean": rng.uniform(0.3, 0.6, C), "std": rng.uniform(0.2, 0.5, C), "blocks": []}
    width = 4
    net["w_stem"], net["b_stem"] = conv(rng, size, C, width)
    net["b_stem"][net["b_stem"].argmin()] = -3  # pooling hides the stem's ReLU unless whole windows are off
    for F, stride in stages:
        net["blocks"].append((block(rng, width, 4, F, stride > 1 or width != F), stride))
        width = F
    return net | {"w_out": 0.5 * rng.normal(size=(width, K)), "b_out": rng.normal(size=K)}


residual = Pair("residual", loop_free=("N", "H", "W"), returns=["dx", "grads"])


@residual.case("no projection")
def _(rng: Rng, N: int = 2, H: int = 4, W: int = 5) -> Inputs:
    return rng.normal(size=(N, H, W, 3)), block(rng, 3, 3, 3, False), 1, rng.normal(size=(N, H, W, 3))


@residual.case("a projection at stride 2")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(1, 7, 6, 3)), block(rng, 3, 5, 5, True), 2, rng.normal(size=(1, 4, 3, 5))


@residual.case(
    "a projection at stride 1",
    hint="Here the stride is 1 and the shapes agree, yet there is a projection. Only the keys tell you.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 5, 3, 4)), block(rng, 4, 4, 4, True), 1, rng.normal(size=(2, 5, 3, 4))


@residual.case("a narrow branch with a 5 x 5 filter", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 6, 4, 5)), block(rng, 5, 2, 5, False, (5, 3)), 1, rng.normal(size=(3, 6, 4, 5))


@residual.case("stride 3, and a 5 x 5 second filter", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 8, 10, 2)), block(rng, 2, 3, 6, True, (3, 5)), 3, rng.normal(size=(2, 3, 4, 6))


residual.mistake(
    "left the skip out of dx",
    "via_branch + via_skip",
    "via_branch",
    hint="dx holds only what came back through the branch. How many times was x used?",
)
residual.mistake(
    "sent dout along the skip without the last ReLU",
    "via_skip = dsum",
    "via_skip = dout",
    hint="The skip joins before the last ReLU, so its gradient has to pass back through that too.",
)
residual.mistake(
    "added the skip after the last ReLU",
    "relu_forward(branch + skip)",
    "relu_forward(branch)\n    out = out + skip",
    also=[("via_skip = dsum", "via_skip = dout"), ("(dsum, projection)", "(dout, projection)")],
    hint="The last ReLU acts on the branch alone. It should act on the sum.",
)
residual.mistake(
    "skipped the inner ReLU in the backward pass",
    "relu_backward(dhidden, inner_relu)",
    "dhidden",
    hint="Gradient flows through hidden units that were switched off. There are two ReLUs to undo.",
)
residual.mistake(
    "projected only at a stride above 1",
    '"w_skip" in params',
    "stride > 1",
    hint="A block can have a projection at stride 1. Look at the keys of `params`.",
)
residual.mistake(
    "padded the second convolution by 1 always",
    'padded_conv(hidden, params["w2"], params["b2"], 1)',
    'conv_forward(hidden, params["w2"], params["b2"], 1, 1, 1)',
    hint="Check the padding of each convolution. It is half a filter, and a filter need not be 3 x 3.",
)
residual.alternative(
    "with masks in place of the ReLU layers",
    code="""
    def residual_forward(x, params, stride):
        caches = {}
        def layer(name, inputs, step):
            w = params["w" + name]
            result, caches[name] = conv_forward(inputs, w, params["b" + name], step, (w.shape[1] - 1) // 2, 1)
            return result
        h = layer("1", x, stride).clip(0)
        out = (layer("2", h, 1) + (layer("_skip", x, stride) if len(params) > 4 else x)).clip(0)
        return out, (caches, h > 0, out > 0)

    def residual_backward(dout, cache):
        caches, inner, outer = cache
        grads = {}
        def back(name, d):
            d, grads["w" + name], grads["b" + name] = conv_backward(d, caches[name])
            return d
        dout = dout * outer
        dx = back("1", back("2", dout) * inner)
        dx += back("_skip", dout) if "_skip" in caches else dout
        return dx, grads
    """,
)

identity_block = Exercise("identity_block", judge=starts_as_copy)


@identity_block.case("a few channels")
def _(rng: Rng) -> Inputs:
    return int(rng.integers(3, 7)), np.random.default_rng(rng.integers(2**32))


@identity_block.case("many channels")
def _(rng: Rng) -> Inputs:
    return int(rng.integers(12, 20)), np.random.default_rng(rng.integers(2**32))


identity_block.mistake(
    "made the first kernel zero",
    '"w1": he_init(shape, rng)',
    '"w1": np.zeros(shape)',
    hint="A hidden channel that ignores the input carries nothing to learn from. What feeds it?",
)
identity_block.mistake(
    "left the branch small but not zero",
    '"w2": np.zeros(shape)',
    '"w2": 0.01 * he_init(shape, rng)',
    hint="The branch, with its last bias, must give exactly 0 for every input. Small is not enough.",
)
identity_block.mistake(
    "gave every hidden channel the same filter",
    "he_init(shape, rng)",
    "np.full(shape, 0.1)",
    hint="Channels that start alike get the same gradients. What broke that symmetry in an MLP?",
)
identity_block.alternative(
    "with small uniform weights and a positive bias",
    'he_init(shape, rng), "b1": np.zeros(C)',
    'rng.uniform(-0.05, 0.05, shape), "b1": np.full(C, 0.1)',
)
identity_block.alternative(
    "with a first kernel that copies each channel",
    "he_init(shape, rng)",
    "np.pad(np.eye(C)[None, None], [(1,), (1,), (0,), (0,)])",
)

fold_batchnorm = Exercise("fold_batchnorm", loop_free=("C", "F"), returns=["w", "b"], keeps_inputs=True)


def norm_inputs(rng: Rng, shape: tuple[int, int, int, int], eps: float) -> Inputs:
    F = shape[3]
    return rng.normal(size=shape), *rng.normal(size=(4, F)), rng.uniform(0.3, 3, F), eps


@fold_batchnorm.case("a 3 x 3 kernel")
def _(rng: Rng, C: int = 2, F: int = 4) -> Inputs:
    return norm_inputs(rng, (3, 3, C, F), 1e-5)


@fold_batchnorm.case(
    "a large eps",
    hint="Here the kernel is 1 x 1, and eps is far from its usual size. It goes under the square root.",
)
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, (1, 1, 5, 5), 0.6)


@fold_batchnorm.case(
    "a channel with no variance",
    visible=False,
    hint="Here one channel's variance is 0, and another's gamma. Divide by neither.",
)
def _(rng: Rng) -> Inputs:
    w, b, gamma, beta, mean, var, eps = norm_inputs(rng, (5, 5, 3, 6), 0.01)
    var[1] = gamma[4] = 0
    return w, b, gamma, beta, mean, var, eps


fold_batchnorm.mistake(
    "dropped the old bias",
    "(b - mean)",
    "-mean",
    hint="The convolution's own bias is lost. With fixed statistics, nothing subtracts it away.",
)
fold_batchnorm.mistake(
    "did not scale the old bias",
    "(b - mean) * scale",
    "b - mean * scale",
    hint="The old bias is added before batch norm, so it is scaled like the rest.",
)
fold_batchnorm.mistake(
    "put eps outside the root",
    "np.sqrt(var + eps)",
    "(np.sqrt(var) + eps)",
    hint="eps is added to the variance, under the square root.",
)
fold_batchnorm.alternative(
    "with the bias as batch norm of the old one",
    "w * scale, (b - mean) * scale + beta",
    "w @ np.diag(scale), gamma * (b - mean) / (var + eps) ** 0.5 + beta",
)

base = Pair("base", loop_free=("N",), returns=["dpixels"])


@base.case("one block")
def _(rng: Rng, N: int = 2) -> Inputs:
    return rng.random((N, 8, 12, 3)), network(rng, 3, 3, [(4, 1)]), rng.normal(size=(N, 2, 3, 4))


@base.case("a 7 x 7 stem and three blocks")
def _(rng: Rng) -> Inputs:
    net = network(rng, 3, 7, [(4, 1), (6, 2), (6, 1)])
    return rng.random((1, 16, 24, 3)), net, rng.normal(size=(1, 2, 3, 6))


@base.case("odd sizes, a projection at stride 1, and two blocks of one shape", visible=False)
def _(rng: Rng) -> Inputs:
    return (
        rng.random((2, 17, 9, 2)),
        network(rng, 2, 5, [(5, 1), (5, 1), (5, 1)]),
        rng.normal(size=(2, 5, 3, 5)),
    )


base.mistake(
    "forgot the standardizing in the backward pass",
    "return dx / std",
    "return dx",
    hint="This is the gradient of the standardized image. One step is left to undo.",
)
base.mistake(
    "multiplied by the standard deviation going back",
    "return dx / std",
    "return dx * std",
    hint="The backward pass does not invert a step. It multiplies by the step's derivative.",
)
base.mistake(
    "skipped the stem's ReLU in the backward pass",
    "relu_backward(dx, relu_cache)",
    "dx",
    hint="Gradient flows through units of the stem that were switched off.",
)
base.mistake(
    "did not standardize",
    '(pixels - net["mean"]) / net["std"]',
    "pixels",
    also=[("return dx / std", "return dx")],
    hint="The stem got the raw pixels. Its weights were trained on standardized ones.",
)
base.mistake(
    "guessed each block's stride",
    "residual_forward(x, params, stride)",
    'residual_forward(x, params, 2 if "w_skip" in params else 1)',
    hint="Check each block's stride. It comes with the block, and a projection can have a stride of 1.",
)
base.alternative(
    "with a tape of closures",
    code="""
    def base_forward(pixels, net):
        x, a = padded_conv((pixels - net["mean"]) / net["std"], net["w_stem"], net["b_stem"], 2)
        N, H, W, C = x.shape
        framed = np.zeros((N, H + 2, W + 2, C), x.dtype)
        framed[:, 1 : H + 1, 1 : W + 1] = np.maximum(x, 0)
        out, b = max_pool_forward(framed, 3, 3, 2)
        tape = [lambda d: conv_backward(d * (x > 0), a)[0] / net["std"]]
        tape.append(lambda d: max_pool_backward(d, b)[:, 1 : H + 1, 1 : W + 1])
        for entry in net["blocks"]:
            out, c = residual_forward(out, *entry)
            tape.append(lambda d, c=c: residual_backward(d, c)[0])
        return out, tape

    def base_backward(dmaps, cache):
        for undo in cache[::-1]:
            dmaps = undo(dmaps)
        return dmaps
    """,
)
