"""clinic.ipynb: a gradient check, judged on models with planted bugs."""

import numpy as np

from autograder.exercise import Exercise, Known, Rng
from chainrule.probes import clinic

MODEL = """
def subject(params):
    A, B, C, d = (params[name] for name in {names})
    inner = np.sin(A @ B / 8)
    outer = inner @ C / 3 + d
    douter = -np.sin(outer) / outer.size
    dproduct = douter @ C.T / 3 * np.cos(A @ B / 8) / 8
    grads = {{name: np.zeros_like(w) for name, w in params.items()}}
    grads.update(zip({names}, [dproduct @ B.T, A.T @ dproduct, inner.T @ douter / 3, douter.sum(axis=0)]))
    for g in map(grads.get, {faulty!r}):
        {fault}
    return {scale!r} * np.cos(outer).mean(), {{name: {scale!r} * g for name, g in grads.items()}}
"""
SHAPES = [(40, 70), (70, 9), (9, 9), (9,)]

find_suspects = Exercise("find_suspects", probe=clinic.accusations, judge=clinic.accuses_only_the_bug)


def planted(
    name: str,
    fault: str,
    victims: tuple[int, ...] = (0, 1, 2, 3),
    count: int = 1,
    scale: float = 1.0,
    unused: bool = False,
    visible: bool = True,
    hint: str = "",
) -> None:
    """A case with a right model and a faulty one. `fault` changes `g`, for `count` of `victims`."""

    @find_suspects.case(name, visible=visible, draws=2, hint=hint)
    def _(rng: Rng) -> Known:
        names = rng.permutation(["P", "Q", "R", "S", "T"]).tolist()
        params = {
            name: rng.normal(size=shape)
            for name, shape in zip(names, SHAPES + [(3, 2)] * unused, strict=False)
        }
        faulty = [names[i] for i in rng.choice(victims, count, replace=False)]
        faults = rng.permutation([fault, "pass"]).tolist()
        sources = [MODEL.format(names=names[:4], faulty=faulty, fault=each, scale=scale) for each in faults]
        wrong = [faulty if each == fault else [] for each in faults]
        return Known((sources, dict(sorted(params.items())), np.random.default_rng(0)), wrong)


planted("a wrong sign, in two arrays", "g *= -1", count=2)
planted("a missing transpose", "g[:] = g.T.copy()", victims=(2,))
planted(
    "one wrong entry among thousands",
    "g[17, 31] += 0.05 * np.linalg.norm(g)",
    victims=(0,),
    hint="One entry among thousands is wrong here. If you test a sample of the entries, you will miss it.",
)
planted(
    "a tiny loss", "g *= 2", scale=1e-9, hint="The loss is tiny here, and so is every difference of slopes."
)
planted(
    "a huge loss", "g *= 0.5", scale=1e9, hint="The loss is huge here, and so is the rounding in its slopes."
)
planted(
    "an array that the loss does not use",
    "g *= 3",
    unused=True,
    hint="For one array both slopes are exactly zero here, which is agreement.",
)
planted(
    "a NaN", "g.flat[4] = np.nan", hint="One gradient holds a NaN, and every comparison with that is false."
)
planted(
    "off by a little over 1%", "g *= 1.012", visible=False, hint="The error is only a little over 1% here."
)
planted(
    "a gradient that was never filled in",
    "g[:] = 0",
    visible=False,
    hint="One claimed gradient is all zeros here, though the loss does depend on its array.",
)
planted(
    "two rows swapped",
    "g[[0, -1]] = g[[-1, 0]]",
    victims=(1, 2),
    visible=False,
    hint="The wrong gradient has the right sum and length here. Only a direction that varies can tell.",
)

AGREE = "difference <= 1e-4 * (np.linalg.norm(measured) + np.linalg.norm(claimed))"
find_suspects.mistake(
    "used a fixed limit on the difference",
    AGREE,
    "difference <= 1e-6",
    hint="A wrong gradient is missed when the loss is tiny. "
    "Slopes shrink with the loss, so the test must be relative to their own size, with no fixed part.",
)
find_suspects.mistake(
    "let a NaN pass",
    AGREE,
    f"not {AGREE.replace('<=', '>')}",
    hint="A gradient with a NaN slips through. "
    "NaN is not greater than anything, even inside `max`, so ask whether all the slopes agree.",
)
find_suspects.mistake(
    "accused a gradient of zero",
    "difference <=",
    "difference <",
    hint="An array whose slopes are both exactly zero is accused. "
    "That is agreement, though 0 / 0 is NaN and 0 < 0 is false.",
)
find_suspects.mistake(
    "did not halve the central difference",
    "(2 * h)",
    "h",
    hint="Right gradients are accused in every case. On a function that you know, print the measured "
    "and the claimed slope: they must agree within your threshold.",
)
find_suspects.mistake(
    "stopped at the first suspect",
    "return suspects",
    "return suspects[:1]",
    hint="Two gradients are wrong here, each in its sign only, and both should be named.",
)
find_suspects.alternative(
    "with unit directions, nudging in place",
    code="""
    def find_suspects(f, params, rng):
        grads, wrong = f(params)[1], set()
        for name in params:
            for _ in range(5):
                u = rng.standard_normal(params[name].shape)
                u /= np.linalg.norm(u)
                params[name] += 1e-4 * u
                up = f(params)[0]
                params[name] -= 2e-4 * u
                slope = (up - f(params)[0]) / 2e-4
                params[name] += 1e-4 * u
                if not np.isclose(slope, np.vdot(grads[name], u), rtol=1e-3, atol=0):
                    wrong.add(name)
        return wrong
    """,
)
find_suspects.alternative(
    "with one-sided differences and random signs",
    code="""
    def find_suspects(f, params, rng):
        loss, grads = f(params)

        def error(name):
            signs = rng.choice([-1.0, 1.0], size=(10, *params[name].shape))
            slopes = np.array([f({**params, name: params[name] + 1e-7 * u})[0] - loss for u in signs]) / 1e-7
            claims = signs.reshape(10, -1) @ grads[name].ravel()
            return np.abs(slopes - claims).max() / (np.abs(slopes).max() + 1e-300)

        return [name for name in params if not error(name) < 1e-3]
    """,
)
