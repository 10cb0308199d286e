"""`chainrule similar` on simulated classes: how copies rank, and what a large class costs."""

import csv
import itertools
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.copying.course import ASSIGNMENT, write_class
from benchmarks.copying.honest import SHORT, WAYS
from benchmarks.timing import Timing, timed

FIRST_SEED = 3000  # lower seeds were seen while the detector was developed
ALL = list(WAYS)
# Functions, students, copies of each kind in a class, and classes.
CLASSES = [(ALL, 30, 2, 10), (ALL, 300, 10, 2), (ALL, 2000, 50, 1), (SHORT, 30, 2, 10), (SHORT, 300, 10, 1)]


def measure(size: int, copies: int, seed: int, asked: list[str]) -> tuple[Counter[str], Timing]:
    """Count the copies of each kind that rank above every honest pair."""
    with tempfile.TemporaryDirectory() as scratch:
        copied = write_class(Path(scratch), size, copies, seed, asked)
        timing = timed(f"chainrule similar {ASSIGNMENT}", Path(scratch), memory=True)
        with Path(scratch, "reports", f"{ASSIGNMENT}-similar.csv").open() as sheet:
            kinds = (copied.get(frozenset((row["student"], row["other"]))) for row in csv.DictReader(sheet))
            return Counter(filter(None, itertools.takewhile(bool, kinds))), timing


def main() -> None:
    seeds = itertools.count(FIRST_SEED)
    for asked, size, copies, classes in CLASSES:
        counts, timings = zip(
            *(measure(size, copies, next(seeds), asked) for _ in range(classes)), strict=True
        )
        found: Counter[str] = sum(counts, Counter())
        slowest = max(timings)
        print(
            f"{len(asked)} functions, {classes} x {size} students: "
            f"{found['whole']} whole and {found['quarter']} quarter copies, "
            f"of {copies * classes} each, rank above every honest pair; "
            f"{slowest.seconds:.1f} s, {slowest.peak_mb:.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
