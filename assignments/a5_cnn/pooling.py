"""cnn.ipynb: pooling and spatial batch norm."""

import numpy as np

from autograder.exercise import Inputs, Pair, Rng

OVERWRITTEN = "Where windows overlap, a pixel keeps the gradient of only one of them."
WON_TWICE = (
    "A pixel that wins several windows keeps only one of their gradients. "
    "`=` does that, and so does `+=` with index arrays."
)
NO_STRIDE = "The gradient is bunched up at the top left. How far apart were the windows in the forward pass?"
SWAPPED = (
    "This goes wrong where PH and PW differ. PH goes with the rows and OH, and PW with the columns and OW."
)
PROMOTED = (
    "The result is float64. All that goes into it must be float32: "
    "a new array is float64 unless given a dtype, and an int64 array promotes float32 too."
)


def pool_inputs(rng: Rng, x: np.ndarray, PH: int, PW: int, stride: int) -> Inputs:
    N, H, W, C = x.shape
    dout = rng.normal(size=(N, (H - PH) // stride + 1, (W - PW) // stride + 1, C))
    return x, PH, PW, stride, dout.astype(x.dtype)


def pooling_exercise(name: str) -> Pair:
    """Both kinds of pooling sweep the same windows."""
    pair = Pair(name, loop_free=("N", "H", "W", "C"), returns=["dx"])

    @pair.case("2 x 2 at stride 2")
    def _(rng: Rng, N: int = 1, H: int = 4, W: int = 6, C: int = 2) -> Inputs:
        return pool_inputs(rng, rng.normal(size=(N, H, W, C)), 2, 2, 2)

    @pair.case(
        "overlapping windows",
        hint="Here the stride is smaller than the window, so a pixel lies in several windows, "
        "and counts in each.",
    )
    def _(rng: Rng) -> Inputs:
        return pool_inputs(rng, rng.normal(size=(2, 5, 6, 3)), 3, 3, 1)

    @pair.case(
        "a rectangular window, with pixels left over",
        hint="Here PH, PW and the stride are not all equal, and the last row and column lie in no window.",
    )
    def _(rng: Rng) -> Inputs:
        return pool_inputs(rng, rng.normal(size=(2, 8, 7, 4)), 3, 2, 2)

    @pair.case(
        "a window wider than it is tall",
        hint="Here PH, PW and the stride all differ, and the windows overlap.",
    )
    def _(rng: Rng) -> Inputs:
        return pool_inputs(rng, rng.normal(size=(2, 5, 9, 3)), 2, 4, 1)

    @pair.case(
        "negative float32 values",
        dtype="exact",
        hint="Here every value is negative, and the result must stay float32.",
    )
    def _(rng: Rng) -> Inputs:
        return pool_inputs(rng, -1 - rng.permutation(48).reshape(1, 6, 4, 2).astype(np.float32), 2, 2, 2)

    @pair.case(
        "stride larger than the window",
        visible=False,
        hint="Here the window is one row tall, and smaller than the stride, so some pixels lie in no window.",
    )
    def _(rng: Rng) -> Inputs:
        return pool_inputs(rng, rng.normal(size=(3, 7, 12, 2)), 1, 3, 4)

    return pair


max_pool = pooling_exercise("max_pool")


@max_pool.case(
    "tied maxima", hint="Here windows have several maxima. Only the first, row by row, gets the gradient."
)
def _(rng: Rng) -> Inputs:
    return pool_inputs(rng, rng.integers(2, size=(4, 6, 8, 3)).astype(float), 2, 2, 2)


@max_pool.case(
    "ties in overlapping windows",
    visible=False,
    hint="Here windows overlap, and the values are tiny, with ties. Each picks its own first maximum.",
)
def _(rng: Rng) -> Inputs:
    return pool_inputs(rng, 1e-9 * rng.integers(3, size=(2, 6, 7, 3)), 2, 3, 1)


max_pool.mistake(
    "gave the gradient to every tied maximum",
    "unclaimed -= claimed",
    "pass",
    hint="Where a window has several maxima, each of them gets the whole gradient. Only one should.",
)
max_pool.mistake(
    "split the gradient among tied maxima",
    "unclaimed = dout.copy()",
    "unclaimed = dout / is_max.sum(axis=0).astype(dout.dtype)",
    also=[("unclaimed -= claimed", "pass")],
    hint="Tied maxima share the gradient. That is a fair choice, but this course's rule picks one of them.",
)
max_pool.mistake(
    "gave a tie to the last maximum",
    "zip(offsets, is_max,",
    "zip(offsets[::-1], is_max[::-1],",
    hint="A tie went to the last maximum of the window. A later pixel should win only if it is larger.",
)
max_pool.mistake("overwrote overlapping windows", "cols] +=", "cols] =", hint=OVERWRITTEN)
max_pool.mistake(
    "started the maximum at zero",
    "candidates.max(axis=0)",
    "candidates.max(axis=0, initial=0)",
    hint="No output is below 0. Only a window's own values may compete for its maximum: "
    "no starting value of 0, and no zeros from a mask.",
)
max_pool.mistake(
    "swapped height and width", "_, H, W, _ = x.shape", "(_, H, W, _), PH, PW = x.shape, PW, PH", hint=SWAPPED
)
max_pool.mistake("used PH for the output's width", "output_size(W, PW,", "output_size(W, PH,", hint=SWAPPED)
max_pool.mistake("promoted float32 to float64", ", dout.dtype)", ")", hint=PROMOTED)
WITH_ARGMAX = """
    def max_pool_forward(x, PH, PW, stride):
        windows = sliding_window_view(x, (PH, PW), axis=(1, 2))[:, ::stride, ::stride]
        flat = windows.reshape(*windows.shape[:4], -1)
        return flat.max(axis=-1), (x, np.divmod(flat.argmax(axis=-1), PW), stride)

    def max_pool_backward(dout, cache):
        x, (i, j), stride = cache
        n, r, s, c = np.indices(dout.shape)
        dx = np.zeros_like(x)
        np.add.at(dx, (n, r * stride + i, s * stride + j, c), dout)
        return dx
"""
max_pool.mistake(
    "took close values for ties",
    "candidates == out",
    "np.isclose(candidates, out)",
    hint="Among tiny values, the gradient goes to a pixel that is only close to the maximum.",
)
max_pool.alternative("with argmax and add.at", code=WITH_ARGMAX)
max_pool.mistake(
    "used += with repeated indices",
    code=WITH_ARGMAX.replace("np.add.at(dx, (", "dx[").replace("c), dout)", "c] += dout"),
    hint=WON_TWICE,
)
max_pool.mistake(
    "assigned each window's gradient",
    code=WITH_ARGMAX.replace("np.add.at(dx, (", "dx[").replace("c), dout)", "c] = dout"),
    hint=WON_TWICE,
)

avg_pool = pooling_exercise("avg_pool")
avg_pool.mistake(
    "gave each pixel the whole gradient",
    "dout / (PH * PW)",
    "dout",
    hint="Each pixel is only a fraction of its window's mean.",
)
avg_pool.mistake("overwrote overlapping windows", "+= share", "= share", hint=OVERWRITTEN)
avg_pool.mistake(
    "forgot the stride in the backward pass",
    "spaced(i, stride, OH), spaced(j, stride, OW)",
    "spaced(i, 1, OH), spaced(j, 1, OW)",
    hint=NO_STRIDE,
)
avg_pool.mistake("promoted float32 to float64", ", dout.dtype)", ")", hint=PROMOTED)
avg_pool.mistake(
    "divided by the stride squared",
    "dout / (PH * PW)",
    "dout / stride**2",
    hint="The gradient is shared out according to the stride. Over how many pixels was each mean taken?",
)
avg_pool.alternative(
    "with im2col",
    "windows.mean(axis=(4, 5))",
    "im2col(x, PH, PW, stride, 0, 1).reshape(*windows.shape[:3], PH * PW, -1).mean(axis=3)",
)
avg_pool.alternative(
    "dividing dout in place", "share = dout / (PH * PW)", "dout /= PH * PW\n    share = dout"
)

spatial_batchnorm = Pair(
    "spatial_batchnorm", loop_free=("N", "H", "W", "C"), returns=["dx", "dgamma", "dbeta"]
)


def norm_inputs(rng: Rng, shape: tuple[int, int, int, int], *eps: float) -> Inputs:
    C = shape[3]
    x = rng.normal(size=shape) * rng.uniform(0.5, 2, C) + rng.normal(size=C)
    return x, rng.normal(size=C), rng.normal(size=C), *eps, rng.normal(size=shape)


@spatial_batchnorm.case("ordinary maps")
def _(rng: Rng, N: int = 2, H: int = 3, W: int = 5, C: int = 4) -> Inputs:
    return norm_inputs(rng, (N, H, W, C))


@spatial_batchnorm.case(
    "a large eps", hint="Here eps is far from its default. It goes under the square root."
)
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, (2, 5, 3, 4), 0.4)


@spatial_batchnorm.case(
    "a single image",
    visible=False,
    hint="Here N is 1. A channel still has H times W values to take statistics over.",
)
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, (1, 2, 6, 3), 1e-3)


