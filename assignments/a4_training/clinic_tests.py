"""clinic.ipynb: the student's own tests, judged on right implementations and planted bugs."""

from autograder.exercise import Exercise, Known, Rng
from chainrule.probes import clinic

Bug = tuple[str, str, str, bool]  # its name, the old and the new text, and whether `check` shows it


def tested(name: str, right: list[str], bugs: list[Bug]) -> Exercise:
    """Each case hides one bug, an edit of `right[0]`, among the right implementations."""
    exercise = Exercise(name, probe=clinic.rejections, judge=clinic.rejects_only_the_bug)
    for bug, old, new, visible in bugs:
        assert right[0].count(old) == 1, bug

        @exercise.case(bug, visible=visible, draws=2)
        def _(rng: Rng, wrong: str = right[0].replace(old, new)) -> Known:
            sources = rng.permutation([*right, wrong]).tolist()
            return Known((sources,), [source == wrong for source in sources])

    return exercise


SHUFFLES = [
    """
def subject(X, y, rng):
    order = rng.permutation(len(X))
    return X[order], y[order]
""",
    """
def subject(X, y, rng):
    order = np.argsort(-rng.random(len(y)))
    return np.take(X, order, axis=0), np.take(y, order)
""",
    """
def subject(X, y, rng):
    places, rows, labels = rng.permutation(len(y)), np.empty_like(X), np.empty_like(y)
    rows[places], labels[places] = X, y
    return rows, labels
""",
]
DRAW, BOTH = "rng.permutation(len(X))", "return X[order], y[order]"
assert_good_shuffle = tested(
    "assert_good_shuffle",
    SHUFFLES,
    [
        ("labels get an order of their own", "y[order]", "rng.permutation(y)", True),
        ("examples are drawn with replacement", DRAW, "rng.integers(len(X), size=len(X))", True),
        ("the order is the same at every call", "rng.perm", "np.random.default_rng(3).perm", True),
        ("the seed is ignored", "rng.perm", "np.random.default_rng().perm", True),
        ("X is shuffled in place", BOTH, "X[:] = X[order]\n    return X.copy(), y[order]", True),
        ("y is shuffled in place", BOTH, "y[:] = y[order]\n    return X[order], y.copy()", False),
        ("the last example stays last", DRAW, "np.append(rng.permutation(len(X) - 1), len(X) - 1)", False),
        ("the columns are reversed too", "X[order]", "X[order, ::-1]", False),
        ("nothing is shuffled", DRAW, "np.arange(len(X))", False),
    ],
)
assert_good_shuffle.mistake(
    "did not look at the inputs afterwards",
    "np.array_equal(X, rows) and np.array_equal(y, labels)",
    "True",
    hint="A shuffle that changes its inputs gets through. "
    "Compare the very arrays that it was given with copies made before the call.",
)
assert_good_shuffle.mistake(
    "did not try one seed twice",
    "orders == [order_from(twin) for _ in orders]",
    "True",
    hint="A shuffle that ignores `rng` gets through. What should equal states give, and what different ones?",
)
assert_good_shuffle.mistake(
    "expected one particular order",
    "return list(order)",
    "assert list(order) == list(np.random.default_rng(0).permutation(N))\n        return list(order)",
    hint="Your test fails on a right shuffle. It may ask for no more than the rules do, and they fix no "
    "particular order. Try it on a right shuffle or two.",
)
assert_good_shuffle.alternative(
    "with np.testing and random data",
    code="""
    def assert_good_shuffle(shuffle):
        X, y = np.random.default_rng(5).normal(size=(8, 4)), np.arange(8) + 10
        before, seen = (X.copy(), y.copy()), np.zeros((8, 8), bool)
        for seed in range(300):
            rows, labels = shuffle(X, y, np.random.default_rng(seed))
            np.testing.assert_equal((X, y), before)
            np.testing.assert_equal((rows[labels.argsort()], np.sort(labels)), before)
            np.testing.assert_equal(shuffle(X, y, np.random.default_rng(seed))[1], labels)
            seen[np.arange(8), labels - 10] = True
        assert seen.all()
    """,
)
assert_good_shuffle.alternative(
    "with a lookup that crashes on a broken row",
    "assert np.array_equal(X_shuffled, rows[order])",
    "label_of = {tuple(row): label for row, label in zip(rows, labels)}\n"
    "        assert [label_of[tuple(row)] for row in X_shuffled] == list(order)",
)

