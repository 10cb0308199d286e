"""rnn.ipynb: weights that are set by hand."""

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.latch import is_latch

latch_weights = Exercise("latch_weights", judge=is_latch)


@latch_weights.case("no noise")
def _(rng: Rng) -> Inputs:
    return (0.0,)


@latch_weights.case("some noise")
def _(rng: Rng) -> Inputs:
    return (round(rng.uniform(0.3, 0.45), 2),)


@latch_weights.case(
    "loud noise",
    hint="The noise is nearly as large as a command here, which leaves the old state a narrow gap to fit in.",
)
def _(rng: Rng) -> Inputs:
    return (round(rng.uniform(0.85, 0.9), 2),)


ANSWER = "Wx, Wx * (1 + noise) / 2, 0.0"
latch_weights.mistake(
    "gave the state no weight",
    ANSWER,
    "Wx, 0.0, 0.0",
    hint="The state fades or drifts when nothing comes in. "
    "Check the weight that carries it from step to step, and the bias.",
)
latch_weights.mistake(
    "let the old state outweigh a command",
    ANSWER,
    "Wx, 2 * Wx, 0.0",
    hint="When the command and the old state disagree, the command has to win clearly.",
)
latch_weights.mistake(
    "chose weights for faint noise only",
    ANSWER,
    "20.0, 12.0, 0.0",
    hint="Steady noise pulls the state off its command. "
    "The old state must clearly outweigh the rest of the sum. How loud can the noise's term get?",
)
latch_weights.alternative("with one large setting for every noise", ANSWER, "1000, 950, 0")
latch_weights.alternative(
    "as arrays", ANSWER, "np.array([[10 * Wx]]), np.array([[10 * Wx - 5]]), np.zeros(1)"
)

forget_bias_for = Exercise("forget_bias_for", returns=["the bias"])


@forget_bias_for.case("one step")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.6, 0.9), 1


@forget_bias_for.case("many steps")
def _(rng: Rng) -> Inputs:
    return rng.uniform(0.1, 0.4), int(rng.integers(20, 90))


@forget_bias_for.case("a gate that is nearly shut", visible=False)
def _(rng: Rng) -> Inputs:
    return rng.uniform(1e-4, 1e-3), 3


forget_bias_for.mistake(
    "returned the gate in place of its bias",
    "np.log(f / (1 - f))",
    "f",
    hint="This is the value that the gate must have. Which bias makes a sigmoid give it?",
)
forget_bias_for.mistake(
    "took the gate for the share that is forgotten",
    "f / (1 - f)",
    "(1 - f) / f",
    hint="The sign is wrong: the sigmoid of this bias is the share that one step loses. "
    "Despite its name, the forget gate is the share that is kept.",
)
forget_bias_for.mistake(
    "lost the same amount at each step",
    "share ** (1 / steps)",
    "1 - (1 - share) / steps",
    hint="Each step keeps a fraction of what is left, so the steps multiply. They do not add.",
)
forget_bias_for.alternative("with expm1", "np.log(f / (1 - f))", "-np.log(np.expm1(-np.log(share) / steps))")
