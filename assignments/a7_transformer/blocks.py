"""transformer.ipynb: layer norm, the block and the language model."""

import numpy as np

from assignments.a7_transformer.attention import some_hidden
from assignments.a7_transformer.heads import projections
from autograder.exercise import Inputs, Pair, Rng

Params = dict[str, np.ndarray]

layernorm = Pair("layernorm", loop_free=("N", "T", "D"), returns=["dx", "dgamma", "dbeta"], keeps_inputs=True)


def norm_inputs(rng: Rng, N: int, T: int, D: int, *eps: float, spread: float = 2.0) -> Inputs:
    x = spread * rng.normal(size=(N, T, D)) + rng.normal(size=(N, T, 1))
    return x, *rng.normal(size=(2, D)), *eps, rng.normal(size=(N, T, D))


@layernorm.case("ordinary vectors")
def _(rng: Rng, N: int = 2, T: int = 4, D: int = 5) -> Inputs:
    return norm_inputs(rng, N, T, D)


@layernorm.case(
    "a large eps", hint="Here `eps` is large enough to matter. It goes inside the root, in both directions."
)
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, 3, 2, 6, 0.7)


@layernorm.case(
    "one position, with nearly equal features",
    visible=False,
    hint="Here N and T are 1, and the variance is smaller than `eps`.",
)
def _(rng: Rng) -> Inputs:
    return norm_inputs(rng, 1, 1, 7, 1e-3, spread=0.02)


def other_axes(axes: str) -> str:
    return f"""
    def layernorm_forward(x, gamma, beta, eps=1e-5):
        sigma = np.sqrt(x.var({axes}, keepdims=True) + eps)
        x_hat = (x - x.mean({axes}, keepdims=True)) / sigma
        return gamma * x_hat + beta, (x_hat, sigma, gamma)
    """


layernorm.mistake(
    "normalized over the positions",
    code=other_axes("1"),
    hint="The statistics run along the sequence. Each position is normalized over its own features.",
)
layernorm.mistake(
    "normalized over the batch",
    code=other_axes("(0, 1)"),
    hint="This is batch norm: each feature is standardized across examples. Layer norm goes the other way.",
)
layernorm.mistake(
    "put eps outside the root",
    "keepdims=True) + eps)",
    "keepdims=True)) + eps",
    hint="eps was added to the standard deviation, not to the variance.",
)
layernorm.mistake("left out eps", " + eps)", ")", hint="The result does not depend on `eps`.")
layernorm.mistake(
    "used the unbiased variance",
    "(centred**2).mean(axis=-1, keepdims=True)",
    "x.var(axis=-1, keepdims=True, ddof=1)",
    hint="The variance was divided by D - 1.",
)
layernorm.mistake(
    "treated the statistics as constants",
    " - g.mean(axis=-1, keepdims=True) - x_hat * (g * x_hat).mean(axis=-1, keepdims=True)",
    "",
    hint="dx has the direct path alone. The mean and the variance depend on x too.",
)
layernorm.mistake(
    "took gamma outside the sums",
    "g = dout * gamma",
    "g = dout",
    also=[("return dx,", "return dx * gamma,")],
    hint="gamma was applied last, as in batch norm. Here it differs along the axis that the sums run over.",
)
layernorm.mistake(
    "centred the caller's x",
    "centred = x - x.mean(axis=-1, keepdims=True)",
    "x -= x.mean(axis=-1, keepdims=True)\n    centred = x",
    hint="The inputs should only be read. "
    "If you use an operator such as `-=` on one, it writes into the caller's array. Make a new one.",
)
layernorm.mistake(
    "changed the default of eps",
    "1e-5",
    "1e-6",
    hint="The default of `eps` is not the one that the signature came with.",
)
layernorm.alternative(
    "with var", "(centred**2).mean(axis=-1, keepdims=True)", "np.var(x, axis=2)[:, :, None]"
)

feedforward = Pair("feedforward", loop_free=("N", "T"), returns=["dx", "grads"])


