"""many_labels.ipynb: logistic losses and the hierarchical softmax."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

LARGE = (
    "These scores are in the thousands, of either sign. "
    "There `np.exp` gives infinity or 0, and neither has a finite log."
)
LOSS = ["the loss", "dscores"]
NOT_AVERAGED = "The loss is a mean over the batch, so its gradient is one too."
UNDERFLOW = "A probability was rounded to 0 before its log was taken. Stay with log-probabilities."


def far_out(rng: Rng, *shape: int) -> np.ndarray:
    """Scores in the thousands, of alternating sign."""
    return rng.uniform(1000, 3000, shape) * np.resize([1, -1], shape)


log_sigmoid = Exercise("log_sigmoid", loop_free=("N",))


@log_sigmoid.case("ordinary scores")
def _(rng: Rng, N: int = 9) -> Inputs:
    return (3 * rng.normal(size=N),)


@log_sigmoid.case("scores in the thousands", hint=f"{LARGE} The result has no floor: it falls with z.")
def _(rng: Rng) -> Inputs:
    return (far_out(rng, 2, 5),)


@log_sigmoid.case("three axes, and a score of zero")
def _(rng: Rng) -> Inputs:
    z = 10 * rng.normal(size=(2, 3, 4))
    z[0, 1, 2] = 0
    return (z,)


STABLE = "np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))"
log_sigmoid.mistake(
    "let the exponential overflow",
    STABLE,
    "-np.log1p(np.exp(-z))",
    hint="For a very negative z the exponential overflows. The other form of the formula is safe there.",
)
log_sigmoid.mistake(
    "added a small number inside the log",
    STABLE,
    "np.log(1 / (1 + np.exp(-z)) + 1e-12)",
    hint="The result stops at a floor, as with a small number or a clip inside the log. "
    "It should go on falling with z.",
)
log_sigmoid.mistake(
    "lost the term for negative scores",
    "np.minimum(z, 0) - ",
    "-",
    hint="A score and its negative give the same result. Compare the two forms of the formula again.",
)
log_sigmoid.mistake(
    "chose between the two forms by multiplying",
    STABLE,
    "(z <= 0) * (z - np.log1p(np.exp(z))) - (z > 0) * np.log1p(np.exp(-z))",
    hint="The form that is not wanted still overflows, and 0 times infinity is NaN.",
)
log_sigmoid.mistake(
    "clipped the scores",
    STABLE,
    "-np.log1p(np.exp(-np.clip(z, -500, 500)))",
    hint="Clipping puts a floor under the result, which should go on falling with z.",
)
log_sigmoid.alternative("with logaddexp", STABLE, "-np.logaddexp(0, -z)")
log_sigmoid.alternative(
    "with where", STABLE, "np.where(z > 0, -np.log(1 + np.exp(-z)), z - np.log(1 + np.exp(z)))"
)

binary_logistic_loss = Exercise("binary_logistic_loss", loop_free=("N",), returns=LOSS)


@binary_logistic_loss.case("ordinary scores")
def _(rng: Rng, N: int = 9) -> Inputs:
    return 2 * rng.normal(size=N), rng.permutation(N) % 2


@binary_logistic_loss.case("scores in the thousands", hint=LARGE)
def _(rng: Rng) -> Inputs:
    return far_out(rng, 8), np.arange(8) // 2 % 2


@binary_logistic_loss.case("a single negative example", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=1), np.zeros(1, dtype=int)


@binary_logistic_loss.case("mostly positive examples", visible=False)
def _(rng: Rng) -> Inputs:
    return 4 * rng.normal(size=13), np.minimum(rng.permutation(13) // 3, 1)


binary_logistic_loss.mistake("did not average the gradient", "dscores / len(y)", "dscores", hint=NOT_AVERAGED)
binary_logistic_loss.mistake(
    "left out the negative examples",
    " + (1 - y) * log_sigmoid(-scores)",
    "",
    hint="Examples with the label 0 add nothing to this loss. They have a probability too.",
)
binary_logistic_loss.mistake(
    "took the log of an underflowed probability",
    "log_sigmoid(-scores)",
    "np.log(1 - np.exp(log_sigmoid(scores)))",
    hint=UNDERFLOW,
)
binary_logistic_loss.mistake(
    "took the log of 1 - p as 1 minus the log of p",
    "log_sigmoid(-scores)",
    "(1 - log_sigmoid(scores))",
    hint="It is the two probabilities that add up to 1, not their logs.",
)
binary_logistic_loss.mistake(
    "took the labels for -1 and +1",
    code="""
    def binary_logistic_loss(scores, y):
        return -log_sigmoid(y * scores).mean(), -y * np.exp(log_sigmoid(-y * scores)) / len(y)
    """,
    hint="An example with the label 0 costs log 2, whatever its score. "
    "That formula is for labels of -1 and +1.",
)
binary_logistic_loss.alternative(
    "with labels of either sign",
    code="""
    def binary_logistic_loss(scores, y):
        sign = 2 * y - 1
        return np.logaddexp(0, -sign * scores).mean(), -sign / (1 + np.exp(sign * scores)) / y.size
    """,
)

multilabel_loss = Exercise("multilabel_loss", loop_free=("N", "K"), returns=LOSS)


@multilabel_loss.case("any number of labels")
def _(rng: Rng, N: int = 7, K: int = 4) -> Inputs:
    Y = rng.integers(2, size=(N, K))
    Y[0], Y[1] = 0, 1
    return 2 * rng.normal(size=(N, K)), Y


@multilabel_loss.case("scores in the thousands", hint=LARGE)
def _(rng: Rng) -> Inputs:
    return far_out(rng, 3, 5), np.resize([0, 0, 1, 1], (3, 5))


@multilabel_loss.case("one example with many labels", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(1, 14)), rng.permutation(14)[None] % 2


multilabel_loss.mistake(
    "averaged over the labels too",
    "K * loss, K * dscores",
    "loss, dscores",
    hint="Both results are K times too small. The mean is over the examples; over the labels it is a sum.",
)
multilabel_loss.mistake(
    "scaled the loss and its gradient differently",
    "K * dscores",
    "dscores",
    hint="The loss is right, but dscores is the gradient of a mean over all N * K entries.",
)
multilabel_loss.mistake("did not average the gradient", "K * dscores", "N * K * dscores", hint=NOT_AVERAGED)
multilabel_loss.mistake(
    "left out the absent labels",
    "K * loss",
    "-np.sum(Y * log_sigmoid(scores)) / N",
    hint="Only the labels that are present add to this loss. Each absent one is a prediction too.",
)
multilabel_loss.alternative(
    "from the formula",
    code="""
    def multilabel_loss(scores, Y):
        losses = np.logaddexp(0, scores) - Y * scores
        return losses.sum(axis=1).mean(), ((1 + np.tanh(scores / 2)) / 2 - Y) / len(Y)
    """,
)


def tree(rng: Rng, K: int, balanced: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return `(nodes, turns)` for K classes. Unless it is balanced, the root's right child is a leaf."""
    paths: list[list[tuple[int, int]]] = [[(0, 1)], [(0, -1)]]
    for node in range(1, K - 1):
        path = paths.pop(0 if balanced else int(rng.integers(1, len(paths))))
        paths += [[*path, (node, 1)], [*path, (node, -1)]]
    table = np.zeros((K, max(map(len, paths)), 2), dtype=int)
    for label, path in zip(rng.permutation(K), paths, strict=True):
        table[label, : len(path)] = path
    return table[..., 0], table[..., 1]


