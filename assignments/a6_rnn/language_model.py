"""rnn.ipynb: the character model, its perplexity, and writing with it."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Known, Pair, Rng
from chainrule.probes.splits import three_draws
from chainrule.probes.token_draws import follows_probabilities, is_random_walk, many_draws

text_windows = Exercise("text_windows", loop_free=("N", "T"), returns=["x", "y"], dtype="kind")


@text_windows.case("windows that overlap")
def _(rng: Rng, N: int = 4, T: int = 6) -> Inputs:
    return rng.permutation(T + 12), rng.integers(1, 10, size=N), T


@text_windows.case(
    "the first and the last window",
    hint="One window here starts at the first id, and one's targets end at the last.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return rng.permutation(20), np.array([16, 0]), 3


text_windows.mistake(
    "made the targets equal to the inputs",
    "positions + 1",
    "positions",
    hint="`y` is the same as `x`, so the model would only learn to copy.",
)
text_windows.mistake(
    "added 1 to the ids",
    "ids[positions + 1]",
    "ids[positions] + 1",
    hint="The targets are the next ids in the vocabulary, and not the next tokens in the text.",
)
text_windows.mistake(
    "wrapped the last target round",
    "ids[positions + 1]",
    "np.roll(ids[positions], -1, axis=1)",
    hint="The last target of each window is wrong. It lies just outside the window.",
)
text_windows.alternative(
    "with a sliding view",
    code="""
    def text_windows(ids, starts, T):
        rows = np.lib.stride_tricks.sliding_window_view(ids, T + 1)[starts]
        return rows[:, :-1], rows[:, 1:]
    """,
)


def parameters(rng: Rng, V: int, D: int, H: int, scale: float = 0.5) -> dict[str, np.ndarray]:
    shapes = {"E": (V, D), "Wx": (D, 4 * H), "Wh": (H, 4 * H), "b": (4 * H,), "W_out": (H, V), "b_out": (V,)}
    return {name: scale * rng.normal(size=shape) for name, shape in shapes.items()}


char_model = Pair("char_model", loop_free=("N", "V"), returns=["grads"])


@char_model.case("a small batch")
def _(rng: Rng, N: int = 3, V: int = 6) -> Inputs:
    return rng.integers(V, size=(N, 4)), parameters(rng, V, 2, 5), rng.normal(size=(N, 4, V))


@char_model.case("one sequence", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.integers(12, size=(1, 5)), parameters(rng, 12, 4, 3), rng.normal(size=(1, 5, 12))


char_model.mistake(
    "applied a softmax to the scores",
    "return scores.reshape",
    "return np.exp(log_softmax(scores)).reshape",
    hint="These are probabilities. The loss applies the softmax itself, and needs raw scores.",
)
char_model.mistake(
    "averaged the gradient a second time",
    "dout.reshape(N * T, V)",
    "dout.reshape(N * T, V) / (N * T)",
    hint="The gradients are divided by N times T. Any averaging is in `dout` already.",
)
char_model.mistake(
    "mixed up sequences and steps in a reshape",
    "h.reshape(N * T, -1)",
    "h.swapaxes(0, 1).reshape(N * T, -1)",
    hint="The rows were flattened step by step, but restored sequence by sequence.",
)
char_model.alternative(
    "with einsum and a stack of one layer",
    code="""
    def char_model_forward(ids, params):
        x, first = embedding_forward(ids, params["E"])
        h, second = stacked_forward(x, [(params["Wx"], params["Wh"], params["b"])])
        return h @ params["W_out"] + params["b_out"], (first, second, h, params["W_out"])

    def char_model_backward(dout, cache):
        first, second, h, W = cache
        dx, (inner,) = stacked_backward(dout @ W.T, second)
        grads = {"W_out": np.einsum("nth,ntv->hv", h, dout), "b_out": dout.sum(axis=(0, 1))}
        return grads | dict(zip(["Wx", "Wh", "b"], inner), E=embedding_backward(dx, first))
    """,
)

perplexity = Exercise("perplexity", loop_free=("B",))


@perplexity.case("batches of different sizes")
def _(rng: Rng, B: int = 5) -> Inputs:
    return rng.uniform(1, 3, B), 10 + 40 * rng.permutation(B)


@perplexity.case(
    "thousands of tokens",
    hint="There are thousands of tokens here. Their mean loss is ordinary, "
    "but the exponential of the total overflows, and a product of probabilities is 0.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return rng.uniform(2, 6, 3), rng.integers(1000, 9000, 3)


perplexity.mistake(
    "gave every batch the same weight",
    "np.sum(counts * losses) / np.sum(counts)",
    "losses.mean()",
    hint="A small batch counts as much as a large one. It is the tokens that should count the same.",
)
perplexity.mistake(
    "averaged the batches' perplexities",
    "np.exp(np.sum(counts * losses) / np.sum(counts))",
    "np.average(np.exp(losses), weights=counts)",
    hint="This is a mean of perplexities. Which comes first, the mean or the exponential?",
)
perplexity.mistake(
    "raised 2 to a natural logarithm", "np.exp(", "np.exp2(", hint="The base must match the loss's logarithm."
)
perplexity.mistake(
    "looped over the batches",
    "np.sum(counts * losses)",
    "sum(counts * losses)",
    hint="The batches are visited one at a time. NumPy's own sums and products take them all at once.",
)
perplexity.mistake(
    "divided by the number of batches too",
    "np.sum(counts * losses)",
    "np.mean(counts * losses)",
    hint="The exponent is the mean loss per token, divided once more by the number of batches. "
    "Weights that add up to 1 do all the averaging.",
)
perplexity.alternative(
    "as a weighted average", "np.sum(counts * losses) / np.sum(counts)", "np.average(losses, weights=counts)"
)

sample = Exercise("sample", probe=many_draws, judge=follows_probabilities, keeps_inputs=True)


def scores_for(rng: Rng, temperature: float) -> Known:
    """Work back from the probabilities, so that the expected shares are known exactly."""
    p = rng.permutation([0.58, 0.26, 0.1, 0.06])
    return Known((temperature * (np.log(p) + rng.uniform(3, 5)), temperature, rng), p)


@sample.case("a low temperature")
def _(rng: Rng) -> Known:
    return scores_for(rng, 0.002)


@sample.case("a high temperature")
def _(rng: Rng) -> Known:
    return scores_for(rng, 3.5)


@sample.case(
    "a tiny temperature",
    hint="The temperature is tiny here. Once it is applied, exponentials or powers can overflow, "
    "or all round to 0, unless the largest is 1.",
)
def _(rng: Rng) -> Known:
    scores = 5 + 0.1 * rng.permutation(13)
    return Known((scores, 0.001, rng), 1.0 * (scores == scores.max()))


@sample.case(
    "scores far below 0",
    hint="The scores are negative here, and the temperature tiny. Unless they are shifted, "
    "every exponential is 0.",
)
def _(rng: Rng) -> Known:
    scores = -5 - 0.1 * rng.permutation(4)
    return Known((scores, 0.001, rng), 1.0 * (scores == scores.max()))


sample.mistake(
    "ignored the temperature",
    "scores[None] / temperature",
    "scores[None]",
    hint="The draws do not follow the temperature. "
    "Check that it is used, and that it divides the scores before the softmax.",
)
sample.mistake(
    "multiplied by the temperature",
    "/ temperature",
    "* temperature",
    hint="The draws do not follow the temperature. Check its direction: "
    "a high one should flatten the distribution.",
)
sample.mistake(
    "always took the best token",
    "rng.choice(len(p), p=p)",
    "p.argmax()",
    hint="Nothing is left to chance. "
    "Even the best token should come only as often as its probability says, so each call needs a fresh "
    "draw from `rng`.",
)
sample.mistake(
    "overflowed the softmax",
    "np.exp(log_softmax(scores[None] / temperature))[0]",
    "np.exp(scores / temperature) / np.exp(scores / temperature).sum()",
    hint="At a tiny temperature the exponentials overflow, and the probabilities become NaN.",
)
sample.mistake(
    "ignored rng",
    "rng.choice",
    "np.random.choice",
    hint="The randomness comes from somewhere other than the `rng` argument.",
)
sample.mistake(
    "took the best token at a low temperature",
    "    p = ",
    "    if temperature < 0.01:\n        return int(scores.argmax())\n    p = ",
    hint="A low temperature does not make the best token certain, if the logits are close enough.",
)
sample.alternative(
    "with Gumbel noise",
    code="""
    def sample(scores, temperature, rng):
        return np.argmax(scores / temperature + rng.gumbel(size=len(scores)))
    """,
)
sample.alternative(
    "from the cumulative sum", "rng.choice(len(p), p=p)", "np.searchsorted(np.cumsum(p), rng.random())"
)

generate = Exercise("generate", returns=["the text"])


def cold(rng: Rng, prompt_length: int, length: int) -> Inputs:
    """So cold that every way of sampling takes the best token, with weights that make the past matter."""
    params = parameters(rng, 23, 5, 12, scale=1.0)
    params["b_out"] *= 0.4
    return params, rng.permutation(23)[:prompt_length], length, 1e-12, rng


@generate.case("a long prompt, at a tiny temperature", draws=2)
def _(rng: Rng) -> Inputs:
    return cold(rng, 6, 10)


@generate.case("a prompt of one token, at a tiny temperature", draws=2)
def _(rng: Rng) -> Inputs:
    return cold(rng, 1, 9)


@generate.case("two equally likely tokens at each step", probe=three_draws, judge=is_random_walk)
def _(rng: Rng) -> Known:
    """The hidden state is the last token's one-hot vector, and `W_out` lists what may follow it."""
    V = 5
    after = rng.permutation(V)
    allowed = np.eye(V)[after] + np.eye(V)[(after + 1) % V]
    params = {name: np.zeros_like(array) for name, array in parameters(rng, V, V, V).items()}
    params["Wx"][:, 2 * V : 3 * V] = 30 * np.eye(V)
    params |= {"E": np.eye(V), "b": np.repeat([30.0, -30, 0, 30], V), "W_out": 1e5 * allowed}
    return Known((params, rng.integers(V, size=2), 25, 1000.0, rng), allowed > 0)