def dense_layers(rng: Rng, D: int, F: int) -> Params:
    shapes = {"W1": (D, F), "b1": (F,), "W2": (F, D), "b2": (D,)}
    return {name: rng.normal(size=shape) / 2 for name, shape in shapes.items()}


@feedforward.case("ordinary vectors")
def _(rng: Rng, N: int = 2, T: int = 5) -> Inputs:
    return rng.normal(size=(N, T, 3)), dense_layers(rng, 3, 7), rng.normal(size=(N, T, 3))


@feedforward.case(
    "a hidden unit at exactly 0", hint="One unit's input is exactly 0 here, where ReLU passes no gradient."
)
def _(rng: Rng) -> Inputs:
    params = dense_layers(rng, 4, 6)
    params["W1"][:, 2] = params["b1"][2] = 0
    return rng.normal(size=(3, 2, 4)), params, rng.normal(size=(3, 2, 4))


@feedforward.case(
    "square matrices, and other entries in params",
    visible=False,
    hint="Here N is 1, F equals D, and `params` has an entry that must get no gradient.",
)
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 1, 6, 5))
    return x, dense_layers(rng, 5, 5) | {"Wq": rng.normal(size=(5, 5))}, dout


feedforward.mistake(
    "skipped the ReLU going backward",
    " * (hidden > 0)",
    "",
    hint="The gradient passed through hidden units that were switched off.",
)
feedforward.mistake(
    "passed the gradient at 0",
    "(hidden > 0)",
    '(x @ params["W1"] + params["b1"] >= 0)',
    hint="A unit whose input is exactly 0 let the gradient through.",
)
feedforward.mistake(
    "summed a bias's gradient over the batch alone",
    "dout.sum(axis=(0, 1))",
    "dout.sum(axis=0)",
    also=[("dhidden.sum(axis=(0, 1))", "dhidden.sum(axis=0)")],
    hint="A bias is shared by the positions as well as by the sequences.",
)
feedforward.mistake(
    "applied the ReLU to the gradient",
    '(dout @ params["W2"].T) * (hidden > 0)',
    'np.maximum(dout @ params["W2"].T, 0)',
    hint="The negative gradients are cut off. "
    "Whether a unit passes its gradient was decided in the forward pass.",
)
feedforward.alternative(
    "with where", '(dout @ params["W2"].T) * (hidden > 0)', 'np.where(hidden == 0, 0, dout @ params["W2"].T)'
)

block = Pair("block", loop_free=("N", "T"), returns=["dx", "grads"])


def norm_params(rng: Rng, D: int, suffix: str = "") -> Params:
    return {f"gamma{suffix}": rng.uniform(0.5, 1.5, D), f"beta{suffix}": rng.normal(size=D) / 2}


def block_params(rng: Rng, D: int, F: int) -> Params:
    norms = norm_params(rng, D, "1") | norm_params(rng, D, "2")
    return norms | projections(rng, D, D, D) | dense_layers(rng, D, F)


@block.case("a causal mask")
def _(rng: Rng, N: int = 3, T: int = 5) -> Inputs:
    x, dout = rng.normal(size=(2, N, T, 4))
    return x, block_params(rng, 4, 7), 2, np.tri(T, dtype=bool), dout


@block.case("a padding mask")
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 2, 4, 6))
    return x, block_params(rng, 6, 5), 3, some_hidden(rng, 2, 1, 4), dout


@block.case("one head, nothing hidden", visible=False)
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 1, 3, 5))
    return x, block_params(rng, 5, 8), 1, np.ones((3, 3), dtype=bool), dout