def tree_exercise(name: str, returns: list[str], labelled: bool) -> Exercise:
    exercise = Exercise(name, loop_free=("N", "K"), returns=returns)

    def inputs(rng: Rng, scores: np.ndarray, balanced: bool = False) -> Inputs:
        N, K = len(scores), scores.shape[1] + 1
        labels = [rng.permutation(N) % K] if labelled else []
        return scores, *labels, *tree(rng, K, balanced)

    # Balanced, so that growing K hardly deepens the tree: a loop over the depth is allowed.
    @exercise.case("a balanced tree")
    def _(rng: Rng, N: int = 11, K: int = 8) -> Inputs:
        return inputs(rng, 2 * rng.normal(size=(N, K - 1)), balanced=True)

    @exercise.case(
        "paths of different lengths",
        hint="This tree has padding. A turn of 0 is no step at all, though it names node 0.",
    )
    def _(rng: Rng) -> Inputs:
        return inputs(rng, 2 * rng.normal(size=(9, 5)))

    @exercise.case("scores in the thousands", hint=LARGE)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, far_out(rng, 6, 3), balanced=True)

    @exercise.case(
        "scores of exactly 0",
        hint="Some of these scores are 0, as they are when training starts. Such a step is still a step.",
    )
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(5, 3)) * (np.arange(5) % 2)[:, None], balanced=True)

    @exercise.case("more than ten classes", visible=False)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(15, 12)))

    @exercise.case("two classes", visible=False)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(3, 1)))

    return exercise


