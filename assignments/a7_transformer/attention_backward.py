"""transformer.ipynb: back through the softmax, and through one head of attention."""

import numpy as np

from assignments.a7_transformer.attention import some_hidden
from autograder.exercise import Exercise, Inputs, Pair, Rng

ELEMENTWISE = (
    "a(1 - a) is only a score's effect on its own weight. It moves every other weight of its row too."
)

softmax_gradient = Exercise("softmax_gradient", loop_free=("T", "S"), returns=["dscores"], keeps_inputs=True)
softmax_gradient.memory(4_000_000, T=20, S=400)


@softmax_gradient.case("a batch of rows")
def _(rng: Rng, T: int = 3, S: int = 5) -> Inputs:
    return rng.normal(size=(2, T, S)), rng.dirichlet(np.ones(S), (2, T))


@softmax_gradient.case(
    "one row", hint="Here the arrays have one axis only, so there is an axis -1 but no axis 1."
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=4), rng.dirichlet(np.ones(4))


@softmax_gradient.case("four axes, with hidden positions", visible=False)
def _(rng: Rng) -> Inputs:
    weights = rng.uniform(0.1, 1, (2, 3, 4, 4)) * np.tri(4)
    return rng.normal(size=weights.shape), weights / weights.sum(axis=-1, keepdims=True)


softmax_gradient.mistake(
    "treated the softmax as elementwise",
    "(dweights - (weights * dweights).sum(axis=-1, keepdims=True))",
    "(1 - weights) * dweights",
    hint=ELEMENTWISE,
)
softmax_gradient.mistake(
    "left the weights out of the row's sum",
    "(weights * dweights).sum",
    "dweights.sum",
    hint="The rows do not sum to 0. A score lowers each other weight in proportion to that weight.",
)
softmax_gradient.mistake(
    "summed over all the rows",
    "sum(axis=-1, keepdims=True)",
    "sum()",
    hint="One sum was taken over the whole array. Each row is a softmax of its own.",
)
softmax_gradient.mistake(
    "built the Jacobian",
    code="""
    def softmax_gradient(dweights, weights):
        jacobian = weights[..., None] * (np.eye(weights.shape[-1]) - weights[..., None, :])
        return (jacobian @ dweights[..., None])[..., 0]
    """,
    hint="No array need be larger than `weights`. "
    "If you build each row's S by S Jacobian, its product with a vector needs only one sum per row.",
)
softmax_gradient.mistake(
    "subtracted the plain mean",
    "(weights * dweights).sum",
    "dweights.mean",
    hint="Each row's plain mean of `dweights` is subtracted. "
    "The positions should not count equally in that average.",
)
softmax_gradient.alternative(
    "in two terms",
    code="""
    def softmax_gradient(dweights, weights):
        both = weights * dweights
        return both - weights * np.sum(both, -1)[..., None]
    """,
)

attention = Pair("attention", loop_free=("N", "T", "S"), returns=["dq", "dk", "dv"])


def attention_inputs(
    rng: Rng, batch: tuple[int, ...], T: int, S: int, d: int, e: int, mask: np.ndarray
) -> Inputs:
    q, k, v, dout = (rng.normal(size=(*batch, *shape)) for shape in ((T, d), (S, d), (S, e), (T, e)))
    return q, k, v, mask, dout


@attention.case("every size different")
def _(rng: Rng, N: int = 2, T: int = 4, S: int = 6, d: int = 3) -> Inputs:
    return attention_inputs(rng, (N,), T, S, d, 5, some_hidden(rng, N, 1, S))


@attention.case("two batch axes, causal")
def _(rng: Rng) -> Inputs:
    return attention_inputs(rng, (2, 3), 4, 4, 4, 4, np.tri(4, dtype=bool))


@attention.case(
    "a fully masked row",
    hint="One query here sees no key. Its output and its gradient are zeros, with no NaN.",
)
def _(rng: Rng) -> Inputs:
    return attention_inputs(rng, (2,), 3, 5, 2, 4, np.tri(3, 5, -1, dtype=bool))


@attention.case(
    "no batch axis, nothing hidden",
    visible=False,
    hint="Here the arrays have two axes only, so only axes counted from the right keep their meaning.",
)
def _(rng: Rng) -> Inputs:
    return attention_inputs(rng, (), 5, 3, 7, 2, np.ones((5, 3), dtype=bool))


attention.mistake(
    "left the scale out of the backward pass",
    "dscores / q.shape[-1] ** 0.5",
    "dscores",
    hint="dq and dk are too large by the same factor. What did the forward pass do to the scores?",
)
attention.mistake(
    "scaled by the size of the values",
    "q.shape[-1] ** 0.5",
    "v.shape[-1] ** 0.5",
    hint="The backward pass scales by the size of the values, which need not be that of the keys.",
)
attention.mistake(
    "treated the softmax as elementwise",
    "softmax_gradient(dweights, weights)",
    "weights * (1 - weights) * dweights",
    hint=ELEMENTWISE,
)
attention.mistake(
    "skipped the softmax going backward",
    "softmax_gradient(dweights, weights)",
    "dweights",
    hint="The gradient of the weights was used as that of the scores. There is a softmax between them.",
)
attention.mistake(
    "did not transpose for dk",
    "dproducts.swapaxes(-1, -2) @ q",
    "dproducts @ q",
    hint="A key's gradient sums over the queries that looked at it. Which axis of the scores is that?",
)
attention.mistake(
    "did not transpose for dv",
    "weights.swapaxes(-1, -2) @ dout",
    "weights @ dout",
    hint="A value's gradient sums over the queries that used it. Which axis of the weights is that?",
)
attention.alternative(
    "taking the row sums from the output",
    "softmax_gradient(dweights, weights)",
    'weights * (dweights - np.einsum("...te,...te->...t", dout, weights @ v)[..., None])',
)
