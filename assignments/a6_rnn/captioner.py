"""captioning.ipynb: additive attention and the decoder."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Pair, Rng
from chainrule.probes import forward_pass

additive_attention = Pair(
    "additive_attention", loop_free=("N", "P", "F", "H", "A"), returns=["dh", "dz", "dWq", "dWz", "du"]
)


def attention_inputs(rng: Rng, N: int, P: int, F: int, H: int, A: int) -> Inputs:
    """h, z, Wq, Wz, u and dcontext."""
    Wq, Wz = rng.normal(size=(H, A)) / np.sqrt(H), rng.normal(size=(F, A)) / np.sqrt(F)
    h, z, u, dcontext = (rng.normal(size=shape) for shape in [(N, H), (N, P, F), (A,), (N, F)])
    return h, z, Wq, Wz, u, dcontext


@additive_attention.case("ordinary values")
def _(rng: Rng, N: int = 2, P: int = 3, F: int = 4, H: int = 5, A: int = 6) -> Inputs:
    return attention_inputs(rng, N, P, F, H, A)


@additive_attention.case("one example", hint="Here N is 1. Every result keeps that axis.")
def _(rng: Rng) -> Inputs:
    return attention_inputs(rng, 1, 7, 3, 4, 2)


@additive_attention.case(
    "logits in the thousands",
    hint="Here one example's logits are near 2000, and another's near -2000. "
    "`np.exp` gives infinity or 0 there, and no one shift suits both.",
    tol=1e-6,
)
def _(rng: Rng) -> Inputs:
    h, z, Wq, Wz, u, dcontext = attention_inputs(rng, 2, 4, 5, 3, 6)
    # One saturated unit adds the same large number to all the logits of an example.
    h[:, 0], Wq[:, 0], u[0] = (1, -1), (60, 0, 0), 2000
    return h, z, Wq, Wz, u, dcontext


@additive_attention.case(
    "forward, logits far below 0",
    hint="All these logits are far below 0, where `np.exp` gives 0, unless they are shifted first.",
    probe=forward_pass,
    returns=["out"],
    tol=1e-6,
)
def _(rng: Rng) -> Inputs:
    h, z, Wq, Wz, u, _ = attention_inputs(rng, 2, 4, 5, 3, 6)
    h[:, 0], Wq[:, 0], u[0] = -1, (60, 0, 0), 2000
    return h, z, Wq, Wz, u


@additive_attention.case("every size the same", visible=False)
def _(rng: Rng) -> Inputs:
    return attention_inputs(rng, 4, 4, 4, 4, 4)


additive_attention.mistake(
    "took the softmax over the examples",
    "log_softmax(t @ u)",
    "log_softmax((t @ u).T).T",
    hint="Your weights sum to 1 over the examples. Each example's should sum to 1 over its places.",
)
additive_attention.mistake(
    "took the softmax without a shift",
    "np.exp(log_softmax(t @ u))",
    "np.exp(t @ u) / np.exp(t @ u).sum(axis=1, keepdims=True)",
    hint="`np.exp` overflows on large logits. Subtract each row's maximum first, as `log_softmax` does.",
)
additive_attention.mistake(
    "treated the softmax like a sigmoid",
    "(dalpha - np.sum(alpha * dalpha, axis=1, keepdims=True))",
    "(1 - alpha) * dalpha",
    hint="This is only the Jacobian's diagonal. Raising one logit also lowers the other weights.",
)
additive_attention.mistake(
    "left the weighted sum out of dz",
    "alpha[:, :, None] * dcontext[:, None] + ",
    "",
    hint="dz has the path through the logits only. The features are also what is averaged.",
)
additive_attention.mistake(
    "left the logits out of dz",
    " + ds @ Wz.T",
    "",
    hint="dz has the path through the weighted sum only. The features also decide the weights.",
)
additive_attention.mistake(
    "skipped the tanh in the backward pass",
    " * (1 - t**2)",
    "",
    hint="The gradients of what lies before the tanh are what you would get without its slope.",
)
additive_attention.mistake(
    "averaged the state's gradient over the places",
    "ds.sum(axis=1)",
    "ds.mean(axis=1)",
    hint="dh and dWq are too small by the number of places. What was broadcast gets a sum.",
)
additive_attention.alternative(
    "with the whole Jacobian",
    code="""
    def additive_attention_forward(h, z, Wq, Wz, u):
        s = np.einsum("nh,ha->na", h, Wq)[:, np.newaxis, :] + np.einsum("npf,fa->npa", z, Wz)
        e = (np.tanh(s) * u).sum(-1)
        w = np.exp(e - e.max(1)[:, None])
        w /= w.sum(1)[:, None]
        return ((w[..., None] * z).sum(1), w), dict(h=h, z=z, Wq=Wq, Wz=Wz, u=u, s=s, w=w)

    def additive_attention_backward(dcontext, cache):
        h, z, Wq, Wz, u, s, w = cache.values()
        J = w[:, :, None] * (np.eye(w.shape[1]) - w[:, None, :])
        de = J @ (z @ dcontext[..., None])
        ds = de * u / np.cosh(s) ** 2
        dz = ds @ Wz.T + np.einsum("np,nf->npf", w, dcontext)
        dWz = z.reshape(-1, len(Wz)).T @ ds.reshape(-1, len(u))
        return [(ds @ Wq.T).sum(1), dz, np.einsum("nh,npa->ha", h, ds), dWz, (de * np.tanh(s)).sum((0, 1))]
    """,
)


def decoder(rng: Rng, P: int, F: int, D: int, H: int, V: int) -> dict[str, np.ndarray]:
    A = 7
    shapes = {"W_first": (P * F, H), "Wq": (H, A), "Wz": (F, A), "Wx": (D + F, 4 * H), "Wh": (H, 4 * H)}
    params = {name: 1.5 * rng.normal(size=shape) / np.sqrt(shape[0]) for name, shape in shapes.items()}
    params |= {
        "u": rng.normal(size=A),
        "b": 0.3 * rng.normal(size=4 * H),
        "embed": 2 * rng.normal(size=(V, D)),
    }
    return params | {"W_out": 3 * rng.normal(size=(H, V)), "b_out": rng.normal(size=V)}


decoder_step = Pair("decoder_step", loop_free=("N", "P"), returns=["dx", "dh", "dc", "grads"])


def step_inputs(rng: Rng, N: int, P: int, F: int, D: int, H: int) -> Inputs:
    x, z, (h, c, dh, dc) = rng.normal(size=(N, D)), rng.normal(size=(N, P, F)), rng.normal(size=(4, N, H))
    return x, h, c, z, decoder(rng, P, F, D, H, 3), (dh, dc)


@decoder_step.case("ordinary values")
def _(rng: Rng, N: int = 2, P: int = 3) -> Inputs:
    return step_inputs(rng, N, P, 4, 5, 6)


@decoder_step.case("more features than word dimensions")
def _(rng: Rng) -> Inputs:
    return step_inputs(rng, 1, 4, 6, 2, 3)


@decoder_step.case("as many features as word dimensions", visible=False)
def _(rng: Rng) -> Inputs:
    return step_inputs(rng, 3, 9, 4, 4, 5)


decoder_step.mistake(
    "left attention out of dh",
    "dh_read + dh_look",
    "dh_read",
    hint="dh holds the LSTM's share only. The state also decided where to look.",
)
decoder_step.mistake(
    "left the LSTM out of dh",
    "dh_read + dh_look",
    "dh_look",
    hint="dh holds attention's share only. The state also went into the LSTM step.",
)
decoder_step.mistake(
    "put the context before the word",
    "[x, context]",
    "[context, x]",
    also=[("djoined[:, D:]", "djoined[:, :-D]"), ("djoined[:, :D]", "djoined[:, -D:]")],
    hint="The LSTM's inputs are in the other order. The first D rows of Wx are for the word.",
)
decoder_step.mistake(
    "cut the joined gradient in half",
    "djoined[:, D:]",
    "np.split(djoined, 2, axis=1)[1]",
    also=[("djoined[:, :D]", "np.split(djoined, 2, axis=1)[0]")],
    hint="The joined gradient is cut in the middle. The word and the context need not be equally wide.",
)
decoder_step.alternative(
    "with hstack and split",
    "np.concatenate([x, context], axis=1)",
    "np.hstack((x, context))",
    also=[("djoined[:, D:]", "np.split(djoined, [D], axis=-1)[1]")],
)

caption_loss = Exercise("caption_loss", loop_free=("N", "P"), returns=["the loss", "grads"])


def batch(rng: Rng, lengths: list[int], T: int, P: int, V: int) -> Inputs:
    """A caption's length counts its END. Ids 0, 1 and 2 are PAD, START and END."""
    captions = np.zeros((len(lengths), T + 1), int)
    for row, length in zip(captions, lengths, strict=True):
        row[: length + 1] = [1, *rng.integers(3, V, size=length - 1), 2]
    return rng.normal(size=(len(lengths), P, 4)), captions, decoder(rng, P, 4, 5, 6, V)


