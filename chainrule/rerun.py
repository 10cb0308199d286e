"""`check.rerun`: one visible case again, with everything that went in and came out."""

import copy
import functools
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from chainrule import calling
from chainrule.cases import Case

LONGEST = 600  # characters shown of one value


@dataclass(repr=False)
class Rerun:
    """`calls` has each call's arguments by name, as they went in. `inputs` has the first of each name."""

    case: Case
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    result: Any = None

    @property
    def inputs(self) -> dict[str, Any]:
        return {name: _first(self.calls, name) for _, arguments in self.calls for name in arguments}

    @property
    def expected(self) -> Any:
        """None where many results are right."""
        return None if self.case.judge else copy.deepcopy(self.case.want)

    def __repr__(self) -> str:
        called = dict.fromkeys(f"{name}({', '.join(arguments)})" for name, arguments in self.calls)
        lines = [
            ", then ".join(called)
            + (f", in {len(self.calls)} calls" if len(self.calls) > len(called) else "")
        ]
        lines += [".inputs", *(_shown(name, value) for name, value in self.inputs.items())]
        for title, value in ((".result", self.result), (".expected", self.expected)):
            names = self.case.returns
            if len(names) > 1 and isinstance(value, list | tuple) and len(value) == len(names):
                lines += [title, *map(_shown, names, value)]
            elif title == ".result" or not self.case.judge:
                lines += [title, _shown("", value)]
        return "\n".join([*lines, "To look further, give it a new name: trial = check.rerun(...)"])


def _first(calls: list[tuple[str, dict[str, Any]]], name: str) -> Any:
    return next(arguments[name] for _, arguments in calls if name in arguments)


def _shown(name: str, value: Any) -> str:
    with np.printoptions(precision=4, threshold=40, edgeitems=2, linewidth=100, suppress=True):
        text = f"the function {value.__name__}" if inspect.isfunction(value) else repr(value)
    text = text if len(text) < LONGEST else f"{text[:LONGEST]} ..."
    head = f"  {name} = " if name else "  "
    return head + textwrap.indent(text, " " * len(head)).lstrip()


def _snapshot(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_snapshot, value))
    if type(value) is dict:
        return {key: _snapshot(item) for key, item in value.items()}
    return copy.deepcopy(value) if isinstance(value, np.ndarray | np.random.Generator) else value


def rerun(case: Case, namespace: dict[str, Any]) -> Rerun:
    __tracebackhide__ = True
    trial = Rerun(case)

    def noting(function: Callable) -> Callable:
        @functools.wraps(function)
        def noted(*arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            bound = inspect.signature(function).bind(*arguments, **options)
            trial.calls.append((function.__name__, _snapshot(dict(bound.arguments))))
            return function(*arguments, **options)

        return noted if inspect.isfunction(function) else function

    trial.result = calling.result_of(
        case.call, {name: noting(namespace[name]) for name in case.call.functions}
    )
    return trial
