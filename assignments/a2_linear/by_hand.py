"""linear.ipynb: weights set by hand, and the loss to debug."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.linear import labels_under

nearest_centre_weights = Exercise("nearest_centre_weights", probe=labels_under, returns=["the predictions"])


def centres_and_points(rng: Rng, K: int, D: int, offset: float = 0) -> Inputs:
    """The centres' lengths differ, so that the biases matter."""
    centres = rng.normal(size=(K, D))
    centres *= rng.permutation(np.linspace(0.5, 3, K))[:, None] / np.linalg.norm(centres, axis=1)[:, None]
    return centres + offset, 2 * rng.normal(size=(200, D)) + offset


nearest_centre_weights.case("four centres in a plane")(lambda rng: centres_and_points(rng, 4, 2))
nearest_centre_weights.case("far from the origin")(lambda rng: centres_and_points(rng, 3, 5, 4))
nearest_centre_weights.case("a hundred classes", visible=False)(lambda rng: centres_and_points(rng, 100, 3))

nearest_centre_weights.mistake(
    "left the biases at 0",
    "-np.sum(centres**2, axis=1)",
    "np.zeros(len(centres))",
    hint="The biases have no effect on these predictions. "
    "A dot product alone favours the centres that are far from the origin: what must offset that?",
)
nearest_centre_weights.mistake(
    "lost the factor 2 of the cross term",
    "2 * centres.T",
    "centres.T",
    hint="The biases count twice as much as they should against the weights. Multiply out the square again.",
)
nearest_centre_weights.mistake(
    "scored by the distance instead of its negative",
    "np.vstack",
    "-np.vstack",
    hint="Each point gets the farthest centre. The highest score wins, and the lowest distance should.",
)
nearest_centre_weights.alternative(
    "at half the scale, with a common shift",
    code="""
    def nearest_centre_weights(centres):
        return np.c_[centres, 7 - np.linalg.norm(centres, axis=1) ** 2 / 2].T
    """,
)

# Every case meets at least one of the draft's bugs, so that a copy of it earns nothing.
OVERWRITTEN = "Look at the inputs after the call. Neither a second name nor a slice makes a copy."
rival_loss = Exercise("rival_loss", loop_free=("N", "K"), returns=["the loss", "dscores"])


def led_by(rng: Rng, leads: np.ndarray, K: int, level: float) -> Inputs:
    """Scores near `level`, in which each true class leads its strongest rival by the given amount."""
    N = len(leads)
    scores, y = level + rng.permuted(np.tile(np.arange(K) / 8, (N, 1)), axis=1), rng.integers(K, size=N)
    scores[np.arange(N), y] = -np.inf
    scores[np.arange(N), y] = scores.max(axis=1) + leads
    return scores, y


@rival_loss.case("first batch")
def _(rng: Rng, N: int = 6, K: int = 4) -> Inputs:
    return led_by(rng, rng.uniform(-1, 0.9, N), K, -20)


rival_loss.case("second batch")(lambda rng: led_by(rng, rng.permutation([-0.7, 0, 0.4, 1, 1.5, 3]), 7, 5))


@rival_loss.case("third batch", keeps_inputs=True)
def _(rng: Rng) -> Inputs:
    """The batch's lowest score is a rival's, once on each side of the true class."""
    scores, y = led_by(rng, rng.uniform(-1, 0.9, 20), 2, 5)
    scores[:2], y[:2] = 3 + np.diag(rng.uniform(0.1, 0.9, 2)), [0, 1]
    return scores, y


rival_loss.case("a hundred classes", visible=False)(
    lambda rng: led_by(rng, rng.permutation(np.linspace(-2, 3, 8)), 100, -5000)
)

rival_loss.mistake(
    "kept the true class in the running",
    "-np.inf",
    "0",
    also=[("scores[rows, strongest] -", "rivals[rows, strongest] -")],
    hint="Adding one number to all the scores should change nothing. Try it with a large negative one.",
)
rival_loss.mistake(
    "gave a gradient to examples that meet the margin",
    "+= violations > 0",
    "+= 1",
    also=[("-= violations > 0", "-= 1")],
    hint="Examples that meet the margin get a gradient. "
    "What is the slope of a loss that is 0, and stays 0 under a small nudge?",
)
rival_loss.mistake(
    "overwrote the caller's scores",
    "rivals = scores.copy()",
    "rivals, scores = scores, scores.copy()",
    hint=OVERWRITTEN,
)
rival_loss.mistake(
    "took a slice for a copy",
    "rivals = scores.copy()",
    "rivals, scores = scores[:], scores.copy()",
    hint=OVERWRITTEN,
)
rival_loss.mistake(
    "took the second-highest score for the rival",
    "rivals.argmax(axis=1)",
    "scores.argsort(axis=1)[:, -2]",
    hint="The rival is always the runner-up here. "
    "That is right only when the true class has the highest score.",
)
rival_loss.mistake(
    "ruled out every class with the true score",
    "rivals[rows, y] = -np.inf",
    "rivals[scores == scores[rows, y][:, None]] = -np.inf",
    hint="A wrong class that ties with the true one is passed over. It is a rival like any other.",
)
rival_loss.mistake(
    "lowered the true class only to its row's minimum",
    "-np.inf",
    "scores.min(axis=1)",
    hint="With only two classes, the true class can still be picked as its own rival.",
)
rival_loss.mistake(
    "lowered the true class only to the batch's minimum",
    "-np.inf",
    "scores.min()",
    also=[
        ("scores[rows, strongest] -", "rivals[rows, strongest] -"),
        ("-= violations > 0", "= -1.0 * (violations > 0)"),
    ],
    hint="A rival that has the lowest score of the whole batch gets no gradient. "
    "Can the true class tie with it, and be picked in its place?",
)
rival_loss.alternative(
    "with one-hot masks",
    code="""
    def rival_loss(scores, y):
        true = y[:, None] == np.arange(scores.shape[1])
        others = np.where(true, scores.min() - 1, scores)
        gaps = others.max(axis=1) - scores[true] + 1
        pull = 1.0 * (others == others.max(axis=1, keepdims=True)) - true
        return gaps.clip(min=0).mean(), pull * (gaps > 0)[:, None] / len(y)
    """,
)
