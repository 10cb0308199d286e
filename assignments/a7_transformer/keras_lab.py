"""keras_translation.ipynb: the loss, the LSTM translator and decoding."""

import numpy as np

from assignments.a7_transformer.decoding import padded
from autograder.exercise import Exercise, Inputs, Rng
from chainrule.data.pairs import END, PAD, START
from chainrule.probes import translation as probes

COUNT = "the number of parameters"
DEFAULTS = "Use only the layers that the text names, and leave their other arguments at their defaults."
BYTES = "Ids above 255 wrap round. Look at the dtype of each `Input`."
SEES_PADDING = "The outputs depend on the source's padding."


def vectors(rng: Rng, *shape: int) -> np.ndarray:
    return rng.normal(size=shape).astype(np.float32)


def source_and_prefix(rng: Rng, lengths: list[int], S: int, T: int, vocabs: tuple[int, int]) -> Inputs:
    """The largest id of each vocabulary occurs, so that an `Input` of too narrow a dtype shows."""
    source = padded(rng, lengths, S, vocabs[0])
    prefix = padded(rng, [T - n % 2 for n in range(len(lengths))], T, vocabs[1])
    prefix[:, 0] = START
    for ids, V in zip((source, prefix), vocabs, strict=True):
        ids[ids == ids.max()] = V - 1
    return source.astype(np.int32), prefix.astype(np.int32)


masked_loss = Exercise("masked_loss", probe=probes.loss_and_gradient, returns=["the loss", "its gradient"])


@masked_loss.case("rows of different lengths")
def _(rng: Rng) -> Inputs:
    labels = padded(rng, [5, 1, 3], 5, 7)
    labels[np.arange(3), (labels != PAD).sum(axis=1) - 1] = END
    return labels.astype(np.int32), vectors(rng, 3, 5, 7)


@masked_loss.case(
    "no padding, labels as floats",
    hint="Here the labels are floats, as in training. None is PAD, and one has a loss of exactly 0.",
    probe=probes.traced_loss_and_gradient,
)
def _(rng: Rng) -> Inputs:
    labels, scores = rng.permutation(1 + np.arange(8) % 5).reshape(2, 4), 3 * vectors(rng, 2, 4, 6)
    scores[0, 0, labels[0, 0]] += 60  # a real label with a loss of exactly 0
    return labels.astype(np.float32), scores


@masked_loss.case(
    "a row that is all padding",
    visible=False,
    hint="One row here has no real label. Take one mean over the real labels of the whole batch.",
)
def _(rng: Rng) -> Inputs:
    labels = padded(rng, [0, 2, 3, 1], 3, 13)
    labels[labels[:, 0] != PAD, 0] = END
    return labels.astype(np.int32), vectors(rng, 4, 3, 13)


