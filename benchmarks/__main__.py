"""`make bench`. Run it on an idle machine."""

import argparse
import importlib
import platform
import tempfile
from collections.abc import Callable
from pathlib import Path

from autograder.engine.pool import cores
from benchmarks import grading

GRADING: dict[str, Callable[..., None]] = {
    each.__name__: each
    for each in (
        grading.start_up,
        grading.ordinary,
        grading.knn,
        grading.scale,
        grading.writer,
        grading.assignments,
        grading.keras,
    )
}
OTHERS = ("term", "marking", "similarity", "convolution", "generation", "cross_validation")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join([*GRADING, *OTHERS])}; the default is all")
parser.add_argument("--cifar", type=Path, help="a local cifar-10-binary.tar.gz, in place of a download")
parser.add_argument("--only", action="append", help="an assignment, for the parts assignments and keras")
options = parser.parse_args()
if unknown := set(options.parts) - {*GRADING, *OTHERS}:
    parser.error(f"there is no part called {min(unknown)}")
print(f"{cores()} cores, {platform.machine()}, Python {platform.python_version()}")
for part in options.parts or [*GRADING, *OTHERS]:
    if part in GRADING:
        with tempfile.TemporaryDirectory() as scratch:
            only = {"only": options.only or ()} if part in ("assignments", "keras") else {}
            GRADING[part](Path(scratch), **only)
    else:
        importlib.import_module(f"benchmarks.{part}").main(*[options.cifar] * (part == "cross_validation"))
