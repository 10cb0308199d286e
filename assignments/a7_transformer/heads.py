"""transformer.ipynb: multi-head attention."""

import numpy as np

from assignments.a7_transformer.attention import some_hidden
from autograder.exercise import Exercise, Inputs, Pair, Rng

NO_TRANSPOSE = "Positions are mixed up between the heads. A reshape alone cannot exchange two axes."

split_heads = Exercise("split_heads", loop_free=("N", "T", "H"))


@split_heads.case("three heads")
def _(rng: Rng, N: int = 2, T: int = 5, H: int = 3, d: int = 4) -> Inputs:
    return rng.normal(size=(N, T, H * d)), H


@split_heads.case("as many heads as positions", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(1, 4, 8)), 4


split_heads.mistake(
    "reshaped without a transpose",
    "x.reshape(N, T, H, -1).transpose(0, 2, 1, 3)",
    "x.reshape(N, H, T, -1)",
    hint=NO_TRANSPOSE,
)
split_heads.mistake(
    "dealt the coordinates out in turn",
    "x.reshape(N, T, H, -1).transpose(0, 2, 1, 3)",
    "x.reshape(N, T, -1, H).transpose(0, 3, 1, 2)",
    hint="Each head got every H-th coordinate. It should get a run of consecutive ones.",
)
split_heads.mistake(
    "looped over the heads",
    "x.reshape(N, T, H, -1).transpose(0, 2, 1, 3)",
    "np.stack(np.split(x, H, axis=-1), axis=1)",
    hint="The heads are cut out one by one, as `np.split` does too. A reshape can cut them all at once.",
)
split_heads.alternative("with swapaxes", ".transpose(0, 2, 1, 3)", ".swapaxes(1, 2).copy()")

merge_heads = Exercise("merge_heads", loop_free=("N", "T", "H"))


@merge_heads.case("three heads")
def _(rng: Rng, N: int = 2, T: int = 5, H: int = 3, d: int = 4) -> Inputs:
    return (rng.normal(size=(N, H, T, d)),)


@merge_heads.case("as many heads as positions", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.normal(size=(1, 4, 4, 2)),)


merge_heads.mistake("reshaped without a transpose", ".transpose(0, 2, 1, 3)", "", hint=NO_TRANSPOSE)
merge_heads.mistake(
    "interleaved the heads",
    "(0, 2, 1, 3)",
    "(0, 2, 3, 1)",
    hint="The heads' coordinates alternate. All of head 0's should come before any of head 1's.",
)
merge_heads.alternative(
    "with concatenate", "x.transpose(0, 2, 1, 3).reshape(N, T, H * d)", "np.concatenate(x.swapaxes(0, 1), -1)"
)

SUMMED_FIRST = "This is a product of sums, which pairs an input with the gradients of other positions too."

weight_gradient = Exercise("weight_gradient", loop_free=("N", "T"))


@weight_gradient.case("a batch of sequences")
def _(rng: Rng, N: int = 2, T: int = 5) -> Inputs:
    return rng.normal(size=(N, T, 3)), rng.normal(size=(N, T, 4))


@weight_gradient.case("a square matrix", visible=False)
def _(rng: Rng) -> Inputs:
    return (*rng.normal(size=(2, 3, 2, 5)),)


weight_gradient.mistake(
    "averaged over the batch",
    "dout.reshape(-1, dout.shape[-1])",
    "dout.reshape(-1, dout.shape[-1]) / len(x)",
    hint="This is a mean over the batch. Any averaging is in `dout` already, from the loss.",
)
weight_gradient.mistake(
    "kept one gradient per sequence",
    "x.reshape(-1, x.shape[-1]).T @ dout.reshape(-1, dout.shape[-1])",
    "x.swapaxes(1, 2) @ dout",
    hint="There is a matrix for each sequence here, but they all share one W.",
)
weight_gradient.mistake(
    "summed over the batch before the product",
    "x.reshape(-1, x.shape[-1]).T @ dout.reshape(-1, dout.shape[-1])",
    "x.sum(axis=0).T @ dout.sum(axis=0)",
    hint=SUMMED_FIRST,
)
weight_gradient.mistake(
    "summed over all positions before the product",
    "x.reshape(-1, x.shape[-1]).T @ dout.reshape(-1, dout.shape[-1])",
    "np.outer(x.sum(axis=(0, 1)), dout.sum(axis=(0, 1)))",
    hint=SUMMED_FIRST,
)
weight_gradient.mistake(
    "reshaped instead of transposing",
    "x.reshape(-1, x.shape[-1]).T",
    "x.reshape(x.shape[-1], -1)",
    hint="This is the product with `x` reshaped to Din rows, so that a row mixes different features. "
    "A reshape keeps the entries in their order, and cannot swap two axes.",
)
weight_gradient.alternative(
    "with tensordot",
    "x.reshape(-1, x.shape[-1]).T @ dout.reshape(-1, dout.shape[-1])",
    "np.tensordot(x, dout, axes=([0, 1], [0, 1]))",
)