@caption_loss.case("captions of one length")
def _(rng: Rng, N: int = 2, P: int = 2) -> Inputs:
    return batch(rng, [3] * N, 3, P, 8)


@caption_loss.case("padded captions", hint="Here some targets are PAD. They do not count, and END does.")
def _(rng: Rng) -> Inputs:
    return batch(rng, [5, 2, 4], 5, 2, 7)


@caption_loss.case(
    "an empty caption, and padding in every row",
    visible=False,
    hint="Here some targets are PAD, and one caption's only target is END.",
)
def _(rng: Rng) -> Inputs:
    return batch(rng, [1, 6, 3, 2], 8, 9, 13)


caption_loss.mistake(
    "did not shift the targets",
    "targets = captions[:, 1:]",
    "targets = captions[:, :-1]",
    hint="Each step is asked for the word that it has just read. Its target is the next one.",
)
caption_loss.mistake(
    "counted the padding",
    "targets != PAD",
    "targets >= 0",
    hint="The loss is the mean over all targets, PAD included. "
    "The mask must leave out just those that are PAD.",
)
caption_loss.mistake(
    "masked by the inputs",
    "targets != PAD",
    "captions[:, :-1] != PAD",
    hint="The step that reads END is counted, though its target is PAD. The mask belongs to the targets.",
)
caption_loss.mistake(
    "kept only one step's gradient",
    "grads.get(name, 0) + grad",
    "grad",
    hint="The shared parameters hold the gradient of one step. They were used at every step.",
)
caption_loss.mistake(
    "skipped the tanh of the first state",
    "(dh * (1 - h0**2))",
    "dh",
    hint="Only W_first's gradient is wrong. Look at what `first_state` does after its matrix product.",
)
caption_loss.mistake(
    "took the first tanh's slope at the last state",
    "h0**2",
    "h**2",
    hint="W_first's gradient uses the state that the loop ended with. Which state did its tanh make?",
)
caption_loss.alternative(
    "with one pass over time in each direction",
    code="""
    def caption_loss(z, captions, params):
        count, loss, tape = np.count_nonzero(captions[:, 1:]), 0, []
        h, c = first = first_state(z, params)
        for word, target in zip(captions.T, captions.T[1:]):
            (h, c, _), cache = decoder_step_forward(params["embed"][word], h, c, z, params)
            log_p = log_softmax(h @ params["W_out"] + params["b_out"])
            wanted, weight = np.eye(log_p.shape[1])[target], (target > 0)[:, None] / count
            loss -= (weight * wanted * log_p).sum()
            tape.append((word, h, weight * (np.exp(log_p) - wanted), cache))
        grads, dh, dc = {name: 0 * value for name, value in params.items()}, 0 * h, 0 * c
        for word, h, d, cache in tape[::-1]:
            dx, dh, dc, shared = decoder_step_backward((dh + d @ params["W_out"].T, dc), cache)
            np.add.at(grads["embed"], word, dx)
            for name, grad in (shared | {"W_out": h.T @ d, "b_out": d.sum(0)}).items():
                grads[name] += grad
        grads["W_first"] += np.einsum("npf,nh->pfh", z, dh - dh * first[0] ** 2).reshape(-1, h.shape[1])
        return loss, grads
    """,
)

