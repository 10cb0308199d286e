"""cnn.ipynb: a filter set by hand."""

import numpy as np

from autograder.exercise import Exercise, Inputs, Rng
from chainrule.probes.hand_set import detects_pattern

pattern_detector = Exercise("pattern_detector", judge=detects_pattern)


def pattern(rng: Rng, shape: tuple[int, int, int], on: int, either: int) -> Inputs:
    entries = [1] * on + [-1] * either + [0] * (np.prod(shape) - on - either)
    return (rng.permutation(entries).reshape(shape),)


@pattern_detector.case("every pixel must be 1")
def _(rng: Rng) -> Inputs:
    return pattern(rng, (2, 2, 1), 4, 0)


@pattern_detector.case("ones and zeros")
def _(rng: Rng) -> Inputs:
    return pattern(rng, (3, 3, 1), int(rng.integers(2, 7)), 0)


@pattern_detector.case("two channels, and pixels that may be either")
def _(rng: Rng) -> Inputs:
    return pattern(rng, (2, 3, 2), int(rng.integers(3, 7)), 2)


@pattern_detector.case(
    "no pixel must be 1", visible=False, hint="Here the pattern has no 1, so a window of zeros matches it."
)
def _(rng: Rng) -> Inputs:
    return pattern(rng, (1, 4, 2), 0, 3)


pattern_detector.mistake(
    "gave no weight to the pixels that must be 0",
    "1.0 * on - 1.0 * off",
    "1.0 * on",
    hint="Some mismatch costs too little. "
    "What should a 1 in the wrong place do to the sum, and what a missing 1?",
)
pattern_detector.mistake(
    "treated either as 0",
    "pattern == 0",
    "pattern <= 0",
    hint="Check the pixels marked -1. Each may be 0 or 1, and a matching window must still give exactly 1.",
)
pattern_detector.mistake(
    "left a match at 0",
    "1.0 - on.sum()",
    "-1.0 * on.sum()",
    hint="Work out the sum for a matching window by hand. With the bias, it has to come to exactly 1.",
)
pattern_detector.mistake(
    "counted the zeros in the bias",
    "on.sum()",
    "(on | off).sum()",
    hint="The bias takes off too much for a window that matches. "
    "Which of its pixels add anything to the sum?",
)
pattern_detector.mistake(
    "left out the bias",
    "1.0 - on.sum()",
    "0.0",
    hint="The sum for a matching window is too high. The bias has to take off all but 1 of it.",
)
pattern_detector.alternative(
    "with a large penalty",
    "1.0 * on - 1.0 * off, 1.0 - on.sum()",
    "np.select([on, off], [3, -100]), np.array([1 - 3 * np.count_nonzero(on)])",
)
