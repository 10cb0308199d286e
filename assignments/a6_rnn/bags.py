"""text.ipynb: vectors for documents, and the classifier on top of them."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

one_hot = Exercise("one_hot", loop_free=("T", "V"))
one_hot.memory(500_000, T=5, V=1000)  # an identity matrix takes 1 MB even as booleans


@one_hot.case("repeated ids")
def _(rng: Rng, T: int = 7, V: int = 4) -> Inputs:
    return rng.integers(V, size=T), V


@one_hot.case(
    "the largest ids do not occur",
    hint="The largest ids are missing here, and the result still has V columns.",
)
def _(rng: Rng) -> Inputs:
    return rng.permutation(11)[:3], 13


one_hot.mistake(
    "set whole columns",
    "np.arange(len(ids)), ids",
    ":, ids",
    hint="Every row has a 1 for every id. Each id must be paired with its own row.",
)
one_hot.mistake(
    "took the width from the largest id",
    "(len(ids), V)",
    "(len(ids), ids.max() + 1)",
    hint="The vectors need V entries, whichever ids happen to occur.",
)
one_hot.mistake(
    "built an identity matrix",
    "return vectors",
    "return np.eye(V)[ids]",
    hint="No array need be larger than the (T, V) result. "
    "If you build a (V, V) matrix, such as `np.eye(V)`, only T of its rows are needed.",
)
one_hot.alternative("by comparison", "return vectors", "return (ids[:, None] == np.arange(V)).astype(int)")

bag_of_words = Exercise("bag_of_words")


@bag_of_words.case("repeated and unknown tokens")
def _(rng: Rng) -> Inputs:
    return [[0, *rng.integers(5, size=length).tolist()] for length in (8, 2, 5)], 7


@bag_of_words.case("an empty document", hint="One document is empty here, and gets a row of zeros.")
def _(rng: Rng) -> Inputs:
    return [rng.integers(4, size=6).tolist(), [], [3]], 4


@bag_of_words.case("one long document", hint="One token occurs over 255 times here.")
def _(rng: Rng) -> Inputs:
    return [rng.integers(12, size=60).tolist() + [5] * 260], 12


bag_of_words.mistake(
    "counted a repeated token once",
    "row[index] += 1",
    "row[index] = 1",
    hint="No count is above 1, though every repeat should add to it. "
    "If you use `+=` with a list of indices, it touches each entry once.",
)
bag_of_words.mistake(
    "left out the unknown tokens",
    "+= 1",
    "+= index > 0",
    hint="Column 0 is empty. Unknown tokens are counted like any others.",
)
bag_of_words.mistake(
    "counted in eight bits",
    "np.float32",
    "np.uint8",
    hint="A count starts again from 0 after 255: the dtype is too small for it.",
)
bag_of_words.alternative(
    "with bincount",
    code="""
    def bag_of_words(documents, V):
        return np.array([np.bincount(np.array(ids, dtype=int), minlength=V) for ids in documents])
    """,
)


def some_counts(rng: Rng, N: int, V: int) -> np.ndarray:
    """Token 0 is in every document, and each other token in some but not all."""
    present = rng.permuted(np.arange(N)[:, None] < np.append(N, rng.integers(1, N, V - 1)), axis=0)
    return present * rng.integers(2, 5, size=(N, V)).astype(float)


# Students' counts may be integers or float32, so their results are held to single precision.
inverse_document_frequency = Exercise(
    "inverse_document_frequency", loop_free=("N", "V"), returns=["idf"], tol=1e-5
)


@inverse_document_frequency.case("every token occurs")
def _(rng: Rng, N: int = 9, V: int = 6) -> Inputs:
    return (some_counts(rng, N, V),)


@inverse_document_frequency.case(
    "a token in no document", hint="One token is in no document here, and gets an idf of 0."
)
def _(rng: Rng) -> Inputs:
    return (some_counts(rng, 5, 8) * (np.arange(8) != rng.integers(1, 8)),)


@inverse_document_frequency.case("integer counts, and tokens that occur once", visible=False)
def _(rng: Rng) -> Inputs:
    return (np.hstack([some_counts(rng, 7, 3) - 1, np.eye(7)]).clip(0).astype(int),)


inverse_document_frequency.mistake(
    "left out the logarithm", "np.log(", "(", hint="This is N / df itself. Compare it with the formula."
)
inverse_document_frequency.mistake(
    "counted occurrences instead of documents",
    "np.count_nonzero(counts, axis=0)",
    "counts.sum(axis=0)",
    hint="A document adds 1 to a token's df, however often it holds that token.",
)
inverse_document_frequency.mistake(
    "divided by a df of zero",
    "np.where(df > 0, df, len(counts))",
    "df",
    hint="A token that is in no document got an infinite idf.",
)
inverse_document_frequency.mistake(
    "added 1 to df",
    "np.where(df > 0, df, len(counts))",
    "(df + 1)",
    hint="Adding 1 to df avoids the division by zero, but changes every other token's idf too.",
)
inverse_document_frequency.mistake(
    "gave an absent token the largest idf",
    "df, len(counts))",
    "df, 1)",
    hint="A token that is in no document was treated as if it were in one. The text gives it another value.",
)
inverse_document_frequency.alternative(
    "from the share of documents",
    code="""
    def inverse_document_frequency(counts):
        share = (counts > 0).mean(axis=0, dtype=np.float32)
        return -np.log(share, where=share > 0, out=np.zeros_like(share))
    """,
)

tfidf = Exercise("tfidf", loop_free=("N", "V"), keeps_inputs=True, tol=1e-5)


@tfidf.case("ordinary documents")
def _(rng: Rng, N: int = 4, V: int = 7) -> Inputs:
    return some_counts(rng, N, V), rng.uniform(0.5, 4, V)


@tfidf.case("rows that come to zero", hint="Some weighted rows are all zeros here, and must stay so.")
def _(rng: Rng) -> Inputs:
    counts = np.vstack([some_counts(rng, 3, 6), np.zeros(6), 2 * np.eye(6)[0]])
    return counts, np.append(0, rng.uniform(0.5, 4, 5))


@tfidf.case("integer counts, and small idfs", hint="The counts are integers here, and every idf is tiny.")
def _(rng: Rng) -> Inputs:
    return some_counts(rng, 6, 4).astype(int), rng.uniform(1e-6, 1e-5, 4)


tfidf.mistake(
    "normalized before weighting",
    "norm(weighted,",
    "norm(counts,",
    hint="The rows do not have length 1: the length was taken before the idf was applied.",
)
tfidf.mistake(
    "divided by the row's sum",
    "weighted, axis=1",
    "weighted, 1, axis=1",
    hint="The rows add up to 1. It is their L2 length that should be 1.",
)
tfidf.mistake(
    "normalized the columns",
    "axis=1",
    "axis=0",
    hint="Each token's column has length 1, where each document's row should.",
)
tfidf.mistake(
    "divided a zero row by zero",
    "np.where(lengths > 0, lengths, 1)",
    "lengths",
    hint="A row of zeros has length 0, and 0 / 0 is NaN.",
)
tfidf.mistake(
    "added an eps",
    "np.where(lengths > 0, lengths, 1)",
    "(lengths + 1e-8)",
    hint="Rows with tiny weights come out a little shorter than 1, as they do when an eps is added.",
)
tfidf.alternative(
    "with a mask, in single precision",
    code="""
    def tfidf(counts, idf):
        out = (counts * idf).astype(np.float32)
        used = out.any(axis=1)
        out[used] /= np.sqrt((out[used] ** 2).sum(axis=1))[:, None]
        return out
    """,
)

train_classifier = Exercise("train_classifier", loop_free=("N", "V"), returns=["W", "b"], tol=1e-5)


def problem(rng: Rng, N: int, V: int, cuts: list[int], lr: float) -> Inputs:
    return rng.random((N, V)), rng.permutation(np.arange(N) % 2), np.split(rng.permutation(N), cuts), lr


@train_classifier.case("three batches")
def _(rng: Rng, N: int = 15, V: int = 6) -> Inputs:
    return problem(rng, N, V, [3, 8], 0.7)


@train_classifier.case("one batch")
def _(rng: Rng) -> Inputs:
    return problem(rng, 7, 4, [], 2.0)


@train_classifier.case("rows used again, and a batch of one", visible=False)
def _(rng: Rng) -> Inputs:
    X, y, batches, lr = problem(rng, 9, 5, [1, 4], 0.4)
    return X, y, batches * 2, lr


@train_classifier.case("only negative examples", hint="Every label is 0 here. There are still two classes.")
def _(rng: Rng) -> Inputs:
    X, y, *rest = problem(rng, 5, 3, [2], 0.9)
    return X, 0 * y, *rest


train_classifier.mistake(
    "never updated the bias",
    "b -= lr * dscores.sum(axis=0)",
    "pass",
    hint="`b` is still at its starting value.",
)
train_classifier.mistake(
    "averaged the bias's gradient a second time",
    "dscores.sum(",
    "dscores.mean(",
    hint="`b` moves too little. `dscores` is divided by the batch size already.",
)
train_classifier.mistake(
    "climbed the gradient",
    "W -= lr",
    "W += lr",
    also=[("b -= lr", "b += lr")],
    hint="The steps go uphill: the gradient points to where the loss grows.",
)
train_classifier.mistake(
    "averaged both gradients a second time",
    "(rows.T @ dscores)",
    "(rows.T @ dscores) / len(batch)",
    also=[("dscores.sum(", "dscores.mean(")],
    hint="The steps are too small. `dscores` is divided by the batch size already.",
)
train_classifier.mistake(
    "counted the classes in y",
    "(X.shape[1], 2)",
    "(X.shape[1], y.max() + 1)",
    also=[("np.zeros(2,", "np.zeros(y.max() + 1,")],
    hint="The number of classes was read from the labels. It is 2, even if only one of them occurs.",
)
train_classifier.alternative(
    "with the bias trick",
    code="""
    def train_classifier(X, y, batches, lr):
        W = np.zeros((X.shape[1] + 1, 2))
        for batch in batches:
            rows = np.c_[X[batch], np.ones(len(batch))]
            W = W - lr * rows.T @ softmax_loss(rows @ W, y[batch])[1]
        return W[:-1], W[-1]
    """,
)

positive_probability = Exercise("positive_probability", tol=1e-5)
STEMS = ["film", "charm", "dull", "story", "not", "cliche", "joke"]


def model(rng: Rng) -> Inputs:
    vocabulary = {token: index for index, token in enumerate(["<unk>", *rng.permutation(STEMS).tolist()])}
    return vocabulary, rng.uniform(0.5, 4, 8), rng.normal(size=(8, 2)), 0.5 * rng.normal(size=2)


@positive_probability.case("three sentences")
def _(rng: Rng) -> Inputs:
    return ["Charming stories, charming film!", "Not a dull joke.", "Clichés and jokes"], *model(rng)


@positive_probability.case("one sentence", visible=False)
def _(rng: Rng) -> Inputs:
    return ["Dull films, DULL jokes, no story"], *model(rng)


@positive_probability.case(
    "no known word, and no word at all",
    hint="A sentence can have no known token, or none at all, and still gets a probability.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return ["Quite unheard of", "..."], *model(rng)


positive_probability.mistake(
    "fitted the idf to the new sentences",
    "len(vocabulary)), idf)",
    "len(vocabulary)), inverse_document_frequency(bag_of_words(documents, len(idf))))",
    hint="The idf was computed afresh from these sentences. The weights were trained with another.",
)
positive_probability.mistake(
    "skipped TF-IDF",
    "tfidf(bag_of_words(documents, len(vocabulary)), idf)",
    "bag_of_words(documents, len(vocabulary))",
    hint="These are the probabilities for raw counts. Which vectors was the classifier trained on?",
)
positive_probability.mistake(
    "returned the probability of class 0",
    "[:, 1]",
    "[:, 0]",
    hint="This is the probability of the other class.",
)
positive_probability.mistake(
    "returned log-probabilities", "np.exp(", "(", hint="These are the logarithms of the probabilities."
)
positive_probability.mistake(
    "took the sigmoid of one logit",
    "np.exp(log_softmax(X @ W + b))[:, 1]",
    "1 / (1 + np.exp(-(X @ W + b)[:, 1]))",
    hint="This is the sigmoid of class 1's logit alone. "
    "The model was trained with a softmax, in which both logits count.",
)
positive_probability.alternative(
    "as a sigmoid",
    "np.exp(log_softmax(X @ W + b))[:, 1]",
    "1 / (1 + np.exp((X @ W + b) @ [1, -1]))",
)
