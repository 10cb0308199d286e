"""keras_translation.ipynb: the transformer and its parts."""

import numpy as np

from assignments.a7_transformer.decoding import padded
from assignments.a7_transformer.keras_lab import (
    BYTES,
    COUNT,
    DEFAULTS,
    SEES_PADDING,
    source_and_prefix,
    vectors,
)
from autograder.exercise import Exercise, Inputs, Rng
from chainrule.data.pairs import PAD
from chainrule.probes import translation as probes

SHARED_NORM = "The branches share one layer norm. A layer that is called again uses the same weights again."
NORMED_RESIDUALS = (
    "Each branch is added to the normalized copy of its input, as after `x = LN(x)`. "
    "Only the branch should read that copy, and the sum should take the original."
)
CAPPED = "The feed-forward branch's hidden units stop at 6. A ReLU has no upper limit."
WHOLE_WIDTH = (
    "There are too many parameters. "
    "Check `key_dim`, which is the size of one head, not of all of them together."
)


def source_mask(rng: Rng, lengths: list[int], S: int) -> np.ndarray:
    return (padded(rng, lengths, S) != PAD)[:, None]


embedding = Exercise("PositionalEmbedding", probe=probes.run_layer, returns=[COUNT, "out"])


@embedding.case("a batch shorter than max_length")
def _(rng: Rng) -> Inputs:
    return [9, 7, 5], padded(rng, [4, 2, 3], 4, 9).astype(np.int32), True


@embedding.case("the whole length", visible=False)
def _(rng: Rng) -> Inputs:
    return [4, 6, 3], rng.integers(4, size=(2, 6), dtype=np.int32), False


embedding.mistake(
    "counted positions along the batch",
    "ops.arange(ops.shape(ids)[1]))",
    "ops.arange(ops.shape(ids)[0]))[:, None]",
    hint="Each sequence got one position vector throughout. Positions run along the second axis.",
)
embedding.mistake(
    "sized the position table by the vocabulary",
    "Embedding(max_length,",
    "Embedding(vocab,",
    hint="The number of parameters is off. Check the rows of each table: "
    "one is for tokens, and one for positions.",
)
embedding.mistake(
    "looked up the positions by token id",
    "self.positions(ops.arange(ops.shape(ids)[1]))",
    "self.positions(ids)",
    hint="The table of positions is read with the tokens' ids. "
    "Its row should depend on where a token stands, not on what it is.",
)
embedding.mistake(
    "scaled the token vectors",
    "self.tokens(ids) +",
    "self.tokens(ids) * self.tokens.output_dim**0.5 +",
    hint="The tokens' vectors are scaled by the root of the width. "
    "Some transformers do that, but this layer only adds.",
)
embedding.alternative(
    "with a weight of its own",
    "layers.Embedding(max_length, width)",
    "self.add_weight(shape=(max_length, width))",
    also=[("self.positions(ops.arange(ops.shape(ids)[1]))", "self.positions[: ops.shape(ids)[1]]")],
)

encoder_block = Exercise("encoder_block", probe=probes.run_block, returns=[COUNT, "out"])


@encoder_block.case("two heads, with padding")
def _(rng: Rng) -> Inputs:
    return [vectors(rng, 3, 5, 8), source_mask(rng, [5, 2, 3], 5)], 2, 7, True


@encoder_block.case("three heads", visible=False)
def _(rng: Rng) -> Inputs:
    """So wide that some ReLUs get large inputs."""
    return [vectors(rng, 2, 4, 36), source_mask(rng, [4, 3], 4)], 3, 200, False


