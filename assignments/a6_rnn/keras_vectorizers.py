"""keras_text.ipynb: the layers that read raw text, and a model that begins with one."""

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.keras_text import before_and_after_retraining, vectorized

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
    hint="The vocabulary is what you would get if a repeated sentence counted once. "
    "Every one of `sentences` counts towards the commonest tokens.",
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
