"""keras_text.ipynb: two classifiers, and an embedding's neighbours."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.keras_text import compiled, neighbours_of_each, predictions, with_more_padding

DEFAULTS = "Use only the layers that the text names, and leave their other options and Adam's as they are."
PREDICTIONS = ["the number of parameters", "the class probabilities"]
COMPILED = ["the loss", "the optimizer", "the learning rate", 'whether "accuracy" is a metric']


def add_compile_variants(exercise: Exercise) -> None:
    """Both models are compiled in the same way."""
    exercise.mistake(
        "gave raw scores to a loss that expects probabilities",
        "from_logits=True",
        "",
        hint="The last layer gives raw scores, but the loss takes them for probabilities.",
    )
    exercise.mistake(
        "ignored lr",
        "keras.optimizers.Adam(lr)",
        '"adam"',
        hint="Adam runs at its default rate, not at `lr`.",
    )
    exercise.mistake(
        "left out the metric",
        ', metrics=["accuracy"]',
        "",
        hint='The model has no metric under the name "accuracy". Check what `compile` is given.',
    )
    exercise.mistake(
        "ended in two sigmoids",
        "Dense(2)",
        'Dense(2, activation="sigmoid")',
        also=[("from_logits=True", "")],
        hint="Each output is squashed by itself, so the two do not add up to 1.",
    )
    exercise.mistake(
        "ended in a ReLU",
        "Dense(2)",
        'Dense(2, activation="relu")',
        hint="The last layer cuts off negative scores. Logits need no activation.",
    )
    exercise.mistake(
        "ended in one sigmoid",
        "Dense(2)",
        'Dense(1, activation="sigmoid")',
        also=[("SparseCategoricalCrossentropy(from_logits=True)", "BinaryCrossentropy()")],
        hint="The model has one output. The exercise asks for one for each of the two classes.",
    )
    exercise.mistake(
        "gave probabilities to a loss that expects logits",
        "Dense(2)",
        'Dense(2, activation="softmax")',
        hint="The last layer gives probabilities, but the loss takes them for logits.",
    )
    exercise.mistake("clipped the gradients", "Adam(lr)", "Adam(lr, clipnorm=1.0)", hint=DEFAULTS)
    exercise.mistake(
        "added dropout",
        "keras.layers.Dense(2)",
        "keras.layers.Dropout(0.5), keras.layers.Dense(2)",
        hint=DEFAULTS,
    )
    exercise.alternative(
        "with a softmax", "Dense(2)", 'Dense(2, activation="softmax")', also=[("from_logits=True", "")]
    )


def multi_hot(rng: Rng, N: int, V: int) -> np.ndarray:
    return rng.permuted(np.tile(np.arange(V) < V // 2, (N, 1)), axis=1).astype(np.float32)


build_baseline = Exercise("build_baseline")


@build_baseline.case("outputs for given weights", probe=predictions, returns=PREDICTIONS)
def _(rng: Rng) -> Inputs:
    V = int(rng.integers(9, 15))
    return (V, 0.01), multi_hot(rng, 8, V)


@build_baseline.case("loss, optimizer and metric", probe=compiled, returns=COMPILED)
def _(rng: Rng) -> Inputs:
    return (7, rng.uniform(0.02, 0.09)), multi_hot(rng, 12, 7), np.arange(12) % 2


add_compile_variants(build_baseline)
build_baseline.alternative(
    "functional",
    code="""
    def build_baseline(V, lr):
        inputs = keras.Input(shape=(V,))
        model = keras.Model(inputs, keras.layers.Softmax()(keras.layers.Dense(2)(inputs)))
        model.compile(keras.optimizers.Adam(lr), "sparse_categorical_crossentropy", metrics=["accuracy"])
        return model
    """,
)

build_bilstm = Exercise("build_bilstm")


def ids(rng: Rng, lengths: list[int], V: int) -> np.ndarray:
    real = np.arange(max(lengths)) < np.array(lengths)[:, None]
    return (rng.integers(1, V, size=real.shape) * real).astype(np.int32)


@build_bilstm.case("outputs for given weights", probe=predictions, returns=PREDICTIONS)
def _(rng: Rng) -> Inputs:
    """Ids in the thousands do not fit into 8 bits, or into a float16."""
    return (5000, 5, 3, 0.01), ids(rng, [3] * 6, 5000)


@build_bilstm.case(
    "padded sentences",
    hint="These sentences end in padding, which must not change the output.",
    probe=with_more_padding,
    returns=["the class probabilities", "the class probabilities with more padding"],
)
def _(rng: Rng) -> Inputs:
    return (9, 3, 4, 0.01), ids(rng, [1, 2, 2, 1], 9)


@build_bilstm.case("loss, optimizer and metric", probe=compiled, returns=COMPILED)
def _(rng: Rng) -> Inputs:
    arguments, X = (13, 4, 5, rng.uniform(0.02, 0.09)), ids(rng, [2] * 12, 13)
    return arguments, X, np.arange(12) % 2, rng.normal(size=(12, 2)).astype(np.float32)


add_compile_variants(build_bilstm)
build_bilstm.mistake(
    "did not mask the padding",
    ", mask_zero=True",
    "",
    hint="The LSTMs read the padding as if it were words. Nothing marks id 0 as special.",
)
build_bilstm.mistake(
    "read in one direction only",
    "keras.layers.Bidirectional(keras.layers.LSTM(H))",
    "keras.layers.LSTM(H)",
    hint="There is only one LSTM, which reads from left to right.",
)
build_bilstm.mistake(
    "returned a state for every word",
    "LSTM(H)",
    "LSTM(H, return_sequences=True)",
    hint="There is a prediction for every word. The classifier should get the final states alone.",
)
build_bilstm.mistake(
    "added a row for the padding id",
    "Embedding(V,",
    "Embedding(V + 1,",
    hint="The embedding has one row too many. V counts the padding id already.",
)
build_bilstm.mistake(
    "gave each direction 2H units",
    "LSTM(H)",
    "LSTM(2 * H)",
    hint="Each direction has 2H units. `Bidirectional` joins two LSTMs, and so doubles the width by itself.",
)
build_bilstm.mistake(
    "shared H between the directions",
    "LSTM(H)",
    "LSTM(H // 2)",
    hint="Each direction has half of H units. H is the size of one LSTM, not of both together.",
)
build_bilstm.mistake(
    "added the two directions",
    "LSTM(H))",
    'LSTM(H), merge_mode="sum")',
    hint="The two directions' states are added up. They should stand side by side.",
)
build_bilstm.mistake("set dropout in the LSTM", "LSTM(H)", "LSTM(H, dropout=0.2)", hint=DEFAULTS)
build_bilstm.mistake(
    "took the ids as bytes",
    '"int32"',
    '"uint8"',
    hint="Ids above 255 wrap round. Look at the dtype of the `Input`.",
)
build_bilstm.mistake(
    "took the last position for the final states",
    "LSTM(H)),",
    "LSTM(H, return_sequences=True)),\n            keras.layers.Lambda(lambda states: states[:, -1]),",
    hint="The classifier gets both directions' outputs at the last position. The backward LSTM has only "
    "just begun there, and it may be padding. Each direction's final state is wanted.",
)
build_bilstm.alternative(
    "functional, with the mask passed by hand",
    code="""
    def build_bilstm(V, D, H, lr):
        ids = keras.Input((None,), dtype="int64")
        vectors = keras.layers.Embedding(V, D)(ids)
        states = keras.layers.Bidirectional(keras.layers.LSTM(H))(vectors, mask=keras.ops.not_equal(ids, 0))
        model = keras.Model(ids, keras.layers.Dense(2, activation="softmax")(states))
        model.compile(keras.optimizers.Adam(lr), "sparse_categorical_crossentropy", metrics=["accuracy"])
        return model
    """,
)

nearest_words = Exercise(
    "nearest_words", loop_free=("V", "D"), returns=["the ids", "the similarities"], keeps_inputs=True
)


@nearest_words.case("rows of different lengths")
def _(rng: Rng, V: int = 12, D: int = 5) -> Inputs:
    return rng.normal(size=(V, D)) * rng.uniform(0.2, 5, (V, 1)), int(rng.integers(1, V // 2)), 4


@nearest_words.case(
    "every other word", hint="Here all the other words are due, even those with a negative similarity."
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(9, 3)), 0, 8


@nearest_words.case("hundreds of words", hint="Here V is 400 and `k` is 100.")
def _(rng: Rng) -> Inputs:
    """On a short array, NumPy's partition happens to sort. The angles are far from any tie."""
    angles = rng.permutation(np.linspace(0.2, 3, 400)) * rng.choice([-1, 1], 400)
    angles[word := int(rng.integers(400))] = 0
    return np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.2, 5, (400, 1)), word, 100