encoder_block.mistake("attended to the padding", "attention_mask=mask", "", hint=SEES_PADDING)
encoder_block.mistake("gave each head the whole width", "width // heads", "width", hint=WHOLE_WIDTH)
encoder_block.mistake(
    "added the branch to the normalized input",
    "h = x +",
    "h = normed +",
    hint="The residual connection starts after the layer norm. It should carry x untouched.",
)
encoder_block.mistake(
    "left out the ReLU", ', activation="relu"', "", hint="The feed-forward branch is linear."
)
encoder_block.mistake(
    "used one layer norm twice",
    "normed = layers.LayerNormalization()(x)",
    "norm = layers.LayerNormalization()\n    normed = norm(x)",
    also=[("layers.LayerNormalization()(h)", "norm(h)")],
    hint=SHARED_NORM,
)
encoder_block.mistake(
    "normalized after the sums",
    code="""
    def encoder_block(x, mask, heads, hidden):
        width = x.shape[-1]
        gathered = layers.MultiHeadAttention(heads, width // heads)(x, x, attention_mask=mask)
        h = layers.LayerNormalization()(x + gathered)
        inner = layers.Dense(hidden, activation="relu")(h)
        return layers.LayerNormalization()(h + layers.Dense(width)(inner))
    """,
    hint="The layer norms come after the sums. In this block, each stands at the start of its branch.",
)
SECOND_NORMED = [
    ("(layers.LayerNormalization()(h))", "(h)"),
    ("    inner = ", "    h = layers.LayerNormalization()(h)\n    inner = "),
]
encoder_block.mistake(
    "added both branches to normalized inputs",
    "h = x +",
    "h = normed +",
    also=SECOND_NORMED,
    hint=NORMED_RESIDUALS,
)
encoder_block.mistake(
    "added the second branch to the normalized h",
    *SECOND_NORMED[0],
    also=SECOND_NORMED[1:],
    hint="The second residual connection starts after the layer norm. It should carry h untouched.",
)
encoder_block.mistake("set dropout in the attention", "// heads)", "// heads, dropout=0.1)", hint=DEFAULTS)
encoder_block.mistake(
    "chose an initializer", '"relu"', '"relu", kernel_initializer="he_normal"', hint=DEFAULTS
)
encoder_block.mistake("capped the ReLU", '"relu"', '"relu6"', hint=CAPPED)
encoder_block.alternative(
    "with Add and Sequential",
    code="""
    def encoder_block(x, mask, heads, hidden):
        D = x.shape[-1]
        dense = [layers.Dense(hidden), layers.ReLU(), layers.Dense(D)]
        branch = keras.Sequential([layers.LayerNormalization(), *dense])
        z = layers.LayerNormalization()(x)
        attention = layers.MultiHeadAttention(num_heads=heads, key_dim=D // heads)
        x = layers.Add()([x, attention(query=z, key=z, value=z, attention_mask=mask)])
        return layers.Add()([x, branch(x)])
    """,
)

decoder_block = Exercise("decoder_block", probe=probes.run_block, returns=[COUNT, "out", "weights"])


@decoder_block.case("two heads, with padding")
def _(rng: Rng) -> Inputs:
    return [vectors(rng, 3, 4, 8), vectors(rng, 3, 5, 8), source_mask(rng, [5, 2, 3], 5)], 2, 7, True


@decoder_block.case("a prefix longer than the source", visible=False)
def _(rng: Rng) -> Inputs:
    return [vectors(rng, 2, 5, 36), vectors(rng, 2, 4, 36), source_mask(rng, [4, 3], 4)], 3, 200, False


