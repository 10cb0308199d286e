"""knn.ipynb: from distances to labels, and measuring the result."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.neighbours import predict_with_largest_gap, predict_with_uphill_gap

nearest = Exercise("nearest", loop_free=("M", "N"), dtype="kind")


@nearest.case("distinct distances")
def _(rng: Rng, M: int = 5, N: int = 9) -> Inputs:
    return rng.random((M, N)), 3


@nearest.case(
    "equal distances",
    hint="Many distances are equal here. "
    "The k nearest come in order, and among equals the smaller index is first.",
)
def _(rng: Rng) -> Inputs:
    return rng.integers(4, size=(3, 60)).astype(float), 20


@nearest.case("hundreds of neighbours", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((2, 2000)), 700  # on some CPUs, `np.argpartition` sorts a short row in full


@nearest.case("one neighbour", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((6, 4)), 1


@nearest.case("every point is a neighbour", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.random((2, 7)), 7


nearest.mistake(
    "took the farthest points",
    "np.argsort(dists",
    "np.argsort(-dists",
    hint="These are the k largest distances of each row.",
)
nearest.mistake(
    "returned distances instead of indices",
    "np.argsort",
    "np.sort",
    hint="These are the k smallest distances themselves. The result should hold their indices, as integers.",
)
nearest.mistake(
    "used an unstable sort",
    ', kind="stable"',
    "",
    hint="Equal distances are out of order. Only a stable sort keeps them as it found them.",
)
nearest.mistake(
    "skipped the nearest point",
    "[:, :k]",
    "[:, 1 : k + 1]",
    hint="The nearest point is skipped. "
    "A query is not among the stored points, so there is nothing to leave out.",
)
nearest.alternative(
    "setting the far points aside before the sort",
    "np.argsort(dists",
    "np.argsort(np.where(dists <= np.partition(dists, k - 1)[:, [k - 1]], dists, np.inf)",
)
nearest.alternative(
    "with lexsort",
    'np.argsort(dists, axis=1, kind="stable")',
    "np.lexsort((np.indices(dists.shape)[1], dists))",
)

TIES = "Some votes are tied here. A tie goes to the label with the smaller value."
majority_vote = Exercise("majority_vote", loop_free=("M",), dtype="kind")


@majority_vote.case("five voters")
def _(rng: Rng, M: int = 30) -> Inputs:
    return (rng.integers(2, size=(M, 5)) * rng.integers(1, 10, size=(M, 1)),)


@majority_vote.case("tied votes", hint=TIES)
def _(rng: Rng) -> Inputs:
    return (np.array([rng.permutation(np.repeat(rng.permutation(8)[:3], [2, 2, 1])) for _ in range(24)]),)


@majority_vote.case("tied votes among labels up to 40", hint=TIES)
def _(rng: Rng) -> Inputs:
    # A set of small integers happens to come out sorted. One that holds 8 or more need not.
    return (np.array([rng.permutation(np.repeat(rng.permutation(41)[:3], [2, 2, 1])) for _ in range(40)]),)


@majority_vote.case("over a thousand classes", visible=False)
def _(rng: Rng) -> Inputs:
    labels = rng.integers(1200, size=(30, 3))
    labels[:, 2] = labels[np.arange(30), rng.integers(2, size=30)]
    labels[0] = 1199
    return (labels,)


@majority_vote.case("more than ten classes")
def _(rng: Rng) -> Inputs:
    return (rng.integers(2, size=(12, 7)) + rng.integers(11, 15, size=(12, 1)),)


@majority_vote.case("one voter", visible=False)
def _(rng: Rng) -> Inputs:
    return (rng.integers(6, size=(9, 1)),)


majority_vote.mistake(
    "assumed ten classes", "labels.max() + 1", "10", hint="Votes for labels above 9 are not being counted."
)
majority_vote.mistake(
    "left out the largest label",
    "labels.max() + 1",
    "labels.max()",
    hint="The largest label never wins. How many classes are there, if labels start at 0?",
)
majority_vote.mistake(
    "gave ties to the larger label",
    "votes.argmax(axis=1)",
    "K - 1 - votes[:, ::-1].argmax(axis=1)",
    hint="A tie went to the larger label.",
)
majority_vote.mistake(
    "gave ties to the nearer neighbour",
    code="""
    def majority_vote(labels):
        support = (labels[:, :, None] == labels[:, None, :]).sum(axis=2)
        return labels[np.arange(len(labels)), support.argmax(axis=1)]
    """,
    hint="A tie went to the label that comes first in the row. The rule looks at the labels' values.",
)
majority_vote.mistake(
    "left ties to the order of a set",
    code="""
    def majority_vote(labels):
        return np.array([max(set(row), key=row.count) for row in labels.tolist()])
    """,
    hint="A tie went to the label that a `set` gave first. Sets have no order, though some look sorted.",
)
majority_vote.mistake(
    "returned a position among the labels that occur",
    "np.arange(K)",
    "np.unique(labels)",
    hint="These are positions in the sorted list of the labels that occur, not the labels themselves.",
)
majority_vote.mistake(
    "returned the winner's count",
    "votes.argmax(",
    "votes.max(",
    hint="These are the winners' numbers of votes, not their labels.",
)
majority_vote.mistake(
    "took the median for the commonest label",
    "votes.argmax(axis=1)",
    "np.median(labels, axis=1).astype(int)",
    hint="This is the middle label of each row. "
    "Labels are names, so the middle one need not be the commonest.",
)
majority_vote.alternative(
    "with a loop over the classes",
    "(labels[:, :, None] == np.arange(K)).sum(axis=1)",
    "np.stack([(labels == c).sum(axis=1) for c in range(K)], axis=1)",
)

predict = Exercise("predict", loop_free=("M", "N"), probe=predict_with_largest_gap)


@predict.case("five neighbours")
def _(rng: Rng, N: int = 30, M: int = 21, D: int = 4) -> Inputs:
    return rng.normal(size=(N, D)), rng.permutation(np.arange(N) % 4), rng.normal(size=(M, D)), 5


@predict.case(
    "a distance that is not symmetric",
    probe=predict_with_uphill_gap,
    hint="Here the distance from a to b is not that from b to a. The queries are its first argument.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(14, 6)), rng.permutation(14) % 4, rng.normal(size=(25, 6)), 5


@predict.case(
    "equal distances and tied votes",
    hint="Many distances are equal here, and many votes tied. The rules are those of the last two exercises.",
)
def _(rng: Rng) -> Inputs:
    X_train, X = rng.integers(4, size=(2, 60, 3)).astype(float)
    return X_train[:50], rng.integers(13, size=50), X, 4


@predict.case("one neighbour, and a hundred classes")
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(150, 3)), rng.permutation(150) % 100, rng.normal(size=(30, 3)), 1


predict.mistake(
    "ignored the distance argument",
    "distance(X, X_train)",
    "np.linalg.norm(X[:, None] - X_train, axis=2)",
    hint="These are the predictions under L2, but the check passed in another distance function.",
)
predict.mistake(
    "voted on indices instead of labels",
    "y_train[nearest(dists, k)]",
    "nearest(dists, k)",
    hint="The vote is over positions in the training set. Something has to turn those into classes.",
)
predict.mistake(
    "looked up the labels after the vote",
    "majority_vote(y_train[nearest(dists, k)])",
    "y_train[majority_vote(nearest(dists, k))]",
    hint="Each query gets the label of its neighbour with the smallest index. "
    "Indices never repeat, so a vote among them is always a tie.",
)
predict.mistake(
    "passed the training points as the queries",
    "distance(X, X_train)",
    "distance(X_train, X)",
    hint="`distance` gives a row for each point of its first argument. Which points need a prediction?",
)
predict.mistake(
    "found the neighbours with an unstable sort",
    "nearest(dists, k)",
    "np.argsort(dists)[:, :k]",
    hint="Among equal distances, other neighbours were chosen than those with the smallest indices.",
)
predict.mistake(
    "transposed the distances to the queries",
    "distance(X, X_train)",
    "distance(X_train, X).T",
    hint="These predictions use the distances from the training points to the queries, not the reverse.",
)
predict.alternative(
    "with take", "y_train[nearest(dists, k)]", 'np.take(y_train, dists.argsort(kind="stable")[:, :k])'
)

accuracy = Exercise("accuracy", loop_free=("N",))


@accuracy.case("some right")
def _(rng: Rng, N: int = 23) -> Inputs:
    y = rng.integers(5, size=N)
    return y, y + (rng.permutation(N) < rng.integers(2, 10))


@accuracy.case("a longer list", visible=False)
def _(rng: Rng) -> Inputs:
    return 40 * rng.integers(3, size=301), 40 * rng.integers(3, size=301)


accuracy.mistake("counted instead of averaging", "np.mean", "np.sum", hint="This is a count, not a fraction.")
accuracy.mistake("gave a percentage", "float(", "100 * float(", hint="Accuracy here runs from 0 to 1.")
accuracy.alternative(
    "by counting", "np.mean(y_true == y_pred)", "1 - np.count_nonzero(y_true - y_pred) / len(y_true)"
)

confusion_matrix = Exercise("confusion_matrix", loop_free=("N",))


@confusion_matrix.case("repeated pairs")
def _(rng: Rng, N: int = 60, K: int = 4) -> Inputs:
    return rng.permutation(np.arange(N) % K), rng.integers(K, size=N), K


@confusion_matrix.case(
    "classes that never occur", hint="The matrix has K rows and K columns, whichever labels happen to occur."
)
def _(rng: Rng) -> Inputs:
    """Each side lacks classes below, between and above those that it has."""
    return rng.permutation(np.resize([1, 2, 5], 20)), rng.permutation(np.resize([2, 3, 5, 6], 20)), 8


@confusion_matrix.case("many classes", visible=False)
def _(rng: Rng) -> Inputs:
    y_true, y_pred = rng.integers(13, size=(2, 700))
    y_true[:300] = y_pred[:300] = rng.integers(13)  # more than a byte can count
    return y_true, y_pred, 13


@confusion_matrix.case("a hundred classes", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.integers(100, size=900), rng.integers(100, size=900), 100


confusion_matrix.mistake(
    "counted a repeated pair once",
    "np.add.at(counts, (y_true, y_pred), 1)",
    "counts[y_true, y_pred] += 1",
    hint="No entry is above 1, so a repeated pair counts once. "
    "With index arrays, `=` and `+=` touch each entry only once.",
)
confusion_matrix.mistake(
    "swapped rows and columns",
    "(y_true, y_pred), 1",
    "(y_pred, y_true), 1",
    hint="Rows are for the true class, and columns for the prediction.",
)
confusion_matrix.mistake(
    "let bincount choose its length",
    code="""
    def confusion_matrix(y_true, y_pred, K):
        return np.bincount(y_true * K + y_pred).reshape(K, K)
    """,
    hint="The counts may stop at the last pair that occurs. `np.bincount` can be told a least length.",
)
confusion_matrix.mistake(
    "counted in bytes", "dtype=int", "dtype=np.uint8", hint="A count above 255 has wrapped round."
)
confusion_matrix.mistake(
    "took the classes that occur for the first ones",
    "return counts",
    "counts[len(np.unique(y_true)) :] = 0\n    return counts",
    hint="The rows of the higher classes are empty, though they have examples. "
    "When a class is absent, a label can be larger than the number of classes that occur.",
)
confusion_matrix.alternative(
    "with bincount",
    code="""
    def confusion_matrix(y_true, y_pred, K):
        return np.bincount(y_true * K + y_pred, minlength=K * K).reshape(K, K)
    """,
)
confusion_matrix.alternative(
    "as a product of one-hot matrices",
    code="""
    def confusion_matrix(y_true, y_pred, K):
        return np.eye(K)[y_true].T @ np.eye(K)[y_pred]
    """,
)
