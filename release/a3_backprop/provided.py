"""Functions from other notebooks. Made by chainrule; grading uses the staff's versions."""

import numpy as np
from chainrule import Array
from collections.abc import Callable
from jaxtyping import Float
from jaxtyping import Int
from typing import Any
from chainrule.own_work import from_own_notebook

# Answers marked @from_own_notebook still earn points, so each comes from your own notebook, as last saved.
# Keep that notebook's folder beside this one, or put a copy of the notebook here.


Params = dict[str, Array]


@from_own_notebook("a3_backprop", "backprop", __file__)
def init_mlp(sizes: list[int], gain: float, rng: np.random.Generator) -> Params:
    """Return the starting parameters of an MLP. You may loop over the layers."""


@from_own_notebook("a2_linear", "linear", __file__)
def log_softmax(scores: Float[Array, "N K"]) -> Float[Array, "N K"]:
    """Return the natural log of each row's softmax probabilities.

    Scores can be in the thousands, of either sign. Use no Python loop.
    """


@from_own_notebook("a2_linear", "linear", __file__)
def softmax_loss(scores: Float[Array, "N K"], y: Int[Array, "N"]) -> tuple[float, Float[Array, "N K"]]:
    """Return the mean cross-entropy and its gradient with respect to `scores`.

    Scores can be in the thousands. Use no Python loop.
    """


Activation = tuple[Callable, Callable]


@from_own_notebook("a3_backprop", "backprop", __file__)
def affine_forward(
    x: Float[Array, "N D"], W: Float[Array, "D M"], b: Float[Array, "M"]
) -> tuple[Float[Array, "N M"], Any]:
    """Return `(out, cache)`. Use no Python loop."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def affine_backward(
    dout: Float[Array, "N M"], cache: Any
) -> tuple[Float[Array, "N D"], Float[Array, "D M"], Float[Array, "M"]]:
    """Return `(dx, dW, db)`. Use no Python loop."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def mlp_forward(
    X: Float[Array, "N D"], params: Params, activation: Activation
) -> tuple[Float[Array, "N K"], Any]:
    """Return `(scores, cache)`. Loop over the layers only."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def mlp_backward(dscores: Float[Array, "N K"], cache: Any) -> tuple[Float[Array, "N D"], Params]:
    """Return `(dX, grads)`, where `grads` has the same keys as `params`. There is no penalty here."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def mlp_loss(
    params: Params, X: Float[Array, "N D"], y: Int[Array, "N"], reg: float, activation: Activation
) -> tuple[float, Params]:
    """Return `(loss, grads)`, where `grads` has the same keys as `params`. Do not loop over the examples."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_backward(dout: Float[Array, "*shape"], cache: Any) -> Float[Array, "*shape"]:
    """Return `dx`."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_forward(x: Float[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Any]:
    """Return `(out, cache)`."""


@from_own_notebook("a2_linear", "linear", __file__)
def minibatches(N: int, batch_size: int, rng: np.random.Generator) -> list[Int[Array, "B"]]:
    """Return a list of integer arrays: the indices 0 to N - 1, shuffled and cut into batches.

    `batch_size` can be larger than N. You may loop over the batches.
    """


@from_own_notebook("a3_backprop", "backprop", __file__)
def train(
    objective: Callable,
    params: Params,
    X: Float[Array, "N D"],
    y: Array,
    lr: float,
    epochs: int,
    batch_size: int,
    rng: np.random.Generator,
) -> tuple[Params, list[float]]:
    """Return the trained parameters, and a list with the loss of every step of every epoch, in order."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def unit_length_backward(dout: Float[Array, "N D"], cache: Any) -> Float[Array, "N D"]:
    """Return `dx`."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def unit_length_forward(x: Float[Array, "N D"]) -> tuple[Float[Array, "N D"], Any]:
    """Return `(out, cache)`."""


@from_own_notebook("a2_linear", "linear", __file__)
def numerical_gradient(f: Callable, x: Float[Array, "..."], h: float = 1e-5) -> Float[Array, "..."]:
    """Return the centred-difference gradient of `f` at `x`. `f` maps such an array to a number.

    You may loop over the entries and change `x` as you go, but it must hold its old values when you return.
    """