generate.mistake(
    "read only the last token of the prompt",
    "= prompt, []",
    "= prompt[-1:], []",
    hint="The text continues the prompt's last token alone. The state has to be built from all of it.",
)
generate.mistake(
    "returned the prompt too",
    "= prompt, []",
    "= prompt, list(prompt)",
    hint="The result starts with the prompt. Return the new tokens only.",
)
generate.mistake(
    "did not carry the cell along",
    "(h, c), _ =",
    "(h, _), _ =",
    hint="The hidden state is carried from step to step, but the cell stays at zero.",
)
generate.mistake(
    "always took the best token",
    "sample(scores, temperature, rng)",
    "scores.argmax()",
    hint="The text does not depend on `rng`. Each token should be sampled, and with that generator.",
)
generate.mistake(
    "did not feed the new token back",
    "written += unread",
    "written += unread\n        unread = prompt[-1:]",
    hint="The model keeps reading the end of the prompt, and never what it has written.",
)
generate.mistake(
    "applied the temperature twice",
    "sample(scores, ",
    "sample(scores / temperature, ",
    hint="Tokens are drawn that have next to no probability at this temperature. "
    "If you divide the scores by it, note that `sample` does so again.",
)
generate.mistake(
    "read the prompt's last token twice",
    "= prompt, []",
    "= [*prompt, prompt[-1]], []",
    hint="This text continues a prompt whose last token stands twice. "
    "Once the whole prompt is read, the state already gives the scores of the first new token.",
)
generate.alternative(
    "with its own draw, reading after it writes",
    code="""
    def generate(params, prompt, length, temperature, rng):
        state = np.zeros((2, 1, params["Wh"].shape[0]))
        ids = list(prompt)
        for t in range(len(prompt) + length - 1):
            x = params["E"][ids[t]][None]
            state = lstm_step_forward(x, *state, params["Wx"], params["Wh"], params["b"])[0]
            if t + 1 == len(ids):
                scores = (state[0] @ params["W_out"] + params["b_out"])[0]
                ids.append(np.argmax(scores / temperature + rng.gumbel(size=scores.size)))
        return np.array(ids[len(prompt) :])
    """,
)
