"""Compare a result with the expected one, and say what can be seen of the difference."""

from typing import Any, NamedTuple

import numpy as np

DOUBLE_TOL = 1e-8
SINGLE_TOL = 1e-4
# An expected array that is zero but for rounding noise must not set the scale.
SMALLEST_SCALE = 1e-4


class Difference(NamedTuple):
    text: str
    vague: str  # the same with nothing taken from either value, for hidden cases


def _both(text: str) -> Difference:
    return Difference(text, text)


def difference(
    got: Any, want: Any, label: str = "the result", tol: float = 0.0, dtype: str = "", parts: Any = ()
) -> Difference | None:
    """Return the first difference, or None. `parts` names the items of a tuple."""
    if got is None and want is not None:
        return _both(f"{label} is None" + (". Is a `return` missing?" if label == "the result" else ""))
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
        name = key if label == "the result" and isinstance(key, str) else f"{label}[{key!r}]"
        if found := difference(got[key], want[key], name, tol, dtype):
            # Keys can be data, such as the words of a vocabulary.
            return Difference(found.text, found.vague.replace(name, f"an entry of {label}", 1))
    return None


def _sequences(got: Any, want: Any, label: str, tol: float, dtype: str, parts: Any) -> Difference | None:
    named = len(parts) == len(want) > 0
    if not (isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim and not named)):
        return _both(
            f"{label} should be " + (f"({', '.join(parts)})" if named else f"a {type(want).__name__}")
        )
    if len(got) != len(want):
        expected = f"{len(want)}: {', '.join(parts)}" if named else len(want)
        return Difference(
            f"{label} has {len(got)} items, expected {expected}", f"{label} has the wrong length"
        )
    for index, (mine, right) in enumerate(zip(got, want, strict=True)):
        if found := difference(mine, right, parts[index] if named else f"{label}[{index}]", tol, dtype):
            return found
    return None


def _numbers(value: Any, want: np.ndarray, label: str, tol: float, dtype: str) -> Difference | None:
    try:
        got = np.asarray(value)
    except ValueError:
        got = np.asarray(None)
    if got.dtype.kind not in "biuf":
        return _both(f"{label} should be {'an array of real numbers' if want.ndim else 'a number'}")
    if got.shape != want.shape:
        if want.ndim == 0:
            return Difference(
                f"{label} has shape {got.shape}, expected one number", f"{label} is not one number"
            )
        note = ": it looks transposed" if got.shape == want.shape[::-1] else ""
        text = f"{label} has shape {got.shape}, expected {want.shape}{note}"
        return Difference(text, f"{label} has the wrong shape{note}")
    kinds = {"b": "booleans", "i": "integers", "u": "integers", "f": "floats"}
    if dtype == "exact" and got.dtype != want.dtype:
        return _both(f"{label} is {got.dtype}, expected {want.dtype}")
    if dtype == "kind" and kinds[got.dtype.kind] != kinds[want.dtype.kind]:
        return _both(f"{label} holds {kinds[got.dtype.kind]}, expected {kinds[want.dtype.kind]}")
    if got.dtype.kind == want.dtype.kind and (got == want).all():  # the usual case, and the quickest to tell
        return None
    with np.errstate(all="ignore"):
        tol = tol or (SINGLE_TOL if _is_single(got) or _is_single(want) else DOUBLE_TOL)
        wrong = _wrong(got.astype(float), want.astype(float), tol)
        if want.dtype.kind != "f":
            # As Python objects, integers and floats compare exactly, however large.
            whole = np.round(got) if got.dtype.kind == "f" else got
            unequal = np.asarray(whole).astype(object) != want.astype(object)
            if np.any(unequal) and not wrong.any():
                at = tuple(int(i) for i in np.argwhere(unequal)[0])
                entry = f"{label}{list(at) if at else ''} is {got[at]}, expected {want[at]}"
                return Difference(entry, f"{label} has {'wrong values' if at else 'the wrong value'}")
        return _describe(got.astype(float), want.astype(float), wrong, label, tol) if wrong.any() else None


def _is_single(values: np.ndarray) -> bool:
    """Whether these were computed in float32. As Python floats, they still end after its 24 bits."""
    if values.dtype != np.float64:
        return values.dtype == np.float32
    values = values[np.isfinite(values)]
    # Whole numbers and short fractions, such as 0.75, are the same in any precision.
    long = (np.frexp(values)[0] * 2**16 % 1 != 0) & (values % 1 != 0)
    return bool(long.any() and (values.astype(np.float32) == values).all())


def _wrong(got: np.ndarray, want: np.ndarray, tol: float) -> np.ndarray:
    """Errors count against the largest expected value: small entries have large relative noise."""
    scale = np.abs(want).max(where=np.isfinite(want), initial=SMALLEST_SCALE)
    return ~((np.abs(got - want) <= tol * scale) | (got == want) | (np.isnan(got) & np.isnan(want)))


def _describe(got: np.ndarray, want: np.ndarray, wrong: np.ndarray, label: str, tol: float) -> Difference:
    broken = wrong & ~np.isfinite(got)
    at = tuple(int(i) for i in np.argwhere(broken if broken.any() else wrong)[0])
    digits = 5 if f"{got[at]:.5g}" != f"{want[at]:.5g}" else 12
    entry = f"{label}{list(at) if at else ''} is {got[at]:.{digits}g}, expected {want[at]:.{digits}g}"
    if broken.any():
        return Difference(entry, f"{label} has {'a NaN' if np.isnan(got[at]) else 'an infinity'} in it")
    if not _wrong(-got, want, tol).any():
        return Difference(f"{label} has its sign flipped: {entry}", f"{label} has its sign flipped")
    if want.ndim == 0:
        return Difference(entry, f"{label} has the wrong value")
    if not got.any():
        return _both(f"{label} is all zeros")
    if got.shape == got.shape[::-1] and not _wrong(got.T, want, tol).any():
        return _both(f"{label} is transposed")
    if np.count_nonzero(want) > 1:
        factor = float(np.vdot(got, want) / np.vdot(want, want))
        if not _wrong(got / factor, want, tol).any():
            size = f"{factor:.6g} times" if abs(factor) >= 1 else f"1/{1 / factor:.6g} of"
            return Difference(f"{label} is {size} what is expected", f"{label} is off by a constant factor")
    if not _wrong(np.sort(got, axis=None), np.sort(want, axis=None), tol).any():
        text = f"{label} has the right values in the wrong places"
        return Difference(f"{text}: {entry}", text)
    return Difference(f"{entry} ({wrong.sum()} of {wrong.size} entries differ)", f"{label} has wrong values")
