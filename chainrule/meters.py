"""Watch how a function works, without a stopwatch: its loops, its memory and the libraries that it calls."""

import contextlib
import dis
import functools
import sys
import tracemalloc
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CodeType, FrameType, ModuleType
from typing import Any

import numpy as np

from chainrule import showing


@contextlib.contextmanager
def _tracing(tracer: Callable) -> Iterator[None]:
    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
        if sys.gettrace() is not tracer:
            raise RuntimeError("the function switched off the tracer that checks it")
    finally:
        sys.settrace(previous)


def _each(items: Iterable) -> Iterator:
    for item in items:  # noqa: UP028 (the tracer must see each turn)
        yield item


# Loops that run in C raise no line events, so the commonest are swapped for ones that do.
VISIBLE_BUILTINS = {
    "map": lambda function, *columns: map(function, *map(_each, columns)),
    "sum": lambda items, start=0: sum(_each(items), start),
}


def busiest_line(call: Callable[[], Any], namespace: dict[str, Any]) -> int:
    """Return how often the most-run line of Python ran. A loop over N items makes that grow by N."""
    runs: Counter[tuple[int, int]] = Counter()
    top = sys._getframe()

    def tracer(frame: FrameType, event: str, _: Any) -> Callable | None:
        own = frame.f_globals is namespace
        if not own and showing.is_showing(frame, namespace, top):
            return None
        free = showing.lines_in(frame) if own else ()

        def count(frame: FrameType, event: str, _: Any) -> Callable:
            if event == "line" and frame.f_lineno not in free:
                runs[id(frame.f_code), frame.f_lineno] += 1
            return count

        return count

    swapped = {name: stand_in for name, stand_in in VISIBLE_BUILTINS.items() if name not in namespace}
    namespace.update(swapped)
    try:
        with _tracing(tracer):
            call()
    finally:
        for name in swapped:
            namespace.pop(name, None)
    return max(runs.values(), default=0)


def peak_bytes(call: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        call()
        if not tracemalloc.is_tracing():
            raise RuntimeError("the function switched off the tracer that checks it")
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def library_called(call: Callable[[], Any], namespace: dict[str, Any], forbidden: Collection[str]) -> str:
    """Return the `forbidden` library that `call` uses, if any. One that is only imported does not count."""
    found: list[str] = []

    def tracer(frame: FrameType, event: str, _: Any) -> Callable | None:
        frame.f_trace_lines = False
        if frame.f_globals is not namespace:
            found.append(_library(frame.f_globals.get("__name__")))
            return None
        if event == "return":
            # Compiled functions have no frame, so look at what the student's own code named.
            local = frame.f_locals
            found.extend(_owner(local.get(name, namespace.get(name))) for name in _loaded(frame.f_code))
        return tracer

    with contextlib.suppress(Exception), _tracing(tracer):
        call()
    return next((library for library in found if library in forbidden), "")


@functools.cache
def _loaded(code: CodeType) -> set[str]:
    names: set[str] = set()
    for op in dis.get_instructions(code):
        if any(kind in op.opname for kind in ("LOAD_GLOBAL", "LOAD_FAST", "LOAD_DEREF")):
            names.update(op.argval if isinstance(op.argval, tuple) else [op.argval])
    return names


def _library(module: Any) -> str:
    return module.partition(".")[0] if isinstance(module, str) else ""


def _owner(value: Any) -> str:
    if isinstance(value, ModuleType):
        return _library(value.__name__)
    if isinstance(value, np.ufunc):  # SciPy's do not say where they are from
        return "scipy" if getattr(sys.modules.get("scipy.special"), value.__name__, None) is value else ""
    return _library(getattr(value, "__module__", None))