greedy_captions = Exercise("greedy_captions", loop_free=("N",), returns=["ids", "alphas"], dtype="kind")


@greedy_captions.case("several steps", draws=2)
def _(rng: Rng, N: int = 6) -> Inputs:
    return rng.normal(size=(N, 3, 4)), decoder(rng, 3, 4, 5, 8, 12), 7


@greedy_captions.case("one step", draws=2, hint="Here `steps` is 1. Both results keep that axis.")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(20, 4, 3)), decoder(rng, 4, 3, 2, 6, 9), 1


@greedy_captions.case(
    "the special tokens are likely",
    draws=2,
    hint="Here PAD, START and END get chosen. Treat them like any other token, and do not stop early.",
)
def _(rng: Rng) -> Inputs:
    params = decoder(rng, 2, 3, 4, 6, 5)
    params["b_out"][:3] += 2
    return rng.normal(size=(8, 2, 3)), params, 9


@greedy_captions.case("every caption ends at once", hint="Here every row chooses END at each of the steps.")
def _(rng: Rng) -> Inputs:
    params = decoder(rng, 3, 2, 4, 5, 6)
    params["b_out"][2] += 100
    return rng.normal(size=(2, 3, 2)), params, 4


greedy_captions.mistake(
    "fed START to every step",
    'params["embed"][word]',
    'params["embed"][np.full(len(z), START)]',
    hint="Only the first step is right. Each later one should read the word that was just chosen.",
)
greedy_captions.mistake(
    "began with PAD",
    "np.full(len(z), START)",
    "np.zeros(len(z), int)",
    hint="The first step read the id 0, which is PAD. A caption begins with START.",
)
greedy_captions.mistake(
    "did not carry the cell",
    "(h, c, alpha), _",
    "(h, _, alpha), _",
    hint="Only the first step is right. The LSTM has two states to hand on.",
)
greedy_captions.mistake(
    "recorded the word that was read",
    "        ids.append(word)\n",
    "",
    also=[("        word = np.argmax(", "        ids.append(word)\n        word = np.argmax(")],
    hint="The ids begin with START and lack the last choice. "
    "They should be the words that each step chooses, not those that it reads.",
)
greedy_captions.mistake(
    "left out the logits' bias",
    ' + params["b_out"]',
    "",
    hint='The words are chosen from logits that lack their bias, "b_out".',
)
greedy_captions.mistake(
    "stopped once every caption had ended",
    "        alphas.append(alpha)\n",
    "        alphas.append(alpha)\n        if (word == END).all():\n            break\n",
    hint="The results end at the step where every row has chosen END. They should hold all of the steps.",
)
greedy_captions.alternative(
    "filling arrays",
    code="""
    def greedy_captions(z, params, steps):
        ids, alphas = np.full((len(z), steps + 1), START, np.int32), np.empty((len(z), steps, z.shape[1]))
        state = first_state(z, params)
        for t in range(steps):
            x = embedding_forward(ids[:, t : t + 1], params["embed"])[0][:, 0]
            *state, alphas[:, t] = decoder_step_forward(x, *state, z, params)[0]
            ids[:, t + 1] = log_softmax(state[0] @ params["W_out"] + params["b_out"]).argmax(-1)
        return ids[:, 1:], alphas
    """,
)
