"""second_order.ipynb: Newton's step, line search, BFGS and L-BFGS."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.line_searches import search_in_a_bowl, searches_with_defaults


def symmetric(rng: Rng, P: int, lowest: float, highest: float) -> np.ndarray:
    """A dense matrix whose eigenvalues run evenly from `lowest` to `highest`."""
    Q = np.linalg.qr(rng.normal(size=(P, P)))[0]
    return (Q * np.linspace(lowest, highest, P)) @ Q.T


newton_step = Exercise("newton_step", loop_free=("P",), keeps_inputs=True, returns=["the step"])


@newton_step.case("some damping")
def _(rng: Rng, P: int = 5) -> Inputs:
    return rng.normal(size=P), symmetric(rng, P, 0.5, 4), 0.7


@newton_step.case(
    "no damping, at a saddle",
    hint="Here the Hessian is invertible, but not positive definite, and `damping` is 0.",
)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=3), symmetric(rng, 3, -1, 3), 0.0


@newton_step.case("negative curvature, damped", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.normal(size=6), symmetric(rng, 6, -2, 3), rng.uniform(2.5, 3)


newton_step.mistake(
    "stepped uphill", "-grad", "grad", hint="This step goes uphill: the caller adds it to w as it is."
)
newton_step.mistake(
    "added the damping to every entry",
    "damping * np.eye(len(grad))",
    "damping",
    hint="The damping was added to every entry of the Hessian. Which entries does the identity have?",
)
newton_step.mistake(
    "damped the caller's Hessian",
    code="""
    def newton_step(grad, hessian, damping):
        hessian += damping * np.eye(len(grad))
        return -np.linalg.solve(hessian, grad)
    """,
    hint="An input was written to. The damped Hessian and the step must be new arrays, and `+=`, `*=` "
    "and `np.fill_diagonal` work in place.",
)
newton_step.mistake(
    "made every curvature positive",
    code="""
    def newton_step(grad, hessian, damping):
        curvatures, Q = np.linalg.eigh(hessian)
        return -Q @ (grad @ Q / np.abs(curvatures + damping))
    """,
    hint="Negative curvature is treated as positive. Solve the system as it stands, even at a saddle.",
)
newton_step.alternative(
    "along the eigenvectors",
    code="""
    def newton_step(grad, hessian, damping):
        curvatures, Q = np.linalg.eigh(hessian)
        return -Q @ (grad @ Q / (curvatures + damping))
    """,
)

least_damping = Exercise("least_damping", loop_free=("P",), returns=["the damping"])


@least_damping.case("a saddle")
def _(rng: Rng, P: int = 5) -> Inputs:
    return symmetric(rng, P, rng.uniform(-2, -1), 4), 0.3


@least_damping.case(
    "enough curvature already", hint="This Hessian is above the floor already, and damping is never negative."
)
def _(rng: Rng) -> Inputs:
    return symmetric(rng, 4, rng.uniform(1, 2), 5), 0.5


@least_damping.case(
    "positive, but too flat",
    hint="Every eigenvalue is positive here, but the lowest is still under the floor.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return symmetric(rng, 3, rng.uniform(0.1, 0.3), 6), 0.8


least_damping.mistake(
    "returned a negative damping",
    "max(floor - lowest, 0)",
    "floor - lowest",
    hint="A negative damping would take curvature away from a Hessian that needs no help.",
)
least_damping.mistake(
    "read the curvatures off the diagonal",
    "np.linalg.eigvalsh(hessian)",
    "np.diag(hessian)",
    hint="The diagonal holds the curvatures along the axes only. The lowest can lie in between.",
)
least_damping.mistake(
    "always added the floor",
    "max(floor - lowest, 0)",
    "floor + max(-lowest, 0)",
    hint="This is more than is needed when the lowest eigenvalue is already positive.",
)
least_damping.alternative(
    "from every shortfall",
    code="""
    def least_damping(hessian, floor):
        return (floor - np.linalg.eigh(hessian)[0]).clip(min=0).max()
    """,
)

# In the probe's bowl, the direction -L * w meets the condition just when t * L <= 2 * (1 - c).
line_search = Exercise("line_search", probe=search_in_a_bowl, loop_free=("P",), returns=["t"])


@line_search.case("a step that overshoots")
def _(rng: Rng, P: int = 5) -> Inputs:
    w = rng.normal(size=P)
    return w, -rng.uniform(5, 7, P) * w, 1e-4, 0.5, 30, np.inf


@line_search.case("the full step is good")
def _(rng: Rng) -> Inputs:
    w = rng.normal(size=3)
    return w, -rng.uniform(0.5, 1.2, 3) * w, 0.1, 0.5, 30, np.inf


@line_search.case("a demanding c, and a gentle shrink", draws=2)
def _(rng: Rng) -> Inputs:
    w = rng.normal(size=4)
    return w, -rng.uniform(3, 6, 4) * w, 0.7, 0.9, 40, np.inf


@line_search.case(
    "long steps give NaN", hint="The longest steps give a NaN loss here, which must not be accepted."
)
def _(rng: Rng) -> Inputs:
    w = rng.normal(size=4)
    return w, -rng.uniform(20, 30, 4) * w, 0.01, 0.4, 30, float(w @ w)


@line_search.case(
    "out of tries",
    hint="None of the allowed lengths is good here. How many are tried, and what is returned then?",
)
def _(rng: Rng) -> Inputs:
    w = rng.normal(size=3)
    return w, -rng.uniform(10, 14) * w, 0.01, 0.5, 3, np.inf


@line_search.case(
    "the last try succeeds",
    hint="Only the last allowed length is good here, and it is tiny. Count the tries, starting with t = 1.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    w, shrink = rng.normal(size=6), rng.uniform(0.55, 0.58)
    return w, -1.5 / shrink**35 * w, 0.01, shrink, 36, np.inf


@line_search.case(
    "the two sides are exactly equal",
    hint="The condition holds with equality here, which is enough.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    w = rng.integers(1, 9, size=4).astype(float)  # small integers and halves are exact
    return w, -4 * w, 0.5, 0.5, 30, np.inf


@line_search.case(
    "the default settings",
    hint="Here the signature's defaults are used, so they must be those that it came with.",
    probe=searches_with_defaults,
    returns=["t for each direction"],
)
def _(rng: Rng) -> Inputs:
    """Two directions lie either side of what `c` allows, and two either side of the last try."""
    w = rng.normal(size=3)
    return w, -np.outer([2 - 3e-4, 2 - 1e-4, 1.5 * 2**29, 1.5 * 2**30], w)


CONDITION = "f(w + t * direction) <= loss + c * t * slope"

line_search.mistake(
    "accepted any decrease",
    "loss + c * t * slope",
    "loss",
    hint="The first length that lowers the loss at all was accepted. `c` should demand more.",
)
line_search.mistake(
    "left t out of the promised decrease",
    "c * t * slope",
    "c * slope",
    hint="Good lengths are rejected. The loss need only fall by `c` times what the slope promises for "
    "that length, which shrinks with t.",
)
line_search.mistake(
    "accepted a NaN loss",
    CONDITION,
    "not f(w + t * direction) > loss + c * t * slope",
    hint="A step with a NaN loss was accepted. Not being above the bound does not put it below.",
)
line_search.mistake(
    "never tried the full step",
    "shrink**attempt",
    "shrink ** (attempt + 1)",
    hint="The full step is good, yet a shorter one is returned. "
    "The first length to try is 1, and the one to return is the one that passed.",
)
line_search.mistake(
    "returned a length that failed",
    "return 0.0",
    "return t",
    hint="No length met the condition, yet one was returned.",
)
line_search.mistake(
    "gave up on short steps",
    "return t",
    "return t if t > 1e-8 else 0.0",
    hint="The search gives up before a good length. Only `tries` limits it, and t = 1 is the first of them.",
)
line_search.mistake(
    "changed the default of c",
    "1e-4",
    "1e-3",
    hint="The default of `c` is not the one that the signature came with.",
)
line_search.mistake(
    "started each try from the one before",
    "f(w + t * direction)",
    "f(w := w + t * direction)",
    hint="Whenever the full step fails, no shorter one is accepted either. "
    "Check that the later tries take place, that t shrinks, and that each starts from the given `w`.",
)
line_search.alternative(
    "with a while loop",
    code="""
    def line_search(f, w, loss, grad, direction, c=1e-4, shrink=0.5, tries=30):
        t = 1
        while tries and not f(w + t * direction) - loss <= c * np.dot(grad, t * direction):
            t, tries = t * shrink, tries - 1
        return t if tries else 0
    """,
)


def curved_pair(rng: Rng, P: int, size: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    s = size * rng.normal(size=P)
    return s, symmetric(rng, P, 0.5, 4) @ s


bfgs_update = Exercise("bfgs_update", loop_free=("P",), returns=["B"])


@bfgs_update.case("an ordinary update")
def _(rng: Rng, P: int = 5) -> Inputs:
    return symmetric(rng, P, 0.3, 2), *curved_pair(rng, P)


@bfgs_update.case(
    "the loss curved downwards", hint="Here `s @ y` is negative, so `B` should come back as it is."
)
def _(rng: Rng) -> Inputs:
    s, y = curved_pair(rng, 4)
    return symmetric(rng, 4, 0.3, 2), s, -y


@bfgs_update.case("a tiny first step", hint="Here `s @ y` is tiny but above 0, as it is near a minimum.")
def _(rng: Rng) -> Inputs:
    return np.eye(6), *curved_pair(rng, 6, 1e-7)


@bfgs_update.case(
    "the gradient did not change",
    hint="Here `s @ y` is exactly 0, which also skips the update.",
    visible=False,
)
def _(rng: Rng) -> Inputs:
    return symmetric(rng, 3, 0.3, 2), rng.normal(size=3), np.zeros(3)


bfgs_update.mistake(
    "never skipped the update",
    "s @ y <= 0",
    "False",
    hint="The update ran although the loss did not curve upwards along the step.",
)
bfgs_update.mistake(
    "used the same bracket on both sides",
    "left.T",
    "left",
    hint="The result is not symmetric. The two brackets are not the same matrix.",
)
bfgs_update.mistake(
    "swapped the two brackets",
    "np.outer(s, y)",
    "np.outer(y, s)",
    hint="The result is symmetric, but B @ y is not s. Check the order of s and y in each bracket.",
)
bfgs_update.mistake(
    "multiplied entry by entry",
    "left @ B @ left.T",
    "left * B * left.T",
    hint="The three matrices were multiplied entry by entry.",
)
bfgs_update.mistake(
    "skipped small updates",
    "s @ y <= 0",
    "s @ y <= 1e-10",
    hint="The update is skipped although `s @ y` is above 0. Near a minimum, every step is this small.",
)
bfgs_update.alternative(
    "multiplied out",
    code="""
    def bfgs_update(B, s, y):
        sy, By = s @ y, B @ y
        if sy > 0:
            B += (sy + y @ By) / sy**2 * np.outer(s, s) - (np.outer(By, s) + np.outer(s, By)) / sy
        return B
    """,
)

lbfgs_direction = Exercise("lbfgs_direction", loop_free=("P",), keeps_inputs=True, returns=["the direction"])
lbfgs_direction.memory(300_000, P=300)  # one (P, P) array takes 720 kB


def history(rng: Rng, P: int, m: int) -> Inputs:
    """The curvature differs from pair to pair, so their order matters."""
    return rng.normal(size=P), [(s, rng.uniform(0.3, 4, P) * s) for s in rng.normal(size=(m, P))]


@lbfgs_direction.case("three pairs")
def _(rng: Rng, P: int = 6) -> Inputs:
    return history(rng, P, 3)


@lbfgs_direction.case("one pair")
def _(rng: Rng) -> Inputs:
    return history(rng, 4, 1)


@lbfgs_direction.case("no pairs yet", hint="With no pairs, the direction is that of gradient descent.")
def _(rng: Rng) -> Inputs:
    return history(rng, 3, 0)


@lbfgs_direction.case("more pairs than parameters", visible=False)
def _(rng: Rng) -> Inputs:
    return history(rng, 5, 12)


@lbfgs_direction.case("two pairs", visible=False)
def _(rng: Rng) -> Inputs:
    return history(rng, 9, 2)


lbfgs_direction.mistake(
    "returned the uphill direction", "return -r", "return r", hint="This is B @ grad, which points uphill."
)
lbfgs_direction.mistake(
    "matched the alphas with the wrong pairs",
    "reversed(alphas)",
    "alphas",
    hint="In the second loop, the alphas meet the pairs in reverse order. "
    "Each pair needs the alpha that it gave in the first loop.",
)
lbfgs_direction.mistake(
    "took gamma from the oldest pair",
    "pairs[-1]",
    "pairs[0]",
    hint="Gamma is that of the oldest pair. "
    "It should come from the newest, which is not the one that the first loop ends on.",
)
lbfgs_direction.mistake(
    "left out gamma",
    "(s @ y) / (y @ y) * q",
    "q",
    hint="The recursion starts from the plain identity matrix. See the step between the two loops.",
)
lbfgs_direction.mistake(
    "changed the gradient in place",
    "q = q - alphas",
    "q -= alphas",
    hint="An input was written to. `grad` and `pairs` must stay as they came. "
    "A second name such as `q = grad` is no copy, and `-=` and `reverse` work in place.",
)
lbfgs_direction.mistake(
    "built the whole matrix",
    code="""
    def lbfgs_direction(grad, pairs):
        B = np.eye(len(grad))
        if pairs:
            B *= (pairs[-1][0] @ pairs[-1][1]) / (pairs[-1][1] @ pairs[-1][1])
        for s, y in pairs:
            B = bfgs_update(B, s, y)
        return -B @ grad
    """,
    hint="The recursion needs only vectors and their dot products. "
    "One (P, P) array, even for a moment, is over the limit.",
)
lbfgs_direction.alternative(
    "by recursion",
    code="""
    def lbfgs_direction(grad, pairs):
        def times(q, i):
            if i < 0:
                return q * (pairs[-1][0] @ pairs[-1][1]) / np.sum(pairs[-1][1] ** 2) if pairs else q
            s, y = pairs[i]
            alpha = s @ q / (s @ y)
            r = times(q - alpha * y, i - 1)
            return r + (alpha - y @ r / (s @ y)) * s

        return times(-grad, len(pairs) - 1)
    """,
)
