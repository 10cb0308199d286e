"""Call a student's function on one case, and report what it did as plain data."""

import contextlib
import io
import linecache
import pkgutil
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Any

from chainrule import codec, finite_differences, meters, sources
from chainrule.cases import Call, Outcome, Status
from chainrule.own_work import OwnWorkMissing

FLOAT32 = ("float32", "f4", "<f4")


def run(call: Call, namespace: dict[str, Any]) -> Outcome:
    for name in call.functions:
        if not callable(namespace.get(name)):
            return Outcome(Status.MISSING, name=name, undefined=name)
    if call.starter and all(sources.unchanged(cell, namespace) for cell in call.starter.values()):
        return Outcome(Status.BLANK, name=call.functions[0])
    # nbgrader fails a cell that writes to stderr, and a warning is no reason to fail.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            return _measure(call, namespace) if call.meter else _result(call, namespace)
        except (Exception, SystemExit) as error:
            return _raised(error, call, namespace)


def _bound(call: Call, namespace: dict[str, Any], inputs: tuple) -> Callable[[], Any]:
    function, *others = (namespace[name] for name in call.functions)
    if call.probe:
        function, inputs = pkgutil.resolve_name(call.probe), (function, *others, *inputs)

    def bound() -> Any:
        __tracebackhide__ = True
        return function(*inputs)

    return bound


def result_of(call: Call, namespace: dict[str, Any]) -> Any:
    """Make the call on fresh inputs, and let any exception through."""
    __tracebackhide__ = True
    return _bound(call, namespace, codec.decode(call.inputs))()


def _result(call: Call, namespace: dict[str, Any]) -> Outcome:
    inputs = codec.decode(call.inputs)
    result = _bound(call, namespace, inputs)()
    try:
        encoded = codec.encode(result)
        value = codec.decode(encoded)
    except codec.NotPlain as error:
        return Outcome(Status.UNREADABLE, message=str(error))
    with contextlib.redirect_stdout(io.StringIO()):
        if any(name in sys.modules for name in call.forbidden):
            again = _bound(call, namespace, codec.decode(call.inputs))
            if library := meters.library_called(again, namespace, call.forbidden):
                return Outcome(Status.LIBRARY, name=library)
        functions = [namespace[name] for name in call.functions]
        if call.derivative and finite_differences.behind(
            functions, lambda: codec.encode(result_of(call, namespace)) == encoded
        ):
            return Outcome(Status.NUMERICAL)
    if call.keeps_inputs:
        for position, (now, before) in enumerate(zip(inputs, codec.decode(call.inputs), strict=True), 1):
            if not hasattr(now, "bit_generator") and codec.encode(now) != codec.encode(before):
                return Outcome(Status.CHANGED, message=f"{position}")
    return Outcome(Status.RETURNED, value, single=_names_float32(functions))


def _names_float32(functions: list[Callable]) -> bool:
    codes = (code for function in sources.reachable(functions) for code in sources.nested(function.__code__))
    return any(word in code.co_names or word in code.co_consts for code in codes for word in FLOAT32)


def _measure(call: Call, namespace: dict[str, Any]) -> Outcome:
    with contextlib.redirect_stdout(io.StringIO()):
        if call.meter == "memory":
            peak = meters.peak_bytes(_bound(call, namespace, codec.decode(call.inputs)))
            return Outcome(Status.RETURNED, peak)
        _bound(call, namespace, codec.decode(call.inputs)[""])()  # the first call pays for imports and caches
        runs = {
            axis: meters.busiest_line(_bound(call, namespace, inputs), namespace)
            for axis, inputs in codec.decode(call.inputs).items()
        }
        return Outcome(Status.RETURNED, {axis: runs[axis] - runs[""] for axis in runs if axis})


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
    if isinstance(error, ModuleNotFoundError) and error.name in call.forbidden:
        return Outcome(Status.LIBRARY, name=error.name or "")
    if isinstance(error, OwnWorkMissing):
        return Outcome(Status.BLANK, name=error.what, message=str(error))
    if name := stub_name(error, namespace):
        outcome = Outcome(Status.BLANK, name=name)
    else:
        message = re.sub(r"\x1b\[\d*m", "", str(error)).strip()  # Keras styles its errors for a terminal
        outcome = Outcome(Status.RAISED, name=type(error).__name__, message=message[:500])
    if isinstance(error, NameError):
        outcome.undefined = error.name or ""
    # The cell that called `check` shares the namespace, but is above this traceback.
    if frames := student_frames(error, namespace):
        frame, lineno = frames[-1]
        outcome.file, outcome.lineno = frame.f_code.co_filename, lineno or 0
        outcome.line = linecache.getline(outcome.file, outcome.lineno).strip()
    return outcome