block.mistake(
    "left out the first residual's gradient",
    "return dh + dbranch,",
    "return dbranch,",
    hint="dx holds only what came back through the attention. x also reaches h directly.",
)
block.mistake(
    "left out the second residual's gradient",
    "dh = dout + dbranch",
    "dh = dbranch",
    hint="h gets only what came back through the feed-forward layer. It also reaches the output directly.",
)
block.mistake(
    "sent dout along the first residual",
    "return dh + dbranch,",
    "return dout + dbranch,",
    hint="The direct path from x leads to h, not to out, and h has a gradient of its own.",
)
block.mistake(
    "dropped the gradient of the source",
    "dqueries + dsource",
    "dqueries",
    hint="Only the queries' gradient reaches the first layer norm. Its output made the keys and values too.",
)
block.mistake(
    "added the branch to the normalized input",
    "h = x + gathered",
    "h = normed + gathered",
    hint="The residual connection starts after the layer norm. It should carry x untouched.",
)
block.mistake(
    "added x in the second residual",
    "return h + computed,",
    "return x + computed,",
    hint="The attention's result is missing from the top line. The second sum builds on the first.",
)
block.mistake(
    "added both branches to normalized inputs",
    "h = x + gathered",
    "h = normed + gathered",
    also=[("return h + computed", "return normed + computed")],
    hint="Both residual connections start after their layer norms, as when the norm's output overwrites "
    "its input. "
    "They should carry that input untouched.",
)
block.alternative(
    "adding the branches in place",
    "h = x + gathered",
    "h = x\n    h += gathered",
    also=[("dh = dout + dbranch", "dh = dout\n    dh += dbranch")],
)
block.alternative(
    "going back through the layer norm twice",
    'dbranch, grads["gamma1"], grads["beta1"] = layernorm_backward(dqueries + dsource, norm1)',
    "parts = zip(layernorm_backward(dqueries, norm1), layernorm_backward(dsource, norm1))\n"
    '    dbranch, grads["gamma1"], grads["beta1"] = (a + b for a, b in parts)',
)

language_model = Pair("language_model", loop_free=("N", "T"), returns=["grads", "block_grads"])


def model_inputs(rng: Rng, N: int, T: int, V: int, D: int, H: int, depth: int, spare: int) -> Inputs:
    shapes = {"E": (V, D), "P": (T + spare, D), "W": (D, V), "b": (V,)}
    params = {name: rng.normal(size=shape) for name, shape in shapes.items()} | norm_params(rng, D)
    blocks = [block_params(rng, D, D + 1) for _ in range(depth)]
    return rng.integers(V, size=(N, T)), params, blocks, H, rng.normal(size=(N, T, V))


@language_model.case("one block")
def _(rng: Rng, N: int = 2, T: int = 5) -> Inputs:
    return model_inputs(rng, N, T, V=7, D=6, H=3, depth=1, spare=3)


@language_model.case(
    "two blocks",
    hint="Here there are two blocks, so their order matters, and T fills the table of positions.",
)
def _(rng: Rng) -> Inputs:
    return model_inputs(rng, 3, 6, V=5, D=4, H=2, depth=2, spare=0)


@language_model.case(
    "three blocks, one sequence",
    visible=False,
    hint="Here there are three blocks, so their order matters, and N and H are 1.",
)
def _(rng: Rng) -> Inputs:
    return model_inputs(rng, 1, 3, V=12, D=4, H=1, depth=3, spare=2)


language_model.mistake(
    "let the model see the future",
    "causal_mask(ids.shape[1])",
    "np.ones((ids.shape[1],) * 2, dtype=bool)",
    hint="Every position can see the whole sequence, the token that it is to predict included.",
)
language_model.mistake(
    "returned the blocks' gradients last first",
    "block_grads[::-1]",
    "block_grads",
    hint="The blocks' gradients are in the order in which they were computed, not in that of `blocks`.",
)
language_model.mistake(
    "went backward through the blocks first to last",
    "reversed(caches)",
    "caches",
    also=[("block_grads[::-1]", "block_grads")],
    hint="The gradient met the first block first. It arrives from the logits, at the other end.",
)
language_model.mistake(
    "sized the mask by the table of positions",
    "causal_mask(ids.shape[1])",
    'causal_mask(len(params["P"]))',
    hint="Two shapes do not fit. Check the sizes of the mask and of the positions: "
    "a batch can be shorter than P.",
)
language_model.alternative(
    "with one-hot ids",
    "embedding_backward(dx, embedding)",
    "weight_gradient(embedding, dx)",
    also=[
        (
            'x, embedding = embedding_forward(ids, params["E"])',
            'embedding = np.eye(len(params["E"]))[ids]\n    x = embedding @ params["E"]',
        )
    ],
)
