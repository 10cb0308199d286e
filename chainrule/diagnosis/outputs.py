"""Describe a wrong result: which outputs are right, and how and where the first wrong one differs."""

import itertools
from collections.abc import Collection
from typing import Any

import numpy as np

from chainrule import codec
from chainrule.cases import Case
from chainrule.compare import Difference
from chainrule.diagnosis import patterns, places
from chainrule.diagnosis.words import Cause, listed
from chainrule.findings import differs, parts_of
from chainrule.verdict import Basis, Failure

MOST_KEYS = 16


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.number | int | float) and np.asarray(value).dtype.kind in "biuf"


def _inputs(case: Case) -> dict[str, np.ndarray]:
    inputs = codec.decode(case.call.inputs)
    named = zip(case.parameters, inputs, strict=True) if len(case.parameters) == len(inputs) else ()
    return {name: np.asarray(x) for name, x in named if _is_array(x)}


def outputs_of(case: Case, got: Any, hidden: bool = False) -> dict[str, tuple[Any, Any]]:
    """Each output with its expected value, by name. A small dict of arrays counts as one for each key."""
    mine = parts_of(case, got)
    outputs: dict[str, tuple[Any, Any]] = {}
    for name, want in parts_of(case, case.want).items() if mine else ():
        part = mine[name]
        keyed = isinstance(want, dict) and isinstance(part, dict) and want.keys() == part.keys()
        if (
            keyed
            and not hidden
            and len(want) <= MOST_KEYS
            and all(isinstance(x, np.ndarray) for x in want.values())
        ):
            outputs |= {f"{name}[{key!r}]": (part[key], want[key]) for key in want}
        else:
            outputs[name] = part, want
    return outputs


def _named(outputs: Collection[str]) -> str:
    """Semicolons keep long names apart."""
    return (
        "; ".join(outputs) if any(name.count(" ") > 3 or "," in name for name in outputs) else listed(outputs)
    )


def _swapped(case: Case, wrong: dict[str, tuple[Any, Any]]) -> Cause:
    for name, other in itertools.combinations(wrong, 2):
        (got, want), (other_got, other_want) = wrong[name], wrong[other]
        if not differs(case, got, other_want, name) and not differs(case, other_got, want, other):
            hint = f"The values are right, but {name} and {other} have changed places."
            return Cause("returned outputs in another order", hint)
    return Cause()


def describe(case: Case, got: Any, found: Difference, hidden: bool) -> Failure:
    """With `hidden`, nothing is taken from the case's values."""
    failure, cause = Failure(case.name, found.vague if hidden else found.text), Cause()
    lines = [failure.text]
    if numbers := found.numbers:
        inputs = _inputs(case)
        if pattern := patterns.find(numbers, inputs):
            lines.append(f"It {pattern.vague if hidden else pattern.text or pattern.vague}.")
            cause = pattern.cause
        elif place := places.where(numbers, inputs):
            zeros = "" if numbers.got[numbers.wrong].any() else ", and there it is 0, as if never filled in"
            lines.append(f"It is wrong only {place}{zeros}.")
        if not hidden and not pattern:
            failure.map, failure.map_caption = places.map_of(numbers)
    outputs = outputs_of(case, got, hidden)
    wrong = {name: pair for name, pair in outputs.items() if differs(case, *pair, name)}
    mine, right = next(iter(wrong.values()), (0, 0))
    if _is_array(mine) and _is_array(right) and np.shape(mine) != np.shape(right):
        with np.errstate(all="ignore"):
            cause = patterns.of_shapes(np.asarray(mine), np.asarray(right))
    if len(outputs) > 1:
        if wrong and (correct := [name for name in outputs if name not in wrong]):
            lines.append(f"Right: {_named(correct)}. Wrong: {_named(wrong)}.")
        if (swap := _swapped(case, wrong)).hint:
            cause = swap
    failure.text = "\n".join(lines)
    if cause.hint:
        (failure.mistake, failure.hint), failure.basis = cause, Basis.PATTERN
    return failure
