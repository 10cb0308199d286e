"""rnn.ipynb: the embedding, the plain RNN, its loss, and clipping."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng

embedding = Pair("embedding", loop_free=("N", "T", "V", "D"), returns=["dW"], keeps_inputs=True)


@embedding.case("repeated ids")
def _(rng: Rng, N: int = 3, T: int = 7, V: int = 5, D: int = 4) -> Inputs:
    return rng.integers(V, size=(N, T)), rng.normal(size=(V, D)), rng.normal(size=(N, T, D))


@embedding.case(
    "tokens that do not occur",
    hint="Some tokens are missing from this batch, and each still has a row in `dW`.",
)
def _(rng: Rng) -> Inputs:
    return rng.permutation(10)[:6].reshape(2, 3), rng.normal(size=(13, 5)), rng.normal(size=(2, 3, 5))


@embedding.case("one sequence of one token, repeated", visible=False)
def _(rng: Rng) -> Inputs:
    return np.zeros((1, 6), dtype=int), rng.normal(size=(3, 2)), rng.normal(size=(1, 6, 2))


embedding.mistake(
    "lost the gradients of repeated ids",
    "np.add.at(dW, ids, dout)",
    "dW[ids] += dout",
    hint="A token that occurs several times got the gradient of only one occurrence.",
)
embedding.mistake(
    "sized dW by the largest id",
    "np.zeros_like(W)",
    "np.zeros((ids.max() + 1, W.shape[1]))",
    hint="`dW` needs a row for every token of the vocabulary, whether or not it is in this batch.",
)
embedding.mistake(
    "added the gradient onto the weights",
    "np.zeros_like(W)",
    "W.copy()",
    hint="The weights themselves are in `dW`. What should a sum start from?",
)
embedding.mistake(
    "wrote the gradient into the table",
    "dW = np.zeros_like(W)",
    "dW = W\n    dW[:] = 0",
    hint="The caller still needs its arrays. A second name or a slice is no copy, "
    "so a result needs a new array.",
)
embedding.alternative(
    "with one-hot vectors",
    "np.add.at(dW, ids, dout)",
    'dW += np.einsum("ntv,ntd->vd", np.eye(len(W))[ids], dout)',
)


def weights(rng: Rng, D: int, H: int) -> Inputs:
    return 0.5 * rng.normal(size=(D, H)), 0.5 * rng.normal(size=(H, H)), 0.5 * rng.normal(size=H)


def step(rng: Rng, N: int, D: int, H: int) -> Inputs:
    return rng.normal(size=(N, D)), rng.uniform(-1, 1, (N, H)), *weights(rng, D, H), rng.normal(size=(N, H))


rnn_step = Pair("rnn_step", loop_free=("N", "D", "H"), returns=["dx", "dh", "dWx", "dWh", "db"])


@rnn_step.case("a small batch")
def _(rng: Rng, N: int = 3, D: int = 5, H: int = 4) -> Inputs:
    return step(rng, N, D, H)


@rnn_step.case(
    "one sequence with inputs in the thousands",
    hint="Some entries of `a` are in the thousands here, where `np.exp` overflows.",
)
def _(rng: Rng) -> Inputs:
    x, *others = step(rng, 3, 4, 6)
    x[0] *= 5000
    return x, *others


@rnn_step.case("one sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return step(rng, 1, 2, 6)


rnn_step.mistake(
    "left out the slope of the tanh",
    "dout * (1 - h_next**2)",
    "dout",
    hint="The gradient went past the tanh without being multiplied by its slope.",
)
rnn_step.mistake(
    "applied tanh twice in its derivative",
    "1 - h_next**2",
    "1 - np.tanh(h_next) ** 2",
    hint="The new state has been through the tanh already. Its slope needs no second one.",
)
rnn_step.mistake(
    "took the slope at the old state",
    "1 - h_next**2",
    "1 - h**2",
    hint="The slope was computed from the state that came in. Which state did this tanh produce?",
)
rnn_step.mistake(
    "did not transpose Wh",
    "da @ Wh.T",
    "da @ Wh",
    hint="`Wh` is square, so its shape cannot warn you of a missing transpose. Compare `dh` with `dx`.",
)
rnn_step.mistake(
    "used the new state for dWh",
    "h.T @ da",
    "h_next.T @ da",
    hint="`dWh` uses the wrong state. Which one did `Wh` multiply in the forward pass?",
)
rnn_step.mistake(
    "let a tanh made of exponentials overflow",
    "h_next = np.tanh(x @ Wx + h @ Wh + b)",
    "a = x @ Wx + h @ Wh + b\n    h_next = (np.exp(a) - np.exp(-a)) / (np.exp(a) + np.exp(-a))",
    hint="An exponential overflowed, and infinity over infinity is NaN. `np.tanh` is safe for any input.",
)
rnn_step.mistake(
    "added the bias twice",
    "h @ Wh + b",
    "h @ Wh + 2 * b",
    hint="The bias is in the sum twice, as it is when both products come from an affine layer.",
)
rnn_step.alternative(
    "as one affine layer on the joined inputs",
    code="""
    def rnn_step_forward(x, h, Wx, Wh, b):
        a, cache = affine_forward(np.hstack([x, h]), np.vstack([Wx, Wh]), b)
        return np.tanh(a), (a, cache, len(Wx))

    def rnn_step_backward(dout, cache):
        a, inner, D = cache
        dz, dW, db = affine_backward(dout / np.cosh(a) ** 2, inner)
        return dz[:, :D], dz[:, D:], dW[:D], dW[D:], db
    """,
)


def sequence(rng: Rng, N: int, T: int, D: int, H: int) -> Inputs:
    x, h0 = rng.normal(size=(N, T, D)), rng.uniform(-1, 1, (N, H))
    return x, h0, *weights(rng, D, H), rng.normal(size=(N, T, H))


rnn = Pair("rnn", loop_free=("N", "D", "H"), returns=["dx", "dh0", "dWx", "dWh", "db"])


@rnn.case("five steps")
def _(rng: Rng, N: int = 2, D: int = 3, H: int = 4) -> Inputs:
    return sequence(rng, N, 5, D, H)


@rnn.case("a single step", hint="T is 1 here, and the output and `dx` keep their time axis.")
def _(rng: Rng) -> Inputs:
    return sequence(rng, 3, 1, 4, 2)


@rnn.case("one longer sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return sequence(rng, 1, 8, 5, 3)


NOTHING_PASSED_BACK = "Each state got only the gradient from above. It is used by the next step as well."
ONLY_LAST_DOUT = (
    "Only the last step's `dout` is used. Every state is an output, and has a gradient from above."
)
OVERWRITTEN = "The weights' gradients come from one step alone, though the weights are used at every step."
DX_REVERSED = "`dx` is in reverse time order: the loop meets the last step first."

rnn.mistake(
    "dropped the gradient from the next step", "dout[:, t] + dh", "dout[:, t]", hint=NOTHING_PASSED_BACK
)
rnn.mistake(
    "dropped the gradient from above",
    "dout[:, t] + dh",
    "dh if dxs else dout[:, t]",
    hint=ONLY_LAST_DOUT,
)
rnn.mistake(
    "overwrote the weights' gradients at each step",
    "dWx + dWx_t, dWh + dWh_t, db + db_t",
    "dWx_t, dWh_t, db_t",
    hint=OVERWRITTEN,
)
rnn.mistake("returned dx in reverse order", "dxs[::-1]", "dxs", hint=DX_REVERSED)
rnn.mistake(
    "started every step from h0",
    "x[:, t], h,",
    "x[:, t], h0,",
    hint="Every step starts from `h0`, so nothing is carried along the sequence.",
)
rnn.mistake(
    "ignored h0",
    "= h0, [], []",
    "= np.zeros_like(h0), [], []",
    hint="The first step starts from zeros, and not from the state that was passed in.",
)
rnn.alternative(
    "with the products taken out of the loop",
    code="""
    def rnn_forward(x, h0, Wx, Wh, b):
        hs = [h0]
        for drive in (x @ Wx + b).swapaxes(0, 1):
            hs.append(np.tanh(drive + hs[-1] @ Wh))
        hs = np.stack(hs, axis=1)
        return hs[:, 1:], (x, hs, Wx, Wh)

    def rnn_backward(dout, cache):
        x, hs, Wx, Wh = cache
        da, dh = dout, 0
        for t in range(x.shape[1] - 1, -1, -1):
            da[:, t] = (da[:, t] + dh) * (1 - hs[:, t + 1] ** 2)
            dh = da[:, t] @ Wh.T
        dWx, dWh = (np.einsum("nti,ntj->ij", z, da) for z in (x, hs[:, :-1]))
        return da @ Wx.T, dh, dWx, dWh, da.sum(axis=(0, 1))
    """,
)
rnn.alternative("adding into dout", "dout[:, t] + dh", "np.add(dout[:, t], dh, out=dout[:, t])")

sequence_loss = Exercise("sequence_loss", loop_free=("N", "T", "V"), returns=["the loss", "dscores"])


def padded(rng: Rng, N: int, T: int, V: int) -> Inputs:
    """The first sequence fills its row, and the others are shorter."""
    lengths = np.append(T, rng.integers(2, T, size=N - 1))
    return rng.normal(size=(N, T, V)), rng.integers(V, size=(N, T)), np.arange(T) < lengths[:, None]


@sequence_loss.case("padded sequences")
def _(rng: Rng, N: int = 3, T: int = 6, V: int = 5) -> Inputs:
    return padded(rng, N, T, V)


@sequence_loss.case("no padding")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(2, 4, 13)), rng.integers(13, size=(2, 4)), np.ones((2, 4), dtype=bool)


@sequence_loss.case(
    "scores in the thousands",
    hint="These logits are in the thousands, where `np.exp` gives infinity or 0, "
    "and each position has a level of its own.",
)
def _(rng: Rng) -> Inputs:
    scores, y, mask = padded(rng, 3, 5, 4)
    return 1000 * scores + 2000 * rng.normal(size=(3, 5, 1)), y, mask


@sequence_loss.case(
    "scores far below 0",
    hint="All these logits are far below 0, where `np.exp` gives 0, unless they are shifted first.",
)
def _(rng: Rng) -> Inputs:
    scores, y, mask = padded(rng, 3, 5, 4)
    return scores - 3000, y, mask


@sequence_loss.case(
    "gaps in the mask, and a row with no real position",
    hint="The real positions do not all come first here, and one row has none.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    mask = rng.permuted(np.arange(7) < np.array([[4], [0], [2], [5]]), axis=1)
    return rng.normal(size=(4, 7, 3)), rng.integers(3, size=(4, 7)), mask


sequence_loss.mistake(
    "counted the padding in the loss",
    "    loss, dreal =",
    "    mask = np.ones_like(mask)\n    loss, dreal =",
    hint="The padded positions count like any others: the mask has no effect.",
)
sequence_loss.mistake(
    "divided by N times T",
    "return loss, dscores",
    "return loss * mask.mean(), dscores * mask.mean()",
    hint="The padding is left out of the sum, but still counted in what the sum is divided by.",
)
sequence_loss.mistake(
    "divided by N",
    "return loss, dscores",
    "return loss * mask.sum() / len(y), dscores * mask.sum() / len(y)",
    hint="This is a mean per sequence. The exercise asks for a mean per real position.",
)
sequence_loss.mistake(
    "did not mask the gradient",
    "dscores[mask] = dreal",
    "dscores.flat = softmax_loss(scores.reshape(y.size, -1), y.ravel())[1] / mask.mean()",
    hint="The loss is right, but padded positions still receive a gradient.",
)
sequence_loss.mistake(
    "averaged each sequence first",
    code="""
    def sequence_loss(scores, y, mask):
        log_probs = scores - np.logaddexp.reduce(scores, axis=2, keepdims=True)
        hot = np.eye(scores.shape[2])[y]
        shares = (mask / np.maximum(mask.sum(axis=1, keepdims=True), 1) / len(y))[..., None]
        return -np.sum(shares * hot * log_probs), shares * (np.exp(log_probs) - hot)
    """,
    hint="Each sequence counts equally, so a position of a short one counts for more. "
    "Take one mean over the real positions of the whole batch.",
)
sequence_loss.alternative(
    "multiplying by the mask",
    code="""
    def sequence_loss(scores, y, mask):
        log_p = scores - np.logaddexp.reduce(scores, axis=2, keepdims=True)
        target, weight = np.eye(scores.shape[2])[y], mask[..., None] / mask.sum()
        return -(weight * target * log_p).sum(), weight * (np.exp(log_p) - target)
    """,
)

clip_by_norm = Exercise("clip_by_norm", keeps_inputs=True)


def gradients(rng: Rng, norm: float) -> dict[str, np.ndarray]:
    flat = rng.normal(size=35)
    flat *= norm / np.linalg.norm(flat)
    return {"Wx": flat[:12].reshape(3, 4), "b": flat[12:17], "kernel": flat[17:].reshape(3, 2, 3)}


@clip_by_norm.case("far above the limit")
def _(rng: Rng) -> Inputs:
    return gradients(rng, rng.uniform(20, 40)), 2.5


@clip_by_norm.case(
    "below the limit", hint="This gradient is short enough already, and should keep its values."
)
def _(rng: Rng) -> Inputs:
    return gradients(rng, rng.uniform(2.5, 4)), 5.0


@clip_by_norm.case("all zeros", hint="The norm is 0 here, so it cannot be divided by.")
def _(rng: Rng) -> Inputs:
    return gradients(rng, 0), 1.0


@clip_by_norm.case("just above a small limit", visible=False)
def _(rng: Rng) -> Inputs:
    return gradients(rng, rng.uniform(0.21, 0.23)), 0.2


clip_by_norm.mistake(
    "clipped each array by itself",
    "g * scale",
    "g * max_norm / max(np.linalg.norm(g), max_norm)",
    hint="Each array was scaled by its own norm, which turns the step in another direction.",
)
clip_by_norm.mistake(
    "clipped each entry",
    "g * scale",
    "np.clip(g, -max_norm, max_norm)",
    hint="Single entries were cut off at the limit. The limit is on the length of the whole gradient.",
)
clip_by_norm.mistake(
    "scaled small gradients up",
    "max(norm, max_norm)",
    "(norm or 1)",
    hint="A gradient that was already short enough has been stretched to the limit.",
)
clip_by_norm.mistake(
    "added up the arrays' norms",
    "sum(float(np.sum(g**2)) for g in grads.values()) ** 0.5",
    "sum(np.linalg.norm(g) for g in grads.values())",
    hint="The length of a joined vector is not the sum of its parts' lengths. Where does the root go?",
)
clip_by_norm.mistake(
    "left out the square root", " ** 0.5", "", hint="The limit is being compared with the squared norm."
)
clip_by_norm.alternative(
    "with one long vector",
    code="""
    def clip_by_norm(grads, max_norm):
        norm = np.linalg.norm(np.concatenate([g.ravel() for g in grads.values()]))
        return grads if norm <= max_norm else {name: g / norm * max_norm for name, g in grads.items()}
    """,
)
