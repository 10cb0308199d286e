"""gpt.ipynb: GELU, the weights, the cache and the model."""

from typing import Any

import numpy as np

from assignments.a7_transformer.blocks import Params, block_params, norm_params
from autograder.exercise import Exercise, Inputs, Pair, Rng

SINGLE = (
    "These inputs are float32, and the results must be too. A NumPy float64 such as `np.sqrt(d)`, "
    "or a new array such as `np.zeros(shape)`, here or in a function that this one calls, "
    "widens all that it touches."
)
AFTER_OTHERS = "Here there are earlier positions in the cache, and the new ones come after them."
ONE_AFTER_OTHERS = "Here N and T are 1. The new token comes after the earlier positions in the cache."
OLDEST_FIRST = "The new keys and values stand before the old ones. The cache is oldest first."


def single(value: Any) -> Any:
    """The same inputs in float32."""
    if isinstance(value, dict):
        return {name: single(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(single, value))
    return value.astype(np.float32) if isinstance(value, np.ndarray) and value.dtype == float else value


def random_past(rng: Rng, N: int, H: int, old: int, d: int) -> tuple | None:
    return tuple(rng.normal(size=(2, N, H, old, d))) if old else None


gelu = Pair("gelu", loop_free=("N", "D"), returns=["dx"])


@gelu.case("ordinary numbers")
def _(rng: Rng, N: int = 3, D: int = 5) -> Inputs:
    return 2 * rng.normal(size=(N, D)), rng.normal(size=(N, D))


@gelu.case("float32", dtype="exact", hint=SINGLE)
def _(rng: Rng) -> Inputs:
    return single(tuple(rng.normal(size=(2, 2, 3, 4))))


@gelu.case(
    "zero and large numbers", visible=False, hint="Here x is exactly 0, or far from it on either side."
)
def _(rng: Rng) -> Inputs:
    return np.array([0, -1, 1, -40, 40]) * rng.uniform(1, 2, 5), rng.normal(size=5)


gelu.mistake(
    "treated the gate as a constant",
    " + x * (1 - tanh**2) * slope",
    "",
    hint="dx has only the gate's value. The gate depends on x too.",
)
gelu.mistake(
    "lost the 3 of the cube", "3 * 0.044715", "0.044715", hint="Differentiate the cube inside the tanh again."
)
gelu.mistake(
    "left out the inner derivative",
    " * slope",
    "",
    hint="The tanh was differentiated as if its argument were x itself.",
)
gelu.mistake("widened to float64", "np.tanh((2 / np.pi) ** 0.5", "np.tanh(np.sqrt(2 / np.pi)", hint=SINGLE)
gelu.alternative(
    "with the cube and cosh",
    code="""
    def gelu_forward(x):
        u = 0.7978845608028654 * (x + 0.044715 * x**3)
        return x / 2 + x / 2 * np.tanh(u), (x, u)

    def gelu_backward(dout, cache):
        x, u = cache
        du = 0.7978845608028654 * (1 + 0.134145 * x * x)
        return dout * (1 + np.tanh(u) + x * du / np.cosh(u) ** 2) / 2
    """,
)

arrange_gpt = Exercise("arrange_gpt", returns=["params", "blocks"])


def stored_gpt(rng: Rng, depth: int, D: int) -> Inputs:
    shapes: dict[str, tuple] = {"wte.weight": (7, D), "wpe.weight": (5, D)}
    layers: dict[str, tuple] = {"ln_f": (D,)}
    for i in range(depth):
        layers |= {f"h.{i}.ln_1": (D,), f"h.{i}.attn.c_attn": (D, 3 * D), f"h.{i}.attn.c_proj": (D, D)}
        layers |= {f"h.{i}.ln_2": (D,), f"h.{i}.mlp.c_fc": (D, 4 * D), f"h.{i}.mlp.c_proj": (4 * D, D)}
        shapes[f"h.{i}.attn.bias"] = (1, 1, 5, 5)
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return ({name: rng.normal(size=shapes[name]) for name in sorted(shapes)},)


@arrange_gpt.case("two blocks")
def _(rng: Rng) -> Inputs:
    return stored_gpt(rng, 2, 4)


@arrange_gpt.case(
    "thirteen blocks", hint="There are 13 blocks here, so some of their numbers have two digits."
)
def _(rng: Rng) -> Inputs:
    return stored_gpt(rng, 13, 2)


@arrange_gpt.case("one block", visible=False)
def _(rng: Rng) -> Inputs:
    return stored_gpt(rng, 1, 3)


arrange_gpt.mistake(
    "ordered the blocks as text",
    'range(sum(name.endswith("ln_1.weight") for name in stored))',
    '[name.split(".")[1] for name in stored if name.endswith("ln_1.weight")]',
    hint='The blocks are in the order of their names, where "10" comes before "2".',
)
arrange_gpt.mistake(
    "dealt the columns out in turn",
    "np.split(W, 3, axis=1)",
    "W.reshape(len(W), -1, 3).transpose(2, 0, 1)",
    hint="Each of the three matrices got every third column. Each should get a run of D.",
)
arrange_gpt.mistake(
    "transposed a square matrix",
    "        blocks.append(block)",
    '        blocks.append(block | {"Wo": block["Wo"].T})',
    hint="The file's matrices are laid out for `x @ W` already.",
)
arrange_gpt.mistake(
    "counted twelve entries a block",
    'sum(name.endswith("ln_1.weight") for name in stored)',
    "(len(stored) - 4) // 12",
    hint="A block is looked up that is not there. The file holds more entries than the table lists.",
)
arrange_gpt.mistake(
    "stopped at ten blocks",
    'sum(name.endswith("ln_1.weight") for name in stored)',
    'len({name[2] for name in stored if name.startswith("h.")})',
    hint="Only the blocks 0 to 9 are found. Check how a number of two digits is read and compared.",
)
arrange_gpt.alternative(
    "with slices", "np.split(W, 3, axis=1)", "(W[:, j * len(W) : (j + 1) * len(W)].copy() for j in range(3))"
)

cache_mask = Exercise("cache_mask", loop_free=("T", "old"), dtype="kind", returns=["the mask"])


@cache_mask.case("two new tokens after three")
def _(rng: Rng, T: int = 2, old: int = 3) -> Inputs:
    return T, T + old


@cache_mask.case("one new token", hint="With T = 1 the mask is still (T, S), and hides nothing.")
def _(rng: Rng) -> Inputs:
    return 1, int(rng.integers(3, 9))


@cache_mask.case("a prompt", visible=False, hint="With T = S this is the causal mask.")
def _(rng: Rng) -> Inputs:
    return 2 * (int(rng.integers(3, 9)),)


cache_mask.mistake(
    "put the new tokens first",
    "np.arange(S - T, S)",
    "np.arange(T)",
    hint="The first new token sees only key 0, as if it began the text. It stands after the old ones.",
)
cache_mask.mistake("hid each token from itself", ">=", ">", hint="A new token may look at its own key too.")
cache_mask.mistake(
    "let the new tokens see each other",
    "np.arange(S - T, S)[:, None] >= np.arange(S)",
    "np.tri(T, dtype=bool) if T == S else np.ones((T, S), dtype=bool)",
    hint="With a cache, nothing is hidden. When several tokens are new, the later ones are still the future.",
)
cache_mask.alternative(
    "with tri", "np.arange(S - T, S)[:, None] >= np.arange(S)", "np.tri(T, S, S - T, dtype=bool)"
)


def gpt_block_params(rng: Rng, D: int) -> Params:
    return block_params(rng, D, 4 * D) | {f"b{part}": rng.normal(size=D) / 2 for part in "qkvo"}


def block_inputs(rng: Rng, N: int, T: int, old: int, H: int, d: int) -> Inputs:
    return rng.normal(size=(N, T, H * d)), gpt_block_params(rng, H * d), H, random_past(rng, N, H, old, d)


cached_attention = Exercise(
    "cached_attention", loop_free=("N", "T"), returns=["out", "(k, v)"], keeps_inputs=True
)
gpt_block = Exercise("gpt_block", loop_free=("N", "T"), returns=["out", "(k, v)"], keeps_inputs=True)

for exercise in (cached_attention, gpt_block):

    @exercise.case("the start of a text")
    def _(rng: Rng, N: int = 2, T: int = 5) -> Inputs:
        return block_inputs(rng, N, T, old=0, H=3, d=4)

    @exercise.case("one new token", hint=ONE_AFTER_OTHERS)
    def _(rng: Rng) -> Inputs:
        return block_inputs(rng, N=1, T=1, old=4, H=2, d=3)

    @exercise.case("several new tokens", hint=AFTER_OTHERS)
    def _(rng: Rng) -> Inputs:
        return block_inputs(rng, N=3, T=4, old=6, H=2, d=5)

    @exercise.case("every size the same", visible=False, hint=AFTER_OTHERS)
    def _(rng: Rng) -> Inputs:
        return block_inputs(rng, N=2, T=2, old=2, H=2, d=2)


cached_attention.mistake(
    "put the new keys first",
    "[past[0], k]",
    "[k, past[0]]",
    also=[("[past[1], v]", "[v, past[1]]")],
    hint=OLDEST_FIRST,
)
cached_attention.mistake(
    "returned only the new keys and values",
    ", (k, v)\n",
    ", (k[:, :, -x.shape[1] :], v[:, :, -x.shape[1] :])\n",
    hint="The cache that is returned has lost the old positions, and the next call will need them.",
)
cached_attention.mistake(
    "used no mask once there was a cache",
    "cache_mask(q.shape[2], k.shape[2])",
    "cache_mask(q.shape[2], k.shape[2]) | (past is not None)",
    hint="With several new tokens, the earlier ones can see the later ones.",
)
cached_attention.mistake(
    "left out the biases of the queries, keys and values",
    ' + params["b" + part]',
    "",
    hint="Unlike the first transformer's, each of these matrices has a bias.",
)
cached_attention.alternative(
    "starting from an empty cache",
    "    if past is not None:",
    "    past = past or (k[:, :, :0], v[:, :, :0])\n    if True:",
)

gpt_block.mistake(
    "used ReLU",
    'hidden, _ = gelu_forward(normed @ params["W1"] + params["b1"])',
    'hidden = np.maximum(normed @ params["W1"] + params["b1"], 0)',
    hint="This is the first transformer's feed-forward layer, with its ReLU.",
)
gpt_block.mistake(
    "returned the cache that came in",
    "gathered, past =",
    "gathered, _ =",
    hint="The cache that is returned equals the one that came in. It must hold the new positions too.",
)
gpt_block.mistake(
    "added the branch to the normalized input",
    "h = x + gathered",
    "h = normed + gathered",
    hint="The residual connection starts after the layer norm. It should carry x untouched.",
)
gpt_block.mistake(
    "fed x to both branches",
    "layernorm_forward(h,",
    "layernorm_forward(x,",
    hint="The feed-forward branch reads the block's input, and so never sees what attention gathered.",
)
gpt_block.alternative(
    "summing the branch first",
    'h + hidden @ params["W2"] + params["b2"]',
    '(np.dot(hidden, params["W2"]) + params["b2"]) + h',
)

gpt_logits = Exercise("gpt_logits", loop_free=("N", "T"), returns=["logits", "pasts"], keeps_inputs=True)


def model_inputs(rng: Rng, N: int, T: int, old: int, depth: int, keep: int) -> Inputs:
    C, H, d = 11, 2, 3
    params = {"E": rng.normal(size=(C, H * d)), "P": rng.normal(size=(old + T + 2, H * d))}
    blocks = [gpt_block_params(rng, H * d) for _ in range(depth)]
    pasts = [random_past(rng, N, H, old, d) for _ in blocks] if old else None
    return rng.integers(C, size=(N, T)), params | norm_params(rng, H * d), blocks, H, pasts, keep


@gpt_logits.case("a prompt")
def _(rng: Rng, N: int = 3, T: int = 5) -> Inputs:
    return model_inputs(rng, N, T, old=0, depth=2, keep=2)


@gpt_logits.case("one new token", hint=ONE_AFTER_OTHERS)
def _(rng: Rng) -> Inputs:
    return model_inputs(rng, N=1, T=1, old=4, depth=2, keep=1)


@gpt_logits.case("float32", dtype="exact", hint=SINGLE)
def _(rng: Rng) -> Inputs:
    return single(model_inputs(rng, N=1, T=3, old=0, depth=1, keep=1))


@gpt_logits.case("several new tokens, all kept", visible=False, hint=AFTER_OTHERS)
def _(rng: Rng) -> Inputs:
    return model_inputs(rng, N=2, T=4, old=5, depth=1, keep=4)


gpt_logits.mistake(
    "counted positions from 0 again",
    "pasts[0][0].shape[2]",
    "0",
    hint="The new tokens got the first rows of P. The cache tells how many positions came before them.",
)
gpt_logits.mistake(
    "gave every block the first block's cache",
    "pasts[i])",
    "pasts[0])",
    hint="Each block has keys and values of its own.",
)
gpt_logits.mistake(
    "kept the first positions", "x[:, -keep:]", "x[:, :keep]", hint="These are the first positions' logits."
)
gpt_logits.mistake(
    "left out the last layer norm",
    'x, _ = layernorm_forward(x[:, -keep:], params["gamma"], params["beta"])',
    "x = x[:, -keep:]",
    hint="The residual stream went to the output without being normalized.",
)
gpt_logits.alternative(
    "cutting the logits afterwards",
    "x[:, -keep:]",
    "x",
    also=[('x @ params["E"].T', 'np.einsum("ntd,cd->ntc", x, params["E"])[:, -keep:]')],
)