HUBERS = [
    """
def subject(predictions, targets, limit):
    e = predictions - targets
    small = np.abs(e) <= limit
    losses = np.where(small, e**2 / 2, limit * (np.abs(e) - limit / 2))
    slopes = np.where(small, e, limit * np.sign(e))
    return losses.mean(), slopes / len(e)
""",
    """
def subject(predictions, targets, limit):
    e = np.subtract(predictions, targets)
    slopes = np.clip(e, -limit, limit)
    return float(slopes @ (e - slopes / 2)) / len(e), slopes * (1 / len(e))
""",
    """
def subject(predictions, targets, limit):
    e = (predictions - targets) / limit
    inner = np.minimum(np.abs(e), 1)
    return limit**2 * np.mean(inner**2 / 2 + np.abs(e) - inner), np.copysign(inner, e) * limit / len(e)
""",
]
ERROR = "e = predictions - targets"
assert_good_huber = tested(
    "assert_good_huber",
    HUBERS,
    [
        ("the gradient is not averaged", "slopes / len(e)", "slopes", True),
        ("large negative errors get a positive slope", "limit * np.sign(e)", "limit", True),
        ("the limit is always 1", ERROR, f"{ERROR}\n    limit = 1", True),
        ("the line does not meet the parabola", " - limit / 2", "", True),
        (
            "an error of zero gives NaN",
            "(small, e, limit * np.sign(e))",
            "(small, np.abs(e), limit) * e / np.abs(e)",
            True,
        ),
        ("both are sums", "losses.mean(), slopes / len(e)", "losses.sum(), slopes", False),
        ("the predictions are overwritten", ERROR, "e = predictions\n    e -= targets", False),
        ("the targets are ignored", ERROR, "e = predictions", False),
        ("negative errors always count as small", "np.abs(e) <= limit", "e <= limit", False),
        ("the gradient is that of the targets", "slopes / len(e)", "-slopes / len(e)", False),
    ],
)
LOSS = "np.testing.assert_allclose(loss, expected.mean())"
assert_good_huber.mistake(
    "tested only the gradient",
    LOSS,
    "pass",
    hint="A wrong loss gets through when its gradient is right. "
    "The loss must be compared with a value of your own, on errors beyond `limit` too.",
)
assert_good_huber.mistake(
    "tested only with a limit of 1",
    "= 2.5,",
    "= 1,",
    hint="An implementation that ignores `limit` gets through. Which limit does your test use?",
)
assert_good_huber.mistake(
    "tested no error of zero",
    "-2, 0,",
    "-2,",
    hint="A bug at a prediction that is exactly right gets through. "
    "The test needs an error of exactly 0, and a comparison that fails on NaN.",
)
assert_good_huber.mistake(
    "expected a sum",
    "expected.mean()",
    "expected.sum()",
    hint="Your test fails right code. Check your expected values, and allow for rounding.",
)
assert_good_huber.alternative(
    "with a value worked by hand and the gradient check",
    code="""
    def assert_good_huber(huber_loss):
        predictions, targets = np.array([1.0, 9.0, -4.0, 2.5]), np.array([1.0, 2.0, 1.0, 3.0])
        loss, _ = huber_loss(predictions, targets, 2.0)
        assert abs(loss - (0 + 12 + 8 + 0.125) / 4) < 1e-9
        assert predictions.tolist() == [1, 9, -4, 2.5] and targets.tolist() == [1, 2, 1, 3]

        def f(params):
            loss, gradient = huber_loss(params["p"], targets, 2.0)
            return loss, {"p": gradient}

        assert not find_suspects(f, {"p": predictions}, np.random.default_rng(0))
    """,
)
