"""The property of the latch that rnn.ipynb builds by hand."""

import math
from typing import Any

import numpy as np

WAIT = 200


def _follows(weights: np.ndarray, inputs: list[float], at_commands: bool) -> bool:
    state = command = 0.0
    for value in inputs:
        state = math.tanh(weights @ [value, state, 1])
        command = value if abs(value) == 1 else command
        if (abs(value) == 1) == at_commands and not abs(state - command) <= 0.1:
            return False
    return True


def is_latch(got: Any, want: Any, noise: float) -> str | None:
    """One unit is monotone in its input, so the worst noise is a constant one."""
    weights = np.array([np.asarray(weight, dtype=float).item() for weight in got])
    if weights.shape != (3,):
        return "the result should be three numbers"
    for sign in (1, -1):
        if not _follows(weights, [sign], at_commands=True):
            return "the state is not within 0.1 of the first command"
        if not _follows(weights, [sign, *[0] * WAIT], at_commands=False):
            return "the state does not stay put while the input is 0"
        for push in (noise, -noise):
            inputs = [sign, *[push] * WAIT, -sign, sign, sign, -sign, *[push] * WAIT]
            if not _follows(weights, inputs, at_commands=True):
                return "a new command does not turn the state round in one step"
            if not _follows(weights, inputs, at_commands=False):
                return "steady noise moves the state away from the command"
    return None
