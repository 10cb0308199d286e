"""linear.ipynb: the hinge losses and softmax."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng

LOSS = ["the loss", "dscores"]
NOT_AVERAGED = "The loss is a mean over the batch, so its gradient is one too."
TRUE_CLASS = "Each example is charged once too often. Which class does the sum leave out?"
TRUE_SCORE = "dscores is wrong at the true class. In how many terms of the sum does the true score appear?"
AT_THE_KINK = "A class that meets the margin exactly is being given a gradient."
LARGE = (
    "These scores are large or far apart. "
    "`np.exp` overflows above about 700, and far below 0 it gives 0, which has no log."
)
FIXED_MARGIN = "The margin is always 1 here, whatever `delta` is."


def hinge_exercise(name: str, loop_free: tuple[str, ...]) -> Exercise:
    """The three hinge losses share their cases."""
    exercise = Exercise(name, loop_free=loop_free, returns=LOSS)

    @exercise.case("ordinary scores")
    def _(rng: Rng, N: int = 7, K: int = 5) -> Inputs:
        return rng.normal(size=(N, K)), rng.integers(K, size=N)

    @exercise.case("another margin")
    def _(rng: Rng) -> Inputs:
        scores, y = 2 * rng.normal(size=(4, 6)), rng.integers(5, size=4)
        scores[0, y[0]] = np.delete(scores[0], y[0]).max() + 0.5  # classified right, but inside the margin
        return scores, y, rng.uniform(1.5, 3)

    @exercise.case(
        "exactly at the margin",
        hint="A class that meets the margin exactly has a violation of 0, and gets no gradient.",
    )
    def _(rng: Rng) -> Inputs:
        ranks = rng.permuted(np.tile(np.arange(6), (5, 1)), axis=1)
        return ranks - 2.0, np.argmax(ranks == rng.integers(1, 5, size=(5, 1)), axis=1)

    @exercise.case("a hundred classes", visible=False)
    def _(rng: Rng) -> Inputs:
        return rng.normal(size=(9, 100)), rng.integers(90, 100, size=9), rng.uniform(0.2, 0.7)

    @exercise.case(
        "one example with equal scores",
        hint="This batch has one example, whose scores are all equal. A wrong class that ties still counts.",
    )
    def _(rng: Rng) -> Inputs:
        return np.full((1, 4), rng.normal()), rng.integers(4, size=1), rng.uniform(1.5, 3)

    return exercise


hinge_loss_loops = hinge_exercise("hinge_loss_loops", ())
hinge_loss_loops.mistake("counted the true class", "k != y[i] and ", "", hint=TRUE_CLASS)
hinge_loss_loops.mistake("did not average the gradient", "dscores / N", "dscores", hint=NOT_AVERAGED)
hinge_loss_loops.mistake(
    "moved the true score only once", "dscores[i, y[i]] -= 1", "dscores[i, y[i]] = -1", hint=TRUE_SCORE
)
hinge_loss_loops.mistake("gave the kink a gradient", "violation > 0", "violation >= 0", hint=AT_THE_KINK)
hinge_loss_loops.mistake("ignored delta", "+ delta", "+ 1", hint=FIXED_MARGIN)
hinge_loss_loops.alternative(
    "listing the violators",
    code="""
    def hinge_loss_loops(scores, y, delta=1.0):
        losses, dscores = [], np.zeros(scores.shape)
        for row, label, drow in zip(scores, y, dscores):
            close = [k for k, score in enumerate(row) if k != label and score > row[label] - delta]
            losses.append(sum(delta - (row[label] - row[k]) for k in close))
            drow[close], drow[label] = 1 / len(y), -len(close) / len(y)
        return np.mean(losses), dscores
    """,
)

hinge_loss = hinge_exercise("hinge_loss", ("N", "K"))
squared_hinge_loss = hinge_exercise("squared_hinge_loss", ("N", "K"))
for vectorized in (hinge_loss, squared_hinge_loss):
    vectorized.mistake("counted the true class", "violations[true] = 0", "pass", hint=TRUE_CLASS)
    vectorized.mistake(
        "counted the true class in the loss alone",
        "violations[true] = 0",
        "pass",
        also=[("dscores[true] = -dscores.sum(axis=1)", "dscores[true] -= dscores.sum(axis=1)")],
        hint="The loss is too large by a constant. What does the true class add to it?",
    )
    vectorized.mistake("did not average the gradient", "dscores / N", "dscores", hint=NOT_AVERAGED)
    vectorized.mistake("gave the true score no gradient", "-dscores.sum(axis=1)", "0", hint=TRUE_SCORE)
    vectorized.mistake("ignored delta", "+ delta", "+ 1", hint=FIXED_MARGIN)
del vectorized

hinge_loss.mistake(
    "averaged over the classes too",
    "violations.sum() / N",
    "violations.mean()",
    hint="The loss is K times too small. The mean is over the examples; over the classes it is a sum.",
)
hinge_loss.mistake(
    "gave the kink a gradient",
    "(violations > 0)",
    "((scores - scores[true][:, None] + delta >= 0) & (np.arange(scores.shape[1]) != y[:, None]))",
    hint=AT_THE_KINK,
)
hinge_loss.mistake(
    "kept the loops",
    "N = len(y)",
    "N = len([label for label in y])",
    hint="If you loop to get at the true classes, "
    "a pair of index arrays can reach one entry of every row at once.",
)
hinge_loss.alternative(
    "with a one-hot mask",
    code="""
    def hinge_loss(scores, y, delta=1.0):
        hot = np.eye(scores.shape[1])[y]
        gaps = (scores + delta - (scores * hot).sum(axis=1, keepdims=True)) * (1 - hot)
        active = gaps > 0
        return gaps[active].sum() / len(y), (active - hot * active.sum(axis=1, keepdims=True)) / len(y)
    """,
)

squared_hinge_loss.mistake(
    "lost the factor 2 of the gradient",
    "2 * violations",
    "violations.copy()",
    hint="The loss is right and its gradient is half the size. Differentiate the square again.",
)
squared_hinge_loss.mistake(
    "kept the plain hinge's gradient",
    "2 * violations",
    "1.0 * (violations > 0)",
    hint="This is the gradient of the plain hinge. Here a larger violation should pull harder.",
)
squared_hinge_loss.mistake(
    "squared the sum instead of each violation",
    "np.sum(violations**2)",
    "np.sum(violations.sum(axis=1) ** 2)",
    hint="The loss is too large when several classes violate the margin. Which comes first, square or sum?",
)
squared_hinge_loss.alternative(
    "with take_along_axis",
    code="""
    def squared_hinge_loss(scores, y, delta=1.0):
        m = (scores - np.take_along_axis(scores, y[:, None], 1) + delta).clip(min=0)
        np.put_along_axis(m, y[:, None], 0, 1)
        loss = (m * m).sum(axis=1).mean()
        np.put_along_axis(m, y[:, None], -m.sum(axis=1, keepdims=True), 1)
        return loss, m * 2 / len(y)
    """,
)


def softmax_exercise(name: str, returns: list[str], labelled: bool) -> Exercise:
    """Each way of being unstable has a visible case of its own."""
    exercise = Exercise(name, loop_free=("N", "K"), returns=returns)

    def inputs(rng: Rng, scores: np.ndarray) -> Inputs:
        N, K = scores.shape
        y = rng.integers(K - 3, K, size=N)
        y[1:2] = K - 1  # so that a missing last class is not blamed on large scores
        return (scores, y) if labelled else (scores,)

    @exercise.case("ordinary scores")
    def _(rng: Rng, N: int = 7, K: int = 5) -> Inputs:
        return inputs(rng, 2 * rng.normal(size=(N, K)))

    @exercise.case("scores in the thousands", hint=LARGE)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(4, 6)) + 3000)

    @exercise.case("rows far apart", hint=LARGE)
    def _(rng: Rng) -> Inputs:
        # No score is large and positive, so a guard against overflow alone fails.
        return inputs(rng, rng.normal(size=(5, 3)) - 2000 * rng.permutation(5)[:, None])

    @exercise.case("a wide spread within a row", hint=LARGE)
    def _(rng: Rng) -> Inputs:
        scores = rng.normal(size=(3, 7))
        scores[:, :2] += 2000  # the labels are among the other classes
        return inputs(rng, scores)

    @exercise.case("a hundred classes", visible=False)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(6, 100)))

    @exercise.case("a single example", visible=False)
    def _(rng: Rng) -> Inputs:
        return inputs(rng, rng.normal(size=(1, 4)))

    return exercise


UNDERFLOW = "A probability underflowed to 0 before its log was taken. Stay with log-probabilities."
PADDED_LOG = (
    "The log-probabilities stop at a floor, as with a small number or a clip inside the log. "
    "No probability needs its log taken."
)
LOW_ROW = "Every exponential of a row far below 0 underflowed. Each row needs a shift of its own, always."
LOG_OF_SUM = "shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))"
PROBABILITIES = "np.exp(shifted) / np.exp(shifted).sum(axis=-1, keepdims=True)"

log_softmax = softmax_exercise("log_softmax", ["log_p"], labelled=False)
log_softmax.mistake(
    "did not shift the scores",
    " - scores.max(axis=-1, keepdims=True)",
    "",
    hint="The exponential of a large score overflowed. What can you subtract without changing the answer?",
)
log_softmax.mistake(
    "subtracted the global maximum",
    "scores.max(axis=-1, keepdims=True)",
    "scores.max()",
    hint=LOW_ROW,
)
log_softmax.mistake(
    "shifted only the sum",
    "return shifted - ",
    "return scores - ",
    hint="Each row is off by its largest score. The shift cancels only if both terms of the formula get it.",
)
log_softmax.mistake(
    "took the log of an underflowed probability", LOG_OF_SUM, f"np.log({PROBABILITIES})", hint=UNDERFLOW
)
log_softmax.mistake(
    "added a small number inside the log", LOG_OF_SUM, f"np.log({PROBABILITIES} + 1e-12)", hint=PADDED_LOG
)
log_softmax.mistake(
    "returned probabilities", LOG_OF_SUM, PROBABILITIES, hint="These are the probabilities, not their logs."
)
log_softmax.mistake(
    "normalized over the whole batch",
    ".sum(axis=-1, keepdims=True)",
    ".sum()",
    hint="The probabilities add up to 1 over the whole batch. They should do so in each row.",
)
log_softmax.mistake(
    "shifted only large positive scores",
    "scores.max(axis=-1, keepdims=True)",
    "scores.max(axis=-1, keepdims=True) * (scores.max() > 500)",
    hint=LOW_ROW,
)
log_softmax.alternative(
    "with logaddexp",
    code="def log_softmax(scores): return scores - np.logaddexp.reduce(scores, axis=1)[:, None]",
)

TRUE_LOG_P = "-log_p[np.arange(N), y].mean()"

softmax_loss = softmax_exercise("softmax_loss", LOSS, labelled=True)
softmax_loss.case(
    "the last classes do not occur",
    hint="No example here has one of the last labels. There are still K classes.",
)(lambda rng: (rng.normal(size=(5, 6)), rng.permutation(5) % 3))
softmax_loss.mistake("did not average the gradient", "dscores / N", "dscores", hint=NOT_AVERAGED)
softmax_loss.mistake(
    "summed the loss",
    ".mean()",
    ".sum()",
    hint="The loss is N times too large. It is the mean of N terms: check what you divide by, and that "
    "shapes (N, 1) and (N,) do not broadcast to N * N terms.",
)
softmax_loss.mistake(
    "took the log of an underflowed probability",
    TRUE_LOG_P,
    "-np.log(np.exp(log_p[np.arange(N), y])).mean()",
    hint=UNDERFLOW,
)
softmax_loss.mistake(
    "added a small number inside the log",
    TRUE_LOG_P,
    "-np.log(np.exp(log_p[np.arange(N), y]) + 1e-12).mean()",
    hint=PADDED_LOG,
)
softmax_loss.mistake(
    "subtracted the global maximum",
    "log_softmax(scores)",
    "scores - scores.max() - np.log(np.exp(scores - scores.max()).sum(axis=1, keepdims=True))",
    hint="One shift served the whole batch, so a low row underflowed. Your log_softmax handles that.",
)
softmax_loss.mistake(
    "left the true class out of the gradient",
    "dscores[np.arange(N), y] -= 1",
    "pass",
    hint="dscores does not depend on `y`, and would push every score down.",
)
softmax_loss.mistake(
    "indexed whole columns",
    "dscores[np.arange(N), y] -= 1",
    "dscores[:, y] -= 1",
    hint="Every row was changed at every label of the batch. A slice does not pair rows with labels.",
)
softmax_loss.mistake(
    "assumed ten classes",
    "dscores[np.arange(N), y] -= 1",
    "dscores -= np.eye(10)[y]",
    hint="Something has a size of 10, whatever K is. The number of classes must come from `scores`.",
)
softmax_loss.mistake(
    "counted the classes from the labels",
    "dscores[np.arange(N), y] -= 1",
    "dscores = dscores - np.eye(y.max() + 1)[y]",
    hint="Something has too few columns when the last classes do not occur. "
    "K must come from `scores`, since the labels need not show it.",
)
softmax_loss.alternative(
    "with one-hot targets, shifting in place",
    code="""
    def softmax_loss(scores, y):
        hot = y[:, None] == np.arange(scores.shape[1])
        scores -= scores.max(axis=1)[:, None]
        total = np.exp(scores).sum(axis=1)
        return np.mean(np.log(total) - scores[hot]), (np.exp(scores) / total[:, None] - hot) / len(y)
    """,
)
