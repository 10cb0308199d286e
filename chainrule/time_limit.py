"""Stop a call that runs too long, in the student's own kernel. It needs no signal, so it works on Windows."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class OverTime(BaseException):
    """Not an Exception, so that a student's `except Exception` lets it through."""


def within(seconds: float, call: Callable[[], T]) -> T:
    """Raise OverTime inside `call` once it has taken `seconds` of CPU time. Waiting in a debugger is free."""
    target, done = ctypes.c_ulong(threading.get_ident()), threading.Event()
    cpu, wall = time.process_time(), time.monotonic()

    def watch() -> None:
        while not done.wait(0.1):
            # NumPy's threads add up their CPU time, so the clock must agree.
            if min(time.process_time() - cpu, time.monotonic() - wall) > seconds:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(target, ctypes.py_object(OverTime))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return call()
    finally:
        done.set()
        watcher.join()
