"""Check each `Pair`'s solution against finite differences. A wrong one would fail every right answer."""

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autograder.engine.sandbox.session import Session, Step
from autograder.model.cells import Role
from autograder.model.plan import NotebookPlan, Plan
from chainrule import codec
from chainrule.cases import Case
from chainrule.probes import backward_pass, forward_pass

FORWARD, BACKWARD = (f"{probe.__module__}:{probe.__name__}" for probe in (forward_pass, backward_pass))
STEP, TOLERANCE = 1e-6, 1e-4
Key = tuple[Any, ...]


def _leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, np.ndarray]]:
    """The floats in a nest of containers, each with the way to it."""
    if isinstance(value, dict | list | tuple):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*key, name))
    elif isinstance(value, float | np.ndarray | np.floating) and np.asarray(value).dtype.kind == "f":
        yield key, np.asarray(value)


def _moved(value: Any, key: Key, by: np.ndarray) -> Any:
    if not key:
        return value + by
    changed = copy.copy(list(value) if isinstance(value, tuple) else value)
    changed[key[0]] = _moved(value[key[0]], key[1:], by)
    return tuple(changed) if isinstance(value, tuple) else changed


def _terms(out: Any, dout: Any) -> np.ndarray | None:
    """Those of sum(out * dout). A forward pass may return more, after what `dout` is the gradient of."""
    pairs = [(a, b) for (_, a), (_, b) in zip(_leaves(out), _leaves(dout), strict=False)]
    if not pairs or any(a.shape != b.shape for a, b in pairs):
        return None
    return np.concatenate([(a * b).ravel() for a, b in pairs])


def _candidates(case: Case, inputs: tuple, key: Key, gradient: np.ndarray) -> list[Key]:
    """The inputs that this may be the gradient of: by shape, and by name where the names match."""
    fitting = [way for way, array in _leaves(inputs) if array.shape == gradient.shape]
    if key and isinstance(key[-1], str):
        return [way for way in fitting if way[-1] == key[-1]] or fitting
    at = key[0] if key and len(case.returns) > 1 else 0
    name = case.returns[at].removeprefix("d") if at < len(case.returns) else ""
    return [way for way in fitting if case.parameters[way[0] : way[0] + 1] == [name]] or fitting


def _wrong(case: Case, forward: Callable[[tuple], Any]) -> list[str] | None:
    """The gradients that disagree, or None if this case cannot tell."""
    *given, dout = codec.decode(case.call.inputs)
    inputs, rng, wrong = tuple(given), np.random.default_rng(0), []
    if (
        any(array.dtype != float for _, array in _leaves(inputs))
        or (here := _terms(forward(inputs), dout)) is None
    ):
        return None
    noise = 1e-14 * np.abs(here).sum() / STEP

    def agrees(way: Key, gradient: np.ndarray) -> bool:
        direction = rng.normal(size=gradient.shape)
        ends = [_terms(forward(_moved(inputs, way, by * direction)), dout) for by in (STEP, -STEP)]
        if ends[0] is None or ends[1] is None:
            return False
        up, down = (ends[0] - here).sum() / STEP, (here - ends[1]).sum() / STEP
        allowed = TOLERANCE * np.abs(gradient * direction).sum() + noise
        # At a kink or a tie the two sides differ, and the gradient is a matter of convention.
        return not abs(up - down) <= allowed or abs((up + down) / 2 - (gradient * direction).sum()) <= allowed

    for key, gradient in _leaves(case.want):
        if not any(agrees(way, gradient) for way in _candidates(case, inputs, key, gradient)):
            named = len(case.returns) > 1 and key and isinstance(key[0], int)
            label = case.returns[key[0] if named else 0] if case.returns else "the gradient"
            wrong.append(label + "".join(f"[{part!r}]" for part in key[bool(named) :]))
    return wrong


def check_gradients(
    plan: Plan, job: tuple[NotebookPlan, dict[str, str], list[str]]
) -> tuple[list[str], list[str]]:
    """Given a notebook, its solution and the names of its pairs, return problems and warnings."""
    (notebook, solution, pairs), problems, warnings = job, [], []
    code = [
        c for c in notebook.cells if c.cell_type == "code" and c.role in (Role.GIVEN, Role.ANSWER, Role.PLAIN)
    ]
    steps = [Step(f"{index}", solution.get(cell.grade_id, cell.source)) for index, cell in enumerate(code)]
    with Session(notebook.policy, plan.supporting | notebook.supporting, steps, plan.cell_seconds) as session:
        for name in pairs:
            exercise, checked = notebook.exercises[name], False
            for case in exercise.hidden.cases:
                if case.call.probe != BACKWARD or case.call.meter:
                    continue

                def forward(inputs: tuple, case: Case = case, seconds: float = exercise.seconds) -> Any:
                    call = dataclasses.replace(
                        case.call, inputs=codec.encode(inputs), probe=FORWARD, derivative=False
                    )
                    return session.call(call, seconds).value

                wrong = _wrong(case, forward)
                checked |= wrong is not None
                if wrong:
                    problems.append(
                        f"{notebook.name}: {name}: the solution's {', '.join(wrong)} disagrees with finite "
                        f"differences of its forward pass, on the case {case.name!r}."
                    )
                    break
            if not checked:
                warnings.append(
                    f"{notebook.name}: {name} was not checked against finite differences. That takes a case "
                    "in float64, with no probe of its own, whose dout has the shape of out."
                )
    return problems, warnings