NO_END = "Positions whose label is END are left out. It is a real label: the model has to learn when to stop."
masked_loss.mistake(
    "counted the padding in the loss",
    "ops.sum(losses * real) / ops.sum(real)",
    "ops.mean(losses)",
    hint="Positions whose label is PAD are counted.",
)
masked_loss.mistake(
    "divided by all the positions",
    "ops.sum(losses * real) / ops.sum(real)",
    "ops.mean(losses * real)",
    hint="Padding is out of the sum, but still in the count that it is divided by.",
)
masked_loss.mistake(
    "averaged each row first",
    "ops.sum(losses * real) / ops.sum(real)",
    "ops.mean(ops.sum(losses * real, axis=1) / ops.sum(real, axis=1))",
    hint="Each row counts equally, so a token of a short row counts for more than one of a long row.",
)
masked_loss.mistake(
    "took the scores for probabilities",
    ", from_logits=True",
    "",
    hint="The cross-entropy is reading the scores as if a softmax had been applied.",
)
masked_loss.mistake(
    "mixed dtypes in the loss",
    "ops.cast(ops.not_equal(labels, PAD), losses.dtype)",
    "ops.not_equal(labels, PAD)",
    hint="If the error is about dtypes: the mask and its sum must be floats before they meet the losses.",
)
masked_loss.mistake(
    "summed the losses",
    " / ops.sum(real)",
    "",
    hint="This is the sum over the real labels. The loss is their mean.",
)
masked_loss.mistake(
    "counted the labels with NumPy",
    "ops.sum(real)",
    "float(np.count_nonzero(np.asarray(labels)))",
    hint="Training records the loss as a graph, before the tensors hold any numbers.",
)
masked_loss.mistake(
    "counted the losses above zero",
    "ops.sum(real)",
    "ops.sum(ops.sign(ops.stop_gradient(losses) * real))",
    hint="A real label whose loss is 0 is left out of the count. Only the label says what is padding.",
)
masked_loss.mistake(
    "left out END with the other special tokens",
    "ops.not_equal(labels, PAD)",
    "ops.greater(labels, END)",
    hint=NO_END,
)
masked_loss.mistake(
    "left out END as well as PAD",
    "ops.not_equal(labels, PAD)",
    "ops.not_equal(labels, PAD) & ops.not_equal(labels, END)",
    hint=NO_END,
)
masked_loss.alternative(
    "guarding against no real label",
    "    return ops.sum(",
    "    if ops.sum(real) == 0:\n        return 0.0\n    return ops.sum(",
)
masked_loss.alternative(
    "with one-hot labels",
    code="""
    def masked_loss(labels, scores):
        hot = ops.one_hot(ops.cast(labels, "int32"), scores.shape[-1])[..., 1:]
        return -ops.sum(hot * ops.log_softmax(scores)[..., 1:]) / ops.sum(hot)
    """,
)

lstm_translator = Exercise("lstm_translator", probe=probes.run_translator, returns=[COUNT, "scores"])


@lstm_translator.case("one layer, no padding in the source")
def _(rng: Rng) -> Inputs:
    return [9, 7, 5, 1], *source_and_prefix(rng, [3, 3], 3, 2, (9, 7)), True


@lstm_translator.case("two layers, with padding")
def _(rng: Rng) -> Inputs:
    return [8, 11, 6, 2], *source_and_prefix(rng, [4, 1, 2], 4, 3, (8, 11)), False


@lstm_translator.case("three layers", visible=False)
def _(rng: Rng) -> Inputs:
    return [300, 270, 4, 3], *source_and_prefix(rng, [2, 1], 3, 2, (300, 270)), False


lstm_translator.mistake("read the source's padding", "(x, mask=real)", "(x)", hint=SEES_PADDING)
lstm_translator.mistake(
    "did not connect the decoder to the encoder",
    "initial_state=[h, c]",
    "initial_state=[0 * h, 0 * c]",
    hint="The outputs do not depend on the source: the decoder starts from zeros.",
)
lstm_translator.mistake(
    "swapped h and c",
    "[h, c]",
    "[c, h]",
    hint="The two parts of the state are handed over in the wrong order.",
)
lstm_translator.mistake(
    "started every decoder layer from the top state",
    "        y, _, _ =",
    "    for _ in range(depth):\n        y, _, _ =",
    hint="Every decoder layer starts from the top encoder layer's state, and not from that of its own level.",
)
lstm_translator.mistake(
    "ended in a softmax",
    "layers.Dense(target_vocab)",
    'layers.Dense(target_vocab, activation="softmax")',
    hint="These are probabilities, and `masked_loss` would apply a second softmax to them.",
)
lstm_translator.mistake(
    "handed over h alone",
    "[h, c]",
    "[h, 0 * c]",
    hint="The decoder gets the encoder's h, but its cell starts from zeros. Both parts are the state.",
)
lstm_translator.mistake(
    "built one layer a side",
    "range(depth)",
    "range(1)",
    hint="There is one LSTM on each side, whatever `depth` says. "
    "A layer that is called twice is still one layer.",
)
lstm_translator.mistake(
    "added dropout", "(target_vocab)(y)", "(target_vocab)(layers.Dropout(0.1)(y))", hint=DEFAULTS
)
lstm_translator.mistake("took the source's ids as bytes", '"int32"), keras', '"uint8"), keras', hint=BYTES)
lstm_translator.mistake(
    "handed over the states in reverse order",
    "        y, _, _ =",
    "        states.append((h, c))\n    for h, c in reversed(states):\n        y, _, _ =",
    also=[("    for _ in range(depth):", "    states = []\n    for _ in range(depth):")],
    hint="The decoder's layers get the encoder's states in reverse order, the top one's first. "
    "Each should start from the state of its own level.",
)
lstm_translator.alternative(
    "as a subclass with mask_zero",
    code="""
    def lstm_translator(source_vocab, target_vocab, width, depth):
        class Translator(keras.Model):
            def __init__(self):
                super().__init__()
                self.head = layers.Dense(target_vocab)
                self.writers = [lstm(width) for _ in range(depth)]
                self.readers = [lstm(width) for _ in range(depth)]
                sizes = source_vocab, target_vocab
                self.tables = [layers.Embedding(V, width, mask_zero=True) for V in sizes]

            def call(self, inputs):
                x, y = (table(ids) for table, ids in zip(self.tables, inputs))
                for reader, writer in zip(self.readers, self.writers):
                    x, *state = reader(x)
                    y = writer(y, initial_state=state)[0]
                return self.head(y)

        return Translator()
    """,
)