@nearest_words.case(
    "two words with one vector",
    hint="Two words have the same vector here. Each is the other's nearest, and neither is its own.",
    probe=neighbours_of_each,
)
def _(rng: Rng) -> Inputs:
    """Whichever way a sort breaks the tie, one of the two does not come first in its own ranking."""
    E, twins = rng.normal(size=(7, 3)), rng.permutation(7)[:2]
    E[twins] = 0, 2, 0
    return E, twins.tolist(), 3


nearest_words.mistake(
    "returned the word itself",
    "order[order != word][:k]",
    "order[:k]",
    hint="The first neighbour is the word itself, with a similarity of 1.",
)
nearest_words.mistake(
    "dropped the first hit",
    "order[order != word][:k]",
    "order[1 : k + 1]",
    hint="The best match was left out, but in a tie that need not be `word`. Leave it out by its id.",
)
nearest_words.mistake(
    "used the plain dot product",
    "unit @ unit[word]",
    "E @ E[word]",
    hint="Long vectors win whatever their direction: the lengths are not divided out.",
)
nearest_words.mistake(
    "took the least similar words",
    "argsort(-similarity)",
    "argsort(similarity)",
    hint="These are the least similar words. Unlike a distance, a similarity is best when large.",
)
nearest_words.mistake(
    "numbered the words after deleting one",
    code="""
    def nearest_words(E, word, k):
        others = np.delete(E, word, axis=0)
        similarity = others @ E[word] / np.linalg.norm(others, axis=1) / np.linalg.norm(E[word])
        ids = np.argsort(-similarity)[:k]
        return ids, similarity[ids]
    """,
    hint="The ids after `word` are one too small. "
    "They count the rows of an array that `word` was taken out of.",
)
nearest_words.mistake(
    "set the word's own similarity to 0",
    "order = np.argsort(-similarity)",
    "similarity[word] = 0\n    order = np.argsort(-similarity)",
    also=[("order[order != word]", "order")],
    hint="The word itself is among the neighbours, with a similarity of 0. A cosine can be lower than that.",
)
nearest_words.mistake(
    "normalized the columns",
    "axis=1",
    "axis=0",
    hint="The columns were scaled to length 1. A word's vector is a row.",
)
nearest_words.alternative(
    "ruling the word out first",
    code="""
    def nearest_words(E, word, k):
        lengths = np.sqrt((E**2).sum(axis=1))
        cosines = E @ E[word] / (lengths * lengths[word])
        cosines[word] = -np.inf
        best = cosines.argsort()[::-1][:k]
        return best, cosines[best]
    """,
)