PADDING = "Short paths are treated as if they went on. A padded step is no choice at all, not an even one."
ZERO_SCORE = "A step whose score is 0 is left out, as padding is. It is an even choice."
MIRRORED = "Left and right are swapped. A high score should favour the turn +1."

hierarchical_probabilities = tree_exercise("hierarchical_probabilities", ["p"], labelled=False)
hierarchical_probabilities.mistake("counted the padding", " * (turns != 0)", "", hint=PADDING)
hierarchical_probabilities.mistake(
    "swapped left and right", "(turns * scores", "(-turns * scores", hint=MIRRORED
)
hierarchical_probabilities.mistake(
    "returned log-probabilities",
    "np.exp(log_steps.sum(axis=2))",
    "log_steps.sum(axis=2)",
    hint="These are the logs of the probabilities.",
)
hierarchical_probabilities.mistake(
    "took node 0 for padding",
    "(turns != 0)",
    "(nodes != 0)",
    hint="The root's step is left out of every path. Node 0 is a real node: what else marks the padding?",
)
hierarchical_probabilities.mistake(
    "took a score of 0 for padding", "(turns != 0)", "(turns * scores[:, nodes] != 0)", hint=ZERO_SCORE
)
hierarchical_probabilities.alternative(
    "as a product, level by level",
    code="""
    def hierarchical_probabilities(scores, nodes, turns):
        p = np.ones((len(scores), len(nodes)))
        for node, turn in zip(nodes.T, turns.T):
            p *= np.where(turn == 0, 1, 1 / (1 + np.exp(-turn * scores[:, node])))
        return p
    """,
)

hierarchical_loss = tree_exercise("hierarchical_loss", LOSS, labelled=True)
hierarchical_loss.mistake("counted the padding", " * (turn != 0)", "", hint=PADDING)
hierarchical_loss.mistake("swapped left and right", "turns[y]", "-turns[y]", hint=MIRRORED)
hierarchical_loss.mistake("did not average the gradient", "dscores / N", "dscores", hint=NOT_AVERAGED)
hierarchical_loss.mistake(
    "let the padding overwrite the root's gradient",
    "np.add.at(dscores, path, dsteps)",
    "dscores[path] += dsteps",
    hint="The root has no gradient for examples with a short path. Which node does their padding name?",
)
hierarchical_loss.mistake(
    "lost the turn's sign in the gradient",
    "-turn * np.exp",
    "-np.abs(turn) * np.exp",
    hint="dscores has the wrong sign at left turns. How many times is the turn a factor in the chain rule?",
)
hierarchical_loss.mistake(
    "took the log of an underflowed probability",
    "log_sigmoid(agreement)",
    "np.log(np.exp(log_sigmoid(agreement)))",
    hint=UNDERFLOW,
)
hierarchical_loss.mistake("took a score of 0 for padding", "(turn != 0)", "(agreement != 0)", hint=ZERO_SCORE)
hierarchical_loss.alternative(
    "with a table of signs",
    code="""
    def hierarchical_loss(scores, y, nodes, turns):
        signs = np.zeros(scores.shape)
        for level in range(nodes.shape[1]):
            signs[np.arange(len(y)), nodes[y, level]] += turns[y, level]
        loss = np.logaddexp(0, -signs * scores)[signs != 0].sum()
        return loss / len(y), -signs / (1 + np.exp(signs * scores)) / len(y)
    """,
)
