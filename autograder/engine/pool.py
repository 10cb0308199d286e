"""Run tasks on every core, with a progress bar."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait
from typing import Any

from tqdm import tqdm

from autograder.engine.sandbox.client import close_sandboxes
from autograder.model.errors import Refusal

_shared: Any = None
tqdm.monitor_interval = 0  # its thread would be alive when the next pool forks


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress(results: Iterable, total: int, label: str) -> Iterable:
    return tqdm(results, desc=label, total=total, unit="", leave=False, disable=None if label else True)


def _start_worker(shared: Any, parent: int) -> None:
    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def follow_parent() -> None:  # a killed run must leave nothing behind
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _call(function: Callable, item: Any) -> Any:
    return function(_shared, item)


def _results(function: Callable, shared: Any, items: Iterator, jobs: int) -> Iterator:
    if jobs == 1:
        try:
            yield from (function(shared, item) for item in items)
        finally:
            close_sandboxes()
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    with ProcessPoolExecutor(jobs, context, _start_worker, (shared, os.getpid())) as pool:
        running: set = set()
        try:
            while True:
                # Only a few are read ahead, so memory does not grow with the class.
                running |= {
                    pool.submit(_call, function, x) for x in itertools.islice(items, 2 * jobs - len(running))
                }
                if not running:
                    return
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        except BrokenExecutor:
            raise Refusal(
                "A worker process was killed, perhaps for lack of memory. Run again, with fewer --jobs."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def run(
    function: Callable, shared: Any, items: Iterable, total: int, jobs: int = 0, label: str = ""
) -> Iterable:
    """Yield `function(shared, item)` for each item, in any order."""
    return progress(
        _results(function, shared, iter(items), max(1, min(jobs or cores(), total))), total, label
    )
