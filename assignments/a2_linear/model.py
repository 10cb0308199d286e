"""linear.ipynb: preparing the features, scoring them, and the regularized loss."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.linear import with_wave_loss

standardize = Exercise("standardize", loop_free=("N", "M", "D"), keeps_inputs=True)


@standardize.case("new examples")
def _(rng: Rng, N: int = 9, M: int = 4, D: int = 5) -> Inputs:
    return rng.normal(3, rng.uniform(0.5, 4, D), (N, D)), rng.normal(size=(M, D)), 0.3


@standardize.case(
    "uint8 pixels, one of them always black",
    hint="These inputs are uint8, which wraps round, and one feature has a spread of 0.",
)
def _(rng: Rng) -> Inputs:
    X_train = rng.integers(256, size=(8, 6), dtype=np.uint8)
    X_train[:, 2] = 0
    return X_train, rng.integers(256, size=(3, 6), dtype=np.uint8), 20.0


@standardize.case("a single new example", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(-2, 3, (6, 7)), rng.normal(size=(1, 7)), 0.01


standardize.mistake(
    "used the statistics of the new examples",
    "X_train.mean(axis=0), X_train.std(axis=0)",
    "X.mean(axis=0), X.std(axis=0)",
    hint="`X` was standardized with its own statistics. Which set should they come from?",
)
standardize.mistake(
    "used one mean and spread for all features",
    "X_train.mean(axis=0), X_train.std(axis=0)",
    "X_train.mean(), X_train.std()",
    hint="All the features were shifted and scaled alike. Each column has statistics of its own.",
)
standardize.mistake(
    "left out eps",
    "(std + eps)",
    "std",
    hint="`eps` has no effect on these features, which all vary. It is added to every feature's spread.",
)
standardize.mistake(
    "put eps under the square root",
    "(std + eps)",
    "np.sqrt(std**2 + eps)",
    hint="`eps` was added to the variance. See what the formula adds it to.",
)
standardize.mistake(
    "used the unbiased variance",
    "std(axis=0)",
    "std(axis=0, ddof=1)",
    hint="The spread is a little too large, as when the variance divides by N - 1.",
)
standardize.mistake(
    "took the spread from the new examples",
    "X_train.std(axis=0)",
    "X.std(axis=0)",
    hint="The mean is that of the training set, but the spread is that of `X`.",
)
standardize.mistake(
    "took the spread from the centred new examples",
    "(std + eps)",
    "(np.sqrt(np.mean((X - mean) ** 2, axis=0)) + eps)",
    hint="The spread is measured on `X`, about the training mean. "
    "Which set should both statistics come from?",
)
standardize.alternative(
    "from the definition",
    code="""
    def standardize(X_train, X, eps):
        mean = X_train.astype(float).sum(axis=0) / len(X_train)
        return (X - mean) / (np.sqrt(np.mean((X_train - mean) ** 2, axis=0)) + eps)
    """,
)

add_bias = Exercise("add_bias", loop_free=("N", "D"))


@add_bias.case("several examples")
def _(rng: Rng, N: int = 6, D: int = 3) -> Inputs:
    return (rng.normal(size=(N, D)),)


@add_bias.case("a single example", visible=False)
def _(rng: Rng) -> Inputs:
    return (np.append(rng.normal(size=7), 1.0)[None],)  # a feature can be 1 too


add_bias.mistake(
    "put the ones first",
    "[X, np.ones((len(X), 1), dtype=X.dtype)]",
    "[np.ones((len(X), 1)), X]",
    hint="The ones are in the first column, but the biases are to be the last row of W.",
)
add_bias.mistake(
    "appended zeros", "np.ones", "np.zeros", hint="A weight that is multiplied by 0 adds nothing to a score."
)
add_bias.mistake(
    "put the ones before the last column",
    "np.hstack([X, np.ones((len(X), 1), dtype=X.dtype)])",
    "np.insert(X, -1, 1, axis=1)",
    hint="The ones are in the last column but one. An insertion at -1 goes before the last entry.",
)
add_bias.alternative(
    "by padding", code="def add_bias(X): return np.pad(X, [(0, 0), (0, 1)], constant_values=1)"
)

linear_scores = Exercise("linear_scores", loop_free=("N", "D", "K"), returns=["scores"])


@linear_scores.case("a batch")
def _(rng: Rng, N: int = 7, D: int = 5, K: int = 3) -> Inputs:
    return rng.normal(size=(D, K)), rng.normal(size=(N, D))


@linear_scores.case("a single example", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(4, 12)), rng.normal(size=(1, 4))


linear_scores.mistake(
    "put the examples in columns", "X @ W", "W.T @ X.T", hint="Rows are examples, in the scores as in `X`."
)
linear_scores.alternative("with einsum", "X @ W", 'np.einsum("dk,nd->nk", W, X)')

predict = Exercise("predict", loop_free=("N", "D", "K"), dtype="kind")


@predict.case("a batch")
def _(rng: Rng, N: int = 21, D: int = 5, K: int = 4) -> Inputs:
    return rng.normal(size=(D, K)), rng.normal(size=(N, D))


@predict.case("tied scores", hint="Some scores tie here. A tie goes to the smaller label.")
def _(rng: Rng) -> Inputs:
    W = rng.integers(-4, 5, size=(6, 3)).astype(float)  # whole numbers tie exactly
    return np.hstack([W, W]), rng.integers(-4, 5, size=(15, 6)).astype(float)


@predict.case("a hundred classes, with large scores", visible=False)
def _(rng: Rng) -> Inputs:
    return 300 * rng.normal(size=(8, 100)), rng.normal(size=(40, 8))


predict.mistake(
    "chose the best example for each class",
    "axis=1",
    "axis=0",
    hint="There is one answer per class instead of one per example. Which axis should disappear?",
)
predict.mistake(
    "returned the best score instead of its class",
    "argmax",
    "max",
    hint="These are the winning scores themselves. A label is the winner's position, an integer.",
)
predict.mistake(
    "compared the exponentials of the scores",
    "linear_scores(W, X).argmax",
    "np.exp(linear_scores(W, X)).argmax",
    hint="Large scores tie here that should not, as when an exponential overflows.",
)
predict.alternative(
    "by a stable sort", "linear_scores(W, X).argmax(axis=1)", 'np.argsort(-X @ W, kind="stable")[:, 0]'
)

l2_penalty = Exercise("l2_penalty", loop_free=("D", "K"), returns=["the penalty", "dW"])


@l2_penalty.case("a strong penalty")
def _(rng: Rng, D: int = 6, K: int = 4) -> Inputs:
    return rng.normal(size=(D, K)), rng.uniform(0.6, 0.9)


@l2_penalty.case("a wide matrix", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=(3, 11)), rng.uniform(1.2, 1.8)


l2_penalty.mistake(
    "halved the penalty",
    "reg * np.sum(W**2), 2 * reg * W",
    "reg / 2 * np.sum(W**2), reg * W",
    hint="Both results are half the size. Some books put 1/2 before the penalty; this course does not.",
)
l2_penalty.mistake(
    "lost the factor 2 of the gradient",
    "2 * reg * W",
    "reg * W",
    hint="The penalty is right. Differentiate one of its terms again.",
)
l2_penalty.mistake(
    "took the norm instead of its square",
    "np.sum(W**2)",
    "np.linalg.norm(W)",
    hint="This is the length of W. The formula has no square root.",
)
l2_penalty.mistake(
    "took the spectral norm",
    "np.sum(W**2)",
    "np.linalg.norm(W, 2) ** 2",
    hint="For a matrix, the norm of order 2 is its largest singular value. The penalty is on every entry.",
)
l2_penalty.mistake(
    "summed a matrix product",
    "np.sum(W**2)",
    "np.sum(W.T @ W)",
    hint="This sum holds products of different entries, as a matrix product does. "
    "Each entry should meet only itself.",
)
l2_penalty.alternative("as a dot product", "np.sum(W**2)", "np.vdot(W, W)")

linear_loss = Exercise(
    "linear_loss",
    loop_free=("N", "D", "K"),
    probe=with_wave_loss,
    returns=["the loss", "dW"],
    keeps_inputs=True,
)


def problem(rng: Rng, N: int, D: int, K: int, reg: float) -> Inputs:
    X = rng.normal(size=(N, D))
    X[:, -1] = 1
    return rng.normal(size=(D, K)), X, rng.integers(K, size=N), reg


@linear_loss.case("a strong penalty")
def _(rng: Rng, N: int = 7, D: int = 5, K: int = 3) -> Inputs:
    return problem(rng, N, D, K, rng.uniform(0.6, 0.9))


@linear_loss.case("no penalty")
def _(rng: Rng) -> Inputs:
    return problem(rng, 4, 6, 5, 0.0)


@linear_loss.case("a hundred classes", visible=False)
def _(rng: Rng) -> Inputs:
    return problem(rng, 9, 4, 100, rng.uniform(1.2, 1.8))


@linear_loss.case("a single example", visible=False)
def _(rng: Rng) -> Inputs:
    return problem(rng, 1, 3, 4, rng.uniform(0.1, 0.4))


linear_loss.mistake(
    "penalized the biases",
    "l2_penalty(W[:-1], reg)",
    "l2_penalty(W, reg)",
    also=[("dW[:-1] +=", "dW +=")],
    hint="The penalty covers all of W. One row holds something other than weights.",
)
linear_loss.mistake(
    "left the penalty out of the gradient",
    "dW[:-1] += dpenalty",
    "pass",
    hint="The loss has two parts, but dW is the gradient of only one.",
)
linear_loss.mistake(
    "left the penalty out of the loss",
    "loss + penalty",
    "loss",
    hint="The loss is what you would get without the penalty: it does not depend on `reg`.",
)
linear_loss.mistake(
    "divided the penalty by N",
    "l2_penalty(W[:-1], reg)",
    "l2_penalty(W[:-1], reg / len(X))",
    hint="The penalty shrinks as the batch grows. It stands outside the mean.",
)
linear_loss.mistake(
    "halved the penalty",
    "l2_penalty(W[:-1], reg)",
    "l2_penalty(W[:-1], reg / 2)",
    hint="The penalty is half as strong as it should be. This course puts no 1/2 before it.",
)
linear_loss.mistake(
    "averaged the gradient twice",
    "X.T @ dscores",
    "X.T @ dscores / len(X)",
    hint="The data's share of dW is N times too small. What has `data_loss` done already?",
)
linear_loss.mistake(
    "gave the biases no gradient",
    "return loss + penalty",
    "dW[-1] = 0; return loss + penalty",
    hint="The last row of dW is zero, so the biases would never learn. Only the penalty spares them.",
)
linear_loss.mistake(
    "zeroed the caller's biases",
    "penalty, dpenalty = l2_penalty(W[:-1], reg)",
    "W[-1] = 0; penalty, dpenalty = l2_penalty(W[:-1], reg)",
    hint="The caller's array was written to. Neither assigning it to a new name nor slicing it makes a copy.",
)
linear_loss.mistake(
    "spared the last column",
    "W[:-1], reg",
    "W[:, :-1], reg",
    also=[("dW[:-1] +=", "dW[:, :-1] +=")],
    hint="The penalty spares the last class, and covers the other classes' biases. "
    "Along which axis of W do the biases lie?",
)
linear_loss.alternative(
    "with a masked copy of W",
    code="""
    def linear_loss(W, X, y, reg, data_loss):
        weights = W.copy()
        weights[-1] = 0
        loss, dscores = data_loss(X.dot(W), y)
        return loss + reg * (weights * weights).sum(), dscores.T.dot(X).T + 2 * reg * weights
    """,
)