spatial_batchnorm.mistake(
    "did not pass eps on",
    "gamma, beta, eps)",
    "gamma, beta)",
    hint="This is the result for the default eps, whatever the caller asked for.",
)
spatial_batchnorm.mistake(
    "mixed the channels in the reshape",
    "x.reshape(-1, x.shape[3])",
    "x.reshape(x.shape[3], -1).T",
    also=[("out.reshape(x.shape)", "out.T.reshape(x.shape)")],
    hint="Each column mixes several channels. For `reshape`, the last axis moves fastest.",
)
spatial_batchnorm.mistake(
    "left dx as a matrix", "dx.reshape(dout.shape)", "dx", hint="dx needs the shape of x again."
)
spatial_batchnorm.mistake(
    "divided by the number of images in dx",
    "return dx.reshape",
    "x_hat, gamma, std = cache\n    shares = (dbeta + x_hat * dgamma) / len(dout)\n"
    "    dx = gamma / std * (dout.reshape(x_hat.shape) - shares)\n    return dx.reshape",
    hint="dx divides its sums by the number of images. "
    "How many values went into each channel's mean and variance?",
)
spatial_batchnorm.mistake(
    "moved the axes as if channels came first",
    "x.reshape(-1, x.shape[3])",
    "x.transpose(0, 2, 3, 1).reshape(-1, x.shape[3])",
    also=[("out.reshape(x.shape)", "out.reshape(x.transpose(0, 2, 3, 1).shape).transpose(0, 3, 1, 2)")],
    hint="The axes are moved before the reshape, so each column mixes channels. "
    "Here the channels are last already.",
)
spatial_batchnorm.mistake(
    "changed the default of eps",
    "1e-5",
    "1e-3",
    hint="The default of `eps` is not the one that the signature came with.",
)
spatial_batchnorm.alternative(
    "from the formulas",
    code="""
    def spatial_batchnorm_forward(x, gamma, beta, eps=1e-5):
        spread = np.sqrt(x.var(axis=(0, 1, 2)) + eps)
        z = (x - x.mean(axis=(0, 1, 2))) / spread
        return gamma * z + beta, (z, gamma / spread)

    def spatial_batchnorm_backward(dout, cache):
        z, scale = cache
        dgamma, dbeta = (dout * z).sum(axis=(0, 1, 2)), dout.sum(axis=(0, 1, 2))
        return scale * (dout - (dbeta + z * dgamma) / z[..., 0].size), dgamma, dbeta
    """,
)
