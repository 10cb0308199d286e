"""Functions from other notebooks. Made by chainrule; grading uses the staff's versions."""

import numpy as np
from chainrule import Array
from jaxtyping import Float
from jaxtyping import Int
from numpy.lib.stride_tricks import sliding_window_view
from typing import Any
from chainrule.own_work import from_own_notebook

# Answers marked @from_own_notebook still earn points, so each comes from your own notebook, as last saved.
# Keep that notebook's folder beside this one, or put a copy of the notebook here.


@from_own_notebook("a4_training", "training", __file__)
def adam(
    w: Float[Array, "*shape"],
    dw: Float[Array, "*shape"],
    state: dict,
    lr: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
) -> tuple[Float[Array, "*shape"], dict]:
    """Take one Adam step. Return the new weights and the new state, which is `{}` at first."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def affine_backward(
    dout: Float[Array, "N M"], cache: Any
) -> tuple[Float[Array, "N D"], Float[Array, "D M"], Float[Array, "M"]]:
    """Return `(dx, dW, db)`. Use no Python loop."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def affine_forward(
    x: Float[Array, "N D"], W: Float[Array, "D M"], b: Float[Array, "M"]
) -> tuple[Float[Array, "N M"], Any]:
    """Return `(out, cache)`. Use no Python loop."""


@from_own_notebook("a4_training", "training", __file__)
def batchnorm_backward(
    dout: Float[Array, "N D"], cache: tuple
) -> tuple[Float[Array, "N D"], Float[Array, "D"], Float[Array, "D"]]:
    """Return `(dx, dgamma, dbeta)`. Use no Python loop."""


@from_own_notebook("a4_training", "training", __file__)
def batchnorm_forward(
    x: Float[Array, "N D"], gamma: Float[Array, "D"], beta: Float[Array, "D"], eps: float = 1e-5
) -> tuple[Float[Array, "N D"], tuple]:
    """Normalize over the batch, scale and shift. Return `(out, cache)`. Use no Python loop."""


@from_own_notebook("a4_training", "training", __file__)
def he_init(shape: tuple[int, ...], rng: np.random.Generator) -> Float[Array, "*shape"]:
    """Return normal weights with mean 0, at the scale that keeps the signal steady through a ReLU."""


@from_own_notebook("a2_linear", "linear", __file__)
def log_softmax(scores: Float[Array, "N K"]) -> Float[Array, "N K"]:
    """Return the natural log of each row's softmax probabilities.

    Scores can be in the thousands, of either sign. Use no Python loop.
    """


@from_own_notebook("a2_linear", "linear", __file__)
def minibatches(N: int, batch_size: int, rng: np.random.Generator) -> list[Int[Array, "B"]]:
    """Return a list of integer arrays: the indices 0 to N - 1, shuffled and cut into batches.

    `batch_size` can be larger than N. You may loop over the batches.
    """


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_backward(dout: Float[Array, "*shape"], cache: Any) -> Float[Array, "*shape"]:
    """Return `dx`."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_forward(x: Float[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Any]:
    """Return `(out, cache)`."""


@from_own_notebook("a2_linear", "linear", __file__)
def softmax_loss(scores: Float[Array, "N K"], y: Int[Array, "N"]) -> tuple[float, Float[Array, "N K"]]:
    """Return the mean cross-entropy and its gradient with respect to `scores`.

    Scores can be in the thousands. Use no Python loop.
    """


def spaced(start: int, step: int, count: int) -> slice:
    """Return the slice that picks `count` positions, `step` apart: spaced(1, 2, 3) picks 1, 3 and 5."""
    return slice(start, start + step * (count - 1) + 1, step)


@from_own_notebook("a5_cnn", "cnn", __file__)
def conv_backward(
    dout: Float[Array, "N OH OW F"], cache: tuple
) -> tuple[Float[Array, "N H W C"], Float[Array, "KH KW C F"], Float[Array, "F"]]:
    """Return `(dx, dw, db)`. Loop over the offsets of a window only."""


@from_own_notebook("a5_cnn", "cnn", __file__)
def output_size(n: int, K: int, stride: int, pad: int, dilation: int) -> int:
    """Return the number of windows along an axis of length `n`, as an integer."""


@from_own_notebook("a5_cnn", "cnn", __file__)
def im2col(
    x: Float[Array, "N H W C"], KH: int, KW: int, stride: int, pad: int, dilation: int
) -> Float[Array, "N*OH*OW KH*KW*C"]:
    """Return a matrix with one window in each row, in the dtype of `x`."""


@from_own_notebook("a5_cnn", "cnn", __file__)
def conv_forward(
    x: Float[Array, "N H W C"],
    w: Float[Array, "KH KW C F"],
    b: Float[Array, "F"],
    stride: int,
    pad: int,
    dilation: int,
) -> tuple[Float[Array, "N OH OW F"], tuple]:
    """Return `(out, cache)`, where `out` equals `conv_loops`'s. The cache is whatever you need."""


@from_own_notebook("a5_cnn", "cnn", __file__)
def max_pool_backward(dout: Float[Array, "N OH OW C"], cache: tuple) -> Float[Array, "N H W C"]:
    """Return `dx`."""


@from_own_notebook("a5_cnn", "cnn", __file__)
def max_pool_forward(
    x: Float[Array, "N H W C"], PH: int, PW: int, stride: int
) -> tuple[Float[Array, "N OH OW C"], tuple]:
    """Return `(out, cache)`, with the maximum of each window."""
