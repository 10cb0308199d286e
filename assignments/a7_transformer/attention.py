"""transformer.ipynb: masks and attention weights."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

WRONG_AXIS = "The weights sum to 1 down the columns. Each row is one query's share-out of its attention."
GLOBAL_MAXIMUM = (
    "A row that lies far below 0 underflowed. "
    "Each row needs a shift of its own, by its largest visible score."
)

self_attention = Exercise("self_attention", loop_free=("N", "T", "D"), returns=["out", "weights"])


@self_attention.case("ordinary vectors")
def _(rng: Rng, N: int = 2, T: int = 5, D: int = 3) -> Inputs:
    return (rng.normal(size=(N, T, D)),)


@self_attention.case(
    "scores in the thousands",
    hint="Here some scores are in the thousands and others near 0. "
    "`np.exp` gives infinity or 0, and no one shift suits every row.",
)
def _(rng: Rng) -> Inputs:
    x = rng.normal(size=(3, 4, 6))
    x[0, :2] *= 60
    return (x,)


@self_attention.case("one sequence, as long as it is wide", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.normal(size=(1, 4, 4)) / 2,)


self_attention.mistake(
    "normalized the columns",
    "weights.sum(axis=-1,",
    "weights.sum(axis=-2,",
    also=[("scores.max(axis=-1,", "scores.max(axis=-2,")],
    hint=WRONG_AXIS,
)
self_attention.mistake(
    "did not shift the scores",
    " - scores.max(axis=-1, keepdims=True)",
    "",
    hint="The exponential of a large score overflowed.",
)
self_attention.mistake(
    "subtracted one maximum from all rows",
    "scores.max(axis=-1, keepdims=True)",
    "scores.max()",
    hint=GLOBAL_MAXIMUM,
)
self_attention.mistake(
    "scaled the plain scores",
    "x @ x.swapaxes(-1, -2)",
    "x @ x.swapaxes(-1, -2) / x.shape[-1] ** 0.5",
    hint="The scores were scaled. That comes later; here they are plain dot products.",
)
self_attention.alternative(
    "with einsum and logaddexp",
    code="""
    def self_attention(x):
        s = np.einsum("nid,njd->nij", x, x)
        a = np.exp(s - np.logaddexp.reduce(s, axis=2)[:, :, None])
        return np.einsum("nij,njd->nid", a, x), a
    """,
)

causal_mask = Exercise("causal_mask", loop_free=("T",), dtype="kind")


@causal_mask.case("four positions")
def _(rng: Rng, T: int = 4) -> Inputs:
    return (T,)


@causal_mask.case("a longer sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return (int(rng.integers(6, 20)),)


causal_mask.mistake(
    "hid each position from itself", ">=", ">", hint="The diagonal is False, so position 0 can see nothing."
)
causal_mask.mistake(
    "showed the future", ">=", "<=", hint="Each row sees the later positions. Row i is the one that looks."
)
causal_mask.mistake(
    "marked the hidden positions",
    ">=",
    "<",
    hint="The mask is inverted: True means that a position may look.",
)
causal_mask.alternative("with tri", "np.arange(T)[:, None] >= np.arange(T)", "np.tri(T, dtype=bool)")

padding_mask = Exercise("padding_mask", loop_free=("N", "S"), dtype="kind")


@padding_mask.case("padding with 0")
def _(rng: Rng, N: int = 3, S: int = 6) -> Inputs:
    return rng.integers(1, 9, size=(N, S)) * (np.arange(S) < rng.integers(1, S, size=(N, 1))), 0


@padding_mask.case(
    "another padding id, anywhere", hint="Here `pad` is not 0, and it also stands between real tokens."
)
def _(rng: Rng) -> Inputs:
    return rng.permutation(np.arange(28) % 5).reshape(4, 7), int(rng.integers(1, 4))


padding_mask.mistake(
    "assumed that padding is 0", "!= pad", "!= 0", hint="The padding id is an argument, and need not be 0."
)
padding_mask.mistake(
    "marked the padding", "!= pad", "== pad", hint="The mask is inverted: True means that a position is real."
)
padding_mask.mistake(
    "masked the queries",
    "[:, None, :]",
    "[:, :, None]",
    hint="This shape hides rows, the positions that look. Padding is to be hidden as columns.",
)
padding_mask.mistake(
    "assumed that the padding comes last",
    "(ids != pad)[",
    "(np.arange(ids.shape[1]) < (ids != pad).sum(axis=1, keepdims=True))[",
    hint="Each row shows as many first positions as it has real tokens. Padding can stand anywhere in a row.",
)
padding_mask.alternative("with expand_dims", "(ids != pad)[:, None, :]", "np.expand_dims(~(ids == pad), 1)")


def some_hidden(rng: Rng, *shape: int) -> np.ndarray:
    """A mask that hides a third of each row."""
    return rng.permuted(np.broadcast_to(np.arange(shape[-1]) % 3 > 0, shape), axis=-1)


masked_softmax = Exercise("masked_softmax", loop_free=("N", "T", "S"), returns=["weights"])


@masked_softmax.case("some entries hidden")
def _(rng: Rng, N: int = 2, T: int = 4, S: int = 6) -> Inputs:
    return rng.normal(size=(N, T, S)), some_hidden(rng, N, T, S)


@masked_softmax.case(
    "scores in the thousands",
    hint="Here the rows lie thousands apart, on both sides of 0. "
    "Unless a row's largest visible score is shifted to 0, its exponentials overflow or all vanish.",
)
def _(rng: Rng) -> Inputs:
    scores = rng.normal(size=(4, 7)) + np.array([[3000], [-4000], [0], [0]])
    scores[3, :3] += 2000
    return scores, some_hidden(rng, 4, 7)


@masked_softmax.case(
    "a hidden score is the largest",
    hint="Here the hidden scores are thousands above the rest, which lie far below 0. "
    "The shift must come from the visible scores alone, and only they get weight.",
)
def _(rng: Rng) -> Inputs:
    mask = some_hidden(rng, 3, 5)
    return rng.normal(size=(3, 5)) - 2000 * mask, mask


@masked_softmax.case(
    "a fully masked row", hint="One row here has no visible entry. It must give zeros, with no NaN."
)
def _(rng: Rng) -> Inputs:
    mask = some_hidden(rng, 4, 6)
    mask[rng.integers(4)] = False
    return rng.normal(size=(4, 6)), mask


@masked_softmax.case(
    "four axes and a mask that broadcasts",
    hint="Here `scores` has four axes and the mask only the last two. It holds for each of the others.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 3, 4, 4)), np.tri(4, dtype=bool)


masked_softmax.mistake(
    "masked after the softmax",
    "np.where(mask, scores, -np.inf)",
    "scores",
    also=[("return powers /", "return mask * powers /")],
    hint="The rows sum to less than 1: hidden scores still count in the denominator.",
)
masked_softmax.mistake(
    "set hidden scores to zero",
    "scores, -np.inf)",
    "scores, 0)",
    hint="Hidden positions still get weight. A score of 0 is an ordinary score.",
)
masked_softmax.mistake(
    "gave NaN for a fully masked row",
    "np.where(np.isfinite(top), top, 0)",
    "top",
    hint="In a fully masked row, the maximum is minus infinity and the sum is 0. Each can make a NaN.",
)
masked_softmax.mistake(
    "spread a fully masked row evenly",
    "scores, -np.inf)",
    "scores, -1e9)",
    hint="A row with no visible entry has equal weights, and should have zeros. "
    "A softmax gives that when all its scores are equal.",
)
masked_softmax.mistake(
    "shifted by a hidden score",
    "top = visible.max",
    "top = scores.max",
    hint="The visible entries underflowed, because the maximum that was subtracted belongs to a hidden one.",
)
masked_softmax.mistake(
    "subtracted one maximum from all rows",
    "visible.max(axis=-1, keepdims=True)",
    "visible.max()",
    hint=GLOBAL_MAXIMUM,
)
masked_softmax.mistake(
    "counted hidden scores as 0 in the shift",
    "top = visible.max",
    "top = (scores * mask).max",
    hint="A row that lies far below 0 underflowed. "
    "If hidden scores count as 0 in the maximum, such a row is not shifted at all.",
)
masked_softmax.alternative(
    "with a large negative number",
    code="""
    def masked_softmax(scores, mask):
        s = np.where(mask, scores, -1e9)
        e = np.exp(s - s.max(-1)[..., None])
        return e / e.sum(-1)[..., None] * mask
    """,
)
masked_softmax.alternative(
    "replacing the NaNs afterwards",
    code="""
    def masked_softmax(scores, mask):
        s = np.where(mask, scores, -np.inf)
        e = np.exp(s - s.max(axis=-1, keepdims=True))
        return np.nan_to_num(e / e.sum(axis=-1, keepdims=True))
    """,
)
masked_softmax.alternative(
    "with a tiny number in the denominator", "np.where(total > 0, total, 1)", "(total + 1e-9)"
)

attention_weights = Exercise(
    "attention_weights", loop_free=("N", "T", "S"), returns=["weights"], keeps_inputs=True
)


@attention_weights.case("a batch with padding")
def _(rng: Rng, N: int = 2, T: int = 4, S: int = 6, d: int = 3) -> Inputs:
    return rng.normal(size=(N, T, d)), rng.normal(size=(N, S, d)), some_hidden(rng, N, 1, S)


@attention_weights.case("two batch axes")
def _(rng: Rng) -> Inputs:
    return *rng.normal(size=(2, 2, 3, 4, 5)), np.tri(4, dtype=bool)


@attention_weights.case(
    "no batch axis",
    visible=False,
    hint="Here `q` and `k` have two axes only, so only axes counted from the right keep their meaning.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 8)), rng.normal(size=(5, 8)), some_hidden(rng, 3, 5)


attention_weights.mistake(
    "left out the scale",
    " / d**0.5",
    "",
    hint="The weights are those of unscaled scores. The scale must reach the scores before the softmax does.",
)
attention_weights.mistake(
    "divided by d",
    "d**0.5",
    "d",
    hint="The weights are too even: in all, the scores are divided by d. Compare that with the formula.",
)
attention_weights.mistake(
    "scaled by the number of keys",
    "q.shape[-1]",
    "k.shape[-2]",
    hint="The scale comes from the length of the sequence. It should come from the length of one vector.",
)
attention_weights.mistake(
    "scaled the caller's queries",
    "return masked_softmax(q @ k.swapaxes(-1, -2) / d**0.5,",
    "q /= d**0.5\n    return masked_softmax(q @ k.swapaxes(-1, -2),",
    hint="The inputs should only be read. "
    "If you use an operator such as `/=` on one, it writes into the caller's array. Make a new one.",
)
attention_weights.alternative(
    "with einsum", "q @ k.swapaxes(-1, -2) / d**0.5", 'np.einsum("...td,...sd->...ts", q / np.sqrt(d), k)'
)