decoder_block.mistake(
    "let the decoder see the future",
    "use_causal_mask=True",
    "",
    hint="A position's output depends on later positions of the prefix.",
)
decoder_block.mistake("attended to the padding", " attention_mask=mask,", "", hint=SEES_PADDING)
decoder_block.mistake(
    "made the cross-attention causal",
    "attention_mask=mask,",
    "attention_mask=mask, use_causal_mask=True,",
    hint="Target position t sees only the first source positions. The whole source is known from the start.",
)
decoder_block.mistake(
    "skipped the self-attention in the second residual",
    "b = a + found",
    "b = y + found",
    hint="The self-attention's result is missing from the output. Each sum builds on the one before.",
)
decoder_block.mistake(
    "used one layer norm three times",
    "normed = layers.LayerNormalization()(y)",
    "norm = layers.LayerNormalization()\n    normed = norm(y)",
    also=[("layers.LayerNormalization()(a)", "norm(a)"), ("layers.LayerNormalization()(b)", "norm(b)")],
    hint=SHARED_NORM,
)
decoder_block.mistake(
    "took the queries from the block's input",
    "layers.LayerNormalization()(a)",
    "normed",
    hint="The cross-attention asks with the normalized y, so one layer norm is missing. "
    "Its queries should hold what the self-attention found.",
)
decoder_block.mistake(
    "gave each head the whole width",
    "heads, width // heads)(normed",
    "heads, width)(normed",
    also=[
        (
            "cross = layers.MultiHeadAttention(heads, width // heads)",
            "cross = layers.MultiHeadAttention(heads, width)",
        )
    ],
    hint=WHOLE_WIDTH,
)
decoder_block.mistake(
    "added the branches to normalized inputs",
    "a = y +",
    "a = normed +",
    also=[
        ("b = a + found", "b = layers.LayerNormalization()(queries + found)"),
        ("(layers.LayerNormalization()(b))", "(b)"),
    ],
    hint=NORMED_RESIDUALS,
)
decoder_block.mistake("capped the ReLU", '"relu"', '"relu6"', hint=CAPPED)
decoder_block.alternative(
    "with keywords", "cross(queries, memory,", "cross(query=queries, value=memory, key=memory,"
)

transformer_translator = Exercise(
    "transformer_translator",
    probe=probes.run_with_aligner,
    returns=[COUNT, "scores", "the aligner's weights"],
)


@transformer_translator.case("two blocks a side, with padding")
def _(rng: Rng) -> Inputs:
    return [9, 11, 7, 6, 2, 2], *source_and_prefix(rng, [5, 2, 3], 5, 4, (9, 11)), True


@transformer_translator.case("one block a side", visible=False)
def _(rng: Rng) -> Inputs:
    return [300, 270, 5, 8, 4, 1], *source_and_prefix(rng, [3, 2], 3, 5, (300, 270)), False


transformer_translator.mistake(
    "masked the real tokens",
    "ops.not_equal(source, PAD)",
    "ops.equal(source, PAD)",
    hint="The mask is inverted: it should be True where attention is allowed.",
)
transformer_translator.mistake(
    "left the memory unnormalized",
    "layers.LayerNormalization()(x)",
    "x",
    hint="The parameters are one layer norm's worth short: the encoder's output reaches the decoder as "
    "it is.",
)
transformer_translator.mistake(
    "ended in a softmax",
    "layers.Dense(target_vocab)",
    'layers.Dense(target_vocab, activation="softmax")',
    hint="These are probabilities, and `masked_loss` would apply a second softmax to them.",
)
transformer_translator.mistake(
    "aligned with the first block's weights",
    "y, weights = decoder_block(y, memory, mask, heads, 2 * width)",
    "y, found = decoder_block(y, memory, mask, heads, 2 * width)\n        weights = weights or [found]",
    also=[
        ("    memory = ", "    weights = []\n    memory = "),
        ("prefix], weights)", "prefix], weights[0])"),
    ],
    hint="The aligner gives the first decoder block's weights. The last block's are due.",
)
transformer_translator.mistake(
    "made the feed-forward branches four times as wide",
    "x, mask, heads, 2 * width",
    "x, mask, heads, 4 * width",
    also=[("memory, mask, heads, 2 * width", "memory, mask, heads, 4 * width")],
    hint="There are too many parameters. "
    "Check the width of the feed-forward branches against the exercise's text.",
)
transformer_translator.mistake(
    "left the decoder's output unnormalized",
    "layers.LayerNormalization()(y)",
    "y",
    hint="The parameters are one layer norm's worth short: "
    "the decoder's output reaches the last layer as it is.",
)
transformer_translator.mistake(
    "changed a layer norm's epsilon",
    "LayerNormalization()(x)",
    "LayerNormalization(epsilon=1e-5)(x)",
    hint=DEFAULTS,
)
transformer_translator.mistake("took the prefix's ids as bytes", '"int32")\n', '"uint8")\n', hint=BYTES)
transformer_translator.alternative(
    "with expand_dims", "ops.not_equal(source, PAD)[:, None, :]", "ops.expand_dims(source > 0, 1)"
)
