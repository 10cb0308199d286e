"""Functions from other notebooks. Made by chainrule; grading uses the staff's versions."""

import numpy as np
from chainrule import Array
from jaxtyping import Float
from jaxtyping import Int
from typing import Any
from chainrule.own_work import from_own_notebook

# Answers marked @from_own_notebook still earn points, so each comes from your own notebook, as last saved.
# Keep that notebook's folder beside this one, or put a copy of the notebook here.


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


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_backward(dout: Float[Array, "*shape"], cache: Any) -> Float[Array, "*shape"]:
    """Return `dx`."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def relu_forward(x: Float[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Any]:
    """Return `(out, cache)`."""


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


@from_own_notebook("a4_training", "training", __file__)
def update_ratio(before: Float[Array, "*shape"], after: Float[Array, "*shape"]) -> float:
    """Return the size of the step relative to `before`, which is not all zeros. Use no Python loop."""


@from_own_notebook("a2_linear", "linear", __file__)
def minibatches(N: int, batch_size: int, rng: np.random.Generator) -> list[Int[Array, "B"]]:
    """Return a list of integer arrays: the indices 0 to N - 1, shuffled and cut into batches.

    `batch_size` can be larger than N. You may loop over the batches.
    """
