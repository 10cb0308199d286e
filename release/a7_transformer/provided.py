"""Functions from other notebooks. Made by chainrule; grading uses the staff's versions."""

import numpy as np
from chainrule import Array
from collections.abc import Callable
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


@from_own_notebook("a7_transformer", "transformer", __file__)
def masked_softmax(scores: Float[Array, "... S"], mask: Bool[Array, "..."]) -> Float[Array, "... S"]:
    """Return the softmax over the last axis, among the entries where `mask` is True, and 0 elsewhere.

    `scores` has any number of axes, and `mask` broadcasts to its shape.
    """


@from_own_notebook("a7_transformer", "transformer", __file__)
def attention_weights(
    q: Float[Array, "... T d"], k: Float[Array, "... S d"], mask: Bool[Array, "..."]
) -> Float[Array, "... T S"]:
    """Return A. `q` and `k` have the same batch axes, any number of them. `mask` broadcasts to A's shape."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def attention_forward(
    q: Float[Array, "... T d"],
    k: Float[Array, "... S d"],
    v: Float[Array, "... S e"],
    mask: Bool[Array, "..."],
) -> tuple[Float[Array, "... T e"], tuple]:
    """Return `(out, cache)`. The batch axes and the mask are as in `attention_weights`."""


Params = dict[str, Array]


@from_own_notebook("a7_transformer", "transformer", __file__)
def softmax_gradient(
    dweights: Float[Array, "... S"], weights: Float[Array, "... S"]
) -> Float[Array, "... S"]:
    """Return `dscores`, where `weights` is the masked softmax of the scores. Change no argument."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def attention_backward(dout: Float[Array, "... T e"], cache: tuple) -> tuple[Array, Array, Array]:
    """Return `(dq, dk, dv)`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def split_heads(x: Float[Array, "N T H*d"], H: int) -> Float[Array, "N H T d"]:
    """Give head h the coordinates from h * d up to (h + 1) * d of every position."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def merge_heads(x: Float[Array, "N H T d"]) -> Float[Array, "N T H*d"]:
    """Undo `split_heads`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def weight_gradient(x: Float[Array, "N T Din"], dout: Float[Array, "N T Dout"]) -> Float[Array, "Din Dout"]:
    """Return the gradient of `W` in `out = x @ W`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def multihead_backward(dout: Float[Array, "N T D"], cache: tuple) -> tuple[Array, Array, Params]:
    """Return `(dx, dsource, grads)`, where `grads` has exactly the keys "Wq", "Wk", "Wv" and "Wo"."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def layernorm_backward(dout: Float[Array, "N T D"], cache: tuple) -> tuple[Array, Array, Array]:
    """Return `(dx, dgamma, dbeta)`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def feedforward_backward(dout: Float[Array, "N T D"], cache: tuple) -> tuple[Array, Params]:
    """Return `(dx, grads)`, where `grads` has exactly the keys "W1", "b1", "W2" and "b2"."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def block_backward(dout: Float[Array, "N T D"], cache: tuple) -> tuple[Array, Params]:
    """Return `(dx, grads)`, where `grads` has the same twelve keys as `params`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def multihead_forward(
    x: Float[Array, "N T D"], source: Float[Array, "N S Ds"], params: Params, H: int, mask: Bool[Array, "..."]
) -> tuple[Float[Array, "N T D"], tuple]:
    """Return `(out, cache)`. `params` holds "Wq", "Wk", "Wv" and "Wo". Ignore any other entries."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def layernorm_forward(
    x: Float[Array, "N T D"], gamma: Float[Array, "D"], beta: Float[Array, "D"], eps: float = 1e-5
) -> tuple[Float[Array, "N T D"], tuple]:
    """Return `(out, cache)`."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def feedforward_forward(x: Float[Array, "N T D"], params: Params) -> tuple[Float[Array, "N T D"], tuple]:
    """Return `(out, cache)`. `params` holds "W1", "b1", "W2" and "b2". Ignore any other entries."""


