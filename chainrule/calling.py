"""Call a student's function on one case. This is the only part of judging that runs beside their code."""

import contextlib
import io
import linecache
import pkgutil
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from chainrule import codec, finite_differences, meters, sources
from chainrule.cases import Call, Outcome


def run(call: Call, namespace: dict[str, Any]) -> Outcome:
    for name in call.functions:
        if not callable(namespace.get(name)):
            return Outcome("missing", name=name, undefined=name)
    if call.starter and all(sources.unchanged(cell, namespace) for cell in call.starter.values()):
        return Outcome("blank", name=call.functions[0])
    functions = [namespace[name] for name in call.functions]
    probe = pkgutil.resolve_name(call.probe) if call.probe else None

    def bound(inputs: tuple) -> Callable[[], Any]:
        if probe:
            return lambda: probe(*functions, *inputs)
        return lambda: functions[0](*inputs)

    # nbgrader fails a cell that writes to stderr, and a warning is no reason to fail.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            return _measure(call, bound, namespace) if call.meter else _result(call, bound, namespace)
        except (Exception, SystemExit) as error:
            return _raised(error, call, namespace)


def _result(call: Call, bound: Callable, namespace: dict[str, Any]) -> Outcome:
    inputs = codec.decode(call.inputs)
    result = bound(inputs)()
    try:
        encoded = codec.encode(result)
        value = codec.decode(encoded)
    except codec.NotPlain as error:
        return Outcome("unreadable", message=str(error))
    if any(name in sys.modules for name in call.forbidden):
        with contextlib.redirect_stdout(io.StringIO()):
            if library := meters.library_called(bound(codec.decode(call.inputs)), namespace, call.forbidden):
                return Outcome("library", name=library)
    if call.derivative:
        functions = [namespace[name] for name in call.functions]
        with contextlib.redirect_stdout(io.StringIO()):
            if finite_differences.behind(
                functions, lambda: codec.encode(bound(codec.decode(call.inputs))()) == encoded
            ):
                return Outcome("numerical")
    if call.keeps_inputs:
        for position, (now, before) in enumerate(zip(inputs, codec.decode(call.inputs), strict=True), 1):
            if not hasattr(now, "bit_generator") and codec.encode(now) != codec.encode(before):
                return Outcome("changed", message=f"{position}")
    return Outcome("returned", value)


def _measure(call: Call, bound: Callable, namespace: dict[str, Any]) -> Outcome:
    with contextlib.redirect_stdout(io.StringIO()):
        if call.meter == "memory":
            return Outcome("returned", meters.peak_bytes(bound(codec.decode(call.inputs))))
        bound(codec.decode(call.inputs)[""])()  # the first call pays for imports and caches
        sizes = codec.decode(call.inputs)
        runs = {axis: meters.busiest_line(bound(inputs), namespace) for axis, inputs in sizes.items()}
        return Outcome("returned", {axis: runs[axis] - runs[""] for axis in runs if axis})


def student_frames(error: BaseException, namespace: dict[str, Any]) -> list[tuple[Any, int]]:
    return [(f, n) for f, n in traceback.walk_tb(error.__traceback__) if f.f_globals is namespace]


def stub_name(error: BaseException, namespace: dict[str, Any]) -> str:
    """Return the function whose `raise NotImplementedError()` this is, if it is one."""
    frames = student_frames(error, namespace)
    if isinstance(error, NotImplementedError) and frames:
        innermost = list(traceback.walk_tb(error.__traceback__))[-1][0]
        if innermost is frames[-1][0]:
            return innermost.f_code.co_qualname.partition(".")[0]
    return ""


def _raised(error: BaseException, call: Call, namespace: dict[str, Any]) -> Outcome:
    if name := stub_name(error, namespace):
        return Outcome("blank", name=name, file=student_frames(error, namespace)[-1][0].f_code.co_filename)
    if isinstance(error, ModuleNotFoundError) and error.name in call.forbidden:
        return Outcome("library", name=error.name or "")
    outcome = Outcome("raised", name=type(error).__name__, message=str(error).strip()[:500])
    if isinstance(error, NameError):
        outcome.undefined = error.name or ""
    # The cell that called `check` shares the namespace, but is above this traceback.
    if frames := student_frames(error, namespace):
        frame, lineno = frames[-1]
        outcome.file, outcome.lineno = frame.f_code.co_filename, lineno or 0
        outcome.line = linecache.getline(outcome.file, outcome.lineno).strip()
    return outcome