multihead = Pair("multihead", loop_free=("N", "T", "S", "H"), returns=["dx", "dsource", "grads"])


def projections(rng: Rng, D: int, E: int, inner: int) -> dict[str, np.ndarray]:
    shapes = {"Wq": (D, inner), "Wk": (E, inner), "Wv": (E, inner), "Wo": (inner, D)}
    return {name: rng.normal(size=shape) / shape[0] ** 0.5 for name, shape in shapes.items()}


@multihead.case("cross-attention with padding")
def _(rng: Rng, N: int = 2, T: int = 4, S: int = 7, H: int = 3) -> Inputs:
    x, dout = rng.normal(size=(2, N, T, 5))
    return x, rng.normal(size=(N, S, 8)), projections(rng, 5, 8, 2 * H), H, some_hidden(rng, N, 1, S), dout


@multihead.case("causal self-attention")
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 3, 4, 6))
    return x, x, projections(rng, 6, 6, 6), 2, np.tri(4, dtype=bool), dout


@multihead.case(
    "as many heads as sequences",
    hint="Here each sequence has a mask of its own, which must hold for all its heads.",
)
def _(rng: Rng) -> Inputs:
    x, source, dout = rng.normal(size=(3, 2, 5, 6))
    return x, source, projections(rng, 6, 6, 6), 2, some_hidden(rng, 2, 5, 5), dout


@multihead.case(
    "one head, and other entries in params",
    visible=False,
    hint="Here N and H are 1, and `params` has an entry that must get no gradient.",
)
def _(rng: Rng) -> Inputs:
    x, dout = rng.normal(size=(2, 1, 2, 4))
    params = projections(rng, 4, 3, 5) | {"W1": rng.normal(size=(4, 2))}
    return x, rng.normal(size=(1, 6, 3)), params, 1, some_hidden(rng, 2, 6), dout


multihead.mistake(
    "scaled by the model's width",
    'split_heads(x @ params["Wq"], H)',
    'split_heads(x @ params["Wq"], H) * (params["Wq"].shape[1] / H / x.shape[-1]) ** 0.5',
    also=[
        ("    grads = {", "    dq = dq * (dq.shape[-1] / H / x.shape[-1]) ** 0.5\n    grads = {"),
    ],
    hint="The scores are divided by the root of the whole width D. Each head's dot product has only d terms.",
)
multihead.mistake(
    "gave the mask no axis for the heads",
    "mask[..., None, :, :]",
    "mask",
    hint="The mask's batch axis is being matched with the heads.",
)
multihead.mistake(
    "assumed a mask with three axes",
    "mask[..., None, :, :]",
    "mask[:, None]",
    hint="Two shapes do not fit. Check where the mask gets its axis for the heads: "
    "it can be (T, S), so count from the right.",
)
multihead.mistake(
    "took the values from x",
    'split_heads(source @ params["Wv"], H)',
    'split_heads(x @ params["Wv"], H)',
    hint="Only self-attention works. Keys and values both belong to the sequence that is looked at.",
)
multihead.mistake(
    "dropped the values' part of dsource",
    ' + dv @ params["Wv"].T',
    "",
    hint="dsource has the keys' part alone. What else is computed from `source`?",
)
multihead.mistake(
    "skipped Wo going backward",
    'split_heads(dout @ params["Wo"].T, H)',
    "split_heads(dout, H)",
    hint="`dout` went straight to the heads. The forward pass had one more matrix after them.",
)
multihead.alternative(
    "broadcasting the mask first",
    "mask[..., None, :, :]",
    "np.broadcast_to(mask, (len(x), x.shape[1], source.shape[1]))[:, None]",
)