translate = Exercise("translate", probe=probes.translate_with_table, dtype="kind")


def lookup_inputs(rng: Rng, N: int, ending: int, max_length: int) -> Inputs:
    """`ending` of the model's 23 states choose END, and none chooses PAD or START."""
    table = vectors(rng, 23, 9)
    table[:, : END + 1] -= 20
    table[rng.permutation(23)[:ending], END] += 40
    source = np.column_stack([END + 1 + rng.permutation(N), np.full(N, END + 1)])
    return table, source.astype(np.int32), max_length


@translate.case("rows finish at different times")
def _(rng: Rng) -> Inputs:
    return lookup_inputs(rng, 23, 6, 5)


@translate.case(
    "no row finishes", hint="Here no row ever says END, so each must have `max_length` real tokens."
)
def _(rng: Rng) -> Inputs:
    return lookup_inputs(rng, 7, 0, 4)


@translate.case(
    "every row finishes early",
    visible=False,
    hint="Here all rows end early. The result must still have `max_length` columns.",
)
def _(rng: Rng) -> Inputs:
    return lookup_inputs(rng, 2, 23, 3)


translate.mistake(
    "went on after END",
    "np.where(finished, PAD, best)",
    "best",
    hint="Rows go on with the model's tokens after their END.",
)
translate.mistake(
    "forgot that a row had finished",
    "(prefix == END).any(axis=1)",
    "prefix[:, -1] == END",
    hint="A row gets one PAD after its END, and then starts again.",
)
translate.mistake(
    "read the first position", "[:, -1].argmax", "[:, 0].argmax", hint="Every step repeats the first token."
)
translate.mistake(
    "kept START in the output",
    "return prefix[:, 1:]",
    "return prefix[:, :-1]",
    hint="The rows begin with START, which is an input to the decoder and no part of its output.",
)
translate.mistake(
    "replaced END by PAD",
    "return prefix[:, 1:]",
    "return np.where(prefix == END, PAD, prefix)[:, 1:]",
    hint="END itself became PAD. A row keeps its END, and is padded after it.",
)
translate.mistake(
    "gave the model only the last token",
    "model([source, prefix])",
    "model([source, prefix[:, -1:]])",
    hint="The model gets only the newest token. It keeps no state between calls, and needs the whole prefix.",
)
translate.mistake(
    "counted START in the length",
    "range(max_length)",
    "range(max_length - 1)",
    hint="The rows are one id short. START is not one of the `max_length`.",
)
translate.alternative("with predict", "model([source, prefix])", "model.predict([source, prefix], verbose=0)")
translate.alternative(
    "filling a whole array, and padding afterwards",
    code="""
    def translate(model, source, max_length):
        ids = np.full((len(source), max_length + 1), START)
        for t in range(max_length):
            ids[:, t + 1] = model.predict_on_batch([source, ids[:, :-1]])[:, t].argmax(-1)
        return np.where(np.cumsum(ids[:, :-1] == END, axis=1), PAD, ids[:, 1:])
    """,
)