@from_own_notebook("a7_transformer", "transformer", __file__)
def block_forward(
    x: Float[Array, "N T D"], params: Params, H: int, mask: Bool[Array, "..."]
) -> tuple[Float[Array, "N T D"], tuple]:
    """Return `(out, cache)`. `H` and `mask` are as in `multihead_forward`."""


@from_own_notebook("a2_linear", "linear", __file__)
def log_softmax(scores: Float[Array, "N K"]) -> Float[Array, "N K"]:
    """Return the natural log of each row's softmax probabilities.

    Scores can be in the thousands, of either sign. Use no Python loop.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def sample(scores: Float[Array, "V"], temperature: float, rng: np.random.Generator) -> int:
    """Return one id, drawn with `rng`. Do not change `scores`. `temperature` can be tiny, but not 0."""


@from_own_notebook("a2_linear", "linear", __file__)
def softmax_loss(scores: Float[Array, "N K"], y: Int[Array, "N"]) -> tuple[float, Float[Array, "N K"]]:
    """Return the mean cross-entropy and its gradient with respect to `scores`.

    Scores can be in the thousands. Use no Python loop.
    """


@from_own_notebook("a7_transformer", "gpt", __file__)
def cache_mask(T: int, S: int) -> Bool[Array, "T S"]:
    """Return booleans. T is from 1 to S."""


@from_own_notebook("a7_transformer", "gpt", __file__)
def ids_to_text(ids: list[int], tokens: list[bytes]) -> str:
    """Return the text that `ids` spell. You may loop."""


@from_own_notebook("a7_transformer", "gpt", __file__)
def apply_merges(piece: bytes, ranks: dict[tuple[bytes, bytes], int]) -> list[bytes]:
    """Return the tokens of `piece`, which may be empty. You may loop."""


@from_own_notebook("a7_transformer", "gpt", __file__)
def pieces_to_ids(
    pieces: list[str], ranks: dict[tuple[bytes, bytes], int], ids: dict[bytes, int]
) -> list[int]:
    """Return one flat list of ids. You may loop."""


@from_own_notebook("a3_backprop", "backprop", __file__)
def sigmoid_forward(x: Float[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Any]:
    """Return `(out, cache)`."""


def sigmoid(x: Array) -> Array:
    return sigmoid_forward(x)[0]


@from_own_notebook("a7_transformer", "gpt", __file__)
def write_tokens(step: Callable, prompt: list[int], length: int, choose: Callable, stop: int) -> list[int]:
    """Return the new ids, without the prompt, which is not empty and must stay as it is. You may loop."""


@from_own_notebook("a6_rnn", "rnn", __file__)
def clip_by_norm(grads: dict[str, Array], max_norm: float) -> dict[str, Array]:
    """Return a dict with the same keys and the clipped gradients. Do not change `grads` or its arrays.

    `max_norm` is positive. You may loop over the dict.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def lstm_step_backward(dout: tuple[Array, Array], cache: tuple) -> tuple[Array, ...]:
    """Given `dout = (dh_next, dc_next)`, return `(dx, dh, dc, dWx, dWh, db)`. Use no loop."""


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


@from_own_notebook("a6_rnn", "rnn", __file__)
def sequence_loss(
    scores: Float[Array, "N T V"], y: Int[Array, "N T"], mask: Bool[Array, "N T"]
) -> tuple[float, Float[Array, "N T V"]]:
    """Return the mean cross-entropy over the real positions, and its gradient with respect to `scores`.

    Any position can be masked out, but at least one is real. Logits can be in the thousands. Use no loop.
    `y` holds valid ids everywhere, even at the padding.
    """


@from_own_notebook("a6_rnn", "rnn", __file__)
def embedding_backward(dout: Float[Array, "N T D"], cache: tuple) -> Float[Array, "V D"]:
    """Return `dW` alone, not in a tuple. Use no loop."""


@from_own_notebook("a6_rnn", "rnn", __file__)
def embedding_forward(ids: Int[Array, "N T"], W: Float[Array, "V D"]) -> tuple[Float[Array, "N T D"], tuple]:
    """Return the vector of each id, and a cache. Use no loop, not even over time."""
