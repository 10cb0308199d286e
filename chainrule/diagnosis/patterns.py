"""How wrong numbers relate to the expected ones: a factor, a sign, a missing term, another order."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chainrule.compare import SINGLE_TOL, Numbers, far
from chainrule.diagnosis.words import Cause

NEAR = 1e-5
Inputs = dict[str, np.ndarray]


class Pattern(NamedTuple):
    vague: str  # completes the output's name, and holds no value
    cause: Cause = Cause()
    text: str = ""  # the same with values, if they help


def _same(values: np.ndarray, target: np.ndarray, numbers: Numbers) -> bool:
    return values.shape == target.shape and not far(values, target, max(numbers.tol, 1e-7)).any()


def _is_rich(values: np.ndarray) -> bool:
    """Whether a relation that holds for these is unlikely to be chance."""
    return np.unique(values).size > 3 or bool((values * 5040 % 1 > 1e-6).any())


def _plain(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    got, want = numbers.got, numbers.want
    if want.ndim and not got.any():
        return Pattern("is all zeros")
    if want.size > 3 and set(want.flat) == {0, 1} and (got == 1 - want).all():
        return Pattern(
            "is the opposite", Cause("inverted a condition", "True and False have changed places.")
        )
    if not _is_rich(want):
        return None
    if _same(-got, want, numbers):
        hint = "A minus sign is missing or extra, or a difference is taken the wrong way round."
        return Pattern("has its sign flipped", Cause("flipped a sign", hint))
    if want.ndim == 2 and _same(got.T, want, numbers):
        return Pattern("is transposed", Cause("transposed a result", "Rows and columns have changed places."))
    if (got.size > 1 or abs(got) > 1) and any(
        (got == cut(want)).all() for cut in (np.trunc, np.floor, np.round)
    ):
        hint = (
            "Integers stand where floats are due: look for `//`, or for an array made with an integer dtype."
        )
        return Pattern("has lost its fractions", Cause("used integers for floats", hint))
    if _same(got, want**2, numbers):
        hint = "A square root is missing, or a square is extra."
        return Pattern("is the square of what is expected", Cause("left out a square root", hint))
    if _same(got**2, want, numbers):
        hint = "A square is missing, or a square root is extra."
        return Pattern("is the square root of what is expected", Cause("left out a square", hint))
    return None


def _known_factors(inputs: Inputs) -> Iterator[tuple[float, str]]:
    yield from ((2, "2"), (100, "100, as in a percentage"), (255, "255, the largest pixel value"))
    scalars = {name: float(array) for name, array in inputs.items() if array.ndim == 0}
    for name, value in scalars.items():
        yield from ((value, f"`{name}`"), (1 - value, f"`1 - {name}`"))
    for first, second in itertools.combinations(scalars, 2):
        if 1 not in (scalars[first], scalars[second]):
            yield scalars[first] * scalars[second], f"`{first} * {second}`"
    for name, array in inputs.items():
        for axis, length in enumerate(array.shape):
            yield length, f"`{name}.shape[{axis}]`"
            yield math.sqrt(length), f"the root of `{name}.shape[{axis}]`"
        if array.ndim > 1:
            yield array.size, f"`{name}.size`"


def _ratio(got: np.ndarray, want: np.ndarray, numbers: Numbers) -> float:
    """The factor that turns `want` into `got`, or 0."""
    factor = float(np.vdot(got, want) / np.vdot(want, want))
    clear = math.isfinite(factor) and abs(factor) > 1e-6 and abs(factor - 1) > 0.02
    return factor if clear and _same(got / factor, want, numbers) else 0.0


def _times(factor: float) -> str:
    return f"{factor:.6g} times" if abs(factor) >= 1 else f"1/{1 / factor:.6g} of"


def _factor(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    got, want = numbers.got, numbers.want
    if not (factor := _ratio(got, want, numbers)) or not (_is_rich(want) or np.count_nonzero(want) > 3):
        return None
    close = 10 * max(numbers.tol, 1e-7)
    names = [
        name if abs(size) > 1 else f"1 over {name}"
        for size, name in _known_factors(inputs)
        if size != 1 and min(abs(size / factor - 1), abs(size * factor - 1)) < close
    ]
    if not names and np.count_nonzero(want) < 2:  # any number is some multiple of another
        return None
    cause = Cause()  # a lost term can scale the result too, so a factor is blamed only if it has a name
    if names:
        size = "large" if factor > 1 else "small"
        hint = f"It is too {size} by a factor that here equals {', and also '.join(names[:2])}."
        cause = Cause("were off by a constant factor", hint)
    return Pattern("is off by a constant factor", cause, f"is {_times(factor)} what is expected")


def _step(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    """For a result that is an input moved a little, as by an optimizer."""
    for name, start in inputs.items():
        if start.shape != numbers.want.shape or start.size < 3 or not _is_rich(numbers.want):
            continue
        if _same(numbers.got, start, numbers):
            return Pattern(f"is `{name}`, unchanged")
        if _same(numbers.want, start, numbers) or name.startswith("d"):  # no step is due, or it is a gradient
            continue
        factor = _ratio(numbers.got - start, numbers.want - start, numbers)
        if math.isclose(factor, -1, rel_tol=1e-3):
            hint = f"The step has the right size and the wrong sign. Check which way `{name}` is moved."
            return Pattern(
                f"moves from `{name}` in the opposite direction", Cause("stepped the wrong way", hint)
            )
        if factor:
            # No cause is named: from a state of zeros, almost any bug gives a multiple of the first step.
            text = f"moves from `{name}` by {_times(factor)} the expected step"
            return Pattern(f"moves from `{name}` by a multiple of the expected step", text=text)
    return None


def _term(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    """An input that was left out, or used once too often."""
    got, want = numbers.got, numbers.want
    for name, value in inputs.items() if _is_rich(want) and got.size > 1 else ():
        if not _is_rich(value) or value.shape != want.shape[want.ndim - value.ndim :]:
            continue
        for mended, text, hint in (
            (got + value, "minus", "It lacks a term equal to `{}`."),
            (got - value, "plus", "It has a term equal to `{}` too many."),
            (got * value, "divided by", "It lacks a factor of `{}`."),
            (got / value, "times", "It has a factor of `{}` too many."),
        ):
            if _same(mended, want, numbers):
                cause = Cause(f"had `{name}` missing or extra", hint.format(name))
                return Pattern(f"is what is expected {text} `{name}`", cause)
    return None


def _arrangement(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    got, want = numbers.got, numbers.want
    if want.size < 3 or not _is_rich(want):
        return None
    if _same(got - (offset := (got - want).mean()), want, numbers):
        return Pattern("is off by the same amount everywhere", text=f"is off by {offset:+.6g} everywhere")
    for axis in range(want.ndim):
        if _same(np.flip(got, axis), want, numbers):
            return Pattern(f"is in reverse order along axis {axis}")
    if _same(np.sort(got, axis=None), np.sort(want, axis=None), numbers):
        hint = (
            "Only the arrangement is wrong. Check the order of axes, pieces and indices, and any `reshape`."
        )
        # Among many equal values, such as zeros, a few can be out of place for any reason.
        cause = (
            Cause("misplaced right values", hint)
            if numbers.wrong.mean() > 0.3 and (want != 0).mean() > 0.6
            else Cause()
        )
        return Pattern("has the right values in the wrong places", cause)
    for axis, line in ((-1, "row"), (0, "column")) if want.ndim > 1 and numbers.wrong.mean() > 0.5 else ():
        factors = (got * want).sum(axis, keepdims=True) / (want * want).sum(axis, keepdims=True)
        telling = factors.all() and (np.count_nonzero(want, axis) > 2).any()
        if telling and _same(got, want * np.nan_to_num(factors), numbers):
            hint = f"The proportions within each {line} are right. Check what each {line} is scaled by."
            return Pattern(
                f"has each {line} off by a factor of its own", Cause(f"scaled {line}s wrongly", hint)
            )
    return None


def _near_miss(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    if far(numbers.got, numbers.want, NEAR).any() or not _is_rich(numbers.want):
        return None
    hint = (
        "So small an error usually comes from a missing, extra or misplaced eps, or from a step in float32."
    )
    return Pattern("is very close", Cause("were off by a tiny amount", hint))


FINDERS = [_near_miss, _plain, _factor, _step, _term, _arrangement]


def of_shapes(got: np.ndarray, want: np.ndarray) -> Cause:
    """For an array of the wrong shape, what would turn it into the expected one."""

    def fits(values: np.ndarray) -> bool:
        return values.shape == want.shape and not far(values, want, SINGLE_TOL).any()

    if got.ndim > 5 or not got.size or not _is_rich(want.astype(float)):
        return Cause()
    if got.size == want.size and fits(got.reshape(want.shape)):
        return Cause(
            "had right values in the wrong shape", "The values are right, and only the shape is not."
        )
    if got.ndim > 1 and fits(got.swapaxes(-1, -2)):
        return Cause(
            "transposed a result", "The values are right, but the last two axes have changed places."
        )
    for axes in itertools.combinations(range(got.ndim), max(got.ndim - want.ndim, 0)):
        if axes and np.ptp(got, axes).any() and (fits(got.sum(axes)) or fits(got.mean(axes))):
            return Cause(
                "left out a sum or a mean", "These are the right terms, but they are not yet combined."
            )
    return Cause()


def find(numbers: Numbers, inputs: Inputs) -> Pattern | None:
    numbers = numbers._replace(got=numbers.got.astype(float), want=numbers.want.astype(float))
    if not np.isfinite(numbers.got).all():
        return None
    floats = {name: value.astype(float) for name, value in inputs.items()}
    with np.errstate(all="ignore"):
        return next(filter(None, (finder(numbers, floats) for finder in FINDERS)), None)
