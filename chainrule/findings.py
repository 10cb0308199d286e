"""Judge one call: how much credit it earns, and what is plain to see."""

import builtins
import dataclasses
import pkgutil
from typing import Any, NamedTuple

from chainrule import codec
from chainrule.cases import Case, Outcome, Status
from chainrule.compare import SINGLE_TOL, WHOLE, Difference, difference

KNOWN_ERRORS = {"AxisError", "LinAlgError", "UFuncTypeError", "InvalidArgumentError", *vars(builtins)}


class Partial(NamedTuple):
    """What a property returns to give part of a case's credit, or all of it with a remark."""

    credit: float
    message: str


class Finding(NamedTuple):
    credit: float
    text: str = ""
    vague: str = ""  # holds nothing of the case's values
    symptom: str = ""  # set where a mistake is known by its symptom rather than by its output
    telling: bool = True  # False for a symptom that many unlike bugs share
    difference: Difference | None = None
    is_band: bool = False  # the credit is for how good the result is, and not for a right one


def differs(case: Case, got: Any, want: Any, label: str = "") -> Difference | None:
    """Compare as the case asks. With a `label`, the values are one part of its result."""
    # What is computed from float32 inputs is no more precise than they are, whatever type it ends in.
    tol = case.tol or (SINGLE_TOL if codec.holds_float32(case.call.inputs) else 0.0)
    parts = case.returns if len(case.returns) > 1 and not label else ()
    label = label or (case.returns[0] if len(case.returns) == 1 else WHOLE)
    return difference(got, want, label, tol, case.dtype, parts)


def parts_of(case: Case, value: Any) -> dict[str, Any]:
    """The outputs in a result by name, or nothing if it has another form than the expected one."""
    if len(case.returns) < 2:
        return {case.returns[0] if case.returns else WHOLE: value}
    if isinstance(value, list | tuple) and len(value) == len(case.returns):
        return dict(zip(case.returns, value, strict=True))
    return {}


def assess(case: Case, outcome: Outcome) -> Finding:
    if outcome.status != Status.RETURNED:
        return _trouble(case, outcome)
    if case.call.meter:
        return _reading(case, outcome.value)
    if case.judge:
        return _property(case, outcome)
    if outcome.single and not case.tol:
        case = dataclasses.replace(case, tol=SINGLE_TOL)
    found = differs(case, outcome.value, case.want)
    return Finding(0.0, found.text, found.vague, difference=found) if found else Finding(1.0)


def _trouble(case: Case, outcome: Outcome) -> Finding:
    symptom = f"{outcome.status} {outcome.name}"
    where = f"\nat line {outcome.lineno}: {outcome.line}" if outcome.line else ""
    match outcome.status:
        case Status.RAISED:
            kind = outcome.name if outcome.name in KNOWN_ERRORS else "an exception"
            text = f"{outcome.name}: {outcome.message}".rstrip(": ") + where
            # The type alone identifies nothing. A message that quotes the same sizes does.
            telling = any(map(str.isdigit, outcome.message))
            return Finding(0.0, text, f"raised {kind}{where}", f"{symptom}: {outcome.message}", telling)
        case Status.UNREADABLE:
            vague = "the result is not made of arrays, numbers and strings"
            text = f"{vague}: it holds {outcome.message}"
        case Status.BLANK:
            text, vague = f"{outcome.name} is not attempted", "a function that it needs is not attempted"
        case Status.STOPPED:  # our own words
            return Finding(0.0, outcome.message + where, outcome.message, symptom, telling=False)
        case Status.NUMERICAL:
            text = vague = "the derivative comes from finite differences, which earn nothing here: derive it"
        case Status.CHANGED:
            names = {str(at): f"the input `{name}`" for at, name in enumerate(case.parameters, 1)}
            text = vague = f"{names.get(outcome.message, 'an input')} was changed in place"
        case _:
            text = vague = "it could not be called"
    return Finding(0.0, text, vague, symptom)


def _reading(case: Case, reading: object) -> Finding:
    if case.call.meter == "memory":
        if isinstance(reading, int) and reading <= case.want:
            return Finding(1.0)
        vague = "it builds a temporary array larger than the exercise allows"
        used = f"{reading / 1e6:.1f}" if isinstance(reading, int) and reading < 1e15 else "more"
        return Finding(0.0, f"{vague}: {used} MB at the peak, against {case.want / 1e6:.1f} MB", vague, vague)
    growth = reading if isinstance(reading, dict) else {}
    axes = [a for a, limit in case.want.items() if not isinstance(growth.get(a), int) or growth[a] >= limit]
    text = f"Python loops over {' and '.join(axes)}; a comprehension, `map` or the built-in `sum` counts too"
    return Finding(0.0, text, text, text) if axes else Finding(1.0)


def _property(case: Case, outcome: Outcome) -> Finding:
    holds = pkgutil.resolve_name(case.judge)
    try:
        complaint = holds(outcome.value, case.want, *codec.decode(case.call.inputs))
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
        text = "the result does not have the form that the exercise asks for"
        return Finding(0.0, text, text, text, telling=False)
    if complaint is None:
        return Finding(1.0)
    if isinstance(complaint, Partial):  # any weak entry to a challenge lands in some band
        credit, message = complaint
        return Finding(credit, message, message, f"partial {credit}", telling=False, is_band=True)
    return Finding(0.0, complaint, complaint, complaint)
