"""keras_text.ipynb: vectorizers, two classifiers, and an embedding's neighbours."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.keras_text import (
    before_and_after_retraining,
    compiled,
    neighbours_of_each,
    predictions,
    vectorized,
    with_more_padding,
)

WORDS = ["film", "dull", "warm", "not", "plot", "funny", "very", "cast", "slow", "story"]


def corpus(rng: Rng, max_tokens: int, size: int) -> Inputs:
    """More different words than places. The new sentences have capitals, repeats and an unknown word."""
    a, b, c, *rare = rng.permutation(WORDS).tolist()
    sentences = [f"{a} {b} {c}.", f"{a.title()} {b}, {a} {b}!", *[f"{c} {a}"] * 3, " ".join(rare)]
    return sentences, max_tokens, size, [f"{a.upper()} {b}! {a} zorblax {c} {b} {rare[0]}", c]


VECTORIZED = ["the vocabulary", "the output on new sentences"]
TOO_MANY = "The vocabulary holds every token that was seen, whatever `max_tokens` says."

multi_hot_vectorizer = Exercise("multi_hot_vectorizer", probe=vectorized, returns=VECTORIZED)


@multi_hot_vectorizer.case("words and pairs")
def _(rng: Rng) -> Inputs:
    return corpus(rng, 8, 2)


@multi_hot_vectorizer.case(
    "runs of up to three words", hint="Here `ngrams` is 3, so single words, pairs and triples are all tokens."
)
def _(rng: Rng) -> Inputs:
    return corpus(rng, 40, 3)  # room for every run


@multi_hot_vectorizer.case("single words", visible=False)
def _(rng: Rng) -> Inputs:
    return corpus(rng, 5, 1)


multi_hot_vectorizer.mistake(
    "counted the tokens", '"multi_hot"', '"count"', hint="A repeated token gives more than 1. Check the mode."
)
multi_hot_vectorizer.mistake(
    "ignored ngrams", "ngrams=ngrams", "ngrams=None", hint="The vocabulary holds single words only."
)
multi_hot_vectorizer.mistake(
    "took only the shortest and the longest runs",
    "ngrams=ngrams",
    "ngrams=(1, ngrams) if ngrams > 1 else 1",
    hint="With `ngrams=3`, the pairs are missing. Keras reads a tuple as a list of lengths, not as a range.",
)
multi_hot_vectorizer.mistake("ignored max_tokens", "max_tokens=max_tokens", "max_tokens=None", hint=TOO_MANY)
multi_hot_vectorizer.mistake(
    "returned the result of adapt",
    "layer.adapt(sentences)",
    "layer = layer.adapt(sentences)",
    hint="The function must return the layer. `adapt` itself returns `None`.",
)
multi_hot_vectorizer.mistake(
    "took only the longest runs",
    "ngrams=ngrams",
    "ngrams=(ngrams,)",
    hint="The vocabulary holds only runs of exactly `ngrams` words. "
    "Keras reads a tuple as the only lengths to take.",
)
multi_hot_vectorizer.mistake(
    "left the output mode at its default",
    ' output_mode="multi_hot",',
    "",
    hint="The layer gives a sequence of ids, which is its default. Check the mode.",
)
multi_hot_vectorizer.mistake(
    "padded the vectors to max_tokens",
    "ngrams=ngrams",
    "ngrams=ngrams, pad_to_max_tokens=True",
    hint="The vectors are `max_tokens` wide even when the vocabulary is smaller. "
    "They should have one entry per token.",
)
multi_hot_vectorizer.mistake(
    "dropped repeated sentences",
    "adapt(sentences)",
    "adapt(sorted(set(sentences)))",
    hint="A sentence that occurs several times was counted once, which changes the commonest tokens.",
)
multi_hot_vectorizer.alternative("listing the lengths", "ngrams=ngrams", "ngrams=tuple(range(1, ngrams + 1))")

sequence_vectorizer = Exercise("sequence_vectorizer", probe=vectorized, returns=VECTORIZED)


@sequence_vectorizer.case("a long sentence is cut")
def _(rng: Rng) -> Inputs:
    """One common word occurs only past the cut."""
    sentences, *rest = corpus(rng, 6, 5)
    return [*sentences, f"{sentences[-1]} ending ending ending"], *rest


@sequence_vectorizer.case("every sentence is padded", visible=False)
def _(rng: Rng) -> Inputs:
    return corpus(rng, 9, 11)


sequence_vectorizer.mistake(
    "ignored the length",
    "output_sequence_length=length",
    "output_sequence_length=None",
    hint="The rows are as long as the longest sentence of the batch, whatever `length` says.",
)
sequence_vectorizer.mistake("ignored max_tokens", "max_tokens=max_tokens", "max_tokens=None", hint=TOO_MANY)
sequence_vectorizer.mistake(
    "made room for the special tokens",
    "max_tokens=max_tokens",
    "max_tokens=max_tokens + 2",
    hint="The vocabulary is two entries too long. Keras's limit includes the special tokens already.",
)
sequence_vectorizer.mistake(
    "switched the standardization off",
    "output_sequence_length=length",
    "output_sequence_length=length, standardize=None",
    hint="Capitals and punctuation make tokens of their own. "
    "The layer's default standardization is the one to use.",
)
sequence_vectorizer.mistake(
    "swapped max_tokens and the length",
    "max_tokens=max_tokens, output_sequence_length=length",
    "max_tokens=length, output_sequence_length=max_tokens",
    hint="The two sizes have changed places. "
    "One limits the vocabulary, and the other is the length of a row.",
)
sequence_vectorizer.mistake(
    "adapted to the cut sentences",
    "adapt(sentences)",
    'adapt([" ".join(each.split()[:length]) for each in sentences])',
    hint="Words late in a sentence were not counted. The vocabulary comes from the whole sentences.",
)
sequence_vectorizer.alternative("adapting to a tensor", "adapt(sentences)", "adapt(tf.constant(sentences))")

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
    return (13, 4, 5, rng.uniform(0.02, 0.09)), ids(rng, [2] * 12, 13), np.arange(12) % 2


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

end_to_end = Exercise(
    "end_to_end", probe=before_and_after_retraining, returns=["the outputs", "the outputs after retraining"]
)


@end_to_end.case("three sentences")
def _(rng: Rng) -> Inputs:
    return (
        rng.permutation(WORDS)[:7].tolist(),
        5,
        ["Not very funny.", "A warm story", "Slow plot, dull cast!"],
    )


@end_to_end.case("one sentence", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.permutation(WORDS).tolist(), 3, ["Funny film, very warm"]


end_to_end.mistake(
    "added a softmax",
    "vectorizer, model])",
    "vectorizer, model, keras.layers.Softmax()])",
    hint="The outputs went through one more layer. They should be those of `model` as they are.",
)
end_to_end.mistake(
    "left out the vectorizer",
    'keras.Sequential([keras.Input((), dtype="string"), vectorizer, model])',
    "model",
    hint="The strings reach a layer that expects numbers. Check the input's dtype, and what comes first.",
)
end_to_end.mistake(
    "left the input's dtype at its default",
    ', dtype="string"',
    "",
    hint="Keras converts what it is given to the dtype of the `Input`, before the vectorizer sees it.",
)
end_to_end.mistake(
    "joined a copy of the model",
    "    return keras.Sequential(",
    "    weights, model = model.get_weights(), keras.models.clone_model(model)\n"
    "    model.set_weights(weights)\n    return keras.Sequential(",
    hint="The result holds a copy of `model`, so further training would not reach it.",
)
end_to_end.alternative("with no Input", 'keras.Input((), dtype="string"), ', "")
end_to_end.alternative(
    "functional",
    code="""
    def end_to_end(vectorizer, model):
        strings = keras.Input(shape=(), dtype="string")
        return keras.Model(strings, model(vectorizer(strings)))
    """,
)
