"""Functions from other notebooks. Made by chainrule; grading uses the staff's versions."""

import numpy as np
from chainrule import Array
from jaxtyping import Bool
from jaxtyping import Float
from jaxtyping import Int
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


@from_own_notebook("a6_rnn", "rnn", __file__)
def clip_by_norm(grads: dict[str, Array], max_norm: float) -> dict[str, Array]:
    """Return a dict with the same keys and the clipped gradients. Do not change `grads` or its arrays.

    `max_norm` is positive. You may loop over the dict.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def embedding_backward(dout: Float[Array, "N T D"], cache: tuple) -> Float[Array, "V D"]:
    """Return `dW` alone, not in a tuple. Use no loop."""


@from_own_notebook("a6_rnn", "rnn", __file__)
def embedding_forward(ids: Int[Array, "N T"], W: Float[Array, "V D"]) -> tuple[Float[Array, "N T D"], tuple]:
    """Return the vector of each id, and a cache. Use no loop, not even over time."""


@from_own_notebook("a2_linear", "linear", __file__)
def log_softmax(scores: Float[Array, "N K"]) -> Float[Array, "N K"]:
    """Return the natural log of each row's softmax probabilities.

    Scores can be in the thousands, of either sign. Use no Python loop.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def lstm_step_backward(dout: tuple[Array, Array], cache: tuple) -> tuple[Array, ...]:
    """Given `dout = (dh_next, dc_next)`, return `(dx, dh, dc, dWx, dWh, db)`. Use no loop."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def sigmoid_forward(x: Float[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Any]:
    """Return `(out, cache)`."""


def sigmoid(x: Array) -> Array:
    return sigmoid_forward(x)[0]


@from_own_notebook("a6_rnn", "rnn", __file__)
def lstm_step_forward(
    x: Float[Array, "N D"],
    h: Float[Array, "N H"],
    c: Float[Array, "N H"],
    Wx: Float[Array, "D 4*H"],
    Wh: Float[Array, "H 4*H"],
    b: Float[Array, "4*H"],
) -> tuple[tuple[Array, Array], tuple]:
    """Return `((h_next, c_next), cache)`. Use no loop."""


@from_own_notebook("a2_linear", "linear", __file__)
def minibatches(N: int, batch_size: int, rng: np.random.Generator) -> list[Int[Array, "B"]]:
    """Return a list of integer arrays: the indices 0 to N - 1, shuffled and cut into batches.

    `batch_size` can be larger than N. You may loop over the batches.
    """


@from_own_notebook("a2_linear", "linear", __file__)
def softmax_loss(scores: Float[Array, "N K"], y: Int[Array, "N"]) -> tuple[float, Float[Array, "N K"]]:
    """Return the mean cross-entropy and its gradient with respect to `scores`.

    Scores can be in the thousands. Use no Python loop.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def sequence_loss(
    scores: Float[Array, "N T V"], y: Int[Array, "N T"], mask: Bool[Array, "N T"]
) -> tuple[float, Float[Array, "N T V"]]:
    """Return the mean cross-entropy over the real positions, and its gradient with respect to `scores`.

    Any position can be masked out, but at least one is real. Logits can be in the thousands. Use no loop.
    `y` holds valid ids everywhere, even at the padding.
    """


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
def glorot_init(shape: tuple[int, ...], rng: np.random.Generator) -> Float[Array, "*shape"]:
    """Return uniform weights with mean 0 and variance 2 / (fan-in + fan-out)."""
