"""Compare a result with the expected one. `diagnosis/patterns.py` says more about a difference."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

DOUBLE_TOL = 1e-8
SINGLE_TOL = 1e-4
# An expected array that is zero but for rounding noise must not set the scale.
SMALLEST_SCALE = 1e-4
WHOLE = "the result"
KINDS = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats"}


class Numbers(NamedTuple):
    """Two arrays of one shape that differ where `wrong` is True."""

    label: str
    got: np.ndarray
    want: np.ndarray
    wrong: np.ndarray
    tol: float


class Difference(NamedTuple):
    text: str
    vague: str  # the same with nothing taken from either value, for hidden cases
    numbers: Numbers | None = None


def _both(text: str) -> Difference:
    return Difference(text, text)


def difference(
    got: Any, want: Any, label: str = WHOLE, tol: float = 0.0, dtype: str = "", parts: Sequence[str] = ()
) -> Difference | None:
    """Return the first difference, or None. `parts` names the items of a tuple."""
    if got is None and want is not None:
        return _both(f"{label} is None" + ". Is a `return` missing?" * (label == WHOLE or bool(parts)))
    if isinstance(want, dict):
        return _dicts(got, want, label, tol, dtype)
    if isinstance(want, list | tuple):
        return _sequences(got, want, label, tol, dtype, parts)
    if type(want) is int and abs(want) >= 2**63:  # past NumPy's integers
        if isinstance(got, int | float | np.number) and np.asarray(got).item() == want:
            return None
    elif isinstance(want, np.ndarray | np.generic | bool | int | float):
        return _numbers(got, np.asarray(want), label, tol, dtype)
    if isinstance(want, set) and isinstance(got, list | tuple):
        return _both(f"{label} should be a set")
    if type(got) is type(want) and got == want:
        return None
    return Difference(f"{label} is {_short(got)}, expected {_short(want)}", f"{label} is not as expected")


def _short(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."


def _dicts(got: Any, want: dict, label: str, tol: float, dtype: str) -> Difference | None:
    if not isinstance(got, dict):
        return _both(f"{label} should be a dict")
    for keys, verb in ((want.keys() - got.keys(), "lacks"), (got.keys() - want.keys(), "should not have")):
        if keys:
            key = min(map(_short, keys))
            return Difference(f"{label} {verb} the key {key}", f"{label} has the wrong keys")
    for key in want:
        if found := difference(got[key], want[key], f"{label}[{key!r}]", tol, dtype):
            # Keys can be data, such as the words of a vocabulary.
            return found._replace(vague=f"an entry of {label} is not as expected")
    return None


def _sequences(got: Any, want: Any, label: str, tol: float, dtype: str, parts: Any) -> Difference | None:
    named = len(parts) == len(want) > 0
    if not (isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim and not named)):
        return _both(
            f"{label} should be " + (f"({', '.join(parts)})" if named else f"a {type(want).__name__}")
        )
    if len(got) != len(want):
        expected = f"{len(want)}: {', '.join(parts)}" if named else len(want)
        text = f"{label} has {len(got)} item{'s' * (len(got) != 1)}, expected {expected}"
        if not named and all(isinstance(each, int | str | np.integer) for each in (*got, *want)):
            at = next(
                (i for i, (a, b) in enumerate(zip(got, want, strict=False)) if a != b),
                min(len(got), len(want)),
            )
            mine, right = (_short(np.asarray(each[at : at + 3], object).tolist()) for each in (got, want))
            text += f". From item {at} on it has {mine}, expected {right}"
        return Difference(text, f"{label} has the wrong length")
    for index, (mine, right) in enumerate(zip(got, want, strict=True)):
        if found := difference(mine, right, parts[index] if named else f"{label}[{index}]", tol, dtype):
            return found
    return None


def _numbers(value: Any, want: np.ndarray, label: str, tol: float, dtype: str) -> Difference | None:
    try:
        got = np.asarray(value)
    except ValueError:
        got = np.asarray(None)
    if got.dtype.kind not in KINDS:
        return _both(f"{label} should be {'an array of real numbers' if want.ndim else 'a number'}")
    if got.shape != want.shape:
        if want.ndim == 0:
            return Difference(
                f"{label} has shape {got.shape}, expected one number", f"{label} is not one number"
            )
        note = ": it looks transposed" if got.shape == want.shape[::-1] else ""
        text = f"{label} has shape {got.shape}, expected {want.shape}{note}"
        return Difference(text, f"{label} has the wrong shape{note}")
    if dtype == "exact" and got.dtype != want.dtype:
        return _both(f"{label} is {got.dtype}, expected {want.dtype}")
    if dtype == "kind" and KINDS[got.dtype.kind] != KINDS[want.dtype.kind]:
        return _both(f"{label} holds {KINDS[got.dtype.kind]}, expected {KINDS[want.dtype.kind]}")
    if got.dtype.kind == want.dtype.kind and (got == want).all():  # the usual case, and the quickest to tell
        return None
    with np.errstate(all="ignore"):
        wrong = far(got, want, tol or DOUBLE_TOL)
        if not tol and wrong.any() and (_is_single(got) or _is_single(want)):
            tol, wrong = SINGLE_TOL, far(got, want, SINGLE_TOL)
        if want.dtype.kind != "f" and not wrong.any():
            # As Python objects, integers and floats compare exactly, however large.
            whole = np.asarray(np.round(got) if got.dtype.kind == "f" else got)
            wrong = np.asarray(whole.astype(object) != want.astype(object))
    return _entry(Numbers(label, got, want, wrong, tol or DOUBLE_TOL)) if wrong.any() else None


def _is_single(values: np.ndarray) -> bool:
    """Whether these were computed in float32. As Python floats, they still end after its 24 bits."""
    if values.dtype != np.float64:
        return values.dtype == np.float32
    values = values[np.isfinite(values)]
    if (values.astype(np.float32) != values).any():
        return False
    # Whole numbers and short fractions, such as 0.75, are the same in any precision.
    return bool(((np.frexp(values)[0] * 2**16 % 1 != 0) & (values % 1 != 0)).any())


def far(got: np.ndarray, want: np.ndarray, tol: float) -> np.ndarray:
    """Errors count against the largest expected value: small entries have large relative noise."""
    got, want = np.asarray(got, float), np.asarray(want, float)
    scale = np.abs(want).max(where=np.isfinite(want), initial=SMALLEST_SCALE)
    return ~((np.abs(got - want) <= tol * scale) | (got == want) | (np.isnan(got) & np.isnan(want)))


def _entry(numbers: Numbers) -> Difference:
    label, got, want, wrong, _ = numbers
    broken = wrong & ~np.isfinite(got)
    at = tuple(map(int, np.unravel_index(np.argmax(broken if broken.any() else wrong), wrong.shape)))
    mine, right = got[at].item(), want[at].item()
    digits = 5 if f"{mine:.5g}" != f"{right:.5g}" else 12
    mine, right = (f"{each:z.{digits}g}" if isinstance(each, float) else each for each in (mine, right))
    # An index after "w after step 2" would seem to belong to the 2.
    index = "" if not at else f", at {list(at)}," if label.count(" ") > 1 else list(at)
    text = f"{label}{index} is {mine}, expected {right}"
    if at:
        text += f" ({wrong.sum()} of {wrong.size} entries differ)"
    vague = "wrong values" if at else "the wrong value"
    if broken.any():
        vague = "a NaN in it" if np.isnan(got[at]) else "an infinity in it"
    return Difference(text, f"{label} has {vague}", numbers)
