"""training.ipynb: the optimizers."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.optimizers import arrays_in_turn, several_steps

STEPS = 5
FORGETS = "The first step is right and the second is not. What does the next call find in `state`?"


def optimizer_exercise(name: str, *bounds: tuple[float, float]) -> Exercise:
    """`bounds` are for the arguments after `lr`. They are far from the defaults, so that each one shows."""
    returns = [f"w after step {step + 1}" for step in range(STEPS)]
    exercise = Exercise(name, probe=several_steps, returns=returns, loop_free=("D", "K"))

    def settings(rng: Rng) -> list[float]:
        return [round(rng.uniform(low, high), 2) for low, high in bounds]

    def arrays(rng: Rng, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        return rng.normal(size=shape), rng.normal(size=(STEPS, *shape))

    @exercise.case("five steps")
    def _(rng: Rng, D: int = 3, K: int = 4) -> Inputs:
        return *arrays(rng, D, K), [0.1] * STEPS, settings(rng)

    @exercise.case(
        "default settings, some gradients zero",
        hint="Here the signature's defaults are used, so they must be those that it came with. "
        "Some gradients are tiny, and some are exactly 0.",
    )
    def _(rng: Rng) -> Inputs:
        w, dws = arrays(rng, 7)
        dws[:, 2] = dws[3] = 0
        dws[:, 4] *= 1e-6  # small enough for the default eps to show
        return w, dws, [0.3] * (STEPS - 1) + [None], []

    @exercise.case(
        "a falling learning rate",
        hint="`lr` changes from call to call here, so it matters where it stands in the formulas.",
    )
    def _(rng: Rng) -> Inputs:
        return *arrays(rng, 6), [0.4, 0.4, 0.2, 0.1, 0.05], settings(rng)

    @exercise.case(
        "two arrays in turn",
        hint="Two arrays are updated in turn here, so all that is remembered must be in `state`.",
        probe=arrays_in_turn,
        returns=["the first w", "the second w"],
    )
    def _(rng: Rng) -> Inputs:
        return list(rng.normal(size=(2, 5))), rng.normal(size=(12, 2, 5)), 0.2, settings(rng)

    @exercise.case("an array with four axes", visible=False)
    def _(rng: Rng) -> Inputs:
        return *arrays(rng, 2, 3, 1, 4), [0.7] * STEPS, settings(rng)

    return exercise


sgd_momentum = optimizer_exercise("sgd_momentum", (0.6, 0.8))
sgd_momentum.mistake("did not keep the velocity", '{"v": v}', "state", hint=FORGETS)
sgd_momentum.mistake(
    "stepped with the old velocity",
    "w + v",
    'w + state.get("v", 0)',
    hint="The weights lag one step behind. Which velocity moves them?",
)
sgd_momentum.mistake(
    "kept the learning rate outside the velocity",
    "- lr * dw",
    "+ dw",
    also=[("w + v", "w - lr * v")],
    hint="This differs from the formula once the rate changes: a new rate must not rescale past steps.",
)
sgd_momentum.mistake(
    "averaged the gradients instead of adding them",
    "lr * dw",
    "(1 - mu) * lr * dw",
    hint="Every step is too short by the same factor. The velocity is a decaying sum, not an average.",
)
sgd_momentum.mistake(
    "changed the default of lr",
    "1e-2",
    "1e-3",
    hint="When no `lr` is passed, the rate is not the default that the signature came with.",
)
sgd_momentum.alternative(
    "in place",
    code="""
    def sgd_momentum(w, dw, state, lr=1e-2, mu=0.9):
        velocity = state.setdefault("velocity", np.zeros_like(w))
        velocity *= mu
        velocity += lr * dw
        w -= velocity
        return w, state
    """,
)

nesterov = optimizer_exercise("nesterov", (0.6, 0.8))
nesterov.mistake("did not keep the velocity", '{"v": v}', "state", hint=FORGETS)
nesterov.mistake(
    "took a plain momentum step",
    "w + mu * v - lr * dw",
    "w + v",
    hint="The steps equal those of ordinary momentum, so the look-ahead adds nothing. "
    "Which velocity does each term need: the one from before this step, or the one after?",
)
nesterov.mistake(
    "left the gradient out of the step",
    "w + mu * v - lr * dw",
    "w + mu * v",
    hint="The gradient enters twice: through the velocity, and once more directly.",
)
nesterov.mistake(
    "returned the position instead of the look-ahead point",
    "w + mu * v - lr * dw",
    'w - mu * state.get("v", 0) + v',
    hint="The old look-ahead is taken off, but no new one is put on. "
    "`w` is a look-ahead point both going in and coming out.",
)
nesterov.mistake(
    "looked ahead twice",
    "w + mu * v - lr * dw",
    "w + v + mu * v",
    hint="The look-aheads pile up. The `w` that you are given already holds the last one.",
)
nesterov.alternative(
    "with both velocities", "w + mu * v - lr * dw", 'w - mu * state.get("v", 0) + (1 + mu) * v'
)

INSIDE = "Look at where `eps` is added. It matters when it is large, or when the gradient is small."
NO_EPS = "`eps` has no effect on the steps, so a weight whose gradient is zero gets 0 / 0."

rmsprop = optimizer_exercise("rmsprop", (0.6, 0.8), (0.1, 0.4))
rmsprop.mistake("did not keep the average", '{"s": s}', "state", hint=FORGETS)
rmsprop.mistake("put eps inside the root", "(np.sqrt(s) + eps)", "np.sqrt(s + eps)", hint=INSIDE)
rmsprop.mistake("left out eps", " + eps", "", hint=NO_EPS)
rmsprop.mistake(
    "summed the squares instead of averaging",
    "(1 - rho) * ",
    "",
    hint="The steps are too short. In a moving average, the two weights add up to 1.",
)
rmsprop.mistake(
    "swapped rho and 1 - rho",
    "s = rho *",
    "s = (1 - rho) *",
    also=[("+ (1 - rho) *", "+ rho *")],
    hint="The average forgets at the wrong speed. Which term does `rho` weight, the old or the new?",
)
rmsprop.mistake(
    "started the average at the first square",
    'state.get("s", 0)',
    'state.get("s", dw**2)',
    hint="The first step is too short: the average starts at the first squared gradient. "
    "See the text for where it starts.",
)
rmsprop.mistake(
    "added the new average to the old one",
    "s = rho *",
    "s = (1 + rho) *",
    hint="The old average is counted once more than it should be, as with `+=`. "
    "The formula gives the whole new value.",
)
rmsprop.alternative(
    "in place",
    code="""
    def rmsprop(w, dw, state, lr=1e-3, rho=0.9, eps=1e-8):
        if not state:
            state["mean square"] = np.zeros(w.shape)
        state["mean square"] += (1 - rho) * (dw * dw - state["mean square"])
        w -= lr / (eps + state["mean square"] ** 0.5) * dw
        return w, state
    """,
)

adam = optimizer_exercise("adam", (0.55, 0.7), (0.75, 0.85), (0.1, 0.4))
adam.mistake(
    "did not keep the step count",
    '"t": t, ',
    "",
    hint="Every step is corrected as if it were the first. Does `t` reach the next call?",
)
adam.mistake(
    "started the step count at 2",
    'state.get("t", 0)',
    'state.get("t", 1)',
    hint="The bias correction is one step ahead. What is `t` on the first call?",
)
adam.mistake(
    "started the step count at 0",
    'state.get("t", 0)',
    'state.get("t", -1)',
    hint="The first bias correction divides by zero. What is `t` on the first call?",
)
adam.mistake(
    "left out the bias correction",
    "m / (1 - beta1**t), s / (1 - beta2**t)",
    "m, s",
    hint="The averages are used as they are, though both start out too small.",
)
adam.mistake(
    "stored the corrected averages",
    '"m": m, "s": s',
    '"m": m_hat, "s": s_hat',
    hint="The corrections pile up from step to step. Which values belong in `state`?",
)
adam.mistake("did not keep the averages", ', "m": m, "s": s', "", hint=FORGETS)
adam.mistake("put eps inside the root", "(np.sqrt(s_hat) + eps)", "np.sqrt(s_hat + eps)", hint=INSIDE)
adam.mistake("left out eps", " + eps", "", hint=NO_EPS)
adam.mistake(
    "added eps before the correction",
    " + eps",
    " + eps / (1 - beta2**t) ** 0.5",
    hint="`eps` acts as if it were added before the bias correction, as when that is folded into the "
    "learning rate. Follow the formula's order.",
)
adam.mistake(
    "corrected both averages with beta1",
    "1 - beta2**t",
    "1 - beta1**t",
    hint="Both averages get the same bias correction. Each falls short according to its own decay rate.",
)
adam.alternative(
    "with running powers, in place",
    code="""
    def adam(w, dw, state, lr=1e-3, beta1=0.9, beta2=0.999, eps=1e-8):
        if not state:
            state.update(first=np.zeros_like(w), second=np.zeros_like(w), powers=np.ones(2))
        state["powers"] *= beta1, beta2
        state["first"] += (1 - beta1) * (dw - state["first"])
        state["second"] += (1 - beta2) * (dw * dw - state["second"])
        c1, c2 = 1 - state["powers"]
        w -= lr / c1 * state["first"] / (np.sqrt(state["second"] / c2) + eps)
        return w, state
    """,
)

adamw = optimizer_exercise("adamw", (0.3, 0.5), (0.55, 0.7), (0.75, 0.85), (0.1, 0.4))
SHRUNK = "(1 - lr * decay) * w, dw"
adamw.mistake(
    "added the decay to the gradient",
    SHRUNK,
    "w, dw + decay * w",
    hint="This is Adam with an L2 penalty. The moving averages must not see the decay.",
)
adamw.mistake(
    "left the learning rate out of the decay",
    "lr * decay",
    "decay",
    hint="The weights shrink too fast. The fraction that they lose depends on the learning rate too.",
)
adamw.mistake(
    "shrank the weights after Adam's step",
    f"return adam({SHRUNK}, state, lr, beta1, beta2, eps)",
    "w, state = adam(w, dw, state, lr, beta1, beta2, eps)\n    return (1 - lr * decay) * w, state",
    hint="Adam's step is shrunk along with the weights. The decay applies to `w` as it was before the "
    "step, which is lost if your `adam` changes it in place.",
)
adamw.mistake(
    "did not pass the settings on",
    ", beta1, beta2, eps)",
    ")",
    hint="`adam` is running with its own defaults, and not with the settings that `adamw` was given.",
)
adamw.mistake(
    "took Adam's result for a step",
    "return adam((1 - lr * decay) * w, dw, state, lr, beta1, beta2, eps)",
    "step, state = adam(w, dw, state, lr, beta1, beta2, eps)\n    return (1 - lr * decay) * w - step, state",
    hint="The result of `adam` is subtracted as if it were a step. What does that function return?",
)
adamw.alternative(
    "subtracting the decay afterwards",
    f"return adam({SHRUNK}, state, lr, beta1, beta2, eps)",
    "new, state = adam(w.copy(), dw, state, lr, beta1, beta2, eps)\n    return new - lr * decay * w, state",
)
