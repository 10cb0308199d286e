"""Where in an array the wrong entries lie. No sentence here holds a value or a size."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from chainrule.compare import Numbers

MAP_ROWS, MAP_COLUMNS = 16, 40
QUARTERS = ("first", "second", "third", "last")
Region = tuple[np.ndarray, str]


def _by_inputs(want: np.ndarray, inputs: dict[str, np.ndarray]) -> Iterator[Region]:
    for name, value in inputs.items():
        if value.dtype.kind in "iu" and value.ndim and value.shape == want.shape[:-1] and name[0] == "y":
            true = value[..., None] == np.arange(want.shape[-1])
            yield true, "in the true class's column"
            yield ~true, "outside the true class's column"
        elif value.dtype == bool and value.ndim and value.shape == want.shape[: value.ndim]:
            mask = value.reshape(value.shape + (1,) * (want.ndim - value.ndim))
            yield ~mask, f"where `{name}` is False"
            yield mask, f"where `{name}` is True"
        elif value.shape == want.shape and want.size > 8:
            yield value == 0, f"where `{name}` is exactly 0"
            yield value < 0, f"where `{name}` is negative"
            yield value <= 0, f"where `{name}` is not positive"
            yield value > 0, f"where `{name}` is positive"


def _by_position(shape: tuple[int, ...], widths: set[int]) -> Iterator[Region]:
    index = np.indices(shape, sparse=True)
    names = {1: ["entry"], 2: ["row", "column"], 3: ["example", "step"], 4: ["example", "row", "column"]}
    for at, length, name in zip(index, shape, names.get(len(shape), []), strict=False):
        if length > 2:
            yield at == 0, f"in the first {name}"
            yield at == length - 1, f"in the last {name}"
            yield at > 0, f"in every {name} after the first"
            yield at < length - 1, f"in every {name} but the last"
    if len(shape) == 2 and shape[0] == shape[1]:
        yield index[0] == index[1], "on the diagonal"
    if len(shape) == 4:
        inside = np.minimum(*(np.minimum(index[a], shape[a] - 1 - index[a]) for a in (1, 2)))
        borders = (inside < width for width in (1, 2, 3))
        yield from ((border, "along the border") for border in borders if border.mean() < 0.8)
    if shape[-1] / 4 in widths - {1}:  # as with the gates of an LSTM
        quarter = index[-1] // (shape[-1] // 4)
        for chosen in (*itertools.combinations(range(4), 1), *itertools.combinations(range(4), 2)):
            which = " and ".join(QUARTERS[each] for each in chosen)
            yield np.isin(quarter, chosen), f"in the {which} of the four blocks of its last axis"


def where(numbers: Numbers, inputs: dict[str, np.ndarray]) -> str:
    """Name the smallest region that holds every wrong entry and is mostly wrong, as in "along the border"."""
    want, wrong = numbers.want, numbers.wrong
    if wrong.all() or wrong.size < 4:
        return ""
    fitting = []
    widths = {each.shape[-1] for each in inputs.values() if each.ndim}
    zeros = (want == 0, "where a 0 is expected")
    for region, text in (*_by_inputs(want, inputs), *_by_position(want.shape, widths), zeros):
        region = np.broadcast_to(region, want.shape)
        # A large region holds a few scattered errors by chance.
        share = 0.5 if region.mean() < 0.5 else 0.85 if want.dtype.kind == "f" else 1
        if not region.all() and not (wrong & ~region).any() and wrong.sum() >= max(2, share * region.sum()):
            fitting.append((int(region.sum()), text))
    return min(fitting, key=lambda each: each[0], default=(0, ""))[1]


def map_of(numbers: Numbers) -> tuple[list[str], str]:
    """Rows of "x" and ".", and their caption, where some entries are right and the picture is small."""
    wrong: Any = numbers.wrong
    label = numbers.label
    if wrong.ndim not in (1, 2, 3, 4) or wrong.size < 6:
        return [], ""
    if wrong.ndim == 3:
        wrong, label = wrong.any(axis=2), f"{label}, over its first two axes"
    elif wrong.ndim == 4:
        wrong, label = wrong.any(axis=(0, 3)), f"{label}, over its two middle axes"
    wrong = np.atleast_2d(wrong)
    if wrong.all() or wrong.shape[0] > MAP_ROWS or wrong.shape[1] > MAP_COLUMNS:
        return [], ""
    return ["".join(row) for row in np.where(wrong, "x", ".")], f"Wrong entries of {label}"
